// The exponential, logarithm and square root of a complex number, with the special values of C99's Annex G.
//
// They work in Real64, which cannot overflow or vanish, and round each part once. So each part is accurate by itself,
// however small it is beside the other, and errors here are in ULP of a part. Each "measured" figure is the worst that
// scripts/accuracy.py finds against mpmath in 2^16 samples. On a branch cut, the sign of the zero chooses the side.

// The size of one part. Infinity counts as 2^128.
fn c64_unpack_part(part: u32) -> Real64 {
    let stored = f32_unpack_as_stored(part);
    return real64_from_fixed(vec2u(0u, stored.significand), stored.exponent);
}

// e^(x + yi) = e^x (cos y + i sin y).
//
// Both factors are good to 2^-56 for any x whose result is in range, and for any y. An infinite x gives 2^8192 or its
// reciprocal, which overflows or vanishes as it should, and leaves a zero sine zero. Error: 0.501 ULP; measured, 0.500.
fn c64_exp(a: vec2u) -> vec2u {
    if f32_is_nan(a.x) | !f32_is_finite(a.y) {
        if a.x == f32_neg(F32_INFINITY) {
            return vec2u(0u, a.y & SIGN);
        }
        return vec2u(select(F32_NAN, a.x, a.x == F32_INFINITY), select(F32_NAN, a.y, f32_abs(a.y) == 0u));
    }
    let radius = real64_exp(a.x >= SIGN, c64_unpack_part(a.x));
    let angle = real64_reduce_angle(c64_unpack_part(a.y));
    let shifted = angle64_plus_quarter(angle);
    let re = f32_from_real64(real64_mul(radius, angle64_sine_size(shifted))) | angle64_sine_sign(shifted);
    let im = f32_from_real64(real64_mul(radius, angle64_sine_size(angle))) | angle64_sine_sign(angle);
    return vec2u(re, im ^ (a.y & SIGN));
}

// log(x + yi) = log(n) / 2 + i atan2(y, x), for n = x^2 + y^2.
//
// The logarithm is the growth from 1 to n, or minus that from n to 1. With l the larger square and s the smaller,
// n - 1 is (l - 1) + s. The squares have 48 bits, so both steps are exact wherever they cancel.
//
// Error: 0.501 ULP in the real part; measured, 0.500. The imaginary part has the 3.1 ULP of f32_atan2.
fn c64_log(a: vec2u) -> vec2u {
    let angle = f32_atan2(a.y, a.x);
    if c64_is_zero(a) | (c64_is_finite(a) == 0u) {
        let size = select(F32_INFINITY, F32_NAN, c64_is_nan(a) & (c64_is_inf(a) == 0u));
        return vec2u(size | select(0u, SIGN, c64_is_zero(a)), angle);
    }
    let longer = c64_unpack_part(max(f32_abs(a.x), f32_abs(a.y)));
    let shorter = c64_unpack_part(min(f32_abs(a.x), f32_abs(a.y)));
    let large = real64_mul(longer, longer);
    let small = real64_mul(shorter, shorter);
    let gap = real64_distance(large, WIDE_ONE);
    let inside = (large.exponent < 0) & real64_below(small, gap);
    let gain = real64_combine(gap, small, large.exponent < 0);
    let growth = real64_log_growth(real64_select(WIDE_ONE, real64_add(large, small), inside), gain);
    return vec2u(f32_from_real64(real64_scale(growth, -1)) | select(0u, SIGN, inside), angle);
}

// The parts of sqrt(x + yi) have the sizes t = sqrt((|x + yi| + |x|) / 2) and |y| / 2t, in which nothing cancels. The
// larger, t, is the real part unless x is negative. The imaginary part has the sign of y.
//
// Both roots are cut to 32 bits, which leaves t up to 1.5 * 2^-31 short. Error: 0.512 ULP; measured, 0.507.
fn c64_sqrt(a: vec2u) -> vec2u {
    if f32_abs(a.y) == F32_INFINITY {
        return vec2u(F32_INFINITY, a.y);
    }
    // The sizes that a zero, an infinite x or a NaN gives.
    let special_larger = select(select(F32_NAN, 0u, c64_is_zero(a)), F32_INFINITY, f32_abs(a.x) == F32_INFINITY);
    var sizes = vec2u(special_larger, select(0u, F32_NAN, c64_is_nan(a)));
    if !c64_is_zero(a) & (c64_is_finite(a) != 0u) {
        let x = c64_unpack_part(a.x);
        let y = c64_unpack_part(a.y);
        let modulus = real64_root(real64_add(real64_mul(x, x), real64_mul(y, y)), 32u);
        let t = real64_root(real64_scale(real64_add(modulus, x), -1), 32u);
        sizes = vec2u(f32_from_real64(t), f32_from_real64(real64_div(y, real64_scale(t, 1))));
    }
    return c64_canonical(select(sizes, sizes.yx, a.x >= SIGN) | vec2u(0u, a.y & SIGN));
}
