//! Overlaps of masks, such as those of instance segmentation.
//!
//! Masks are bools or integers of shape `[..., N, H, W]`, in which anything but zero is inside. They may be tensors of
//! any layout, or expressions such as `logits.gt(0)`. [`overlaps`] compares every pair of two sets. For non-maximum
//! suppression of masks, give its result to [`boxes::nms_from_overlaps`](crate::boxes::nms_from_overlaps):
//!
//! ```
//! # let gpu = stridewise::Gpu::new()?;
//! use stridewise::boxes::{self, Nms};
//! use stridewise::masks::{self, Measure};
//!
//! // The first two masks share two of their three pixels.
//! let found = gpu.tensor(&[1u8, 1, 1, 0, 1, 1, 0, 0, 0, 0, 0, 1], [3, 2, 2])?;
//! let scores = gpu.tensor(&[0.8f32, 0.9, 0.3], [3])?;
//! let iou = masks::overlaps(&found, &found, Measure::Iou)?;
//! let kept = boxes::nms_from_overlaps(&iou, &scores, &Nms::new(0.5))?;
//! assert_eq!(kept.indices.to_vec::<i64>()?, [1, 2, -1]);
//! # Ok::<(), stridewise::Error>(())
//! ```

use crate::api::expr::node::Node;
use crate::api::launcher::launcher_for;
use crate::api::{Expr, Tensor};
use crate::kernels::masks;
use crate::launch::Mode;
use crate::plan::Strided;
#[cfg(doc)]
use crate::types::ErrorKind;
pub use crate::types::Measure;
use crate::types::{DType, Error, Kind, Layout, Result, layout};

const OP: &str = "masks::overlaps";

/// Measures how much each of the `first` masks `[..., N, H, W]` overlaps each of the `second` `[..., M, H, W]`, as
/// `f32` `[..., N, M]`. The batch axes broadcast.
///
/// [`Measure::Iou`] divides the pixels that two masks share by those in either, and [`Measure::Iof`] by those in the
/// first. The counts are exact; they are divided in `f64` and rounded to `f32`. Masks that do not meet give 0.
///
/// It only queues work. Working memory is at most a bit for each pixel, and a word for each pair. An expression is
/// stored first, at a byte for each pixel.
///
/// ```
/// use stridewise::masks::{self, Measure};
/// # let gpu = stridewise::Gpu::new()?;
/// let logits = gpu.tensor(&[3.0f32, 0.5, -1.0, -4.0], [1, 2, 2])?;
/// let truth = gpu.tensor(&[255u8, 255, 255, 255, 0, 0, 255, 0], [2, 2, 2])?;
/// assert_eq!(masks::overlaps(logits.gt(0), &truth, Measure::Iou)?.to_vec::<f32>()?, [0.5, 0.0]);
/// # Ok::<(), stridewise::Error>(())
/// ```
///
/// # Errors
/// - [`ErrorKind::Shape`] unless both sets have three axes or more, the same height and width, and batch axes that
///   broadcast together.
/// - [`ErrorKind::DType`] for floats or complex numbers. A probability or a logit is almost never zero, so it takes a
///   threshold to make a mask of it.
/// - [`ErrorKind::Argument`] if the measure is not IoU or IoF.
/// - [`ErrorKind::Size`] if a mask has 2^32 pixels or more.
/// - Any [error in building](Expr#errors-in-building) an expression.
/// - One of the [common errors](crate::Error#common-errors) of work on a device.
pub fn overlaps(first: impl Into<Expr>, second: impl Into<Expr>, measure: Measure) -> Result<Tensor> {
    let (first, second) = (first.into(), second.into());
    let (first_batch, [rows, height, width]) = check_masks(&first)?;
    let (second_batch, [columns, its_height, its_width]) = check_masks(&second)?;
    if [its_height, its_width] != [height, width] {
        return Err(Error::shape(OP, second.shape()?, format!("masks as [..., M, {height}, {width}]")));
    }
    let batch = &layout::broadcast("masks::overlaps, in the batch axes", first_batch, second_batch)?[..];
    if !measure.is_a_share() {
        return Err(Error::argument(OP, format!("masks have iou and iof, but not {measure}")));
    }
    let pixels = height.saturating_mul(width);
    Error::check_limit(OP, "pixels in a mask", pixels as u64, u32::MAX.into())?;

    let in_batch = |masks, count| stored(masks)?.broadcast_to([batch, &[count, height, width]].concat());
    let (first, second) = (in_batch(first, rows)?, in_batch(second, columns)?);
    let mut launcher = launcher_for(OP, [&first.0, &second.0], Mode::RUN)?;
    let result = Tensor(launcher.allocate(&[batch, &[rows, columns]].concat(), DType::F32)?);
    if result.is_empty() {
        return Ok(result);
    }
    let (axis, [images, down, across]) = (batch.len(), masks::block(&launcher, rows, columns, pixels));
    let blocks = |count: usize, most: usize| (0..count).step_by(most).map(move |start| start..count.min(start + most));
    for (origin, shape) in Layout::contiguous(batch).blocks(images) {
        let [first, second, result] =
            [&first, &second, &result].map(|all| Tensor(all.0.with_layout(all.layout().block(&origin, &shape))));
        for (rows, columns) in
            blocks(rows, down).flat_map(|rows| blocks(columns, across).map(move |it| (rows.clone(), it)))
        {
            let (first, second) = (first.slice(axis, rows.clone())?, second.slice(axis, columns.clone())?);
            let counts = Tensor(masks::counts(&mut launcher, &first.0, &second.0)?);
            store_ratios(&counts, measure, &result.slice(axis, rows)?.slice(axis + 1, columns)?)?;
        }
    }
    Ok(result)
}

/// Gives the batch axes, and the number of masks with their height and width.
fn check_masks(masks: &Expr) -> Result<(&[usize], [usize; 3])> {
    let (shape, dtype) = (masks.shape()?, masks.dtype()?);
    let (batch, &own) = shape.split_last_chunk().ok_or_else(|| Error::shape(OP, shape, "masks as [..., N, H, W]"))?;
    if dtype.kind() > Kind::Integer {
        let advice = "; masks are bools or integers, so compare floats with a threshold, as in `logits.gt(0)`";
        return Err(Error::unsupported_with(OP, dtype, advice));
    }
    Ok((batch, own))
}

fn stored(masks: Expr) -> Result<Tensor> {
    if let Node::Tensor(view) = masks.as_node()? { Ok(Tensor(view.clone())) } else { masks.cast(DType::Bool).eval() }
}

/// Stores each pair's measure in `output`. `counts` has the masks' own areas in a last row and column.
fn store_ratios(counts: &Tensor, measure: Measure, output: &Tensor) -> Result<()> {
    let [down, across] = [output.rank() - 2, output.rank() - 1];
    let (rows, columns) = (output.shape()[down], output.shape()[across]);
    let shared = counts.slice(down, ..rows)?.slice(across, ..columns)?;
    let first = counts.slice(down, ..rows)?.slice(across, columns..)?;
    let second = counts.slice(down, rows..)?.slice(across, ..columns)?;
    let whole = if measure == Measure::Iou { first - &shared + second } else { first.into() };
    // The division is in `f64`, because an `f32` would round a count past 2^24.
    (shared.cast(DType::F64) / whole.maximum(1).cast(DType::F64)).cast(DType::F32).eval_into(output)
}
