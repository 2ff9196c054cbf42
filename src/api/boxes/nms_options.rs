//! What non-maximum suppression keeps.

use super::{Overlap, check_real, check_threshold};
use crate::api::{Expr, Tensor};
use crate::kernels::boxes::nms::{Images, Rules, Shapes};
use crate::launch::View;
use crate::plan::Strided;
use crate::types::{Comparison, DType, Error, Kind, NmsMethod, Result};

/// The options of non-maximum suppression, for [`nms`](super::nms()), [`nms_batch`](super::nms_batch) and their kin.
///
/// Start with [`Nms::new`]. The options are checked by the call that takes them. The examples on this page all use
/// these three boxes, of which the first two have an IoU of 0.9:
///
/// ```
/// # use stridewise::boxes::{self, Nms};
/// # let gpu = stridewise::Gpu::new()?;
/// let found = gpu.tensor(&[0, 0, 10, 10, 1, 0, 10, 10, 20, 0, 30, 10], [3, 4])?;
/// let scores = gpu.tensor(&[0.75f32, 0.5, 0.25], [3])?;
/// let options = Nms::new(0.5).min_score(0.1).max_kept(100);
/// assert_eq!(boxes::nms(&found, &scores, &options)?.indices.to_vec::<i64>()?, [0, 2]);
/// # Ok::<(), stridewise::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Nms {
    threshold: f64,
    method: NmsMethod,
    pub(super) overlap: Overlap,
    labels: Option<Tensor>,
    class_agnostic: bool,
    min_score: Option<f64>,
    score_above: Option<f64>,
    multi_label: bool,
    max_candidates: usize,
    max_kept: Option<usize>,
}

impl Nms {
    /// Starts the options, so that a box is dropped if its IoU with a kept one is above `threshold`. An equal IoU
    /// stays. The threshold is at most 1, except for [`nms_from_overlaps`](super::nms_from_overlaps). There is no bound
    /// yet on the scores, or on how many are kept.
    pub fn new(threshold: f64) -> Self {
        Self {
            threshold,
            method: NmsMethod::Greedy,
            overlap: Overlap::iou(),
            labels: None,
            class_agnostic: false,
            min_score: None,
            score_above: None,
            multi_label: false,
            max_candidates: usize::MAX,
            max_kept: None,
        }
    }

