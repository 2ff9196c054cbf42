// Two bytes an element leave no time for the general code, so f16 goes two at a time, in the halves of a word.
// A pair shares its checks, and then converts in hardware. That may change the sign of a zero, so every result here
// takes its sign from the operands' bits.

// Multiplying by this puts a number in both halves.
const PAIR_ONES = 0x00010001u;
const PAIR_SIGNS = HALF_SIGN * PAIR_ONES;

fn pair_lanes(both: u32) -> vec2u {
    return vec2u(both & 0xffffu, both >> 16u);
}

// These take two magnitudes and answer in each half's top bit; the other bits mean nothing. Adding HALF_SIGN - n
// carries into that bit just when the magnitude is at least n, and never into the other half.
fn pair_not_zero(sizes: u32) -> u32 { return sizes + (HALF_SIGN - 1u) * PAIR_ONES; }
fn pair_is_nan(sizes: u32) -> u32 { return sizes + (HALF_SIGN - (F16_INFINITY + 1u)) * PAIR_ONES; }
fn pair_not_finite(sizes: u32) -> u32 { return sizes + (HALF_SIGN - F16_INFINITY) * PAIR_ONES; }
fn pair_subnormal(sizes: u32) -> u32 { return pair_not_zero(sizes) & ~(sizes + (HALF_SIGN - F16_HIDDEN) * PAIR_ONES); }
fn pair_unusual(sizes: u32) -> u32 { return pair_subnormal(sizes) | pair_not_finite(sizes); }

// Widens two numbers that are normal or zero.
fn pair_widen(both: u32) -> vec2u {
    return (hardware_widen(both) & vec2u(~SIGN)) | (vec2u(both << 16u, both) & vec2u(SIGN));
}

// Narrows two numbers whose sizes are at most 2^16.
fn pair_from_finite(both: vec2u) -> u32 {
    let sizes = f16_size_from_f32(both.x) + (f16_size_from_f32(both.y) << 16u);
    return sizes | (pack_halves(both.x >> 16u, both.y >> 16u) & PAIR_SIGNS);
}

// Whether each f32 is zero or has a size in [2^-14, 2^15), so that it rounds to an f16 that is zero or normal.
fn pair_is_moderate(both: vec2u) -> bool {
    // Doubling drops the sign. Less 1, a zero wraps round and passes the lower bound.
    let doubled = both * 2u;
    let none_large = max(doubled.x, doubled.y) < ((F32_BIAS + 15u) << 24u);
    return none_large & (min(doubled.x - 1u, doubled.y - 1u) >= ((F32_BIAS - 14u) << 24u) - 1u);
}

// Rounds to 11 bits first, so that the conversion is exact. The 13 bits to be dropped carry if they are above a half,
// or at a half while bit 13 is set: to nearest, ties to even.
fn pair_narrow_moderate(both: vec2u) -> u32 {
    return hardware_narrow((both + 0xfffu + ((both << vec2u(18u)) >> vec2u(31u))) & vec2u(~0x1fffu));
}

// A zero may have either sign.
fn pair_narrow(both: vec2u) -> u32 {
    if pair_is_moderate(both) {
        return pair_narrow_moderate(both);
    }
    return pack_halves(f16_from_f32(both.x), f16_from_f32(both.y));
}

// The values of the parameter `multiply`.
const PAIR_SUM = false;
const PAIR_PRODUCT = true;

// The sum or product in the halves where an operand is infinite or NaN, and zero in the others.
fn pair_special(a: u32, b: u32, multiply: bool) -> u32 {
    let sizes = vec2u(a, b) & vec2u(~PAIR_SIGNS);
    let endless = vec2u(pair_not_finite(sizes.x), pair_not_finite(sizes.y));
    // These have no value: a sum of infinities with opposite signs, and a product of an infinity and a zero.
    let opposed = endless.x & endless.y & (a ^ b);
    let undefined = select(opposed, ~(pair_not_zero(sizes.x) & pair_not_zero(sizes.y)), multiply);
    let special = (endless.x | endless.y) & PAIR_SIGNS;
    let nan = special & (undefined | pair_is_nan(sizes.x) | pair_is_nan(sizes.y));
    let sign = select((endless.x & a) | (endless.y & b), a ^ b, multiply) & special & ~nan;
    // A flag moves from bit 15 to bit 0 to pick an infinity, and to bit 9 to make that the quiet NaN.
    return (special >> 15u) * F16_INFINITY + (nan >> 6u) + sign;
}

// The sums or the products of two pairs. No sum or product of finite f16 can overflow or turn subnormal in f32, so
// these need none of its checks. A product is exact in f32. A sum may round twice, to 24 bits and then to 11, but it is
// inexact only when the smaller term is too small to bring it to a tie between two f16.
fn pair_arithmetic(left: u32, right: u32, multiply: bool) -> vec2u {
    var a = left;
    var b = right;
    var special = 0u;
    var wide: vec4u;
    // All four are normal or zero.
    if ((pair_unusual(a & ~PAIR_SIGNS) | pair_unusual(b & ~PAIR_SIGNS)) & PAIR_SIGNS) == 0u {
        wide = vec4u(hardware_widen(a), hardware_widen(b));
    } else {
        // Halves with an infinite or NaN answer, which has bit 14 set, go on as zeros, and get that answer at the end.
        special = pair_special(a, b, multiply);
        let finite = ~(((special >> 14u) & PAIR_ONES) * 0xffffu);
        a &= finite;
        b &= finite;
        if ((pair_subnormal(a & ~PAIR_SIGNS) | pair_subnormal(b & ~PAIR_SIGNS)) & PAIR_SIGNS) == 0u {
            wide = vec4u(hardware_widen(a), hardware_widen(b));
        } else {
            wide = vec4u(
                f32_from_f16(a & 0xffffu), f32_from_f16(a >> 16u), f32_from_f16(b & 0xffffu), f32_from_f16(b >> 16u),
            );
        }
    }
    if multiply {
        let product = pair_narrow(vec2u(hardware_mul(wide.x, wide.z), hardware_mul(wide.y, wide.w)));
        return pair_lanes((product & ~PAIR_SIGNS) | ((a ^ b) & PAIR_SIGNS) | special);
    }
    let sum = pair_narrow(vec2u(hardware_add(wide.x, wide.z), hardware_add(wide.y, wide.w)));
    // Clear the sign of a zero sum, which is negative only if both terms are.
    return pair_lanes((sum & (pair_not_zero(sum & ~PAIR_SIGNS) | ~PAIR_SIGNS)) | (a & b & PAIR_SIGNS) | special);
}
