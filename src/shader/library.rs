//! The WGSL that any kernel may use.

use std::sync::{LazyLock, OnceLock};

use super::constants;
use super::linker::Declarations;
use crate::types::FloatFeatures;

const SOURCES: &[&str] = &[
    include_str!("../../wgsl/params.wgsl"),
    include_str!("../../wgsl/numbers/bits.wgsl"),
    include_str!("../../wgsl/numbers/int32.wgsl"),
    include_str!("../../wgsl/numbers/int64.wgsl"),
    include_str!("../../wgsl/numbers/hardware.wgsl"),
    include_str!("../../wgsl/numbers/f32.wgsl"),
    include_str!("../../wgsl/numbers/f32_math.wgsl"),
    include_str!("../../wgsl/numbers/f32_steps.wgsl"),
    include_str!("../../wgsl/numbers/f32_exponential.wgsl"),
    include_str!("../../wgsl/numbers/f32_logarithmic.wgsl"),
    include_str!("../../wgsl/numbers/f32_hyperbolic.wgsl"),
    include_str!("../../wgsl/numbers/f32_trigonometric.wgsl"),
    include_str!("../../wgsl/numbers/f32_error_function.wgsl"),
    include_str!("../../wgsl/numbers/halves.wgsl"),
    include_str!("../../wgsl/numbers/ieee.wgsl"),
    include_str!("../../wgsl/numbers/guard.wgsl"),
    include_str!("../../wgsl/numbers/f64.wgsl"),
    include_str!("../../wgsl/numbers/f64_math.wgsl"),
    include_str!("../../wgsl/numbers/f64_exponential.wgsl"),
    include_str!("../../wgsl/numbers/f64_hyperbolic.wgsl"),
    include_str!("../../wgsl/numbers/f64_trigonometric.wgsl"),
    include_str!("../../wgsl/numbers/f64_error_function.wgsl"),
    include_str!("../../wgsl/numbers/c64.wgsl"),
    include_str!("../../wgsl/numbers/c64_math.wgsl"),
    include_str!("../../wgsl/numbers/casts.wgsl"),
    include_str!("../../wgsl/numbers/random.wgsl"),
    include_str!("../../wgsl/walks/common.wgsl"),
    include_str!("../../wgsl/walks/vectors.wgsl"),
    include_str!("../../wgsl/walks/windows.wgsl"),
    include_str!("../../wgsl/reductions/positions.wgsl"),
    include_str!("../../wgsl/reductions/keys.wgsl"),
    include_str!("../../wgsl/reductions/totals.wgsl"),
    include_str!("../../wgsl/reductions/merging.wgsl"),
    include_str!("../../wgsl/reductions/long_sum.wgsl"),
    include_str!("../../wgsl/reductions/accumulators/common.wgsl"),
    include_str!("../../wgsl/reductions/accumulators/highest.wgsl"),
    include_str!("../../wgsl/reductions/accumulators/first_highest.wgsl"),
    include_str!("../../wgsl/reductions/accumulators/integer_mean.wgsl"),
    include_str!("../../wgsl/reductions/accumulators/integer_sum.wgsl"),
    include_str!("../../wgsl/reductions/accumulators/float_sum.wgsl"),
    include_str!("../../wgsl/sort/common.wgsl"),
    include_str!("../../wgsl/sort/radix.wgsl"),
    include_str!("../../wgsl/boxes/box.wgsl"),
    include_str!("../../wgsl/boxes/loaders.wgsl"),
    include_str!("../../wgsl/boxes/fast_path.wgsl"),
    include_str!("../../wgsl/boxes/slow_path.wgsl"),
    include_str!("../../wgsl/boxes/bounds.wgsl"),
    include_str!("../../wgsl/boxes/workgroup.wgsl"),
    include_str!("../../wgsl/boxes/nms/common.wgsl"),
    include_str!("../../wgsl/boxes/nms/suppressors.wgsl"),
];

/// The two forms of a float step: for any device, and for one with [`FloatFeatures::fma_steps`].
const STEPS: [&str; 2] =
    [include_str!("../../wgsl/numbers/steps/sealed.wgsl"), include_str!("../../wgsl/numbers/steps/fused.wgsl")];

/// The library's declarations for a device. Each form has the same names. Fails if one is declared twice.
pub(super) fn library(features: FloatFeatures) -> Result<&'static Declarations<'static>, String> {
    static CONSTANTS: LazyLock<String> = LazyLock::new(constants::wgsl);
    static LIBRARIES: [OnceLock<Result<Declarations<'_>, String>>; 2] = [const { OnceLock::new() }; 2];
    let form = usize::from(features.fma_steps);
    let read = || Declarations::of([CONSTANTS.as_str(), STEPS[form]].into_iter().chain(SOURCES.iter().copied()));
    LIBRARIES[form].get_or_init(read).as_ref().map_err(String::clone)
}
