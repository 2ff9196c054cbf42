//! Dispatches the stages of a sort, which `schedule/sort.rs` plans.

use std::ops::Range;

use half::f16;

use super::{elementwise, starts_of};
use crate::launch::{Launch, call, shared_arguments};
use crate::plan::{BufferView, Space, Strided};
use crate::schedule::{Sort, Stage, Work};
use crate::shader::SortEntry;
use crate::shader::constants::{RADIX_BAND, SORT_TILE};
use crate::types::tuning::WORKGROUP_SIZE;
use crate::types::{DType, Layout, Order, Result};

/// A thread's work: for each member of a group whose best it finds; in sorting a tile; in a search through two lists;
/// in a merge; and for each entry in a kernel of a radix pass.
const MEMBER_WORK: u64 = 64;
const TILE_WORK: u64 = 2048;
const SPLIT_WORK: u64 = 1 << 14;
const MERGE_WORK: u64 = 768;
const RADIX_WORK: u64 = 256;

shared_arguments! {
    pub(super) struct SortKeys { spare_bits, infinity, flipped }
}

shared_arguments! {
    struct MergeSizes { tiles, tiles_in_row, tiles_in_pair, width, row_length, merged_width, merged_row_length }
}

shared_arguments! {
    struct RadixSizes { rows, length, stride, tiles_in_row, tile_length, shift, mask, is_first }
}

call! {
    struct SortBests {
        bindings: source, bests;
        arguments: first_workgroup, count, groups, length, stride;
        shared: keys: SortKeys;
        variant: entry: SortEntry;
    }
}

call! {
    struct SortTiles {
        bindings: source, given, sorted;
        arguments: first_workgroup, rows, candidates, lists, given_length, sorted_length, width_bits, kept, groups,
            length, stride;
        shared: keys: SortKeys;
        variant: entry: SortEntry;
    }
}

call! {
    struct SortSplit {
        bindings: lists, splits;
        arguments: first_workgroup;
        shared: sizes: MergeSizes;
        variant: entry: SortEntry;
    }
}

call! {
    struct SortMerge {
        bindings: lists, splits, merged;
        arguments: first_workgroup;
        shared: sizes: MergeSizes;
        variant: entry: SortEntry;
    }
}

call! {
    struct SortCount {
        bindings: source, given, counts;
        arguments: first_workgroup, end_workgroup;
        shared: sizes: RadixSizes, keys: SortKeys;
        variant: entry: SortEntry;
    }
}

call! {
    struct SortDistribute {
        bindings: source, given, counts, sorted;
        arguments: first_workgroup, end_workgroup;
        shared: sizes: RadixSizes, keys: SortKeys;
        variant: entry: SortEntry;
    }
}

impl SortKeys {
    pub fn new(dtype: DType, order: Order) -> Self {
        let infinity = match dtype {
            DType::F16 => u32::from(f16::INFINITY.to_bits()) << 16,
            DType::BF16 | DType::F32 => f32::INFINITY.to_bits(),
            DType::F64 => (f64::INFINITY.to_bits() >> 32) as u32,
            _ => 0,
        };
        Self {
            spare_bits: u32::BITS.saturating_sub(8 * dtype.size() as u32),
            infinity,
            flipped: order.flipped_bits(dtype),
        }
    }
}

pub fn run(launcher: &mut impl Launch<View = BufferView>, sort: &Sort) -> Result<()> {
    let mut done = 0;
    for chunk in sort.source.layout.chunks(sort.chunk_length) {
        let mut source = sort.source.with_layout(chunk);
        if let Some(room) = sort.copy.as_ref().filter(|_| !source.lies_in_one_page(launcher.page_bytes())) {
            let copy = room.with_layout(Layout::contiguous(source.shape()));
            elementwise::copy_into(launcher, &source, &copy)?;
            source = copy;
        }
        let firsts = starts_of(&source, &source.shape()[..source.rank() - 1]);
        let chunk = Chunk { sort, source: &source.as_bits(), rows: firsts.len() as u32, firsts: &firsts };
        // The first stage reads nothing, but a kernel must have something in each binding.
        let nothing = Stage { length: 0, list: usize::from(sort.stages[0].list != 1), ..sort.stages[0] };
        sort.stages.iter().try_fold(nothing, |given, &stage| chunk.run(launcher, given, stage).map(|()| stage))?;

        if let Some(indices) = &sort.indices {
            // An entry starts with its index.
            let shape =
                [(chunk.rows * sort.count) as usize, SortEntry::of(source.dtype).bytes() / indices.dtype.size()];
            let part = sort.lists[0].retyped(indices.dtype, Layout::contiguous(&shape).first_along(1));
            let slot = indices.with_layout(Layout { offset: done, ..Layout::contiguous(part.shape()) });
            elementwise::copy_into(launcher, &part, &slot)?;
            done += part.len();
        }
    }
    Ok(())
}

