//! What the GPU's results are compared with, in plain Rust. The library's rustdoc defines the results.

#![allow(missing_docs, reason = "only this workspace uses the crate")]

pub mod answer;
pub mod arrays;
mod bools;
pub mod boxes;
mod casts;
mod complex;
pub mod floats;
pub mod images;
mod integers;
pub mod mirror;
pub mod random;
pub mod scans;
pub mod scatter;
pub mod sums;
pub mod take;
