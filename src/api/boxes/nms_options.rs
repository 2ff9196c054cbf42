//! What non-maximum suppression keeps.

use super::{Overlap, check_real};
use crate::api::Tensor;
use crate::kernels::boxes::nms::{Images, Rules, Shapes};
use crate::launch::View;
use crate::types::{Comparison, Error, Kind, Result};

/// Options for [`nms`](super::nms()) and [`nms_batch`](super::nms_batch).
#[derive(Clone, Debug)]
#[must_use]
pub struct Nms {
    threshold: f64,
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
    /// Drops a box whose IoU with a kept one is above `threshold`.
    pub fn new(threshold: f64) -> Self {
        Self {
            threshold,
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

    /// Another measure, format or offset. The kept box is the first of each pair.
    pub fn overlap(self, overlap: Overlap) -> Self {
        Self { overlap, ..self }
    }

    /// Integers `[..., N]`: only boxes with the same label suppress each other. They replace the best classes.
    pub fn labels(self, labels: &Tensor) -> Self {
        Self { labels: Some(labels.clone()), ..self }
    }

    /// Lets boxes suppress each other whatever their labels or classes.
    pub fn class_agnostic(self, class_agnostic: bool) -> Self {
        Self { class_agnostic, ..self }
    }

    /// Leaves out boxes whose score is below this, or NaN. An equal score stays. Both are rounded to `f32` first.
    pub fn min_score(self, min_score: f64) -> Self {
        Self { min_score: Some(min_score), ..self }
    }

    /// Like [`min_score`](Self::min_score), but an equal score is left out too, as in mmcv and Ultralytics.
    pub fn score_above(self, score: f64) -> Self {
        Self { score_above: Some(score), ..self }
    }

    /// Makes a box a candidate for each of its classes, and not only for its best. It is for
    /// [`nms_batch`](super::nms_batch), which gives the classes that were kept, and cannot go with
    /// [`labels`](Self::labels).
    pub fn multi_label(self, multi_label: bool) -> Self {
        Self { multi_label, ..self }
    }

    /// Considers only so many of each image's best candidates.
    pub fn max_candidates(self, max_candidates: usize) -> Self {
        Self { max_candidates, ..self }
    }

    /// Keeps at most this many of each image. `usize::MAX` is no limit, as at the start.
    pub fn max_kept(self, max_kept: usize) -> Self {
        Self { max_kept: (max_kept != usize::MAX).then_some(max_kept), ..self }
    }

    /// Those of some tensors, and of the labels.
    pub(super) fn views<'a>(&'a self, tensors: impl IntoIterator<Item = &'a Tensor>) -> impl Iterator<Item = &'a View> {
        tensors.into_iter().chain(&self.labels).map(|tensor| &tensor.0)
    }

    pub(super) fn rules(&self, op: &'static str, comparison: Comparison) -> Result<Rules> {
        if [Some(self.threshold), self.min_score, self.score_above].into_iter().flatten().any(f64::is_nan) {
            return Err(Error::Argument { op, reason: "the threshold and the least score cannot be NaN".into() });
        }
        if self.multi_label && self.labels.is_some() {
            let reason = "with multi-label the classes are the labels, so no others can be given".into();
            return Err(Error::Argument { op, reason });
        }
        Ok(Rules {
            comparison,
            threshold: self.threshold,
            least_score: self.min_score.map(|score| score as f32),
            score_above: self.score_above.map(|score| score as f32),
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
                return Err(Error::Unsupported { op, dtype: labels.dtype(), advice });
            }
            _ => {}
        }
        let labels = self.labels.as_ref().filter(|_| !self.class_agnostic).map(|labels| labels.0.clone());
        Ok(Images { shapes, scores: scores.0, labels })
    }
}
