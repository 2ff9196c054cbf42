//! How the threads of a reduction share its terms. `wgsl/reductions/row_groups.wgsl` follows the plan.
//!
//! The space has the reduced axes first, and then the kept ones. Its first operand is a result, whose strides along
//! the reduced axes are 0. The threads that work on one result are a row group, whether its terms lie in memory as a
//! row or as a column. Below, each letter is a row group, each digit one of its threads, and memory runs to the right.
//!
//! ```text
//! rows: a reduced axis is fastest        columns: a kept axis is fastest
//!
//!   a0 a1 a2 a3 a0 a1 a2 a3                a0 b0 c0 d0
//!   b0 b1 b2 b3 b0 b1 b2 b3                a1 b1 c1 d1
//!                                          a0 b0 c0 d0
//! ```
//!
//! A thread loads a few neighbouring elements at once, as a vector. In rows they are terms of one result, and in
//! columns each belongs to a result of its own. The results that a vector serves are a slot. A row group has at most a
//! workgroup's threads. Where that is too few, the terms are cut into parts, each part's row group writes a partial
//! result, and a second kernel merges those.

use std::cmp::Reverse;

use smallvec::SmallVec;

use super::pieces::Cut;
use super::{Access, Footprint, Grid, INVERSE_BITS, Role, Space, VEC4_WIDTH};
use crate::types::tuning::{
    BYTES_PER_THREAD, FEWEST_NEIGHBOURS, FEWEST_ROW_GROUPS_IN_COLUMNS, LONGEST_GENERIC_LOOP, LONGEST_LONE_LOOP,
    LONGEST_SECOND_TRY, MOST_PARTS, REDUCTION_THREADS, VECTORS_AT_ONCE, WORKGROUP_SIZE,
};

/// The fewest terms that a thread takes in one iteration, which share a float sum's test of their sizes.
const TERMS_AT_ONCE: u32 = 4;

/// A space whose axes below `term_axes` are reduced. There is at least one of those.
#[derive(Clone)]
pub(crate) struct Terms {
    pub space: Space,
    pub term_axes: usize,
}

/// The limits on the work that one thread may be given.
#[derive(Clone, Copy)]
pub(crate) struct ThreadBudget {
    /// The most terms in one iteration of the thread's loop, as each is a copy of the code.
    pub copies: u32,
    /// Mesa's cap on loops bounds `terms_in_all`, and the size of an accumulator's words bounds `terms_for_result`.
    pub terms_in_all: u32,
    pub terms_for_result: u32,
}

/// The part of a plan that decides a kernel's code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ReduceConfig {
    /// The elements of a vector along the first reduced axis, and along the first kept one. At least one of these is 1.
    pub term_width: u32,
    pub result_width: u32,
    /// The vectors that a thread loads in one iteration.
    pub vectors_at_once: u32,
    pub is_cooperative: bool,
    /// Whether the threads of a row group are neighbours.
    pub are_compact: bool,
    /// The number of reduced axes, and of all axes. Both are 0 in a kernel that serves any.
    pub axes: (u32, u32),
    /// Whether vectors follow the words of the first output, and so may start before their row.
    pub is_phased: bool,
    /// If a thread's elements stay in its registers through several reductions: a bit for each of its vectors that may
    /// have elements outside the row.
    pub held: Option<u64>,
}

/// The size and arrangement of a reduction's row groups. They are chosen once, and serve each piece.
#[derive(Clone, Copy)]
pub(crate) struct RowGroups {
    pub config: ReduceConfig,
    term_axes: usize,
    threads_each: u64,
    per_workgroup: u64,
    /// The most vectors that a row group takes.
    pub vectors_in_part: u64,
    /// Whether the kernel's code must not depend on the shape.
    pub is_generic: bool,
}

impl Terms {
    /// Orders the reduced and the kept axes of a space that is not empty by the memory of its largest input, in as few
    /// axes as can be.
    pub fn arrange(mut space: Space) -> Self {
        let main_input = largest_input(&space);
        space.drop_still_axes_and_rise_with(main_input);
        space.sort_axes_by(|space, axis| {
            let [result, input] = [0, main_input].map(|operand| space.operands[operand].strides[axis]);
            (result != 0, input == 0, input, result.abs())
        });
        space.merge_axes();
        let term_axes = space.operands[0].strides.iter().take_while(|&&stride| stride == 0).count();
        if term_axes == 0 {
            space.extents.insert(0, 1);
            space.operands.iter_mut().for_each(|operand| operand.strides.insert(0, 0));
        }
        Self { space, term_axes: term_axes.max(1) }
    }

