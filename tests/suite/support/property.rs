//! Running a property on the same cases every time.

use proptest::strategy::Strategy;
use proptest::test_runner::{Config, RngSeed, TestCaseResult, TestError, TestRunner, basic_result_cache};
use stridewise::Gpu;

use super::device::Device;

/// Each smaller case may compile kernels, so the search for the smallest is cut short.
const MOST_SHRINK_MILLISECONDS: u32 = 60_000;

#[track_caller]
pub fn check<S: Strategy>(cases: u32, strategy: S, property: impl Fn(S::Value) -> TestCaseResult) {
    let config = Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_time: MOST_SHRINK_MILLISECONDS,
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

#[track_caller]
pub fn check_on<S: Strategy>(
    device: Device,
    cases: u32,
    strategy: S,
    property: impl Fn(&Gpu, S::Value) -> TestCaseResult,
) {
    check(cases, strategy, |case| device.run(|gpu| property(gpu, case)));
}
