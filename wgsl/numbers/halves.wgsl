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
