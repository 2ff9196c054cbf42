//! Fast-NMS, in which a candidate is dropped by any better one. All the tiles are decided side by side.

use super::candidates::{Candidates, NmsCriterion, NmsRound};
use super::lists::{ImageLists, NmsRanking, NmsTiles};
use crate::kernels::boxes::{pair_work, pairs_per_thread};
use crate::launch::{Launcher, View, call};
use crate::types::tuning::WORKGROUP_SIZE as TILE;
use crate::types::{Comparison, DType, Result};

call! {
    struct NmsFast {
        bindings: matrix, candidates, ranked, survivors;
        arguments: steps;
        shared: tiles: NmsTiles, ranking: NmsRanking, round: NmsRound, criterion: NmsCriterion;
        variant: comparison: Comparison;
    }
}

impl Candidates<'_> {
    /// Gives each candidate a record in `survivors`, which is a gap if it is dropped.
    pub fn decide_at_once(&self, launcher: &mut Launcher, candidates: &View, survivors: &ImageLists) -> Result<()> {
        let (&Self { images, ranked, tiles, longest_group, .. }, comparison) = (self, self.rules.comparison);
        let matrix = &images.matrix(launcher, DType::Bool)?;
        let (space, criterion) = (&images.space_of(matrix), self.criterion(matrix));
        let step_work = pair_work(comparison) * u64::from(TILE);
        // Short rounds in which every tile has a workgroup fill the device better than long ones that must be split.
        let in_time = launcher.target.dispatch_work / step_work / (u64::from(ranked.images * tiles) * u64::from(TILE));
        let steps =
            in_time.min((pairs_per_thread(launcher, comparison) / TILE).min(longest_group).into()).max(1) as u32;
        for decided in (0..longest_group).step_by(steps as usize) {
            ranked.each_tile(launcher, space, (tiles - decided, step_work * u64::from(steps)), |tiles| NmsFast {
                matrix,
                candidates,
                ranked: &ranked.records,
                survivors: &survivors.records,
                steps,
                tiles,
                ranking: ranked.ranking(self.sizes.classes),
                round: self.round(decided),
                criterion,
                comparison,
            })?;
        }
        Ok(())
    }
}
