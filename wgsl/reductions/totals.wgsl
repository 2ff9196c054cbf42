// What the float sums share. They are binned sums, after Demmel and Nguyen: each term is cut into digits at bit
// positions that are the same for every sum, and the digits of each bin are added as integers. Only the few bins from
// the largest term's down are kept. A term's digits depend on nothing but the term, and no carry passes between bins
// until the end. So the bins that are left hold the same numbers in whatever order the terms came.

const BIN_BITS = 21u;

// The bin of a bit position below 2,500: position / BIN_BITS.
fn bin_of(position: u32) -> u32 {
    return (position * 3121u) >> 16u;
}

// A sum notes the terms that are not finite in two flags. Both together make a NaN.
const MET_PLUS_INFINITY = 1u;
const MET_MINUS_INFINITY = 2u;
const MET_NAN = MET_PLUS_INFINITY | MET_MINUS_INFINITY;

fn special_flags(top_word: u32, is_finite: bool, is_nan: bool) -> u32 {
    return select(select(MET_PLUS_INFINITY << (top_word >> 31u), MET_NAN, is_nan), 0u, is_finite);
}

fn special_sign(specials: u32) -> u32 {
    return select(0u, SIGN, specials == MET_MINUS_INFINITY);
}

// The following functions take signed numbers, in two's complement.

fn total_of_bin(bin: vec2u) -> vec4u {
    return vec4u(bin, vec2u(i32_shr(bin.y, 31u)));
}

fn total_plus(total: vec4u, bin: vec2u) -> vec4u {
    let sum = u128_add_wide(total, bin);
    return vec4u(sum.xy, u64_sub(sum.zw, vec2u(bin.y >> 31u, 0u)));
}

// total * 2^BIN_BITS + bin
fn total_append(total: vec4u, bin: vec2u) -> vec4u {
    let carried = vec4u(0u, total.xyz) >> vec4u(32u - BIN_BITS);
    return total_plus((total << vec4u(BIN_BITS)) | carried, bin);
}

// The size of a total, moved up until its top bit is set, and the exponent of that bit.
struct NormalisedTotal {
    bits: vec4u,
    exponent: i32,
}

fn total_normalised(total: vec4u) -> NormalisedTotal {
    let size = u128_add_wide(total ^ vec4u(i32_shr(total.w, 31u)), vec2u(total.w >> 31u, 0u));
    let is_short = wide_is_zero(size.zw);
    let high = select(size.zw, size.xy, is_short);
    let low = select(size.xy, vec2u(), is_short);
    let shift = wide_leading_zeros(high);
    let bits = vec4u(wide_left(low, shift), wide_left(high, shift) | wide_right(wide_right(low, 1u), 63u - shift));
    return NormalisedTotal(bits, select(127, 63, is_short) - i32(shift));
}

// The top 64 bits of the size of total * 2^exponent, and a sticky bit; over the number of terms, for a mean.
//
// A mean multiplies by an inverse that is right to 2^-64, relative. So it rounds as the true quotient would unless that
// is within 2^-61 of a tie, and it is exact when the quotient is a float, as that of equal terms is.
fn total_size(total: vec4u, exponent: i32, traits: Traits) -> Real64 {
    let size = total_normalised(total);
    let sum = Real64(size.bits.zw | vec2u(u32(!wide_is_zero(size.bits.xy)), 0u), exponent + size.exponent);
    if traits.is_mean {
        let inverse = vec2u(params.args.inverse_low, params.args.inverse_high);
        return real64_mul(sum, Real64(inverse, i32(params.args.inverse_exponent)));
    }
    return sum;
}
