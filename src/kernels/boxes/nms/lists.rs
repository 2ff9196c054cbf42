//! A list for each image, whose length only the device knows, and the sorting of such lists.

use std::ops::Range;

use crate::launch::{Call, Launch, Launcher, View, call, shared_arguments};
use crate::plan::{Space, Strided};
use crate::shader::SortEntry;
use crate::shader::constants::SORT_TILE;
use crate::types::tuning::{MOST_MERGED_AT_ONCE, WORKGROUP_SIZE};
use crate::types::{DType, Result};

pub(super) const NARROW: SortEntry = SortEntry::Narrow;

/// A thread's work in sorting a tile, and in a search through one sorted stretch.
const TILE_WORK: u64 = 2048;
const SEARCH_WORK: u64 = 256;

shared_arguments! {
    pub(super) struct NmsTiles { first_workgroup, end_workgroup, per_image }
}

shared_arguments! {
    pub(super) struct NmsRanking { room, record_words, classes }
}

call! {
    struct NmsSort {
        bindings: lists, sorted;
        arguments: room, sorted_room;
        shared: tiles: NmsTiles;
        variant: entry: SortEntry;
    }
}

call! {
    struct NmsMerge {
        bindings: lists, merged;
        arguments: room, merged_room, width, wanted, fan_in;
        shared: tiles: NmsTiles;
        variant: entry: SortEntry;
    }
}

pub(super) struct ImageLists {
    /// The records, as `u32` `[images, room + 1, words]`. The first word of a list's last record is the list's length.
    pub records: View,
    pub images: u32,
    pub room: u32,
    entry: SortEntry,
}

impl ImageLists {
    /// Allocates lists with unknown contents and lengths.
    pub fn allocate(launcher: &Launcher, images: u32, room: u32, entry: SortEntry) -> Result<Self> {
        let records = launcher.allocate(&[images as usize, room as usize + 1, entry.bytes() / 4], DType::U32)?;
        Ok(Self { records, images, room, entry })
    }

    /// The arguments by which a kernel reads these lists as the sorted scores of boxes that have so many classes.
    pub fn ranking(&self, classes: u32) -> NmsRanking {
        NmsRanking { room: self.room, record_words: self.entry.bytes() as u32 / 4, classes }
    }

    pub fn lengths(&self) -> Result<View> {
        Ok(self.records.with_layout(self.records.layout().index_axis(1, self.room as usize)?.first_along(1)))
    }

    /// Runs a workgroup for each of `per_image` tiles of each image. `call` makes the call for each dispatch.
    pub fn each_tile<C: Call<View = View>>(
        &self,
        launcher: &mut Launcher,
        space: &Space,
        (per_image, work_each): (u32, u64),
        call: impl Fn(NmsTiles) -> C,
    ) -> Result<()> {
        let tiles = |range: Range<u32>| NmsTiles { first_workgroup: range.start, end_workgroup: range.end, per_image };
        launcher.groups(|range| call(tiles(range)), space, self.images * per_image, work_each)
    }

    /// The first `wanted` entries of each list, in order. `wanted` is from 1 to the lists' room.
    pub fn sorted(self, launcher: &mut Launcher, wanted: u32) -> Result<Self> {
        let mut lists = self.with_sorted_tiles(launcher, wanted)?;
        let mut width = SORT_TILE;
        while width < lists.room {
            let fan_in = even_fan_in(lists.room.div_ceil(width));
            lists = lists.merged(launcher, width, fan_in, wanted)?;
            width *= fan_in;
        }
        Ok(lists)
    }

    /// Allocates the output of a pass that makes sorted stretches of this width. Once one stretch is all that is left,
    /// only what is wanted needs room.
    fn successor(&self, launcher: &Launcher, width: u32, wanted: u32) -> Result<Self> {
        Self::allocate(launcher, self.images, if width >= self.room { wanted } else { self.room }, self.entry)
    }

    fn with_sorted_tiles(self, launcher: &mut Launcher, wanted: u32) -> Result<Self> {
        let (sorted, tiles) = (self.successor(launcher, SORT_TILE, wanted)?, self.room.div_ceil(SORT_TILE));
        self.each_tile(launcher, &Space::default(), (tiles, TILE_WORK), |tiles| NmsSort {
            lists: &self.records,
            sorted: &sorted.records,
            tiles,
            room: self.room,
            sorted_room: sorted.room,
            entry: self.entry,
        })?;
        Ok(sorted)
    }

    fn merged(self, launcher: &mut Launcher, width: u32, fan_in: u32, wanted: u32) -> Result<Self> {
        let (merged, tiles) = (self.successor(launcher, fan_in * width, wanted)?, self.room.div_ceil(WORKGROUP_SIZE));
        self.each_tile(launcher, &Space::default(), (tiles, SEARCH_WORK * u64::from(fan_in)), |tiles| NmsMerge {
            lists: &self.records,
            merged: &merged.records,
            tiles,
            room: self.room,
            merged_room: merged.room,
            width,
            wanted,
            fan_in,
            entry: self.entry,
        })?;
        Ok(merged)
    }
}

/// The least fan-in that merges so many stretches in as few passes as the greatest fan-in does.
fn even_fan_in(stretches: u32) -> u32 {
    let passes = (stretches - 1).ilog(MOST_MERGED_AT_ONCE) + 1;
    (2..MOST_MERGED_AT_ONCE).find(|fan_in| fan_in.pow(passes) >= stretches).unwrap_or(MOST_MERGED_AT_ONCE)
}
