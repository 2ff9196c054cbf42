// The binary32 exponential, and the functions that are made from it. They are written in single sealed float steps, so
// that every GPU gives the same bits, and without branches, so that no data is slower than any other.
//
// scripts/coefficients.py fits the polynomials. An error is in units in the last place (ULP) of the result, and a
// "worst" one is over all 2^32 operands, as the `exhaustive` example finds it. Where a step turns subnormal here, it is
// then added to a number that it is too small to change, so it does not matter whether the GPU flushes it.

const F32_LOG2_E = 0x3fb8aa3bu;
// Together these are ln 2 within 2^-36. Each has at most 16 bits, so its product with an exponent is exact.
const F32_LN_2_HIGH = 0x3f317200u;
const F32_LN_2_LOW = 0x35bfbf00u;
// From 2^23 to 2^24 a float's last place is 1. So adding 1.5 * 2^23 rounds a small number to a whole one, which the
// sum's low bits then hold in two's complement.
const F32_ROUNDER = F32_TWO_TO_23 | (F32_HIDDEN >> 1u);

// Brings a within the bounds, of which one is negative and one positive. A NaN becomes one of them.
fn f32_within(a: u32, lowest: u32, highest: u32) -> u32 {
    // As signed integers, only positive floats can be above `highest`; as unsigned ones, only negative ones `lowest`.
    return min(i32_minimum(a, highest), lowest);
}

// The number value * 2^exponent, for a positive f32 value. It is from 2^-170 to 2^130.
struct Scaled {
    value: u32,
    exponent: i32,
}

fn f32_scale_normal(result: Scaled) -> u32 {
    return result.value + (u32(result.exponent) << 23u);
}

// The result as an f32, unless it overflows.
fn f32_scale_finite(result: Scaled) -> u32 {
    let normal = f32_scale_normal(result);
    // A subnormal's bits count units of 2^-149. So scale by 2^149 more, and round to a whole number. For a normal
    // result this stops at the smallest one, and for a subnormal one `normal` is too low, so the larger is right.
    let units = hardware_add(i32_minimum(normal, F32_HIDDEN) + (149u << 23u), F32_TWO_TO_23) - F32_TWO_TO_23;
    return i32_maximum(normal, units);
}

// The result as an f32, whatever its size; or NaN, if the operand `a` was.
fn f32_scale(a: u32, result: Scaled) -> u32 {
    return select(min(f32_scale_finite(result), F32_INFINITY), F32_NAN, f32_is_nan(a));
}

// A power as exponent * log 2 + rest, in its own base. So e^x = 2^exponent e^rest, or 2^x = 2^exponent 2^rest.
struct Reduced {
    rest: u32,
    exponent: i32,
}

// Reduces the power in e^x, for |x| <= 108. The exponent is the nearest whole number to x / ln 2, so |rest| < 0.347.
fn f32_reduce_by_ln_2(x: u32) -> Reduced {
    let shifted = float_horner(x, F32_LOG2_E, F32_ROUNDER);
    let minus_k = hardware_sub(F32_ROUNDER, shifted);
    let rest = hardware_add_product(hardware_add_product(x, minus_k, F32_LN_2_HIGH), minus_k, F32_LN_2_LOW);
    return Reduced(rest, i32(shifted - F32_ROUNDER));
}

const F32_EXPM1_SERIES = array(0x3ab68a82u, 0x3c090609u, 0x3d2aaa8bu, 0x3e2aaa6eu, 0x3f000000u);

// e^r - 1 = r + r^2 P(r) for a reduced r, which is from -0.30 to 0.42. Kept apart from the 1, it has more bits.
// P is fitted within 2^-23.9, which adds 2^-27. Rounding r and the last sum add up to 2^-26 each.
fn f32_small_expm1(r: u32) -> u32 {
    // Every partial sum of P is positive, and so needs no seal of its own.
    let c = F32_EXPM1_SERIES;
    let high = hardware_positive_horner(hardware_positive_horner(c[0], r, c[1]), r, c[2]);
    let low = hardware_positive_horner(hardware_positive_horner(high, r, c[3]), r, c[4]);
    return float_horner(low, hardware_mul(r, r), r);
}

// e^89 overflows, and e^-104 is below half the smallest subnormal.
const F32_EXP_HIGHEST = 0x42b20000u;
const F32_EXP_LOWEST = 0xc2d00000u;

// Adding the 1 rounds once more, by half an ULP. Worst: 1.06 ULP.
fn scaled_exp_in_range(a: u32) -> Scaled {
    let reduced = f32_reduce_by_ln_2(a);
    return Scaled(hardware_add(f32_small_expm1(reduced.rest), F32_ONE), reduced.exponent);
}

fn scaled_exp(a: u32) -> Scaled {
    return scaled_exp_in_range(f32_within(a, F32_EXP_LOWEST, F32_EXP_HIGHEST));
}

// For a number of at most 88.
fn f32_exp_fast(a: u32) -> u32 {
    return f32_scale_finite(scaled_exp_in_range(min(a, F32_EXP_LOWEST)));
}

fn f32_exp(a: u32) -> u32 {
    return f32_scale(a, scaled_exp(a));
}

const F32_LN_2 = 0x3f317218u;
// 2^128 overflows, and 2^-150 rounds to zero.
const F32_EXP2_HIGHEST = (F32_BIAS + 7u) << 23u;
const F32_EXP2_LOWEST = 0xc3160000u;

// x as exponent + rest, exactly, with |rest| <= 1/2.
fn f32_reduce_by_one(x: u32) -> Reduced {
    let shifted = hardware_add(x, F32_ROUNDER);
    return Reduced(hardware_sub(x, hardware_sub(shifted, F32_ROUNDER)), i32(shifted - F32_ROUNDER));
}

