//! The rules by which a piece gets its traversal, its vector width and each operand's access.

use smallvec::SmallVec;

use super::grid::Rows;
use super::pattern::Vectors;
use super::walk::{NARROWEST_TILE, TILE_CELLS};
use super::{
    Access, Demand, Footprint, Grid, Iteration, Pattern, Role, Space, Tiling, Traversal, Unrolled, VEC4_WIDTH, Walk,
    halvings,
};
use crate::types::tuning::{
    BUSY_THREADS, BYTES_PER_THREAD, COLUMN_COST, FEWEST_BUSY_THREADS, LIGHT_BYTES, LONG_ROW, LONG_START, MOST_CHANNELS,
    MOST_ITERATIONS, OPERAND_COST, STAGED_WORDS, THREAD_COST, TILE_FROM, WORK_PER_BYTE, WORKGROUP_SIZE,
};

pub(super) struct Planner<'a> {
    pub space: &'a Space,
    /// The first output, which sets the order.
    pub output: &'a Footprint,
    pub per_axis: u32,
    pub demand: Demand<'a>,
    /// The vector width that the program's cost allows, rounded down to a power of two.
    affordable_width: u32,
    /// The number of elements that fill a word of the narrowest operand.
    min_width: u32,
    max_width: u32,
    /// The bytes that are loaded and stored for one element, apart from those of broadcast operands.
    streamed_bytes: u32,
    /// Whether whole vectors of the outputs can be bound, and all outputs lie alike.
    vectors_writable: bool,
}

impl<'a> Planner<'a> {
    pub fn new(space: &'a Space, demand: Demand<'a>, per_axis: u32) -> Self {
        let output = &space.operands[0];
        let affordable_width = 1 << demand.vector_width.ilog2();
        // An input that stays put along the fastest axis is not loaded in vectors.
        let moves = |operand: &&Footprint| operand.is_output() || (operand.strides[0] != 0 && operand.has_memory());
        let moving = || space.operands.iter().filter(moves);
        let min_width = moving().map(|operand| 4 / operand.size).fold(1, u32::max);
        let max_width =
            moving().map(|operand| BYTES_PER_THREAD / operand.size).fold(affordable_width, u32::min).max(min_width);
        let is_streamed = |operand: &&Footprint| operand.has_memory() && !operand.strides.contains(&0);
        let mut planner = Self {
            space,
            output,
            per_axis,
            demand,
            affordable_width,
            min_width,
            max_width,
            streamed_bytes: space.operands.iter().filter(is_streamed).map(|operand| operand.size).sum(),
            vectors_writable: false,
        };
        planner.vectors_writable = space.outputs().all(|output| {
            let mut neighbours = space.operands.iter().filter(|operand| operand.storage == output.storage);
            planner.in_step(output, 2 * max_width)
                && output.strides == planner.output.strides
                && neighbours
                    .all(|operand| space.has_whole_vectors(operand) && planner.leaves_vectors_to(output, operand))
        });
        planner
    }

    /// Whether `other`, in the same storage, lets `output` be stored in whole vectors. A thread rewrites all of a
    /// vector, so a second output must have no element in any vector of the first. They also share a binding, and so
    /// the size of its vectors. The two must lie alike, and not overlap.
    fn leaves_vectors_to(&self, output: &Footprint, other: &Footprint) -> bool {
        if !other.is_output() || std::ptr::eq(output, other) {
            return true;
        }
        let vector_width = 2 * self.max_width;
        let fills_its_vectors = self.phase(vector_width) == Some(0)
            && output.strides[0] == 1
            && self.space.extents[0].is_multiple_of(vector_width.into());
        let [own, others] = [output, other].map(|operand| {
            let span = operand.span(&self.space.extents);
            span.start / i64::from(vector_width)..=(span.end - 1) / i64::from(vector_width)
        });
        other.size == output.size && (fills_its_vectors || own.end() < others.start() || others.end() < own.start())
    }

