//! Plans a kernel with reductions. `plan/row_groups.rs` says how threads share the terms.

use crate::graph::Body;
use crate::plan::{Access, Footprint, Role, RowGroups, Space, Strided, Target, Terms, ThreadBudget, VEC4_WIDTH};
use crate::shader::{Accumulator, MOST_THREAD_TERMS, Program};
use crate::types::tuning::{
    BYTES_IN_CACHE, INPUT_PER_PARTIAL_BYTE, LONGEST_FUSED_ROW, LONGEST_LOOP, MOST_FUSED_REDUCTIONS, MOST_PARTIALS,
    MOST_PARTS, SMALL_PARTIAL_BYTES, WIDE_TABLE_COST, WORK_PER_BYTE,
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
}

/// What a thread does for each of its terms.
struct Passes<'a> {
    count: u32,
    program: &'a Program,
    inputs: Vec<usize>,
    preferred_terms: u32,
}

impl Job {
    /// The plan of a kernel whose outputs have an element for each result.
    pub(super) fn for_results(body: &Body, target: &Target) -> Self {
        let (mut space, prologue) =
            (body.program.space(&body.shape, &body.outputs, &body.inputs), body.program.prologue());
        if body.program.needs_places() {
            let places = Layout::contiguous(&body.axes.only_in(&body.shape));
            let places = Footprint::new(&places, body.shape.len(), DType::U32.size(), 0, 0);
            space.operands.push(Footprint { role: Role::Index, ..places });
        }
        let passes =
            Passes { count: 1, program: &prologue.program, inputs: prologue.inputs, preferred_terms: u32::MAX };
        Self::new(body, target, Terms::arrange(space), &passes)
    }

    /// The plan of a kernel that reduces each row and then uses the results on that row, such as a softmax; if that can
    /// be done, and is likely to be the faster way.
    ///
    /// A row group goes through its row once for each reduction, and once more to store. Only the first time does the
    /// row have to come from memory.
    pub(super) fn for_rows(body @ Body { program, shape, axes, .. }: &Body, target: &Target) -> Option<Self> {
        let accumulators = program.accumulator_list();
        if accumulators.len() > MOST_FUSED_REDUCTIONS
            || program.needs_places()
            || !Accumulator::fit_together(&accumulators)
            || gains_from_a_table(body, target)
        {
            return None;
        }
        // The axes are arranged as for a reduction that reads the output too. Its result then gives way.
        let results = Footprint::new(&Layout::contiguous(&axes.reduced_in(shape)), shape.len(), 1, 0, 0);
        let (mut space, size) =
            (program.space(shape, &body.outputs, &body.inputs), body.outputs[0].dtype.size() as u32);
        space.operands[0].role = Role::Input;
        space.operands.insert(0, results.into_output());
        let mut terms = Terms::arrange(space);
        terms.space.operands.remove(0);
        terms.space.operands[0].role = Role::Output;
        let (count, inputs) = (accumulators.len() as u32 + 1, (0..body.inputs.len()).collect());
        let job =
            Self::new(body, target, terms, &Passes { count, program, inputs, preferred_terms: BYTES_IN_CACHE / size });
        job.suits_rows().then_some(job)
    }

    fn suits_rows(&self) -> bool {
        let Self { terms: Terms { space, term_axes }, row_groups, .. } = self;
        let (output, vector_width) = (&space.operands[0], row_groups.config.term_width);
        // Narrow elements that are not stored by whole vectors would each take an atomic.
        let stores_well =
            row_groups.access(space)[0] == Access::Aligned || (vector_width == VEC4_WIDTH && output.size >= 4);
        let fits_one_row_group = row_groups.parts(space) == 1
            && self.most_in_rows() > 0
            && self.count * u64::from(output.size) <= LONGEST_FUSED_ROW as u64;
        // A row that the end of a page cuts would be in two dispatches.
        let has_whole_rows = |(number, piece): (usize, Space)| {
            number < MOST_PAGES && piece.extents.starts_with(&space.extents[..*term_axes])
        };
        (row_groups.is_generic || (stores_well && output.strides[0].abs() == 1))
            && fits_one_row_group
            && space.clone().pieces(self.page_bytes, u64::MAX).enumerate().all(has_whole_rows)
    }

