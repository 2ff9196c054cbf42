//! Runs the conformance cases, which `tests/conformance` defines, through the public API.

#![allow(missing_docs, reason = "only this workspace uses the crate")]

mod cases;
mod compare;
mod detection;
mod runner;
#[cfg(feature = "cli")]
mod selection;

pub use runner::{Report, run_suite};
#[cfg(feature = "cli")]
pub use selection::{Selection, Suite};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;
