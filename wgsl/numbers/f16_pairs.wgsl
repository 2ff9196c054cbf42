// Two bytes an element leave no time for the general code, so f16 goes two lanes at a time, in the halves of a word.
// A pair shares its checks, and then converts in hardware.

const PAIR_SIGNS = 0x80008000u;

fn pair_lanes(both: u32) -> vec2u {
    return vec2u(both & 0xffffu, both >> 16u);
}

// These take magnitudes and answer in each half's top bit, which a sum carries into.
fn pair_not_zero(sizes: u32) -> u32 { return sizes + 0x7fff7fffu; }
fn pair_not_finite(sizes: u32) -> u32 { return sizes + 0x04000400u; }
fn pair_subnormal(sizes: u32) -> u32 { return pair_not_zero(sizes) & ~(sizes + 0x7c007c00u); }

fn f32_from_f16_pair(a: u32, b: u32) -> vec2u {
    let both = pack_halves(a, b);
    if ((pair_subnormal(both & ~PAIR_SIGNS) | pair_not_finite(both & ~PAIR_SIGNS)) & PAIR_SIGNS) == 0u {
        return hardware_widen(both);
    }
    return vec2u(f32_from_f16(a), f32_from_f16(b));
}

fn pair_narrow(both: vec2u) -> u32 {
    let doubled = both * 2u;
    // Zero, or from 2^-14 up to 2^15.
    if (max(doubled.x, doubled.y) < (142u << 24u)) & (min(doubled.x - 1u, doubled.y - 1u) >= (113u << 24u) - 1u) {
        return hardware_narrow((both + 0xfffu + ((both >> vec2u(13u)) & vec2u(1u))) & vec2u(~0x1fffu));
    }
    return pack_halves(f16_from_f32(both.x), f16_from_f32(both.y));
}

fn f16_from_f32_pair(a: u32, b: u32) -> vec2u {
    return pair_lanes(pair_narrow(vec2u(a, b)));
}

// The sum or product when an operand is infinite or NaN; otherwise zero.
fn f16_special(a: u32, b: u32, multiply: bool) -> u32 {
    let large = max(f16_abs(a), f16_abs(b));
    let invalid = select(a == f16_neg(b), min(f16_abs(a), f16_abs(b)) == 0u, multiply);
    let sign = select(select(b, a, f16_abs(a) == large), a ^ b, multiply) & HALF_SIGN;
    return select(select(sign | F16_INFINITY, F16_NAN, invalid | (large > F16_INFINITY)), 0u, large < F16_INFINITY);
}

// No sum or product of finite f16 can overflow or turn subnormal in f32, so these need none of its checks.
fn pair_arithmetic(left: u32, right: u32, multiply: bool) -> vec2u {
    var a = left;
    var b = right;
    var special = 0u;
    let not_finite = (pair_not_finite(a & ~PAIR_SIGNS) | pair_not_finite(b & ~PAIR_SIGNS)) & PAIR_SIGNS;
    if not_finite != 0u {
        special = pack_halves(f16_special(a & 0xffffu, b & 0xffffu, multiply), f16_special(a >> 16u, b >> 16u, multiply));
        let finite = ~((not_finite >> 15u) * 0xffffu);
        a &= finite;
        b &= finite;
    }
    var wide: vec4u;
    if ((pair_subnormal(a & ~PAIR_SIGNS) | pair_subnormal(b & ~PAIR_SIGNS)) & PAIR_SIGNS) == 0u {
        wide = vec4u(hardware_widen(a), hardware_widen(b));
    } else {
        wide = vec4u(f32_from_f16(a & 0xffffu), f32_from_f16(a >> 16u), f32_from_f16(b & 0xffffu), f32_from_f16(b >> 16u));
    }
    if multiply {
        let product = pair_narrow(vec2u(hardware_mul(wide.x, wide.z), hardware_mul(wide.y, wide.w)));
        return pair_lanes((product & ~PAIR_SIGNS) | ((a ^ b) & PAIR_SIGNS) | special);
    }
    let sum = pair_narrow(vec2u(hardware_add(wide.x, wide.z), hardware_add(wide.y, wide.w)));
    // A zero sum is negative only if both terms are.
    return pair_lanes((sum & (pair_not_zero(sum & ~PAIR_SIGNS) | ~PAIR_SIGNS)) | (a & b & PAIR_SIGNS) | special);
}

fn f16_add_pair(a0: u32, a1: u32, b0: u32, b1: u32) -> vec2u {
    return pair_arithmetic(pack_halves(a0, a1), pack_halves(b0, b1), false);
}

fn f16_sub_pair(a0: u32, a1: u32, b0: u32, b1: u32) -> vec2u {
    return pair_arithmetic(pack_halves(a0, a1), pack_halves(b0, b1) ^ PAIR_SIGNS, false);
}

fn f16_mul_pair(a0: u32, a1: u32, b0: u32, b1: u32) -> vec2u {
    return pair_arithmetic(pack_halves(a0, a1), pack_halves(b0, b1), true);
}
