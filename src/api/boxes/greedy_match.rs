//! One-to-one greedy matching.

use super::{Overlap, check_boxes, check_real, check_threshold};
use crate::api::Tensor;
use crate::api::launcher::launcher_for;
use crate::kernels::boxes::greedy_match::{self, Pairs, Partners, Rules};
use crate::launch::Mode;
#[cfg(doc)]
use crate::types::ErrorKind;
use crate::types::{Comparison, DType, Error, Precision, Result, layout};

/// The options of one-to-one matching, for [`greedy_match`] and [`greedy_match_from_overlaps`].
///
/// Start with [`by_overlap`](Self::by_overlap) or [`in_order`](Self::in_order). The threshold is rounded to the type
/// that the overlaps are computed in, `f32` or `f64`. The options are checked by the call that takes them.
///
/// ```
/// # use stridewise::boxes::{self, Matching};
/// # let gpu = stridewise::Gpu::new()?;
/// // Both rows would like the first column, and the second row overlaps it more.
/// let overlaps = gpu.tensor(&[0.75f32, 0.5, 1.0, 0.0], [2, 2])?;
/// let matched = |matching| boxes::greedy_match_from_overlaps(&overlaps, matching)?.indices.to_vec::<i64>();
/// assert_eq!(matched(Matching::by_overlap(0.25))?, [1, 0]);
/// assert_eq!(matched(Matching::in_order(0.25))?, [0, -1]);
/// # Ok::<(), stridewise::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Matching {
    threshold: f64,
    in_order: bool,
    overlap: Overlap,
}

impl Matching {
    /// Starts the options, so that the free pair with the highest overlap is matched next, as in a tracker. An overlap
    /// must be above `threshold`. Ties go to the first box, and then to the first candidate.
    ///
    /// ```
    /// # use stridewise::boxes::{self, Matching};
    /// # let gpu = stridewise::Gpu::new()?;
    /// let overlaps = gpu.tensor(&[0.75f32, 0.75, 0.5, 0.5], [2, 2])?;
    /// let matched = boxes::greedy_match_from_overlaps(&overlaps, Matching::by_overlap(0.5))?;
    /// assert_eq!(matched.indices.to_vec::<i64>()?, [0, -1]);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    pub const fn by_overlap(threshold: f64) -> Self {
        Self { threshold, in_order: false, overlap: Overlap::iou() }
    }

    /// Starts the options, so that each box in turn takes its best free candidate, as in COCO's evaluation. As there,
    /// an overlap that equals `threshold` is enough, and ties go to the last candidate. Sort detections by score first.
    ///
    /// ```
    /// # use stridewise::boxes::{self, Matching};
    /// # let gpu = stridewise::Gpu::new()?;
    /// let overlaps = gpu.tensor(&[0.75f32, 0.75, 0.5, 0.5], [2, 2])?;
    /// let matched = boxes::greedy_match_from_overlaps(&overlaps, Matching::in_order(0.5))?;
    /// assert_eq!(matched.indices.to_vec::<i64>()?, [1, 0]);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    pub const fn in_order(threshold: f64) -> Self {
        Self { in_order: true, ..Self::by_overlap(threshold) }
    }

    /// Sets another measure, format, offset or result type than [`Overlap::iou`] has. The box is the first of each pair
    /// and the candidate the second, which matters for IoF.
    ///
    /// ```
    /// # use stridewise::boxes::{self, Matching, Overlap};
    /// # let gpu = stridewise::Gpu::new()?;
    /// let (part, whole) = (gpu.tensor(&[0, 0, 1, 1], [1, 4])?, gpu.tensor(&[0, 0, 9, 9], [1, 4])?);
    /// let matched = boxes::greedy_match(&part, &whole, Matching::by_overlap(0.5).overlap(Overlap::iof()))?;
    /// assert_eq!(matched.indices.to_vec::<i64>()?, [0]);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    pub const fn overlap(self, overlap: Overlap) -> Self {
        Self { overlap, ..self }
    }

    fn rules(self, op: &'static str, comparison: Comparison) -> Result<Rules> {
        if self.threshold.is_nan() {
            return Err(Error::argument(op, "the threshold cannot be NaN"));
        }
        Ok(Rules { comparison, threshold: self.threshold, in_order: self.in_order })
    }
}