// 2^(k + f) = 2^k e^(f ln 2), which is exact for a whole power. Rounding f ln 2 costs what rounding r does in `exp`.
// Worst: 1.04 ULP.
fn scaled_exp2(a: u32) -> Scaled {
    let reduced = f32_reduce_by_one(f32_within(a, F32_EXP2_LOWEST, F32_EXP2_HIGHEST));
    return Scaled(hardware_add(f32_small_expm1(hardware_mul(reduced.rest, F32_LN_2)), F32_ONE), reduced.exponent);
}

fn f32_exp2(a: u32) -> u32 {
    return f32_scale(a, scaled_exp2(a));
}

// From 20 up, a sigmoid rounds to 1; and from -20 down, e^a - 1 rounds to -1.
const F32_TWENTY = 0x41a00000u;

// e^a - 1 = 2^k ((1 - 2^-k + r) + r^2 P(r)). Where the terms cancel most, at k = 1, the first sum is nearly exact, and
// rounding r costs 0.7 ULP. Elsewhere the two sums cost half an ULP each. Worst: 1.34 ULP.
fn f32_expm1(a: u32) -> u32 {
    let reduced = f32_reduce_by_ln_2(f32_within(a, SIGN | F32_TWENTY, F32_EXP_HIGHEST));
    let r = reduced.rest;
    let leading = hardware_add(hardware_sub(F32_ONE, f32_halvings(reduced.exponent)), r);
    let value = float_horner(float_quartic(r, F32_EXPM1_SERIES), hardware_mul(r, r), leading);
    let size = min(f32_scale_normal(Scaled(f32_abs(value), reduced.exponent)), F32_INFINITY);
    return select(select(size | (a & SIGN), a, f32_abs(a) < F32_NEGLIGIBLE), F32_NAN, f32_is_nan(a));
}

// 1 / (1 + e^-a), for a from -108 to 20. With e^-a = (1 + p) 2^k, the divisor is 2^max(k, 0) (1 + q), where
// q = 2^-|k| + p 2^min(k, 0).
//
// Rounding 1 + q would cost a whole ULP, so the residual is taken from its two terms. A y of 12 bits makes 1 - y
// exact. Rounding q, its product with y and the result each cost up to half an ULP. Worst: 1.54 ULP.
fn scaled_sigmoid_of_moderate(a: u32) -> Scaled {
    let reduced = f32_reduce_by_ln_2(f32_neg(a));
    let above = max(reduced.exponent, 0);
    let weight = F32_ONE + (u32(min(reduced.exponent, 0)) << 23u);
    // A power below 2^-60 would change nothing, and might not be normal.
    let q = hardware_add_product(weight - (u32(min(above, 60)) << 23u), f32_small_expm1(reduced.rest), weight);
    let y = f32_rough_reciprocal(hardware_add(q, F32_ONE)) & F32_UPPER_HALF;
    return Scaled(f32_refine_reciprocal(y, hardware_sub(hardware_sub(F32_ONE, y), hardware_mul(q, y))), -above);
}

fn scaled_sigmoid(a: u32) -> Scaled {
    return scaled_sigmoid_of_moderate(f32_within(a, F32_EXP_LOWEST, F32_TWENTY));
}

fn f32_sigmoid(a: u32) -> u32 {
    return f32_scale(a, scaled_sigmoid(a));
}

// `silu` is this times the sigmoid. At minus infinity that would be NaN, so the most negative number stands in there,
// and gives the limit of -0.
//
// The product at most doubles the sigmoid's error in ULP, and adds a half; or more below -87, where the sigmoid is
// subnormal. Worst from -87 up: 2.05 ULP.
fn f32_silu_factor(a: u32) -> u32 {
    return a - u32(a == (SIGN | F32_INFINITY));
}

const F32_FIVE_EIGHTHS = 0x3f200000u;
const F32_TANH_SERIES = array(0xbbc7c6f2u, 0x3cac0247u, 0xbd5c92c5u, 0x3e08870eu, 0xbeaaaaa9u);

// Below 5/8 in size, tanh x = x + x z P(z) for z = x^2, where P is fitted within 2^-24.5. From there up it is
// 1 - 2 / (1 + e^2x). That fraction is below 0.45, so its four roundings count for less than half as much in the
// result. Worst: 1.73 ULP.
fn f32_tanh(a: u32) -> u32 {
    let size = f32_abs(a);
    let is_small = size < F32_FIVE_EIGHTHS;
    // From 10 up tanh rounds to 1. Below 2^-30 it is x, which `min` brings back at the end.
    let x = clamp(size, F32_NEGLIGIBLE, F32_TWENTY - F32_HIDDEN);
    // Adding to the exponent field doubles x.
    let reduced = f32_reduce_by_ln_2(x + F32_HIDDEN);

    // Both ranges need a series of the same form, so one evaluation serves whichever applies.
    var coefficients = F32_EXPM1_SERIES;
    if is_small {
        coefficients = F32_TANH_SERIES;
    }
    let variable = select(reduced.rest, hardware_mul(x, x), is_small);
    let series = float_series(select(reduced.rest, x, is_small), variable, coefficients);

    let d = hardware_add(f32_scale_normal(Scaled(hardware_add(series, F32_ONE), reduced.exponent)), F32_ONE);
    let y = f32_rough_reciprocal(d);
    let reciprocal = f32_refine_reciprocal(y, hardware_sub(F32_ONE, hardware_mul(d, y)));
    let near_one = hardware_sub_product(F32_ONE, reciprocal, F32_TWO);
    return select(select(near_one, min(series, size), is_small) | (a & SIGN), F32_NAN, size > F32_INFINITY);
}
