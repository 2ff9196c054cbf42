//! The greedy choice among ranked candidates: this module groups and loads them, and [`super::rounds`] decides which
//! survive. `wgsl/boxes/nms/suppressors.wgsl` says what a group is.

use super::lists::{ImageLists, NARROW, NmsRanking, NmsTiles};
use super::{Images, Rules, Sizes, unused};
use crate::kernels::boxes::PREPARE_WORK;
use crate::launch::{Launcher, View, call};
use crate::shader::{Record, SortEntry};
use crate::types::tuning::{FEW_KEPT, WORKGROUP_SIZE as TILE};
use crate::types::{Comparison, DType, Result};

/// The work of loading a label and storing it.
const LABEL_WORK: u64 = 512;
/// With multi-label, a class has at most one candidate for each box. If all classes together can have this many times
/// more, groups save more rounds than they cost.
const GROUPED_FROM_CLASSES: u32 = 8;

call! {
    struct NmsLabel {
        bindings: labels, ranked, labelled, survivors;
        arguments: label_stride, by_class;
        shared: tiles: NmsTiles, ranking: NmsRanking;
    }
}

call! {
    struct NmsGather {
        bindings: given, ranked, labelled, candidates;
        arguments: box_stride, given_stride, by_class, is_listed, is_grouped;
        shared: tiles: NmsTiles, ranking: NmsRanking;
        variant: comparison: Comparison;
    }
}

pub(super) struct Greedy<'a> {
    pub images: &'a Images,
    pub rules: &'a Rules,
    pub sizes: Sizes,
    pub ranked: &'a ImageLists,
    /// Whether a candidate's label is its class.
    pub by_class: bool,
    /// Whether the candidates are sorted by label.
    pub is_grouped: bool,
    /// The tiles of candidates in each image.
    pub tiles: u32,
}

/// Lists each image's survivors, in the order of their ranks.
pub(super) fn survivors(
    launcher: &mut Launcher,
    images: &Images,
    rules: &Rules,
    sizes: Sizes,
    ranked: &ImageLists,
) -> Result<ImageLists> {
    let has_labels = images.labels.is_some();
    let by_class = !has_labels && !rules.class_agnostic && sizes.classes > 1;
    // One group can stop as soon as the result is full, and needs no further sorts. But it has only one workgroup, in
    // which each candidate is tested against every survivor.
    let repays_groups = sizes.candidates > FEW_KEPT
        && (sizes.kept > FEW_KEPT || sizes.candidates / sizes.boxes >= GROUPED_FROM_CLASSES);
    let is_grouped = (has_labels || by_class) && repays_groups && sizes.kept > 0;
    let greedy = Greedy { images, rules, sizes, ranked, by_class, is_grouped, tiles: ranked.room.div_ceil(TILE) };

    let survivors = ImageLists::allocate(launcher, ranked.images, ranked.room, NARROW)?;
    let labelled = (has_labels || is_grouped).then(|| greedy.labels(launcher, &survivors)).transpose()?;
    let candidates = greedy.gather(launcher, labelled)?;
    greedy.decide(launcher, &candidates, &survivors)?;
    drop(candidates);
    if is_grouped { survivors.sorted(launcher, sizes.kept) } else { Ok(survivors) }
}

impl Greedy<'_> {
    fn labels(&self, launcher: &mut Launcher, survivors: &ImageLists) -> Result<ImageLists> {
        let &Self { images, ranked, tiles, .. } = self;
        let labels = &images.labels.clone().map_or_else(|| unused(launcher, DType::I64), Ok)?;
        let labelled = ImageLists::allocate(launcher, ranked.images, ranked.room, SortEntry::Wide)?;
        ranked.each_tile(launcher, &images.space_of(labels), (tiles, LABEL_WORK), |tiles| NmsLabel {
            labels,
            ranked: &ranked.records,
            labelled: &labelled.records,
            survivors: &survivors.records,
            tiles,
            ranking: ranked.ranking(self.sizes.classes),
            label_stride: images.stride_of(labels, 0),
            by_class: self.by_class.into(),
        })?;
        if self.is_grouped { labelled.sorted(launcher, ranked.room) } else { Ok(labelled) }
    }

    /// Loads the candidates into an array of the WGSL struct `Candidate`.
    fn gather(&self, launcher: &mut Launcher, labelled: Option<ImageLists>) -> Result<View> {
        let (&Self { images, ranked, tiles, .. }, comparison) = (self, self.rules.comparison);
        let given = &images.given(launcher)?;
        let shape = [ranked.images as usize, ranked.room as usize, Record::Candidate.bytes(comparison)?];
        let candidates = launcher.allocate(&shape, DType::U8)?;
        ranked.each_tile(launcher, &images.space_of(given), (tiles, PREPARE_WORK), |tiles| NmsGather {
            given,
            ranked: &ranked.records,
            labelled: &labelled.as_ref().unwrap_or(ranked).records,
            candidates: &candidates,
            tiles,
            ranking: ranked.ranking(self.sizes.classes),
            box_stride: images.stride_of(given, 0),
            given_stride: images.stride_of(given, 1),
            by_class: self.by_class.into(),
            is_listed: labelled.is_some().into(),
            is_grouped: self.is_grouped.into(),
            comparison,
        })?;
        Ok(candidates)
    }
}
