//! Each box's best match, without the matrix of overlaps.
//!
//! The candidates are prepared and compared a window at a time. When boxes are few, several threads share each, and
//! their best matches are merged at the end.

use super::{first_numbers, is_zero_when_apart, number_stride, pair_work};
use crate::kernels::elementwise;
use crate::launch::{Launcher, View, call};
use crate::plan::{Footprint, Grid, Space};
use crate::shader::Script;
use crate::shader::constants::CANDIDATES_AT_ONCE;
use crate::types::tuning::MATCH_THREADS;
use crate::types::{Comparison, DType, Error, Layout, Result};

pub const OP: &str = "best_match";
/// In one dispatch. Mesa ends a thread's loops after 65,535 turns in all, and a candidate takes more than one.
const MOST_CANDIDATES_PER_THREAD: u64 = 8192;
/// A match is a key and an index, a word each.
const MATCH: DType = DType::U64;
/// The most matches that a thread merges in one round.
const MERGE_FAN_IN: u64 = 64;
/// Loading one match and comparing it.
const MERGE_WORK: u64 = 100;
/// Preparing one box is mostly the storing of it.
const PREPARE_WORK: u64 = 512;

call! {
    struct Prepare {
        bindings: given, prepared;
        arguments: count, given_stride;
        variant: comparison;
    }
}

call! {
    struct Match {
        bindings: given, prepared, bests;
        arguments: count, given_stride, boxes, threads_per_box, window_start, window_length, zero_when_apart;
        variant: comparison;
    }
}

call! {
    struct MatchMerge {
        bindings: bests, winners, overlaps;
        arguments: count, fan_in, is_last;
    }
}

/// The highest overlap of each box, and the first candidate that has it. `shape` is that of both: the batch axes of the
/// boxes and the candidates broadcast together, and then the number of boxes.
pub fn best_match(
    launcher: &mut Launcher,
    boxes: &View,
    candidates: &View,
    comparison: Comparison,
    shape: &[usize],
) -> Result<(View, View)> {
    let candidate_axis = candidates.rank() - 2;
    let (batch, candidate_count) = (&candidates.shape()[..candidate_axis], candidates.shape()[candidate_axis]);
    let (box_count, sets) = (shape.iter().product::<usize>(), batch.iter().product::<usize>());
    if box_count == 0 || candidate_count == 0 {
        let overlaps = elementwise::filled(launcher, shape, DType::F32, 0)?;
        return Ok((overlaps, elementwise::filled(launcher, shape, DType::I64, (-1i64).cast_unsigned())?));
    }
    if candidate_count > i32::MAX as usize {
        return Err(Error::Limit { op: OP, what: "candidates", given: candidate_count as u64, limit: i32::MAX as u64 });
    }
    let prepared_bytes = Script::Prepare.struct_bytes("Prepared")?;
    launcher.check_fits_binding(OP, "boxes", box_count, MATCH.size())?;
    launcher.check_fits_binding(OP, "batches", sets, prepared_bytes)?;
    let given = &elementwise::within_one_page(launcher, OP, boxes)?;

    let (box_count, grid_threads) = (box_count as u64, Grid::most_threads(launcher.per_axis()));
    let most_threads = MATCH_THREADS.min(launcher.page_bytes() / MATCH.size() as u64).min(grid_threads);
    let turns = candidate_count as u64 / u64::from(CANDIDATES_AT_ONCE);
    let threads_per_box: u64 = 1 << (most_threads / box_count).min(turns).max(1).ilog2();
    let threads = box_count * threads_per_box;
    // A window must suit a thread's loop, the watchdog, the grid that prepares it, and a binding.
    let longest_window = (threads_per_box * MOST_CANDIDATES_PER_THREAD)
        .min((launcher.dispatch_work / pair_work(comparison) / box_count).max(1))
        .min((grid_threads / sets as u64).max(1))
        .min(launcher.page_bytes() / (sets * prepared_bytes) as u64) as usize;

    let bests = launcher.allocate(&[threads as usize], MATCH)?;
    for start in (0..candidate_count).step_by(longest_window) {
        let length = longest_window.min(candidate_count - start);
        let window = candidates.with_layout(candidates.layout().slice(candidate_axis, start..start + length, 1)?);
        let prepared = prepare(launcher, &window, comparison, prepared_bytes)?;
        // Each box is given the start of its own batch's candidates.
        let mut set_starts = Layout::contiguous(&[batch, &[length]].concat());
        set_starts.shape[candidate_axis] = 1;
        let set_starts = Footprint::new(&set_starts, shape.len(), prepared_bytes, 0, 0);
        let space = Space::new(shape, [first_numbers(given).footprint(shape.len()), set_starts]);
        let call = Match {
            given,
            prepared: &prepared,
            bests: &bests,
            count: threads as u32,
            given_stride: number_stride(given),
            boxes: box_count as u32,
            threads_per_box: threads_per_box as u32,
            window_start: start as u32,
            window_length: length as u32,
            zero_when_apart: is_zero_when_apart(comparison).into(),
            comparison,
        };
        launcher.threads(&call, &space, threads, pair_work(comparison) * (length as u64).div_ceil(threads_per_box))?;
    }
    merge(launcher, bests, threads_per_box, shape)
}

/// An array of the WGSL struct `Prepared`, which has this many bytes.
fn prepare(launcher: &mut Launcher, boxes: &View, comparison: Comparison, bytes_each: usize) -> Result<View> {
    let given = &elementwise::within_one_page(launcher, OP, boxes)?;
    let each = first_numbers(given);
    let prepared = launcher.allocate(&[each.len(), bytes_each], DType::U8)?;
    let call = Prepare {
        given,
        prepared: &prepared,
        count: each.len() as u32,
        given_stride: number_stride(given),
        comparison,
    };
    let space = Space::new(each.shape(), [each.footprint(each.rank())]);
    launcher.threads(&call, &space, each.len() as u64, PREPARE_WORK)?;
    Ok(prepared)
}

/// Reduces the matches of each box to one, and gives its overlap and its index.
fn merge(launcher: &mut Launcher, mut bests: View, mut per_box: u64, shape: &[usize]) -> Result<(View, View)> {
    let overlaps = launcher.allocate(shape, DType::F32)?;
    loop {
        let fan_in = per_box.min(MERGE_FAN_IN);
        per_box /= fan_in;
        let winners = launcher.allocate(&[overlaps.len() * per_box as usize], DType::I64)?;
        let (count, is_last) = (winners.len() as u32, per_box == 1);
        let call = MatchMerge {
            bests: &bests,
            winners: &winners,
            overlaps: &overlaps,
            count,
            fan_in: fan_in as u32,
            is_last: is_last.into(),
        };
        launcher.threads(&call, &Space::default(), count.into(), MERGE_WORK * fan_in)?;
        if is_last {
            return Ok((overlaps, winners.with_layout(Layout::contiguous(shape))));
        }
        bests = winners;
    }
}
