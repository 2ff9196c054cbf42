//! Runs the property tests of every layer, and those of `tests/suite`, which includes this file.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestCaseResult, TestError, TestRunner, basic_result_cache};

/// The same cases on every run, and a bounded search for the smallest that fails.
#[track_caller]
pub fn check<S: Strategy>(cases: u32, strategy: S, property: impl Fn(S::Value) -> TestCaseResult) {
    let config = Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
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
