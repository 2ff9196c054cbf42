//! The row groups of a kernel that takes each row through several reductions. A row is the terms of one result, even
//! if they lie in memory as a column. It has one row group, and so at most a workgroup.

use super::{Footprint, ReduceConfig, RowGroups, Space, Terms, ThreadBudget};
use crate::types::tuning::{
    BYTES_PER_THREAD, FEWEST_ROW_WORKGROUPS, HELD_ELEMENTS, LONE_ROW_BYTES, LONGEST_LONE_ROW, LOOPED_ELEMENTS,
    MERGE_ELEMENTS, NEIGHBOURING_BYTES, REDUCTION_THREADS, WORKGROUP_SIZE,
};

/// A row that stays in the registers of its row group.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Held {
    /// A bit for each of a thread's vectors that may have elements outside the row.
    pub cut_vectors: u64,
    /// Whether such a vector has no element inside.
    pub has_whole_vectors: bool,
}

pub fn knob(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |it| it.parse().unwrap())
}

impl RowGroups {
    /// A thread may hold `most_held` elements. Gives `None` if separate kernels are likely to be faster, or if a row is
    /// too long for a workgroup.
    pub fn for_rows(terms: &Terms, budget: ThreadBudget, most_held: u32) -> Option<Self> {
        let (space, in_rows, size) = (&terms.space, terms.lie_in_rows(), u64::from(WORKGROUP_SIZE));
        let axis = if in_rows { 0 } else { terms.term_axes };
        let alone = Self::new(vectors_along(terms, axis)?, terms.term_axes);
        let (width, vectors) = (u64::from(alone.config.term_width * alone.config.result_width), alone.vectors(space));

        // Neighbouring threads should load neighbouring memory, whether they share a row or have one each.
        let vector_bytes = width * u64::from(moving_along(space, axis).map(|operand| operand.size).max().unwrap_or(4));
        let neighbours = knob(if in_rows { "NEIGHBOURING_BYTES" } else { "COLUMN_BYTES" }, NEIGHBOURING_BYTES)
            .div_ceil(vector_bytes);
        let most_threads = if in_rows { size } else { size / neighbours.min(alone.slots(space)).next_power_of_two() };
        let threads_for = |each: u64| match vectors.div_ceil(each) {
            threads if !in_rows => threads.next_power_of_two(),
            threads if vectors * vector_bytes <= knob("LONE_ROW_BYTES", LONE_ROW_BYTES) => threads,
            threads => threads.next_multiple_of(neighbours),
        };

        // Each number of vectors is another kernel, so the large numbers come in steps.
        let counts = (1..=u64::from(most_held) / width).filter(|each| *each <= 8 || each % 4 == 0);
        let mut fitting = counts.filter(|&each| threads_for(each) <= most_threads);
        let preferred = (space.len() / REDUCTION_THREADS).min(knob("HELD_ELEMENTS", HELD_ELEMENTS));
        let cost_of_row = |&each: &u64| ((each * width + MERGE_ELEMENTS) << 16) / (size / threads_for(each));
        if let Some(each) =
            fitting.clone().filter(|each| each * width <= preferred).min_by_key(cost_of_row).or(fitting.next())
        {
            let held = alone.held(space, threads_for(each), each);
            return Some(alone.in_iterations(threads_for(each), each, 1, Some(held)));
        }

        let at_once =
            (u64::from(budget.copies).min(knob("LOOPED_ELEMENTS", LOOPED_ELEMENTS)) / width).clamp(1, vectors);
        let threads = threads_for(HELD_ELEMENTS.div_ceil(width)).next_power_of_two().min(most_threads);
        let iterations = vectors.div_ceil(threads * at_once);
        let (looped, elements) =
            (alone.in_iterations(threads, at_once, iterations, None), iterations * at_once * width);
        let is_allowed = elements <= budget.terms_in_all.into()
            && elements / u64::from(alone.config.result_width) <= budget.terms_for_result.into();
        let is_busy = elements <= LONGEST_LONE_ROW || looped.workgroups_in_part(space) >= FEWEST_ROW_WORKGROUPS;
        (is_allowed && is_busy).then_some(looped)
    }

    fn in_iterations(self, threads: u64, at_once: u64, iterations: u64, held: Option<Held>) -> Self {
        let mut row_groups = self.with_threads(threads);
        row_groups.config = ReduceConfig { vectors_at_once: at_once as u32, held, ..row_groups.config };
        row_groups.vectors_in_part = threads * at_once * iterations;
        row_groups
    }

    fn held(&self, space: &Space, threads: u64, each: u64) -> Held {
        let ReduceConfig { term_width, is_phased, is_one_row, .. } = self.config;
        let has_whole_vectors = !is_phased && space.extents[0].is_multiple_of(term_width.into());
        let whole = match (has_whole_vectors, is_one_row) {
            (true, _) => 0..self.vectors(space),
            (false, true) => u64::from(is_phased)..space.extents[0] / u64::from(term_width),
            (false, false) => 0..0,
        };
        let is_cut = |vector: u64| vector * threads < whole.start || (vector + 1) * threads > whole.end;
        Held { cut_vectors: (0..each).map(|vector| u64::from(is_cut(vector)) << vector).sum(), has_whole_vectors }
    }
}

fn moving_along(space: &Space, axis: usize) -> impl Iterator<Item = &Footprint> {
    space.operands.iter().filter(move |operand| operand.has_memory() && operand.strides[axis] != 0)
}

/// The vectors along an axis, unless the outputs with an element for each term cannot be stored in whole words.
fn vectors_along(terms: &Terms, axis: usize) -> Option<ReduceConfig> {
    let (space, plain) = (&terms.space, ReduceConfig::plain(terms));
    let stored = || space.outputs().filter(|output| output.strides[0] != 0);
    if space.extents[0] == 1 || stored().any(|output| output.strides[axis].abs() != 1) {
        return None;
    }
    let sizes = || moving_along(space, axis).map(|operand| operand.size);
    let word = stored().map(|output| output.size).min().or(sizes().max()).map_or(1, |size| (4 / size).max(1));
    // In columns, each element of a vector has a row of its own to merge and to finalise.
    let widest =
        if axis == 0 { BYTES_PER_THREAD / sizes().max().unwrap_or(4) } else { word * knob("COLUMN_WORDS", 1) as u32 };
    let widest = widest.min(space.extents[axis].next_power_of_two().min(1 << 8) as u32).max(word);
    let fits = |&width: &u32| {
        let is_whole = space.extents[axis].is_multiple_of(width.into());
        stored().all(|output| is_whole && space.is_in_step(output, None, axis, width))
    };
    let widths = std::iter::successors(Some(widest), |width| Some(width / 2));
    let least = if axis == 0 && widest > word { word * knob("ODD_WORDS", 1) as u32 } else { word };
    match (widths.take_while(|&width| width >= least).find(fits), axis) {
        (Some(term_width), 0) => Some(ReduceConfig { term_width, ..plain }),
        (Some(result_width), _) => Some(ReduceConfig { result_width, ..plain }),
        (None, 0) => Some(ReduceConfig { term_width: least, is_phased: true, ..plain }),
        (None, _) => None,
    }
}
