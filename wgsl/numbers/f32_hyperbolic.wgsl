// The binary32 sinh and cosh, and the three inverse hyperbolic functions, in sealed float steps without branches.
// f32_exponential.wgsl has tanh, and says how errors are given.

// Half of e^90 overflows.
const F32_NINETY = 0x42b40000u;

// (e^x + e^-x) / 2 for x = |a|, or with a `sign` their difference.
//
// With x = k ln 2 + r and w = +-4^-k, that is 2^(k-1) ((1 + w) + (e^r - 1) + w (e^-r - 1)), which needs no division.
// The two exponentials share the even and the odd terms of their series. The 1 + w is exact while w matters, and is
// zero for the sinh of a small x. Rounding r, the two brackets and the last sum cost up to 0.7 ULP each.
fn f32_mean_of_exponentials(a: u32, sign: u32) -> u32 {
    let reduced = f32_reduce_by_ln_2(min(f32_abs(a), F32_NINETY));
    let r = reduced.rest;
    let z = hardware_mul(r, r);
    let c = F32_EXPM1_SERIES;
    let even = hardware_mul(float_horner(float_horner(c[0], z, c[2]), z, c[4]), z);
    let odd = hardware_mul(float_horner(c[1], z, c[3]), hardware_mul(r, z));
    let w = f32_halvings(2 * reduced.exponent) | sign;
    let falling = hardware_sub(hardware_sub(even, odd), r);
    let both = hardware_add(hardware_add_product(hardware_add(even, odd), w, falling), r);
    let value = hardware_add(hardware_add(w, F32_ONE), both);
    return min(f32_scale_normal(Scaled(value, reduced.exponent - 1)), F32_INFINITY);
}

// Worst: 1.52 ULP.
fn f32_sinh(a: u32) -> u32 {
    return f32_odd(a, f32_mean_of_exponentials(a, SIGN), F32_INFINITY);
}

// Worst: 1.82 ULP.
fn f32_cosh(a: u32) -> u32 {
    return select(f32_mean_of_exponentials(a, 0u), F32_NAN, f32_is_nan(a));
}

// From 2^20 up, asinh x and acosh x are log 2x within 2^-42. So x may be halved this many times, which keeps its square
// finite, if the logarithm doubles it again.
fn f32_spare_doublings(size: u32) -> u32 {
    return max(size >> 23u, F32_BIAS + 20u) - (F32_BIAS + 20u);
}

// asinh x = log(1 + x + d), where d = sqrt(1 + x^2) - 1.
//
// A rough d is corrected by its residual x^2 - d^2 - 2d, which has no 1 in it to drown a small x. Rounding d and x + d
// add up to 0.7 ULP to the error of `log1p`. Worst: 1.90 ULP.
fn f32_asinh(a: u32) -> u32 {
    let size = f32_abs(a);
    let doublings = f32_spare_doublings(size);
    let x = size - (doublings << 23u);
    let square = hardware_mul(x, x);
    let root = f32_rough_root(hardware_add(square, F32_ONE));
    let rough = hardware_sub(root.value, F32_ONE);
    let residual = hardware_sub_product(hardware_sub(square, hardware_mul(rough, rough)), rough, F32_TWO);
    let value = f32_log_of_one_plus(hardware_add(x, float_horner(residual, root.slope, rough)), doublings);
    return f32_odd(a, select(value, size, size == F32_INFINITY), F32_INFINITY);
}

// acosh(1 + d) = log(1 + d + sqrt(d^2 + 2d)), where d is exact. The rough root's residual is taken from d^2 and 2d, and
// not from their rounded sum. It and the last sum add up to an ULP to the error of `log1p`. Worst: 1.90 ULP.
fn f32_acosh(a: u32) -> u32 {
    let size = max(f32_abs(a), F32_ONE);
    let doublings = f32_spare_doublings(size);
    let d = hardware_sub(size - (doublings << 23u), F32_ONE);
    let square = hardware_mul(d, d);
    let root = f32_rough_root(f32_abs(hardware_add_product(square, d, F32_TWO)));
    let residual = hardware_sub(square, hardware_sub_product(hardware_mul(root.value, root.value), d, F32_TWO));
    let value = f32_log_of_one_plus(hardware_add(float_horner(residual, root.slope, d), root.value), doublings);
    return select(f32_abs(value), select(F32_NAN, a, a == F32_INFINITY), a - F32_ONE >= F32_INFINITY - F32_ONE);
}

// atanh x = log(1 + 2t) / 2, where t = x / (1 - x). As x + x^2 / (1 - x), a small t has little error but that of its
// sum, which adds half an ULP to that of `log1p`. Worst: 1.86 ULP.
fn f32_atanh(a: u32) -> u32 {
    let size = f32_abs(a);
    let x = clamp(size, (F32_BIAS - 20u) << 23u, F32_ONE - 1u);
    let t = hardware_add(x, f32_ratio(hardware_mul(x, x), hardware_sub(F32_ONE, x)));
    // A step in the exponent field doubles or halves.
    let value = f32_log_of_one_plus(t + F32_HIDDEN, 0u) - F32_HIDDEN;
    return f32_odd(a, select(value, F32_INFINITY, size == F32_ONE), F32_ONE);
}
