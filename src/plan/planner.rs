//! The rules by which a piece gets its traversal, its lanes and each operand's access.

use smallvec::SmallVec;

use super::grid::Rows;
use super::space::RUN_BYTES;
use super::walk::{NARROWEST_TILE, TILE_CELLS};
use super::{Access, Demand, Footprint, Grid, Role, Space, Tiling, Traversal, VECTOR_LANES, Walk};
use crate::types::tuning::{
    BUSY_THREADS, BYTES_PER_THREAD, LIGHT_BYTES, LONG_ROW, MOST_CHANNELS, MOST_TURNS, STAGED_WORDS, THREAD_COST,
    TILE_FROM, WORK_PER_BYTE, WORKGROUP_SIZE,
};

pub(super) struct Planner<'a> {
    space: &'a Space,
    /// The first output, which sets the order.
    output: &'a Footprint,
    per_axis: u32,
    demand: Demand,
    /// The lanes that it allows, as a power of two.
    affordable: u32,
    /// The lanes that fill a word of the narrowest operand.
    fewest_lanes: u32,
    most_lanes: u32,
    /// The bytes that an element moves, apart from broadcast ones.
    streamed_bytes: u32,
    /// Whether whole runs of the outputs can be bound, and all outputs lie alike.
    runs_writable: bool,
    /// Whether its space stands for another with axes 0 and 1 as one.
    is_folded: bool,
}

impl<'a> Planner<'a> {
    pub fn new(space: &'a Space, demand: Demand, per_axis: u32) -> Self {
        let output = &space.operands[0];
        let affordable = 1 << demand.lanes.ilog2();
        // An input that stays put along the fastest axis has no runs.
        let moves = |operand: &&Footprint| operand.is_output() || (operand.strides[0] != 0 && operand.has_memory());
        let moving = || space.operands.iter().filter(moves);
        let fewest_lanes = moving().map(|operand| 4 / operand.size).fold(1, u32::max);
        let most_lanes =
            moving().map(|operand| BYTES_PER_THREAD / operand.size).fold(affordable, u32::min).max(fewest_lanes);
        let is_streamed = |operand: &&Footprint| operand.has_memory() && !operand.strides.contains(&0);
        let mut planner = Self {
            space,
            output,
            per_axis,
            demand,
            affordable,
            fewest_lanes,
            most_lanes,
            streamed_bytes: space.operands.iter().filter(is_streamed).map(|operand| operand.size).sum(),
            runs_writable: false,
            is_folded: false,
        };
        planner.runs_writable = space.operands.iter().filter(|operand| operand.is_output()).all(|output| {
            let mut neighbours = space.operands.iter().filter(|operand| operand.storage == output.storage);
            planner.in_step(output, 2 * most_lanes)
                && output.strides == planner.output.strides
                && neighbours.all(|operand| space.has_whole_runs(operand) && planner.leaves_runs_to(output, operand))
        });
        planner
    }

    /// A thread rewrites all of a run, so a second output in the storage must have no element in any run of the first.
    /// They also share a binding, and so the size of its runs. The two lie alike, and do not overlap.
    fn leaves_runs_to(&self, output: &Footprint, other: &Footprint) -> bool {
        if !other.is_output() || std::ptr::eq(output, other) {
            return true;
        }
        let lanes = 2 * self.most_lanes;
        let fills_its_runs = self.phase(lanes) == Some(0)
            && output.strides[0] == 1
            && self.space.extents[0].is_multiple_of(lanes.into());
        let [own, others] = [output, other].map(|operand| {
            let span = operand.span(&self.space.extents);
            span.start / i64::from(lanes)..=(span.end - 1) / i64::from(lanes)
        });
        other.size == output.size && (fills_its_runs || own.end() < others.start() || others.end() < own.start())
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
        let is_loaded = !matches!(operand.role, Role::Table | Role::Index);
        let is_aligned = is_loaded && self.in_step(operand, lanes) && self.space.has_whole_runs(operand);
        if is_aligned { Access::Aligned } else { Access::Shifted }
    }