/// Rows that are sorted together, which lie within one page.
#[derive(Clone, Copy)]
struct Chunk<'a> {
    sort: &'a Sort,
    /// The elements, as unsigned integers or as bools.
    source: &'a BufferView,
    /// The space of the rows' first elements, in row-major order.
    firsts: &'a Space,
    rows: u32,
}

impl Chunk<'_> {
    /// Runs a stage on the entries that the one before it left.
    fn run(self, launcher: &mut impl Launch<View = BufferView>, before: Stage, stage: Stage) -> Result<()> {
        let Self { sort, source, firsts, rows } = self;
        let (keys, entry) = (SortKeys::new(sort.source.dtype, sort.order), SortEntry::of(source.dtype));
        let (last, given, written) = (source.rank() - 1, &sort.lists[before.list], &sort.lists[stage.list]);
        let (length, stride) = (source.shape()[last] as u32, source.layout.strides[last] as u32);
        match stage.work {
            Work::Bests => {
                let (bests, groups, count) = (written, stage.length, rows * stage.length);
                let call = |Range { start: first_workgroup, .. }| SortBests {
                    source,
                    bests,
                    first_workgroup,
                    count,
                    groups,
                    length,
                    stride,
                    keys,
                    entry,
                };
                let work_each = MEMBER_WORK * u64::from(length.div_ceil(groups));
                launcher.groups(call, firsts, count.div_ceil(WORKGROUP_SIZE), work_each)
            }
            Work::Tiles { candidates, groups, width, kept } => {
                let lists = candidates.div_ceil(width);
                let call = |Range { start: first_workgroup, .. }| SortTiles {
                    source,
                    given,
                    sorted: written,
                    first_workgroup,
                    rows,
                    candidates,
                    lists,
                    given_length: before.length,
                    sorted_length: stage.length,
                    width_bits: width.ilog2(),
                    kept,
                    groups,
                    length,
                    stride,
                    keys,
                    entry,
                };
                launcher.groups(call, firsts, (rows * lists).div_ceil(SORT_TILE / width), TILE_WORK)
            }
            Work::Merge { width, merged_width, tiles_in_row } => {
                let (tiles, tiles_in_pair) = (rows * tiles_in_row, merged_width.div_ceil(SORT_TILE));
                let (row_length, merged_row_length) = (before.length, stage.length);
                let sizes = MergeSizes {
                    tiles,
                    tiles_in_row,
                    tiles_in_pair,
                    width,
                    row_length,
                    merged_width,
                    merged_row_length,
                };
                let (lists, splits, merged, no_operands) = (given, &sort.splits, written, &Space::default());
                let split = |range: Range<u32>| SortSplit { lists, splits, first_workgroup: range.start, sizes, entry };
                launcher.groups(split, no_operands, (2 * tiles).div_ceil(WORKGROUP_SIZE), SPLIT_WORK)?;
                let merge =
                    |range: Range<u32>| SortMerge { lists, splits, merged, first_workgroup: range.start, sizes, entry };
                launcher.groups(merge, no_operands, tiles, MERGE_WORK)
            }
            Work::Radix { shift, bits, tile_length, tiles_in_row } => {
                let (mask, is_first, counts) = ((1 << bits) - 1, (before.length == 0).into(), &sort.splits);
                let sizes = RadixSizes { rows, length, stride, tiles_in_row, tile_length, shift, mask, is_first };
                let band_words = rows * tiles_in_row.div_ceil(RADIX_BAND) * WORKGROUP_SIZE;
                elementwise::fill(launcher, &counts.with_layout(Layout::contiguous(&[band_words as usize])), 0)?;
                let (tiles, work_each) = (rows * tiles_in_row, RADIX_WORK * u64::from(tile_length / WORKGROUP_SIZE));
                let count = |Range { start: first_workgroup, end: end_workgroup }| SortCount {
                    source,
                    given,
                    counts,
                    first_workgroup,
                    end_workgroup,
                    sizes,
                    keys,
                    entry,
                };
                launcher.groups(count, firsts, tiles, work_each)?;
                let distribute = |Range { start: first_workgroup, end: end_workgroup }| SortDistribute {
                    source,
                    given,
                    counts,
                    sorted: written,
                    first_workgroup,
                    end_workgroup,
                    sizes,
                    keys,
                    entry,
                };
                launcher.groups(distribute, firsts, tiles, work_each)
            }
        }
    }
}
