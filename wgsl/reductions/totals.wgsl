// Totals: signed integers of 128 bits, in two's complement, and how they become floats.

fn total_from_i32(a: u32) -> vec4u {
    return vec4u(a, vec3u(i32_shr(a, 31u)));
}

// Adds an i64.
fn total_plus(total: vec4u, a: vec2u) -> vec4u {
    let sum = u128_add_wide(total, a);
    return vec4u(sum.xy, u64_sub(sum.zw, vec2u(a.y >> 31u, 0u)));
}

fn total_negated_if(total: vec4u, negate: bool) -> vec4u {
    return u128_add_wide(total ^ vec4u(0u - u32(negate)), vec2u(u32(negate), 0u));
}

// A size, moved up until its top bit is set, and the exponent of that bit.
struct NormalisedSize {
    bits: vec4u,
    exponent: i32,
}

fn size_normalised(size: vec4u) -> NormalisedSize {
    let two_short = wide_is_zero(size.zw);
    let half_way = select(size, vec4u(0u, 0u, size.xy), two_short);
    let words = select(half_way, vec4u(0u, half_way.xyz), half_way.w == 0u);
    let shift = countLeadingZeros(words.w | 1u);
    let bits = (words << vec4u(shift)) | ((vec4u(0u, words.xyz) >> vec4u(1u)) >> vec4u(31u - shift));
    return NormalisedSize(bits, select(127, 63, two_short) - select(0, 32, half_way.w == 0u) - i32(shift));
}

// An infinite sum, or NaN.
fn not_finite(negative: bool, is_nan: bool, traits: Traits) -> vec2u {
    let sign = select(0u, SIGN, negative);
    let single = vec2u(select(F32_INFINITY | sign, F32_NAN, is_nan), 0u);
    return select(single, select(F64_INFINITY | vec2u(0u, sign), F64_NAN, is_nan), traits.is_wide);
}

// The top 64 bits of size * 2^exponent, and a sticky bit. They are all that rounding needs.
fn size_shortened(size: vec4u, exponent: i32) -> Real64 {
    let normalised = size_normalised(size);
    let sticky = u32(!wide_is_zero(normalised.bits.xy));
    return Real64(normalised.bits.zw | vec2u(sticky, 0u), exponent + normalised.exponent);
}

// The result of a float sum or mean whose terms come to size * 2^exponent.
//
// A mean multiplies the top 64 bits by an inverse that is right to 2^-64, relative. So it rounds as the true quotient
// would unless that is within 2^-61 of a tie, and it is exact when the quotient is a float, as that of equal terms is.
fn size_rounded(sign: u32, whole: vec4u, exponent: i32, traits: Traits) -> vec2u {
    var size = size_shortened(whole, exponent);
    if traits.is_mean {
        let significand = vec2u(params.args.inverse_low, params.args.inverse_high);
        let inverse = Real64(significand, i32(params.args.inverse_exponent));
        // A whole workgroup may be waiting for this, and many lengths are powers of two.
        if all(significand == F64_SIGN) {
            size = real64_scale(size, inverse.exponent);
        } else {
            size = real64_mul(size, inverse);
        }
    }
    return real64_rounded(sign, size, traits);
}

// A 16-bit result is still an `f32`.
fn real64_rounded(sign: u32, value: Real64, traits: Traits) -> vec2u {
    var size = value;
    if traits.is_wide {
        return select(f64_pack(sign, size), vec2u(0u, sign), size.significand.y == 0u);
    }
    // A result of 16 bits must be rounded only once. So this is cut off where an `f32` holds it all, with a sticky bit.
    if traits.significant_bits < 16u {
        let is_inexact = (size.significand.x | (size.significand.y << 16u)) != 0u;
        size.significand = vec2u(0u, ((size.significand.y >> 16u) | u32(is_inexact)) << 16u);
    }
    let single = f32_from_real64(size) | sign;
    // Two totals that give one `bf16` must give the same bits here, or the result would be in doubt.
    return vec2u(select(single, bf16_nearest(single), traits.significant_bits == 8u), 0u);
}