    fn walk(&self, traversal: Traversal, lanes: u32, access_of: impl FnMut(&Footprint) -> Access) -> Walk {
        // Pushing takes far fewer instructions than collecting, and every small operation pays for this.
        let mut access = SmallVec::new();
        self.space.operands.iter().map(access_of).for_each(|own| access.push(own));
        let is_dear = u64::from(self.demand.cost) >= WORK_PER_BYTE * u64::from(self.streamed_bytes);
        let is_plain = access.iter().all(|access| matches!(access, Access::Aligned | Access::Repeated));
        let takes_turns = traversal != Traversal::Tiles && (is_dear || (self.is_light() && !is_plain));
        Walk { traversal, lanes, access, fold: None, takes_turns }
    }

    fn is_dense(&self) -> bool {
        let dense = |expected, (&stride, &extent): (&i64, &u64)| (stride == expected).then(|| stride * extent as i64);
        self.output.strides.iter().zip(&self.space.extents).try_fold(1, dense).is_some()
    }

    /// Whether an element moves so few bytes that finding its addresses takes longer.
    fn is_light(&self) -> bool {
        self.streamed_bytes <= LIGHT_BYTES
    }

    /// Twice the usual lanes if it is light, so that they share the work of finding their row.
    fn lanes_for_rows(&self) -> u32 {
        let doubled = (2 * self.most_lanes).min(self.affordable).min(BYTES_PER_THREAD);
        if self.is_light() { doubled.max(self.most_lanes) } else { self.most_lanes }
    }

    /// The runs for each thread: as many as still keep a GPU busy.
    fn turns(&self, &Walk { lanes, takes_turns, .. }: &Walk) -> u64 {
        let busy = BUSY_THREADS.min(u64::from(self.per_axis) * u64::from(WORKGROUP_SIZE));
        let possible = self.space.len() / (u64::from(lanes) * busy);
        if takes_turns && possible > 1 {
            possible.min((THREAD_COST / self.demand.cost / lanes).clamp(1, MOST_TURNS).into())
        } else {
            1
        }
    }

    pub fn flat(&self) -> Option<(Walk, Grid)> {
        let (in_runs, width) = (self.runs_writable && self.is_dense(), self.space.extents[0]);
        let access = |operand: &Footprint, lanes: u32| {
            let meets_two_rows_at_most = in_runs && width >= lanes.into();
            match operand.strides[0] {
                _ if in_runs && operand.strides == self.output.strides => self.run_access(operand, lanes),
                _ if is_constant(operand) => Access::Repeated,
                0 if meets_two_rows_at_most => Access::OnePerRow,
                // In short rows most runs take two loads, which only narrow elements repay.
                1 if meets_two_rows_at_most && (operand.size < 4 || width >= LONG_ROW) => Access::RunPerRow,
                _ => Access::Scattered,
            }
        };
        let with_lanes = |lanes| self.walk(Traversal::Flat, lanes, |operand| access(operand, lanes));
        let mut walk = with_lanes(if in_runs { self.most_lanes } else { self.affordable.min(VECTOR_LANES) });
        if in_runs && walk.access.contains(&Access::Scattered) {
            let light = self.lanes_for_rows().min(2 * VECTOR_LANES);
            walk = with_lanes(if self.is_light() { light } else { self.most_lanes.min(VECTOR_LANES) });
        }
        let lanes = walk.lanes;
        let phase = if in_runs { self.output.offset as u64 % u64::from(lanes) } else { 0 };
        let (count, turns) = (self.space.len(), if in_runs { self.turns(&walk) } else { 1 });
        Some((walk, Grid::flat((phase + count).div_ceil(lanes.into()), turns, count, self.per_axis)?))
    }