    fn new(body: &Body, target: &Target, terms: Terms, passes: &Passes<'_>) -> Self {
        let Passes { count: passes, program, ref inputs, preferred_terms } = *passes;
        let (accumulators, page_bytes) = (program.accumulator_list(), target.page_bytes());
        let inputs = || inputs.iter().map(|&input| &body.inputs[input]);
        let sizes = || inputs().map(|input| input.dtype.size() as u64);
        let count = body.axes.only_in(&body.shape).iter().product::<usize>() as u64;

        let taking: u32 = accumulators.iter().map(|accumulator| accumulator.cost()).sum();
        let term_work = program.work() + taking;
        let epilogue_cost = u64::from(body.program.cost() - program.cost());
        let finishing = ACCUMULATOR_WORK * u64::from(VEC4_WIDTH) / count.max(VEC4_WIDTH.into()) + epilogue_cost / count;
        let work_each = u64::from(passes) * (u64::from(term_work) + WORK_PER_BYTE * sizes().sum::<u64>() + finishing);
        let most_terms = (target.dispatch_work / work_each).clamp(1, MOST_AT_ONCE);

        let input_bytes = inputs().map(Strided::distinct_bytes).fold(0, u64::saturating_add);
        let room = (input_bytes / INPUT_PER_PARTIAL_BYTE).max(SMALL_PARTIAL_BYTES).min(page_bytes);
        let partial_bytes = Accumulator::partial_bytes(&accumulators);
        let most_partials = MOST_PARTIALS.min(room / partial_bytes as u64);

        // Beside the steps' loops there are the pass's, the accumulators' and one over the reduced axes. The
        // epilogue runs at most four times in a thread, and has the other half of Mesa's cap.
        let loops_in_steps: u32 = program.steps.iter().map(|step| step.op.most_loops(step.dtype)).sum();
        let loops_for_term = loops_in_steps + 4 * (accumulators.len() as u32).div_ceil(passes) + terms.term_axes as u32;
        let budget = ThreadBudget {
            // Each pass has only some of the steps. The fast path's shorter code would allow more copies, but their
            // inputs and terms all stay in registers until the guard.
            copies: target.unroll_budget / term_work.div_ceil(passes),
            terms_in_all: LONGEST_LOOP / (passes * loops_for_term),
            terms_for_result: MOST_THREAD_TERMS,
            preferred_terms,
        };
        let in_page = sizes().max().map_or(most_terms, |size| page_bytes / size);
        // A kernel that makes several passes has no partial results to make room for.
        let room_for = if passes == 1 { most_partials } else { u64::MAX };
        let row_groups = match terms.space.len() <= target.generic_len {
            true => RowGroups::generic(&terms, budget),
            false => RowGroups::choose(&terms, budget, most_terms.min(in_page), room_for),
        };
        Self {
            row_groups,
            terms,
            count,
            most_terms,
            most_groups: u64::from(target.per_axis()).pow(2),
            most_partials,
            partial_bytes,
            page_bytes,
            is_rolled: program.unrolled_cost(target.features) * VEC4_WIDTH > 2 * target.unroll_budget,
            work_each,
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

/// Whether separate kernels could look an expensive function of a narrow value up in a table, which saves more than one
/// kernel for the rows does.
fn gains_from_a_table(Body { program, shape, .. }: &Body, target: &Target) -> bool {
    let (elements, row_steps) = (shape.iter().product::<usize>(), program.row_steps());
    let for_each_term = program.steps.iter().enumerate().filter(|(number, _)| !row_steps.contains(number));
    let mut steps = for_each_term.map(|(_, step)| step).filter(|step| step.dtype.is_half());
    steps.any(|step| step.fast_cost(target.features) >= WIDE_TABLE_COST && super::hoist::repays(step.cost(), elements))
}
