//! How to compare boxes.

use crate::api::Tensor;
use crate::types::{BoxFormat, Comparison, DType, Error, Kind, Measure, Precision, Result};

/// The options that say how to compare boxes: the measure, their format, and the shape and type of the result.
///
/// Start with a measure, such as [`Overlap::iou`]. It then compares every pair of [`Xyxy`](BoxFormat::Xyxy) boxes, with
/// offset 0 and `f32` results. The options are checked by the call that takes them.
///
/// ```
/// # use stridewise::boxes::{self, BoxFormat, Overlap};
/// # let gpu = stridewise::Gpu::new()?;
/// let coco = gpu.tensor(&[10, 10, 4, 4, 10, 10, 4, 1], [2, 4])?;
/// let iou = boxes::overlaps(&coco, &coco, Overlap::iou().format(BoxFormat::Xywh))?;
/// assert_eq!(iou.to_vec::<f32>()?, [1.0, 0.25, 0.25, 1.0]);
/// # Ok::<(), stridewise::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Overlap {
    measure: Measure,
    pub(super) format: BoxFormat,
    offset: u32,
    pub(super) aligned: bool,
    pub(super) dtype: DType,
}

impl Overlap {
    /// Starts the options with a measure that is chosen at run time.
    ///
    /// ```
    /// use stridewise::boxes::Overlap;
    /// assert_eq!(Overlap::new("giou".parse()?), Overlap::giou());
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    pub const fn new(measure: Measure) -> Self {
        let format = if matches!(measure, Measure::ProbIou) { BoxFormat::CxcywhRadians } else { BoxFormat::Xyxy };
        Self { measure, format, offset: 0, aligned: false, dtype: DType::F32 }
    }

