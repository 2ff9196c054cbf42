//! Overlaps of boxes, matching and non-maximum suppression.
//!
//! Boxes are tensors of shape `[..., N, 4]`, of any real type and layout, and the arithmetic is in `f32`, or in
//! `f64` if either set is. Each step rounds once, so IoU has the bits of torchvision's on a CPU. Boxes that do not meet
//! have an IoU of 0, also flat or reversed ones; a coordinate that is not finite gives NaN.
//!
//! ```
//! use stridewise::boxes::{self, Overlap};
//! # let gpu = stridewise::Gpu::new()?;
//!
//! let truth = gpu.tensor(&[0, 0, 10, 10], [1, 4])?;
//! let found = gpu.tensor(&[0.0f32, 0.0, 10.0, 5.0, 20.0, 20.0, 30.0, 30.0], [2, 4])?;
//! let iou = boxes::overlaps(&truth, &found, Overlap::iou())?;
//! assert_eq!(iou.to_vec::<f32>()?, [0.5, 0.0]);
//! # Ok::<(), stridewise::Error>(())
//! ```

mod matching;
mod nms;
mod options;
mod overlaps;

pub use matching::{Matches, best_match};
pub use nms::{Kept, Nms, Scored, nms, nms_async, nms_into};
pub use options::Overlap;
pub use overlaps::{explain_overlaps, overlaps, overlaps_into};

use crate::api::Tensor;
pub use crate::types::{BoxFormat, Measure};
use crate::types::{DType, Error, Result};

/// Gives the batch axes and the number of boxes.
fn check_boxes<'a>(op: &'static str, boxes: &'a Tensor) -> Result<(&'a [usize], usize)> {
    let [batch @ .., count, 4] = boxes.shape() else {
        return Err(Error::shape(op, boxes.shape(), "boxes as [..., N, 4]"));
    };
    check_real(op, boxes)?;
    Ok((batch, *count))
}

fn check_real(op: &'static str, tensor: &Tensor) -> Result<()> {
    if tensor.dtype() == DType::C64 { Err(Error::unsupported(op, DType::C64)) } else { Ok(()) }
}
