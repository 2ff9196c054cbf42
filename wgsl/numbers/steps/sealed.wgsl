// A float step on any device: the GPU's own operation, and then a seal. `fused.wgsl` has the same functions.

// Safe: each caller says why.
fn step_sum(a: f32, b: f32) -> f32 { return a + b; }

// Safe: each caller says why.
fn step_difference(a: f32, b: f32) -> f32 { return a - b; }

// A negation that the compiler cannot see keeps it from taking x - x for zero, which it is not for an infinity.
// Safe: each caller says why.
fn step_difference_of_any(a: f32, b: f32) -> f32 { return a + bitcast<f32>(bitcast<u32>(b) ^ params.minus_zero); }

// Safe: each caller says why.
fn step_product(a: f32, b: f32) -> f32 { return a * b; }

// a * b + c, in one rounding or two.
// Safe: each caller says why.
fn step_product_sum(a: f32, b: f32, c: f32) -> f32 { return c + a * b; }

// The bits of a step's result, which no compiler can merge with the next step.
// Safe: no arithmetic.
fn step_result(value: f32) -> u32 { return seal(bitcast<u32>(value)); }
