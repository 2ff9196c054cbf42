//! The overlap of every pair of boxes, or of aligned pairs.

use super::{Overlap, check_boxes, first_numbers};
use crate::api::Tensor;
use crate::launch::{Explanation, Launcher, Mode};
use crate::plan::{Grid, Space, Traversal};
use crate::shader::Script;
use crate::types::tuning::{PAIR_COLUMN_THREADS, PAIR_ROWS, WORKGROUP_SIZE};
use crate::types::{DType, Error, Result, Shape, layout};

const OP: &str = "overlaps";

/// The overlaps of boxes `[..., N, 4]` with boxes `[..., M, 4]`, as `f32` `[..., N, M]`, or `[..., N]` if aligned.
/// Batch axes broadcast. It is one kernel.
///
/// # Errors
/// If the shapes do not fit, the offset is not 0 or 1, or there is no memory for the result.
pub fn overlaps(first: &Tensor, second: &Tensor, overlap: Overlap) -> Result<Tensor> {
    compute(&mut Launcher::on([first, second], Mode::RUN)?, first, second, overlap, None)
}

/// [`overlaps`] into an existing view of any float type and layout, by the rules of
/// [`Expr::eval_into`](crate::Expr::eval_into).
pub fn overlaps_into(first: &Tensor, second: &Tensor, overlap: Overlap, output: &Tensor) -> Result<()> {
    compute(&mut Launcher::on([first, second, output], Mode::RUN)?, first, second, overlap, Some(output)).map(drop)
}

/// Tells what [`overlaps`] would run, without running it.
pub fn explain_overlaps(first: &Tensor, second: &Tensor, overlap: Overlap) -> Result<Explanation> {
    let mut launcher = Launcher::on([first, second], Mode::Explain)?;
    compute(&mut launcher, first, second, overlap, None)?;
    Ok(launcher.explanation)
}

fn result_shape(first: &Tensor, second: &Tensor, overlap: Overlap) -> Result<Shape> {
    overlap.check(OP, true)?;
    let ((first_batch, rows), (second_batch, columns)) = (check_boxes(OP, first)?, check_boxes(OP, second)?);
    let mut shape = layout::broadcast("overlaps, in the batch axes", first_batch, second_batch)?;
    shape.push(rows);
    if !overlap.aligned {
        shape.push(columns);
    } else if rows != columns {
        return Err(Error::shape(OP, second.shape(), format!("{rows} boxes to align with {:?}", first.shape())));
    }
    Ok(shape)
}

/// The boxes, or a copy if they share the output's storage or one of them could lie across two pages.
fn reachable(launcher: &mut Launcher, boxes: &Tensor, output: &Tensor) -> Result<Tensor> {
    let mut strides = boxes.layout().moving_axes().rev().map(|(_, stride)| stride);
    let in_fours =
        strides.next() == Some(1) && strides.all(|stride| stride % 4 == 0) && boxes.offset().is_multiple_of(4);
    if (in_fours || boxes.lies_in_one_page()) && !boxes.shares_storage(output) {
        Ok(boxes.clone())
    } else {
        launcher.compact(boxes)
    }
}

pub(super) fn compute(
    launcher: &mut Launcher,
    first: &Tensor,
    second: &Tensor,
    overlap: Overlap,
    output: Option<&Tensor>,
) -> Result<Tensor> {
    let shape = result_shape(first, second, overlap)?;
    let result = match output {
        Some(output) => output.check_output(DType::F32, &shape).map(|()| output.clone())?,
        None => launcher.allocate(&shape, DType::F32)?,
    };
    let (first, second) = (reachable(launcher, first, &result)?, reachable(launcher, second, &result)?);
    let (mut rows, mut columns) = (first_numbers(&first)?, first_numbers(&second)?);
    if !overlap.aligned {
        (rows, columns) = (rows.unsqueeze(rows.rank())?, columns.unsqueeze(columns.rank() - 1)?);
    }
    let space = Space::new(result.shape(), [&result, &rows, &columns].map(|tensor| tensor.footprint(result.rank())));
    let call = overlap.call(if overlap.aligned { Script::Aligned } else { Script::Pairwise });
    let call = call.store("result", &result, DType::F32).boxes("first", "first_stride", &first).boxes(
        "second",
        "second_stride",
        &second,
    );

    let per_axis = launcher.per_axis();
    let most = u64::from(per_axis).pow(2).min(launcher.dispatch_work / overlap.work());
    launcher.each_piece(space, most, std::slice::from_ref(&result), |launcher, mut piece| {
        let space = &mut piece.space;
        let count = space.len();
        if overlap.aligned {
            space.simplify();
            return launcher.threads(call.clone(), space, count, overlap.work());
        }
        let size = [space.extents[0], space.extents[1]];
        let across = size[0].div_ceil(4).next_power_of_two().min(PAIR_COLUMN_THREADS.into()) as u32;
        let height = (PAIR_ROWS * (WORKGROUP_SIZE / across)).min(WORKGROUP_SIZE);
        let grid = Grid::tiles(size, [4 * across, height], count / size[0] / size[1], per_axis);
        let call = call.clone().arg("across_bits", across.ilog2()).arg("tile_height", height);
        launcher.call(call, space, grid, Traversal::Tiles, count, overlap.work())
    })?;
    drop(call);
    Ok(result)
}
