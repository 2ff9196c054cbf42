//! Each box's best match, without the matrix of overlaps.

use super::{Measure, Overlap, check_boxes, first_numbers};
use crate::api::Tensor;
use crate::launch::{Call, Launcher, Mode};
use crate::plan::{Footprint, Grid, Space};
use crate::shader::Script;
use crate::types::tuning::MATCH_THREADS;
use crate::types::{DType, Error, Layout, Result, layout};

const OP: &str = "best_match";
/// Candidates for one thread in one dispatch. Mesa ends a thread's loops after 65,535 turns.
const LONGEST_LOOP: u64 = 8192;
/// One for each bit of the mask in `match.wgsl`.
const CANDIDATES_AT_ONCE: u64 = 32;
const MERGE_FAN_IN: u64 = 64;
/// The size of the WGSL struct `Prepared`.
pub(super) const PREPARED_BYTES: usize = 48;

/// The result of [`best_match`], with an entry for each of the first boxes.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Matches {
    /// The highest overlap, as `f32` `[..., N]`; 0 where there is no candidate.
    pub overlaps: Tensor,
    /// The first candidate that has it, as `i64` `[..., N]`; -1 where there is none.
    pub indices: Tensor,
}

/// For each of `boxes` `[..., N, 4]`, its highest overlap with `candidates` `[..., M, 4]`. Batch axes broadcast. A NaN
/// overlap never wins, so NaN boxes serve as padding. Memory grows with N + M, and it reads nothing back.
///
/// # Errors
/// If the shapes do not fit, or `boxes` or the indices pass one binding, or there are 2^31 candidates; or
/// if a binding cannot hold 48 bytes for each batch of candidates.
///
/// ```
/// use stridewise::boxes::{self, Overlap};
/// # let gpu = stridewise::Gpu::new()?;
/// let anchors = gpu.tensor(&[0, 0, 10, 10], [1, 4])?;
/// let truth = gpu.tensor(&[50, 50, 60, 60, 0, 0, 10, 5], [2, 4])?;
/// let best = boxes::best_match(&anchors, &truth, Overlap::iou())?;
/// assert_eq!((best.overlaps.to_vec::<f32>()?, best.indices.to_vec::<i64>()?), (vec![0.5], vec![1]));
/// # Ok::<(), stridewise::Error>(())
/// ```
pub fn best_match(boxes: &Tensor, candidates: &Tensor, overlap: Overlap) -> Result<Matches> {
    find(&mut Launcher::on([boxes, candidates], Mode::RUN)?, boxes, candidates, overlap)
}

pub(super) fn find(launcher: &mut Launcher, boxes: &Tensor, candidates: &Tensor, overlap: Overlap) -> Result<Matches> {
    overlap.check(OP, false)?;
    let ((batch, count), (candidate_batch, candidate_count)) = (check_boxes(OP, boxes)?, check_boxes(OP, candidates)?);
    let mut shape = layout::broadcast("best_match, in the batch axes", batch, candidate_batch)?;
    shape.push(count);
    layout::check_size(&shape, DType::I64)?;
    let rows = shape.iter().product::<usize>();
    if rows == 0 || candidate_count == 0 {
        let gpu = boxes.gpu();
        return Ok(Matches { overlaps: gpu.zeros(&shape, DType::F32)?, indices: gpu.full(&shape, -1i64)? });
    }
    if candidate_count > i32::MAX as usize {
        return Err(Error::Limit { op: OP, what: "candidates", given: candidate_count as u64, limit: i32::MAX as u64 });
    }
    let sets = candidate_batch.iter().product::<usize>();
    launcher.check_fits_binding(OP, "boxes", rows, 8)?;
    launcher.check_fits_binding(OP, "batches", sets, PREPARED_BYTES)?;
    let boxes = launcher.within_one_page(OP, boxes)?;

    let rows = rows as u64;
    let most_threads = MATCH_THREADS.min(launcher.page_bytes() / 8).min(Grid::most_threads(launcher.per_axis()));
    let sharers = 1 << (most_threads / rows).min(candidate_count as u64 / CANDIDATES_AT_ONCE).max(1).ilog2();
    let chunk = (sharers * LONGEST_LOOP)
        .min((launcher.dispatch_work / overlap.work() / rows).max(1))
        .min((Grid::most_threads(launcher.per_axis()) / sets as u64).max(1))
        .min(launcher.page_bytes() / (sets * PREPARED_BYTES) as u64) as usize;
    let leaders = launcher.allocate(&[(rows * sharers) as usize], DType::U64)?;
    for start in (0..candidate_count).step_by(chunk) {
        let length = chunk.min(candidate_count - start);
        let prepared = prepare(launcher, &candidates.slice(candidates.rank() - 2, start..start + length)?, overlap)?;
        let mut set_starts = Layout::contiguous(&[candidate_batch, &[length]].concat());
        set_starts.shape[candidate_batch.len()] = 1;
        let space = Space::new(
            &shape,
            [
                first_numbers(&boxes)?.footprint(shape.len()),
                Footprint::new(&set_starts, shape.len(), PREPARED_BYTES, 0, 0),
            ],
        );
        let call =
            overlap.call(Script::Match).boxes("given", "given_stride", &boxes).reads("prepared", "Prepared", &prepared);
        let call = call.writes("leaders", "vec2u", &leaders).arg("rows", rows as u32).arg("sharers", sharers as u32);
        let call = call.arg("chunk_start", start as u32).arg("chunk_length", length as u32);
        let call = call.arg("zero_when_apart", matches!(overlap.measure, Measure::Iou | Measure::Iof).into());
        launcher.threads(call, &space, rows * sharers, overlap.work() * (length as u64).div_ceil(sharers))?;
    }
    merge(launcher, leaders, sharers, &shape)
}

/// An array of the WGSL struct `Prepared`.
fn prepare(launcher: &mut Launcher, boxes: &Tensor, overlap: Overlap) -> Result<Tensor> {
    let boxes = launcher.within_one_page(OP, boxes)?;
    let each = first_numbers(&boxes)?;
    let prepared = launcher.allocate(&[each.len(), PREPARED_BYTES], DType::U8)?;
    let call =
        overlap.call(Script::Prepare).boxes("given", "given_stride", &boxes).writes("prepared", "Prepared", &prepared);
    launcher.threads(call, &Space::new(each.shape(), [each.footprint(each.rank())]), each.len() as u64, 512)?;
    Ok(prepared)
}

/// Reduces the `sharers` leaders of each box to one.
fn merge(launcher: &mut Launcher, mut leaders: Tensor, mut sharers: u64, shape: &[usize]) -> Result<Matches> {
    let overlaps = launcher.allocate(shape, DType::F32)?;
    loop {
        let fan_in = sharers.min(MERGE_FAN_IN);
        sharers /= fan_in;
        let winners = launcher.allocate(&[overlaps.len() * sharers as usize], DType::I64)?;
        let call =
            Call::new(Script::MatchMerge).reads("leaders", "vec2u", &leaders).writes("winners", "vec2u", &winners);
        let call =
            call.writes("overlaps", "u32", &overlaps).arg("fan_in", fan_in as u32).arg("last", (sharers == 1).into());
        launcher.threads(call, &Space::default(), winners.len() as u64, 100 * fan_in)?;
        if sharers == 1 {
            return Ok(Matches { overlaps, indices: winners.reshape(shape)? });
        }
        leaders = winners;
    }
}
