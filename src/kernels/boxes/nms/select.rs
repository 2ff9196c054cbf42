//! The one pass over the scores.

use super::lists::{ImageLists, NmsTiles};
use super::{Images, Rules, Sizes, unused};
use crate::kernels::sort::SortKeys;
use crate::kernels::{elementwise, starts_of_each, words};
use crate::launch::{Launcher, View, call};
use crate::plan::Strided;
use crate::shader::SortEntry;
use crate::types::tuning::WORKGROUP_SIZE;
use crate::types::{DType, Kind, Layout, Order, Result, Scalar};

/// The work of loading one score and comparing it.
const CLASS_WORK: u64 = 64;

call! {
    struct NmsSelect {
        bindings: scores, given, passing, best;
        arguments: room, boxes, classes, box_stride, class_stride, numbers, given_box_stride, given_stride,
            highest_low, highest_high, least_low, least_high, can_pass, multi_label, wants_best;
        shared: tiles: NmsTiles, keys: SortKeys;
        variant: entry: SortEntry;
    }
}

/// The highest score of each box of one image, and the first class that has it. The two share one storage, as a device
/// may have no binding to spare.
pub struct Best {
    words: View,
    /// The scores keep the type that they were given in.
    pub scores: View,
    pub classes: View,
}

impl Best {
    pub(super) fn allocate(launcher: &Launcher, boxes: usize, dtype: DType) -> Result<Self> {
        let (size, padded) = (dtype.size(), dtype.size().max(4));
        launcher.check_fits_binding("boxes", boxes, 8 + padded)?;
        let words = launcher.allocate(&[boxes * (8 + padded) / 4], DType::U32)?;
        let scores = Layout { offset: 8 * boxes / size, ..Layout::contiguous(&[boxes, padded / size]) };
        Ok(Self {
            scores: words.retyped(dtype, scores.first_along(1)),
            classes: words.retyped(DType::I64, Layout::contiguous(&[boxes])),
            words,
        })
    }
}

/// Lists the scores that pass, of the boxes that are finite, in no order; and fills `best`.
pub(super) fn passing(
    launcher: &mut Launcher,
    images: &Images,
    rules: &Rules,
    Sizes { boxes, classes, passing: room, .. }: Sizes,
    best: Option<&Best>,
) -> Result<ImageLists> {
    let (dtype, scores, given) = (images.scores.dtype(), &images.scores.as_bits(), &images.given(launcher)?);
    let (keys, entry) = (SortKeys::new(dtype, Order::Descending), SortEntry::of(dtype));
    let passing = ImageLists::allocate(launcher, images.count() as u32, room, entry)?;
    elementwise::fill(launcher, &passing.lengths()?, 0)?;

    let (least, highest) = passing_range(rules, dtype)?;
    let [[least_low, least_high], [highest_low, highest_high]] = [least, highest].map(|end| words(bits_of(end, dtype)));
    let best_words = &best.map_or_else(|| unused(launcher, DType::U32), |best| Ok(best.words.clone()))?;
    let (space, tiles) = (&starts_of_each([scores, given], images.batch()), boxes.div_ceil(WORKGROUP_SIZE));
    passing.each_tile(launcher, space, (tiles, CLASS_WORK * u64::from(classes)), |tiles| NmsSelect {
        scores,
        given,
        passing: &passing.records,
        best: best_words,
        tiles,
        room,
        boxes,
        classes,
        box_stride: images.stride_of(scores, 0),
        class_stride: images.stride_of(scores, 1),
        numbers: given.shape().last().map_or(0, |&numbers| numbers as u32),
        given_box_stride: images.stride_of(given, 0),
        given_stride: images.stride_of(given, 1),
        keys,
        highest_low,
        highest_high,
        least_low,
        least_high,
        can_pass: (least <= highest).into(),
        multi_label: rules.multi_label.into(),
        wants_best: best.is_some().into(),
        entry,
    })?;
    Ok(passing)
}

/// The ordinals of the least score that passes, and of the highest that there is.
fn passing_range(rules: &Rules, dtype: DType) -> Result<(i128, i128)> {
    let (least, above) = (rules.least_score.unwrap_or(f64::NEG_INFINITY), rules.score_above);
    let least = ordinal(least, dtype, f64::ceil)?;
    let above = above.map(|above| ordinal(above, dtype, f64::floor)).transpose()?;
    let (lowest, highest) = match dtype.kind() {
        Kind::Float => (least, ordinal(f64::INFINITY, dtype, f64::floor)?),
        Kind::Bool => (0, 1),
        _ => dtype.range().into_inner(),
    };
    Ok((least.max(lowest).max(above.map_or(lowest, |above| above.saturating_add(1))), highest))
}

/// A bound's ordinal: its place among the numbers of a type, where neighbouring numbers have consecutive places. The
/// bound is rounded to a float type as an operand of a comparison is. For integers it is made `whole` on the side that
/// changes no comparison.
fn ordinal(bound: f64, dtype: DType, whole: fn(f64) -> f64) -> Result<i128> {
    if dtype.kind() != Kind::Float {
        return Ok(whole(bound) as i128);
    }
    let size = i128::from(Scalar::Float(bound.abs()).bits(dtype)?);
    Ok(if bound < 0.0 { -size } else { size })
}

/// The bits of the number that has this ordinal.
fn bits_of(ordinal: i128, dtype: DType) -> u64 {
    let is_negative_float = dtype.kind() == Kind::Float && ordinal < 0;
    if is_negative_float { ordinal.unsigned_abs() as u64 | 1 << (8 * dtype.size() - 1) } else { ordinal as u64 }
}