    /// Whether each of the operand's rows starts as far into a vector as the output's does.
    fn in_step(&self, operand: &Footprint, vector_width: u32) -> bool {
        self.space.is_in_step(operand, Some(self.output), 0, vector_width)
    }

    /// How far into a vector the output's rows start, if that is the same for all of them.
    fn phase(&self, vector_width: u32) -> Option<u64> {
        let vector_width = i64::from(vector_width);
        self.output.strides[1..]
            .iter()
            .all(|stride| stride % vector_width == 0)
            .then_some((self.output.offset % vector_width) as u64)
    }

    fn vector_access(&self, operand: &Footprint, vector_width: u32) -> Access {
        let is_loaded = !matches!(operand.role, Role::Table | Role::Index);
        let is_aligned = is_loaded && self.in_step(operand, vector_width) && self.space.has_whole_vectors(operand);
        if is_aligned { Access::Aligned } else { Access::Shifted }
    }

    pub fn walk(&self, traversal: Traversal, vector_width: u32, access_of: impl FnMut(&Footprint) -> Access) -> Walk {
        // Pushing takes far fewer instructions than collecting, and every small operation pays for this.
        let mut access = SmallVec::new();
        self.space.operands.iter().map(access_of).for_each(|own| access.push(own));
        let is_expensive = u64::from(self.demand.cost) >= WORK_PER_BYTE * u64::from(self.streamed_bytes);
        let is_plain = access.iter().all(|access| matches!(access, Access::Aligned | Access::Repeated));
        let iterates = traversal != Traversal::Tiles && (is_expensive || (self.is_light() && !is_plain));
        Walk::new(traversal, vector_width, access, if iterates { Iteration::AlongRow } else { Iteration::Once })
    }

    fn is_dense(&self) -> bool {
        let dense = |expected, (&stride, &extent): (&i64, &u64)| (stride == expected).then(|| stride * extent as i64);
        self.output.strides.iter().zip(&self.space.extents).try_fold(1, dense).is_some()
    }

    /// Whether an element moves so few bytes that finding its addresses takes longer.
    pub fn is_light(&self) -> bool {
        self.streamed_bytes <= LIGHT_BYTES
    }

    /// The number of vectors for each thread: as many as still keep a GPU busy.
    pub fn iterations(&self, walk: &Walk) -> u64 {
        if walk.iteration == Iteration::Once {
            return 1;
        }
        let (elements, cost_within) = (walk.elements(), self.demand.cost_within);
        // A step with a fast form has no loops, so either cost bounds those.
        let (busy, cost) = match self.start_cost(walk) >= LONG_START {
            true => (FEWEST_BUSY_THREADS, cost_within(u32::MAX).max(1)),
            false => (BUSY_THREADS, self.demand.cost),
        };
        let busy = busy.min(u64::from(self.per_axis) * u64::from(WORKGROUP_SIZE));
        let possible = self.space.len() / (u64::from(elements) * busy);
        possible.min((THREAD_COST / cost / elements).min(MOST_ITERATIONS).into()).max(1)
    }

    /// What a thread does only once, however many vectors it has.
    fn start_cost(&self, walk: &Walk) -> u32 {
        let operands = 0..self.space.operands.len();
        let invariant = operands.clone().filter(|&it| walk.is_invariant(it)).fold(0, |bits, it| bits | 1 << it);
        let copies = if walk.iteration == Iteration::AlongRow { 1 } else { walk.elements() };
        copies * (self.demand.cost_within)(invariant) + OPERAND_COST * operands.len() as u32
    }

