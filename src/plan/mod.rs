//! The planner: pure arithmetic that turns layouts and limits into dispatches.
//!
//! A [`Space`] is an iteration over several operands. [`Space::pieces`] cuts it so that each operand stays within one
//! binding, and [`Walk::choose`] gives each piece a traversal and a grid. [`RowGroups`] does that for a reduction.

mod grid;
mod overlaps;
mod pattern;
mod pieces;
mod planner;
mod row_groups;
mod rows;
mod space;
mod target;
mod unroll;
mod view;
mod walk;
mod windows;

pub(crate) use grid::{Grid, INVERSE_BITS, Tiling};
pub(crate) use overlaps::overlapping_pairs;
pub(crate) use pattern::{Pattern, Stretch};
pub(crate) use pieces::Cut;
pub(crate) use row_groups::{ReduceConfig, RowGroups, Terms, ThreadBudget};
pub(crate) use space::{Footprint, Placement, Role, Space};
pub(crate) use target::Target;
pub(crate) use unroll::Unrolled;
pub(crate) use view::{BufferView, Strided};
pub use walk::Traversal;
pub(crate) use walk::{Access, Demand, Iteration, SharedLoad, TILE_SLOTS, VEC4_WIDTH, Walk};
pub(crate) use windows::windows;

/// A width, its half, and so on down to `least`.
fn halvings(widest: u32, least: u32) -> impl Iterator<Item = u32> {
    std::iter::successors(Some(widest), |width| Some(width / 2)).take_while(move |&width| width >= least)
}

#[cfg(test)]
mod tests;
