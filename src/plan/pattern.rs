//! Inputs whose elements for a vector lie close together, but not simply one after another: reversed, subsampled or
//! repeated. A thread loads the whole stretch of memory, and picks its elements out at places that its code knows.

use super::{Access, Footprint, Role, Space};
use crate::types::tuning::{BYTES_PER_THREAD, WIDEST_STEP};

/// A vector is some short rows, which may be of one element. The steps count elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Pattern {
    pub row_length: u8,
    /// The step along a short row, and that from one to the next.
    across: i8,
    pub down: i8,
    /// How far into a [unit](Self::unit) the stretch starts, if that is the same for every vector. The thread then
    /// loads whole units. If not, it loads words and shifts them.
    pub phase: Option<u8>,
    /// Another operand that loads the very same units, as the channels of a pixel do. They are then loaded once.
    pub loads_with: Option<u8>,
}

impl Pattern {
    /// The pattern for these steps, unless the stretch would be long and mostly unused.
    pub(super) fn new(row_length: u64, across: i64, down: i64) -> Option<Self> {
        let is_close = across.abs() <= WIDEST_STEP && down != 0 && down.abs() <= WIDEST_STEP * row_length as i64;
        let (row_length, across, down) = (row_length as u8, across as i8, down as i8);
        is_close.then_some(Self { row_length, across, down, phase: None, loads_with: None })
    }

    /// Where each element lies, counted from the first.
    fn offsets(self, vector_width: u32) -> impl Iterator<Item = i64> {
        let (row_length, across, down) = (i64::from(self.row_length), i64::from(self.across), i64::from(self.down));
        (0..i64::from(vector_width)).map(move |element| element % row_length * across + element / row_length * down)
    }

    /// Where a thread's loads start, counted from its first element.
    pub fn start(self, vector_width: u32) -> i64 {
        self.offsets(vector_width).min().unwrap_or(0) - i64::from(self.phase.unwrap_or(0))
    }

    /// Where each element lies, counted from the start of the loads.
    pub fn picks(self, vector_width: u32) -> Vec<usize> {
        let start = self.start(vector_width);
        self.offsets(vector_width).map(|offset| (offset - start) as usize).collect()
    }

    /// The step from one vector to the next.
    fn advance(self, vector_width: u32) -> i64 {
        i64::from(vector_width / u32::from(self.row_length)) * i64::from(self.down)
    }

    /// The elements in the largest load of which each vector's step is a multiple.
    pub fn unit(self, vector_width: u32, size: u32) -> u32 {
        (1 << self.advance(vector_width).trailing_zeros()).min(BYTES_PER_THREAD / size)
    }
}

/// The vectors of a walk along the rows of a space.
pub(super) struct Vectors<'a> {
    pub space: &'a Space,
    pub width: u32,
    /// How far into a vector each row starts, if that is the same for all.
    pub phase: Option<u64>,
    /// The first axis that is not part of a row.
    pub outer_axis: usize,
}

impl Vectors<'_> {
    /// Finds the phases of the patterns, and the loads that they can share.
    pub fn align(&self, access: &mut [Access]) {
        if !access.iter().any(|access| matches!(access, Access::Patterned(_))) {
            return;
        }
        for (access, operand) in access.iter_mut().zip(&self.space.operands) {
            if let Access::Patterned(pattern) = access {
                pattern.phase = self.phase_of(operand, *pattern);
            }
        }
        let loads: Vec<_> =
            access.iter().zip(&self.space.operands).map(|(&it, operand)| self.loads(operand, it)).collect();
        for own in (0..access.len()).filter(|&own| loads[own].is_some()) {
            // Only a pattern can use the loads of another operand, so a plain one comes first.
            let alike = (0..access.len()).filter(|&other| loads[other] == loads[own]);
            let first = alike.min_by_key(|&other| access[other] != Access::Aligned).filter(|&first| first != own);
            if let Access::Patterned(pattern) = &mut access[own] {
                pattern.loads_with = first.map(|first| first as u8);
            }
        }
    }

    /// Where the loads of a row's first vector start, in the first row.
    fn first_load(&self, operand: &Footprint, pattern: Pattern) -> Option<i64> {
        Some(operand.offset - self.phase? as i64 * i64::from(pattern.down) + pattern.start(self.width))
    }

    fn phase_of(&self, operand: &Footprint, pattern: Pattern) -> Option<u8> {
        let unit = pattern.unit(self.width, operand.size);
        let is_regular = operand.strides.iter().skip(self.outer_axis).all(|stride| stride % i64::from(unit) == 0);
        let can_bind = operand.role == Role::Input && unit * operand.size >= 4 && self.space.has_whole_vectors(operand);
        let first = self.first_load(operand, pattern).filter(|_| is_regular && can_bind)?;
        Some(first.rem_euclid(unit.into()) as u8)
    }

    /// Something that is equal for inputs that load the same units.
    fn loads(&self, operand: &Footprint, access: Access) -> Option<impl PartialEq> {
        let pattern = match access {
            Access::Patterned(pattern) if pattern.phase.is_some() => pattern,
            Access::Aligned if operand.role == Role::Input => Pattern::new(1, 0, 1)?,
            _ => return None,
        };
        // Inputs that start in one unit lie in one page, and so either's binding serves both.
        let first_unit = operand.offset / i64::from(pattern.unit(self.width, operand.size));
        let steps = (pattern.advance(self.width), operand.strides.get(self.outer_axis..));
        Some((operand.storage, operand.size, first_unit, self.first_load(operand, pattern)?, steps))
    }
}
