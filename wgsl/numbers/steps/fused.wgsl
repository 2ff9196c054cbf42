// A float step on a device with `FloatFeatures::fma_steps`: one fused multiply-add. A sum gets a factor of 1 and a
// product a term of -0, which change nothing and are hidden. A compiler that never splits such an operation finds
// nothing to merge or to reorder, so a step needs no seal. `sealed.wgsl` has the same functions.

// Safe: a * 1 is exact, so only the sum rounds.
fn step_sum(a: f32, b: f32) -> f32 { return fma(a, bitcast<f32>(params.one), b); }

// Safe: as `step_sum`.
fn step_difference(a: f32, b: f32) -> f32 { return fma(b, bitcast<f32>(params.minus_one), a); }

// Safe: as `step_sum`.
fn step_difference_of_any(a: f32, b: f32) -> f32 { return step_difference(a, b); }

// Safe: adding -0 changes no number, and not even the sign of a zero.
fn step_product(a: f32, b: f32) -> f32 { return fma(a, b, bitcast<f32>(params.minus_zero)); }

// Safe: each caller says why.
fn step_product_sum(a: f32, b: f32, c: f32) -> f32 { return fma(a, b, c); }

// Safe: no arithmetic.
fn step_result(value: f32) -> u32 { return bitcast<u32>(value); }
