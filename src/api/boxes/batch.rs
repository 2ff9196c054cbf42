//! Non-maximum suppression for a batch, with padded results and no read-back.

use super::{Nms, check_boxes, check_real};
use crate::api::launcher::launcher_for;
use crate::api::{Expr, Tensor};
use crate::kernels::boxes::nms::{self, Results, Shapes, Sizes};
use crate::launch::Mode;
#[cfg(doc)]
use crate::types::ErrorKind;
use crate::types::{Comparison, DType, Error, Precision, Result};

/// The boxes that [`nms_batch`] or [`nms_from_overlaps`] keeps of each image, best score first.
///
/// Every image has K places, and those that it does not fill are padded. K is [`Nms::max_kept`], or without that the
/// most candidates that an image could have.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Detections {
    /// The indices of the kept boxes, as `i64` `[..., K]`, padded with -1. [`Tensor::take_along_axis`] gives its fill
    /// value for the padding.
    pub indices: Tensor,
    /// The kept boxes' [labels](Nms::labels), or else their classes, as `i64` `[..., K]`, padded with -1. Without
    /// labels, they are 0 for scores that have no axis of classes.
    pub classes: Tensor,
    /// The kept boxes' scores, as `f32` `[..., K]`, padded with 0. Soft-NMS gives the decayed scores.
    pub scores: Tensor,
    /// How many boxes each image kept, as `i64` `[...]`.
    pub counts: Tensor,
}

impl Detections {
    fn new(Results { indices, classes, scores, counts }: Results, options: &Nms) -> Result<Self> {
        let indices = Tensor(indices);
        let labelled = |labels: Expr| labels.take_along_axis(indices.rank() - 1, &indices, -1).eval();
        let classes = options.classes().map_or(Ok(Tensor(classes)), labelled)?;
        Ok(Self { indices, classes, scores: Tensor(scores), counts: Tensor(counts) })
    }
}

/// Runs non-maximum suppression on each image of a batch, from raw scores to padded results: a detector's whole output
/// stage.
///
/// `boxes` is `[..., N, 4]`, and `scores` is `[..., N]` or `[..., N, classes]`. For each image:
///
/// 1. The candidates are each box with its best class, or with [`Nms::multi_label`] every pair of box and class.
/// 2. Those whose score fails [`Nms::score_above`] or [`Nms::min_score`] are left out. So is padding: a NaN score, or
///    a box with a number that is not finite.
/// 3. The rest are ranked by score, with ties to the lower box and then the lower class, and cut to
///    [`Nms::max_candidates`].
/// 4. From the best down, each is dropped if it overlaps a kept one of its class too much, up to [`Nms::max_kept`].
///    [`Nms::method`] has other ways to do this step.
///
/// It only queues work. All the images share each dispatch. Memory is set aside for all the candidates that could pass:
/// about 100 bytes each, or up to 28 for one that would be cut.
///
/// ```
/// use stridewise::boxes::{self, Nms};
/// # let gpu = stridewise::Gpu::new()?;
/// // Two images with the same two boxes.
/// let found = gpu.tensor(&[0, 0, 10, 10, 1, 0, 10, 10], [2, 4])?.broadcast_to([2, 2, 4])?;
/// let scores = gpu.tensor(&[0.8f32, 0.9, 0.1, 0.2], [2, 2])?;
/// let kept = boxes::nms_batch(&found, &scores, &Nms::new(0.5).score_above(0.25).max_kept(2))?;
/// assert_eq!(kept.indices.to_vec::<i64>()?, [1, -1, -1, -1]);
/// assert_eq!(kept.counts.to_vec::<i64>()?, [1, 0]);
/// # Ok::<(), stridewise::Error>(())
/// ```
///
/// # Cost
/// After the pass over the scores and a sort, the time is proportional to the candidates that pass, times the number
/// that are kept. Boxes of different classes are not compared. The host cannot know either number, so it allocates
/// memory and queues dispatches for the worst case, and those that have nothing to do cost only their launch. To make
/// the worst case smaller, set [`Nms::max_kept`], and with multi-label also [`Nms::max_candidates`]. The counts of
/// dispatches below are for greedy NMS.
///
/// - YOLO's 8,400 boxes take 7 dispatches with `max_kept(300)`, or 12 with multi-label and 30,000 candidates.
/// - If more than 512 boxes may be kept, every 1,024 or 2,048 candidates add two or three dispatches. Upright boxes
///   that compute in `f64` add them for every 256 or 512, however few are kept.
/// - No dispatch may have to compare more than 2^30 pairs, or 2^26 in `f64`. So past a million candidates, or 100,000
///   in `f64`, the dispatches grow as their square: a million take about 3,000, or 13,000 in `f64`.
/// - A batch is split only if its buffers would not fit in a binding, or a dispatch could run for too long.
/// - Fast-NMS tests every pair of candidates of a class, however few are kept. Soft-NMS gives each class one workgroup,
///   which goes through all its candidates for each one that it keeps.
///
/// # Errors
/// - [`ErrorKind::Shape`] if the boxes are not `[..., N, 4]`, or the scores or the labels do not have the same leading
///   axes.
/// - [`ErrorKind::DType`] as for [`nms`](super::nms()).
/// - [`ErrorKind::Argument`] if the threshold is above 1, it or a bound on the scores is NaN, sigma is not positive and
///   finite, multi-label is set along with labels, or the overlap is aligned or has options that
///   [`overlaps`](super::overlaps()) refuses.
/// - [`ErrorKind::Size`] if one image passes the limits of [`nms`](super::nms()), or one binding cannot hold 20 bytes
///   for each of its K places. With multi-label, those limits count its candidates, and 8 bytes for each score (12 if
///   of 64 bits), and allow 16,000 classes.
/// - One of the [common errors](crate::Error#common-errors) of work on a device.
pub fn nms_batch(boxes: &Tensor, scores: &Tensor, options: &Nms) -> Result<Detections> {
    let op = "nms_batch";
    let mut launcher = launcher_for(op, options.views([boxes, scores]), Mode::RUN)?;
    let rules = options.rules_for(op, boxes)?;
    check_boxes(op, boxes, options.overlap.format)?;
    let images = options.images(op, Shapes::Boxes(boxes.0.clone()), scores)?;
    Detections::new(nms::suppress(&mut launcher, &images, &rules)?, options)
}

