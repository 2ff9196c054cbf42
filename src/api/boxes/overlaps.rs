//! The overlap of every pair of boxes, or of aligned pairs.

use super::{Overlap, check_boxes};
use crate::api::Tensor;
use crate::api::launcher::launcher_for;
use crate::kernels::boxes::overlaps::{aligned, pairwise};
use crate::launch::{Explanation, Launch, Launcher, Mode};
#[cfg(doc)]
use crate::types::ErrorKind;
use crate::types::{DType, Error, Result, Shape, layout};

/// Measures how much each of the `first` boxes overlaps each of the `second`.
///
/// For boxes `[..., N, 4]` and `[..., M, 4]` the result is `[..., N, M]`, or `[..., N]` if they are
/// [aligned](Overlap::aligned). Batch axes broadcast. The result is `f32` unless [`Overlap::dtype`] says otherwise, and
/// each [`Measure`](super::Measure) states its accuracy. It only queues work, which for upright boxes is one kernel.
///
/// Each rotated box needs 64 bytes of working memory.
///
/// ```
/// # use stridewise::boxes::{self, Overlap};
/// # let gpu = stridewise::Gpu::new()?;
/// let first = gpu.tensor(&[0, 0, 10, 10, 0, 0, 10, 5], [2, 4])?;
/// let second = gpu.tensor(&[0, 0, 10, 10, 0, 5, 10, 10], [2, 4])?;
/// let iou = boxes::overlaps(&first, &second, Overlap::iou())?;
/// assert_eq!(iou.to_vec::<f32>()?, [1.0, 0.5, 0.5, 0.0]);
/// # Ok::<(), stridewise::Error>(())
/// ```
///
/// # Errors
/// - [`ErrorKind::Shape`] if either set is not `[..., N, 4]`, the batch axes do not broadcast together, or aligned sets
///   differ in number.
/// - [`ErrorKind::DType`] if the boxes are complex, or [`Overlap::dtype`] is not a real float type.
/// - [`ErrorKind::Argument`] if the offset is not 0 or 1, rotated boxes have an offset, or the format does not have the
///   [`Measure`](super::Measure).
/// - [`ErrorKind::Size`] if the result's size in bytes overflows `isize`.
/// - One of the [common errors](crate::Error#common-errors) of work on a device.
pub fn overlaps(first: &Tensor, second: &Tensor, overlap: Overlap) -> Result<Tensor> {
    compute(&mut launcher_for("overlaps", [&first.0, &second.0], Mode::RUN)?, first, second, overlap, None)
}

/// Measures as [`overlaps`] does, but writes to an existing view of any float type and layout, by the rules of
/// [`Expr::eval_into`](crate::Expr::eval_into). The view's type takes the place of [`Overlap::dtype`].
///
/// ```
/// # use stridewise::DType;
/// # use stridewise::boxes::{self, Overlap};
/// # let gpu = stridewise::Gpu::new()?;
/// let found = gpu.tensor(&[0, 0, 10, 10, 0, 0, 10, 5], [2, 4])?;
/// let iou = gpu.zeros([2, 2], DType::F32)?;
/// boxes::overlaps_into(&found, &found, Overlap::iou(), &iou)?;
/// assert_eq!(iou.to_vec::<f32>()?, [1.0, 0.5, 0.5, 1.0]);
/// # Ok::<(), stridewise::Error>(())
/// ```
///
/// # Errors
/// The errors of [`overlaps`], and:
///
/// - [`ErrorKind::Shape`] if the result does not broadcast to the output.
/// - [`ErrorKind::DType`] if the output holds integers or bools.
/// - [`ErrorKind::Overlap`] if the output may name an element twice, as a broadcast view does.
pub fn overlaps_into(first: &Tensor, second: &Tensor, overlap: Overlap, output: &Tensor) -> Result<()> {
    let mut launcher = launcher_for("overlaps_into", [&first.0, &second.0, &output.0], Mode::RUN)?;
    compute(&mut launcher, first, second, overlap, Some(output)).map(drop)
}

/// Tells which kernels [`overlaps`] would run, without compiling, allocating or running anything.
///
/// ```
/// # use stridewise::DType;
/// # use stridewise::boxes::{self, Overlap};
/// # let gpu = stridewise::Gpu::new()?;
/// let found = gpu.zeros([100, 4], DType::F32)?;
/// assert_eq!(boxes::explain_overlaps(&found, &found, Overlap::iou())?.dispatches(), 1);
/// # Ok::<(), stridewise::Error>(())
/// ```
///
/// # Errors
/// The errors that [`overlaps`] gives for bad arguments, and [`ErrorKind::Size`] for a result of more than 16 TiB, or
/// more than 524,288 dispatches.
pub fn explain_overlaps(first: &Tensor, second: &Tensor, overlap: Overlap) -> Result<Explanation> {
    let mut launcher = launcher_for("explain_overlaps", [&first.0, &second.0], Mode::Explain)?;
    compute(&mut launcher, first, second, overlap, None)?;
    Ok(launcher.explainer.explanation)
}

fn result_shape(op: &'static str, first: &Tensor, second: &Tensor, overlap: Overlap) -> Result<Shape> {
    let ((first_batch, rows), (second_batch, columns)) =
        (check_boxes(op, first, overlap.format)?, check_boxes(op, second, overlap.format)?);
    let label = match op {
        "overlaps_into" => "overlaps_into, in the batch axes",
        "explain_overlaps" => "explain_overlaps, in the batch axes",
        _ => "overlaps, in the batch axes",
    };
    let mut shape = layout::broadcast(label, first_batch, second_batch)?;
    shape.push(rows);
    if !overlap.aligned {
        shape.push(columns);
    } else if rows != columns {
        return Err(Error::shape(op, second.shape(), format!("{rows} boxes to align with {:?}", first.shape())));
    }
    Ok(shape)
}

fn compute(
    launcher: &mut Launcher,
    first: &Tensor,
    second: &Tensor,
    overlap: Overlap,
    output: Option<&Tensor>,
) -> Result<Tensor> {
    let op = launcher.op();
    let (comparison, shape) = (overlap.comparison(op, [first, second])?, result_shape(op, first, second, overlap)?);
    let result = match output {
        Some(output) => output.check_output(op, DType::F32, &shape).map(|()| output.0.clone())?,
        None => launcher.allocate(&shape, overlap.dtype)?,
    };
    let driver = if overlap.aligned { aligned } else { pairwise };
    driver(launcher, &first.0, &second.0, comparison, &result)?;
    Ok(Tensor(result))
}