    /// Starts the options with [`Measure::Iou`]: the area that two boxes share, over the area that they cover together.
    ///
    /// ```
    /// # use stridewise::boxes::{self, Overlap};
    /// # let gpu = stridewise::Gpu::new()?;
    /// let (whole, half) = (gpu.tensor(&[0, 0, 2, 2], [1, 4])?, gpu.tensor(&[0, 0, 2, 1], [1, 4])?);
    /// assert_eq!(boxes::overlaps(&half, &whole, Overlap::iou())?.item::<f32>()?, 0.5);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    pub const fn iou() -> Self {
        Self::new(Measure::Iou)
    }

    /// Starts the options with [`Measure::Iof`]: the share of the first box that lies inside the second.
    ///
    /// ```
    /// # use stridewise::boxes::{self, Overlap};
    /// # let gpu = stridewise::Gpu::new()?;
    /// let (whole, half) = (gpu.tensor(&[0, 0, 2, 2], [1, 4])?, gpu.tensor(&[0, 0, 2, 1], [1, 4])?);
    /// assert_eq!(boxes::overlaps(&half, &whole, Overlap::iof())?.item::<f32>()?, 1.0);
    /// assert_eq!(boxes::overlaps(&whole, &half, Overlap::iof())?.item::<f32>()?, 0.5);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    pub const fn iof() -> Self {
        Self::new(Measure::Iof)
    }

    /// Starts the options with [`Measure::Giou`], the generalised IoU, which falls below 0 as boxes move apart.
    ///
    /// ```
    /// # use stridewise::boxes::{self, Overlap};
    /// # let gpu = stridewise::Gpu::new()?;
    /// // They do not meet, and leave half of the box around both empty.
    /// let (left, right) = (gpu.tensor(&[0, 0, 1, 1], [1, 4])?, gpu.tensor(&[3, 0, 4, 1], [1, 4])?);
    /// let giou = boxes::overlaps(&left, &right, Overlap::giou())?.item::<f32>()?;
    /// assert!((giou + 0.5).abs() < 1e-5);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    pub const fn giou() -> Self {
        Self::new(Measure::Giou)
    }

    /// Starts the options with [`Measure::Diou`], the distance IoU, which also falls as the centres move apart.
    ///
    /// ```
    /// # use stridewise::boxes::{self, Overlap};
    /// # let gpu = stridewise::Gpu::new()?;
    /// // The centres are 3 apart, and the box around both is 4 by 1.
    /// let (left, right) = (gpu.tensor(&[0, 0, 1, 1], [1, 4])?, gpu.tensor(&[3, 0, 4, 1], [1, 4])?);
    /// let diou = boxes::overlaps(&left, &right, Overlap::diou())?.item::<f32>()?;
    /// assert!((diou + 9.0 / 17.0).abs() < 1e-5);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    pub const fn diou() -> Self {
        Self::new(Measure::Diou)
    }

    /// Starts the options with [`Measure::Ciou`], the complete IoU, which also falls as the aspect ratios differ.
    ///
    /// ```
    /// # use stridewise::boxes::{self, Overlap};
    /// # let gpu = stridewise::Gpu::new()?;
    /// // Their IoU is 0.5. The centres take 0.03125 off that, and the aspect ratios 0.00325.
    /// let (whole, half) = (gpu.tensor(&[0, 0, 2, 2], [1, 4])?, gpu.tensor(&[0, 0, 2, 1], [1, 4])?);
    /// let ciou = boxes::overlaps(&whole, &half, Overlap::ciou())?.item::<f32>()?;
    /// assert!((ciou - 0.4655).abs() < 1e-5);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    pub const fn ciou() -> Self {
        Self::new(Measure::Ciou)
    }

    /// Starts the options with [`Measure::ProbIou`], by which Ultralytics compares oriented boxes. It is only for
    /// rotated boxes, so the format starts as theirs, [`BoxFormat::CxcywhRadians`].
    ///
    /// ```
    /// # use stridewise::boxes::{self, Overlap};
    /// # let gpu = stridewise::Gpu::new()?;
    /// // Two squares that only share an edge.
    /// let squares = gpu.tensor(&[0.0f32, 0.0, 8.0, 8.0, 0.0, 8.0, 0.0, 8.0, 8.0, 0.0], [2, 5])?;
    /// let prob_iou = boxes::overlaps(&squares, &squares, Overlap::prob_iou())?.to_vec::<f32>()?;
    /// assert!((prob_iou[1] - 0.1186).abs() < 1e-4);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    pub const fn prob_iou() -> Self {
        Self::new(Measure::ProbIou)
    }

    /// Sets what the numbers of a box mean, for both sets. The default is [`BoxFormat::Xyxy`], except for ProbIoU.
    ///
    /// ```
    /// # use stridewise::boxes::{self, BoxFormat, Overlap};
    /// # let gpu = stridewise::Gpu::new()?;
    /// // Two bars with one centre, and a quarter turn between them.
    /// let bars = gpu.tensor(&[0.0f32, 0.0, 3.0, 1.0, 0.0, 0.0, 0.0, 3.0, 1.0, 90f32.to_radians()], [2, 5])?;
    /// let iou = boxes::overlaps(&bars, &bars, Overlap::iou().format(BoxFormat::CxcywhRadians))?;
    /// assert!((iou.to_vec::<f32>()?[1] - 1.0 / 5.0).abs() < 1e-5);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    pub const fn format(self, format: BoxFormat) -> Self {
        Self { format, ..self }
    }

    /// Sets what is added to each width and height, so that a width is `x2 - x1 + offset`. It is 0 by default, and may
    /// be 1 for upright boxes that include their last pixel.
    ///
    /// The denominator of IoU and IoF is never less than the offset, as in mmcv's GPU kernels.
    ///
    /// ```
    /// # use stridewise::boxes::{self, Overlap};
    /// # let gpu = stridewise::Gpu::new()?;
    /// let (four_pixels, one) = (gpu.tensor(&[0, 0, 1, 1], [1, 4])?, gpu.tensor(&[0, 0, 0, 0], [1, 4])?);
    /// assert_eq!(boxes::overlaps(&four_pixels, &one, Overlap::iou().offset(1))?.item::<f32>()?, 0.25);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    pub const fn offset(self, offset: u32) -> Self {
        Self { offset, ..self }
    }

    /// Sets whether each box is compared only with the one at the same index, which gives `[..., N]` instead of
    /// `[..., N, M]`. Matching and NMS need every pair, and refuse it.
    ///
    /// ```
    /// # use stridewise::boxes::{self, Overlap};
    /// # let gpu = stridewise::Gpu::new()?;
    /// let found = gpu.tensor(&[0, 0, 2, 2, 5, 5, 6, 6], [2, 4])?;
    /// let truth = gpu.tensor(&[0, 0, 2, 1, 5, 5, 6, 6], [2, 4])?;
    /// assert_eq!(boxes::overlaps(&found, &truth, Overlap::iou().aligned(true))?.to_vec::<f32>()?, [0.5, 1.0]);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    pub const fn aligned(self, aligned: bool) -> Self {
        Self { aligned, ..self }
    }

    /// Sets the float type of the overlaps that [`overlaps`](super::overlaps()) and the calls for matching give. The
    /// default is `f32`. It does not change how they are computed, so `f64` has more digits only if the boxes are
    /// `f64`, or integers of 32 or 64 bits.
    ///
    /// ```
    /// # use stridewise::DType;
    /// # use stridewise::boxes::{self, Overlap};
    /// # let gpu = stridewise::Gpu::new()?;
    /// let (whole, third) = (gpu.tensor(&[0.0f64, 0.0, 3.0, 1.0], [1, 4])?, gpu.tensor(&[0, 0, 1, 1], [1, 4])?);
    /// let iou = boxes::overlaps(&whole, &third, Overlap::iou().dtype(DType::F64))?;
    /// assert_eq!(iou.item::<f64>()?, 1.0 / 3.0);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    pub const fn dtype(self, dtype: DType) -> Self {
        Self { dtype, ..self }
    }

    pub(super) fn comparison(self, op: &'static str, sets: [&Tensor; 2]) -> Result<Comparison> {
        let Self { measure, format, offset, .. } = self;
        if offset > 1 {
            return Err(Error::argument(op, format!("the offset must be 0 or 1, not {offset}")));
        }
        if !measure.suits(format) {
            let reason = if format.is_rotated() {
                format!("rotated boxes have iou, iof and prob_iou, but not {measure}")
            } else {
                format!("{measure} is for rotated boxes, in the format cxcywh_radians or cxcywh_degrees")
            };
            return Err(Error::argument(op, reason));
        }
        if format.is_rotated() && offset != 0 {
            return Err(Error::argument(op, "rotated boxes cannot have an offset"));
        }
        self.check_dtype(op)?;
        let precision = Precision::of(sets[0].dtype()).max(Precision::of(sets[1].dtype()));
        Ok(Comparison { measure, format, offset, precision })
    }

    pub(super) fn check_dtype(self, op: &'static str) -> Result<()> {
        if self.dtype.kind() != Kind::Float {
            return Err(Error::unsupported_with(op, self.dtype, " as the type of the overlaps"));
        }
        Ok(())
    }

    /// The comparison for an operation that has no aligned form.
    pub(super) fn comparison_of_all_pairs(self, op: &'static str, sets: [&Tensor; 2]) -> Result<Comparison> {
        let comparison = self.comparison(op, sets)?;
        if self.aligned {
            let reason = "it compares all pairs, so the overlap cannot be aligned";
            return Err(Error::argument(op, reason));
        }
        Ok(comparison)
    }
}
