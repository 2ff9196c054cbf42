// f16 and bf16, held in the low half of a word. An operation that is missing here runs in f32 and rounds once.

const HALF_SIGN = 0x8000u;
const F16_INFINITY = 0x7c00u;
const F16_NAN = 0x7e00u;
const BF16_INFINITY = 0x7f80u;
const BF16_NAN = 0x7fc0u;

// Keeps a NaN's sign and payload.
fn f32_from_f16(a: u32) -> u32 {
    let size = f16_abs(a);
    let normal = (size << 13u) + select(112u << 23u, 224u << 23u, size >= F16_INFINITY);
    let subnormal = select(hardware_from_integer(size) - (24u << 23u), 0u, size == 0u);
    return select(normal, subnormal, size < 0x400u) | ((a << 16u) & SIGN);
}

fn f16_from_f32(a: u32) -> u32 {
    let x = f32_unpack_normal(a);
    // One less than the exponent field, as the leading one is added into it.
    let field = max(x.exponent + 14, 0);
    let bits = right_sticky(x.significand, u32(field - x.exponent + 5));
    let size = (u32(field) << 10u) + ((bits + 1u + ((bits >> 2u) & 1u)) >> 2u);
    return select(min(size, F16_INFINITY) | ((a >> 16u) & HALF_SIGN), F16_NAN, f32_is_nan(a));
}

// Two bytes an element leave no time for the code above. Pairs share one check, and then go through the hardware.
fn f32_from_f16_pair(a: u32, b: u32) -> vec2u {
    let both = pack_halves(a, b);
    let sizes = both & 0x7fff7fffu;
    // Each sum carries into a half's top bit: if it is not zero, if it is normal or more, if it is not finite.
    if ((((sizes + 0x7fff7fffu) & ~(sizes + 0x7c007c00u)) | (sizes + 0x04000400u)) & 0x80008000u) == 0u {
        return hardware_widen(both);
    }
    return vec2u(f32_from_f16(a), f32_from_f16(b));
}

fn f16_from_f32_pair(a: u32, b: u32) -> vec2u {
    let both = vec2u(a, b);
    let doubled = both * 2u;
    // Zero, or from 2^-14 up to 2^15.
    if (max(doubled.x, doubled.y) < (142u << 24u)) & (min(doubled.x - 1u, doubled.y - 1u) >= (113u << 24u) - 1u) {
        let packed = hardware_narrow((both + 0xfffu + ((both >> vec2u(13u)) & vec2u(1u))) & vec2u(~0x1fffu));
        return vec2u(packed & 0xffffu, packed >> 16u);
    }
    return vec2u(f16_from_f32(a), f16_from_f32(b));
}

fn f32_from_bf16(a: u32) -> u32 {
    return a << 16u;
}

fn bf16_from_f32(a: u32) -> u32 {
    return select((a + 0x7fffu + ((a >> 16u) & 1u)) >> 16u, BF16_NAN, f32_is_nan(a));
}

fn f16_neg(a: u32) -> u32 { return a ^ HALF_SIGN; }
fn f16_abs(a: u32) -> u32 { return a & 0x7fffu; }
fn f16_copysign(a: u32, b: u32) -> u32 { return f16_abs(a) | (b & HALF_SIGN); }

// Between two zeros NumPy gives the first for f16, and the second for every other type.
fn f16_nextafter(a: u32, b: u32) -> u32 {
    return select(float_step(a, b, HALF_SIGN, F16_INFINITY, F16_NAN), a, f16_abs(a | b) == 0u);
}

fn bf16_neg(a: u32) -> u32 { return f16_neg(a); }
fn bf16_abs(a: u32) -> u32 { return f16_abs(a); }
fn bf16_copysign(a: u32, b: u32) -> u32 { return f16_copysign(a, b); }
fn bf16_nextafter(a: u32, b: u32) -> u32 { return float_step(a, b, HALF_SIGN, BF16_INFINITY, BF16_NAN); }
