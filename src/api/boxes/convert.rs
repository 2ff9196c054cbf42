//! Conversion between the upright formats.

use super::{BoxFormat, check_real};
use crate::api::{Expr, Tensor};
#[cfg(doc)]
use crate::types::ErrorKind;
use crate::types::{DType, Error, Precision, Result};

const OP: &str = "convert";

/// Converts boxes `[..., 4]` from one upright format to another. The other calls of this module take any format, so
/// they need no conversion.
///
/// The result is `f64` for `f64` boxes, and otherwise `f32`. It goes by way of the corners, and each step rounds once;
/// from a format to itself it only copies. It only queues work.
///
/// ```
/// use stridewise::boxes::{self, BoxFormat};
/// # let gpu = stridewise::Gpu::new()?;
/// let coco = gpu.tensor(&[10, 20, 4, 6], [1, 4])?;
/// let yolo = boxes::convert(&coco, BoxFormat::Xywh, BoxFormat::Cxcywh)?;
/// assert_eq!(yolo.to_vec::<f32>()?, [12.0, 23.0, 4.0, 6.0]);
/// # Ok::<(), stridewise::Error>(())
/// ```
///
/// # Errors
/// - [`ErrorKind::Argument`] if either format is a rotated one.
/// - [`ErrorKind::Shape`] if the last axis is not 4.
/// - [`ErrorKind::DType`] if the boxes are complex.
/// - One of the [common errors](crate::Error#common-errors) of work on a device.
pub fn convert(boxes: &Tensor, from: BoxFormat, into: BoxFormat) -> Result<Tensor> {
    if from.is_rotated() || into.is_rotated() {
        return Err(Error::argument(OP, format!("it takes upright formats, not {from} to {into}")));
    }
    let [batch @ .., 4] = boxes.shape() else { return Err(Error::shape(OP, boxes.shape(), "boxes as [..., 4]")) };
    check_real(OP, boxes)?;
    let (axis, dtype) = (batch.len(), if boxes.dtype() == DType::F64 { DType::F64 } else { DType::F32 });
    let precision = Precision::of(boxes.dtype()).dtype();
    let (head, tail) = (boxes.slice(axis, ..2)?.cast(precision), boxes.slice(axis, 2..)?.cast(precision));
    let joined = |parts: [Expr; 2]| Tensor::concat(axis, parts.map(|part| part.cast(dtype)));
    if from == into {
        return joined([head, tail]);
    }
    let [low, high] = corners([head, tail], from);
    let parts = match into {
        BoxFormat::Xywh => [low.clone(), high - low],
        BoxFormat::Cxcywh => [(&low + &high) * 0.5, high - low],
        _ => [low, high],
    };
    joined(parts)
}

/// The low and the high corner of upright boxes, from their first and their last two numbers.
pub(super) fn corners([head, tail]: [Expr; 2], format: BoxFormat) -> [Expr; 2] {
    match format {
        BoxFormat::Xywh => [head.clone(), head + tail],
        BoxFormat::Cxcywh => [&head - &tail * 0.5, head + tail * 0.5],
        _ => [head, tail],
    }
}
