//! Non-maximum suppression for one image.

use super::{Nms, check_boxes};
use crate::api::launcher::launcher_for;
use crate::api::{Expr, Tensor};
use crate::kernels::boxes::nms::{self, Shapes};
use crate::launch::{Launch, Launcher, Mode};
use crate::plan::Strided;
use crate::runtime::{Steps, Wait};
#[cfg(doc)]
use crate::types::ErrorKind;
use crate::types::{Combine, DType, Error, Result};

/// The score and the class that NMS ranked each input box by. Pass the kept indices to [`Tensor::take`] to get those of
/// the kept boxes.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Scored {
    /// Each box's score, or the highest of its classes' scores, as `f32` `[N]`. A box that Soft-NMS keeps has its
    /// decayed score.
    pub scores: Tensor,
    /// Each box's [label](Nms::labels), or else the first class that has that score, as `i64` `[N]`. Without labels, it
    /// is 0 for scores of shape `[N]`.
    pub classes: Tensor,
}

/// The boxes of one image that [`nms`] keeps.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Kept {
    /// The indices of the K boxes that were kept, best score first, as `i64` `[K]`.
    pub indices: Tensor,
    /// The scores and classes of all N boxes.
    pub scored: Scored,
}

/// Drops the duplicates among one image's boxes, by non-maximum suppression, and gives the indices of the rest.
///
/// It goes through `boxes` `[N, 4]` from the best score down, and drops each that overlaps a kept one of its class too
/// much. `scores` is `[N]`, or `[N, classes]` for each box to have its best class. They are ranked in their own type,
/// and ties go to the lower index. A box whose score is NaN, or that has a number that is not finite, is padding: it is
/// never kept, and drops nothing.
///
/// It waits for the device, to read how many were kept; [`nms_into`] and [`nms_batch`](super::nms_batch) do not. It
/// takes about 100 bytes a box, and time in proportion to the boxes that pass times those kept of their label.
///
/// ```
/// use stridewise::boxes::{self, Nms};
/// # let gpu = stridewise::Gpu::new()?;
/// let found = gpu.tensor(&[0, 0, 10, 10, 1, 0, 10, 10, 20, 0, 30, 10], [3, 4])?;
/// let scores = gpu.tensor(&[0.8f32, 0.9, 0.1], [3])?;
/// let kept = boxes::nms(&found, &scores, &Nms::new(0.5))?;
/// assert_eq!(kept.indices.to_vec::<i64>()?, [1, 2]);
/// # Ok::<(), stridewise::Error>(())
/// ```
///
/// # Errors
/// - [`ErrorKind::Shape`] if the boxes are not `[N, 4]`, or the scores or the labels do not go with them.
/// - [`ErrorKind::DType`] if the boxes or the scores are complex, the labels are floats or complex, or
///   [`Overlap::dtype`](super::Overlap::dtype) is not a real float type.
/// - [`ErrorKind::Argument`] if the threshold is above 1, it or a bound on the scores is NaN, sigma is not positive and
///   finite, multi-label is set, or the overlap is aligned or has options that [`overlaps`](super::overlaps()) refuses.
///   Also inside [`Gpu::record`](crate::Gpu::record), and in a browser, where you must use [`nms_async`].
/// - [`ErrorKind::Size`] for more than 8,192,000 boxes or 32,000 classes. Also unless
///   [one binding](crate::Limits::binding_bytes) can hold each of these: the boxes as given, the scores by their
///   number, 12 bytes for each box (16 with 64-bit scores), and 48 bytes for each candidate (56 in `f64`, and 64 if
///   rotated). Soft-NMS chooses among at most 4,000,000 candidates that could share a label, and their number times the
///   number that may be kept is at most 2^34. In `f64` those limits are 50,000 and 2^30.
/// - One of the [common errors](crate::Error#common-errors) of work on a device.
pub fn nms(boxes: &Tensor, scores: &Tensor, options: &Nms) -> Result<Kept> {
    Wait::block_on(suppress_and_count(boxes, scores, options, Wait::Block))
}

/// Suppresses as [`nms`] does, but waits for the count without blocking the thread.
///
/// # Errors
/// The errors of [`nms`], except that this call works in a browser.
pub async fn nms_async(boxes: &Tensor, scores: &Tensor, options: &Nms) -> Result<Kept> {
    suppress_and_count(boxes, scores, options, Wait::Yield).await
}

async fn suppress_and_count(boxes: &Tensor, scores: &Tensor, options: &Nms, wait: Wait) -> Result<Kept> {
    let op = if wait == Wait::Block { "nms" } else { "nms_async" };
    let mut launcher = launcher_for(op, options.views([boxes, scores]), Mode::Run(wait))?;
    let (indices, count, scored) = suppress(&mut launcher, boxes, scores, options, usize::MAX)?;
    let mut kept = [0i64];
    count.fetch(&mut kept, wait).await?;
    Ok(Kept { indices: indices.slice(0, ..kept[0] as usize)?, scored })
}

