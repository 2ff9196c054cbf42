//! The first `count` elements of each row in a stable sort, which may be all. `wgsl/sort/common.wgsl` says what is
//! sorted.
//!
//! 1. If few of many are wanted, each row is dealt into groups, and the first entry of each is found in one pass. The
//!    wanted elements lie in the `count` groups with the earliest of those entries, so only they remain as candidates.
//! 2. Each workgroup sorts a tile of candidates, and keeps the first `count`.
//! 3. If that is at most half a tile, step 2 is repeated on what was kept. Otherwise the lists are merged in pairs.
//!
//! The work depends only on the shape, never on the values.

use std::ops::Range;

use half::f16;

use super::{elementwise, starts_of};
use crate::launch::{Launcher, View, call, shared_arguments};
use crate::plan::Space;
use crate::shader::SortEntry;
use crate::shader::constants::SORT_TILE;
use crate::types::tuning::{FILTER_FROM, LARGEST_SORT_GROUP, SORTED_AT_ONCE, WORKGROUP_SIZE};
use crate::types::{DType, Kind, Layout, Order, Result, Sorting};

/// A thread's work: for each member of a group whose best it finds; in sorting a tile; in a search through two lists;
/// and in a merge.
const MEMBER_WORK: u64 = 64;
const TILE_WORK: u64 = 2048;
const SPLIT_WORK: u64 = 1 << 14;
const MERGE_WORK: u64 = 768;

/// Smaller groups would leave too many candidates to repay the pass.
const SMALLEST_GROUP: u32 = 4;

shared_arguments! {
    pub(super) struct SortKeys { spare_bits, infinity, flipped }
}