/// Runs non-maximum suppression as [`nms_batch`] does, but on overlaps that you have measured, such as those of masks.
///
/// `overlaps` is `[..., N, N]`, of any real type. A kept candidate `i` drops `j` if `overlaps[i, j]` is above the
/// threshold, which NaN is not. Soft-NMS takes that overlap as an `f32`. [`Nms::overlap`] has no effect. It only queues
/// work.
///
/// ```
/// use stridewise::boxes::{self, Nms};
/// # let gpu = stridewise::Gpu::new()?;
/// let overlaps = gpu.tensor(&[1.0f32, 0.7, 0.0, 0.7, 1.0, 0.6, 0.0, 0.6, 1.0], [3, 3])?;
/// let scores = gpu.tensor(&[0.9f32, 0.8, 0.7], [3])?;
/// let kept = boxes::nms_from_overlaps(&overlaps, &scores, &Nms::new(0.5))?;
/// assert_eq!(kept.indices.to_vec::<i64>()?, [0, 2, -1]);
/// # Ok::<(), stridewise::Error>(())
/// ```
///
/// # Errors
/// The errors that [`nms_batch`] gives for the scores and the options, except that the threshold may be above 1; and:
///
/// - [`ErrorKind::Shape`] if `overlaps` is not `[..., N, N]`.
/// - [`ErrorKind::DType`] if it is complex.
/// - [`ErrorKind::Size`] unless one binding holds a byte for each of an image's pairs, or for Soft-NMS the pairs'
///   overlaps.
pub fn nms_from_overlaps(overlaps: &Tensor, scores: &Tensor, options: &Nms) -> Result<Detections> {
    let op = "nms_from_overlaps";
    let mut launcher = launcher_for(op, options.views([overlaps, scores]), Mode::RUN)?;
    let rules = options.rules(op, Comparison::any_in(Precision::F32))?;
    if !matches!(*overlaps.shape(), [.., rows, columns] if rows == columns) {
        return Err(Error::shape(op, overlaps.shape(), "overlaps as [..., N, N]"));
    }
    check_real(op, overlaps)?;
    let mut images = options.images(op, Shapes::Matrix(overlaps.0.clone()), scores)?;
    // The limits are checked before the comparison, so that no work is queued for a call that is refused.
    let sizes = Sizes::new(&launcher, &images, &rules)?;
    if !rules.method.is_soft() {
        // The comparison is in `f64`, so that the threshold is not rounded.
        images.shapes = Shapes::Matrix(overlaps.cast(DType::F64).gt(rules.threshold).eval()?.0);
    }
    Detections::new(nms::suppress_sized(&mut launcher, &images, &rules, sizes)?, options)
}
