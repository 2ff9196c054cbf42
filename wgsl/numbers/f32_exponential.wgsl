// The binary32 exponential and logarithm, and the functions that are made from them. They are written in single sealed
// float steps, so that every GPU gives the same bits, and without branches, so that no data is slower than any other.
//
// scripts/coefficients.py fits the polynomials. An error is in units in the last place (ULP) of the result, and a
// "worst" one is over all 2^32 operands, as the `exhaustive` example finds it. Where a step turns subnormal here, it is
// then added to a number that it is too small to change, so it does not matter whether the GPU flushes it.

const F32_TWO = (F32_BIAS + 1u) << 23u;
const F32_LOG2_E = 0x3fb8aa3bu;
// Together these are ln 2 within 2^-36. Each has at most 16 bits, so its product with an exponent is exact.
const F32_LN_2_HIGH = 0x3f317200u;
const F32_LN_2_LOW = 0x35bfbf00u;
// From 2^23 to 2^24 a float's last place is 1. So adding 1.5 * 2^23 rounds a small number to a whole one, which the
// sum's low bits then hold in two's complement.
const F32_ROUNDER = F32_TWO_TO_23 | (F32_HIDDEN >> 1u);

// p * x + c
fn float_horner(p: u32, x: u32, c: u32) -> u32 {
    return hardware_add(hardware_mul(p, x), c);
}

// Brings a within the bounds, of which one is negative and one positive. A NaN becomes one of them.
fn f32_within(a: u32, lowest: u32, highest: u32) -> u32 {
    // As signed integers, only positive floats can be above `highest`; as unsigned ones, only negative ones `lowest`.
    return min(i32_minimum(a, highest), lowest);
}

// The number value * 2^exponent, for an f32 value in [1/4, 2) and an exponent from -150 to 128.
struct Scaled {
    value: u32,
    exponent: i32,
}

fn f32_settle_normal(result: Scaled) -> u32 {
    return result.value + (u32(result.exponent) << 23u);
}

// The result as an f32, whatever its size; or NaN, if the operand `a` was.
fn f32_settle(a: u32, result: Scaled) -> u32 {
    let normal = f32_settle_normal(result);
    // A subnormal's bits count units of 2^-149. So scale by 2^149 more, and round to a whole number. For a normal
    // result this stops at the smallest one, and for a subnormal one `normal` is too low, so the larger is right.
    let units = hardware_add(i32_minimum(normal, F32_HIDDEN) + (149u << 23u), F32_TWO_TO_23) - F32_TWO_TO_23;
    return select(min(i32_maximum(normal, units), F32_INFINITY), F32_NAN, f32_is_nan(a));
}

// x as exponent * ln 2 + rest, so that e^x = 2^exponent e^rest.
struct Reduced {
    rest: u32,
    exponent: i32,
}

// For |x| <= 104. The exponent is the nearest whole number to x / ln 2, so |rest| < 0.347.
fn f32_reduce_by_ln_2(x: u32) -> Reduced {
    let shifted = float_horner(x, F32_LOG2_E, F32_ROUNDER);
    let minus_k = hardware_sub(F32_ROUNDER, shifted);
    let rest = hardware_add_product(hardware_add_product(x, minus_k, F32_LN_2_HIGH), minus_k, F32_LN_2_LOW);
    return Reduced(rest, i32(shifted - F32_ROUNDER));
}

// t + t v P(v), for a polynomial P with these coefficients, highest first.
fn float_series(t: u32, v: u32, c: array<u32, 5>) -> u32 {
    let p = float_horner(float_horner(float_horner(float_horner(c[0], v, c[1]), v, c[2]), v, c[3]), v, c[4]);
    return float_horner(p, hardware_mul(t, v), t);
}

const F32_EXPM1_SERIES = array(0x3ab68a82u, 0x3c090609u, 0x3d2aaa8bu, 0x3e2aaa6eu, 0x3f000000u);

