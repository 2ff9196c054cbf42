//! Greedy non-maximum suppression, wholly on the device. `wgsl/boxes/nms/common.wgsl` describes the method.

use std::sync::Arc;

use super::{first_numbers, number_stride, pair_work};
use crate::kernels::{elementwise, sort, words};
use crate::launch::{Launcher, View, call};
use crate::plan::{Piece, Space};
use crate::shader::Record;
use crate::shader::constants::{BLOCK, BLOCK_WORDS, STATE_WORDS};
use crate::types::tuning::{LONGEST_LOOP, NMS_THREADS_PER_BOX, WORKGROUP_SIZE};
use crate::types::{Comparison, DType, Layout, Order, Precision, Result};

/// A thread loops over a box's classes, or over its share of the kept boxes.
const MOST_CLASSES: u64 = LONGEST_LOOP as u64;
const MOST_BOXES: u64 = LONGEST_LOOP as u64 * NMS_THREADS_PER_BOX as u64;

/// A bit for each pair of boxes in a block.
const MASK_WORDS: usize = (BLOCK * BLOCK_WORDS) as usize;
/// Fewer kept boxes than this are not worth another thread.
const FEWEST_RIVALS_PER_THREAD: u32 = 16;

/// Loading one score and comparing it.
const CLASS_WORK: u64 = 64;
/// Moving and preparing one box.
const GATHER_WORK: u64 = 1024;
/// For each thread of the one workgroup that settles a block. The rest of the device idles, which counts as work.
const SETTLE_WORK: u64 = 1 << 21;
/// Moving one index.
const REPORT_WORK: u64 = 200;

call! {
    struct BestClass {
        bindings: scores, best_scores, best_classes, keys;
        arguments: count, start, classes, class_stride, least_score;
    }
}

call! {
    struct NmsGather {
        bindings: given, labels, sorted, candidates;
        arguments: count, given_stride, labelled;
        variant: comparison: Comparison;
    }
}

call! {
    struct NmsClash {
        bindings: candidates, state, masks;
        arguments: count, start, most_kept, kept_from, kept_to, threads_per_box, threshold_low, threshold_high;
        variant: comparison: Comparison;
    }
}

call! {
    struct NmsSettle {
        bindings: candidates, state, masks;
        arguments: count, start, most_kept;
        variant: comparison: Comparison;
    }
}

call! {
    struct NmsReport {
        bindings: candidates, state, indices, total;
        arguments: count;
        variant: comparison: Comparison;
    }
}

/// Which boxes are dropped.
pub struct Rules<'a> {
    pub comparison: Comparison,
    /// An overlap above this suppresses.
    pub threshold: f64,
    pub least_score: Option<f32>,
    pub rivals: Rivals<'a>,
    pub most_kept: usize,
}

impl Rules<'_> {
    /// Of the number in the boxes' precision that an overlap exceeds just when it exceeds the threshold.
    fn threshold_bits(&self) -> u64 {
        let nearest = self.threshold as f32;
        match self.comparison.precision {
            Precision::F64 => self.threshold.to_bits(),
            Precision::F32 if f64::from(nearest) > self.threshold => nearest.next_down().to_bits().into(),
            Precision::F32 => nearest.to_bits().into(),
        }
    }
}

/// The boxes that can suppress each other.
pub enum Rivals<'a> {
    All,
    SameBestClass,
    SameLabel(&'a View),
}

pub struct Outcome {
    /// Of the kept boxes, padded with -1 to the most that could be kept.
    pub indices: View,
    /// How many were kept.
    pub total: View,
    /// Each box's highest score, and the first class that has it.
    pub scores: View,
    pub classes: View,
}

/// For `boxes` `[N, 4]` and `scores` `[N, classes]`.
pub fn suppress(launcher: &mut Launcher, boxes: &View, scores: &View, rules: &Rules<'_>) -> Result<Outcome> {
    let (count, candidate_bytes) = (boxes.shape()[0], Record::Candidate.bytes(rules.comparison.precision)?);
    launcher.check_limit("boxes", count, MOST_BOXES)?;
    launcher.check_limit("classes", scores.shape()[1], MOST_CLASSES)?;
    // By their number: a broadcast view may have far more than its storage does.
    launcher.check_fits_binding("scores", scores.len(), scores.dtype().size())?;
    launcher.check_fits_binding("boxes", count, candidate_bytes)?;
    launcher.check_fits_binding("bytes of working memory", MASK_WORDS * DType::U32.size(), 1)?;

    let [scores, classes, keys] = best_classes(launcher, scores, rules.least_score)?;
    let indices = launcher.allocate(&[rules.most_kept.min(count)], DType::I64)?;
    if indices.len() == 0 {
        return Ok(Outcome { indices, total: elementwise::filled(launcher, &[], DType::I64, 0)?, scores, classes });
    }
    let entries = sort::entries(launcher, &keys, Order::Ascending, count as u32)?;
    let sorted = View::new(Arc::clone(entries.storage()), DType::U64, Layout::contiguous(&[count]));
    drop(keys);
    let candidates = launcher.allocate(&[count, candidate_bytes], DType::U8)?;
    gather(launcher, boxes, &classes, &sorted, rules, &candidates)?;
    let state = choose(launcher, &candidates, rules, indices.len() as u32)?;

    let (total, room) = (launcher.allocate(&[], DType::I64)?, indices.len() as u32);
    let comparison = Comparison::any_in(rules.comparison.precision);
    let report =
        NmsReport { candidates: &candidates, state: &state, indices: &indices, total: &total, count: room, comparison };
    launcher.threads(&report, &Space::default(), room.into(), REPORT_WORK)?;
    Ok(Outcome { indices, total, scores, classes })
}

