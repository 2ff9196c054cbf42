//! The walk for pixels, pairs and the like, whose first axes are too short for a vector to lie along.
//!
//! Those axes are unrolled: each element of a vector stands for all their indices, and the vector lies along the next
//! axis. Every vector then has the same [`Pattern`] in each operand, so no element needs an address of its own.

use super::grid::Rows;
use super::pattern::Vectors;
use super::planner::Planner;
use super::{Access, Footprint, Grid, Pattern, Traversal, Walk, halvings};
use crate::types::tuning::{
    ADDRESS_COST, BYTES_PER_THREAD, FEWEST_ACROSS_TO_ITERATE, MOST_UNROLLED, MOST_UNROLLED_ELEMENTS, STRIDED_STORE_COST,
};

/// The most axes that [`MOST_UNROLLED`] indices can have.
pub(super) const MOST_UNROLLED_AXES: usize = MOST_UNROLLED.ilog2() as usize;

/// The short axes of a walk.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Unrolled {
    /// How many of the space's first axes they are. Rows lie along the next.
    pub axes: u8,
    /// Their lengths, and then ones.
    pub extents: [u8; MOST_UNROLLED_AXES],
    /// The number of outputs that take turns in one stretch of memory, as the parts of a `stack` do, and are stored
    /// together. It is 1 if each has its own.
    pub interleaved: u8,
    /// How far into a vector each row starts. It is `None` in a walk of another kind, whose kernel finds that out.
    pub phase: Option<u8>,
}

impl Unrolled {
    pub const NONE: Self = Self { axes: 0, extents: [1; MOST_UNROLLED_AXES], interleaved: 1, phase: None };

    /// The number of indices that the axes have together.
    pub fn len(self) -> u32 {
        self.extents.iter().map(|&extent| u32::from(extent)).product()
    }
}

