//! The row groups of a kernel that takes each row through several reductions. A row is the terms of one result, even
//! if they lie in memory as a column. It has one row group, and so at most a workgroup.

use super::{Footprint, ReduceConfig, RowGroups, Space, Terms, ThreadBudget, halvings};
use crate::types::tuning::{
    BYTES_PER_THREAD, FEWEST_ROW_WORKGROUPS, HELD_ELEMENTS, LONGEST_LONE_ROW, LOOPED_ELEMENTS, MERGE_ELEMENTS,
    NEIGHBOURING_COLUMN_BYTES, NEIGHBOURING_ROW_BYTES, REDUCTION_THREADS, WORKGROUP_SIZE,
};

/// The vectors of a row, before it is known how many threads share them.
struct Vectors<'a> {
    space: &'a Space,
    /// Row groups of one thread.
    alone: RowGroups,
    /// The elements of a vector, and the vectors of a row.
    width: u64,
    count: u64,
    /// The threads that should load neighbouring vectors, whether they share a row or have one each.
    neighbours: u64,
}

impl RowGroups {
    /// A thread may hold `most_held` elements. Gives `None` if separate kernels are likely to be faster, or if a row is
    /// too long for a workgroup.
    pub fn for_rows(terms: &Terms, budget: ThreadBudget, most_held: u32) -> Option<Self> {
        Vectors::of(terms, true)?.held(most_held).or_else(|| Vectors::of(terms, false)?.looped(budget))
    }
}

impl<'a> Vectors<'a> {
    /// Gives `None` unless the outputs with an element for each term can be stored in whole words.
    fn of(terms @ Terms { space, term_axes }: &'a Terms, is_held: bool) -> Option<Self> {
        let plain = ReduceConfig::plain(terms);
        let axis = if plain.are_compact { 0 } else { *term_axes };
        let stored = || space.outputs().filter(|output| output.strides[0] != 0);
        if space.extents[0] == 1 || stored().any(|output| output.strides[axis].abs() != 1) {
            return None;
        }
        let moves = |operand: &&Footprint| operand.has_memory() && operand.strides[axis] != 0;
        let largest = space.operands.iter().filter(moves).map(|operand| operand.size).max().unwrap_or(4);
        let word = (4 / stored().map(|output| output.size).min().unwrap_or(largest)).max(1);
        let in_row = space.extents[axis].min(BYTES_PER_THREAD.into()).next_power_of_two() as u32;
        // In columns, each element of a vector has a row of its own to merge and to finalise.
        let widest = if axis == 0 { (BYTES_PER_THREAD / largest).min(in_row).max(word) } else { word };
        // A vector that is not aligned is stored a word at a time, which is slow unless a word is all that it has. But
        // a loop finds each vector again in every pass, so it gains more from wide ones.
        let least = if is_held { word } else { widest };
        let is_aligned = |&width: &u32| {
            let is_whole = space.extents[axis].is_multiple_of(width.into());
            stored().all(|output| is_whole && space.is_in_step(output, None, axis, width))
        };
        let config = match (halvings(widest, least).find(is_aligned), axis) {
            (Some(term_width), 0) => ReduceConfig { term_width, ..plain },
            (Some(result_width), _) => ReduceConfig { result_width, ..plain },
            (None, 0) => ReduceConfig { term_width: least, is_phased: true, ..plain },
            (None, _) => return None,
        };
        let (alone, width) = (RowGroups::new(config, *term_axes), u64::from(config.term_width * config.result_width));
        let together = if axis == 0 { NEIGHBOURING_ROW_BYTES } else { NEIGHBOURING_COLUMN_BYTES };
        let neighbours = together.div_ceil(width * u64::from(largest));
        Some(Self { space, alone, width, count: alone.vectors(space), neighbours })
    }

    fn most_threads(&self) -> u64 {
        let side_by_side = if self.alone.config.are_compact { 1 } else { self.alone.slots(self.space) };
        u64::from(WORKGROUP_SIZE) / self.neighbours.min(side_by_side).next_power_of_two()
    }

    /// The threads of a row group in which each has so many vectors.
    fn threads(&self, each: u64) -> u64 {
        match self.count.div_ceil(each) {
            threads if !self.alone.config.are_compact => threads.next_power_of_two(),
            threads if self.count <= 2 * self.neighbours => threads,
            threads => threads.next_multiple_of(self.neighbours),
        }
    }

    /// The row groups that hold their rows at the least cost, if any can.
    fn held(&self, most_held: u32) -> Option<RowGroups> {
        // Each number of vectors is another kernel, so the large numbers come in steps.
        let counts = (1..=u64::from(most_held) / self.width)
            .filter(|each| *each <= 8 || each % if *each <= 16 { 2 } else { 4 } == 0);
        let mut fitting = counts.filter(|&each| self.threads(each) <= self.most_threads());
        // Only a row that needs them gets all the registers and the code that are allowed.
        let ample = u64::from(most_held / 2).clamp(HELD_ELEMENTS / 2, HELD_ELEMENTS);
        let preferred = (self.space.len() / REDUCTION_THREADS).min(ample);
        let cost_of_row = |&each: &u64| {
            let rows_in_workgroup = u64::from(WORKGROUP_SIZE) / self.threads(each);
            (each * self.width + MERGE_ELEMENTS) * u64::from(WORKGROUP_SIZE).pow(2) / rows_in_workgroup
        };
        let best = fitting.clone().filter(|each| each * self.width <= preferred).min_by_key(cost_of_row);
        let each = best.or(fitting.next())?;
        let mut held = self.shared(self.threads(each), each, 1);
        held.config.held = Some(self.cut_vectors(self.threads(each), each));
        Some(held)
    }

    fn looped(&self, budget: ThreadBudget) -> Option<RowGroups> {
        let at_once =
            (u64::from(budget.copies.min(budget.terms_in_all)).min(LOOPED_ELEMENTS) / self.width).clamp(1, self.count);
        let each = HELD_ELEMENTS.min(budget.terms_in_all.into()) / (at_once * self.width) * at_once;
        let threads = self.threads(each.max(1)).next_power_of_two().min(self.most_threads());
        let iterations = self.count.div_ceil(threads * at_once);
        let (looped, elements) = (self.shared(threads, at_once, iterations), iterations * at_once * self.width);
        let is_allowed = elements <= budget.terms_in_all.into()
            && elements / u64::from(looped.config.result_width) <= budget.terms_for_result.into();
        let is_busy = elements <= LONGEST_LONE_ROW || looped.workgroups_in_part(self.space) >= FEWEST_ROW_WORKGROUPS;
        (is_allowed && is_busy).then_some(looped)
    }

    fn shared(&self, threads: u64, at_once: u64, iterations: u64) -> RowGroups {
        let mut row_groups = self.alone.with_threads(threads);
        (row_groups.config.vectors_at_once, row_groups.vectors_in_part) =
            (at_once as u32, threads * at_once * iterations);
        row_groups
    }

    /// A bit for each of a thread's vectors that may have elements outside the row.
    fn cut_vectors(&self, threads: u64, each: u64) -> u64 {
        let config @ ReduceConfig { term_width, is_phased, axes: (term_axes, _), .. } = self.alone.config;
        let whole = match (config.has_whole_vectors(self.space), term_axes) {
            (true, _) => 0..self.count,
            (false, 1) => u64::from(is_phased)..self.space.extents[0] / u64::from(term_width),
            (false, _) => 0..0,
        };
        let is_cut = |vector: u64| vector * threads < whole.start || (vector + 1) * threads > whole.end;
        (0..each).map(|vector| u64::from(is_cut(vector)) << vector).sum()
    }
}
