//! Choosing how threads walk one piece of an element-wise operation.

use std::fmt;

use smallvec::SmallVec;

use super::{Footprint, Grid, Space, Tiling};
use crate::types::tuning::{BYTES_PER_THREAD, LIGHT_BYTES, LIGHT_LANES, STAGED_WORDS, TILE_FROM, WORKGROUP_SIZE};

/// How a kernel's threads are laid over its elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Traversal {
    /// A 1D grid in the output's memory order, folded over a second axis when it is long.
    Flat,
    /// A 3D grid: along rows, down the second axis, and through the higher axes.
    Grid,
    /// Two-dimensional tiles, for operands that disagree about their fastest axis, and for pairs of boxes.
    Tiles,
}

impl fmt::Display for Traversal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Flat => "flat 1D grid",
            Self::Grid => "3D grid",
            Self::Tiles => "tiles",
        })
    }
}

/// How a thread reaches one operand's elements for its lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Access {
    /// Neighbours that fill aligned words: vector loads and stores.
    Aligned,
    /// Neighbours at any alignment: a load for each word. As an output, aligned words whose ends other rows may share.
    Shifted,
    /// One element for every lane.
    Repeated,
    /// An address for each lane.
    Scattered,
    /// Through a tile in workgroup memory.
    Staged,
}

/// The part of a plan that decides a kernel's code.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Walk {
    pub traversal: Traversal,
    /// Elements for each thread.
    pub lanes: u32,
    pub access: SmallVec<[Access; 8]>,
}

/// Lanes whose addresses are worked out together: as many as a vector holds.
pub(crate) const VECTOR_LANES: u32 = 4;
const TILE_CELLS: u32 = WORKGROUP_SIZE * VECTOR_LANES;
const NARROWEST_TILE: u32 = 8;
/// A tile's cells, and one of padding for each row.
pub(crate) const TILE_SLOTS: u32 = TILE_CELLS + TILE_CELLS / NARROWEST_TILE;
/// The longest run: four lanes of eight bytes.
const RUN_BYTES: u64 = 32;

impl Walk {
    /// The most elements for which [`Walk::choose`] always finds a grid. A run that starts before the first
    /// element may need one thread more.
    pub fn most_elements(per_axis: u32) -> u64 {
        Grid::most_threads(per_axis) - 1
    }

    /// Simplifies a piece, and picks its walk with at most `affordable` lanes where there is a choice.
    pub fn choose(space: &mut Space, affordable: u32, per_axis: u32) -> Option<(Self, Grid)> {
        space.simplify();
        let planner = Planner::new(space, affordable, per_axis);
        if let Some((axis, walk, grid)) = planner.tiles() {
            space.swap_axes(1, axis);
            return Some((walk, grid));
        }
        planner.rows().or_else(|| planner.flat())
    }
}

struct Planner<'a> {
    space: &'a Space,
    /// The first output, which sets the order.
    output: &'a Footprint,
    per_axis: u32,
    affordable: u32,
    /// The lanes that fill a word of the narrowest operand.
    fewest_lanes: u32,
    most_lanes: u32,
    /// Whether whole runs of the outputs can be bound, and all outputs lie alike.
    runs_writable: bool,
}

impl<'a> Planner<'a> {
    fn new(space: &'a Space, affordable: u32, per_axis: u32) -> Self {
        let output = &space.operands[0];
        let affordable = 1 << affordable.max(1).ilog2();
        let sizes = || space.operands.iter().map(|operand| operand.size);
        let fewest_lanes = (4 / sizes().fold(8, u32::min)).max(1);
        let most_lanes = (BYTES_PER_THREAD / sizes().fold(1, u32::max)).min(affordable).max(fewest_lanes);
        let mut planner = Self { space, output, per_axis, affordable, fewest_lanes, most_lanes, runs_writable: false };
        planner.runs_writable = space.operands.iter().filter(|operand| operand.is_output()).all(|output| {
            let mut neighbours = space.operands.iter().filter(|operand| operand.storage == output.storage);
            planner.in_step(output, most_lanes.max(LIGHT_LANES))
                && output.strides == planner.output.strides
                && neighbours.all(|operand| planner.has_whole_runs(operand))
        });
        planner
    }

