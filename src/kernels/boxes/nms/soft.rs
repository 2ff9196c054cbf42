//! Soft-NMS, in which a kept candidate lowers the scores of those that it overlaps.
//!
//! Each group's workgroup chooses its winners one by one. Scores only fall, so sorting the final scores gives the order
//! in which one choice over all the groups would have found them.

use half::{bf16, f16};

use super::candidates::{Candidates, NmsCriterion, NmsRound};
use super::lists::{NmsRanking, NmsTiles};
use super::{Rules, Sizes};
use crate::kernels::boxes::searches::Searches;
use crate::launch::{Launcher, View, call};
use crate::plan::Strided;
use crate::types::tuning::WORKGROUP_SIZE as TILE;
use crate::types::{Comparison, DType, NmsMethod, Result, Scalar};

/// The work of loading a score and storing it.
const SCORE_WORK: u64 = 512;

call! {
    struct NmsScores {
        bindings: scores, ranked, labelled, decayed;
        arguments: box_stride, class_stride, least_score, is_grouped;
        shared: tiles: NmsTiles, ranking: NmsRanking;
    }
}

call! {
    struct NmsSoft {
        bindings: matrix, candidates, decayed, winners;
        arguments: done, steps, least_score, sigma;
        shared: tiles: NmsTiles, round: NmsRound, criterion: NmsCriterion;
        variant: comparison: Comparison;
    }
}

/// Refuses a label whose winners could take too long to find.
pub(super) fn check_limits(launcher: &Launcher, rules: &Rules, sizes: Sizes) -> Result<()> {
    let length = sizes.longest_label();
    let kept = ("boxes that Soft-NMS may keep, which `max_kept` lowers,", sizes.kept.min(length) as usize);
    Searches::new(launcher, rules.comparison, kept, ("candidates of one label in Soft-NMS", length as usize)).map(drop)
}

/// The bound on decayed scores. It rounds as the first test of the scores did, so that what passed that stays.
fn least_score(rules: &Rules, scores: DType) -> Result<f32> {
    let least = rules.least_score.filter(|&least| least > 0.0).unwrap_or(0.0);
    Ok(match scores {
        DType::F16 => f16::from_bits(Scalar::Float(least).bits(scores)? as u16).into(),
        DType::BF16 => bf16::from_bits(Scalar::Float(least).bits(scores)? as u16).into(),
        _ => least as f32,
    })
}

impl Candidates<'_> {
    /// Fills `decayed` with the WGSL struct `Decayed` of each candidate. Only the scores of those that can be kept are
    /// final. `labelled` has the order of the candidates, if they are grouped.
    pub fn decay(&self, launcher: &mut Launcher, candidates: &View, labelled: &View, decayed: &View) -> Result<()> {
        let (&Self { images, ranked, tiles, rules, .. }, comparison) = (self, self.rules.comparison);
        let least_score = least_score(rules, images.scores.dtype())?.to_bits();
        ranked.each_tile(launcher, &images.space_of(&images.scores), (tiles, SCORE_WORK), |tiles| NmsScores {
            scores: &images.scores,
            ranked: &ranked.records,
            labelled,
            decayed,
            box_stride: images.stride_of(&images.scores, 0),
            class_stride: images.stride_of(&images.scores, 1),
            least_score,
            is_grouped: self.is_grouped.into(),
            tiles,
            ranking: ranked.ranking(self.sizes.classes),
        })?;

        let sigma = if let NmsMethod::SoftGaussian { sigma } = rules.method { (sigma as f32).to_bits() } else { 0 };
        let matrix = &images.matrix(launcher, DType::F32)?;
        let (space, criterion) = (&images.space_of(matrix), self.criterion(matrix));
        let winners = &launcher.allocate(&[ranked.images as usize, self.groups() as usize], DType::U32)?;
        let length = (self.longest_group * TILE).min(ranked.room);
        for round in (Searches { count: self.sizes.kept.min(length), length, comparison }).rounds(launcher) {
            // A group with no more candidates than there have been steps is finished.
            let decided = round.done / TILE;
            let workgroups = self.unfinished_groups(decided);
            let work_each = round.work_each(ranked.images * workgroups, ranked.room.div_ceil(workgroups).min(length));
            ranked.each_tile(launcher, space, (workgroups, work_each), |tiles| NmsSoft {
                matrix,
                candidates,
                decayed,
                winners,
                done: round.done,
                steps: round.steps,
                least_score,
                sigma,
                tiles,
                round: self.round(decided),
                criterion,
                comparison,
            })?;
        }
        Ok(())
    }
}