    pub fn flat(&self) -> Option<(Walk, Grid)> {
        let (in_vectors, row_length) = (self.vectors_writable && self.is_dense(), self.space.extents[0]);
        let access = |operand: &Footprint, vector_width: u32| {
            let meets_two_rows_at_most = in_vectors && row_length >= vector_width.into();
            match operand.strides[0] {
                _ if in_vectors && operand.strides == self.output.strides => self.vector_access(operand, vector_width),
                _ if operand.is_constant() => Access::Repeated,
                step if in_vectors
                    && operand.strides.iter().zip(&self.output.strides).all(|(&own, it)| own == step * it) =>
                {
                    stepped(step)
                }
                0 if meets_two_rows_at_most => Access::OnePerRow,
                // In short rows most vectors take two loads, which only narrow elements repay.
                1 if meets_two_rows_at_most && (operand.size < 4 || row_length >= LONG_ROW) => Access::VectorPerRow,
                _ => Access::Scattered,
            }
        };
        let with_width = |width| self.walk(Traversal::Flat, width, |operand| access(operand, width));
        let mut walk = with_width(if in_vectors { self.max_width } else { self.affordable_width.min(VEC4_WIDTH) });
        if in_vectors && walk.access.contains(&Access::Scattered) {
            // Twice as many light elements share the work of finding their row.
            let light = (2 * self.max_width).min(self.affordable_width).max(self.max_width).min(2 * VEC4_WIDTH);
            walk = with_width(if self.is_light() { light } else { self.max_width.min(VEC4_WIDTH) });
        }
        let vector_width = walk.vector_width;
        let phase = if in_vectors { self.output.offset as u64 % u64::from(vector_width) } else { 0 };
        Vectors { space: self.space, phase: Some(phase), outer_axis: self.space.rank() }.align(&mut walk);
        let (count, iterations) = (self.space.len(), if in_vectors { self.iterations(&walk) } else { 1 });
        Some((walk, Grid::flat((phase + count).div_ceil(vector_width.into()), iterations, count, self.per_axis)?))
    }

    pub fn rows(&self) -> Option<(Walk, Grid)> {
        if self.space.rank() < 2 || self.output.strides[0] != 1 || !self.vectors_writable {
            return None;
        }
        // With fewer than four elements a thread, the flat walk is faster.
        let floor = self.max_width.min(VEC4_WIDTH).max(self.min_width);
        let own_vectors = halvings(self.max_width, floor).find(|&width| self.rows_share_no_vector(width));
        // Scattering narrow elements takes an atomic for each; in long rows, only the ends need one.
        let is_long = self.space.extents[0] >= u64::from(WORKGROUP_SIZE);
        let is_narrow = self.space.outputs().all(|output| output.size < 4);
        let vector_width = own_vectors.or((is_narrow && is_long && !self.is_dense()).then_some(self.max_width))?;
        let mut walk = self.walk(Traversal::Grid, vector_width, |operand| match operand.strides[0] {
            _ if operand.is_output() && own_vectors.is_none() => Access::Shifted,
            0 => Access::Repeated,
            1 => self.vector_access(operand, vector_width),
            step => stepped(step),
        });
        Vectors { space: self.space, phase: self.phase(vector_width), outer_axis: 1 }.align(&mut walk);
        let extents = &self.space.extents;
        let vectors =
            (self.phase(vector_width).unwrap_or((vector_width - 1).into()) + extents[0]).div_ceil(vector_width.into());
        // Rows that interleave in an input, as the planes of RGB pixels do, are read once if a workgroup takes them
        // all.
        let interleave = self.space.operands.iter().any(|operand| crosswise_axis(operand) == Some(1));
        let rows = Rows { vectors, count: self.space.len() / extents[0], height: extents[1], interleave };
        if let Some(invariant) = self.invariant_down_columns(&walk) {
            let walk = Walk { iteration: Iteration::DownColumn { invariant }, ..walk.clone() };
            if let Some(grid) = Grid::columns(rows, self.iterations(&walk).min(rows.height), self.per_axis) {
                return Some((walk, grid));
            }
        }
        let grid = Grid::rows(rows, self.iterations(&walk), self.per_axis)?;
        Some((walk, grid))
    }

