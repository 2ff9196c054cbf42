//! The machinery that tests share. What results are compared with is in `tests/oracles`.

pub mod operation;
pub mod property;
pub mod strategies;
