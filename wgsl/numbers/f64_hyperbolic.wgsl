// The hyperbolic functions of binary64, and their inverses. f64_math.wgsl has tanh, and explains the units of error.
//
// Each is written so that no terms cancel. A Real64 cannot overflow, so large operands need no path of their own.

// For x = |a|, sinh(x) is the mean of e^x - 1 and 1 - e^-x.
//
// Error: 73 + 0.36 x eps from the terms, and 6 from their sum. That is 0.67 ULP where the result is about to overflow;
// measured, 0.619.
fn f64_sinh(a: vec2u) -> vec2u {
    let rise = real64_expm1(f64_unpack(a));
    let size = real64_scale(real64_add(rise, real64_mirror_expm1(rise)), -1);
    return select(f64_pack(a.y & SIGN, size), F64_NAN, f64_is_nan(a));
}

// For x = |a|, cosh(x) is the mean of e^x and its reciprocal.
//
// Error: 27 + 0.36 x eps from e^x, 4 from the quotient and 6 from the sum. That is 0.65 ULP where the result is about
// to overflow; measured, 0.621.
fn f64_cosh(a: vec2u) -> vec2u {
    let power = real64_exp(!NEGATIVE, f64_unpack(a));
    let size = real64_scale(real64_add(power, real64_div(WIDE_ONE, power)), -1);
    return select(f64_pack(0u, size), F64_NAN, f64_is_nan(a));
}

// For x = |a| and r = sqrt(1 + x^2), asinh(x) = log(x + r). With b = 1 + r, x + r = 1 + x (b + x) / b.
//
// Error: 40 eps from the logarithm. The 19 eps of b count at most half in (b + x) / b, and the sum and the product add
// 8. That is 58 eps, or 0.53 ULP; measured, 0.503.
fn f64_asinh(a: vec2u) -> vec2u {
    if !f64_is_finite(a) {
        return f64_canonical(a);
    }
    let x = f64_unpack(a);
    let base = real64_add(WIDE_ONE, real64_fine_sqrt(real64_add(WIDE_ONE, real64_mul(x, x))));
    return f64_pack(a.y & SIGN, real64_log_growth(base, real64_mul(x, real64_add(base, x))));
}

// acosh(a) = log(1 + t + sqrt(t (a + 1))), for t = a - 1, which is exact below 2^11.
//
// Error: 40 eps from the logarithm, 14 from the root and its operand, and 6 from the sum. That is 0.53 ULP;
// measured, 0.503.
fn f64_acosh(a: vec2u) -> vec2u {
    if !f64_is_finite(a) | i64_below(a, F64_ONE) {
        return select(F64_NAN, a, all(a == F64_INFINITY));
    }
    let x = f64_unpack(a);
    let t = real64_distance(x, WIDE_ONE);
    let root = real64_fine_sqrt(real64_mul(t, real64_add(x, WIDE_ONE)));
    return f64_pack(0u, real64_log_growth(WIDE_ONE, real64_add(t, root)));
}

// For x = |a|, atanh(x) = log((1 + x) / (1 - x)) / 2, which is half the growth from 1 - x by 2x.
//
// Error: 40 eps, and 4 from 1 - x. That is 0.522 ULP; measured, 0.502.
fn f64_atanh(a: vec2u) -> vec2u {
    if !f64_nearer_zero(a, F64_ONE) {
        return select(F64_NAN, f64_copysign(F64_INFINITY, a), all(f64_abs(a) == F64_ONE));
    }
    let x = f64_unpack(a);
    return f64_pack(a.y & SIGN, real64_scale(real64_log_growth(real64_distance(WIDE_ONE, x), real64_scale(x, 1)), -1));
}