    /// Whether a reduced axis is the fastest in memory. If nothing is loaded, rows are the simpler way.
    pub(super) fn lie_in_rows(&self) -> bool {
        let main_input = &self.space.operands[largest_input(&self.space)];
        let pace =
            |axis: usize| main_input.strides.get(axis).filter(|&&stride| stride != 0).map_or(i64::MAX, |it| it.abs());
        pace(0) <= pace(self.term_axes) || (self.space.extents[0] > 1 && main_input.is_output())
    }
}

/// The operand with the most distinct bytes to load; or the first, if nothing is loaded.
fn largest_input(space: &Space) -> usize {
    let bytes = |operand: &Footprint| {
        let moving = operand.strides.iter().zip(&space.extents).filter(|&(&stride, _)| stride != 0);
        moving.fold(u64::from(operand.size), |bytes, (_, &extent)| bytes.saturating_mul(extent))
    };
    let inputs = space.operands.iter().enumerate().filter(|(_, operand)| operand.has_memory() && !operand.is_output());
    inputs.min_by_key(|(_, operand)| Reverse(bytes(operand))).map_or(0, |(number, _)| number)
}

impl ReduceConfig {
    /// Single elements one at a time, for any shape, and row groups of one thread.
    const PLAIN: Self = Self {
        term_width: 1,
        result_width: 1,
        vectors_at_once: 1,
        is_cooperative: false,
        are_compact: true,
        axes: (0, 0),
        is_phased: false,
        held: None,
    };

    /// The same for the shape of these terms.
    pub(super) fn plain(terms @ &Terms { ref space, term_axes }: &Terms) -> Self {
        Self { are_compact: terms.lie_in_rows(), axes: (term_axes as u32, space.rank() as u32), ..Self::PLAIN }
    }

    /// The widest vectors, and the most at once, that `copies` of the code allow.
    fn widest(terms @ &Terms { ref space, term_axes }: &Terms, copies: u32) -> Self {
        let in_rows = terms.lie_in_rows();
        let copies = 1 << copies.max(TERMS_AT_ONCE).ilog2();
        let vector_width = width_along(space, if in_rows { 0 } else { term_axes }).min(copies);
        let (term_width, result_width) = match vector_width {
            _ if in_rows => (vector_width, 1),
            // Each element needs an accumulator of its own, and a thread's registers hold only a few.
            VEC4_WIDTH.. if copies >= VEC4_WIDTH * TERMS_AT_ONCE => (1, VEC4_WIDTH),
            _ => (1, 1),
        };
        let vectors_at_once =
            (copies / term_width / result_width).min(VECTORS_AT_ONCE).max(TERMS_AT_ONCE.div_ceil(term_width));
        Self { term_width, result_width, vectors_at_once, ..Self::plain(terms) }
    }

    /// Whether each vector lies wholly inside its row, if it has any element there.
    pub fn has_whole_vectors(&self, space: &Space) -> bool {
        !self.is_phased && space.extents[0].is_multiple_of(self.term_width.into())
    }

    /// Loads fewer vectors at once, until no more than a fifth lie past the last of a thread that has only `vectors`.
    fn fit_to(&mut self, vectors: u64) {
        while self.vectors_at_once > TERMS_AT_ONCE.div_ceil(self.term_width)
            && 4 * vectors.next_multiple_of(self.vectors_at_once.into()) > 5 * vectors
        {
            self.vectors_at_once /= 2;
        }
    }
}

impl RowGroups {
    /// Row groups of one thread, which have yet to be given their vectors.
    pub(super) fn new(config: ReduceConfig, term_axes: usize) -> Self {
        let per_workgroup = WORKGROUP_SIZE.into();
        Self { config, term_axes, threads_each: 1, per_workgroup, vectors_in_part: 0, is_generic: false }
    }

    pub(super) fn with_threads(self, threads_each: u64) -> Self {
        let config = ReduceConfig { is_cooperative: threads_each > 1, ..self.config };
        Self { config, threads_each, per_workgroup: u64::from(WORKGROUP_SIZE) / threads_each, ..self }
    }