    /// A caller's buffer may end in the middle of a run.
    fn has_whole_runs(&self, operand: &Footprint) -> bool {
        operand.span(&self.space.extents).end as u64 * u64::from(operand.size)
            <= operand.capacity / RUN_BYTES * RUN_BYTES
    }

    /// Whether each of its rows starts as far into a run as the output's does.
    fn in_step(&self, operand: &Footprint, lanes: u32) -> bool {
        let alike = |own: i64, other: i64| (own - other) % i64::from(lanes) == 0;
        alike(operand.offset, self.output.offset)
            && operand.strides.iter().zip(&self.output.strides).skip(1).all(|(&own, &other)| alike(own, other))
    }

    /// Whether all of the output's rows start equally far into a run.
    fn phase(&self, lanes: u32) -> Option<u64> {
        let lanes = i64::from(lanes);
        self.output.strides[1..].iter().all(|stride| stride % lanes == 0).then_some((self.output.offset % lanes) as u64)
    }

    fn run_access(&self, operand: &Footprint, lanes: u32) -> Access {
        if self.in_step(operand, lanes) && self.has_whole_runs(operand) { Access::Aligned } else { Access::Shifted }
    }

    fn walk(&self, traversal: Traversal, lanes: u32, access: impl FnMut(&Footprint) -> Access) -> Walk {
        Walk { traversal, lanes, access: self.space.operands.iter().map(access).collect() }
    }

    fn is_dense(&self) -> bool {
        let dense = |expected, (&stride, &extent): (&i64, &u64)| (stride == expected).then(|| stride * extent as i64);
        self.output.strides.iter().zip(&self.space.extents).try_fold(1, dense).is_some()
    }

    /// Whether an element moves so few bytes that finding its addresses takes longer.
    fn is_light(&self) -> bool {
        let streamed = self.space.operands.iter().filter(|operand| !operand.strides.contains(&0));
        streamed.map(|operand| operand.size).sum::<u32>() <= LIGHT_BYTES
    }

    fn flat(&self) -> Option<(Walk, Grid)> {
        let in_runs = self.runs_writable && self.is_dense();
        let is_linear = |operand: &Footprint| in_runs && operand.strides == self.output.strides;
        let lanes = if !in_runs {
            self.affordable.min(VECTOR_LANES)
        } else if self.space.operands.iter().all(|operand| is_linear(operand) || is_constant(operand)) {
            self.most_lanes
        } else if self.is_light() && self.affordable >= LIGHT_LANES {
            LIGHT_LANES
        } else {
            self.most_lanes.min(VECTOR_LANES)
        };
        let walk = self.walk(Traversal::Flat, lanes, |operand| {
            if is_linear(operand) {
                self.run_access(operand, lanes)
            } else if is_constant(operand) {
                Access::Repeated
            } else {
                Access::Scattered
            }
        });
        let phase = if in_runs { self.output.offset as u64 % u64::from(lanes) } else { 0 };
        let count = self.space.len();
        Some((walk, Grid::flat((phase + count).div_ceil(lanes.into()), count, self.per_axis)?))
    }

