//! The machinery that tests share. What results are compared with is in `tests/oracles`.

pub mod device;
pub mod operation;
pub mod property;
pub mod strategies;
