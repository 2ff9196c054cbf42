//! How boxes are written, and what is measured of them.

use crate::types::{DType, named_enum};

named_enum! {
    /// A measure of how much two boxes overlap. Masks have only IoU and IoF. Rotated boxes have those and ProbIoU,
    /// and upright boxes all but ProbIoU.
    ///
    /// For upright boxes, each step of IoU and IoF is correctly rounded. GIoU, DIoU and CIoU are within 2e-6 of their
    /// formulas computed in `f32`, unless an area overflows.
    ///
    /// They can be further from the true value, because `f32` rounds the centre of a box that is far from the origin.
    /// DIoU of small boxes at x = 4000 can be off by 5e-5.
    pub enum Measure: "overlap measure" {
        /// Intersection over union (IoU): the area that both cover, over the area that either covers. It is from 0 to
        /// 1.
        Iou = "iou",
        /// Intersection over foreground (IoF): the area that both cover, over the area of the first. It is from 0 to 1.
        Iof = "iof",
        /// Generalised IoU (GIoU): the IoU, less the share of the enclosing box that neither covers.
        Giou = "giou",
        /// Distance IoU (DIoU): the IoU, less the squared distance of the centres over the enclosing box's squared
        /// diagonal.
        Diou = "diou",
        /// Complete IoU (CIoU): the DIoU, less a term for differing aspect ratios.
        Ciou = "ciou",
        /// Probabilistic IoU (ProbIoU), as in Ultralytics: 1 less the Hellinger distance of the Gaussians that have the
        /// boxes' centres and covariances. It is from 0 to 0.9996, and is above 0 for boxes that are near but do not
        /// touch.
        ///
        /// It is within 2e-6 times the longest side over the shortest of what Ultralytics' formula gives in `f64`, for
        /// sides from 0.1 to 10^9.
        ///
        /// That formula has an epsilon of 1e-7, so boxes with sides below about 0.1 seem more alike than they are. Give
        /// it pixels, and not fractions of the image. A side that is not positive gives 0, whereas Ultralytics squares
        /// it.
        ProbIou = "prob_iou",
    }
}

impl Measure {
    /// Whether the measure is a share of an area. Only those are defined for any shape.
    pub(crate) fn is_a_share(self) -> bool {
        matches!(self, Self::Iou | Self::Iof)
    }

    /// Whether the measure is 0 for boxes whose bounds do not meet.
    pub(crate) fn is_zero_when_apart(self) -> bool {
        self.is_a_share() || self == Self::ProbIou
    }

    /// Whether boxes of this format have the measure.
    pub(crate) fn suits(self, format: BoxFormat) -> bool {
        self.is_a_share() || format.is_rotated() == (self == Self::ProbIou)
    }
}

/// What a candidate of non-maximum suppression does to the worse ones that it overlaps. Choose one with
/// [`Nms::method`](crate::boxes::Nms::method).
///
/// The two kinds of Soft-NMS are mmcv's `soft_nms`. They keep the best candidate that is left, multiply the scores of
/// the others by a weight, and repeat. The results have the decayed scores, in that order. Scores and weights are
/// `f32`, and an overlap that is not positive has the weight 1. A candidate goes once its score is below
/// [`Nms::min_score`](crate::boxes::Nms::min_score), or is negative.
///
/// Equal scores go to the lower box and then the lower class. In mmcv their order depends on earlier swaps, its
/// `min_score` is 0.001 by default, and the best box stays even if it is below that.
///
/// ```
/// # use stridewise::boxes::{self, Nms, NmsMethod};
/// # let gpu = stridewise::Gpu::new()?;
/// // The second box is half of the first.
/// let (found, scores) = (gpu.tensor(&[0f32, 0.0, 2.0, 2.0, 0.0, 0.0, 2.0, 1.0], [2, 4])?, gpu.full([2], 1f32)?);
/// let kept = boxes::nms_batch(&found, &scores, &Nms::new(0.3).method(NmsMethod::SoftLinear))?;
/// assert_eq!(kept.scores.to_vec::<f32>()?, [1.0, 0.5]);
/// # Ok::<(), stridewise::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum NmsMethod {
    /// A candidate is dropped if its overlap with a kept one is above the threshold.
    #[default]
    Greedy,
    /// Fast-NMS, as Ultralytics has it for oriented boxes: a candidate is dropped if its overlap with any better one is
    /// above the threshold, even if that one is dropped too.
    Fast,
    /// Soft-NMS with the weight `1 - overlap`, or 0 if that is negative, where the overlap is at least the threshold.
    /// As in mmcv, the threshold is rounded to the type that the overlaps are computed in.
    SoftLinear,
    /// Soft-NMS with the weight `exp(-overlap² / sigma)`. The threshold has no effect.
    SoftGaussian {
        /// The higher this is, the less a score decays. It must be positive and finite as an `f32`. mmcv's default is
        /// 0.5.
        sigma: f64,
    },
}

