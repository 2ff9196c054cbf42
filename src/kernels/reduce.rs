//! A reduction of what a program computes. `plan/teams.rs` says how threads share the terms.
//!
//! The results are cut into blocks. Most blocks take one dispatch. If a block's terms need several parts, or lie in
//! several pages, each part's tally goes into a record instead, piece after piece, and a last dispatch merges those.

use std::sync::Arc;

use half::{bf16, f16};
use smallvec::SmallVec;

use super::elementwise;
use crate::launch::{Launcher, View};
use crate::plan::{Allowance, Footprint, Role, Space, Teams, Terms, Traversal, VECTOR_LANES};
use crate::runtime::Dispatch;
use crate::shader::{Elementwise, KernelKey, MOST_TERMS, MOST_THREAD_TERMS, Params, Program, Reduce, Tally};
use crate::types::tuning::{LONGEST_LOOP, MOST_PARTS, MOST_RECORDS, WORK_PER_BYTE};
use crate::types::{AxisSet, DType, Layout, ReduceOp, Result};

/// Merging a tally within a workgroup, or concluding it.
const TALLY_WORK: u64 = 500;
/// The most terms in a dispatch, which counts them in 32 bits.
const MOST_AT_ONCE: u64 = 1 << 31;

/// The operand of a reduction.
pub struct Source<'a> {
    /// Its last step is the reduction.
    pub program: Program,
    pub scalars: &'a [u64],
    pub inputs: &'a [View],
    pub shape: &'a [usize],
}

/// Reduces along `axes`, into a new row-major view of this shape, which is not empty.
pub fn run(launcher: &mut Launcher, tally: Tally, source: Source<'_>, axes: AxisSet, shape: &[usize]) -> Result<View> {
    let places = Layout::contiguous(&axes.only_in(source.shape));
    if places.len() == 0 {
        return elementwise::filled(launcher, shape, tally.result_type(), result_of_nothing(tally));
    }
    launcher.check_limit("terms for one result", places.len(), MOST_TERMS)?;
    let result = launcher.allocate(shape, tally.result_type())?;

    let rank = source.shape.len();
    let output = result.with_layout(Layout::contiguous(&axes.reduced_in(source.shape))).footprint(rank).into_output();
    let counting =
        tally.op.gives_a_place().then(|| Footprint { role: Role::Index, ..Footprint::new(&places, rank, 4, 0, 0) });
    let inputs = source.inputs.iter().map(|input| input.footprint(rank));
    let mut space = Space::new(source.shape, [output].into_iter().chain(inputs).chain(counting));
    source.program.assign_roles(&mut space);
    let terms = Terms::arrange(space);

    let job = Job::new(launcher, tally, source, &terms, places.len() as u64);
    let page_bytes = launcher.page_bytes();
    let blocks =
        terms.space.cut_by(|space| job.teams.block_cut(space, page_bytes, job.most_results(space, page_bytes)));
    for block in blocks {
        if job.is_one_dispatch(&block.space, page_bytes) {
            job.take_terms(launcher, block.space, &result, Delivery::Results)?;
        } else {
            job.through_records(launcher, block.space, &result)?;
        }
    }
    Ok(result)
}

