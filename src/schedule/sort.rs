//! Plans the first `count` elements of each row in a stable sort, which may be all. `wgsl/sort/common.wgsl` says what
//! is sorted.
//!
//! 1. If few of many are wanted, each row is dealt into groups, and the first entry of each is found in one pass. The
//!    wanted elements lie in the `count` groups with the earliest of those entries, so only they remain as candidates.
//! 2. Each workgroup sorts a tile of candidates, and keeps the first `count`.
//! 3. If that is at most half a tile, step 2 is repeated on what was kept. Otherwise the lists are merged in pairs.
//!
//! Each merge is a pass through memory. So a whole row that is long takes a radix sort instead, which has a pass for
//! each byte of its keys. Either way, the work depends only on the shape and the type.

use super::Schedule;
use crate::plan::{BufferView, Strided, Target};
use crate::shader::SortEntry;
use crate::shader::constants::{RADIX_BAND, SORT_TILE};
use crate::types::tuning::{
    FILTER_FROM, LARGEST_SORT_GROUP, MERGES_PER_RADIX_PASS, MOST_RADIX_TILES, SHORTEST_RADIX_TILE, SORTED_AT_ONCE,
    WORKGROUP_SIZE,
};
use crate::types::{DType, Layout, Order, Sorting};

/// Smaller groups would leave too many candidates to repay the pass.
const SMALLEST_GROUP: u32 = 4;

pub(crate) struct Sort {
    /// The elements, with the sorted axis last.
    pub source: BufferView,
    pub order: Order,
    pub count: u32,
    /// Rows go a chunk at a time, so that their entries fit a binding. This is the most elements in one.
    pub chunk_length: usize,
    pub stages: Vec<Stage>,
    /// Room for entries. The last stage writes the first of these. One that no stage needs has no buffer.
    pub lists: [BufferView; 3],
    /// Room for where merges divide their lists, or for the counts of a radix pass; and for a chunk that lies across
    /// pages.
    pub splits: BufferView,
    pub copy: Option<BufferView>,
    /// Where the indices of several chunks are collected. Those of a lone chunk stay among its entries.
    pub indices: Option<BufferView>,
}

/// One step of a sort. It reads the entries that the one before it wrote, if there is one.
#[derive(Clone, Copy)]
pub(crate) struct Stage {
    pub work: Work,
    /// How many entries it leaves of each row, and in which of [`Sort::lists`].
    pub length: u32,
    pub list: usize,
}

#[derive(Clone, Copy)]
pub(crate) enum Work {
    /// Finds the first entry of each group.
    Bests,
    /// Sorts lists of `width` candidates, and keeps the first of each. If a row has `groups`, each entry that is read
    /// leads to its whole group.
    Tiles { candidates: u32, groups: u32, width: u32, kept: u32 },
    /// Merges lists of `width` entries in pairs, of which the last in a row may be shorter.
    Merge { width: u32, merged_width: u32, tiles_in_row: u32 },
    /// Orders the entries by so many `bits` of their keys, from bit number `shift` up.
    Radix { shift: u32, bits: u32, tile_length: u32, tiles_in_row: u32 },
}

impl Work {
    /// The words of [`Sort::splits`] that it needs for each row.
    fn working_words(self) -> u32 {
        match self {
            Self::Merge { tiles_in_row, .. } => 2 * tiles_in_row,
            Self::Radix { tiles_in_row, .. } => WORKGROUP_SIZE * (tiles_in_row.div_ceil(RADIX_BAND) + tiles_in_row),
            _ => 0,
        }
    }
}

/// The longest axis that can be sorted, or any length that this one is within.
pub(super) fn longest_axis(length: usize, count: u32, dtype: DType, target: &Target) -> u64 {
    let [elements, entries] =
        [dtype.size(), SortEntry::of(dtype).bytes()].map(|size| target.page_bytes() / size as u64);
    // With groups, a binding must hold the row, but only the entries of its groups and of their chosen members.
    let fits = |size: u32| u64::from((length as u32).div_ceil(size).max(count * size)) <= entries;
    let has_groups = length as u64 <= elements && group_size(length as u32, count, length).is_some_and(fits);
    if has_groups { elements } else { entries }
}

/// The group size for which there are as many groups as candidates remain, if groups are worth their dispatches.
fn group_size(length: u32, count: u32, elements: usize) -> Option<u32> {
    let size = (length / count).isqrt().min(LARGEST_SORT_GROUP);
    (size >= SMALLEST_GROUP && elements as u64 >= FILTER_FROM).then_some(size)
}

