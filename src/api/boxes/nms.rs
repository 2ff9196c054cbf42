//! Greedy non-maximum suppression, wholly on the device.

use super::{Overlap, check_boxes, check_real};
use crate::api::launcher::launcher_for;
use crate::api::{Expr, Tensor};
use crate::kernels::boxes::nms::{self, Outcome, Rivals, Rules};
use crate::launch::{Launcher, Mode, View};
use crate::runtime::{Steps, Wait};
use crate::types::{DType, Error, Kind, Result};

/// Options for [`nms`].
#[derive(Clone, Debug)]
#[must_use]
pub struct Nms {
    threshold: f64,
    overlap: Overlap,
    labels: Option<Tensor>,
    class_agnostic: bool,
    min_score: Option<f64>,
    max_kept: usize,
}

impl Nms {
    /// Drops a box whose IoU with a kept one is above `threshold`.
    pub fn new(threshold: f64) -> Self {
        Self {
            threshold,
            overlap: Overlap::iou(),
            labels: None,
            class_agnostic: false,
            min_score: None,
            max_kept: usize::MAX,
        }
    }

    /// Another measure, format or offset. The kept box is the first of each pair.
    pub fn overlap(self, overlap: Overlap) -> Self {
        Self { overlap, ..self }
    }

    /// Integers `[N]`: only boxes with the same label suppress each other. They replace the best classes.
    pub fn labels(self, labels: &Tensor) -> Self {
        Self { labels: Some(labels.clone()), ..self }
    }

    /// Lets boxes suppress each other whatever their labels or classes.
    pub fn class_agnostic(self, class_agnostic: bool) -> Self {
        Self { class_agnostic, ..self }
    }

    /// Leaves out boxes whose score is below this, or NaN. An equal score stays, which mmcv would drop. Both are
    /// rounded to `f32` first.
    pub fn min_score(self, min_score: f64) -> Self {
        Self { min_score: Some(min_score), ..self }
    }

    /// Keeps at most this many.
    pub fn max_kept(self, max_kept: usize) -> Self {
        Self { max_kept, ..self }
    }

    fn label_view(&self) -> Option<&View> {
        self.labels.as_ref().map(|labels| &labels.0)
    }
}

/// The score and class that each input box was ranked by, ready for [`Tensor::take`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Scored {
    /// Each box's score, or its highest, as `f32` `[N]`.
    pub scores: Tensor,
    /// The first class that has that score, as `i64` `[N]`; 0 for scores of shape `[N]`.
    pub classes: Tensor,
}

/// The result of [`nms`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Kept {
    /// The boxes that were kept, best score first, as `i64` `[K]`.
    pub indices: Tensor,
    /// The scores and classes of all N boxes.
    pub scored: Scored,
}

/// Goes through `boxes` `[N, 4]` from the best score down, and drops each that overlaps a kept one too much. Ties go to
/// the lower index, and NaN scores come last. `scores` is `[N]`, or `[N, classes]` for each box to have its best class.
///
/// It waits, to read how many were kept; [`nms_into`] does not. It takes about 100 bytes a box, and time in proportion
/// to the boxes times those kept.
///
/// # Errors
/// If shapes or types do not fit, or the threshold is NaN, or past these limits: the boxes at 48 bytes each (56 in
/// `f64`), and the scores by their number, must each fit one binding of at least 128 KiB, with at most 32,000 classes
/// and 8,192,000 boxes.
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
pub fn nms(boxes: &Tensor, scores: &Tensor, options: &Nms) -> Result<Kept> {
    Wait::block_on(suppress_and_count(boxes, scores, options, Wait::Block))
}

/// [`nms`] without blocking.
pub async fn nms_async(boxes: &Tensor, scores: &Tensor, options: &Nms) -> Result<Kept> {
    suppress_and_count(boxes, scores, options, Wait::Yield).await
}

