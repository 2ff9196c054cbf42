//! How the threads of a reduction share its terms. `wgsl/reductions/teams.wgsl` follows the plan.
//!
//! The space has the reduced axes first, and then the kept ones. Its first operand is the result, whose strides along
//! the reduced axes are 0. The threads that work on one result are a team. Below, each letter is a team, each digit one
//! of its threads, and memory runs to the right.
//!
//! ```text
//! rows: a reduced axis is fastest        columns: a kept axis is fastest
//!
//!   a0 a1 a2 a3 a0 a1 a2 a3                a0 b0 c0 d0
//!   b0 b1 b2 b3 b0 b1 b2 b3                a1 b1 c1 d1
//!                                          a0 b0 c0 d0
//! ```
//!
//! A thread loads a few neighbours at once, its lanes. In rows they are terms of one result, and in columns each belongs
//! to a result of its own. Such a load is a run, and the results that it serves are a slot. A team has at most a
//! workgroup's threads. Where that is too few, the terms are cut into parts, each part's team leaves a record, and a
//! second kernel merges those.

use std::cmp::Reverse;

use smallvec::SmallVec;

use super::pieces::Cut;
use super::{Access, Footprint, Grid, Role, Space, VECTOR_LANES};
use crate::types::tuning::{
    BYTES_PER_THREAD, FEWEST_NEIGHBOURS, FEWEST_TEAMS_IN_COLUMNS, LONGEST_LONE_LOOP, REDUCTION_THREADS, RUNS_AT_ONCE,
    WORKGROUP_SIZE,
};

/// A tally takes terms four at a time.
pub(crate) const TERMS_AT_ONCE: u32 = 4;

/// A space whose axes below `term_axes` are reduced. There is at least one of those.
#[derive(Clone)]
pub(crate) struct Terms {
    pub space: Space,
    pub term_axes: usize,
}

/// What one thread may be given.
#[derive(Clone, Copy)]
pub(crate) struct Allowance {
    /// Terms on one turn of its loop, as each is a copy of the code.
    pub copies: u32,
    /// Mesa's cap on loops bounds the first of these, and the size of a tally's words the second.
    pub terms_in_all: u32,
    pub terms_for_result: u32,
    /// The terms for one result past which more threads should share them, where a workgroup has those.
    pub preferred_terms: u32,
}

/// The part of a plan that decides a kernel's code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Formation {
    /// At least one of these is 1.
    pub term_lanes: u32,
    pub result_lanes: u32,
    /// The runs that a thread loads on one turn. They have a multiple of [`TERMS_AT_ONCE`] terms for each result.
    pub runs_at_once: u32,
    pub has_sharers: bool,
    pub is_one_row: bool,
}

/// It is chosen once for a reduction, and serves each piece.
#[derive(Clone, Copy)]
pub(crate) struct Teams {
    pub formation: Formation,
    term_axes: usize,
    sharers: u64,
    in_group: u64,
    are_compact: bool,
    /// The most that a team takes.
    pub runs_in_part: u64,
}

