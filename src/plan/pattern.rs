//! Operands whose elements for a vector lie close together, but not simply one after another: reversed, subsampled or
//! repeated. A thread loads the whole stretch of memory, and picks its elements out at places that its code knows.

use super::unroll::MOST_UNROLLED_AXES;
use super::{Access, Footprint, Role, SharedLoad, Space, Unrolled, Walk};
use crate::types::tuning::{BYTES_PER_THREAD, WIDEST_STEP};

/// The steps count elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Pattern {
    /// The step along each [unrolled](Unrolled) axis. Where that is long, as between the planes of an image, it is
    /// `None`: each index has a stretch of its own, and the step stays a parameter.
    across: [Option<i16>; MOST_UNROLLED_AXES],
    /// The step along the row.
    pub down: i16,
    /// How far into a [unit](Self::unit) a stretch starts, if that is the same for all. The thread then loads whole
    /// units. If not, it loads words and shifts them.
    pub phase: Option<u8>,
}

/// The index along each unrolled axis that a stretch is for, or 0 where it has them all.
pub(crate) type Stretch = [u8; MOST_UNROLLED_AXES];

impl Pattern {
    /// The pattern for the strides of the unrolled axes and then of the row, unless an input's stretch would be long
    /// and mostly unused.
    pub(super) fn new(strides: &[i64], unrolled: Unrolled, is_output: bool) -> Option<Self> {
        let (&down, across) = strides.split_last()?;
        let is_close = |&stride: &i64| stride.abs() <= down.abs().max(WIDEST_STEP);
        let across =
            std::array::from_fn(|axis| Some(*across.get(axis).unwrap_or(&0)).filter(is_close).map(|it| it as i16));
        let is_dense = is_output || down.abs() <= WIDEST_STEP * i64::from(unrolled.len());
        is_dense.then_some(Self { across, down: down as i16, phase: None })
    }

    /// Each element's stretch, and where it lies, counted from the first element in that.
    fn offsets(self, walk: &Walk) -> impl Iterator<Item = (Stretch, i64)> {
        (0..walk.elements()).map(move |element| {
            let (mut rest, mut stretch, mut offset) = (element, Stretch::default(), 0);
            for (axis, extent) in walk.unrolled.extents.map(u32::from).into_iter().enumerate() {
                match self.across[axis] {
                    Some(step) => offset += i64::from(rest % extent) * i64::from(step),
                    None => stretch[axis] = (rest % extent) as u8,
                }
                rest /= extent;
            }
            (stretch, offset + i64::from(rest) * i64::from(self.down))
        })
    }

    /// Where the loads of a stretch start, counted from its first element.
    pub fn start(self, walk: &Walk) -> i64 {
        self.offsets(walk).map(|(_, offset)| offset).fold(0, i64::min) - i64::from(self.phase.unwrap_or(0))
    }

    pub fn stretches(self, walk: &Walk) -> Vec<Stretch> {
        let mut stretches = Vec::from_iter(self.offsets(walk).map(|(stretch, _)| stretch));
        stretches.sort_unstable();
        stretches.dedup();
        stretches
    }

    /// For each element, the number of its stretch, and where it lies, counted from the start of the loads.
    pub fn picks(self, walk: &Walk) -> Vec<(usize, usize)> {
        let (start, stretches) = (self.start(walk), self.stretches(walk));
        let pick = |(stretch, offset)| (stretches.partition_point(|&other| other < stretch), (offset - start) as usize);
        self.offsets(walk).map(pick).collect()
    }

    /// The elements in the largest load of which each vector's step is a multiple.
    pub fn unit(self, vector_width: u32, size: u32) -> u32 {
        Self::unit_of(i64::from(vector_width) * i64::from(self.down), size)
    }

    pub(super) fn unit_of(step: i64, size: u32) -> u32 {
        1 << (step | i64::from(BYTES_PER_THREAD / size)).trailing_zeros()
    }
}

/// The vectors of a walk along the rows of a space.
pub(super) struct Vectors<'a> {
    pub space: &'a Space,
    /// How far into a vector each row starts, if that is the same for all.
    pub phase: Option<u64>,
    /// The first axis that is not part of a row.
    pub outer_axis: usize,
}

impl<'a> Vectors<'a> {
    /// Finds the phases of the patterns, and the loads that they can share.
    pub fn align(&self, walk: &mut Walk) {
        if !walk.access.iter().any(|access| matches!(access, Access::Patterned(_))) {
            return;
        }
        let operands = self.space.operands.iter().enumerate();
        for (number, operand) in operands.clone() {
            if let Access::Patterned(pattern) = walk.access[number] {
                walk.access[number] =
                    Access::Patterned(Pattern { phase: self.phase_of(operand, pattern, walk), ..pattern });
            }
        }
        let loads = Vec::from_iter(operands.map(|(number, operand)| self.loads(operand, walk.access[number], walk)));
        for own in (0..loads.len()).filter(|&own| loads[own].is_some() && walk.access[own] != Access::Aligned) {
            // Only a pattern can use the loads of another operand, so a plain one comes first.
            let alike = (0..loads.len()).filter(|&other| loads[other] == loads[own]);
            let first = alike.min_by_key(|&other| walk.access[other] != Access::Aligned).filter(|&first| first != own);
            walk.shared_loads.extend(first.map(|first| SharedLoad { input: own as u8, source: first as u8, skip: 0 }));
        }
    }

    /// Where the loads of a row's first vector start, in the first row.
    fn first_load(&self, operand: &Footprint, pattern: Pattern, walk: &Walk) -> Option<i64> {
        Some(operand.offset - self.phase? as i64 * i64::from(pattern.down) + pattern.start(walk))
    }

    /// The strides that lead from one stretch to another, each with its axis.
    fn long_strides(&self, operand: &Footprint, pattern: Pattern) -> Vec<(usize, i64)> {
        let is_long = |&(axis, _): &(usize, i64)| axis >= self.outer_axis || pattern.across.get(axis) == Some(&None);
        operand.strides.iter().copied().enumerate().filter(is_long).collect()
    }

    fn phase_of(&self, operand: &Footprint, pattern: Pattern, walk: &Walk) -> Option<u8> {
        let unit = pattern.unit(walk.vector_width, operand.size);
        let is_regular = self.long_strides(operand, pattern).iter().all(|(_, stride)| stride % i64::from(unit) == 0);
        let is_moved = matches!(operand.role, Role::Input | Role::Output) && pattern.down != 0;
        let can_bind = is_moved && unit * operand.size >= 4 && self.space.has_whole_vectors(operand);
        let first = self.first_load(operand, pattern, walk).filter(|_| is_regular && can_bind)?;
        Some(first.rem_euclid(unit.into()) as u8)
    }

    /// Something that is equal for inputs that load the same units.
    fn loads(&self, operand: &Footprint, access: Access, walk: &Walk) -> Option<impl PartialEq + use<'a>> {
        let pattern = match access {
            _ if operand.role != Role::Input => return None,
            Access::Patterned(pattern) if pattern.phase.is_some() => pattern,
            Access::Aligned => Pattern::new(&[1], Unrolled::NONE, false)?,
            _ => return None,
        };
        // Inputs that start in one unit lie in one page, and so either's binding serves both.
        let first_unit = operand.offset / i64::from(pattern.unit(walk.vector_width, operand.size));
        let steps = (pattern.down, self.long_strides(operand, pattern));
        Some((operand.storage, operand.size, first_unit, self.first_load(operand, pattern, walk)?, steps))
    }
}
