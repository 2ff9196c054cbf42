//! The overlap of every pair of boxes, or of aligned pairs.

use super::{first_numbers, number_stride, pair_work};
use crate::kernels::elementwise;
use crate::launch::{Launcher, View, call};
use crate::plan::{Space, Tiling, VECTOR_LANES};
use crate::types::tuning::{PAIR_COLUMN_THREADS, PAIR_ROWS, WORKGROUP_SIZE};
use crate::types::{Comparison, Precision, Result};

call! {
    struct Aligned {
        bindings: result, first, second;
        arguments: count, first_stride, second_stride;
        variant: comparison: Comparison;
    }
}

call! {
    struct Pairwise {
        bindings: result, first, second;
        arguments: first_stride, second_stride, tiles_across, tiles_down, planes, across_bits, tile_height;
        variant: comparison: Comparison;
    }
}

/// Writes to `result` `[..., N]` the overlap of each first box with the second at the same index.
pub fn aligned(
    launcher: &mut Launcher,
    first: &View,
    second: &View,
    comparison: Comparison,
    result: &View,
) -> Result<()> {
    let (first, second) = (&reachable(launcher, first, result)?, &reachable(launcher, second, result)?);
    thread_for_each_pair(launcher, [first, second], [result, &first_numbers(first), &first_numbers(second)], comparison)
}

/// `operands` are the result, and the first number of each of its two boxes.
fn thread_for_each_pair(
    launcher: &mut Launcher,
    [first, second]: [&View; 2],
    operands @ [result, ..]: [&View; 3],
    comparison: Comparison,
) -> Result<()> {
    let (first_stride, second_stride) = (number_stride(first), number_stride(second));
    each_piece(launcher, operands, comparison, |launcher, mut space| {
        space.simplify();
        let call =
            Aligned { result, first, second, count: space.len() as u32, first_stride, second_stride, comparison };
        launcher.threads(&call, &space, space.len(), pair_work(comparison))
    })
}

/// Writes to `result` `[..., N, M]` the overlap of each of N first boxes with each of M second ones.
pub fn pairwise(
    launcher: &mut Launcher,
    first: &View,
    second: &View,
    comparison: Comparison,
    result: &View,
) -> Result<()> {
    let (first, second) = (&reachable(launcher, first, result)?, &reachable(launcher, second, result)?);
    let rows = first.with_layout(first_numbers(first).layout().unsqueeze(first.rank() - 1)?);
    let columns = second.with_layout(first_numbers(second).layout().unsqueeze(second.rank() - 2)?);
    // Tiles save loads, which are the least of the work in `f64`.
    if comparison.precision == Precision::F64 {
        return thread_for_each_pair(launcher, [first, second], [result, &rows, &columns], comparison);
    }
    each_piece(launcher, [result, &rows, &columns], comparison, |launcher, space| {
        let plane = [space.extents[0], space.extents[1]];
        // A thread has a vector of columns. The fewer threads a row needs, the more rows the workgroup shares out,
        // up to the one for each thread that it can prepare.
        let across = plane[0].div_ceil(VECTOR_LANES.into()).next_power_of_two().min(PAIR_COLUMN_THREADS.into()) as u32;
        let tile_height = (PAIR_ROWS * (WORKGROUP_SIZE / across)).min(WORKGROUP_SIZE);
        let tiling = Tiling::new(space.len(), plane, [VECTOR_LANES * across, tile_height]);
        let call = Pairwise {
            result,
            first,
            second,
            first_stride: number_stride(first),
            second_stride: number_stride(second),
            tiles_across: tiling.across,
            tiles_down: tiling.down,
            planes: tiling.planes,
            across_bits: across.ilog2(),
            tile_height,
            comparison,
        };
        launcher.tiles(&call, &space, tiling, space.len() * pair_work(comparison))
    })
}

/// Launches each piece of the space of a result and its boxes.
fn each_piece(
    launcher: &mut Launcher,
    operands @ [result, ..]: [&View; 3],
    comparison: Comparison,
    mut launch: impl FnMut(&mut Launcher, Space) -> Result<()>,
) -> Result<()> {
    let space = Space::new(result.shape(), operands.map(|view| view.footprint(result.rank())));
    // At worst, a tile holds a single pair.
    let most = u64::from(launcher.per_axis()).pow(2).min(launcher.dispatch_work / pair_work(comparison));
    launcher.each_piece(space, most, std::slice::from_ref(result), |launcher, piece| launch(launcher, piece.space))
}

/// The boxes, or a copy if they share the output's storage or one of them could lie across two pages.
fn reachable(launcher: &mut Launcher, boxes: &View, output: &View) -> Result<View> {
    let mut strides = boxes.layout().moving_axes().rev().map(|(_, stride)| stride);
    let in_fours =
        strides.next() == Some(1) && strides.all(|stride| stride % 4 == 0) && boxes.layout().offset.is_multiple_of(4);
    if (in_fours || boxes.lies_in_one_page()) && !boxes.shares_storage(output) {
        Ok(boxes.clone())
    } else {
        elementwise::compact(launcher, boxes)
    }
}
