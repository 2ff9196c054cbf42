//! A driver for each family of kernels. Each is a function of a launcher and of views that `api` has checked or a
//! schedule has planned: it cuts the work into dispatches, and hands those to the launcher.
//!
//! With each dispatch goes an estimate of its work, in instructions. That only decides where work is cut and when a
//! batch is submitted, so it is enough to be right within a factor of two or so.

pub(crate) mod boxes;
pub(crate) mod check;
pub(crate) mod custom;
pub(crate) mod elementwise;
pub(crate) mod gather;
pub(crate) mod masks;
pub(crate) mod reduce;
pub(crate) mod scan;
pub(crate) mod sort;
#[cfg(test)]
mod tests;

use crate::plan::{Space, Strided};

/// A 64-bit argument as a kernel takes it, low word first.
fn words(value: u64) -> [u32; 2] {
    [value as u32, (value >> 32) as u32]
}

/// The space in which a kernel finds where each row, image or mask of a view starts, from its number in row-major
/// order. `leading` is the shape of the axes that count those, to which the view's own first axes broadcast.
fn starts_of(view: &impl Strided, leading: &[usize]) -> Space {
    starts_of_each([view], leading)
}

fn starts_of_each<const N: usize>(views: [&impl Strided; N], leading: &[usize]) -> Space {
    let rank = leading.len();
    let mut space =
        Space::new(leading, views.map(|view| view.with_layout(view.layout().leading(rank)).footprint(rank)));
    space.merge_axes();
    space.pad_to_rank(1);
    space
}
