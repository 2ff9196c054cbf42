//! The rounds of the greedy choice.
//!
//! In each round, one workgroup decides a group's next few tiles, and then a suppression pass on the whole device drops
//! the later candidates that the new survivors suppress. If few may be kept, there is no such pass, and a round is so
//! long that one is usually enough.
//!
//! The rounds are queued for the worst case, in which every candidate survives. So that they cost little otherwise, a
//! large suppression pass is an indirect dispatch, which starts no workgroup unless there are new survivors.

use std::ops::Range;

use super::candidates::{Candidates, NmsCriterion, NmsRound};
use super::lists::{ImageLists, NmsTiles};
use crate::kernels::boxes::{FEWEST_WORKGROUPS, pair_work, pairs_per_thread};
use crate::launch::{Launch, Launcher, View, call};
use crate::plan::Space;
use crate::types::tuning::{FEW_KEPT, GROUPED_ROUND, LONE_ROUND, WORKGROUP_SIZE as TILE};
use crate::types::{Comparison, DType, Result};

/// The work of finding whether a tile has new survivors to be compared with.
const LOOK_WORK: u64 = 256;

call! {
    struct NmsDecide {
        bindings: matrix, candidates, survivors, progress;
        arguments: steps, has_suppression_pass;
        shared: tiles: NmsTiles, round: NmsRound, criterion: NmsCriterion;
        variant: comparison: Comparison;
    }
}

call! {
    struct NmsGrids {
        bindings: candidates, progress, grids;
        arguments: first_workgroup, end_workgroup, pass_workgroups, share;
        shared: round: NmsRound;
        variant: comparison: Comparison;
    }
}

call! {
    struct NmsSuppress {
        bindings: matrix, candidates, survivors, progress;
        arguments: first_workgroup, end_workgroup;
        shared: round: NmsRound, criterion: NmsCriterion;
        variant: comparison: Comparison;
    }
}

struct Rounds {
    /// The tiles that a group decides in each round.
    steps: u32,
    /// Whether a suppression pass follows each round. If not, a tile is compared with all the survivors of its group
    /// when it is decided.
    has_suppression_pass: bool,
}

impl Candidates<'_> {
    pub fn decide(&self, launcher: &mut Launcher, candidates: &View, survivors: &ImageLists) -> Result<()> {
        let (&Self { images, ranked, tiles, longest_group, .. }, comparison) = (self, self.rules.comparison);
        let (groups, most_kept) = (self.groups(), self.most_kept());
        let Rounds { steps, has_suppression_pass } = self.rounds(launcher);
        let steps = steps.min(longest_group);
        let suppressors = if has_suppression_pass { (steps * TILE).min(most_kept + TILE) } else { most_kept + TILE };
        let tile_work = pair_work(comparison) * u64::from(suppressors);

        let matrix = &images.matrix(launcher, DType::Bool)?;
        let (space, criterion) = (&images.space_of(matrix), self.criterion(matrix));
        let progress = &launcher.allocate(&[ranked.images as usize, groups as usize, 3], DType::U32)?;
        let workgroups_after = |decided: u32| {
            if has_suppression_pass && decided < longest_group { (tiles - decided) * ranked.images } else { 0 }
        };
        let is_indirect = workgroups_after(steps) >= launcher.indirect_from;
        let grids = is_indirect.then(|| launcher.allocate_grids(workgroups_after(steps), tile_work)).transpose()?;
        for decided in (0..longest_group).step_by(steps as usize) {
            let pass_workgroups = if decided > 0 { workgroups_after(decided) } else { 0 };
            let round = self.round(decided);
            let suppress = |range: Range<u32>| NmsSuppress {
                matrix,
                candidates,
                survivors: &survivors.records,
                progress,
                first_workgroup: range.start,
                end_workgroup: range.end,
                round,
                criterion,
                comparison,
            };
            if let Some(grids) = grids.as_ref().filter(|_| pass_workgroups >= launcher.indirect_from) {
                let look = |range: Range<u32>| NmsGrids {
                    candidates,
                    progress,
                    grids: &grids.counts,
                    first_workgroup: range.start,
                    end_workgroup: range.end,
                    pass_workgroups,
                    share: grids.share,
                    round,
                    comparison,
                };
                let work = LOOK_WORK * u64::from(grids.share.div_ceil(TILE));
                launcher.groups(look, &Space::default(), pass_workgroups.div_ceil(grids.share), work)?;
                launcher.indirect_groups(suppress, space, pass_workgroups, grids)?;
            } else {
                launcher.groups(suppress, space, pass_workgroups, tile_work)?;
            }

            let workgroups = self.unfinished_groups(decided);
            // Groups share the tiles out among them. Round after round could outlast a watchdog on a few workgroups, so
            // the idle device counts as work too.
            let idling = if decided == 0 { 1 } else { FEWEST_WORKGROUPS.div_ceil(ranked.images * groups) };
            let tiles_each = idling * if self.is_grouped { tiles.div_ceil(workgroups) } else { steps };
            ranked.each_tile(launcher, space, (workgroups, tile_work * u64::from(tiles_each)), |tiles| NmsDecide {
                matrix,
                candidates,
                survivors: &survivors.records,
                progress,
                steps,
                has_suppression_pass: has_suppression_pass.into(),
                tiles,
                round,
                criterion,
                comparison,
            })?;
        }
        Ok(())
    }

    /// Chooses the length of the rounds. A round must be within one workgroup's time and loops even if every pair is
    /// close, and none suppresses.
    fn rounds(&self, launcher: &Launcher) -> Rounds {
        let (pairs, most_kept) = (pairs_per_thread(launcher, self.rules.comparison), self.most_kept());
        let keeps_few = self.sizes.kept <= FEW_KEPT;
        if keeps_few && !self.is_grouped && pairs >= most_kept + TILE {
            return Rounds { steps: pairs / (most_kept + TILE), has_suppression_pass: false };
        }
        let pairs_up_to = |steps: u32| (0..steps).map(|step| (step * TILE).min(most_kept) + TILE).sum::<u32>();
        let longest = if keeps_few {
            pairs
        } else if self.is_grouped {
            GROUPED_ROUND
        } else {
            LONE_ROUND
        };
        let steps = (1..=longest / TILE).take_while(|&steps| pairs_up_to(steps) <= pairs).last().unwrap_or(1);
        Rounds { steps, has_suppression_pass: true }
    }
}
