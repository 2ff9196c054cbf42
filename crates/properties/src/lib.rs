//! Runs property tests, and generates their cases.

#![allow(missing_docs, reason = "only this workspace uses the crate")]

pub mod chains;
mod device;
pub mod graphs;
pub mod strategies;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestCaseResult, TestError, TestRunner, basic_result_cache};
use stridewise::Gpu;

pub use device::Device;

/// Checks a property. The cases are the same on every run, and a failure starts a bounded search for the smallest that
/// fails.
#[track_caller]
pub fn check<S: Strategy>(cases: u32, strategy: S, property: impl Fn(S::Value) -> TestCaseResult) {
    check_seeded(cases, 1, strategy, property);
}

/// As [`check`], with the cases of another seed.
#[track_caller]
fn check_seeded<S: Strategy>(cases: u32, seed: u64, strategy: S, property: impl Fn(S::Value) -> TestCaseResult) {
    let config = Config {
        cases,
        rng_seed: RngSeed::Fixed(seed),
        failure_persistence: None,
        // In milliseconds. Each smaller case may compile kernels.
        max_shrink_time: 30_000,
        // The default, four times the cases, is too few to get through one case's choices.
        max_shrink_iters: 100_000,
        // Many smaller choices give the same case, which need not run again.
        result_cache: basic_result_cache,
        ..Config::default()
    };
    match TestRunner::new(config).run(&strategy, property) {
        // proptest's own message gives each number a line.
        Err(TestError::Fail(reason, case)) => panic!("{reason}\nThe smallest case found: {case:?}"),
        outcome => outcome.unwrap(),
    }
}

/// As [`check`], for a property that needs a `Gpu`.
#[track_caller]
pub fn check_on<S: Strategy>(
    device: Device,
    cases: u32,
    strategy: S,
    property: impl Fn(&Gpu, S::Value) -> TestCaseResult,
) {
    check(cases, strategy, |case| device.run(|gpu| property(gpu, case)));
}
