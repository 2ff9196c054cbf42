//! A program that reduces each row and then uses the results on that row, such as a softmax, in one kernel.
//!
//! A row group goes through its row once for each reduction, and once more to store. Only the first time does the row
//! have to come from memory, and there is one dispatch. The bits are those of running each reduction first, which is
//! what happens to rows that do not suit this.

use std::slice;

use super::job::{Job, Reducible};
use super::repays;
use crate::launch::{Launcher, View};
use crate::plan::{Access, Footprint, Role, Space, Terms, VEC4_WIDTH};
use crate::shader::{Accumulator, OutputKind};
use crate::types::tuning::{BYTES_IN_CACHE, LONGEST_FUSED_ROW, MOST_FUSED_REDUCTIONS, WIDE_TABLE_COST};
use crate::types::{Layout, Result};

/// Whether [`run`] can compute into `target`, or else into a new view, and is likely to be the faster way.
pub fn suits(launcher: &Launcher, source: &Reducible<'_>, target: Option<&View>) -> bool {
    let accumulators: Vec<_> = source.program.accumulators().map(|(_, accumulator)| accumulator).collect();
    let is_clobbered = |input: &View| target.is_some_and(|target| input.is_clobbered_by(target));
    if source.shape.contains(&0)
        || accumulators.len() > MOST_FUSED_REDUCTIONS
        || accumulators.iter().any(|accumulator| accumulator.op.gives_a_place())
        || !Accumulator::fit_together(&accumulators)
        || source.inputs.iter().any(is_clobbered)
        || gains_from_a_table(source)
    {
        return false;
    }
    let (rank, size) = (source.shape.len(), source.program.dtype(source.program.outputs[0]).size());
    let of_new_view = || Footprint::new(&Layout::contiguous(source.shape), rank, size, 0, u64::MAX);
    let (job, Terms { space, term_axes }, most) =
        plan(launcher, source, target.map_or_else(of_new_view, |it| it.footprint(rank)));
    let vector_width = job.row_groups.config.term_width;
    // Narrow elements that are not stored by whole vectors would each take an atomic.
    let stores_well = job.row_groups.access(&space)[0] == Access::Aligned || (vector_width == VEC4_WIDTH && size >= 4);
    let lies_along_rows = space.operands[0].strides[0].abs() == 1;
    let fits_one_row_group =
        job.row_groups.parts(&space) == 1 && most > 0 && source.count() * size <= LONGEST_FUSED_ROW;
    // A row that the end of a page cuts would be in two dispatches.
    let row = space.extents[..term_axes].to_vec();
    let has_whole_rows = |(number, piece): (usize, Space)| number < MOST_PAGES && piece.extents.starts_with(&row);
    stores_well
        && lies_along_rows
        && fits_one_row_group
        && space.pieces(job.page_bytes, u64::MAX).enumerate().all(has_whole_rows)
}

/// Whether separate kernels could look an expensive function of a narrow value up in a table, which saves more than
/// this kernel does.
fn gains_from_a_table(Reducible { program, shape, .. }: &Reducible<'_>) -> bool {
    let (elements, row_steps) = (shape.iter().product::<usize>(), program.row_steps());
    let for_each_term = program.steps.iter().enumerate().filter(|(number, _)| !row_steps.contains(number));
    let mut costs = for_each_term.filter(|(_, step)| step.dtype.is_half()).map(|(_, step)| step.op.cost(step.dtype));
    costs.any(|cost| repays(cost, WIDE_TABLE_COST, elements))
}

/// Looking through more pieces than this would hold up the refusal of a result that is too large.
const MOST_PAGES: usize = 1 << 12;

/// Runs the row-wise kernel. [`suits`] must have accepted the source.
pub fn run(launcher: &mut Launcher, source: &Reducible<'_>, output: &View) -> Result<()> {
    let (job, terms, most) = plan(launcher, source, output.footprint(source.shape.len()));
    launcher.each_piece(terms.space, most, slice::from_ref(output), |launcher, piece| {
        job.take_terms(launcher, piece, output, OutputKind::Elements, false)
    })
}

/// The job and its terms, with the most elements in a dispatch, which are whole rows.
fn plan<'a>(launcher: &Launcher, source: &'a Reducible<'a>, output: Footprint) -> (Job<'a>, Terms, u64) {
    // The axes are arranged as for a reduction, whose result then gives way to the output.
    let results =
        Footprint::new(&Layout::contiguous(&source.axes.reduced_in(source.shape)), source.shape.len(), 1, 0, 0);
    let preferred_terms = BYTES_IN_CACHE / output.size;
    let mut space = source.space(output);
    space.operands.insert(0, Footprint { role: Role::Index, ..results });
    let mut terms = Terms::arrange(space);
    terms.space.operands.remove(0);
    let job = Job::new(launcher, source, &terms, source.program.accumulators().count() as u32 + 1, preferred_terms);
    let rows = (job.most_terms / source.count() as u64).min(job.most_groups * job.row_groups.per_workgroup());
    (job, terms, rows * source.count() as u64)
}
