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
pub(crate) mod probe;
mod reduce;
mod rowwise;
mod sort;
#[cfg(test)]
mod tests;

/// A 64-bit argument as a kernel takes it, low word first.
fn words(value: u64) -> [u32; 2] {
    [value as u32, (value >> 32) as u32]
}
