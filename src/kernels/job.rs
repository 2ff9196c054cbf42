//! What the dispatches of a program with reductions share, for [`reduce`](super::reduce) and
//! [`rowwise`](super::rowwise).

use std::sync::Arc;

use smallvec::SmallVec;

use super::elementwise;
use crate::launch::{Launcher, View};
use crate::plan::{Footprint, RowGroups, Space, Terms, ThreadBudget, Traversal, VEC4_WIDTH};
use crate::runtime::Dispatch;
use crate::shader::{Accumulator, Elementwise, KernelKey, MOST_THREAD_TERMS, OutputKind, Params, Program, Reduce};
use crate::types::tuning::{LONGEST_LOOP, WORK_PER_BYTE};
use crate::types::{AxisSet, Result};

/// The work of merging an accumulator within a workgroup, or of finalising it.
const ACCUMULATOR_WORK: u64 = 500;
/// The most terms in a dispatch, which counts them in 32 bits.
const MOST_AT_ONCE: u64 = 1 << 31;

/// A program whose reductions are along `axes` of `shape`, with all that it reads.
pub struct Reducible<'a> {
    pub program: Arc<Program>,
    pub scalars: &'a [u64],
    pub inputs: &'a [View],
    pub shape: &'a [usize],
    pub axes: AxisSet,
}

impl Reducible<'_> {
    /// The number of terms of each result.
    pub(super) fn count(&self) -> usize {
        self.axes.only_in(self.shape).iter().product()
    }

    /// The program's space, with the operands in a kernel's order.
    pub(super) fn space(&self, output: Footprint) -> Space {
        let inputs = self.inputs.iter().map(|input| input.footprint(self.shape.len()));
        let mut space = Space::new(self.shape, [output.into_output()].into_iter().chain(inputs));
        self.program.assign_roles(&mut space);
        space
    }
}

pub(super) struct Job<'a> {
    source: &'a Reducible<'a>,
    pub row_groups: RowGroups,
    /// The most terms and workgroups in one dispatch.
    pub most_terms: u64,
    pub most_groups: u64,
    pub page_bytes: u64,
    is_rolled: bool,
    work_each: u64,
}

impl<'a> Job<'a> {
    /// Plans a job in which a thread goes through its terms `passes` times.
    pub fn new(
        launcher: &Launcher,
        source: &'a Reducible<'a>,
        terms: &Terms,
        passes: u32,
        preferred_terms: u32,
    ) -> Self {
        let (cost, sizes) = (source.program.cost(), || source.inputs.iter().map(|input| input.dtype().size() as u64));
        let term_cost =
            cost.in_quads + source.program.accumulators().map(|(_, accumulator)| accumulator.cost()).sum::<u32>();
        let finishing = ACCUMULATOR_WORK * u64::from(VEC4_WIDTH) / source.count().max(VEC4_WIDTH as usize) as u64;
        let work_each = u64::from(passes) * (u64::from(term_cost) + WORK_PER_BYTE * sizes().sum::<u64>() + finishing);
        let most_terms = (launcher.dispatch_work / work_each).clamp(1, MOST_AT_ONCE);
        // Beside the steps' loops there are the pass's, the accumulator's and one over the reduced axes.
        let loops_in_steps: u32 = source.program.steps.iter().map(|step| step.op.most_loops(step.dtype)).sum();
        let loops_for_term = loops_in_steps + 4 + terms.term_axes as u32;
        let budget = ThreadBudget {
            // Each pass has only some of the steps.
            copies: launcher.unroll_budget / term_cost.div_ceil(passes),
            terms_in_all: LONGEST_LOOP / (passes * loops_for_term),
            terms_for_result: MOST_THREAD_TERMS,
            preferred_terms,
        };
        let in_page = sizes().max().map_or(most_terms, |size| launcher.page_bytes() / size);
        Self {
            source,
            row_groups: RowGroups::choose(terms, budget, most_terms.min(in_page)),
            most_terms,
            most_groups: u64::from(launcher.per_axis()).pow(2),
            page_bytes: launcher.page_bytes(),
            is_rolled: cost.plain * VEC4_WIDTH > 2 * launcher.unroll_budget,
            work_each,
        }
    }

    /// Runs the program on a piece. With `continues`, partial results are merged with those that the output holds.
    pub fn take_terms(
        &self,
        launcher: &mut Launcher,
        mut piece: Space,
        output: &View,
        output_kind: OutputKind,
        continues: bool,
    ) -> Result<()> {
        let Reducible { program, scalars, inputs, .. } = self.source;
        let kernel = Reduce::of_terms(program, &self.row_groups, &piece, self.page_bytes, self.is_rolled, output_kind);
        let views: SmallVec<[_; 8]> = [output].into_iter().chain(*inputs).collect();
        let scalars = elementwise::rebase_counts(program, &mut piece, scalars);
        let work = piece.len() * self.work_each;
        self.dispatch(
            launcher,
            Launch {
                kernel,
                row_groups: &self.row_groups,
                piece: &piece,
                views: &views,
                scalars: &scalars,
                continues,
                work,
            },
        )
    }

    /// Finalises each result of a piece from its partial results.
    pub fn merge_partials(
        &self,
        launcher: &mut Launcher,
        accumulator: Accumulator,
        row_groups: &RowGroups,
        piece: &Space,
        views: &[&View],
    ) -> Result<()> {
        let (kernel, work) = (Reduce::of_partials(accumulator, row_groups), piece.len() * ACCUMULATOR_WORK);
        self.dispatch(launcher, Launch { kernel, row_groups, piece, views, scalars: &[], continues: false, work })
    }

    fn dispatch(
        &self,
        launcher: &mut Launcher,
        Launch { kernel, row_groups, piece, views, scalars, continues, work }: Launch<'_>,
    ) -> Result<()> {
        let page_bytes = self.page_bytes;
        let pages = elementwise::pages(views.iter().copied(), piece, &piece.placements(page_bytes), page_bytes);
        // The terms' places are the one operand that has no view.
        let place_high = piece.operands.get(views.len()).map_or(0, |places| places.offset >> 32);
        let mut grid =
            row_groups.grid(piece, launcher.per_axis()).ok_or_else(|| launcher.too_many_threads(piece.len()))?;
        grid.arguments.extend(Accumulator::arguments(place_high as u32, continues, self.source.count() as u64));
        let params = Params {
            arguments: &Elementwise::arguments(&grid, scalars),
            groups: grid.groups,
            space: piece,
            page_bytes,
        };
        launcher.launch(
            KernelKey::Reduce(kernel),
            Traversal::Flat,
            &Dispatch { params, pages: &pages, grid_offset: None, work },
        )
    }
}

struct Launch<'a> {
    kernel: Reduce,
    row_groups: &'a RowGroups,
    piece: &'a Space,
    views: &'a [&'a View],
    scalars: &'a [u64],
    continues: bool,
    work: u64,
}
