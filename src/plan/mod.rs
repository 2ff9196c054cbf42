//! The planner: pure arithmetic that turns layouts and limits into dispatches.
//!
//! A [`Space`] is an iteration over several operands. [`Space::pieces`] cuts it so that each operand stays within
//! one binding, and [`Walk::choose`] gives each piece a traversal and a grid. [`Teams`] does that for a reduction.

mod grid;
mod pieces;
mod planner;
mod space;
mod teams;
mod walk;
mod windows;

pub(crate) use grid::{Grid, INVERSE_BITS, Tiling};
pub(crate) use space::{Footprint, Placement, Role, Space};
pub(crate) use teams::{Allowance, Formation, TERMS_AT_ONCE, Teams, Terms};
pub use walk::Traversal;
pub(crate) use walk::{Access, Demand, TILE_SLOTS, VECTOR_LANES, Walk};
pub(crate) use windows::windows;

#[cfg(test)]
mod tests;
