//! How to compare boxes.

use crate::types::{BoxFormat, Comparison, Error, Measure, Result};

/// How to compare boxes. It starts as every pair of [`Xyxy`](BoxFormat::Xyxy) boxes, with offset 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Overlap {
    measure: Measure,
    format: BoxFormat,
    offset: u32,
    pub(super) aligned: bool,
}

impl Overlap {
    /// Any measure, chosen at run time.
    pub const fn new(measure: Measure) -> Self {
        Self { measure, format: BoxFormat::Xyxy, offset: 0, aligned: false }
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

    pub(super) fn comparison(self, op: &'static str) -> Result<Comparison> {
        let Self { measure, format, offset, .. } = self;
        if offset > 1 {
            return Err(Error::Argument { op, reason: format!("the offset must be 0 or 1, not {offset}") });
        }
        Ok(Comparison { measure, format, offset })
    }

    /// For an operation that has no aligned form.
    pub(super) fn comparison_of_all_pairs(self, op: &'static str) -> Result<Comparison> {
        let comparison = self.comparison(op)?;
        if self.aligned {
            let reason = "it compares all pairs, so the overlap cannot be aligned".into();
            return Err(Error::Argument { op, reason });
        }
        Ok(comparison)
    }
}
