//! The overlap of every pair of boxes, or of aligned pairs.

use super::{Overlap, check_boxes};
use crate::api::Tensor;
use crate::api::launcher::launcher_for;
use crate::kernels::boxes::overlaps::{aligned, pairwise};
use crate::launch::{Explanation, Launcher, Mode};
use crate::types::{DType, Error, Result, Shape, layout};

/// The overlaps of boxes `[..., N, 4]` with boxes `[..., M, 4]`, as `[..., N, M]`, or `[..., N]` if aligned. They
/// are `f32` unless [`Overlap::dtype`] says otherwise. Batch axes broadcast. For upright boxes it is one kernel.
///
/// # Errors
/// If the shapes do not fit, the offset is not 0 or 1, or there is no memory for the result. Rotated boxes
/// have only IoU and IoF, and no offset.
pub fn overlaps(first: &Tensor, second: &Tensor, overlap: Overlap) -> Result<Tensor> {
    compute(&mut launcher_for("overlaps", [&first.0, &second.0], Mode::RUN)?, first, second, overlap, None)
}

/// [`overlaps`] into an existing view of any float type and layout, by the rules of
/// [`Expr::eval_into`](crate::Expr::eval_into). The view's type takes the place of [`Overlap::dtype`].
pub fn overlaps_into(first: &Tensor, second: &Tensor, overlap: Overlap, output: &Tensor) -> Result<()> {
    let mut launcher = launcher_for("overlaps_into", [&first.0, &second.0, &output.0], Mode::RUN)?;
    compute(&mut launcher, first, second, overlap, Some(output)).map(drop)
}

/// Tells what [`overlaps`] would run, without running it.
pub fn explain_overlaps(first: &Tensor, second: &Tensor, overlap: Overlap) -> Result<Explanation> {
    let mut launcher = launcher_for("explain_overlaps", [&first.0, &second.0], Mode::Explain)?;
    compute(&mut launcher, first, second, overlap, None)?;
    Ok(launcher.explanation)
}

fn result_shape(op: &'static str, first: &Tensor, second: &Tensor, overlap: Overlap) -> Result<Shape> {
    let ((first_batch, rows), (second_batch, columns)) =
        (check_boxes(op, first, overlap)?, check_boxes(op, second, overlap)?);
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
    let op = launcher.op;
    let (comparison, shape) = (overlap.comparison(op, [first, second])?, result_shape(op, first, second, overlap)?);
    let result = match output {
        Some(output) => output.check_output(op, DType::F32, &shape).map(|()| output.0.clone())?,
        None => launcher.allocate(&shape, overlap.dtype)?,
    };
    let driver = if overlap.aligned { aligned } else { pairwise };
    driver(launcher, &first.0, &second.0, comparison, &result)?;
    Ok(Tensor(result))
}
