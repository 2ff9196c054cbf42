//! Plans a kernel with reductions. `plan/row_groups.rs` says how threads share the terms.

use crate::graph::Body;
use crate::plan::{Footprint, Role, RowGroups, Space, Strided, Target, Terms, ThreadBudget, VEC4_WIDTH};
use crate::shader::{Accumulator, MOST_THREAD_TERMS, Program};
use crate::types::tuning::{
    HELD_UNROLLING, INPUT_PER_PARTIAL_BYTE, LARGE_PARTIAL_BYTES, LONGEST_LOOP, MOST_FUSED_REDUCTIONS, MOST_PARTIALS,
    MOST_PARTS, SMALL_PARTIAL_BYTES, WORK_PER_BYTE,
};
use crate::types::{DType, Layout};

/// The work of merging an accumulator within a workgroup, or of finalising it.
pub(crate) const ACCUMULATOR_WORK: u64 = 500;
/// The most terms in a dispatch, which counts them in 32 bits.
const MOST_AT_ONCE: u64 = 1 << 31;
/// Looking through more pieces than this would hold up the refusal of a result that is too large.
const MOST_PAGES: usize = 1 << 12;

/// What the dispatches of a kernel with reductions share.
pub(crate) struct Job {
    /// The operands are in the kernel's order. Their `storage` means nothing until the schedule runs.
    pub terms: Terms,
    pub row_groups: RowGroups,
    budget: ThreadBudget,
    /// The number of terms of each result.
    pub count: u64,
    /// The most terms and workgroups in one dispatch.
    pub most_terms: u64,
    pub most_groups: u64,
    /// How many partial results there is room for, and the size of each.
    pub most_partials: u64,
    pub partial_bytes: usize,
    pub page_bytes: u64,
    pub is_rolled: bool,
    pub work_each: u64,
    /// The row groups of the kernel that merges the partial results, if that goes through the terms again for a result
    /// in doubt. The terms then take one dispatch, and the partial results have no long accumulators.
    pub second_try: Option<RowGroups>,
    /// How many of the first outputs have an element for each term.
    pub for_terms: usize,
}

/// What a thread does for each of its terms.
struct Passes<'a> {
    count: u32,
    program: &'a Program,
    inputs: Vec<usize>,
}

impl Job {
    /// The plan of a kernel whose outputs have an element for each result.
    pub(super) fn for_results(body: &Body, target: &Target) -> Self {
        let (terms, prologue) = (Terms::arrange(space_of(body)), body.program.prologue());
        let passes = Passes { count: 1, program: &prologue.program, inputs: prologue.inputs };
        let short = Self::new(body, target, terms, &passes).with_partials(body, false, target);
        if !body.program.may_doubt() {
            return short;
        }
        match short.plan_second_try(body, target) {
            None => short.with_partials(body, true, target),
            second_try => Self { second_try, ..short },
        }
    }

    /// Makes room for partial results, and chooses row groups that suit that.
    fn with_partials(mut self, Body { program, inputs, .. }: &Body, has_long: bool, target: &Target) -> Self {
        let inputs = Vec::from_iter(program.prologue().inputs.into_iter().map(|input| &inputs[input]));
        let input_bytes = inputs.iter().map(|input| input.distinct_bytes()).fold(0, u64::saturating_add);
        let room = (input_bytes / INPUT_PER_PARTIAL_BYTE).clamp(SMALL_PARTIAL_BYTES, LARGE_PARTIAL_BYTES);
        self.partial_bytes = Accumulator::partial_bytes(&program.accumulator_list(), has_long);
        self.most_partials = (room.min(self.page_bytes) / self.partial_bytes as u64).clamp(1, MOST_PARTIALS);
        if self.terms.space.len() > target.generic_len {
            let in_page = inputs.iter().map(|input| self.page_bytes / input.dtype.size() as u64);
            let piece_length = in_page.fold(self.most_terms, u64::min);
            self.row_groups = RowGroups::choose(&self.terms, self.budget, piece_length, self.most_partials);
        }
        self
    }

