//! Runs the property tests of every layer.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestCaseResult, TestError, TestRunner};

/// The same cases on every run, and a bounded search for the smallest that fails.
#[track_caller]
pub fn check<S: Strategy>(cases: u32, strategy: S, property: impl Fn(S::Value) -> TestCaseResult) {
    let config = Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_time: 30_000,
        max_shrink_iters: 100_000,
        ..Config::default()
    };
    match TestRunner::new(config).run(&strategy, property) {
        // proptest's own message gives each number a line.
        Err(TestError::Fail(reason, case)) => panic!("{reason}\nThe smallest case found: {case:?}"),
        outcome => outcome.unwrap(),
    }
}
