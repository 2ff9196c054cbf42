//! Dispatches a kernel with reductions, which `schedule/reduce.rs` plans.
//!
//! The results are cut into blocks. Most blocks take one dispatch. If a block's terms need several parts, or lie in
//! several pages, each part's accumulators are stored as a partial result instead, piece after piece, and a last
//! dispatch merges those and runs the epilogue. If a float sum turns out to be in doubt, that dispatch goes through its
//! terms again. Where those are too many for one workgroup, two more dispatches come before it: one finds the results
//! that are in doubt, and one adds their terms exactly.

use std::sync::Arc;

use super::elementwise;
use crate::graph::Body;
use crate::launch::{Dispatch, Launch};
use crate::plan::{BufferView, Footprint, Role, RowGroups, Space, Strided, Traversal};
use crate::schedule::{ACCUMULATOR_WORK, Job};
use crate::shader::{Accumulator, Elementwise, KernelKey, Params, Part, Phase, Program, Reduce, Uniform};
use crate::types::tuning::MOST_PARTS;
use crate::types::{Layout, Result, Shape};

/// What the dispatches of one phase share.
struct PhasePlan<'a> {
    phase: Phase,
    job: &'a Job,
    row_groups: RowGroups,
    program: Arc<Program>,
    scalars: Vec<Uniform>,
    /// The view of each operand but the terms' places.
    views: Vec<&'a BufferView>,
    work_each: u64,
    /// Whether partial results are merged with those that the output holds.
    continues: bool,
    /// The partial results that there are to merge for each result.
    merged_parts: u64,
}

/// Runs a program that uses reductions on their own rows, in pieces of whole rows.
pub fn rows(launcher: &mut impl Launch<View = BufferView>, body: &Body, job: &Job) -> Result<()> {
    let plan = PhasePlan::of_body(Phase::Rows { for_terms: job.for_terms }, body, job);
    plan.space().pieces(job.page_bytes, job.most_in_rows()).try_for_each(|piece| plan.dispatch(launcher, piece))
}

/// Runs a program that stores an element for each result.
pub fn results(
    launcher: &mut impl Launch<View = BufferView>,
    body: &Body,
    job: &Job,
    partials: Option<&BufferView>,
) -> Result<()> {
    let (whole, row_groups) = (PhasePlan::of_body(Phase::Whole, body, job), &job.row_groups);
    let most_shares = job.most_shares();
    // A block has as many results as a dispatch can do one part of.
    let cut = |block: &Space| {
        let fitting = most_shares.min(job.most_groups * row_groups.per_workgroup()).max(1);
        let most_results = if job.is_one_dispatch(block) { fitting } else { fitting.min(job.most_partials) };
        row_groups.block_cut(block, job.page_bytes, most_results)
    };
    for block in whole.space().cut_by(cut) {
        let Some(partials) = partials.filter(|_| !job.is_one_dispatch(&block)) else {
            whole.dispatch(launcher, block)?;
            continue;
        };
        let parts = row_groups
            .parts(&block)
            .min(MOST_PARTS)
            .min(job.most_partials.min(most_shares) / row_groups.results(&block))
            .min(job.most_groups / row_groups.workgroups_in_part(&block));
        whole.through_partials(launcher, &block, parts.max(1), partials)?;
    }
    Ok(())
}

impl<'a> PhasePlan<'a> {
    fn of_body(phase: Phase, body: &'a Body, job: &'a Job) -> Self {
        let (program, scalars) = (Arc::new(body.program.clone()), body.scalars.to_vec());
        let (views, work_each) = (body.outputs.iter().chain(&body.inputs).collect(), job.work_each);
        Self {
            phase,
            job,
            row_groups: job.row_groups,
            program,
            scalars,
            views,
            work_each,
            continues: false,
            merged_parts: 0,
        }
    }

    /// All the terms, in the buffers that the schedule has chosen.
    fn space(&self) -> Space {
        let mut space = self.job.terms.space.clone();
        space.operands.iter_mut().zip(&self.views).for_each(|(operand, view)| operand.storage = view.buffer);
        space
    }

    /// The plan for a part of the program, with the operands of `block` for that part's inputs.
    fn of_part(&self, phase: Phase, Part { program, inputs, scalars }: Part, block: &Space) -> (Self, Vec<Footprint>) {
        let numbers = || inputs.iter().map(|input| self.program.outputs.len() + input);
        let scalars = scalars.into_iter().map(|scalar| self.scalars[scalar]).collect();
        let (program, views) = (Arc::new(program), numbers().map(|number| self.views[number]).collect());
        let operands = numbers().map(|number| block.operands[number].clone()).collect();
        (Self { phase, program, scalars, views, ..*self }, operands)
    }

