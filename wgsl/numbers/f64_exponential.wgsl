// The further powers and logarithms of binary64. f64_math.wgsl explains the units of error.

const WIDE_LOG10_2 = Real64(vec2u(0xfbcff799u, 0x9a209a84u), -2);

// Error: 27 eps, or 0.514 ULP; measured, 0.502. A whole operand gives an exact result.
fn f64_exp2(a: vec2u) -> vec2u {
    let x = f64_unpack(a);
    let power = real64_exp2(a.y >= SIGN, vec4u(0u, 0u, x.significand), 63 - x.exponent);
    return select(f64_pack(0u, power), F64_NAN, f64_is_nan(a));
}

// e^x - 1.
//
// While t = x log2(e) is below 1, this is t * P(t) for the polynomial of real64_exp2, and nothing cancels. P is at
// least ln 2, so its 26 eps are 38, relative, and t and the product add 6. From there up, subtracting 1 at most
// doubles the error of e^x, and adds 4 eps. Error: 59 + 0.36 x eps.
fn real64_expm1(x: Real64) -> Real64 {
    let t = real64_mul(x, WIDE_LOG2_E);
    if t.exponent < 0 {
        return real64_mul(t, real64_normalise(real64_exp2_slope(real64_to_fixed(t, 64)), 0));
    }
    return real64_distance(real64_exp(!NEGATIVE, x), WIDE_ONE);
}

// 1 - e^-x = E / (E + 1), from E = e^x - 1. The error of E is divided by E + 1, and the two steps add 14 eps.
fn real64_mirror_expm1(rise: Real64) -> Real64 {
    return real64_div(rise, real64_add(rise, WIDE_ONE));
}

// Error: 73 eps below zero, and 59 + 0.36 a above. That is 0.66 ULP where the result is about to overflow;
// measured, 0.621.
fn f64_expm1(a: vec2u) -> vec2u {
    var size = real64_expm1(f64_unpack(a));
    if a.y >= SIGN {
        size = real64_mirror_expm1(size);
    }
    return select(f64_pack(a.y & SIGN, size), F64_NAN, f64_is_nan(a));
}

// Error: 10.2 eps, and 2 from the product. That is 0.506 ULP; measured, 0.502. A power of two gives an exact result.
fn f64_log2(a: vec2u) -> vec2u {
    return f64_log_to_base(a, WIDE_ONE);
}

// Error: 10.2 eps, with 0.73 from the constant and 3.4 from the product. That is 0.507 ULP; measured, 0.502. A whole
// logarithm is far from a tie, so it comes out exact.
fn f64_log10(a: vec2u) -> vec2u {
    return f64_log_to_base(a, WIDE_LOG10_2);
}

// log((base + gain) / base), in which a small gain keeps all its digits.
//
// Let the ratio be m * 2^e, for m from 1 to 2. Its log2 is e + log2((1 + s) / (1 - s)), where s <= 1/3 is the
// difference of base + gain and base * 2^e over their sum. If e is 0, that difference is the gain itself.
//
// With e = 0, s has 17 eps from the sums and the quotient, which the series makes 23. Otherwise the difference is off
// by 12 eps of m, and the result, which is at least 1, by 31 eps in all. The last sum, ln 2 and its product add 8.3.
// Error: 40 eps, and at most that of gain / base.
fn real64_log_growth(base: Real64, gain: Real64) -> Real64 {
    let total = real64_add(base, gain);
    // Cutting the terms can leave the total just below the base.
    let e = max(total.exponent - base.exponent - i32(wide_below(total.significand, base.significand)), 0);
    let doubled = real64_scale(base, e);
    let s = real64_div(real64_select(real64_distance(total, doubled), gain, e == 0), real64_add(total, doubled));
    return real64_mul(real64_add(real64_from_fixed(vec2u(u32(e), 0u), 63), real64_log2_ratio(s)), WIDE_LN_2);
}

// For x = |a|, this is the growth from 1 to 1 + x, or minus that from 1 - x to 1.
//
// Error: 40 eps, and 4 from 1 - x. That is 0.522 ULP; measured, 0.502.
fn f64_log1p(a: vec2u) -> vec2u {
    let negative = a.y >= SIGN;
    if !f64_nearer_zero(a, select(F64_INFINITY, F64_ONE, negative)) {
        let is_end = all(a == F64_INFINITY) | all(a == f64_neg(F64_ONE));
        return select(F64_NAN, f64_copysign(F64_INFINITY, a), is_end);
    }
    let x = f64_unpack(a);
    return f64_pack(a.y & SIGN, real64_log_growth(real64_select(WIDE_ONE, real64_distance(WIDE_ONE, x), negative), x));
}

// Error: 9 eps from the root and 2 from the quotient. That is 0.506 ULP; measured, 0.504. A power of four gives an
// exact result.
fn f64_rsqrt(a: vec2u) -> vec2u {
    // Zero and infinity change places.
    if f64_is_special(a) | (a.y >= SIGN) {
        return select(F64_NAN, a ^ F64_INFINITY, all(a == F64_INFINITY) | f64_is_zero(a));
    }
    return f64_pack(0u, real64_div(WIDE_ONE, real64_fine_sqrt(f64_unpack(a))));
}
