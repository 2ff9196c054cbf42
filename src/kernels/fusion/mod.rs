//! Runs expressions in as few element-wise kernels as the device allows.
//!
//! [`Term`]s are flattened into a [`Graph`], whose reductions and sorts run first. Then any parts with few distinct
//! results are computed ahead. The rest is cut into stages, each of which becomes a program.

mod ahead;
mod axiswise;
mod graph;
mod order;
mod reuse;
mod schedule;
mod stage;
mod term;

pub(crate) use graph::Graph;
pub(crate) use reuse::TermState;
pub(crate) use term::{Node, Term};
