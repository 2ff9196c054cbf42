//! Each box's best match, without the matrix of overlaps.
//!
//! The candidates are prepared and compared a window at a time. When boxes are few, several threads share each box, and
//! their best matches are merged at the end.

use super::{Prepared, first_numbers, number_stride, pair_work};
use crate::kernels::elementwise;
use crate::launch::{Launch, Launcher, View, call};
use crate::plan::{Grid, Space, Strided};
use crate::shader::Record;
use crate::shader::constants::CANDIDATES_AT_ONCE;
use crate::types::tuning::MATCH_THREADS;
use crate::types::{Comparison, DType, Layout, Precision, Result};

/// The most candidates that a thread compares in one dispatch. Mesa ends a thread's loops after 65,535 iterations in
/// all, and a candidate takes more than one.
const MOST_CANDIDATES_PER_THREAD: u64 = 8192;
/// The most candidates in `f64`, where each takes up to 22 iterations, as each division is a loop.
const MOST_F64_CANDIDATES_PER_THREAD: u64 = 1024;
/// The most matches that a thread merges in one round.
const MERGE_FAN_IN: u64 = 64;
/// The work of loading one match and comparing it.
const MERGE_WORK: u64 = 100;

call! {
    struct Match {
        bindings: given, prepared, best_overlaps, best_indices;
        arguments: count, given_stride, boxes, threads_per_box, window_start, window_length, zero_when_apart;
        variant: comparison: Comparison;
    }
}

call! {
    struct MatchMerge {
        bindings: partial_overlaps, partial_indices, overlaps, indices;
        arguments: count, fan_in;
        variant: comparison: Comparison;
    }
}

/// Overlaps, and the indices of the candidates that have them.
type Matches = (View, View);

/// The highest overlap of each box, and the first candidate that has it. `shape` is that of both results: the batch
/// axes of the boxes and the candidates broadcast together, and then the number of boxes. `dtype` is that of the
/// overlaps.
pub fn best_match(
    launcher: &mut Launcher,
    boxes: &View,
    candidates: &View,
    comparison: Comparison,
    shape: &[usize],
    dtype: DType,
) -> Result<Matches> {
    let candidate_axis = candidates.rank() - 2;
    let (batch, candidate_count) = (&candidates.shape()[..candidate_axis], candidates.shape()[candidate_axis]);
    let (box_count, sets) = (shape.iter().product::<usize>(), batch.iter().product::<usize>());
    if box_count == 0 || candidate_count == 0 {
        let overlaps = elementwise::filled(launcher, shape, dtype, 0)?;
        return Ok((overlaps, elementwise::filled(launcher, shape, DType::I64, (-1i64).cast_unsigned())?));
    }
    launcher.check_limit("candidates", candidate_count, i32::MAX as u64)?;
    let prepared_bytes = Record::Prepared.bytes(comparison)?;
    launcher.check_fits_binding("boxes", box_count, DType::I64.size())?;
    launcher.check_fits_binding("batches", sets, prepared_bytes)?;
    let given = &elementwise::within_one_page(launcher, boxes)?;

    let (box_count, grid_threads) = (box_count as u64, Grid::most_threads(launcher.per_axis()));
    let most_threads = MATCH_THREADS.min(launcher.page_bytes() / DType::I64.size() as u64).min(grid_threads);
    let most_parts = candidate_count as u64 / u64::from(CANDIDATES_AT_ONCE);
    let threads_per_box: u64 = 1 << (most_threads / box_count).min(most_parts).max(1).ilog2();
    let threads = box_count * threads_per_box;
    let per_thread = match comparison.precision {
        Precision::F32 => MOST_CANDIDATES_PER_THREAD,
        Precision::F64 => MOST_F64_CANDIDATES_PER_THREAD,
    };
    // A window must suit a thread's loop, the watchdog and a binding.
    let longest_window = (threads_per_box * per_thread)
        .min((launcher.target.dispatch_work / pair_work(comparison) / box_count).max(1))
        .min(launcher.page_bytes() / (sets * prepared_bytes) as u64) as usize;

    let bests = allocate_matches(launcher, &[threads as usize], comparison.precision.dtype(), DType::I32)?;
    for start in (0..candidate_count).step_by(longest_window) {
        let length = longest_window.min(candidate_count - start);
        let window = candidates.with_layout(candidates.layout().slice(
            "best_match",
            candidate_axis,
            start..start + length,
            1,
        )?);
        let window = elementwise::within_one_page(launcher, &window)?;
        let prepared = Prepared::new(launcher, &window, comparison)?;
        // Each box is given the start of its own batch's candidates.
        let mut set_starts = Layout::contiguous(&[batch, &[length]].concat());
        set_starts.shape[candidate_axis] = 1;
        let set_starts = prepared.footprint(&set_starts, shape.len());
        let space = Space::new(shape, [first_numbers(given).footprint(shape.len()), set_starts]);
        let call = Match {
            given,
            prepared: &prepared.records,
            best_overlaps: &bests.0,
            best_indices: &bests.1,
            count: threads as u32,
            given_stride: number_stride(given),
            boxes: box_count as u32,
            threads_per_box: threads_per_box as u32,
            window_start: start as u32,
            window_length: length as u32,
            zero_when_apart: comparison.measure.is_zero_when_apart().into(),
            comparison,
        };
        launcher.threads(&call, &space, threads, pair_work(comparison) * (length as u64).div_ceil(threads_per_box))?;
    }
    // Each round of merging keeps the precision, so that only the winner is rounded.
    let (mut bests, mut per_box) = (bests, threads_per_box);
    while per_box > MERGE_FAN_IN {
        per_box /= MERGE_FAN_IN;
        let fewer = allocate_matches(launcher, &[(box_count * per_box) as usize], bests.0.dtype(), DType::I32)?;
        bests = merge(launcher, &bests, fewer, comparison.precision)?;
    }
    let winners = allocate_matches(launcher, shape, dtype, DType::I64)?;
    merge(launcher, &bests, winners, comparison.precision)
}

fn allocate_matches(launcher: &Launcher, shape: &[usize], overlap: DType, index: DType) -> Result<Matches> {
    Ok((launcher.allocate(shape, overlap)?, launcher.allocate(shape, index)?))
}

/// Fills each element of `winners` with the best of its equal share of `partials`.
fn merge(launcher: &mut Launcher, partials: &Matches, winners: Matches, precision: Precision) -> Result<Matches> {
    let (count, fan_in) = (winners.0.len() as u32, (partials.0.len() / winners.0.len()) as u32);
    let call = MatchMerge {
        partial_overlaps: &partials.0,
        partial_indices: &partials.1,
        overlaps: &winners.0,
        indices: &winners.1,
        count,
        fan_in,
        comparison: Comparison::any_in(precision),
    };
    launcher.threads(&call, &Space::default(), count.into(), MERGE_WORK * u64::from(fan_in))?;
    Ok(winners)
}
