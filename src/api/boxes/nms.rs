//! Greedy non-maximum suppression, wholly on the device. `wgsl/boxes/nms.wgsl` describes the method.

use super::{Overlap, check_boxes, check_real, first_numbers};
use crate::api::{Expr, Tensor};
use crate::launch::{Call, Launcher, Mode};
use crate::plan::Space;
use crate::runtime::Wait;
use crate::shader::Script;
use crate::types::tuning::{NMS_SHARERS, WORKGROUP_SIZE};
use crate::types::{DType, Error, Kind, Result};

const OP: &str = "nms";
/// The size of the WGSL struct `Candidate`.
pub(super) const CANDIDATE_BYTES: usize = 48;
const BLOCK: u64 = 4 * WORKGROUP_SIZE as u64;
const BLOCK_WORDS: u64 = BLOCK / 32;
/// Mesa ends a thread's loops after 65,535 turns; these keep them below half of that.
const MOST_CLASSES: usize = 32_000;
const MOST_BOXES: usize = 32_000 * NMS_SHARERS as usize;

/// Options for [`nms`].
#[derive(Clone, Debug)]
#[must_use]
pub struct Nms {
    threshold: f64,
    overlap: Overlap,
    labels: Option<Tensor>,
    class_agnostic: bool,
    min_score: Option<f64>,
    max_kept: usize,
}

impl Nms {
    /// Drops a box whose IoU with a kept one is above `threshold`.
    pub fn new(threshold: f64) -> Self {
        Self {
            threshold,
            overlap: Overlap::iou(),
            labels: None,
            class_agnostic: false,
            min_score: None,
            max_kept: usize::MAX,
        }
    }

    /// Another measure, format or offset. The kept box is the first of each pair.
    pub fn overlap(self, overlap: Overlap) -> Self {
        Self { overlap, ..self }
    }

    /// Integers `[N]`: only boxes with the same label suppress each other. They replace the best classes.
    pub fn labels(self, labels: &Tensor) -> Self {
        Self { labels: Some(labels.clone()), ..self }
    }

    /// Lets boxes suppress each other whatever their labels or classes.
    pub fn class_agnostic(self, class_agnostic: bool) -> Self {
        Self { class_agnostic, ..self }
    }

    /// Leaves out boxes whose score is below this, or NaN. Both are rounded to `f32` first.
    pub fn min_score(self, min_score: f64) -> Self {
        Self { min_score: Some(min_score), ..self }
    }

    /// Keeps at most this many.
    pub fn max_kept(self, max_kept: usize) -> Self {
        Self { max_kept, ..self }
    }
}

/// The score and class that each input box was ranked by, ready for [`Tensor::take`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Scored {
    /// Each box's score, or its highest, as `f32` `[N]`.
    pub scores: Tensor,
    /// The first class that has that score, as `i64` `[N]`; 0 for scores of shape `[N]`.
    pub classes: Tensor,
}

/// The result of [`nms`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Kept {
    /// The boxes that were kept, best score first, as `i64` `[K]`.
    pub indices: Tensor,
    /// The scores and classes of all N boxes.
    pub scored: Scored,
}

/// Goes through `boxes` `[N, 4]` from the best score down, and drops each that overlaps a kept one too much. Ties go to
/// the lower index, and NaN scores come last. `scores` is `[N]`, or `[N, classes]` for each box to have its best class.
///
/// It waits, to read how many were kept; [`nms_into`] does not. It takes about 100 bytes a box, and time in proportion
/// to the boxes times those kept.
///
/// # Errors
/// If shapes or types do not fit, or the threshold is NaN, or past these limits: the boxes at 48 bytes each, and the
/// scores, must each fit one binding of at least 128 KiB, with at most 32,000 classes and 8,192,000 boxes.
///
/// ```
/// use stridewise::boxes::{self, Nms};
/// # let gpu = stridewise::Gpu::new()?;
/// let found = gpu.tensor(&[0, 0, 10, 10, 1, 0, 10, 10, 20, 0, 30, 10], [3, 4])?;
/// let scores = gpu.tensor(&[0.8f32, 0.9, 0.1], [3])?;
/// let kept = boxes::nms(&found, &scores, &Nms::new(0.5))?;
/// assert_eq!(kept.indices.to_vec::<i64>()?, [1, 2]);
/// # Ok::<(), stridewise::Error>(())
/// ```
pub fn nms(boxes: &Tensor, scores: &Tensor, options: &Nms) -> Result<Kept> {
    Wait::block_on(suppress_and_count(boxes, scores, options, Wait::Block))
}

/// [`nms`] without blocking.
pub async fn nms_async(boxes: &Tensor, scores: &Tensor, options: &Nms) -> Result<Kept> {
    suppress_and_count(boxes, scores, options, Wait::Yield).await
}

