//! Greedy non-maximum suppression, wholly on the device. `wgsl/boxes/nms/common.wgsl` describes the method.

use super::{first_numbers, number_stride, pair_work};
use crate::kernels::{elementwise, sort};
use crate::launch::{Launcher, View, call};
use crate::plan::Space;
use crate::shader::Script;
use crate::shader::constants::{BLOCK, BLOCK_WORDS, STATE_WORDS};
use crate::types::tuning::{NMS_THREADS_PER_BOX, WORKGROUP_SIZE};
use crate::types::{Comparison, DType, Error, Result};

pub const OP: &str = "nms";

/// Mesa ends a thread's loops after 65,535 turns; the limits keep them below half of that.
const LONGEST_LOOP: usize = 32_000;
const MOST_CLASSES: usize = LONGEST_LOOP;
const MOST_BOXES: usize = LONGEST_LOOP * NMS_THREADS_PER_BOX as usize;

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
        arguments: count, classes, class_stride, least_score;
    }
}

call! {
    struct NmsGather {
        bindings: given, labels, sorted, candidates;
        arguments: count, given_stride, labelled;
        variant: comparison;
    }
}

call! {
    struct NmsClash {
        bindings: candidates, state, masks;
        arguments: count, start, most_kept, kept_from, kept_to, threads_per_box, threshold;
        variant: comparison;
    }
}

call! {
    struct NmsSettle {
        bindings: candidates, state, masks;
        arguments: count, start, most_kept;
    }
}

call! {
    struct NmsReport {
        bindings: candidates, state, indices, total;
        arguments: count;
    }
}

/// Which boxes are dropped.
pub struct Rules<'a> {
    pub comparison: Comparison,
    /// An overlap above this suppresses.
    pub threshold: f32,
    pub least_score: Option<f32>,
    pub rivals: Rivals<'a>,
    pub most_kept: usize,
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
    let (count, candidate_bytes) = (boxes.shape()[0], Script::NmsSettle.struct_bytes("Candidate")?);
    for (what, given, limit) in [("boxes", count, MOST_BOXES), ("classes", scores.shape()[1], MOST_CLASSES)] {
        if given > limit {
            return Err(Error::Limit { op: OP, what, given: given as u64, limit: limit as u64 });
        }
    }
    launcher.check_fits_binding(OP, "boxes", count, candidate_bytes)?;
    launcher.check_fits_binding(OP, "bytes of working memory", MASK_WORDS * DType::U32.size(), 1)?;

    let [scores, classes, keys] = best_classes(launcher, scores, rules.least_score)?;
    let indices = launcher.allocate(&[rules.most_kept.min(count)], DType::I64)?;
    if indices.len() == 0 {
        return Ok(Outcome { indices, total: elementwise::filled(launcher, &[], DType::I64, 0)?, scores, classes });
    }
    let sorted = sort::sort(launcher, &keys)?;
    drop(keys);
    let candidates = launcher.allocate(&[count, candidate_bytes], DType::U8)?;
    gather(launcher, boxes, &classes, &sorted, rules, &candidates)?;
    let state = choose(launcher, &candidates, rules, indices.len() as u32)?;

    let (total, room) = (launcher.allocate(&[], DType::I64)?, indices.len() as u32);
    let report = NmsReport { candidates: &candidates, state: &state, indices: &indices, total: &total, count: room };
    launcher.threads(&report, &Space::default(), room.into(), REPORT_WORK)?;
    Ok(Outcome { indices, total, scores, classes })
}

/// Each box's highest score, the first class that has it, and the key to sort the box by.
fn best_classes(launcher: &mut Launcher, scores: &View, least_score: Option<f32>) -> Result<[View; 3]> {
    let scores = &elementwise::within_one_page(launcher, OP, scores)?;
    let (rows, classes) = (scores.with_layout(scores.layout().first_along(1)), scores.shape()[1] as u32);
    let allocate = |dtype| launcher.allocate(rows.shape(), dtype);
    let results = [allocate(DType::F32)?, allocate(DType::I64)?, allocate(DType::U32)?];
    if rows.len() > 0 {
        let [best_scores, best_classes, keys] = &results;
        let call = BestClass {
            scores,
            best_scores,
            best_classes,
            keys,
            count: rows.len() as u32,
            classes,
            class_stride: scores.layout().strides[1] as u32,
            least_score: least_score.unwrap_or(f32::NAN).to_bits(),
        };
        let space = Space::new(rows.shape(), [rows.footprint(1)]);
        launcher.threads(&call, &space, space.len(), CLASS_WORK * u64::from(classes))?;
    }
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
    let given = &elementwise::within_one_page(launcher, OP, boxes)?;
    let labels = if let Rivals::SameLabel(labels) = rules.rivals { labels } else { classes };
    let labels = &elementwise::within_one_page(launcher, OP, labels)?;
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
    let (comparison, threshold) = (rules.comparison, rules.threshold.to_bits());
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
                threshold,
                comparison,
            };
            // A thread tries a word's worth of the block's own boxes, or its share of the kept ones.
            let work_each = pair_work(comparison) * u64::from(u32::BITS + rivals / NMS_THREADS_PER_BOX);
            launcher.threads(&clash, &no_operands, (BLOCK * (BLOCK_WORDS + threads_per_box)).into(), work_each)?;
        }
        let settle = NmsSettle { candidates, state, masks, count, start, most_kept };
        launcher.threads(&settle, &no_operands, WORKGROUP_SIZE.into(), SETTLE_WORK)?;
    }
    Ok(state.clone())
}