/// The pairs that [`greedy_match`] or [`greedy_match_from_overlaps`] finds, seen from both sides.
///
/// ```
/// # use stridewise::boxes::{self, Matching};
/// # let gpu = stridewise::Gpu::new()?;
/// let overlaps = gpu.tensor(&[0.25f32, 0.75], [1, 2])?;
/// let assignment = boxes::greedy_match_from_overlaps(&overlaps, Matching::by_overlap(0.5))?;
/// assert_eq!(assignment.indices.to_vec::<i64>()?, [1]);
/// assert_eq!(assignment.inverse.to_vec::<i64>()?, [-1, 0]);
/// # Ok::<(), stridewise::Error>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Assignment {
    /// The index of each box's candidate, as `i64` `[..., N]`. It is -1 for a box that is not matched.
    pub indices: Tensor,
    /// The index of each candidate's box, as `i64` `[..., M]`. It is -1 for a candidate that is not matched.
    pub inverse: Tensor,
    /// Each box's overlap with its candidate, as `[..., N]` of the [`Overlap::dtype`]. It is 0 for a box that is not
    /// matched.
    pub overlaps: Tensor,
}

impl Assignment {
    fn new(Partners { of_boxes, of_candidates, overlaps }: Partners, dtype: DType) -> Result<Self> {
        let (of_boxes, of_candidates) = (Tensor(of_boxes), Tensor(of_candidates));
        Ok(Self {
            indices: of_boxes.cast(DType::I64).eval()?,
            inverse: of_candidates.cast(DType::I64).eval()?,
            overlaps: of_boxes.ge(0).select(Tensor(overlaps), 0).cast(dtype).eval()?,
        })
    }
}

/// Matches boxes with candidates one to one, greedily, in the order that `matching` gives.
///
/// `boxes` is `[..., N, 4]` and `candidates` is `[..., M, 4]`, and their batch axes broadcast. A box with a number that
/// is not finite is padding, and is never matched. It only queues work. Its memory grows with N + M, and its time with
/// N × M; the items of a batch are matched side by side.
///
/// Each item has one workgroup, which makes its choices one after another. So many small items use a GPU far better
/// than one large one.
///
/// ```
/// use stridewise::boxes::{self, Matching};
/// # let gpu = stridewise::Gpu::new()?;
/// let tracks = gpu.tensor(&[0, 0, 10, 10, 50, 50, 60, 60], [2, 4])?;
/// let found = gpu.tensor(&[0, 0, 10, 4, 90, 90, 99, 99, 0, 0, 10, 5], [3, 4])?;
/// let matched = boxes::greedy_match(&tracks, &found, Matching::by_overlap(0.3))?;
/// assert_eq!(matched.indices.to_vec::<i64>()?, [2, -1]);
/// assert_eq!(matched.inverse.to_vec::<i64>()?, [-1, -1, 0]);
/// assert_eq!(matched.overlaps.to_vec::<f32>()?, [0.5, 0.0]);
/// # Ok::<(), stridewise::Error>(())
/// ```
///
/// # Errors
/// - [`ErrorKind::Shape`] if either set is not `[..., N, 4]`, or the batch axes do not broadcast together.
/// - [`ErrorKind::DType`] if the boxes are complex, or [`Overlap::dtype`] is not a real float type.
/// - [`ErrorKind::Argument`] if the threshold is NaN or above 1, or the overlap is aligned or has options that
///   [`overlaps`](super::overlaps()) refuses.
/// - [`ErrorKind::Size`] unless [one binding](crate::Limits::binding_bytes) can hold 48 bytes for each box of one item,
///   or 64 if they are rotated or `f64`; and the same for its candidates. Also if an item needs a choice among more
///   than 4,000,000 boxes, or its choices times that length, taken as at least 1,024, pass 2^34. In `f64` those limits
///   are 50,000 and 2^30. In order there are N choices among M, and by overlap 4 × min(N, M) among max(N, M).
/// - One of the [common errors](crate::Error#common-errors) of work on a device.
pub fn greedy_match(boxes: &Tensor, candidates: &Tensor, matching: Matching) -> Result<Assignment> {
    let (op, overlap) = ("greedy_match", matching.overlap);
    let mut launcher = launcher_for(op, [&boxes.0, &candidates.0], Mode::RUN)?;
    check_threshold(op, matching.threshold)?;
    let rules = matching.rules(op, overlap.comparison_of_all_pairs(op, [boxes, candidates])?)?;
    let ((batch, _), (candidate_batch, _)) =
        (check_boxes(op, boxes, overlap.format)?, check_boxes(op, candidates, overlap.format)?);
    let batch = layout::broadcast("greedy_match, in the batch axes", batch, candidate_batch)?;
    let spread = |set: &Tensor| set.broadcast_to([&batch, &set.shape()[set.rank() - 2..]].concat());
    let pairs = Pairs::Boxes([spread(boxes)?.0, spread(candidates)?.0]);
    Assignment::new(greedy_match::greedy_match(&mut launcher, &pairs, rules)?, overlap.dtype)
}