/// Each box's highest score, the first class that has it, and the key to sort the box by.
fn best_classes(launcher: &mut Launcher, scores: &View, least_score: Option<f32>) -> Result<[View; 3]> {
    let scores = &elementwise::within_one_page(launcher, scores)?;
    let (rows, classes) = (scores.with_layout(scores.layout().first_along(1)), scores.shape()[1] as u32);
    let allocate = |dtype| launcher.allocate(rows.shape(), dtype);
    let results = [allocate(DType::F32)?, allocate(DType::I64)?, allocate(DType::U32)?];
    let [best_scores, best_classes, keys] = &results;
    let (space, work_each) = (Space::new(rows.shape(), [rows.footprint(1)]), CLASS_WORK * u64::from(classes));
    launcher.each_piece(space, launcher.dispatch_work / work_each, &[], |launcher, Piece { space, origin }| {
        let call = BestClass {
            scores,
            best_scores,
            best_classes,
            keys,
            count: space.len() as u32,
            start: origin[0] as u32,
            classes,
            class_stride: scores.layout().strides[1] as u32,
            least_score: least_score.unwrap_or(f32::NAN).to_bits(),
        };
        launcher.threads(&call, &space, space.len(), work_each)
    })?;
    Ok(results)
}

/// Fills an array of the WGSL struct `Candidate`, in sorted order.
fn gather(
    launcher: &mut Launcher,
    boxes: &View,
    classes: &View,
    sorted: &View,
    rules: &Rules<'_>,
    candidates: &View,
) -> Result<()> {
    let given = &elementwise::within_one_page(launcher, boxes)?;
    let labels = if let Rivals::SameLabel(labels) = rules.rivals { labels } else { classes };
    let labels = &elementwise::within_one_page(launcher, labels)?;
    let call = NmsGather {
        given,
        labels,
        sorted,
        candidates,
        count: sorted.len() as u32,
        given_stride: number_stride(given),
        labelled: u32::from(!matches!(rules.rivals, Rivals::All)),
        comparison: rules.comparison,
    };
    let space = Space::new(sorted.shape(), [first_numbers(given).footprint(1), labels.footprint(1)]);
    launcher.threads(&call, &space, space.len(), GATHER_WORK)
}

/// Moves the kept boxes to the front of `candidates`, a block at a time, and gives the state that has their number.
fn choose(launcher: &mut Launcher, candidates: &View, rules: &Rules<'_>, most_kept: u32) -> Result<View> {
    let state = &elementwise::filled(launcher, &[STATE_WORDS as usize], DType::U32, 0)?;
    let masks = &launcher.allocate(&[MASK_WORDS], DType::U32)?;
    let (count, no_operands) = (candidates.shape()[0] as u32, Space::default());
    let (comparison, [threshold_low, threshold_high]) = (rules.comparison, words(rules.threshold_bits()));
    // A block meets this many kept boxes in one dispatch. Half of the work is left for the block to meet itself.
    let rivals_at_once = (launcher.dispatch_work / 2 / u64::from(BLOCK) / pair_work(comparison)).max(1) as u32;
    for start in (0..count).step_by(BLOCK as usize) {
        // The host does not know how many are kept so far, so it provides for the most.
        let kept_at_most = start.min(most_kept);
        for kept_from in (0..kept_at_most.max(1)).step_by(rivals_at_once as usize) {
            let rivals = (kept_at_most - kept_from).min(rivals_at_once);
            let (kept_to, threads_per_box) =
                (kept_from + rivals, rivals.div_ceil(FEWEST_RIVALS_PER_THREAD).min(NMS_THREADS_PER_BOX));
            let clash = NmsClash {
                candidates,
                state,
                masks,
                count,
                start,
                most_kept,
                kept_from,
                kept_to,
                threads_per_box,
                threshold_low,
                threshold_high,
                comparison,
            };
            // A thread tries a word's worth of the block's own boxes, or its share of the kept ones.
            let work_each = pair_work(comparison) * u64::from(u32::BITS + rivals / NMS_THREADS_PER_BOX);
            launcher.threads(&clash, &no_operands, (BLOCK * (BLOCK_WORDS + threads_per_box)).into(), work_each)?;
        }
        let settle = NmsSettle {
            candidates,
            state,
            masks,
            count,
            start,
            most_kept,
            comparison: Comparison::any_in(comparison.precision),
        };
        launcher.threads(&settle, &no_operands, WORKGROUP_SIZE.into(), SETTLE_WORK)?;
    }
    Ok(state.clone())
}