    /// A bit for each operand that is the same in neighbouring rows, if a thread should go down a column to keep those.
    /// It then does only once what follows from them, such as the reciprocal of a column's divisor, or the place that
    /// all the channels of an image are sampled at. Keeping mere loads gains nothing.
    fn invariant_down_columns(&self, walk: &Walk) -> Option<u32> {
        let still_along = |axis: usize| self.space.operand_bits(|operand| operand.strides[axis] == 0);
        let can_go_down = walk.iteration == Iteration::AlongRow && self.phase(walk.vector_width).is_some();
        let (of_column, of_row, cost_within) = (still_along(1), still_along(0), self.demand.cost_within);
        // A vector's elements share what belongs to their row, whichever way their thread goes.
        let spares_steps = || {
            let [down, along] = [of_column, of_row].map(|own| cost_within(own) - cost_within(of_column & of_row));
            walk.vector_width * down >= along + COLUMN_COST
        };
        (can_go_down && (self.demand.divisors & of_column & !of_row != 0 || spares_steps())).then_some(of_column)
    }

    /// One thread rewrites all of a vector, so no two rows of the output may meet in one.
    fn rows_share_no_vector(&self, vector_width: u32) -> bool {
        let row_length = self.space.extents[0];
        let claimed = match self.phase(vector_width) {
            Some(phase) => (phase + row_length).next_multiple_of(vector_width.into()),
            None => row_length + u64::from(vector_width) - 1,
        };
        self.rows_lie_apart(1, claimed)
    }

    /// Whether no two rows of the output meet, if each claims so many elements. The axes from `outer_axis` count them.
    pub fn rows_lie_apart(&self, outer_axis: usize, claimed: u64) -> bool {
        let widen = |span: u64, (&stride, &extent): (&i64, &u64)| {
            (stride as u64 >= span).then(|| span + stride as u64 * (extent - 1))
        };
        self.output.strides.iter().zip(&self.space.extents).skip(outer_axis).try_fold(claimed, widen).is_some()
    }

    /// The tiled walk, if it suits the space, with the axis that must become axis 1.
    pub fn tiles(&self) -> Option<(usize, Walk, Grid)> {
        let extents = &self.space.extents;
        let far_enough = |&axis: &usize| extents[..axis].iter().product::<u64>() >= TILE_FROM;
        // A few channels are left to rows, which interleave.
        let has_many = |&axis: &usize| axis > 1 || extents[axis] > u64::from(MOST_CHANNELS);
        let axis = self.space.operands.iter().filter_map(crosswise_axis).filter(has_many).find(far_enough)?;
        if self.affordable_width.max(self.min_width) < VEC4_WIDTH {
            return None;
        }
        let in_vectors = self.vectors_writable
            && self.output.strides[0] == 1
            && self.phase(VEC4_WIDTH) == Some(0)
            && extents[0].is_multiple_of(VEC4_WIDTH.into());
        let mut free_words = STAGED_WORDS;
        let walk = self.walk(Traversal::Tiles, VEC4_WIDTH, |operand| {
            let words = operand.size.div_ceil(4);
            if crosswise_axis(operand) == Some(axis) && words <= free_words {
                free_words -= words;
                Access::Staged
            } else if in_vectors && operand.strides[0] == 1 {
                self.vector_access(operand, VEC4_WIDTH)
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

/// The access to an input whose elements are `step` apart.
fn stepped(step: i64) -> Access {
    Pattern::new(&[step], Unrolled::NONE, false).map_or(Access::Scattered, Access::Patterned)
}

/// An input's fastest axis, if it moves along axis 0 but faster along another.
fn crosswise_axis(operand: &Footprint) -> Option<usize> {
    let moving = operand.strides.iter().enumerate().filter(|&(_, &stride)| stride != 0);
    let (axis, stride) = moving.min_by_key(|(_, stride)| stride.abs())?;
    (!operand.is_output() && stride.abs() < operand.strides[0].abs()).then_some(axis)
}
