//! Each box's best match, without the matrix of overlaps.

use super::{Overlap, check_boxes};
use crate::api::Tensor;
use crate::api::launcher::launcher_for;
use crate::kernels::boxes::matching;
use crate::launch::Mode;
#[cfg(doc)]
use crate::types::ErrorKind;
use crate::types::{DType, Result, layout};

const OP: &str = "best_match";

/// The best candidate for each box, and how much it overlaps, as [`best_match`] finds them.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Matches {
    /// Each box's highest overlap, as `[..., N]` of the [`Overlap::dtype`]. It is 0 where there is no candidate.
    pub overlaps: Tensor,
    /// The index of the first candidate that has that overlap, as `i64` `[..., N]`. It is -1 where there is no
    /// candidate.
    pub indices: Tensor,
}

/// Finds for each box the candidate that overlaps it most, without storing the overlap of every pair.
///
/// `boxes` is `[..., N, 4]` and `candidates` is `[..., M, 4]`, and their batch axes broadcast. A tie goes to the first
/// candidate. A NaN overlap never wins, so NaN boxes serve as padding. It only queues work, and its memory grows with N
/// + M.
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
///
/// # Errors
/// - [`ErrorKind::Shape`] if either set is not `[..., N, 4]`, or the batch axes do not broadcast together.
/// - [`ErrorKind::DType`] if the boxes are complex, or [`Overlap::dtype`] is not a real float type.
/// - [`ErrorKind::Argument`] if the overlap is aligned, or has options that [`overlaps`](super::overlaps()) refuses.
/// - [`ErrorKind::Size`] if there are 2^31 candidates or more, or the grid was lowered too far to have a thread for
///   each box. Also unless [one binding](crate::Limits::binding_bytes) can hold each of these: `boxes`, the indices,
///   and 48 bytes for each batch of candidates, or 64 if they are rotated or `f64`.
/// - One of the [common errors](crate::Error#common-errors) of work on a device.
pub fn best_match(boxes: &Tensor, candidates: &Tensor, overlap: Overlap) -> Result<Matches> {
    let mut launcher = launcher_for(OP, [&boxes.0, &candidates.0], Mode::RUN)?;
    let comparison = overlap.comparison_of_all_pairs(OP, [boxes, candidates])?;
    let ((batch, count), (candidate_batch, _)) =
        (check_boxes(OP, boxes, overlap.format)?, check_boxes(OP, candidates, overlap.format)?);
    let mut shape = layout::broadcast("best_match, in the batch axes", batch, candidate_batch)?;
    shape.push(count);
    layout::check_size(&shape, DType::I64)?;
    let (overlaps, indices) =
        matching::best_match(&mut launcher, &boxes.0, &candidates.0, comparison, &shape, overlap.dtype)?;
    Ok(Matches { overlaps: Tensor(overlaps), indices: Tensor(indices) })
}
