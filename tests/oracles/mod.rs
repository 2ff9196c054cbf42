//! What the GPU's results are compared with, in plain Rust. `docs/operations.md` defines the results.
//!
//! The test suite includes all of this folder. Examples and benches include `boxes.rs` and `mirror.rs` alone, so those
//! two use no other file here.

pub mod answer;
mod bools;
pub mod boxes;
mod complex;
pub mod floats;
mod integers;
pub mod mirror;
pub mod sums;
pub mod take;
