//! Cutting a space into pieces that one dispatch can do.
//!
//! Every storage is divided into pages of one binding's size, and in a piece each operand stays within one page.
//! Two bindings are therefore the same or disjoint, which browsers demand of those that are written.
//!
//! Pieces are produced one at a time, as low limits can ask for any number of them.

use std::cmp::Reverse;
use std::ops::Range;

use smallvec::SmallVec;

use super::space::{Footprint, Role, Space};

/// The pieces of a space, made as they are asked for.
pub(crate) struct Pieces<Rule> {
    /// The spaces that are left. The last is the next piece, and needs no more cuts.
    stack: SmallVec<[Space; 1]>,
    rule: Rule,
}

/// An axis, and how many of its indices stay in the first part.
pub(crate) type Cut = (usize, u64);

impl<Rule: Fn(&Space) -> Option<Cut>> Pieces<Rule> {
    /// Whether at most one piece is left.
    pub fn is_single(&self) -> bool {
        self.stack.len() <= 1
    }

    fn cut_next(&mut self) {
        while let Some(piece) = self.stack.last_mut()
            && let Some((axis, at)) = (self.rule)(piece)
        {
            let rest = piece.split_off(axis, at);
            self.stack.insert(self.stack.len() - 1, rest);
        }
    }
}

impl<Rule: Fn(&Space) -> Option<Cut>> Iterator for Pieces<Rule> {
    type Item = Space;

    fn next(&mut self) -> Option<Space> {
        let piece = self.stack.pop()?;
        self.cut_next();
        Some(piece)
    }
}

impl Space {
    /// Pieces of at most `most` elements. An empty space has none.
    pub fn pieces(self, page_bytes: u64, most: u64) -> Pieces<impl Fn(&Self) -> Option<Cut>> {
        self.cut_by(move |space| {
            space.page_cut(page_bytes).or_else(|| space.cut_among(0..space.rank(), space.len(), most))
        })
    }

    /// Pieces in which `rule` finds nothing more to cut.
    pub fn cut_by<Rule: Fn(&Self) -> Option<Cut>>(self, rule: Rule) -> Pieces<Rule> {
        let mut pieces = Pieces { stack: SmallVec::new(), rule };
        if self.len() > 0 {
            pieces.stack.push(self);
            pieces.cut_next();
        }
        pieces
    }

    /// Where to cut so that the first part is closer to fitting its pages. `None` if the space fits them already.
    pub fn page_cut(&self, page_bytes: u64) -> Option<Cut> {
        self.operands.iter().find_map(|operand| self.page_cut_for(operand, operand.page_length(page_bytes) as i64))
    }

    fn page_cut_for(&self, operand: &Footprint, page: i64) -> Option<Cut> {
        let span = operand.span(&self.extents);
        if span.start / page == (span.end - 1) / page {
            return None;
        }
        // Slices along the longest stride are the most compact. Take as many as share the first one's page, or
        // the first alone if it crosses a boundary itself.
        let axis = (0..self.rank())
            .filter(|&axis| self.extents[axis] > 1)
            .max_by_key(|&axis| (operand.strides[axis].abs(), Reverse(self.extents[axis])))?;
        let stride = operand.strides[axis];
        let distance = stride * (self.extents[axis] as i64 - 1);
        let (lowest, highest) = (span.start - distance.min(0), span.end - 1 - distance.max(0));
        if lowest / page != highest / page {
            if operand.role != Role::Paged || highest - lowest >= page {
                return Some((axis, 1));
            }
            // Slices that overlap, as sliding windows do, cross the same boundary in great numbers. They stay together.
            let to_boundary = if stride > 0 { page - 1 - lowest % page } else { highest % page };
            let together = (to_boundary.min(page - 1 - (highest - lowest)) / stride.abs()) as u64 + 1;
            return (together < self.extents[axis]).then_some((axis, together));
        }
        let room = if stride > 0 { page - 1 - highest % page } else { lowest % page };
        Some((axis, (room / stride.abs()) as u64 + 1))
    }

    /// Where to cut if `axes`, which have `len` indices together, have more than `most`.
    pub fn cut_among(&self, mut axes: Range<usize>, len: u64, most: u64) -> Option<Cut> {
        if len <= most {
            return None;
        }
        let axis = axes.rfind(|&axis| self.extents[axis] > 1)?;
        // A power of two keeps the later pieces as well aligned as the first.
        Some((axis, 1 << (most / len.div_ceil(self.extents[axis])).max(1).ilog2()))
    }

    /// Keeps the first `at` indices of an axis and returns the rest.
    pub fn split_off(&mut self, axis: usize, at: u64) -> Self {
        let mut rest = self.clone();
        self.extents[axis] = at;
        rest.extents[axis] -= at;
        for operand in &mut rest.operands {
            operand.offset += operand.strides[axis] * at as i64;
        }
        rest
    }
}