impl Sort {
    /// The plan, and where it leaves the indices.
    pub(super) fn plan(
        source: &BufferView,
        sorting: Sorting,
        target: &Target,
        schedule: &mut Schedule,
    ) -> (Self, BufferView) {
        let (Sorting { axis, order, count, bits, has_keys }, last) = (sorting, source.rank() - 1);
        let swap_axes = |mut layout: Layout| {
            layout.shape.swap(axis.into(), last);
            layout.strides.swap(axis.into(), last);
            layout
        };
        let source = source.with_layout(swap_axes(source.layout.clone()));
        let (length, entry_bytes) = (source.shape()[last], SortEntry::of(source.dtype).bytes());
        let chunk_length = SORTED_AT_ONCE.min(target.page_bytes() as usize / entry_bytes).max(length);
        let largest_chunk = source.layout.blocks(chunk_length).next().map_or(0, |(_, shape)| shape.iter().product());
        let by_digits = radix_stages(length as u32, source.dtype, bits.into()).filter(|_| count as usize == length);
        let (rows, mut stages) =
            (largest_chunk / length, by_digits.unwrap_or_else(|| stages(length as u32, count, largest_chunk)));

        // Stages write to two lists by turns. The result takes the turns that it has room for, and no more, as it lives
        // on. The first stage binds one that it does not write.
        let mut lengths = [count, 1, 0];
        for (before_last, stage) in stages.iter_mut().rev().enumerate() {
            stage.list = if before_last % 2 == 1 { 1 } else { 2 * usize::from(stage.length > count) };
            lengths[stage.list] = lengths[stage.list].max(stage.length);
        }
        let mut add = |count: usize, dtype: DType| (count > 0).then(|| schedule.add_temporary(&[count], dtype));
        let none = || BufferView::dense(BufferView::NO_BUFFER, &[0], DType::U32);
        let lists =
            lengths.map(|length| add(rows * length as usize * entry_bytes / 4, DType::U32).unwrap_or_else(none));
        let working_words = stages.iter().map(|stage| stage.work.working_words()).max().unwrap_or(0);
        let splits = add(rows * working_words as usize, DType::U32).unwrap_or_else(none);
        let copy = add(if source.lies_in_one_page(target.page_bytes()) { 0 } else { largest_chunk }, source.dtype);
        let mut result = source.layout.shape.clone();
        result[last] = count as usize;
        let dtype = if has_keys { DType::U64 } else { DType::U32 };
        let indices = add(if largest_chunk == source.len() { 0 } else { result.iter().product() }, dtype);

        // An entry starts with its index.
        let (holder, step) = indices.as_ref().map_or((&lists[0], entry_bytes / dtype.size()), |indices| (indices, 1));
        let mut layout = Layout::contiguous(&result);
        layout.strides.iter_mut().for_each(|stride| *stride *= step as isize);
        let stored = holder.retyped(dtype, swap_axes(layout));
        (Self { source, order, count, chunk_length, stages, lists, splits, copy, indices }, stored)
    }
}

/// The passes over elements that differ only in so many of their lowest bits, if those are faster than merging.
fn radix_stages(length: u32, dtype: DType, key_bits: u32) -> Option<Vec<Stage>> {
    let passes = key_bits.div_ceil(WORKGROUP_SIZE.ilog2());
    // Sorting the tiles takes as long as two merges.
    let merges = 2 + length.div_ceil(SORT_TILE).next_power_of_two().ilog2();
    let tile_length = length.div_ceil(MOST_RADIX_TILES).max(SHORTEST_RADIX_TILE).next_power_of_two();
    // A narrow element lies at the top of its key's word.
    let lowest = u32::BITS.saturating_sub(8 * dtype.size() as u32);
    // Shorter digits make longer runs of stores, but none may lie across two words.
    let bits = if key_bits > u32::BITS { WORKGROUP_SIZE.ilog2() } else { key_bits.div_ceil(passes) };
    let stage = |pass: u32| {
        let work =
            Work::Radix { shift: lowest + pass * bits, bits, tile_length, tiles_in_row: length.div_ceil(tile_length) };
        Stage { work, length, list: 0 }
    };
    (length >= SHORTEST_RADIX_TILE && merges > MERGES_PER_RADIX_PASS * passes).then(|| (0..passes).map(stage).collect())
}

fn stages(length: u32, count: u32, elements: usize) -> Vec<Stage> {
    let mut stages = Vec::new();
    let Some(size) = group_size(length, count, elements) else {
        add_first_of(&mut stages, length, 0, count);
        return stages;
    };
    let groups = length.div_ceil(size);
    stages.push(Stage { work: Work::Bests, length: groups, list: 0 });
    add_first_of(&mut stages, groups, 0, count);
    add_first_of(&mut stages, count * length.div_ceil(groups), groups, count);
    stages
}

/// Adds the stages that leave the first `count` of so many candidates.
fn add_first_of(stages: &mut Vec<Stage>, candidates: u32, groups: u32, count: u32) {
    let tiles = |candidates: u32, groups: u32| {
        let width = candidates.next_power_of_two().clamp(SORT_TILE / WORKGROUP_SIZE, SORT_TILE);
        let kept = count.min(width);
        (Work::Tiles { candidates, groups, width, kept }, length_kept(candidates, width, kept), kept)
    };
    let merge = |length: u32, width: u32| {
        let merged_width = count.min(2 * width);
        let merged = length_kept(length, 2 * width, merged_width);
        let tiles_in_row =
            merged / merged_width * merged_width.div_ceil(SORT_TILE) + (merged % merged_width).div_ceil(SORT_TILE);
        (Work::Merge { width, merged_width, tiles_in_row }, merged, merged_width)
    };
    let next = |&(_, length, width): &(Work, u32, u32)| {
        (length > width).then(|| if count <= SORT_TILE / 2 { tiles(length, 0) } else { merge(length, width) })
    };
    let all = std::iter::successors(Some(tiles(candidates, groups)), next);
    stages.extend(all.map(|(work, length, _)| Stage { work, length, list: 0 }));
}

/// What is left of a row when it is cut into lists of `width`, and each keeps at most `kept`.
fn length_kept(length: u32, width: u32, kept: u32) -> u32 {
    length / width * kept + (length % width).min(kept)
}
