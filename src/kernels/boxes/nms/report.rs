//! The padded results.

use super::lists::{ImageLists, NmsRanking, NmsTiles};
use super::{Images, Rules, Sizes};
use crate::kernels::elementwise;
use crate::launch::{Launcher, View, call};
use crate::plan::Strided;
use crate::types::tuning::WORKGROUP_SIZE;
use crate::types::{DType, Layout, Result};

/// The bytes of one place of the results: an index, a class and a score.
pub(super) const BYTES_PER_PLACE: usize = 20;
const PLACE_WORK: u64 = 512;

call! {
    struct NmsReport {
        bindings: scores, ranked, survivors, results;
        arguments: room, box_stride, class_stride, images, width, kept, is_soft;
        shared: tiles: NmsTiles, ranking: NmsRanking;
    }
}

pub struct Results {
    /// The indices and the classes of the kept boxes, as `i64` `[..., K]`, padded with -1.
    pub indices: View,
    pub classes: View,
    /// The scores of the kept boxes, as `f32` `[..., K]`, padded with 0.
    pub scores: View,
    /// How many boxes each image kept, as `i64` `[...]`.
    pub counts: View,
}

impl Results {
    pub(super) fn allocate(launcher: &Launcher, batch: &[usize], width: usize) -> Result<Self> {
        let shape = &[batch, &[width]].concat();
        Ok(Self {
            indices: launcher.allocate(shape, DType::I64)?,
            classes: launcher.allocate(shape, DType::I64)?,
            scores: launcher.allocate(shape, DType::F32)?,
            counts: launcher.allocate(batch, DType::I64)?,
        })
    }

    pub(super) fn of_nothing(launcher: &mut Launcher, batch: &[usize], width: usize) -> Result<Self> {
        let results = Self::allocate(launcher, batch, width)?;
        for (view, padding) in results.views().into_iter().zip([-1i64, -1, 0, 0]) {
            elementwise::fill(launcher, view, padding.cast_unsigned())?;
        }
        Ok(results)
    }

    fn views(&self) -> [&View; 4] {
        [&self.indices, &self.classes, &self.scores, &self.counts]
    }

    /// Copies these results to the images of `whole` from number `first` on.
    pub(super) fn copy_into(&self, launcher: &mut Launcher, whole: &Self, first: usize) -> Result<()> {
        for (part, whole) in self.views().into_iter().zip(whole.views()) {
            let offset = first * (part.len() / self.counts.len());
            elementwise::copy_into(launcher, part, &whole.with_layout(Layout { offset, ..part.layout().clone() }))?;
        }
        Ok(())
    }
}

/// Writes the four results. They share one storage, as a device may have too few bindings for one kernel to write four.
pub(super) fn results(
    launcher: &mut Launcher,
    given: &Images,
    rules: &Rules,
    Sizes { classes, width, kept, .. }: Sizes,
    ranked: &ImageLists,
    survivors: &ImageLists,
) -> Result<Results> {
    let (batch, scores) = (given.batch(), &given.scores);
    let (images, shape) = (ranked.images as usize, &[batch, &[width as usize]].concat());
    let (places, tiles) = (images * width as usize, (width + 1).div_ceil(WORKGROUP_SIZE));
    let results = &launcher.allocate(&[5 * places + 2 * images], DType::U32)?;
    ranked.each_tile(launcher, &given.space_of(scores), (tiles, PLACE_WORK), |tiles| NmsReport {
        scores,
        ranked: &ranked.records,
        survivors: &survivors.records,
        results,
        tiles,
        ranking: ranked.ranking(classes),
        room: survivors.room,
        box_stride: given.stride_of(scores, 0),
        class_stride: given.stride_of(scores, 1),
        images: ranked.images,
        width,
        kept,
        is_soft: rules.method.is_soft().into(),
    })?;
    let part = |shape: &[usize], dtype, offset| results.retyped(dtype, Layout { offset, ..Layout::contiguous(shape) });
    Ok(Results {
        indices: part(shape, DType::I64, 0),
        classes: part(shape, DType::I64, places),
        counts: part(batch, DType::I64, 2 * places),
        scores: part(shape, DType::F32, 4 * places + 2 * images),
    })
}