impl Planner<'_> {
    /// The walk that unrolls the most axes, if the space has short ones or interleaved outputs.
    pub fn unrolled_rows(&self) -> Option<(Walk, Grid)> {
        let (extents, interleaved) = (&self.space.extents, self.interleaved_outputs()?);
        let has_whole_vectors = (extents[0] * u64::from(self.output.size)).is_multiple_of(BYTES_PER_THREAD.into());
        let is_short = |&axes: &usize| extents[..axes].iter().product::<u64>() <= MOST_UNROLLED;
        if has_whole_vectors && interleaved == 1 {
            return None;
        }
        let (fewest, most) = (usize::from(interleaved == 1), (1..self.space.rank()).take_while(is_short).count());
        (fewest..=most).rev().find_map(|axes| {
            let extents = std::array::from_fn(|axis| if axis < axes { extents[axis] as u8 } else { 1 });
            self.unroll(Unrolled { axes: axes as u8, extents, interleaved, phase: None })
        })
    }

    /// [`Unrolled::interleaved`], unless the outputs lie unlike each other or leave gaps.
    fn interleaved_outputs(&self) -> Option<u8> {
        let (first, count) = (self.output, self.space.outputs().count());
        let follows = |(output, number): (&Footprint, i64)| {
            (output.storage, output.size, output.offset) == (first.storage, first.size, first.offset + number)
        };
        match first.strides[0] {
            _ if self.space.outputs().any(|output| output.strides != first.strides) => None,
            1 => Some(1),
            step => (step == count as i64 && self.space.outputs().zip(0..).all(follows)).then_some(count as u8),
        }
    }

    fn unroll(&self, unrolled: Unrolled) -> Option<(Walk, Grid)> {
        let (space, row_axis) = (self.space, usize::from(unrolled.axes));
        let is_dense =
            |axis: usize| self.output.strides[axis + 1] == self.output.strides[axis] * space.extents[axis] as i64;
        if !(0..row_axis).all(is_dense) {
            return None;
        }
        let pattern = |operand: &Footprint| Pattern::new(&operand.strides[..=row_axis], unrolled, operand.is_output());
        let patterns: Vec<_> = space.operands.iter().map(pattern).collect::<Option<_>>()?;
        // A thread's units lie side by side, so the threads of a subgroup store so many units apart.
        let units = (self.output.strides[row_axis] >> self.output.strides[row_axis].trailing_zeros()) as u32;
        if units > 1 && unrolled.interleaved == 1 && !self.repays_strided_stores(units) {
            return None;
        }
        let (width, phase) =
            self.widths(unrolled, &patterns).find_map(|width| Some((width, self.own_units(row_axis, width)?)))?;

        let mut access = patterns.iter().map(|&pattern| Access::Patterned(pattern));
        let walk = self.walk(Traversal::Grid, width, |_| access.next().unwrap_or(Access::Scattered));
        let mut walk = Walk { unrolled: Unrolled { phase: Some(phase as u8), ..unrolled }, ..walk };
        Vectors { space, phase: Some(phase), outer_axis: row_axis + 1 }.align(&mut walk);
        let (length, outer) = (space.extents[row_axis], &space.extents[row_axis + 1..]);
        let (count, height) = (outer.iter().product(), outer.first().copied().unwrap_or(1));
        let rows = Rows { vectors: (phase + length).div_ceil(width.into()), count, height, interleave: false };
        let grid = Grid::rows(rows, self.iterations(&walk), self.per_axis)?;
        Some((walk, grid))
    }

    /// Whether to store with such a stride, and not to work out each element's addresses in a flat walk.
    fn repays_strided_stores(&self, units: u32) -> bool {
        let is_scattered = |operand: &&Footprint| operand.strides != self.output.strides && !operand.is_constant();
        let addresses = self.space.operands.iter().filter(is_scattered).count() * (self.space.rank() - 1);
        let bytes: u32 = self.space.outputs().map(|output| output.size).sum();
        bytes * units * STRIDED_STORE_COST <= addresses as u32 * ADDRESS_COST + self.demand.cost
    }

    /// The vector widths that would do, best first.
    fn widths(&self, unrolled: Unrolled, patterns: &[Pattern]) -> impl Iterator<Item = u32> {
        let (least, length) = (self.least_width(unrolled), self.space.extents[usize::from(unrolled.axes)]);
        // As in any walk, the elements that fill a word may be up to twice as many as the program can afford.
        let slack = if least * unrolled.len() > self.demand.vector_width { 2 } else { 1 };
        let most_elements = (slack * self.demand.vector_width).min(MOST_UNROLLED_ELEMENTS);
        halvings(self.best_width(unrolled, patterns).max(least), least).filter(move |&width| {
            let leaves_few_idle = length.is_multiple_of(width.into()) || length >= 4 * u64::from(width);
            leaves_few_idle && width * unrolled.len() <= most_elements
        })
    }

    /// The least width at which some operand moves in the largest units.
    fn best_width(&self, unrolled: Unrolled, patterns: &[Pattern]) -> u32 {
        let operands = self.space.operands.iter().zip(patterns);
        let moving = operands.filter(|(operand, pattern)| operand.has_memory() && pattern.down != 0);
        let alignments = moving.map(|(operand, pattern)| pattern.unit(1, operand.size) * operand.size);
        let width = BYTES_PER_THREAD / alignments.fold(1, u32::max);
        // Where a row is too short for a loop, more elements share the work of finding it.
        let has_no_loop =
            self.space.extents[usize::from(unrolled.axes)] < u64::from(2 * FEWEST_ACROSS_TO_ITERATE * width);
        if has_no_loop && self.is_light() && width * unrolled.len() < BYTES_PER_THREAD { 2 * width } else { width }
    }

    /// The least width that fills words of each output, and pairs of `f16`, which a kernel narrows two at a time.
    fn least_width(&self, unrolled: Unrolled) -> u32 {
        let stored = self.space.outputs().map(|output| output.size).fold(4, u32::min) * u32::from(unrolled.interleaved);
        let fills_words =
            |width: &u32| [stored, 2].iter().all(|size| (width * unrolled.len() * size).is_multiple_of(4));
        [1, 2].into_iter().find(fills_words).unwrap_or(4)
    }

    /// How far into a vector rows must start for the outputs to be stored in aligned units. A thread rewrites all of a
    /// unit, so this is `None` if another row or another output has a part of one.
    fn own_units(&self, row_axis: usize, width: u32) -> Option<u64> {
        let (space, strides) = (self.space, &self.output.strides);
        let (step, length) = (strides[row_axis], strides[row_axis] * space.extents[row_axis] as i64);
        let stored = || space.outputs().step_by(strides[0] as usize);
        let unit = |output: &Footprint| i64::from(Pattern::unit_of(i64::from(width) * step, output.size));
        let has_its_units = |output: &Footprint| {
            let (unit, neighbours) = (unit(output), || space.operands.iter().filter(|it| it.storage == output.storage));
            let fills_units = output.offset % unit == 0 && length % unit == 0;
            let is_alone = |other: &Footprint| other.storage != output.storage || std::ptr::eq(other, output);
            strides[row_axis + 1..].iter().all(|stride| stride % unit == 0)
                && self.rows_lie_apart(row_axis + 1, (output.offset % unit + length) as u64)
                && stored().all(|other| is_alone(other) || (fills_units && other.size == output.size))
                && neighbours().all(|operand| space.has_whole_vectors(operand))
        };
        let aligns = |&phase: &u64| stored().all(|output| (output.offset - phase as i64 * step) % unit(output) == 0);
        (0..width.into()).find(aligns).filter(|_| stored().all(has_its_units))
    }
}