    fn rows(&self) -> Option<(Walk, Grid)> {
        if self.space.rank() < 2 || self.output.strides[0] != 1 || !self.runs_writable {
            return None;
        }
        // With fewer lanes than a vector, the flat walk is faster.
        let floor = self.most_lanes.min(VECTOR_LANES).max(self.fewest_lanes);
        let mut choices =
            std::iter::successors(Some(self.most_lanes), |lanes| Some(lanes / 2)).take_while(|&lanes| lanes >= floor);
        let own_runs = choices.find(|&lanes| self.rows_share_no_run(lanes));
        // Scattering narrow elements takes an atomic for each; in long rows, only the ends need one.
        let is_long = self.space.extents[0] >= u64::from(WORKGROUP_SIZE);
        let lanes = own_runs.or((self.output.size < 4 && is_long && !self.is_dense()).then_some(self.most_lanes))?;
        let walk = self.walk(Traversal::Grid, lanes, |operand| match operand.strides[0] {
            _ if operand.is_output() && own_runs.is_none() => Access::Shifted,
            0 => Access::Repeated,
            1 => self.run_access(operand, lanes),
            _ => Access::Scattered,
        });
        let extents = &self.space.extents;
        let runs = (self.phase(lanes).unwrap_or((lanes - 1).into()) + extents[0]).div_ceil(lanes.into());
        Some((walk, Grid::rows(runs, self.space.len() / extents[0], extents[1], self.per_axis)?))
    }

    /// One thread rewrites all of a run, so no two rows of the output may meet in one.
    fn rows_share_no_run(&self, lanes: u32) -> bool {
        let width = self.space.extents[0];
        let claimed = match self.phase(lanes) {
            Some(phase) => (phase + width).next_multiple_of(lanes.into()),
            None => width + u64::from(lanes) - 1,
        };
        let widen = |span: u64, (&stride, &extent): (&i64, &u64)| {
            (stride as u64 >= span).then(|| span + stride as u64 * (extent - 1))
        };
        self.output.strides.iter().zip(&self.space.extents).skip(1).try_fold(claimed, widen).is_some()
    }

    /// Also gives the axis that must become axis 1.
    fn tiles(&self) -> Option<(usize, Walk, Grid)> {
        let extents = &self.space.extents;
        let far_enough = |&axis: &usize| extents[..axis].iter().product::<u64>() >= TILE_FROM;
        let axis = self.space.operands.iter().filter_map(crosswise_axis).find(far_enough)?;
        if self.affordable.max(self.fewest_lanes) < VECTOR_LANES {
            return None;
        }
        let in_runs = self.runs_writable
            && self.output.strides[0] == 1
            && self.phase(VECTOR_LANES) == Some(0)
            && extents[0].is_multiple_of(VECTOR_LANES.into());
        let mut free_words = STAGED_WORDS;
        let walk = self.walk(Traversal::Tiles, VECTOR_LANES, |operand| {
            let words = operand.size.div_ceil(4);
            if crosswise_axis(operand) == Some(axis) && words <= free_words {
                free_words -= words;
                Access::Staged
            } else if in_runs && operand.strides[0] == 1 {
                self.run_access(operand, VECTOR_LANES)
            } else {
                Access::Scattered
            }
        });
        // A square tile, unless one of the axes is too short to fill it.
        let size = [extents[0], extents[axis]];
        let square = TILE_CELLS.isqrt();
        let side = |extent: u64| extent.next_power_of_two().min(square.into()) as u32;
        let width = if size[0] <= size[1] { side(size[0]).max(NARROWEST_TILE) } else { TILE_CELLS / side(size[1]) };
        let height = TILE_CELLS / width;
        let tiling = Tiling::new(self.space.len(), size, [width, height]);
        Some((axis, walk, Grid::tiles(tiling, width, height, self.per_axis)?))
    }
}

fn is_constant(operand: &Footprint) -> bool {
    operand.strides.iter().all(|&stride| stride == 0)
}

/// An input's fastest axis, if it moves along axis 0 but faster along another.
fn crosswise_axis(operand: &Footprint) -> Option<usize> {
    let moving = operand.strides.iter().enumerate().filter(|&(_, &stride)| stride != 0);
    let (axis, stride) = moving.min_by_key(|(_, stride)| stride.abs())?;
    (!operand.is_output() && stride.abs() < operand.strides[0].abs()).then_some(axis)
}
