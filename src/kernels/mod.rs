//! A driver for each family of kernels. Each is a function of a launcher and of views that `api` has checked: it refuses
//! what passes a limit, cuts the rest into dispatches, and hands those to the launcher.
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

use crate::types::tuning::AHEAD_WORK;

/// A 64-bit argument as a kernel takes it, low word first.
fn words(value: u64) -> [u32; 2] {
    [value as u32, (value >> 32) as u32]
}

/// Whether sparing `uses` elements this cost is worth a load for each, and one more dispatch.
fn repays(cost: u32, least_cost: u32, uses: usize) -> bool {
    cost >= least_cost && u64::from(cost).saturating_mul(uses as u64) >= AHEAD_WORK
}
