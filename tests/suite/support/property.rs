//! Running a property on a device.

#[path = "../../../src/types/tests.rs"]
mod runner;

use proptest::strategy::Strategy;
use proptest::test_runner::TestCaseResult;
pub use runner::check;
use stridewise::Gpu;

use super::device::Device;

#[track_caller]
pub fn check_on<S: Strategy>(
    device: Device,
    cases: u32,
    strategy: S,
    property: impl Fn(&Gpu, S::Value) -> TestCaseResult,
) {
    check(cases, strategy, |case| device.run(|gpu| property(gpu, case)));
}