async fn suppress_and_count(boxes: &Tensor, scores: &Tensor, options: &Nms, wait: Wait) -> Result<Kept> {
    let mut launcher = Launcher::on([boxes, scores].into_iter().chain(&options.labels), Mode::Run(wait))?;
    let (indices, count, scored) = suppress(&mut launcher, boxes, scores, options, usize::MAX)?;
    let mut kept = [0i64];
    count.fetch(&mut kept, wait).await?;
    Ok(Kept { indices: indices.slice(0, ..kept[0] as usize)?, scored })
}

/// [`nms`] with no read-back. It keeps at most as many boxes as `indices` `[K]` holds, pads that with -1, and writes
/// their number to `count`, which has one element. Both are `i32` or `i64`, in any layout, and must not overlap.
/// Like [`Expr::eval`], it only queues work.
pub fn nms_into(boxes: &Tensor, scores: &Tensor, options: &Nms, indices: &Tensor, count: &Tensor) -> Result<Scored> {
    let &[room] = indices.shape() else { return Err(Error::shape(OP, indices.shape(), "indices as [K]")) };
    if count.len() != 1 {
        return Err(Error::shape(OP, count.shape(), "a count of one element"));
    }
    if let Some(output) = [indices, count].into_iter().find(|output| !matches!(output.dtype(), DType::I32 | DType::I64))
    {
        return Err(Error::OutputType { result: DType::I64, output: output.dtype() });
    }
    indices.layout().check_writable()?;
    if indices.overlaps(count) {
        return Err(Error::Argument { op: OP, reason: "the indices and the count overlap in memory".into() });
    }
    let mut launcher = Launcher::on([boxes, scores, indices, count].into_iter().chain(&options.labels), Mode::RUN)?;
    let (found, total, scored) = suppress(&mut launcher, boxes, scores, options, room)?;
    Expr::from(-1).eval_into(&indices.slice(0, found.len()..)?)?;
    Expr::from(&found).eval_into(&indices.slice(0, ..found.len())?)?;
    Expr::from(total).eval_into(count)?;
    Ok(scored)
}

/// Gives the number of boxes, and the scores as `[N, classes]`.
fn check(launcher: &Launcher, boxes: &Tensor, scores: &Tensor, options: &Nms) -> Result<(usize, Tensor)> {
    options.overlap.check(OP, false)?;
    if options.threshold.is_nan() || options.min_score.is_some_and(f64::is_nan) {
        return Err(Error::Argument { op: OP, reason: "the threshold and the least score cannot be NaN".into() });
    }
    let ([], count) = check_boxes(OP, boxes)? else { return Err(Error::shape(OP, boxes.shape(), "boxes as [N, 4]")) };
    check_real(OP, scores)?;
    let scores = match *scores.shape() {
        [rows] if rows == count => scores.unsqueeze(1)?,
        [rows, classes] if rows == count && classes > 0 => scores.clone(),
        _ => return Err(Error::shape(OP, scores.shape(), format!("scores as [{count}] or [{count}, classes]"))),
    };
    match &options.labels {
        Some(labels) if labels.shape() != [count] => {
            return Err(Error::shape(OP, labels.shape(), format!("labels as [{count}]")));
        }
        Some(labels) if labels.dtype().kind() > Kind::Integer => {
            return Err(Error::Unsupported { op: "a label", dtype: labels.dtype() });
        }
        _ => {}
    }
    for (what, given, limit) in [("boxes", count, MOST_BOXES), ("classes", scores.shape()[1], MOST_CLASSES)] {
        if given > limit {
            return Err(Error::Limit { op: OP, what, given: given as u64, limit: limit as u64 });
        }
    }
    launcher.check_fits_binding(OP, "boxes", count, CANDIDATE_BYTES)?;
    launcher.check_fits_binding(OP, "bytes of working memory", (BLOCK * BLOCK / 8) as usize, 1)?;
    Ok((count, scores))
}