    /// Chooses the row groups for pieces of at most `piece_length` terms in all, with room for `most_partials`.
    pub fn choose(terms: &Terms, budget: ThreadBudget, piece_length: u64, most_partials: u64) -> Self {
        let (space, in_rows) = (&terms.space, terms.lie_in_rows());
        let config = ReduceConfig::widest(terms, budget.copies);
        let row_groups = Self::new(config, terms.term_axes);

        // Long loops repay the merging, but must leave enough threads to keep a GPU busy.
        let (vectors, at_once) = (row_groups.vectors(space), u64::from(config.vectors_at_once));
        let terms_in_iteration = u64::from(config.term_width) * at_once;
        let most_terms = (budget.terms_in_all / config.result_width).min(budget.terms_for_result);
        let most_iterations = (u64::from(most_terms) / terms_in_iteration).max(1);
        let in_iteration = REDUCTION_THREADS * terms_in_iteration * u64::from(config.result_width);
        let iterations = (space.len().min(piece_length) / in_iteration).clamp(1, most_iterations);
        let (wanted, size) = (vectors.div_ceil(iterations * at_once), u64::from(WORKGROUP_SIZE));
        let mut row_groups = row_groups.with_threads(if in_rows {
            let neighbours = FEWEST_NEIGHBOURS.min(vectors.div_ceil(2 * u64::from(VECTORS_AT_ONCE)));
            wanted.max(neighbours).next_power_of_two().min(size)
        } else {
            wanted.min(size / row_groups.slots(space).min(FEWEST_ROW_GROUPS_IN_COLUMNS))
        });

        let iterations_in_one_part = vectors.div_ceil(row_groups.threads_each * at_once);
        // Terms that one dispatch can take should not need several for want of room for their partial results.
        let most_parts = (most_partials / row_groups.results(space)).clamp(1, MOST_PARTS);
        let fewest = if space.len() <= piece_length { iterations_in_one_part.div_ceil(most_parts) } else { 0 };
        let iterations = iterations.max(fewest).min(most_iterations);
        let is_one_part = iterations_in_one_part <= LONGEST_LONE_LOOP.max(2 * iterations).min(most_iterations);
        // Parts of equal length end together, so that the GPU does not wait for a few long ones.
        let parts = if is_one_part { 1 } else { iterations_in_one_part.div_ceil(iterations) };
        row_groups.vectors_in_part = row_groups.threads_each * at_once * iterations_in_one_part.div_ceil(parts);
        row_groups.config.fit_to(vectors.div_ceil(row_groups.threads_each));
        row_groups
    }

    /// Row groups whose kernel serves every shape and layout. It loads single elements, and is cooperative whatever the
    /// length, which takes two threads.
    fn for_any_shape(term_axes: usize, are_compact: bool, threads: u64, at_once: u32, vectors_in_part: u64) -> Self {
        let config =
            ReduceConfig { is_cooperative: true, are_compact, vectors_at_once: at_once, ..ReduceConfig::PLAIN };
        let threads = threads.next_power_of_two().clamp(2, WORKGROUP_SIZE.into());
        Self { config, vectors_in_part, is_generic: true, ..Self::new(config, term_axes).with_threads(threads) }
    }

    /// The row groups of a generic kernel. A result has as many threads as it can use, since a small reduction waits
    /// for its longest loop and not for memory.
    pub fn generic(&Terms { ref space, term_axes }: &Terms, budget: ThreadBudget) -> Self {
        let (terms, at_once) = (space.extents[..term_axes].iter().product::<u64>(), u64::from(TERMS_AT_ONCE));
        let generic = Self::for_any_shape(term_axes, true, terms.div_ceil(at_once), TERMS_AT_ONCE, 0);
        let most_iterations = u64::from(budget.terms_in_all.min(budget.terms_for_result)) / at_once;
        let in_iteration = generic.threads_each * at_once;
        let iterations = terms.div_ceil(in_iteration).min(most_iterations.clamp(1, LONGEST_GENERIC_LOOP));
        Self { vectors_in_part: in_iteration * iterations, ..generic }
    }