    /// A second try needs all the terms in one dispatch, and a binding for the partial results beside all the others.
    fn plan_second_try(&self, Body { inputs, outputs, .. }: &Body, target: &Target) -> Option<RowGroups> {
        let (Self { terms: Terms { space, .. }, row_groups, .. }, operands) = (self, outputs.len() + inputs.len() + 1);
        let (mergers, parts) = (RowGroups::for_second_try(&self.terms, self.budget)?, row_groups.parts(space));
        let shares = parts.saturating_mul(row_groups.results(space));
        let fits = space.page_cut(self.page_bytes).is_none()
            && parts <= MOST_PARTS
            && shares <= self.most_partials.min(self.most_shares())
            && (parts * row_groups.workgroups_in_part(space)).max(mergers.workgroups_in_part(space))
                <= self.most_groups;
        (fits && operands <= target.bindings()).then_some(mergers)
    }

    /// The most parts, of all results together, that a dispatch has time for.
    pub fn most_shares(&self) -> u64 {
        let RowGroups { vectors_in_part, config, .. } = self.row_groups;
        self.most_terms / (vectors_in_part * u64::from(config.term_width)).min(self.count)
    }

    /// The plan of a kernel that reduces each row and then uses the results on that row, such as a softmax; if that can
    /// be done, and is likely to be the faster way. The first `for_terms` outputs have an element for each term.
    pub(super) fn for_rows(
        body @ Body { program, shape, axes, .. }: &Body,
        for_terms: usize,
        target: &Target,
    ) -> Option<Self> {
        let reductions = program.accumulators().count();
        if reductions > MOST_FUSED_REDUCTIONS {
            return None;
        }
        // The axes are arranged as for a reduction that reads the outputs too. Its result then gives way.
        let results = Footprint::new(&Layout::contiguous(&axes.reduced_in(shape)), shape.len(), 1, 0, 0);
        let mut space = space_of(body);
        space.operands[..for_terms].iter_mut().for_each(|output| output.role = Role::Input);
        space.operands.insert(0, results.into_output());
        let mut terms = Terms::arrange(space);
        terms.space.operands.remove(0);
        terms.space.operands[..for_terms].iter_mut().for_each(|output| output.role = Role::Output);
        let (count, inputs) = ((reductions + for_terms.min(1)) as u32, (0..body.inputs.len()).collect());
        let mut job = Self { for_terms, ..Self::new(body, target, terms, &Passes { count, program, inputs }) };
        if job.terms.space.len() > target.generic_len {
            job.row_groups =
                RowGroups::for_rows(&job.terms, job.budget, most_held(body, &job.terms, job.budget, target))?;
        }
        // Where a row is not held, later passes repeat the loads and the steps of earlier ones.
        if job.row_groups.config.held.is_none() {
            (job.work_each, job.most_terms) = (2 * job.work_each, job.most_terms.div_ceil(2));
        }
        job.has_whole_rows().then_some(job)
    }

    /// Whether each row has one row group, in one dispatch. The end of a page may not cut it.
    fn has_whole_rows(&self) -> bool {
        let Self { terms: Terms { space, term_axes }, row_groups, .. } = self;
        let is_whole = |(number, piece): (usize, Space)| {
            number < MOST_PAGES && piece.extents.starts_with(&space.extents[..*term_axes])
        };
        row_groups.parts(space) == 1
            && self.most_in_rows() > 0
            && space.clone().pieces(self.page_bytes, u64::MAX).enumerate().all(is_whole)
    }

