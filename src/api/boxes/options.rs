//! How to compare boxes.

use crate::api::Tensor;
use crate::types::{BoxFormat, Comparison, DType, Error, Kind, Measure, Precision, Result};

/// How to compare boxes. It starts as every pair of [`Xyxy`](BoxFormat::Xyxy) boxes, with offset 0 and `f32` results.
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
    /// Any measure, chosen at run time.
    pub const fn new(measure: Measure) -> Self {
        Self { measure, format: BoxFormat::Xyxy, offset: 0, aligned: false, dtype: DType::F32 }
    }

    /// [`Measure::Iou`]
    pub const fn iou() -> Self {
        Self::new(Measure::Iou)
    }

    /// [`Measure::Iof`]
    pub const fn iof() -> Self {
        Self::new(Measure::Iof)
    }

    /// [`Measure::Giou`]
    pub const fn giou() -> Self {
        Self::new(Measure::Giou)
    }

    /// [`Measure::Diou`]
    pub const fn diou() -> Self {
        Self::new(Measure::Diou)
    }

    /// [`Measure::Ciou`]
    pub const fn ciou() -> Self {
        Self::new(Measure::Ciou)
    }

    /// The format of both sets of boxes.
    pub const fn format(self, format: BoxFormat) -> Self {
        Self { format, ..self }
    }

    /// 0, or 1 for boxes that include their last pixel: a width is `x2 - x1 + offset`.
    pub const fn offset(self, offset: u32) -> Self {
        Self { offset, ..self }
    }

    /// Compares each box only with the one at the same index.
    pub const fn aligned(self, aligned: bool) -> Self {
        Self { aligned, ..self }
    }

    /// The float type of the overlaps that [`overlaps`](super::overlaps()) and [`best_match`](super::best_match) give.
    /// It does not change how they are computed, so `f64` has more digits only if the boxes are `f64`.
    pub const fn dtype(self, dtype: DType) -> Self {
        Self { dtype, ..self }
    }

    pub(super) fn comparison(self, op: &'static str, sets: [&Tensor; 2]) -> Result<Comparison> {
        let Self { measure, format, offset, .. } = self;
        if offset > 1 {
            return Err(Error::Argument { op, reason: format!("the offset must be 0 or 1, not {offset}") });
        }
        if format.is_rotated() && !measure.is_a_share() {
            return Err(Error::Argument { op, reason: format!("rotated boxes have iou and iof, but not {measure}") });
        }
        if format.is_rotated() && offset != 0 {
            return Err(Error::Argument { op, reason: "rotated boxes cannot have an offset".into() });
        }
        if self.dtype.kind() != Kind::Float {
            return Err(Error::Unsupported { op, dtype: self.dtype, advice: " as the type of the overlaps" });
        }
        let precision = if sets.iter().any(|set| set.dtype() == DType::F64) { Precision::F64 } else { Precision::F32 };
        Ok(Comparison { measure, format, offset, precision })
    }

    /// For an operation that has no aligned form.
    pub(super) fn comparison_of_all_pairs(self, op: &'static str, sets: [&Tensor; 2]) -> Result<Comparison> {
        let comparison = self.comparison(op, sets)?;
        if self.aligned {
            let reason = "it compares all pairs, so the overlap cannot be aligned".into();
            return Err(Error::Argument { op, reason });
        }
        Ok(comparison)
    }
}