fn result_of_nothing(tally: Tally) -> u64 {
    match (tally.op, tally.dtype) {
        (ReduceOp::All, _) => 1,
        (ReduceOp::Mean, DType::F16) => f16::NAN.to_bits().into(),
        (ReduceOp::Mean, DType::BF16) => bf16::NAN.to_bits().into(),
        (ReduceOp::Mean, DType::F32) => f32::NAN.to_bits().into(),
        (ReduceOp::Mean, _) => f64::NAN.to_bits(),
        _ => 0,
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Delivery {
    Results,
    NewRecords,
    /// Merged with what they hold.
    Records,
}

/// What all the dispatches of one reduction share.
struct Job<'a> {
    tally: Tally,
    program: Arc<Program>,
    scalars: &'a [u64],
    inputs: &'a [View],
    teams: Teams,
    term_axes: usize,
    /// The terms of each result.
    count: u64,
    is_rolled: bool,
    work_each: u64,
    /// The most terms in one dispatch.
    most: u64,
    most_groups: u64,
}

impl<'a> Job<'a> {
    fn new(launcher: &Launcher, tally: Tally, source: Source<'a>, terms: &Terms, count: u64) -> Self {
        let Source { program, scalars, inputs, .. } = source;
        let (cost, sizes) = (program.cost(), || inputs.iter().map(|input| input.dtype().size() as u64));
        let shares = count.div_ceil(VECTOR_LANES.into()).min(TALLY_WORK);
        let work_each =
            u64::from(cost.in_quads + tally.cost()) + WORK_PER_BYTE * sizes().sum::<u64>() + TALLY_WORK / shares;
        let most = (launcher.dispatch_work / work_each).clamp(1, MOST_AT_ONCE);
        // No step goes round a loop as often as it has instructions.
        let loops_each = cost.whole + 1;
        let allowance = Allowance {
            copies: launcher.unroll_budget / (cost.in_quads + tally.cost()),
            terms: LONGEST_LOOP / loops_each,
            terms_each: MOST_THREAD_TERMS,
        };
        let in_page = sizes().max().map_or(most, |size| launcher.page_bytes() / size);
        Self {
            tally,
            scalars,
            inputs,
            teams: Teams::choose(terms, allowance, most.min(in_page)),
            term_axes: terms.term_axes,
            count,
            is_rolled: cost.plain * VECTOR_LANES > 2 * launcher.unroll_budget,
            program: Arc::new(program),
            work_each,
            most,
            most_groups: u64::from(launcher.per_axis()).pow(2),
        }
    }

    fn is_one_dispatch(&self, block: &Space, page_bytes: u64) -> bool {
        self.teams.parts(block) == 1 && block.page_cut(page_bytes).is_none()
    }

    fn most_records(&self, page_bytes: u64) -> u64 {
        MOST_RECORDS.min(page_bytes / self.tally.record_bytes() as u64)
    }

    /// The most results in a block: as many as a dispatch can do one part of.
    fn most_results(&self, block: &Space, page_bytes: u64) -> u64 {
        let fitting = (self.most / self.terms_in_part()).min(self.most_groups * self.teams.in_group()).max(1);
        if self.is_one_dispatch(block, page_bytes) { fitting } else { fitting.min(self.most_records(page_bytes)) }
    }

    fn terms_in_part(&self) -> u64 {
        self.count.min(self.teams.runs_in_part * u64::from(self.teams.formation.term_lanes))
    }

    fn through_records(&self, launcher: &mut Launcher, mut block: Space, result: &View) -> Result<()> {
        let (page_bytes, results) = (launcher.page_bytes(), self.teams.results(&block));
        let by_groups = self.most_groups / self.teams.groups_in_part(&block);
        let by_work = self.most / self.terms_in_part() / results;
        let room = [MOST_PARTS, self.most_records(page_bytes) / results, by_groups, by_work];
        let parts = room.into_iter().fold(self.teams.parts(&block), u64::min).max(1);

        // A result's records are neighbours, and the results follow each other as the block has them.
        let shape: SmallVec<[_; 4]> =
            block.extents[self.term_axes..].iter().rev().chain([&parts]).map(|&it| it as usize).collect();
        let (layout, bytes) = (Layout::contiguous(&shape), self.tally.record_bytes());
        let is_one_piece = self.teams.piece_cut(&block, page_bytes, parts).is_none();
        let (words, dtype) = ([layout.len() * bytes / 4], DType::U32);
        let records = if is_one_piece {
            launcher.allocate(&words, dtype)
        } else {
            elementwise::filled(launcher, &words, dtype, 0)
        }?;
        let Footprint { storage, capacity, .. } = records.footprint(1);
        let stored = Footprint::new(&layout, shape.len(), bytes, storage, capacity);

        let mut written = stored.clone().into_output();
        written.strides.remove(0);
        written.strides.insert_many(0, std::iter::repeat_n(0, self.term_axes));
        let mut output = std::mem::replace(&mut block.operands[0], written);
        let delivery = if is_one_piece { Delivery::NewRecords } else { Delivery::Records };
        for piece in block.cut_by(|space| self.teams.piece_cut(space, page_bytes, parts)) {
            self.take_terms(launcher, piece.space, &records, delivery)?;
        }
        output.strides.drain(1..self.term_axes);
        self.merge_records(launcher, Space::new(&shape, [output, stored]), [result, &records])
    }

    fn take_terms(&self, launcher: &mut Launcher, piece: Space, output: &View, delivery: Delivery) -> Result<()> {
        let (page_bytes, leaves_records) = (launcher.page_bytes(), delivery != Delivery::Results);
        let kernel = Reduce::of_terms(
            self.tally,
            &self.program,
            &self.teams,
            &piece,
            page_bytes,
            self.is_rolled,
            leaves_records,
        );
        let views: SmallVec<[_; 8]> = [output].into_iter().chain(self.inputs).collect();
        self.dispatch(launcher, kernel, &self.teams, piece, &views, delivery)
    }

    /// The space has the results and their records. A grid may hold fewer of these teams than of those that took the terms.
    fn merge_records(&self, launcher: &mut Launcher, space: Space, views: [&View; 2]) -> Result<()> {
        let (teams, page_bytes) = (Teams::for_records(&space), launcher.page_bytes());
        let (kernel, most_results) = (Reduce::of_records(self.tally, &teams), self.most_groups * teams.in_group());
        let mut blocks = space.cut_by(|space| teams.block_cut(space, page_bytes, most_results));
        blocks.try_for_each(|block| {
            self.dispatch(launcher, kernel.clone(), &teams, block.space, &views, Delivery::Results)
        })
    }

    fn dispatch(
        &self,
        launcher: &mut Launcher,
        kernel: Reduce,
        teams: &Teams,
        mut piece: Space,
        views: &[&View],
        delivery: Delivery,
    ) -> Result<()> {
        let page_bytes = launcher.page_bytes();
        let pages = elementwise::pages(views.iter().copied(), &piece, &piece.placements(page_bytes), page_bytes);
        let (scalars, work_each) = match kernel.terms {
            Some(_) => (elementwise::rebase_counts(&self.program, &mut piece, self.scalars), self.work_each),
            None => (Vec::new(), TALLY_WORK),
        };
        let place_high =
            piece.operands.last().filter(|places| !places.has_memory()).map_or(0, |places| places.offset >> 32);
        let mut grid = teams.grid(&piece, launcher.per_axis()).ok_or_else(|| launcher.too_many_threads(piece.len()))?;
        grid.arguments.extend(Tally::arguments(place_high as u32, delivery == Delivery::Records, self.count));
        let params = Params {
            arguments: &Elementwise::arguments(&grid, &scalars),
            groups: grid.groups,
            space: &piece,
            page_bytes,
        };
        let dispatch = Dispatch { params, pages: &pages, work: piece.len() * work_each };
        launcher.launch(KernelKey::Reduce(kernel), Traversal::Flat, &dispatch)
    }
}