    pub fn rows(&self) -> Option<(Walk, Grid)> {
        if self.space.rank() < 2 || self.output.strides[0] != 1 || !self.runs_writable {
            return None;
        }
        // With fewer lanes than a vector, the flat walk is faster.
        let floor = self.most_lanes.min(VECTOR_LANES).max(self.fewest_lanes);
        let most = if self.is_folded { self.lanes_for_rows() } else { self.most_lanes };
        let mut choices =
            std::iter::successors(Some(most), |lanes| Some(lanes / 2)).take_while(|&lanes| lanes >= floor);
        let own_runs = choices.find(|&lanes| self.rows_share_no_run(lanes));
        // Scattering narrow elements takes an atomic for each; in long rows, only the ends need one.
        let is_long = self.space.extents[0] >= u64::from(WORKGROUP_SIZE);
        let is_narrow = self.space.operands.iter().all(|operand| !operand.is_output() || operand.size < 4);
        let lanes = own_runs.or((is_narrow && is_long && !self.is_dense()).then_some(self.most_lanes))?;
        let walk = self.walk(Traversal::Grid, lanes, |operand| match operand.strides[0] {
            _ if operand.is_output() && own_runs.is_none() => Access::Shifted,
            0 => Access::Repeated,
            1 => self.run_access(operand, lanes),
            _ => Access::Scattered,
        });
        let extents = &self.space.extents;
        let runs = (self.phase(lanes).unwrap_or((lanes - 1).into()) + extents[0]).div_ceil(lanes.into());
        // Rows that interleave in an input, as the planes of RGB pixels do, are read once if a workgroup takes them all.
        let interleave = self.space.operands.iter().any(|operand| crosswise_axis(operand) == Some(1));
        let rows = Rows { runs, count: self.space.len() / extents[0], height: extents[1], interleave };
        let grid = Grid::rows(rows, self.turns(&walk), self.per_axis)?;
        Some((walk, grid))
    }

    /// For rows so short that a run holds several whole ones. Every run then has the same pattern, and no lane needs
    /// an address of its own.
    pub fn folded_rows(&self) -> Option<(Walk, Grid)> {
        let width = self.space.extents[0];
        if self.space.rank() < 2 || width >= self.most_lanes.into() || !width.is_power_of_two() || !self.runs_writable {
            return None;
        }
        let pattern = |operand: &Footprint| match operand.strides[..2] {
            [across, down] if down == across * width as i64 => Some(None),
            [0, 1] if !operand.is_output() => Some(Some(Access::Stretched)),
            [_, 0] if !operand.is_output() => Some(Some(Access::Cycled)),
            _ => None,
        };
        let patterns: Vec<_> = self.space.operands.iter().map(pattern).collect::<Option<_>>()?;

        // Plan the long rows that the first two axes make, with a last axis that keeps a lone row in the 3D walk.
        let mut folded = self.space.clone();
        folded.extents[0] *= folded.extents[1];
        folded.remove_axis(1);
        let aligned_stride = folded.extents[0].next_multiple_of(RUN_BYTES) as i64;
        if folded.rank() == 1 {
            folded.extents.push(1);
            folded.operands.iter_mut().for_each(|operand| operand.strides.push(aligned_stride));
        }
        let planner = Planner { is_folded: true, ..Planner::new(&folded, self.demand, self.per_axis) };
        let (mut walk, grid) = planner.rows()?;
        walk.access.iter_mut().zip(patterns).for_each(|(access, pattern)| *access = pattern.unwrap_or(*access));
        walk.fold = Some(width as u32);
        let starts_on_a_row = planner.phase(walk.lanes) == Some(0) && width <= walk.lanes.into();
        (starts_on_a_row && walk.access[0] == Access::Aligned).then_some((walk, grid))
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
    pub fn tiles(&self) -> Option<(usize, Walk, Grid)> {
        let extents = &self.space.extents;
        let far_enough = |&axis: &usize| extents[..axis].iter().product::<u64>() >= TILE_FROM;
        // A few channels are left to rows, which interleave.
        let has_many = |&axis: &usize| axis > 1 || extents[axis] > u64::from(MOST_CHANNELS);
        let axis = self.space.operands.iter().filter_map(crosswise_axis).filter(has_many).find(far_enough)?;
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