    /// Chooses Fast-NMS or Soft-NMS in place of the usual [`NmsMethod::Greedy`].
    ///
    /// ```
    /// # use stridewise::boxes::{self, Nms, NmsMethod};
    /// # let gpu = stridewise::Gpu::new()?;
    /// # let found = gpu.tensor(&[0, 0, 10, 10, 1, 0, 10, 10, 20, 0, 30, 10], [3, 4])?;
    /// # let scores = gpu.tensor(&[0.75f32, 0.5, 0.25], [3])?;
    /// // The second box stays, with a tenth of its score.
    /// let kept = boxes::nms_batch(&found, &scores, &Nms::new(0.5).method(NmsMethod::SoftLinear))?;
    /// assert_eq!(kept.indices.to_vec::<i64>()?, [0, 2, 1]);
    /// assert_eq!(kept.scores.to_vec::<f32>()?, [0.75, 0.25, 0.5 * (1.0 - 0.9)]);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    pub fn method(self, method: NmsMethod) -> Self {
        Self { method, ..self }
    }

    /// Sets another measure, format or offset than [`Overlap::iou`] has. The kept box is the first of each pair, which
    /// matters for IoF.
    ///
    /// ```
    /// # use stridewise::boxes::{self, BoxFormat, Nms, Overlap};
    /// # let gpu = stridewise::Gpu::new()?;
    /// # let found = gpu.tensor(&[0, 0, 10, 10, 1, 0, 10, 10, 20, 0, 30, 10], [3, 4])?;
    /// # let scores = gpu.tensor(&[0.75f32, 0.5, 0.25], [3])?;
    /// // Read as a corner and a size, the first two boxes have an IoU of 9 / 11, and not 0.9.
    /// let options = Nms::new(0.85).overlap(Overlap::iou().format(BoxFormat::Xywh));
    /// assert_eq!(boxes::nms(&found, &scores, &options)?.indices.to_vec::<i64>()?, [0, 1, 2]);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    pub fn overlap(self, overlap: Overlap) -> Self {
        Self { overlap, ..self }
    }

    /// Gives each box a label, as integers `[..., N]`, so that only boxes with the same label suppress each other. The
    /// labels replace the best classes, in the results too. It is torchvision's `batched_nms`.
    ///
    /// ```
    /// # use stridewise::boxes::{self, Nms};
    /// # let gpu = stridewise::Gpu::new()?;
    /// # let found = gpu.tensor(&[0, 0, 10, 10, 1, 0, 10, 10, 20, 0, 30, 10], [3, 4])?;
    /// # let scores = gpu.tensor(&[0.75f32, 0.5, 0.25], [3])?;
    /// let options = Nms::new(0.5).labels(&gpu.tensor(&[7, 8, 7], [3])?);
    /// assert_eq!(boxes::nms(&found, &scores, &options)?.indices.to_vec::<i64>()?, [0, 1, 2]);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    pub fn labels(self, labels: &Tensor) -> Self {
        Self { labels: Some(labels.clone()), ..self }
    }

    /// Sets whether boxes suppress each other whatever their labels or classes. By default they do not.
    ///
    /// ```
    /// # use stridewise::boxes::{self, Nms};
    /// # let gpu = stridewise::Gpu::new()?;
    /// # let found = gpu.tensor(&[0, 0, 10, 10, 1, 0, 10, 10, 20, 0, 30, 10], [3, 4])?;
    /// // Of two classes, the second box alone has the second as its best.
    /// let scores = gpu.tensor(&[0.75f32, 0.0, 0.0, 0.5, 0.25, 0.0], [3, 2])?;
    /// let kept = |options| boxes::nms(&found, &scores, &options)?.indices.to_vec::<i64>();
    /// assert_eq!(kept(Nms::new(0.5))?, [0, 1, 2]);
    /// assert_eq!(kept(Nms::new(0.5).class_agnostic(true))?, [0, 2]);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    pub fn class_agnostic(self, class_agnostic: bool) -> Self {
        Self { class_agnostic, ..self }
    }

    /// Leaves out boxes whose score is below this. An equal score stays. For float scores it is first rounded to their
    /// type, as in [`Expr::ge`]; integer scores are compared with it exactly. Soft-NMS also drops a box whose score
    /// decays below it, as mmcv does.
    ///
    /// ```
    /// # use stridewise::boxes::{self, Nms};
    /// # let gpu = stridewise::Gpu::new()?;
    /// # let found = gpu.tensor(&[0, 0, 10, 10, 1, 0, 10, 10, 20, 0, 30, 10], [3, 4])?;
    /// let scores = gpu.tensor(&[0.1f32, 0.5, 0.75], [3])?;
    /// let options = Nms::new(0.95).min_score(0.5);
    /// assert_eq!(boxes::nms(&found, &scores, &options)?.indices.to_vec::<i64>()?, [2, 1]);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    pub fn min_score(self, min_score: f64) -> Self {
        Self { min_score: Some(min_score), ..self }
    }

    /// Leaves out boxes unless their score is above this. Unlike [`min_score`](Self::min_score), it leaves out an equal
    /// score too, as mmcv and Ultralytics do. In Soft-NMS it applies only before any decay.
    ///
    /// ```
    /// # use stridewise::boxes::{self, Nms};
    /// # let gpu = stridewise::Gpu::new()?;
    /// # let found = gpu.tensor(&[0, 0, 10, 10, 1, 0, 10, 10, 20, 0, 30, 10], [3, 4])?;
    /// let scores = gpu.tensor(&[0.1f32, 0.5, 0.75], [3])?;
    /// let options = Nms::new(0.95).score_above(0.5);
    /// assert_eq!(boxes::nms(&found, &scores, &options)?.indices.to_vec::<i64>()?, [2]);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    pub fn score_above(self, score: f64) -> Self {
        Self { score_above: Some(score), ..self }
    }

    /// Sets whether a box is a candidate for each of its classes, and not only for its best. It is for
    /// [`nms_batch`](super::nms_batch), which gives the classes that were kept, and cannot go with
    /// [`labels`](Self::labels).
    ///
    /// ```
    /// # use stridewise::boxes::{self, Nms};
    /// # let gpu = stridewise::Gpu::new()?;
    /// # let found = gpu.tensor(&[0, 0, 10, 10, 1, 0, 10, 10, 20, 0, 30, 10], [3, 4])?;
    /// let scores = gpu.tensor(&[0.75f32, 0.5, 0.0, 0.0, 0.0, 0.0], [3, 2])?;
    /// let kept = boxes::nms_batch(&found, &scores, &Nms::new(0.5).multi_label(true).max_kept(2))?;
    /// assert_eq!(kept.indices.to_vec::<i64>()?, [0, 0]);
    /// assert_eq!(kept.classes.to_vec::<i64>()?, [0, 1]);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    pub fn multi_label(self, multi_label: bool) -> Self {
        Self { multi_label, ..self }
    }

    /// Considers only so many of each image's candidates, those with the best scores. The cut comes before suppression,
    /// so it bounds the time and the memory.
    ///
    /// ```
    /// # use stridewise::boxes::{self, Nms};
    /// # let gpu = stridewise::Gpu::new()?;
    /// # let found = gpu.tensor(&[0, 0, 10, 10, 1, 0, 10, 10, 20, 0, 30, 10], [3, 4])?;
    /// # let scores = gpu.tensor(&[0.75f32, 0.5, 0.25], [3])?;
    /// let options = Nms::new(0.5).max_candidates(2);
    /// assert_eq!(boxes::nms(&found, &scores, &options)?.indices.to_vec::<i64>()?, [0]);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    pub fn max_candidates(self, max_candidates: usize) -> Self {
        Self { max_candidates, ..self }
    }

    /// Keeps at most this many boxes of each image, those with the best scores. It is also the width of the results of
    /// [`nms_batch`](super::nms_batch). `usize::MAX` is no limit, as at the start.
    ///
    /// ```
    /// # use stridewise::boxes::{self, Nms};
    /// # let gpu = stridewise::Gpu::new()?;
    /// # let found = gpu.tensor(&[0, 0, 10, 10, 1, 0, 10, 10, 20, 0, 30, 10], [3, 4])?;
    /// # let scores = gpu.tensor(&[0.75f32, 0.5, 0.25], [3])?;
    /// let options = Nms::new(0.5).max_kept(1);
    /// assert_eq!(boxes::nms(&found, &scores, &options)?.indices.to_vec::<i64>()?, [0]);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    pub fn max_kept(self, max_kept: usize) -> Self {
        Self { max_kept: (max_kept != usize::MAX).then_some(max_kept), ..self }
    }

    /// The views of some tensors, and of the labels.
    pub(super) fn views<'a>(&'a self, tensors: impl IntoIterator<Item = &'a Tensor>) -> impl Iterator<Item = &'a View> {
        tensors.into_iter().chain(&self.labels).map(|tensor| &tensor.0)
    }

    /// The rules for boxes, whose overlaps are at most 1.
    pub(super) fn rules_for(&self, op: &'static str, boxes: &Tensor) -> Result<Rules> {
        check_threshold(op, self.threshold)?;
        self.rules(op, self.overlap.comparison_of_all_pairs(op, [boxes; 2])?)
    }

    /// The labels as the classes that they stand for.
    pub(super) fn classes(&self) -> Option<Expr> {
        self.labels.as_ref().map(|labels| labels.cast(DType::I64))
    }

    pub(super) fn rules(&self, op: &'static str, comparison: Comparison) -> Result<Rules> {
        if [Some(self.threshold), self.min_score, self.score_above].into_iter().flatten().any(f64::is_nan) {
            return Err(Error::argument(op, "the threshold and the least score cannot be NaN"));
        }
        if let NmsMethod::SoftGaussian { sigma } = self.method
            && !(sigma as f32 > 0.0 && (sigma as f32).is_finite())
        {
            return Err(Error::argument(op, format!("sigma must be positive and finite as an f32, not {sigma:?}")));
        }
        if self.multi_label && self.labels.is_some() {
            let reason = "with multi-label the classes are the labels, so no others can be given";
            return Err(Error::argument(op, reason));
        }
        Ok(Rules {
            comparison,
            method: self.method,
            threshold: self.threshold,
            least_score: self.min_score,
            score_above: self.score_above,
            multi_label: self.multi_label,
            class_agnostic: self.class_agnostic,
            most_candidates: self.max_candidates,
            most_kept: self.max_kept,
        })
    }

    /// Checks the scores and the labels against `shapes`, whose own shape has been checked.
    pub(super) fn images(&self, op: &'static str, shapes: Shapes, scores: &Tensor) -> Result<Images> {
        let each = &shapes.view().shape()[..shapes.view().rank() - 1];
        let axes = || each.iter().map(usize::to_string).collect::<Vec<_>>().join(", ");
        check_real(op, scores)?;
        let scores = match scores.shape().strip_prefix(each) {
            Some([]) => scores.unsqueeze(each.len())?,
            Some(&[classes]) if classes > 0 => scores.clone(),
            _ => return Err(Error::shape(op, scores.shape(), format!("scores as [{0}] or [{0}, classes]", axes()))),
        };
        match &self.labels {
            Some(labels) if labels.shape() != each => {
                return Err(Error::shape(op, labels.shape(), format!("labels as [{}]", axes())));
            }
            Some(labels) if labels.dtype().kind() > Kind::Integer => {
                let advice = " as a label; cast the labels to an integer type";
                return Err(Error::unsupported_with(op, labels.dtype(), advice));
            }
            _ => {}
        }
        let labels = self.labels.as_ref().filter(|_| !self.class_agnostic).map(|labels| labels.0.clone());
        Ok(Images { shapes, scores: scores.0, labels })
    }
}
