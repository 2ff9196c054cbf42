//! How threads walk one piece of an element-wise operation.

use std::fmt;

use smallvec::SmallVec;

use super::planner::Planner;
use super::{Footprint, Grid, Pattern, Role, Space, Unrolled};
use crate::types::tuning::WORKGROUP_SIZE;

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

/// How a thread loads or stores its elements of one operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Access {
    /// Neighbours that fill aligned words: vector loads and stores.
    Aligned,
    /// Neighbours at any alignment: loads of what covers them, and a shift. As an output, aligned words whose ends
    /// other rows may share.
    Shifted,
    /// One value for all of a thread's elements.
    Repeated,
    /// An address for each element.
    Scattered,
    /// Elements that pass through a tile in workgroup memory.
    Staged,
    /// In the flat walk, neighbours within each row. A vector that passes the end of one has the rest from the next.
    VectorPerRow,
    /// In the flat walk, one value for each row, of which a vector meets one or two.
    OnePerRow,
    /// Elements at known places in a short stretch of memory or a few, such as `a c e g`, `c b a f e d` or `a a b b`.
    Patterned(Pattern),
}

impl Access {
    /// Whether a vector takes the operand from one row or two.
    pub fn goes_by_rows(self) -> bool {
        matches!(self, Self::VectorPerRow | Self::OnePerRow)
    }
}

/// An input that uses the binding and the address of another, so that what both need is loaded once. The channels of a
/// pixel do, and the neighbours of a stencil.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct SharedLoad {
    /// The numbers of the two operands.
    pub input: u8,
    pub source: u8,
    /// The elements by which the input's vectors start later. A [`Pattern`] has that in its phase.
    pub skip: u8,
}

/// Whether a thread may do several vectors in a loop. That pays where instructions are the limit. Where memory is, the
/// loop would make a vector's loads wait for those that come before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Iteration {
    Once,
    AlongRow,
    /// Through neighbouring rows of a 3D grid. It has a bit for each operand that is the same in those.
    DownColumn {
        invariant: u32,
    },
}

/// What the planner needs to know of a program.
#[derive(Clone, Copy)]
pub(crate) struct Demand<'a> {
    /// The widest vector that the program can afford, as each element is a copy of its code.
    pub vector_width: u32,
    /// The cost of one element; at least 1.
    pub cost: u32,
    /// A bit for each operand that a divisor is computed from.
    pub divisors: u32,
    /// The cost on the fast path of the steps that need only the operands with these bits.
    pub cost_within: &'a dyn Fn(u32) -> u32,
}

/// The part of a plan that decides a kernel's code.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Walk {
    pub traversal: Traversal,
    /// The number of places along a row that a thread computes at once.
    pub vector_width: u32,
    pub access: SmallVec<[Access; 8]>,
    pub shared_loads: SmallVec<[SharedLoad; 4]>,
    pub unrolled: Unrolled,
    pub iteration: Iteration,
}

/// The number of elements whose addresses are worked out together: as many as a `vec4u` holds.
pub(crate) const VEC4_WIDTH: u32 = 4;
pub(super) const TILE_CELLS: u32 = WORKGROUP_SIZE * VEC4_WIDTH;
pub(super) const NARROWEST_TILE: u32 = 8;
/// A tile's cells, and one of padding for each row.
pub(crate) const TILE_SLOTS: u32 = TILE_CELLS + TILE_CELLS / NARROWEST_TILE;

impl Walk {
    pub fn new(traversal: Traversal, vector_width: u32, access: SmallVec<[Access; 8]>, iteration: Iteration) -> Self {
        Self { traversal, vector_width, access, shared_loads: SmallVec::new(), unrolled: Unrolled::NONE, iteration }
    }

    /// The number of elements that a thread computes at once.
    pub fn elements(&self) -> u32 {
        self.vector_width * self.unrolled.len()
    }

    /// Whether all of a thread's vectors have the same elements of the operand with this number.
    pub fn is_invariant(&self, operand: usize) -> bool {
        match self.iteration {
            Iteration::DownColumn { invariant } => invariant >> operand & 1 == 1,
            _ => matches!(self.access[operand], Access::Repeated | Access::Patterned(Pattern { down: 0, .. })),
        }
    }

    /// The most elements for which [`Walk::choose`] always finds a grid. A vector that starts before the first element
    /// may need one thread more.
    pub fn most_elements(per_axis: u32) -> u64 {
        Grid::most_threads(per_axis) - 1
    }

    /// Simplifies a piece, and gives the walk that suits any: a thread for each element, which finds all its addresses.
    pub fn generic(space: &mut Space, per_axis: u32) -> Option<(Self, Grid)> {
        space.simplify();
        let access = SmallVec::from_elem(Access::Scattered, space.operands.len());
        Some((
            Self::new(Traversal::Flat, 1, access, Iteration::Once),
            Grid::flat(space.len(), 1, space.len(), per_axis)?,
        ))
    }

    /// Simplifies a piece, and picks its walk.
    pub fn choose(space: &mut Space, demand: Demand<'_>, per_axis: u32) -> Option<(Self, Grid)> {
        space.simplify();
        let planner = Planner::new(space, demand, per_axis);
        if let Some((axis, walk, grid)) = planner.tiles() {
            space.swap_axes(1, axis);
            return Some((walk, grid));
        }
        if let Some((walk, grid)) = planner.unrolled_rows() {
            // A 3D grid needs an axis above its rows.
            space.pad_to_rank(usize::from(walk.unrolled.axes) + 2);
            return Some((walk, grid));
        }
        planner.rows().or_else(|| planner.flat())
    }

    /// Has each input that is loaded word by word use the loads of one that lies a little before it.
    pub fn share_with_neighbours(&mut self, space: &Space, page_bytes: u64) {
        let is_in_words = |&number: &usize| {
            matches!(self.access[number], Access::Shifted | Access::VectorPerRow)
                && space.operands[number].role == Role::Input
        };
        let mut inputs = SmallVec::<[_; 8]>::from_iter((0..self.access.len()).filter(is_in_words));
        inputs.sort_by_key(|&input| space.operands[input].offset);
        let mut sources = SmallVec::<[usize; 8]>::new();
        for input in inputs {
            let (own, kind) = (&space.operands[input], |it: &Footprint| (it.storage, it.size, it.page(page_bytes)));
            let skip = |source: usize| own.offset - space.operands[source].offset;
            let lies_before = |&&source: &&usize| {
                let other = &space.operands[source];
                kind(other) == kind(own) && other.strides == own.strides && skip(source) < self.vector_width.into()
            };
            match sources.iter().find(lies_before) {
                Some(&source) => self.shared_loads.push(SharedLoad {
                    input: input as u8,
                    source: source as u8,
                    skip: skip(source) as u8,
                }),
                None => sources.push(input),
            }
        }
    }
}
