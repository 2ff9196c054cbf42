//! Bounding boxes for object detection: their overlaps, matching, non-maximum suppression (NMS) and RoIAlign.
//!
//! | To | Call |
//! |---|---|
//! | measure the overlap of every pair | [`overlaps()`], with the options of [`Overlap`] |
//! | find each box's best match | [`best_match`] |
//! | match boxes one to one | [`greedy_match()`] or [`greedy_match_from_overlaps`], with the options of [`Matching`] |
//! | drop duplicates in one image | [`nms()`] or [`nms_into`], with the options of [`Nms`] |
//! | do that for a batch, or for masks | [`nms_batch`], [`nms_from_overlaps`] |
//! | crop each box from an image, at one size | [`roi_align()`], with the options of [`RoiAlign`] |
//! | change the format | [`convert()`] |
//!
//! Boxes are tensors of shape `[..., N, 4]`, of any real type and layout, where `...` stands for any batch axes. By
//! default the four numbers are two corners; [`BoxFormat`] has the other formats. Rotated boxes are `[..., N, 5]`, in
//! the format [`BoxFormat::CxcywhRadians`] or [`BoxFormat::CxcywhDegrees`]. Wherever these pages say 4, they have 5.
//!
//! The arithmetic is in `f32`, or in `f64` if either set of boxes is `f64` or has integers of 32 or 64 bits. Each step
//! rounds once, so the intersection over union (IoU) of upright boxes has the bits of torchvision's on a CPU. Boxes
//! that do not meet have an IoU of 0, also flat or reversed ones. A coordinate that is not finite gives NaN.
//!
//! `f64` is slower, but map coordinates need it: `f32` rounds a UTM northing to half a metre. For pixel coordinates in
//! `i32`, cast them to `f32` to get its speed.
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

mod batch;
mod convert;
mod greedy_match;
mod matching;
mod nms;
mod nms_options;
mod options;
mod overlaps;
mod roi_align;
mod roi_lattice;

pub use batch::{Detections, nms_batch, nms_from_overlaps};
pub use convert::convert;
pub use greedy_match::{Assignment, Matching, greedy_match, greedy_match_from_overlaps};
pub use matching::{Matches, best_match};
pub use nms::{Kept, Scored, nms, nms_async, nms_into};
pub use nms_options::Nms;
pub use options::Overlap;
pub use overlaps::{explain_overlaps, overlaps, overlaps_into};
pub use roi_align::{RoiAlign, roi_align};

use crate::api::Tensor;
pub use crate::types::{BoxFormat, Measure, NmsMethod};
use crate::types::{DType, Error, Result};

/// Gives the batch axes and the number of boxes.
fn check_boxes<'a>(op: &'static str, boxes: &'a Tensor, format: BoxFormat) -> Result<(&'a [usize], usize)> {
    let numbers = format.numbers();
    match boxes.shape() {
        [batch @ .., count, last] if *last == numbers => check_real(op, boxes).map(|()| (batch, *count)),
        [.., _, 5] => Err(Error::shape(
            op,
            boxes.shape(),
            "boxes as [..., N, 4], or the rotated format cxcywh_radians or cxcywh_degrees",
        )),
        _ => Err(Error::shape(op, boxes.shape(), format!("boxes as [..., N, {numbers}]"))),
    }
}

fn check_real(op: &'static str, tensor: &Tensor) -> Result<()> {
    if tensor.dtype() == DType::C64 { Err(Error::unsupported(op, DType::C64)) } else { Ok(()) }
}

/// Refuses a threshold that no overlap of boxes reaches.
fn check_threshold(op: &'static str, threshold: f64) -> Result<()> {
    let reason = || format!("no overlap is above the threshold {threshold}; it is a share, such as 0.45");
    if threshold > 1.0 { Err(Error::argument(op, reason())) } else { Ok(()) }
}
