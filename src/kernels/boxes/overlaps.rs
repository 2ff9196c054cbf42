//! The overlap of every pair of boxes, or of aligned pairs.

use super::{PREPARE_WORK, Prepared, first_numbers, number_stride, pair_work};
use crate::kernels::elementwise;
use crate::launch::{Launch, Launcher, View, call};
use crate::plan::{Footprint, Space, Strided, Tiling, VEC4_WIDTH};
use crate::types::tuning::{PAIR_COLUMN_THREADS, PAIR_ROWS, SPARSE_PAIR_THREADS, WORKGROUP_SIZE};
use crate::types::{Comparison, Layout, Precision, Result};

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

call! {
    struct PairwiseSparse {
        bindings: result, prepared, second;
        arguments: count, threads_down, rows_each;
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
    let (first, second) = (&bindable(launcher, first, result)?, &bindable(launcher, second, result)?);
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
    // Each thread prepares its own two boxes, which only for rotated ones is more work than comparing them.
    let work_each = pair_work(comparison) + if comparison.format.is_rotated() { 2 * PREPARE_WORK } else { 0 };
    each_piece(launcher, result, footprints(operands), work_each, |launcher, mut space| {
        space.simplify();
        let call =
            Aligned { result, first, second, count: space.len() as u32, first_stride, second_stride, comparison };
        launcher.threads(&call, &space, space.len(), work_each)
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
    let (first, second) = (&bindable(launcher, first, result)?, &bindable(launcher, second, result)?);
    if comparison.format.is_rotated() {
        return pairwise_sparse(launcher, first, second, comparison, result);
    }
    let rows = first.with_layout(first_numbers(first).layout().unsqueeze(first.rank() - 1)?);
    let columns = second.with_layout(first_numbers(second).layout().unsqueeze(second.rank() - 2)?);
    // Tiles save loads, which are the least of the work in `f64`.
    if comparison.precision == Precision::F64 {
        return thread_for_each_pair(launcher, [first, second], [result, &rows, &columns], comparison);
    }
    each_piece(launcher, result, footprints([result, &rows, &columns]), pair_work(comparison), |launcher, space| {
        let plane = [space.extents[0], space.extents[1]];
        // A thread has a vector of columns. The fewer threads a row needs, the more rows the workgroup shares out,
        // up to the one for each thread that it can prepare.
        let across = plane[0].div_ceil(VEC4_WIDTH.into()).next_power_of_two().min(PAIR_COLUMN_THREADS.into()) as u32;
        let tile_height = (PAIR_ROWS * (WORKGROUP_SIZE / across)).min(WORKGROUP_SIZE);
        let tiling = Tiling::new(space.len(), plane, [VEC4_WIDTH * across, tile_height]);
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

/// Does the work of [`pairwise`] for boxes that are expensive to prepare and to compare. It computes an overlap only
/// where the boxes' bounds meet.
fn pairwise_sparse(
    launcher: &mut Launcher,
    first: &View,
    second: &View,
    comparison: Comparison,
    result: &View,
) -> Result<()> {
    if result.len() == 0 {
        return Ok(());
    }
    let (rows, columns) = (Prepared::new(launcher, first, comparison)?, Prepared::new(launcher, second, comparison)?);
    let records = |boxes: &View| Layout::contiguous(&boxes.shape()[..boxes.rank() - 1]);
    let operands = [
        result.footprint(result.rank()),
        rows.footprint(&records(first).unsqueeze(first.rank() - 1)?, result.rank()),
        columns.footprint(&records(second).unsqueeze(second.rank() - 2)?, result.rank()),
    ];
    each_piece(launcher, result, operands, pair_work(comparison), |launcher, space| {
        // The more rows a thread has, the less it waits for a neighbour that has more overlaps to compute.
        let (height, rows_each) = (space.extents[1], (space.len() / SPARSE_PAIR_THREADS).clamp(4, 128) / 4 * 4);
        let threads_down = height.div_ceil(rows_each);
        let count = space.len() / height * threads_down;
        let call = PairwiseSparse {
            result,
            prepared: &rows.records,
            second: &columns.records,
            count: count as u32,
            threads_down: threads_down as u32,
            rows_each: rows_each as u32,
            comparison,
        };
        launcher.threads(&call, &space, count, pair_work(comparison) * height.min(rows_each))
    })
}

fn footprints(operands @ [result, ..]: [&View; 3]) -> [Footprint; 3] {
    operands.map(|view| view.footprint(result.rank()))
}

/// Launches each piece of the space of a result and its boxes.
fn each_piece(
    launcher: &mut Launcher,
    result: &View,
    operands: [Footprint; 3],
    work_each: u64,
    launch: impl FnMut(&mut Launcher, Space) -> Result<()>,
) -> Result<()> {
    let space = Space::new(result.shape(), operands);
    // At worst, a tile holds a single pair.
    let most = launcher.target.most_groups().min(launcher.target.dispatch_work / work_each);
    launcher.each_piece(space, most, std::slice::from_ref(result), launch)
}

/// The boxes, or a copy if they share the output's storage or one of them could lie across two pages.
fn bindable(launcher: &mut Launcher, boxes: &View, output: &View) -> Result<View> {
    // Boxes that start at multiples of a power of two, no less than their size, each lie within a page.
    let (last, layout) = (boxes.rank() - 1, boxes.layout());
    let spacing = boxes.shape()[last].next_power_of_two();
    let mut strides = layout.moving_axes().rev().map(|(_, stride)| stride);
    let is_spaced = strides.next() == Some(1)
        && strides.all(|stride| stride.unsigned_abs().is_multiple_of(spacing))
        && layout.offset.is_multiple_of(spacing);
    if (is_spaced || boxes.lies_in_one_page(launcher.page_bytes())) && !boxes.shares_buffer(output) {
        return Ok(boxes.clone());
    }
    let mut distinct = layout.without_broadcast();
    distinct.shape[last] = boxes.shape()[last];
    let room = launcher.allocate(&[&distinct.shape[..last], &[spacing]].concat(), boxes.dtype())?;
    let copy = room.with_layout(Layout { shape: distinct.shape.clone(), ..room.layout().clone() });
    elementwise::copy_into(launcher, &boxes.with_layout(distinct), &copy)?;
    Ok(copy.with_layout(copy.layout().broadcast_to(boxes.shape())?))
}