    /// The row groups of a scan along axis 0, whose `threads` each take so many of a part's terms. A thread has one
    /// line, and takes up to `copies` terms at once; or any shape, if there is no such limit.
    pub fn for_scan(space: &Space, in_vectors: bool, copies: Option<u32>, (threads, terms_each): (u64, u64)) -> Self {
        let mut config = ReduceConfig { vectors_at_once: TERMS_AT_ONCE, ..ReduceConfig::PLAIN };
        if let Some(copies) = copies {
            let most = space.extents[0].next_power_of_two().min(1 << copies.max(TERMS_AT_ONCE).ilog2()) as u32;
            config.term_width = if in_vectors { width_along(space, 0).min(most) } else { 1 };
            (config.vectors_at_once, config.axes) = (most / config.term_width, (1, space.rank() as u32));
            config.are_compact = in_vectors;
        }
        let vectors_in_part = threads * terms_each / u64::from(config.term_width);
        Self { vectors_in_part, is_generic: copies.is_none(), ..Self::new(config, 1).with_threads(threads) }
    }

    /// The row groups of the kernel that merges each result's partial results, which lie along axis 0.
    pub fn for_partials(partials: &Space) -> Self {
        let parts = partials.extents[0];
        Self::for_any_shape(1, true, parts.div_ceil(VECTORS_AT_ONCE.into()), 1, parts)
    }

    /// The same for a kernel that can also go through the terms again, unless those of a result are too many for that.
    pub fn for_second_try(terms @ &Terms { ref space, term_axes }: &Terms, budget: ThreadBudget) -> Option<Self> {
        let count = space.extents[..term_axes].iter().product::<u64>();
        let fewest = count.div_ceil(LONGEST_SECOND_TRY.min(budget.terms_in_all.max(1).into()));
        let busy = (REDUCTION_THREADS / 2 / (space.len() / count)).min(count / u64::from(TERMS_AT_ONCE));
        (fewest <= WORKGROUP_SIZE.into())
            .then(|| Self::for_any_shape(term_axes, terms.lie_in_rows(), fewest.max(busy), 1, count))
    }

    /// The number of vectors of one result, and the number of slots, each as `(along the first axis, in all)`.
    fn counts(&self, space: &Space) -> [(u64, u64); 2] {
        let (terms, results) = space.extents.split_at(self.term_axes);
        let ReduceConfig { term_width, result_width, is_phased, .. } = self.config;
        let phase = if is_phased { u64::from(term_width) - 1 } else { 0 };
        [(terms, term_width, phase), (results, result_width, 0)].map(|(extents, vector_width, phase)| {
            let in_row = extents.first().map_or(1, |extent| (phase + extent).div_ceil(vector_width.into()));
            (in_row, in_row * extents.iter().skip(1).product::<u64>())
        })
    }

    pub fn vectors(&self, space: &Space) -> u64 {
        self.counts(space)[0].1
    }

    pub(super) fn slots(&self, space: &Space) -> u64 {
        self.counts(space)[1].1
    }

    pub fn results(&self, space: &Space) -> u64 {
        space.extents[self.term_axes..].iter().product()
    }

    /// The number of row groups in a workgroup. So many results never take more than one workgroup for each part.
    pub fn per_workgroup(&self) -> u64 {
        self.per_workgroup
    }

    pub fn workgroups_in_part(&self, space: &Space) -> u64 {
        self.slots(space).div_ceil(self.per_workgroup)
    }

    pub fn parts(&self, space: &Space) -> u64 {
        self.vectors(space).div_ceil(self.vectors_in_part)
    }

    /// How a thread accesses each operand of a piece.
    pub fn access(&self, piece: &Space) -> SmallVec<[Access; 8]> {
        let ReduceConfig { term_width, result_width, is_phased, .. } = self.config;
        let (vector_width, axis) = (term_width * result_width, if result_width > 1 { self.term_axes } else { 0 });
        let is_in_step = |operand: &Footprint| {
            let reference = is_phased.then(|| &piece.operands[0]);
            operand.size * vector_width >= 4 && piece.is_in_step(operand, reference, axis, vector_width)
        };
        let has_vectors =
            |output: &Footprint| output.strides[0] != 0 && output.strides[axis] == 1 && is_in_step(output);
        // Outputs in one storage share a binding, and so the size of what they store at once.
        let all_alike = |output: &Footprint, passes: &dyn Fn(&Footprint) -> bool| {
            piece
                .outputs()
                .filter(|other| other.storage == output.storage)
                .all(|it| it.size == output.size && passes(it))
        };
        let fills_vectors = |output: &Footprint| {
            let is_whole = !is_phased && piece.extents[axis].is_multiple_of(vector_width.into());
            is_whole && has_vectors(output) && piece.has_whole_vectors(output)
        };
        let access = |operand: &Footprint| match operand.strides[axis] {
            _ if vector_width == 1 => Access::Scattered,
            _ if operand.is_output() && all_alike(operand, &fills_vectors) => Access::Aligned,
            _ if operand.is_output() && is_phased && operand.size < 4 && has_vectors(operand) => Access::Shifted,
            _ if operand.is_output() => Access::Scattered,
            0 => Access::Repeated,
            1 if operand.role == Role::Input && is_in_step(operand) && piece.has_whole_vectors(operand) => {
                Access::Aligned
            }
            1 => Access::Shifted,
            _ => Access::Scattered,
        };
        piece.operands.iter().map(access).collect()
    }

