//! The one pass over the scores.

use super::lists::{ImageLists, NARROW};
use super::{Images, Rules, Sizes};
use crate::kernels::elementwise;
use crate::launch::{Launcher, View, call};
use crate::types::tuning::WORKGROUP_SIZE;
use crate::types::{DType, Result};

/// Loading one score and comparing it.
const CLASS_WORK: u64 = 64;

call! {
    struct NmsSelect {
        bindings: scores, passing, best_scores, best_classes;
        arguments: first_workgroup, end_workgroup, tiles, room, boxes, classes, box_stride, class_stride, least, above,
            multi_label;
    }
}

/// Each box's highest score, and the first class that has it.
pub struct Best {
    pub scores: View,
    pub classes: View,
}

impl Best {
    pub(super) fn allocate(launcher: &Launcher, shape: &[usize]) -> Result<Self> {
        Ok(Self { scores: launcher.allocate(shape, DType::F32)?, classes: launcher.allocate(shape, DType::I64)? })
    }
}

/// Lists the scores that pass, in no order, and fills `best`.
pub(super) fn passing(
    launcher: &mut Launcher,
    images: &Images,
    rules: &Rules,
    Sizes { boxes, classes, passing: room, .. }: Sizes,
    best: &Best,
) -> Result<ImageLists> {
    let passing = ImageLists::allocate(launcher, images.count() as u32, room, NARROW)?;
    elementwise::fill(launcher, &passing.lengths()?, 0)?;
    let (scores, tiles) = (&images.scores, boxes.div_ceil(WORKGROUP_SIZE));
    let [least, above] = [rules.least_score, rules.score_above].map(|bound| bound.unwrap_or(f32::NAN).to_bits());
    passing.each_tile(launcher, &images.space_of(scores), (tiles, CLASS_WORK * u64::from(classes)), |range| {
        NmsSelect {
            scores,
            passing: &passing.records,
            best_scores: &best.scores,
            best_classes: &best.classes,
            first_workgroup: range.start,
            end_workgroup: range.end,
            tiles,
            room,
            boxes,
            classes,
            box_stride: images.stride_of(scores, 0),
            class_stride: images.stride_of(scores, 1),
            least,
            above,
            multi_label: rules.multi_label.into(),
        }
    })?;
    Ok(passing)
}