// e^r - 1 = r + r^2 P(r) for a reduced r, which is from -0.30 to 0.42. Kept apart from the 1, it has more bits.
// P is fitted within 2^-23.9, which adds 2^-27. Rounding r and the last sum add up to 2^-26 each.
fn f32_small_expm1(r: u32) -> u32 {
    return float_series(r, r, F32_EXPM1_SERIES);
}

// e^89 overflows, and e^-104 is below half the smallest subnormal.
const F32_EXP_HIGHEST = 0x42b20000u;
const F32_EXP_LOWEST = 0xc2d00000u;

// Adding the 1 rounds once more, by half an ULP. Worst: 1.06 ULP.
fn scaled_exp(a: u32) -> Scaled {
    let reduced = f32_reduce_by_ln_2(f32_within(a, F32_EXP_LOWEST, F32_EXP_HIGHEST));
    return Scaled(hardware_add(f32_small_expm1(reduced.rest), F32_ONE), reduced.exponent);
}

fn f32_exp(a: u32) -> u32 {
    return f32_settle(a, scaled_exp(a));
}

const F32_ROOT_OF_HALF = 0x3f3504f3u;

// With a = (1 + f) 2^k and 1 + f within a factor of sqrt 2 from 1, log a = k ln 2 + f + f^2 P(f), in which f is exact.
//
// P is fitted within 2^-24.9. The terms are summed from the smallest, so that only the last two sums round by much.
// Worst: 0.97 ULP.
fn f32_log(a: u32) -> u32 {
    // A subnormal is its bits times 2^-149.
    let is_subnormal = a < F32_HIDDEN;
    let normal = select(a, hardware_from_integer(a & F32_FRACTION), is_subnormal);
    // The subtraction borrows from the exponent just when the significand is below sqrt 2.
    let exponent = i32_shr(normal - F32_ROOT_OF_HALF, 23u);
    let k = hardware_sub(F32_ROUNDER + exponent - select(0u, 149u, is_subnormal), F32_ROUNDER);
    let f = hardware_sub(normal - (exponent << 23u), F32_ONE);
    var p = float_horner(0xbd9d27fbu, f, 0x3e0247b9u);
    p = float_horner(p, f, 0xbe066d19u);
    p = float_horner(p, f, 0x3e11752du);
    p = float_horner(p, f, 0xbe2a41c1u);
    p = float_horner(p, f, 0x3e4cd009u);
    p = float_horner(p, f, 0xbe800106u);
    p = float_horner(p, f, 0x3eaaaaaau);
    p = float_horner(p, f, 0xbeffffffu);
    let small_terms = hardware_add_product(hardware_mul(p, hardware_mul(f, f)), k, F32_LN_2_LOW);
    let sum = hardware_add_product(hardware_add(f, small_terms), k, F32_LN_2_HIGH);
    // For 1, a zero, an infinity, and whatever is negative or NaN.
    let limit = select(select(F32_NAN, a, a == F32_INFINITY), SIGN | F32_INFINITY, f32_abs(a) == 0u);
    return select(select(sum, 0u, a == F32_ONE), limit, a - 1u >= F32_INFINITY - 1u);
}

// 1 / d within 0.14%, for d from 2^-100 to 2^100. The hardware's own estimate would differ between GPUs.
//
// A float's bits are nearly its logarithm, so taking them from a constant gives y within 5.1%. Newton's step
// y (2 - d y) squares that error, but is always low; 2.0013 in place of 2 centres it.
fn f32_rough_reciprocal(d: u32) -> u32 {
    let y = 0x7ef311c7u - d;
    return hardware_mul(y, hardware_sub(0x4000154du, hardware_mul(d, y)));
}

// 1 / d, from y and the residual e = 1 - d y. It is y (1 + e + e^2 + ...), and for e below 2^-9 the rest is below
// 2^-27.
fn f32_refine_reciprocal(y: u32, e: u32) -> u32 {
    return float_horner(float_horner(e, e, e), y, y);
}

