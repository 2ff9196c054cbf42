//! Groups and loads the ranked candidates, and has [`super::rounds`], [`super::fast`] or [`super::soft`] decide which
//! survive. `wgsl/boxes/nms/suppressors.wgsl` says what a group is.

use super::lists::{ImageLists, NARROW, NmsRanking, NmsTiles};
use super::{Images, Rules, Shapes, Sizes, unused};
use crate::kernels::boxes::PREPARE_WORK;
use crate::launch::{Launcher, View, call, shared_arguments};
use crate::shader::{Record, SortEntry};
use crate::types::tuning::{FEW_KEPT, WORKGROUP_SIZE as TILE};
use crate::types::{Comparison, DType, NmsMethod, Result};

/// The work of loading a label and storing it.
const LABEL_WORK: u64 = 512;
/// With multi-label, a class has at most one candidate for each box. If all classes together can have this many times
/// more, groups save more rounds than they cost.
const GROUPED_FROM_CLASSES: u32 = 8;

shared_arguments! {
    pub(super) struct NmsRound { images, room, groups, decided, most_kept, is_grouped }
}

shared_arguments! {
    pub(super) struct NmsCriterion {
        needs_contact, inset, threshold_low, threshold_high, from_matrix, row_stride, column_stride
    }
}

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

pub(super) struct Candidates<'a> {
    pub images: &'a Images,
    pub rules: &'a Rules,
    pub sizes: Sizes,
    pub ranked: &'a ImageLists,
    /// Whether the candidates are sorted by label.
    pub is_grouped: bool,
    /// The tiles of candidates in each image, and the most that one group can have a part of.
    pub tiles: u32,
    pub longest_group: u32,
}

/// Lists each image's survivors, best first.
pub(super) fn survivors(
    launcher: &mut Launcher,
    images: &Images,
    rules: &Rules,
    sizes: Sizes,
    ranked: &ImageLists,
) -> Result<ImageLists> {
    let has_labels = images.labels.is_some();
    // In greedy NMS, one group can stop as soon as the result is full, and needs no further sorts. But it has only one
    // workgroup, in which each candidate is tested against every survivor.
    let repays_groups = sizes.candidates > FEW_KEPT
        && (rules.method != NmsMethod::Greedy
            || sizes.kept > FEW_KEPT
            || sizes.candidates / sizes.boxes >= GROUPED_FROM_CLASSES);
    let is_grouped = (has_labels || sizes.by_class) && repays_groups && sizes.kept > 0;
    let tiles = ranked.room.div_ceil(TILE);
    let longest_group = if is_grouped { tiles.min(sizes.longest_label().div_ceil(TILE) + 1) } else { tiles };
    let all = Candidates { images, rules, sizes, ranked, is_grouped, tiles, longest_group };

    let survivors = ImageLists::allocate(launcher, ranked.images, ranked.room, NARROW)?;
    let labelled = (has_labels || is_grouped).then(|| all.labels(launcher, &survivors)).transpose()?;
    let candidates = all.gather(launcher, labelled.as_ref())?;
    match rules.method {
        NmsMethod::Greedy => all.decide(launcher, &candidates, &survivors)?,
        NmsMethod::Fast => all.decide_at_once(launcher, &candidates, &survivors)?,
        NmsMethod::SoftLinear | NmsMethod::SoftGaussian { .. } => {
            all.decay(launcher, &candidates, &labelled.as_ref().unwrap_or(ranked).records, &survivors.records)?;
        }
    }
    drop((candidates, labelled));
    let is_in_order = rules.method == NmsMethod::Greedy && !is_grouped;
    if is_in_order { Ok(survivors) } else { survivors.sorted(launcher, sizes.kept.max(1)) }
}

impl Candidates<'_> {
    /// The most groups that an image can have.
    pub fn groups(&self) -> u32 {
        if self.is_grouped { self.tiles } else { 1 }
    }

    /// The most groups of an image that can have more than `decided` tiles.
    pub fn unfinished_groups(&self, decided: u32) -> u32 {
        (self.tiles - 1).checked_div(decided).map_or(self.groups(), |unfinished| unfinished.min(self.groups()))
    }

    /// The most survivors of a group in greedy NMS. Its last label must be able to fill the result, after the others
    /// have kept up to a tile.
    pub fn most_kept(&self) -> u32 {
        self.sizes.kept + if self.is_grouped { TILE } else { 0 }
    }

    pub fn round(&self, decided: u32) -> NmsRound {
        let (&ImageLists { images, room, .. }, is_grouped) = (self.ranked, self.is_grouped.into());
        NmsRound { images, room, groups: self.groups(), decided, most_kept: self.most_kept(), is_grouped }
    }

    pub fn criterion(&self, matrix: &View) -> NmsCriterion {
        let (inset, [threshold_low, threshold_high]) = (self.rules.inset(), self.rules.threshold_words());
        NmsCriterion {
            needs_contact: inset.is_some().into(),
            inset: inset.unwrap_or(0.0).to_bits(),
            threshold_low,
            threshold_high,
            from_matrix: matches!(self.images.shapes, Shapes::Matrix(_)).into(),
            row_stride: self.images.stride_of(matrix, 0),
            column_stride: self.images.stride_of(matrix, 1),
        }
    }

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
            by_class: self.sizes.by_class.into(),
        })?;
        if self.is_grouped { labelled.sorted(launcher, ranked.room) } else { Ok(labelled) }
    }

    /// Loads the candidates into an array of the WGSL struct `Candidate`.
    fn gather(&self, launcher: &mut Launcher, labelled: Option<&ImageLists>) -> Result<View> {
        let (&Self { images, ranked, tiles, .. }, comparison) = (self, self.rules.comparison);
        let given = &images.given(launcher)?;
        let shape = [ranked.images as usize, ranked.room as usize, Record::Candidate.bytes(comparison)?];
        let candidates = launcher.allocate(&shape, DType::U8)?;
        ranked.each_tile(launcher, &images.space_of(given), (tiles, PREPARE_WORK), |tiles| NmsGather {
            given,
            ranked: &ranked.records,
            labelled: &labelled.unwrap_or(ranked).records,
            candidates: &candidates,
            tiles,
            ranking: ranked.ranking(self.sizes.classes),
            box_stride: images.stride_of(given, 0),
            given_stride: images.stride_of(given, 1),
            by_class: self.sizes.by_class.into(),
            is_listed: labelled.is_some().into(),
            is_grouped: self.is_grouped.into(),
            comparison,
        })?;
        Ok(candidates)
    }
}