impl NmsMethod {
    pub(crate) fn is_soft(self) -> bool {
        matches!(self, Self::SoftLinear | Self::SoftGaussian { .. })
    }
}

named_enum! {
    /// What the numbers of a box mean.
    pub enum BoxFormat: "box format" {
        /// `[x1, y1, x2, y2]`: the low corner and the high corner, as in torchvision.
        Xyxy = "xyxy",
        /// `[x, y, width, height]`: the low corner and the size, as in COCO.
        Xywh = "xywh",
        /// `[x, y, width, height]`: the centre and the size, as in YOLO.
        Cxcywh = "cxcywh",
        /// A rotated box of five numbers, as in mmcv: the centre, the width, the height, and the angle of the width's
        /// axis, in radians from x toward y, which is clockwise on a screen.
        ///
        /// An overlap of two is within 2e-6 times their longest side over their shortest, and within 1e-4 while that
        /// ratio is below 10^10.
        ///
        /// Past that ratio, two thin boxes that lie along each other can get any overlap, as a short side is taken as
        /// at least 10^-12 of the long one. The bounds are no tighter for `f64`. A box has exactly 1 with itself, and
        /// exactly 0 with one that is clearly apart or has a side that is not positive.
        CxcywhRadians = "cxcywh_radians",
        /// A rotated box as in torchvision, whose angle is in degrees and turns the other way: anticlockwise on a
        /// screen. It is as accurate as [`CxcywhRadians`](Self::CxcywhRadians).
        CxcywhDegrees = "cxcywh_degrees",
    }
}

impl BoxFormat {
    /// Whether a box has an angle, and so five numbers in place of four.
    ///
    /// ```
    /// # use stridewise::boxes::BoxFormat;
    /// assert!(BoxFormat::CxcywhDegrees.is_rotated() && !BoxFormat::Cxcywh.is_rotated());
    /// ```
    pub fn is_rotated(self) -> bool {
        matches!(self, Self::CxcywhRadians | Self::CxcywhDegrees)
    }

    pub(crate) fn numbers(self) -> usize {
        4 + usize::from(self.is_rotated())
    }
}

/// All that decides the overlap of two boxes, and so a box kernel's code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Comparison {
    pub measure: Measure,
    pub format: BoxFormat,
    /// What is added to each width and height: 0 or 1.
    pub offset: u32,
    pub precision: Precision,
}

impl Comparison {
    /// A comparison for a kernel that computes no overlaps, so that only their size matters to it.
    pub const fn any_in(precision: Precision) -> Self {
        Self { measure: Measure::Iou, format: BoxFormat::Xyxy, offset: 0, precision }
    }
}

/// The type that boxes are computed in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Precision {
    F32,
    F64,
}

impl Precision {
    /// The precision for boxes of a type. An `f32` cannot hold every integer of 32 bits.
    pub fn of(dtype: DType) -> Self {
        if dtype.size() < 4 || dtype == DType::F32 { Self::F32 } else { Self::F64 }
    }

    pub fn dtype(self) -> DType {
        match self {
            Self::F32 => DType::F32,
            Self::F64 => DType::F64,
        }
    }
}
