//! A reduction of what a program computes. `plan/row_groups.rs` says how threads share the terms.
//!
//! The results are cut into blocks. Most blocks take one dispatch. If a block's terms need several parts, or lie in
//! several pages, each part's accumulator is stored as a partial result instead, piece after piece, and a last dispatch
//! merges those.

use half::{bf16, f16};

use super::elementwise;
use super::job::{Job, Reducible};
use crate::launch::{Launcher, View};
use crate::plan::{Footprint, Role, RowGroups, Space, Terms};
use crate::shader::{Accumulator, MOST_TERMS, OutputKind};
use crate::types::tuning::{INPUT_PER_PARTIAL_BYTE, MOST_PARTIALS, MOST_PARTS, SMALL_PARTIAL_BYTES};
use crate::types::{DType, Layout, ReduceOp, Result, Shape};

/// Runs a program whose last step is its one reduction. The result is a new row-major view of `shape`, which is not
/// empty.
pub fn run(launcher: &mut Launcher, accumulator: Accumulator, source: &Reducible<'_>, shape: &[usize]) -> Result<View> {
    if source.count() == 0 {
        return elementwise::filled(launcher, shape, accumulator.result_type(), result_of_nothing(accumulator));
    }
    launcher.check_limit("terms for one result", source.count(), MOST_TERMS)?;
    let (result, rank) = (launcher.allocate(shape, accumulator.result_type())?, source.shape.len());
    let mut space =
        source.space(result.with_layout(Layout::contiguous(&source.axes.reduced_in(source.shape))).footprint(rank));
    if accumulator.op.gives_a_place() {
        let places = Layout::contiguous(&source.axes.only_in(source.shape));
        space.operands.push(Footprint { role: Role::Index, ..Footprint::new(&places, rank, DType::U32.size(), 0, 0) });
    }
    let terms = Terms::arrange(space);
    let blocks = Blocks::new(launcher, accumulator, source, &terms);
    for block in terms.space.cut_by(|space| blocks.cut(space)) {
        if blocks.is_one_dispatch(&block) {
            blocks.job.take_terms(launcher, block, &result, OutputKind::Results, false)?;
        } else {
            blocks.through_partials(launcher, block, &result)?;
        }
    }
    Ok(result)
}

fn result_of_nothing(accumulator: Accumulator) -> u64 {
    match (accumulator.op, accumulator.result_type()) {
        (ReduceOp::All, _) => 1,
        (ReduceOp::Mean, DType::F16) => f16::NAN.to_bits().into(),
        (ReduceOp::Mean, DType::BF16) => bf16::NAN.to_bits().into(),
        (ReduceOp::Mean, DType::F32) => f32::NAN.to_bits().into(),
        (ReduceOp::Mean, _) => f64::NAN.to_bits(),
        _ => 0,
    }
}

struct Blocks<'a> {
    job: Job<'a>,
    accumulator: Accumulator,
    term_axes: usize,
    /// The most parts, of all results together, that a dispatch has time for.
    most_shares: u64,
    most_partials: u64,
}

impl<'a> Blocks<'a> {
    fn new(launcher: &Launcher, accumulator: Accumulator, source: &'a Reducible<'a>, terms: &Terms) -> Self {
        let job = Job::new(launcher, source, terms, 1, u32::MAX);
        let terms_in_part = job.row_groups.vectors_in_part * u64::from(job.row_groups.config.term_width);
        let most_shares = job.most_terms / terms_in_part.min(source.count() as u64);
        let bytes = |input: &View| (input.layout().without_broadcast().len() * input.dtype().size()) as u64;
        let input_bytes = source.inputs.iter().map(bytes).fold(0, u64::saturating_add);
        let room = (input_bytes / INPUT_PER_PARTIAL_BYTE).max(SMALL_PARTIAL_BYTES).min(job.page_bytes);
        let most_partials = MOST_PARTIALS.min(room / accumulator.partial_bytes() as u64);
        Self { job, accumulator, term_axes: terms.term_axes, most_shares, most_partials }
    }

    fn is_one_dispatch(&self, block: &Space) -> bool {
        self.job.row_groups.parts(block) == 1 && block.page_cut(self.job.page_bytes).is_none()
    }

    /// A block has as many results as a dispatch can do one part of.
    fn cut(&self, block: &Space) -> Option<(usize, u64)> {
        let fitting = self.most_shares.min(self.job.most_groups * self.job.row_groups.per_workgroup()).max(1);
        let most_results = if self.is_one_dispatch(block) { fitting } else { fitting.min(self.most_partials) };
        self.job.row_groups.block_cut(block, self.job.page_bytes, most_results)
    }

    fn through_partials(&self, launcher: &mut Launcher, mut block: Space, result: &View) -> Result<()> {
        let Job { ref row_groups, page_bytes, most_groups, .. } = self.job;
        let by_results = self.most_partials.min(self.most_shares) / row_groups.results(&block);
        let parts = row_groups
            .parts(&block)
            .min(MOST_PARTS)
            .min(by_results)
            .min(most_groups / row_groups.workgroups_in_part(&block))
            .max(1);

        // A result's partial results are neighbours, and the results follow each other as the block has them.
        let shape: Shape =
            block.extents[self.term_axes..].iter().rev().chain([&parts]).map(|&it| it as usize).collect();
        let (layout, bytes) = (Layout::contiguous(&shape), self.accumulator.partial_bytes());
        let (words, continues) =
            ([layout.len() * bytes / 4], row_groups.piece_cut(&block, page_bytes, parts).is_some());
        let partials = if continues {
            elementwise::filled(launcher, &words, DType::U32, 0)
        } else {
            launcher.allocate(&words, DType::U32)
        }?;
        let Footprint { storage, capacity, .. } = partials.footprint(1);
        let stored = Footprint::new(&layout, shape.len(), bytes, storage, capacity);

        // To the block, the first part's partial results stand in for the results. The kernel adds its own part's
        // number.
        let mut firsts = stored.clone().into_output();
        firsts.strides.remove(0);
        firsts.strides.insert_many(0, std::iter::repeat_n(0, self.term_axes));
        let mut output = std::mem::replace(&mut block.operands[0], firsts);
        for piece in block.cut_by(|space| row_groups.piece_cut(space, page_bytes, parts)) {
            self.job.take_terms(launcher, piece, &partials, OutputKind::Partials, continues)?;
        }

        output.strides.drain(1..self.term_axes);
        let space = Space::new(&shape, [output, stored]);
        // A grid may hold fewer of these row groups than of those that took the terms.
        let mergers = RowGroups::for_partials(&space);
        let mut pieces =
            space.cut_by(|space| mergers.block_cut(space, page_bytes, most_groups * mergers.per_workgroup()));
        pieces.try_for_each(|piece| {
            self.job.merge_partials(launcher, self.accumulator, &mergers, &piece, &[result, &partials])
        })
    }
}