    fn through_partials(
        &self,
        launcher: &mut impl Launch<View = BufferView>,
        block: &Space,
        parts: u64,
        partials: &'a BufferView,
    ) -> Result<()> {
        let Job { ref row_groups, page_bytes, partial_bytes, .. } = *self.job;
        let (term_axes, outputs) = (self.job.terms.term_axes, self.program.outputs.len());
        // A result's partial results are neighbours, and the results follow each other as the block has them.
        let shape: Shape = block.extents[term_axes..].iter().rev().chain([&parts]).map(|&it| it as usize).collect();
        let layout = Layout::contiguous(&shape);
        // One that is larger than a page is alone in its buffer, which has no pages.
        let size = partial_bytes.min(page_bytes as usize);
        let stored = Footprint::new(&layout, shape.len(), size, partials.buffer, partials.capacity);

        // To the prologue, the first part's partial results stand in for the results. It adds its own part's number.
        let has_long = self.job.second_try.is_none();
        let (mut prologue, inputs) = self.of_part(Phase::Partials { has_long }, self.program.prologue(), block);
        let mut firsts = stored.clone().into_output();
        firsts.strides.remove(0);
        firsts.strides.insert_many(0, std::iter::repeat_n(0, term_axes));
        let places = block.operands.get(self.views.len()).cloned();
        let terms = Space {
            extents: block.extents.clone(),
            operands: [firsts.clone()].into_iter().chain(inputs).chain(places).collect(),
        };
        prologue.views.insert(0, partials);
        prologue.continues = row_groups.piece_cut(&terms, page_bytes, parts).is_some();
        if prologue.continues {
            let words = Layout::contiguous(&[layout.len() * partial_bytes / 4]);
            elementwise::fill(launcher, &partials.with_layout(words), 0)?;
        }
        let mut take_terms = |launcher: &mut _, phase| {
            prologue.phase = phase;
            let mut pieces = terms.clone().cut_by(|space| row_groups.piece_cut(space, page_bytes, parts));
            pieces.try_for_each(|piece| prologue.dispatch(launcher, piece))
        };
        take_terms(launcher, Phase::Partials { has_long })?;
        if let Some(row_groups) = self.job.second_try {
            let (mut both, views) = (block.clone(), [&self.views[..], &[partials]].concat());
            both.operands.truncate(self.views.len());
            both.operands.push(Footprint { role: Role::Input, ..firsts });
            let (phase, program, scalars) =
                (Phase::Merge { has_long }, Arc::clone(&self.program), self.scalars.clone());
            return Self { phase, row_groups, program, scalars, views, merged_parts: parts, ..*self }
                .dispatch(launcher, both);
        }
        if self.program.may_doubt() {
            let reductions = self.program.epilogue().program.prologue();
            let (mut check, _) = self.of_part(Phase::Check, reductions, block);
            check.views.push(partials);
            check.merge(launcher, Space::new(&shape, [stored.clone().into_output()]))?;
            take_terms(launcher, Phase::Exact)?;
        }

        // To the epilogue, the parts are the one reduced axis.
        let (mut epilogue, inputs) = self.of_part(Phase::Merge { has_long }, self.program.epilogue(), block);
        let mut merged = Space::new(&shape, block.operands[..outputs].iter().cloned().chain(inputs));
        merged.operands.iter_mut().for_each(|operand| drop(operand.strides.drain(1..term_axes)));
        merged.operands.push(stored);
        epilogue.views = [&self.views[..outputs], &epilogue.views, &[partials]].concat();
        epilogue.merge(launcher, merged)
    }

    /// Runs a phase whose terms are partial results, along axis 0.
    fn merge(mut self, launcher: &mut impl Launch<View = BufferView>, partials: Space) -> Result<()> {
        let (&Job { page_bytes, most_groups, .. }, mergers) = (self.job, RowGroups::for_partials(&partials));
        self.work_each = ACCUMULATOR_WORK + u64::from(self.program.cost()) / partials.extents[0];
        // A grid may hold fewer of these row groups than of those that took the terms.
        (self.row_groups, self.merged_parts) = (mergers, partials.extents[0]);
        let mut pieces =
            partials.cut_by(|space| mergers.block_cut(space, page_bytes, most_groups * mergers.per_workgroup()));
        pieces.try_for_each(|piece| self.dispatch(launcher, piece))
    }

    fn dispatch(&self, launcher: &mut impl Launch<View = BufferView>, mut piece: Space) -> Result<()> {
        let Self { phase, job: &Job { page_bytes, is_rolled, count, .. }, ref row_groups, ref program, .. } = *self;
        let kernel = Reduce::new(program, row_groups, &piece, launcher.target(), is_rolled && !phase.merges(), phase);
        let scalars = elementwise::rebase_counts(program, &mut piece, &self.scalars);
        let pages = elementwise::pages(self.views.iter().copied(), &piece, &piece.placements(page_bytes), page_bytes);
        let place_high = piece.operands.get(self.views.len()).map_or(0, |places| places.offset >> 32);
        let mut grid =
            row_groups.grid(&piece, launcher.per_axis()).ok_or_else(|| launcher.too_many_threads(piece.len()))?;
        grid.arguments.extend(Accumulator::arguments(place_high as u32, self.continues, count, self.merged_parts));
        let arguments = &Elementwise::arguments(&grid, &scalars);
        let (params, work) = (
            Params { arguments, scalars: &scalars, groups: grid.groups, space: &piece, page_bytes },
            piece.len() * self.work_each,
        );
        launcher.launch(
            KernelKey::Reduce(kernel),
            Traversal::Flat,
            &Dispatch { params, pages: &pages, grid_offset: None, work },
        )
    }
}
