//! How threads walk one piece of an element-wise operation.

use std::fmt;

use smallvec::SmallVec;

use super::planner::Planner;
use super::{Grid, Pattern, Space};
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
    /// Elements at known places in a short stretch of memory, such as `a c e g`, `b a d c` or `a a b b`.
    Patterned(Pattern),
    /// In folded rows, the same short row again and again: `a b a b a b a b`.
    Cycled,
}

impl Access {
    /// Whether a vector takes the operand from one row or two.
    pub fn goes_by_rows(self) -> bool {
        matches!(self, Self::VectorPerRow | Self::OnePerRow)
    }
}

/// What the planner needs to know of a program.
#[derive(Clone, Copy)]
pub(crate) struct Demand {
    /// The widest vector that the program can afford, as each element is a copy of its code.
    pub vector_width: u32,
    /// The cost of one element; at least 1.
    pub cost: u32,
}

/// The part of a plan that decides a kernel's code.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Walk {
    pub traversal: Traversal,
    /// The number of elements that a thread computes at once.
    pub vector_width: u32,
    pub access: SmallVec<[Access; 8]>,
    /// In a 3D grid whose vectors each hold several short rows, their length. Axes 0 and 1 are then walked as one.
    pub fold: Option<u32>,
    /// Whether a thread may do several vectors in a loop. That pays where instructions are the limit. Where memory is,
    /// the loop would make a vector's loads wait for those that come before it.
    pub iterates: bool,
}

/// The number of elements whose addresses are worked out together: as many as a `vec4u` holds.
pub(crate) const VEC4_WIDTH: u32 = 4;
pub(super) const TILE_CELLS: u32 = WORKGROUP_SIZE * VEC4_WIDTH;
pub(super) const NARROWEST_TILE: u32 = 8;
/// A tile's cells, and one of padding for each row.
pub(crate) const TILE_SLOTS: u32 = TILE_CELLS + TILE_CELLS / NARROWEST_TILE;

impl Walk {
    /// The most elements for which [`Walk::choose`] always finds a grid. A vector that starts before the first element
    /// may need one thread more.
    pub fn most_elements(per_axis: u32) -> u64 {
        Grid::most_threads(per_axis) - 1
    }

    /// Simplifies a piece, and gives the walk that suits any: a thread for each element, which finds all its addresses.
    pub fn generic(space: &mut Space, per_axis: u32) -> Option<(Self, Grid)> {
        space.simplify();
        let access = SmallVec::from_elem(Access::Scattered, space.operands.len());
        let walk = Self { traversal: Traversal::Flat, vector_width: 1, access, fold: None, iterates: false };
        Some((walk, Grid::flat(space.len(), 1, space.len(), per_axis)?))
    }

    /// Simplifies a piece, and picks its walk.
    pub fn choose(space: &mut Space, demand: Demand, per_axis: u32) -> Option<(Self, Grid)> {
        space.simplify();
        let planner = Planner::new(space, demand, per_axis);
        if let Some((axis, walk, grid)) = planner.tiles() {
            space.swap_axes(1, axis);
            return Some((walk, grid));
        }
        if let Some(folded) = planner.folded_rows() {
            space.pad_to_rank(3);
            return Some(folded);
        }
        planner.rows().or_else(|| planner.flat())
    }
}