impl Terms {
    /// Orders the reduced and the kept axes of a space that is not empty by the memory of its largest input, in as few
    /// axes as can be.
    pub fn arrange(mut space: Space) -> Self {
        let guide = largest_input(&space);
        space.drop_still_axes_and_rise_with(guide);
        space.sort_axes_by(|space, axis| {
            let [result, input] = [0, guide].map(|operand| space.operands[operand].strides[axis]);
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
}

/// The operand with the most distinct bytes to load; or the result, if nothing is loaded.
fn largest_input(space: &Space) -> usize {
    let bytes = |operand: &Footprint| {
        let moving = operand.strides.iter().zip(&space.extents).filter(|&(&stride, _)| stride != 0);
        moving.fold(u64::from(operand.size), |bytes, (_, &extent)| bytes.saturating_mul(extent))
    };
    let inputs = space.operands.iter().enumerate().skip(1).filter(|(_, operand)| operand.has_memory());
    inputs.min_by_key(|(_, operand)| Reverse(bytes(operand))).map_or(0, |(number, _)| number)
}

impl Formation {
    /// With as many lanes and runs as `copies` of the code allow, and as yet no sharers.
    fn widest(&Terms { ref space, term_axes }: &Terms, guide: &Footprint, in_rows: bool, copies: u32) -> Self {
        let copies = 1 << copies.max(TERMS_AT_ONCE).ilog2();
        let lanes = lanes_along(space, if in_rows { 0 } else { term_axes }, guide).min(copies);
        let (term_lanes, result_lanes) = match lanes {
            _ if in_rows => (lanes, 1),
            // Each lane needs a tally of its own, and a thread's registers hold only a few.
            VECTOR_LANES.. if copies >= VECTOR_LANES * TERMS_AT_ONCE => (1, VECTOR_LANES),
            _ => (1, 1),
        };
        let runs_at_once =
            (copies / term_lanes / result_lanes).min(RUNS_AT_ONCE).max(TERMS_AT_ONCE.div_ceil(term_lanes));
        Self { term_lanes, result_lanes, runs_at_once, has_sharers: false, is_one_row: term_axes == 1 }
    }

    /// For a thread with only so many runs: takes fewer at once, until no more than a fifth lie past its last.
    fn fit_to(&mut self, runs: u64) {
        while self.runs_at_once > TERMS_AT_ONCE.div_ceil(self.term_lanes)
            && 4 * runs.next_multiple_of(self.runs_at_once.into()) > 5 * runs
        {
            self.runs_at_once /= 2;
        }
    }
}

impl Teams {
    /// For pieces of at most `piece_length` terms in all.
    pub fn choose(terms @ &Terms { ref space, term_axes }: &Terms, allowance: Allowance, piece_length: u64) -> Self {
        let guide = &space.operands[largest_input(space)];
        let pace = |axis: usize| guide.strides.get(axis).filter(|&&stride| stride != 0).map_or(i64::MAX, |it| it.abs());
        // If nothing is loaded, rows are the simpler way.
        let in_rows = pace(0) <= pace(term_axes) || (space.extents[0] > 1 && guide.is_output());
        let formation = Formation::widest(terms, guide, in_rows, allowance.copies);
        let mut teams = Self { formation, term_axes, sharers: 1, in_group: 1, are_compact: in_rows, runs_in_part: 0 };

        // Long loops repay the merging, but must leave enough threads to keep a GPU busy.
        let (runs, at_once) = (teams.runs(space), u64::from(formation.runs_at_once));
        let terms_in_turn = u64::from(formation.term_lanes) * at_once;
        let most_terms = (allowance.terms_in_all / formation.result_lanes).min(allowance.terms_for_result);
        let most_turns = (u64::from(most_terms) / terms_in_turn).max(1);
        let turns = (space.len().min(piece_length) / (REDUCTION_THREADS * terms_in_turn)).clamp(1, most_turns);
        let runs_each = (turns * at_once).min((allowance.preferred_terms / formation.term_lanes).into());
        let (wanted, size) = (runs.div_ceil(runs_each), u64::from(WORKGROUP_SIZE));
        teams.sharers = if in_rows {
            let neighbours = FEWEST_NEIGHBOURS.min(runs.div_ceil(2 * u64::from(RUNS_AT_ONCE)));
            wanted.max(neighbours).next_power_of_two().min(size)
        } else {
            wanted.min(size / teams.slots(space).min(FEWEST_TEAMS_IN_COLUMNS))
        };
        (teams.in_group, teams.formation.has_sharers) = (size / teams.sharers, teams.sharers > 1);

        let turns_alone = runs.div_ceil(teams.sharers * at_once);
        let is_one_part = turns_alone <= LONGEST_LONE_LOOP.max(2 * turns).min(most_turns);
        teams.runs_in_part = teams.sharers * at_once * if is_one_part { turns_alone } else { turns };
        teams.formation.fit_to(runs.div_ceil(teams.sharers));
        teams
    }

    /// For the kernel that merges the records of each result's parts, which lie along axis 0.
    pub fn for_records(records: &Space) -> Self {
        let (parts, size) = (records.extents[0], u64::from(WORKGROUP_SIZE));
        let sharers = parts.div_ceil(RUNS_AT_ONCE.into()).next_power_of_two().min(size);
        let formation =
            Formation { term_lanes: 1, result_lanes: 1, runs_at_once: 1, has_sharers: sharers > 1, is_one_row: true };
        Self { formation, term_axes: 1, sharers, in_group: size / sharers, are_compact: true, runs_in_part: parts }
    }

    /// The runs of one result, and the slots, as `(along the first axis, in all)`.
    fn counts(&self, space: &Space) -> [(u64, u64); 2] {
        let (terms, results) = space.extents.split_at(self.term_axes);
        [(terms, self.formation.term_lanes), (results, self.formation.result_lanes)].map(|(extents, lanes)| {
            let in_row = extents.first().map_or(1, |extent| extent.div_ceil(lanes.into()));
            (in_row, in_row * extents.iter().skip(1).product::<u64>())
        })
    }

    pub fn runs(&self, space: &Space) -> u64 {
        self.counts(space)[0].1
    }

    fn slots(&self, space: &Space) -> u64 {
        self.counts(space)[1].1
    }

    pub fn results(&self, space: &Space) -> u64 {
        space.extents[self.term_axes..].iter().product()
    }

    /// So many results never take more than one workgroup for each part.
    pub fn in_group(&self) -> u64 {
        self.in_group
    }

    pub fn groups_in_part(&self, space: &Space) -> u64 {
        self.slots(space).div_ceil(self.in_group)
    }

    pub fn parts(&self, space: &Space) -> u64 {
        self.runs(space).div_ceil(self.runs_in_part)
    }

    /// How a run reaches each operand of a piece.
    pub fn access(&self, piece: &Space) -> SmallVec<[Access; 8]> {
        let Formation { term_lanes, result_lanes, .. } = self.formation;
        let (lanes, axis) = (i64::from(term_lanes * result_lanes), if result_lanes > 1 { self.term_axes } else { 0 });
        let is_aligned = |operand: &Footprint| {
            let others = (0..piece.rank()).filter(|&other| other != axis && piece.extents[other] > 1);
            others.map(|other| operand.strides[other]).chain([operand.offset]).all(|step| step % lanes == 0)
                && piece.has_whole_runs(operand)
        };
        let access = |operand: &Footprint| match operand.strides[axis] {
            _ if lanes == 1 => Access::Scattered,
            // An output with an element for each term is stored by runs, if no run passes the end of a row.
            1 if operand.is_output()
                && axis == 0
                && piece.extents[0].is_multiple_of(lanes as u64)
                && is_aligned(operand) =>
            {
                Access::Aligned
            }
            _ if operand.is_output() => Access::Scattered,
            0 => Access::Repeated,
            1 if operand.role == Role::Input && is_aligned(operand) => Access::Aligned,
            1 => Access::Shifted,
            _ => Access::Scattered,
        };
        piece.operands.iter().map(access).collect()
    }

    /// A bit for each operand that moves along a reduced axis.
    pub fn moving(&self, piece: &Space) -> u32 {
        let moves = |operand: &Footprint| operand.strides[..self.term_axes].iter().any(|&stride| stride != 0);
        piece.operands.iter().rev().fold(0, |bits, operand| bits << 1 | u32::from(moves(operand)))
    }

    /// The grid for a piece, with the first of its `Arguments`. `None` if no grid can hold it.
    pub fn grid(&self, piece: &Space, per_axis: u32) -> Option<Grid> {
        let [(runs_in_row, runs), (slots_in_row, slots)] = self.counts(piece);
        let (parts, groups_in_part) = (self.parts(piece), self.groups_in_part(piece));
        let arguments = [
            ("term_axes", self.term_axes as u64),
            ("runs", runs),
            ("runs_in_row", runs_in_row),
            ("runs_in_part", self.runs_in_part),
            ("parts", parts),
            ("slots", slots),
            ("slots_in_row", slots_in_row),
            ("sharers", self.sharers),
            ("teams_in_group", self.in_group),
            ("groups_in_part", groups_in_part),
            ("teams_are_compact", self.are_compact.into()),
        ];
        let arguments = arguments.into_iter().map(|(name, value)| (name, value as u32)).collect();
        Some(Grid { groups: Grid::line(parts * groups_in_part, per_axis)?, arguments })
    }

    /// Cuts off kept indices, until the result fits a page and there are at most `most_results`. A block whose inputs
    /// lie across pages is cut too, unless that would part one result's terms.
    pub fn block_cut(&self, space: &Space, page_bytes: u64, most_results: u64) -> Option<Cut> {
        let page_cut = space.page_cut(page_bytes).filter(|&(axis, _)| axis >= self.term_axes);
        page_cut.or_else(|| space.cut_among(self.term_axes..space.rank(), self.results(space), most_results))
    }

    /// Cuts a block until each input fits a page, and there are at most `most_parts`.
    pub fn piece_cut(&self, space: &Space, page_bytes: u64, most_parts: u64) -> Option<Cut> {
        let by_runs = || {
            let (axis, at) = space.cut_among(0..self.term_axes, self.runs(space), most_parts * self.runs_in_part)?;
            // Along axis 0, `at` counts runs.
            let runs_fit = 1 << (most_parts * self.runs_in_part).ilog2();
            Some((axis, if axis == 0 { runs_fit * u64::from(self.formation.term_lanes) } else { at }))
        };
        space.page_cut(page_bytes).or_else(by_runs)
    }
}

/// The neighbours along an axis that a thread loads at once: 1, or from a vector's lanes up.
fn lanes_along(space: &Space, axis: usize, guide: &Footprint) -> u32 {
    let extent = space.extents[axis];
    if guide.strides[axis].abs() > 1 || extent < 3 || (axis > 0 && extent < 16 && !extent.is_multiple_of(4)) {
        return 1;
    }
    let moving = space.operands.iter().filter(|operand| operand.has_memory() && operand.strides[axis] != 0);
    let filling = BYTES_PER_THREAD / moving.map(|operand| operand.size).max().unwrap_or(4);
    filling.min(extent.min(BYTES_PER_THREAD.into()).next_power_of_two() as u32).max(VECTOR_LANES)
}