/// Matches as [`greedy_match`] does, but on overlaps that you have measured, such as those of masks.
///
/// `overlaps` is `[..., N, M]`, of any real type, with a row for each box. Higher is better, so negate costs and their
/// threshold. A NaN forbids its pair. The overlaps are compared in `f32`, or in `f64` if they are `f64` or integers of
/// 32 or 64 bits. Of [`Matching::overlap`], only the result type has an effect. It only queues work.
///
/// ```
/// use stridewise::boxes::{self, Matching};
/// # let gpu = stridewise::Gpu::new()?;
/// let distances = gpu.tensor(&[3.0f32, 1.0, 40.0, 2.0], [2, 2])?;
/// let matched = boxes::greedy_match_from_overlaps(&(-&distances).eval()?, Matching::by_overlap(-10.0))?;
/// assert_eq!(matched.indices.to_vec::<i64>()?, [1, -1]);
/// # Ok::<(), stridewise::Error>(())
/// ```
///
/// # Errors
/// - [`ErrorKind::Shape`] if `overlaps` has fewer than two axes.
/// - [`ErrorKind::DType`] if it is complex, or [`Overlap::dtype`] is not a real float type.
/// - [`ErrorKind::Argument`] if the threshold is NaN.
/// - [`ErrorKind::Size`] past the limits that [`greedy_match`] has on choices. Also unless
///   [one binding](crate::Limits::binding_bytes) can hold one item's overlaps, or 16 bytes for each of its rows and
///   columns.
/// - One of the [common errors](crate::Error#common-errors) of work on a device.
pub fn greedy_match_from_overlaps(overlaps: &Tensor, matching: Matching) -> Result<Assignment> {
    let op = "greedy_match_from_overlaps";
    let mut launcher = launcher_for(op, [&overlaps.0], Mode::RUN)?;
    let rules = matching.rules(op, Comparison::any_in(Precision::of(overlaps.dtype())))?;
    if overlaps.rank() < 2 {
        return Err(Error::shape(op, overlaps.shape(), "overlaps as [..., N, M]"));
    }
    check_real(op, overlaps)?;
    matching.overlap.check_dtype(op)?;
    let partners = greedy_match::greedy_match(&mut launcher, &Pairs::Matrix(overlaps.0.clone()), rules)?;
    Assignment::new(partners, matching.overlap.dtype)
}
