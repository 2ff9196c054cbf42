//! A driver for each family of kernels. Each is a function of a launcher and of views that `api` has checked: it
//! refuses what passes a limit, cuts the rest into dispatches, and hands those to the launcher.
//!
//! With each dispatch goes an estimate of its work, in instructions. That only decides where work is cut and when a
//! batch is submitted, so it is enough to be right within a factor of two or so.

pub(crate) mod boxes;
pub(crate) mod elementwise;
pub(crate) mod fusion;
pub(crate) mod gather;
mod job;
pub(crate) mod masks;
pub(crate) mod probe;
mod reduce;
mod rowwise;
mod sort;
#[cfg(test)]
mod tests;

use crate::launch::View;
use crate::plan::Space;
use crate::types::tuning::HOIST_WORK;

/// A 64-bit argument as a kernel takes it, low word first.
fn words(value: u64) -> [u32; 2] {
    [value as u32, (value >> 32) as u32]
}

/// The space in which a kernel finds where each row, image or mask of a view starts, from its number in row-major
/// order. `leading` is the shape of the axes that count those, to which the view's own first axes broadcast.
fn starts_of(view: &View, leading: &[usize]) -> Space {
    starts_of_each([view], leading)
}

fn starts_of_each<const N: usize>(views: [&View; N], leading: &[usize]) -> Space {
    let rank = leading.len();
    let mut space =
        Space::new(leading, views.map(|view| view.with_layout(view.layout().leading(rank)).footprint(rank)));
    space.merge_axes();
    space.pad_to_rank(1);
    space
}

/// Whether sparing `uses` elements this cost is worth a load for each, and one more dispatch.
fn repays(cost: u32, least_cost: u32, uses: usize) -> bool {
    cost >= least_cost && u64::from(cost).saturating_mul(uses as u64) >= HOIST_WORK
}