// From 20 up, a sigmoid rounds to 1.
const F32_TWENTY = 0x41a00000u;

// 1 / (1 + e^-a). With e^-a = (1 + p) 2^k, the divisor is 2^max(k, 0) (1 + q), where q = 2^-|k| + p 2^min(k, 0).
//
// Rounding 1 + q would cost a whole ULP, so the residual is taken from its two terms. A y of 12 bits makes 1 - y
// exact. Rounding q, its product with y and the result each cost up to half an ULP. Worst: 1.54 ULP.
fn scaled_sigmoid(a: u32) -> Scaled {
    let reduced = f32_reduce_by_ln_2(f32_neg(f32_within(a, F32_EXP_LOWEST, F32_TWENTY)));
    let above = max(reduced.exponent, 0);
    let weight = F32_ONE + (u32(min(reduced.exponent, 0)) << 23u);
    // A power below 2^-60 would change nothing, and might not be normal.
    let q = hardware_add_product(weight - (u32(min(above, 60)) << 23u), f32_small_expm1(reduced.rest), weight);
    let y = f32_rough_reciprocal(hardware_add(q, F32_ONE)) & ~0xfffu;
    return Scaled(f32_refine_reciprocal(y, hardware_sub(hardware_sub(F32_ONE, y), hardware_mul(q, y))), -above);
}

fn f32_sigmoid(a: u32) -> u32 {
    return f32_settle(a, scaled_sigmoid(a));
}

// At minus infinity `silu` would be NaN, so the most negative number stands in there, and gives the limit of -0.
fn f32_silu_factor(a: u32) -> u32 {
    return a - u32(a == (SIGN | F32_INFINITY));
}

// The product at most doubles the sigmoid's error in ULP, and adds a half; or more below -87, where the sigmoid is
// subnormal. Worst from -87 up: 2.05 ULP.
fn f32_silu(a: u32) -> u32 {
    return f32_mul(f32_silu_factor(a), f32_sigmoid(a));
}

const F32_FIVE_EIGHTHS = 0x3f200000u;
const F32_TANH_SERIES = array(0xbbc7c6f2u, 0x3cac0247u, 0xbd5c92c5u, 0x3e08870eu, 0xbeaaaaa9u);

// Below 5/8 in size, tanh x = x + x z P(z) for z = x^2, where P is fitted within 2^-24.5. From there up it is
// 1 - 2 / (1 + e^2x). That fraction is below 0.45, so its four roundings count for less than half as much in the
// result. Worst: 1.73 ULP.
fn f32_tanh(a: u32) -> u32 {
    let size = f32_abs(a);
    let is_small = size < F32_FIVE_EIGHTHS;
    // From 10 up it rounds to 1. Below 2^-30 it is x, which `min` brings back at the end.
    let x = clamp(size, (F32_BIAS - 30u) << 23u, F32_TWENTY - F32_HIDDEN);
    // Adding to the exponent field doubles x.
    let reduced = f32_reduce_by_ln_2(x + F32_HIDDEN);

    // Both ranges need a series of the same form, so one evaluation serves whichever applies.
    var coefficients = F32_EXPM1_SERIES;
    if is_small {
        coefficients = F32_TANH_SERIES;
    }
    let variable = select(reduced.rest, hardware_mul(x, x), is_small);
    let series = float_series(select(reduced.rest, x, is_small), variable, coefficients);

    let d = hardware_add(f32_settle_normal(Scaled(hardware_add(series, F32_ONE), reduced.exponent)), F32_ONE);
    let y = f32_rough_reciprocal(d);
    let reciprocal = f32_refine_reciprocal(y, hardware_sub(F32_ONE, hardware_mul(d, y)));
    let near_one = hardware_sub_product(F32_ONE, reciprocal, F32_TWO);
    return select(select(near_one, min(series, size), is_small) | (a & SIGN), F32_NAN, size > F32_INFINITY);
}