shared_arguments! {
    struct MergeSizes { tiles, tiles_in_row, tiles_in_pair, width, row_length, merged_width, merged_row_length }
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

/// The `u32` indices of the first elements along an axis, in a view of any layout. The result is not empty.
pub fn indices(launcher: &mut Launcher, source: &View, Sorting { axis, order, count }: Sorting) -> Result<View> {
    let last = source.rank() - 1;
    let along_last = source.layout().transpose(axis.into(), last)?;
    let (length, entry) = (along_last.shape[last], SortEntry::of(source.dtype()));
    let mut shape = along_last.shape.clone();
    shape[last] = count as usize;
    // With groups, a binding must hold the row, but only the entries of its groups and of their chosen members.
    let page_bytes = launcher.page_bytes() as usize;
    let size = (length <= page_bytes / source.dtype().size()).then(|| group_size(length as u32, count, length as u64));
    let fits = |size: u32| length.div_ceil(size as usize).max((count * size) as usize) <= page_bytes / entry.bytes();
    if !size.flatten().is_some_and(fits) {
        launcher.check_fits_binding("elements to sort along one axis", length, entry.bytes())?;
    }

    // Rows go a chunk at a time, so that their entries fit a binding.
    let at_once = SORTED_AT_ONCE.min(page_bytes / entry.bytes()).max(length);
    let sort_chunk = |launcher: &mut Launcher, chunk: Layout| {
        let entries = entries(launcher, &source.with_layout(chunk), order, count)?;
        Ok(entries.with_layout(entries.layout().first_along(entries.rank() - 1)))
    };
    let indices = if along_last.len() <= at_once {
        let flat = sort_chunk(launcher, along_last)?;
        flat.with_layout(flat.layout().reshape(&shape)?)
    } else {
        let (whole, mut done) = (launcher.allocate(&shape, DType::U32)?, 0);
        for chunk in along_last.chunks(at_once) {
            let part = sort_chunk(launcher, chunk)?;
            let place = whole.with_layout(Layout { offset: done, ..Layout::contiguous(part.shape()) });
            done += part.len();
            elementwise::copy_into(launcher, &part, &place)?;
        }
        whole
    };
    Ok(indices.with_layout(indices.layout().transpose(axis.into(), last)?))
}

/// The first `count` entries along the last axis, as `u32` `[rows, count, words]`. An entry's first word is its index.
pub(super) fn entries(launcher: &mut Launcher, source: &View, order: Order, count: u32) -> Result<View> {
    let rows = Sortable::new(launcher, source, order)?;
    let Some(size) = group_size(rows.length, count, source.len() as u64) else {
        return rows.first_of(launcher, None, count);
    };
    let groups = rows.length.div_ceil(size);
    let bests = rows.bests(launcher, groups)?;
    let chosen = rows.first_of(launcher, Some(Given { entries: bests, groups: None }), count)?;
    rows.first_of(launcher, Some(Given { entries: chosen, groups: Some(groups) }), count)
}

/// The group size for which there are as many groups as candidates remain, if groups are worth their dispatches.
fn group_size(length: u32, count: u32, elements: u64) -> Option<u32> {
    let size = (length / count).isqrt().min(LARGEST_SORT_GROUP);
    (size >= SMALLEST_GROUP && elements >= FILTER_FROM).then_some(size)
}

/// Entries from an earlier step, which lead to the candidates.
struct Given {
    entries: View,
    /// The number of groups in a row, if each entry leads to its whole group.
    groups: Option<u32>,
}

/// Sorted lists of `width` entries. The last of a row may be shorter.
struct Lists {
    entries: View,
    width: u32,
}

/// The rows that are sorted, which lie within one page.
struct Sortable {
    /// The elements, as unsigned integers or as bools.
    source: View,
    /// The space of the rows' first elements, in row-major order.
    firsts: Space,
    rows: u32,
    length: u32,
    stride: u32,
    keys: SortKeys,
    entry: SortEntry,
}

impl SortKeys {
    pub fn new(dtype: DType, order: Order) -> Self {
        let infinity = match dtype {
            DType::F16 => u32::from(f16::INFINITY.to_bits()) << 16,
            DType::BF16 | DType::F32 => f32::INFINITY.to_bits(),
            DType::F64 => (f64::INFINITY.to_bits() >> 32) as u32,
            _ => 0,
        };
        let sign = u32::from(dtype.is_signed_integer() || dtype.kind() == Kind::Float) << 31;
        Self {
            spare_bits: u32::BITS.saturating_sub(8 * dtype.size() as u32),
            infinity,
            flipped: if order == Order::Descending { !sign } else { sign },
        }
    }
}

impl Sortable {
    fn new(launcher: &mut Launcher, source: &View, order: Order) -> Result<Self> {
        let (dtype, last) = (source.dtype(), source.rank() - 1);
        let source = elementwise::within_one_page(launcher, source)?.as_bits();
        let firsts = starts_of(&source, &source.shape()[..last]);
        Ok(Self {
            rows: firsts.len() as u32,
            length: source.shape()[last] as u32,
            stride: source.layout().strides[last] as u32,
            keys: SortKeys::new(dtype, order),
            entry: SortEntry::of(dtype),
            source,
            firsts,
        })
    }

    fn allocate(&self, launcher: &Launcher, each: u32) -> Result<View> {
        let shape = [self.rows as usize, each as usize, self.entry.bytes() / 4];
        launcher.allocate(&shape, DType::U32)
    }

    fn bests(&self, launcher: &mut Launcher, groups: u32) -> Result<View> {
        let &Self { ref source, length, stride, keys, entry, .. } = self;
        let (bests, count) = (self.allocate(launcher, groups)?, self.rows * groups);
        let call = |Range { start: first_workgroup, .. }| SortBests {
            source,
            bests: &bests,
            first_workgroup,
            count,
            groups,
            length,
            stride,
            keys,
            entry,
        };
        let work_each = MEMBER_WORK * u64::from(length.div_ceil(groups));
        launcher.groups(call, &self.firsts, count.div_ceil(WORKGROUP_SIZE), work_each)?;
        Ok(bests)
    }

    /// The first `count` of the candidates, which are all the elements unless some are given.
    fn first_of(&self, launcher: &mut Launcher, given: Option<Given>, count: u32) -> Result<View> {
        let mut lists = self.sort_tiles(launcher, given, count)?;
        while row_length(&lists.entries) > lists.width {
            lists = if count <= SORT_TILE / 2 {
                self.sort_tiles(launcher, Some(Given { entries: lists.entries, groups: None }), count)?
            } else {
                self.merge(launcher, &lists, count)?
            };
        }
        Ok(lists.entries)
    }

    fn sort_tiles(&self, launcher: &mut Launcher, given: Option<Given>, count: u32) -> Result<Lists> {
        let &Self { ref source, rows, length, stride, keys, entry, .. } = self;
        let (given_length, groups) =
            given.as_ref().map_or((0, None), |given| (row_length(&given.entries), given.groups));
        let candidates = match groups {
            Some(groups) => given_length * length.div_ceil(groups),
            None if given.is_some() => given_length,
            None => length,
        };
        let width = candidates.next_power_of_two().clamp(SORT_TILE / WORKGROUP_SIZE, SORT_TILE);
        let (lists, kept) = (candidates.div_ceil(width), count.min(width));
        let sorted_length = length_kept(candidates, width, kept);
        let sorted = self.allocate(launcher, sorted_length)?;
        // A kernel must have something in each binding.
        let given = given.map_or_else(|| launcher.allocate(&[entry.bytes()], DType::U8), |given| Ok(given.entries))?;
        let (width_bits, groups) = (width.ilog2(), groups.unwrap_or(0));
        let call = |Range { start: first_workgroup, .. }| SortTiles {
            source,
            given: &given,
            sorted: &sorted,
            first_workgroup,
            rows,
            candidates,
            lists,
            given_length,
            sorted_length,
            width_bits,
            kept,
            groups,
            length,
            stride,
            keys,
            entry,
        };
        launcher.groups(call, &self.firsts, (rows * lists).div_ceil(SORT_TILE / width), TILE_WORK)?;
        Ok(Lists { entries: sorted, width: kept })
    }

    fn merge(
        &self,
        launcher: &mut Launcher,
        &Lists { entries: ref lists, width }: &Lists,
        count: u32,
    ) -> Result<Lists> {
        let (row_length, merged_width, entry) = (row_length(lists), count.min(2 * width), self.entry);
        let (merged_row_length, tiles_in_pair) =
            (length_kept(row_length, 2 * width, merged_width), merged_width.div_ceil(SORT_TILE));
        let tiles_in_row =
            merged_row_length / merged_width * tiles_in_pair + (merged_row_length % merged_width).div_ceil(SORT_TILE);
        let (tiles, no_operands) = (self.rows * tiles_in_row, &Space::default());
        let splits = &launcher.allocate(&[tiles as usize, 2], DType::U32)?;
        let merged = &self.allocate(launcher, merged_row_length)?;
        let sizes =
            MergeSizes { tiles, tiles_in_row, tiles_in_pair, width, row_length, merged_width, merged_row_length };
        let split = |range: Range<u32>| SortSplit { lists, splits, first_workgroup: range.start, sizes, entry };
        launcher.groups(split, no_operands, (2 * tiles).div_ceil(WORKGROUP_SIZE), SPLIT_WORK)?;
        let merge = |range: Range<u32>| SortMerge { lists, splits, merged, first_workgroup: range.start, sizes, entry };
        launcher.groups(merge, no_operands, tiles, MERGE_WORK)?;
        Ok(Lists { entries: merged.clone(), width: merged_width })
    }
}

fn row_length(entries: &View) -> u32 {
    entries.shape()[1] as u32
}

/// What is left of a row when it is cut into lists of `width`, and each keeps at most `kept`.
fn length_kept(length: u32, width: u32, kept: u32) -> u32 {
    length / width * kept + (length % width).min(kept)
}