async fn suppress_and_count(boxes: &Tensor, scores: &Tensor, options: &Nms, wait: Wait) -> Result<Kept> {
    let op = if wait == Wait::Block { "nms" } else { "nms_async" };
    let views = [&boxes.0, &scores.0].into_iter().chain(options.label_view());
    let mut launcher = launcher_for(op, views, Mode::Run(wait))?;
    let (indices, count, scored) = suppress(&mut launcher, boxes, scores, options, usize::MAX)?;
    let mut kept = [0i64];
    count.fetch(&mut kept, wait).await?;
    Ok(Kept { indices: indices.slice(0, ..kept[0] as usize)?, scored })
}

/// [`nms`] with no read-back. It keeps at most as many boxes as `indices` `[K]` holds, pads that with -1, and writes
/// their number to `count`, which has one element. Both are `i32` or `i64`, in any layout, and must not overlap.
/// Like [`Expr::eval`], it only queues work.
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
        return Err(Error::Argument { op, reason: "the indices and the count overlap in memory".into() });
    }
    let views = [boxes, scores, indices, count].map(|tensor| &tensor.0);
    let mut launcher = launcher_for(op, views.into_iter().chain(options.label_view()), Mode::RUN)?;
    let (found, total, scored) = suppress(&mut launcher, boxes, scores, options, room)?;
    let _claim = indices.0.claim_for_write(Steps::Several);
    Expr::from(-1).eval_into(&indices.slice(0, found.len()..)?)?;
    Expr::from(&found).eval_into(&indices.slice(0, ..found.len())?)?;
    Expr::from(total).eval_into(count)?;
    Ok(scored)
}

/// Gives the scores as `[N, classes]`.
fn check(op: &'static str, boxes: &Tensor, scores: &Tensor, options: &Nms) -> Result<Tensor> {
    if options.threshold.is_nan() || options.min_score.is_some_and(f64::is_nan) {
        return Err(Error::Argument { op, reason: "the threshold and the least score cannot be NaN".into() });
    }
    let ([], count) = check_boxes(op, boxes)? else { return Err(Error::shape(op, boxes.shape(), "boxes as [N, 4]")) };
    check_real(op, scores)?;
    let scores = match *scores.shape() {
        [rows] if rows == count => scores.unsqueeze(1)?,
        [rows, classes] if rows == count && classes > 0 => scores.clone(),
        _ => return Err(Error::shape(op, scores.shape(), format!("scores as [{count}] or [{count}, classes]"))),
    };
    match &options.labels {
        Some(labels) if labels.shape() != [count] => {
            return Err(Error::shape(op, labels.shape(), format!("labels as [{count}]")));
        }
        Some(labels) if labels.dtype().kind() > Kind::Integer => {
            let advice = " as a label; cast the labels to an integer type";
            return Err(Error::Unsupported { op, dtype: labels.dtype(), advice });
        }
        _ => {}
    }
    Ok(scores)
}

/// Gives at most `room` indices, padded with -1, and their number.
fn suppress(
    launcher: &mut Launcher,
    boxes: &Tensor,
    scores: &Tensor,
    options: &Nms,
    room: usize,
) -> Result<(Tensor, Tensor, Scored)> {
    let rules = Rules {
        comparison: options.overlap.comparison_of_all_pairs(launcher.op, [boxes; 2])?,
        threshold: options.threshold,
        least_score: options.min_score.map(|least| least as f32),
        rivals: match options.label_view() {
            _ if options.class_agnostic => Rivals::All,
            Some(labels) => Rivals::SameLabel(labels),
            None => Rivals::SameBestClass,
        },
        most_kept: options.max_kept.min(room),
    };
    let scores = check(launcher.op, boxes, scores, options)?;
    let Outcome { indices, total, scores, classes } = nms::suppress(launcher, &boxes.0, &scores.0, &rules)?;
    Ok((Tensor(indices), Tensor(total), Scored { scores: Tensor(scores), classes: Tensor(classes) }))
}
