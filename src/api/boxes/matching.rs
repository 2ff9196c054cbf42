//! Each box's best match, without the matrix of overlaps.

use super::{Overlap, check_boxes};
use crate::api::Tensor;
use crate::api::launcher::launcher_for;
use crate::kernels::boxes::matching;
use crate::launch::Mode;
use crate::types::{DType, Result, layout};

const OP: &str = "best_match";

/// The result of [`best_match`], with an entry for each of the first boxes.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Matches {
    /// The highest overlap, as `[..., N]` of the [`Overlap::dtype`]; 0 where there is no candidate.
    pub overlaps: Tensor,
    /// The first candidate that has it, as `i64` `[..., N]`; -1 where there is none.
    pub indices: Tensor,
}

/// For each of `boxes` `[..., N, 4]`, its highest overlap with `candidates` `[..., M, 4]`. Batch axes broadcast. A NaN
/// overlap never wins, so NaN boxes serve as padding. Memory grows with N + M, and it reads nothing back.
///
/// # Errors
/// If the shapes do not fit, or `boxes` or the indices pass one binding, or there are 2^31 candidates; or
/// if a binding cannot hold 48 bytes for each batch of candidates, or 64 if they are rotated or `f64`.
///
/// ```
/// use stridewise::boxes::{self, Overlap};
/// # let gpu = stridewise::Gpu::new()?;
/// let anchors = gpu.tensor(&[0, 0, 10, 10], [1, 4])?;
/// let truth = gpu.tensor(&[50, 50, 60, 60, 0, 0, 10, 5], [2, 4])?;
/// let best = boxes::best_match(&anchors, &truth, Overlap::iou())?;
/// assert_eq!((best.overlaps.to_vec::<f32>()?, best.indices.to_vec::<i64>()?), (vec![0.5], vec![1]));
/// # Ok::<(), stridewise::Error>(())
/// ```
pub fn best_match(boxes: &Tensor, candidates: &Tensor, overlap: Overlap) -> Result<Matches> {
    let mut launcher = launcher_for(OP, [&boxes.0, &candidates.0], Mode::RUN)?;
    let comparison = overlap.comparison_of_all_pairs(OP, [boxes, candidates])?;
    let ((batch, count), (candidate_batch, _)) =
        (check_boxes(OP, boxes, overlap)?, check_boxes(OP, candidates, overlap)?);
    let mut shape = layout::broadcast("best_match, in the batch axes", batch, candidate_batch)?;
    shape.push(count);
    layout::check_size(&shape, DType::I64)?;
    let (overlaps, indices) =
        matching::best_match(&mut launcher, &boxes.0, &candidates.0, comparison, &shape, overlap.dtype)?;
    Ok(Matches { overlaps: Tensor(overlaps), indices: Tensor(indices) })
}