/// Gives at most `room` indices, padded with -1, and their number.
pub(super) fn suppress(
    launcher: &mut Launcher,
    boxes: &Tensor,
    scores: &Tensor,
    options: &Nms,
    room: usize,
) -> Result<(Tensor, Tensor, Scored)> {
    let (count, scores) = check(launcher, boxes, scores, options)?;
    let most = options.max_kept.min(room).min(count);
    let scored = best_classes(launcher, &scores)?;
    let indices = launcher.allocate(&[most], DType::I64)?;
    if most == 0 {
        return Ok((indices, launcher.zeros(&[], DType::I64)?, scored));
    }
    let sorted = sort(launcher, &scored.scores, options.min_score)?;
    let candidates = gather(launcher, boxes, options, &sorted, &scored.classes)?;

    let state = launcher.zeros(&[BLOCK_WORDS as usize + 1], DType::U32)?;
    let masks = launcher.allocate(&[(BLOCK * BLOCK_WORDS) as usize], DType::U32)?;
    let none = Space::default();
    // A block meets this many kept boxes in one dispatch. Half of the work is left for the block to meet itself.
    let rivals_at_once = (launcher.dispatch_work / 2 / (BLOCK * options.overlap.work())).max(1);
    for start in (0..count as u64).step_by(BLOCK as usize) {
        let block = |call| Call::arg(call, "count", count as u32).arg("start", start as u32).arg("most", most as u32);
        let most_kept = start.min(most as u64);
        for kept_from in (0..most_kept.max(1)).step_by(rivals_at_once as usize) {
            let rivals = (most_kept - kept_from).min(rivals_at_once);
            let sharers = rivals.div_ceil(16).min(NMS_SHARERS);
            let clash = block(options.overlap.call(Script::NmsClash)).reads("candidates", "Candidate", &candidates);
            let clash = clash.writes("state", "atomic<u32>", &state).writes("masks", "u32", &masks);
            let clash = clash.arg("kept_from", kept_from as u32).arg("kept_to", (kept_from + rivals) as u32);
            let clash = clash.arg("sharers", sharers as u32).arg("threshold", f32_at_most(options.threshold).to_bits());
            let work_each = options.overlap.work() * (32 + rivals / NMS_SHARERS);
            launcher.threads(clash, &none, BLOCK * (BLOCK_WORDS + sharers), work_each)?;
        }

        let settle = block(Call::new(Script::NmsSettle)).writes("candidates", "Candidate", &candidates);
        let settle = settle.writes("state", "atomic<u32>", &state).reads("masks", "u32", &masks);
        // One workgroup leaves the rest of the device idle, which counts as work.
        launcher.threads(settle, &none, WORKGROUP_SIZE.into(), 1 << 21)?;
    }

    let total = launcher.allocate(&[], DType::I64)?;
    let report =
        Call::new(Script::NmsReport).reads("candidates", "Candidate", &candidates).reads("state", "u32", &state);
    launcher.threads(
        report.writes("indices", "vec2u", &indices).writes("total", "vec2u", &total),
        &none,
        most as u64,
        200,
    )?;
    Ok((indices, total, scored))
}

fn best_classes(launcher: &mut Launcher, scores: &Tensor) -> Result<Scored> {
    let scores = launcher.within_one_page(OP, scores)?;
    let (rows, classes) = (scores.index_axis(1, 0)?, scores.shape()[1]);
    let scored = Scored {
        scores: launcher.allocate(rows.shape(), DType::F32)?,
        classes: launcher.allocate(rows.shape(), DType::I64)?,
    };
    if !rows.is_empty() {
        let call = Call::new(Script::BestClass).load("scores", &scores, DType::F32).writes(
            "best_scores",
            "u32",
            &scored.scores,
        );
        let call = call.writes("best_classes", "vec2u", &scored.classes).arg("classes", classes as u32);
        let call = call.arg("class_stride", scores.strides()[1] as u32);
        launcher.threads(
            call,
            &Space::new(rows.shape(), [rows.footprint(1)]),
            rows.len() as u64,
            64 * classes as u64,
        )?;
    }
    Ok(scored)
}

/// Pairs of index and rank, best score first.
fn sort(launcher: &mut Launcher, scores: &Tensor, min_score: Option<f64>) -> Result<Tensor> {
    let (count, none) = (scores.len() as u64, Space::default());
    let least = min_score.map_or(f32::NAN, |least| least as f32);
    let mut runs = launcher.allocate(scores.shape(), DType::U64)?;
    let call = Call::new(Script::NmsSort).reads("best_scores", "u32", scores).writes("sorted", "vec2u", &runs);
    launcher.threads(call.arg("least_score", least.to_bits()), &none, count, 1024)?;
    for width in std::iter::successors(Some(WORKGROUP_SIZE), |width| Some(width * 2))
        .take_while(|&width| u64::from(width) < count)
    {
        let merged = launcher.allocate(scores.shape(), DType::U64)?;
        let call = Call::new(Script::NmsMerge).reads("runs", "vec2u", &runs).writes("sorted", "vec2u", &merged);
        launcher.threads(call.arg("width", width), &none, count, 1024)?;
        runs = merged;
    }
    Ok(runs)
}

/// An array of the WGSL struct `Candidate`, in sorted order.
fn gather(launcher: &mut Launcher, boxes: &Tensor, options: &Nms, sorted: &Tensor, classes: &Tensor) -> Result<Tensor> {
    let boxes = launcher.within_one_page(OP, boxes)?;
    let labels = launcher.within_one_page(OP, options.labels.as_ref().unwrap_or(classes))?;
    let candidates = launcher.allocate(&[sorted.len(), CANDIDATE_BYTES], DType::U8)?;
    let call = options.overlap.call(Script::NmsGather).boxes("given", "given_stride", &boxes).load(
        "labels",
        &labels,
        DType::I64,
    );
    let call = call.reads("sorted", "vec2u", sorted).writes("candidates", "Candidate", &candidates);
    let space = Space::new(sorted.shape(), [first_numbers(&boxes)?.footprint(1), labels.footprint(1)]);
    launcher.threads(call.arg("labelled", (!options.class_agnostic).into()), &space, sorted.len() as u64, 1024)?;
    Ok(candidates)
}

/// An `f32` exceeds the value just when it exceeds this.
fn f32_at_most(value: f64) -> f32 {
    let nearest = value as f32;
    if f64::from(nearest) > value { nearest.next_down() } else { nearest }
}