    /// A bit for each operand that may move along a reduced axis.
    pub fn moving(&self, piece: &Space) -> u32 {
        piece.operand_bits(|operand| self.is_generic || operand.strides[..self.term_axes].iter().any(|&it| it != 0))
    }

    /// The grid for a piece, with the first of its `Arguments`. `None` if no grid can hold it.
    pub fn grid(&self, piece: &Space, per_axis: u32) -> Option<Grid> {
        let [(vectors_in_row, vectors), (slots_in_row, slots)] = self.counts(piece);
        let (parts, workgroups_in_part) = (self.parts(piece), self.workgroups_in_part(piece));
        let line = if self.config.are_compact { self.threads_each } else { self.per_workgroup };
        let arguments = [
            ("term_axes", self.term_axes as u64),
            ("vectors", vectors),
            ("vectors_in_row", vectors_in_row),
            ("vectors_in_part", self.vectors_in_part),
            ("parts", parts),
            ("slots", slots),
            ("slots_in_row", slots_in_row),
            ("row_group_size", self.threads_each),
            ("row_groups_per_workgroup", self.per_workgroup),
            ("workgroups_in_part", workgroups_in_part),
            ("line_inverse", (1u64 << INVERSE_BITS).div_ceil(line)),
        ];
        let arguments = arguments.into_iter().map(|(name, value)| (name, value as u32)).collect();
        Some(Grid { groups: Grid::line(parts * workgroups_in_part, per_axis)?, arguments })
    }

    /// Cuts off kept indices, until the result fits a page and there are at most `most_results`. A block whose inputs
    /// lie across pages is cut too, unless that would part one result's terms.
    pub fn block_cut(&self, space: &Space, page_bytes: u64, most_results: u64) -> Option<Cut> {
        let page_cut = space.page_cut(page_bytes).filter(|&(axis, _)| axis >= self.term_axes);
        page_cut.or_else(|| space.cut_among(self.term_axes..space.rank(), self.results(space), most_results))
    }

    /// Cuts a block until each input fits a page, and there are at most `most_parts`.
    pub fn piece_cut(&self, space: &Space, page_bytes: u64, most_parts: u64) -> Option<Cut> {
        let by_vectors = || {
            let (axis, at) =
                space.cut_among(0..self.term_axes, self.vectors(space), most_parts * self.vectors_in_part)?;
            // Along axis 0, `at` counts vectors.
            let vectors_fit = 1 << (most_parts * self.vectors_in_part).ilog2();
            Some((axis, if axis == 0 { vectors_fit * u64::from(self.config.term_width) } else { at }))
        };
        space.page_cut(page_bytes).or_else(by_vectors)
    }
}

/// The number of neighbours along an axis that a thread loads at once: 1, or at least four.
fn width_along(space: &Space, axis: usize) -> u32 {
    let (extent, main_input) = (space.extents[axis], &space.operands[largest_input(space)]);
    if main_input.strides[axis].abs() > 1 || extent < 3 || (axis > 0 && extent < 16 && !extent.is_multiple_of(4)) {
        return 1;
    }
    let moving = space.operands.iter().filter(|operand| operand.has_memory() && operand.strides[axis] != 0);
    let filling = BYTES_PER_THREAD / moving.map(|operand| operand.size).max().unwrap_or(4);
    filling.min(extent.min(BYTES_PER_THREAD.into()).next_power_of_two() as u32).max(VEC4_WIDTH)
}
