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

// The size of a total, moved up until its top bit is set, and the exponent of that bit.
struct NormalisedTotal {
    bits: vec4u,
    exponent: i32,
}

fn total_normalised(total: vec4u) -> NormalisedTotal {
    let size = total_negated_if(total, total.w >= SIGN);
    let is_short = wide_is_zero(size.zw);
    let high = select(size.zw, size.xy, is_short);
    let low = select(size.xy, vec2u(), is_short);
    let shift = wide_leading_zeros(high);
    let bits = vec4u(wide_left(low, shift), wide_left(high, shift) | wide_right(wide_right(low, 1u), 63u - shift));
    return NormalisedTotal(bits, select(127, 63, is_short) - i32(shift));
}

// The result of a float sum or mean whose terms come to total * 2^exponent. A 16-bit result is still an `f32`.
//
// It depends only on the top 64 bits and a sticky bit. A mean multiplies those by an inverse that is right to 2^-64,
// relative. So it rounds as the true quotient would unless that is within 2^-61 of a tie, and it is exact when the
// quotient is a float, as that of equal terms is.
fn total_rounded(total: vec4u, exponent: i32, traits: Traits) -> vec2u {
    let normalised = total_normalised(total);
    let sticky = u32(!wide_is_zero(normalised.bits.xy));
    var size = Real64(normalised.bits.zw | vec2u(sticky, 0u), exponent + normalised.exponent);
    if traits.is_mean {
        let inverse = vec2u(params.args.inverse_low, params.args.inverse_high);
        size = real64_mul(size, Real64(inverse, i32(params.args.inverse_exponent)));
    }
    if traits.is_wide {
        return select(f64_pack(total.w & SIGN, size), vec2u(), all(total == vec4u()));
    }
    // A result of 16 bits must be rounded only once. So this is cut off where an `f32` holds it all, with a sticky bit.
    if traits.significant_bits < 16u {
        let is_inexact = (size.significand.x | (size.significand.y << 16u)) != 0u;
        size.significand = vec2u(0u, ((size.significand.y >> 16u) | u32(is_inexact)) << 16u);
    }
    let single = f32_from_real64(size) | (total.w & SIGN);
    // Two totals that give one `bf16` must give the same bits here, or the result would be in doubt.
    return vec2u(select(single, bf16_nearest(single), traits.significant_bits == 8u), 0u);
}
