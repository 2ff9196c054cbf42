//! Overlaps of masks, such as those of instance segmentation.
//!
//! Masks are tensors of shape `[N, H, W]`, of any type and layout, in which anything but zero is inside. [`overlaps`]
//! compares every pair of two sets. For non-maximum suppression of masks, give its result to
//! [`boxes::nms_from_overlaps`](crate::boxes::nms_from_overlaps):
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

use crate::api::Tensor;
use crate::api::launcher::launcher_for;
use crate::kernels::masks;
use crate::launch::Mode;
#[cfg(doc)]
use crate::types::ErrorKind;
pub use crate::types::Measure;
use crate::types::{DType, Error, Result};

const OP: &str = "masks::overlaps";

/// Measures how much each of the `first` masks `[N, H, W]` overlaps each of the `second` `[M, H, W]`, as `f32`
/// `[N, M]`.
///
/// [`Measure::Iou`] divides the pixels that two masks share by those in either, and [`Measure::Iof`] by those in the
/// first. The counts are exact; they are divided in `f64` and rounded to `f32`. Masks that do not meet give 0.
///
/// It only queues work. Working memory is at most a bit for each pixel, and a word for each pair.
///
/// ```
/// use stridewise::masks::{self, Measure};
/// # let gpu = stridewise::Gpu::new()?;
/// let found = gpu.tensor(&[true, true, false, false], [1, 2, 2])?;
/// let truth = gpu.tensor(&[255u8, 255, 255, 255, 0, 0, 255, 0], [2, 2, 2])?;
/// assert_eq!(masks::overlaps(&found, &truth, Measure::Iou)?.to_vec::<f32>()?, [0.5, 0.0]);
/// # Ok::<(), stridewise::Error>(())
/// ```
///
/// # Errors
/// - [`ErrorKind::Shape`] unless both sets have three axes, with the same height and width.
/// - [`ErrorKind::Argument`] if the measure is not IoU or IoF.
/// - [`ErrorKind::Size`] if a mask has 2^32 pixels or more.
/// - One of the [common errors](crate::Error#common-errors) of work on a device.
pub fn overlaps(first: &Tensor, second: &Tensor, measure: Measure) -> Result<Tensor> {
    let mut launcher = launcher_for(OP, [&first.0, &second.0], Mode::RUN)?;
    let &[rows, height, width] = first.shape() else {
        return Err(Error::shape(OP, first.shape(), "masks as [N, H, W]"));
    };
    let columns = match *second.shape() {
        [columns, its_height, its_width] if [its_height, its_width] == [height, width] => columns,
        _ => return Err(Error::shape(OP, second.shape(), format!("masks as [M, {height}, {width}]"))),
    };
    if !measure.is_a_share() {
        return Err(Error::Argument { op: OP, reason: format!("masks have iou and iof, but not {measure}") });
    }
    launcher.check_limit("pixels in a mask", height * width, u32::MAX.into())?;

    let result = Tensor(launcher.allocate(&[rows, columns], DType::F32)?);
    if result.is_empty() {
        return Ok(result);
    }
    let [down, across] = masks::block(&launcher, rows, columns);
    let blocks = |count: usize, most: usize| (0..count).step_by(most).map(move |start| start..count.min(start + most));
    for (rows, columns) in blocks(rows, down).flat_map(|rows| blocks(columns, across).map(move |it| (rows.clone(), it)))
    {
        let (first, second) = (first.slice(0, rows.clone())?, second.slice(0, columns.clone())?);
        let counts = Tensor(masks::counts(&mut launcher, &first.0, &second.0)?);
        store_ratios(&counts, measure, &result.slice(0, rows)?.slice(1, columns)?)?;
    }
    Ok(result)
}

/// `counts` has the masks' own areas in a last row and column.
fn store_ratios(counts: &Tensor, measure: Measure, output: &Tensor) -> Result<()> {
    let (rows, columns) = (output.shape()[0], output.shape()[1]);
    let shared = counts.slice(0, ..rows)?.slice(1, ..columns)?;
    let (first, second) =
        (counts.slice(0, ..rows)?.slice(1, columns..)?, counts.slice(0, rows..)?.slice(1, ..columns)?);
    let whole = if measure == Measure::Iou { first - &shared + second } else { first.into() };
    // In `f64`, because an `f32` would round a count past 2^24.
    (shared.cast(DType::F64) / whole.maximum(1).cast(DType::F64)).cast(DType::F32).eval_into(output)
}