    /// The plan of a generic kernel, with no room for partial results.
    fn new(body: &Body, target: &Target, terms: Terms, passes: &Passes<'_>) -> Self {
        let Passes { count: passes, program, ref inputs } = *passes;
        let accumulators = program.accumulator_list();
        let bytes_each: u64 = inputs.iter().map(|&input| body.inputs[input].dtype.size() as u64).sum();
        let count = body.axes.only_in(&body.shape).iter().product::<usize>() as u64;

        let taking: u32 = accumulators.iter().map(|accumulator| accumulator.cost()).sum();
        let term_work = program.work() + taking;
        let epilogue_cost = u64::from(body.program.cost() - program.cost());
        let finishing = ACCUMULATOR_WORK * u64::from(VEC4_WIDTH) / count.max(VEC4_WIDTH.into()) + epilogue_cost / count;
        let work_each = u64::from(term_work) + WORK_PER_BYTE * bytes_each + u64::from(passes) * finishing;
        let most_terms = (target.dispatch_work / work_each).clamp(1, MOST_AT_ONCE);

        // Beside the steps' own loops, a pass has one for itself, its slow path's, and one over the reduced axes. Each
        // accumulator has up to two more, and a long one takes a pass too. What follows the passes runs at most four
        // times in a thread, and has the other half of Mesa's cap.
        let once = if passes > 1 { program.row_steps() } else { Vec::new() };
        let loops_in_pass = program.most_loops(&once) + 1 + terms.term_axes as u32;
        let long = accumulators.iter().filter(|accumulator| accumulator.may_doubt()).count() as u32;
        let loops_in_accumulators: u32 = accumulators.iter().map(|accumulator| 2 + accumulator.long_loops()).sum();
        let loops_for_term = (passes + long) * loops_in_pass + loops_in_accumulators;
        let budget = ThreadBudget {
            // Each pass has only some of the steps. The fast path's shorter code would allow more copies, but their
            // inputs and terms all stay in registers until the guard.
            copies: target.unroll_budget / term_work.div_ceil(passes),
            terms_in_all: LONGEST_LOOP / loops_for_term,
            terms_for_result: MOST_THREAD_TERMS,
        };
        Self {
            row_groups: RowGroups::generic(&terms, budget),
            terms,
            budget,
            count,
            most_terms,
            most_groups: target.most_groups(),
            most_partials: 0,
            partial_bytes: 0,
            page_bytes: target.page_bytes(),
            is_rolled: program.unrolled_cost(target.features) * VEC4_WIDTH > 2 * target.unroll_budget,
            work_each,
            second_try: None,
            for_terms: 0,
        }
    }

    /// The most elements in a dispatch of whole rows.
    pub fn most_in_rows(&self) -> u64 {
        (self.most_terms / self.count).min(self.most_groups * self.row_groups.per_workgroup()) * self.count
    }

    /// Whether one dispatch can take all the terms of some results.
    pub fn is_one_dispatch(&self, block: &Space) -> bool {
        self.row_groups.parts(block) == 1 && block.page_cut(self.page_bytes).is_none()
    }

    /// The words that the partial results of any block take, unless no block has any.
    pub(super) fn partial_words(&self) -> Option<usize> {
        let Self { terms: Terms { space, .. }, row_groups, .. } = self;
        let blocks = space.clone().cut_by(|space| row_groups.block_cut(space, self.page_bytes, u64::MAX));
        let has_partials =
            blocks.enumerate().any(|(number, block)| number >= MOST_PAGES || !self.is_one_dispatch(&block));
        let partials = row_groups.results(space).saturating_mul(row_groups.parts(space).min(MOST_PARTS));
        has_partials.then(|| partials.min(self.most_partials) as usize * self.partial_bytes / 4)
    }
}

/// The operands are in the kernel's order.
fn space_of(Body { program, shape, axes, inputs, outputs, .. }: &Body) -> Space {
    let mut space = program.space(shape, outputs, inputs);
    if program.needs_places() {
        let places = Footprint::new(&Layout::contiguous(&axes.only_in(shape)), shape.len(), DType::U32.size(), 0, 0);
        space.operands.push(Footprint { role: Role::Index, ..places });
    }
    space
}

/// The most elements of its row that a thread can keep in registers. Each is also a copy of the code.
fn most_held(Body { program, outputs, .. }: &Body, terms: &Terms, budget: ThreadBudget, target: &Target) -> u32 {
    let row_steps = program.row_steps();
    let for_each_term = program.steps.iter().enumerate().filter(|(number, _)| !row_steps.contains(number));
    let taking = program.accumulators().map(|(_, accumulator)| accumulator.cost());
    let cost: u32 = for_each_term.map(|(_, step)| step.fast_cost(target.features)).chain(taking).sum();
    // The inputs of the reductions are loaded together, and 16-bit ones are widened as they are used.
    let loaded = program.prologue().inputs.into_iter().map(|input| &terms.space.operands[outputs.len() + input]);
    let bytes: u32 = loaded.filter(|input| input.has_memory() && input.strides[0] != 0).map(|input| input.size).sum();
    let widest = program.accumulators().map(|(_, accumulator)| accumulator.dtype.size() as u32).fold(4, u32::max);
    let by_registers = 4 * target.held_words / bytes.max(widest);
    (HELD_UNROLLING * target.unroll_budget / cost).min(by_registers).min(budget.terms_in_all)
}