/// Suppresses as [`nms`] does, but writes to tensors of yours and reads nothing back. It only queues work, so it can be
/// recorded.
///
/// It keeps at most as many boxes as `indices` `[K]` holds, pads that with -1, and writes their number to `count`,
/// which has one element. Both are `i32` or `i64`, in any layout.
///
/// ```
/// # use stridewise::DType;
/// # use stridewise::boxes::{self, Nms};
/// # let gpu = stridewise::Gpu::new()?;
/// let found = gpu.tensor(&[0, 0, 10, 10, 1, 0, 10, 10, 20, 0, 30, 10], [3, 4])?;
/// let scores = gpu.tensor(&[0.8f32, 0.9, 0.1], [3])?;
/// let (indices, count) = (gpu.zeros([4], DType::I32)?, gpu.zeros([], DType::I32)?);
/// boxes::nms_into(&found, &scores, &Nms::new(0.5), &indices, &count)?;
/// assert_eq!(indices.to_vec::<i32>()?, [1, 2, -1, -1]);
/// assert_eq!(count.item::<i32>()?, 2);
/// # Ok::<(), stridewise::Error>(())
/// ```
///
/// # Errors
/// The errors of [`nms`], except that this call works in a recording and in a browser; and:
///
/// - [`ErrorKind::Shape`] unless `indices` has one axis and `count` has one element.
/// - [`ErrorKind::DType`] unless each of them is `i32` or `i64`.
/// - [`ErrorKind::Overlap`] if `indices` may name an element twice.
/// - [`ErrorKind::Argument`] if `indices` and `count` may overlap each other.
pub fn nms_into(boxes: &Tensor, scores: &Tensor, options: &Nms, indices: &Tensor, count: &Tensor) -> Result<Scored> {
    let op = "nms_into";
    let &[room] = indices.shape() else { return Err(Error::shape(op, indices.shape(), "indices as [K]")) };
    if count.len() != 1 {
        return Err(Error::shape(op, count.shape(), "a count of one element"));
    }
    if let Some(output) = [indices, count].into_iter().find(|output| !matches!(output.dtype(), DType::I32 | DType::I64))
    {
        return Err(Error::OutputType { result: DType::I64, output: output.dtype() });
    }
    indices.layout().check_writable()?;
    if indices.0.overlaps(&count.0) {
        return Err(Error::argument(op, "the indices and the count overlap in memory"));
    }
    let mut launcher = launcher_for(op, options.views([boxes, scores, indices, count]), Mode::RUN)?;
    let (found, total, scored) = suppress(&mut launcher, boxes, scores, options, room)?;
    let _claim = indices.0.claim_for_write(Steps::Several);
    Expr::from(-1).eval_into(&indices.slice(0, found.len()..)?)?;
    Expr::from(&found).eval_into(&indices.slice(0, ..found.len())?)?;
    Expr::from(total).eval_into(count)?;
    Ok(scored)
}

/// Gives at most `room` indices, padded with -1, and their number.
fn suppress(
    launcher: &mut Launcher,
    boxes: &Tensor,
    scores: &Tensor,
    options: &Nms,
    room: usize,
) -> Result<(Tensor, Tensor, Scored)> {
    let op = launcher.op();
    let mut rules = options.rules_for(op, boxes)?;
    let ([], count) = check_boxes(op, boxes, options.overlap.format)? else {
        let numbers = options.overlap.format.numbers();
        return Err(Error::shape(op, boxes.shape(), format!("boxes as [N, {numbers}]; `nms_batch` takes a batch")));
    };
    if rules.multi_label {
        let reason = "multi-label can keep a box for several classes, which only `nms_batch` tells apart";
        return Err(Error::argument(op, reason));
    }
    rules.most_kept = Some(rules.most_kept.unwrap_or(count).min(count).min(room));
    let (kept, best) =
        nms::suppress_one(launcher, &options.images(op, Shapes::Boxes(boxes.0.clone()), scores)?, &rules)?;
    let scores = Tensor(best.scores);
    let scores = if scores.dtype() == DType::F32 { scores } else { scores.cast(DType::F32).eval()? };
    let indices = Tensor(kept.indices);
    if rules.method.is_soft() {
        scores.scatter(0, &indices, Tensor(kept.scores), Combine::Replace)?;
    }
    let classes = options.classes().map_or(Ok(Tensor(best.classes)), Expr::eval)?;
    Ok((indices, Tensor(kept.counts), Scored { scores, classes }))
}
