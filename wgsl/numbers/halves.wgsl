// f16 and bf16, held in the low half of a word. An operation that is missing here runs in f32 and rounds once.
// Below the sign, an f16 has 5 bits of exponent and 10 of fraction, 13 fewer than an f32. A bf16 is an f32's top half.

const HALF_SIGN = 0x8000u;
const F16_BIAS = 15u;
const F16_MIN_EXPONENT = 1 - i32(F16_BIAS);
// Also the bits of the smallest normal number, 2^-14.
const F16_HIDDEN = 0x0400u;
const F16_INFINITY = 0x7c00u;
const F16_NAN = 0x7e00u;
const BF16_INFINITY = 0x7f80u;
const BF16_NAN = 0x7fc0u;

// Keeps a NaN's sign and payload.
fn f32_from_f16(a: u32) -> u32 {
    let size = f16_abs(a);
    // With the fraction in place, the exponent field changes bias, or goes from all ones to all ones.
    let rebias = select((F32_BIAS - F16_BIAS) << 23u, F32_INFINITY - (F16_INFINITY << 13u), size >= F16_INFINITY);
    let normal = (size << 13u) + rebias;
    // A subnormal is its bits times 2^-24: convert the integer, and take 24 from the exponent.
    let subnormal = select(hardware_from_integer(size) - (24u << 23u), 0u, size == 0u);
    return select(normal, subnormal, size < F16_HIDDEN) | ((a << 16u) & SIGN);
}

// Rounds to nearest, ties to even.
fn f16_from_f32(a: u32) -> u32 {
    let x = f32_unpack_normal(a);
    // One less than the exponent field, as the leading one is added into it.
    let field = max(x.exponent - F16_MIN_EXPONENT, 0);
    // Of 32 bits keep 13: the 11 of an f16, a half, and one that tells whether any other was set. A subnormal shifts
    // further, by as much as its exponent is below the least.
    let bits = right_sticky(x.significand, u32(field - x.exponent + (F16_MIN_EXPONENT + 32 - 13)));
    // The low two bits carry if they are above a half, or at a half below an odd bit. A carry may raise the exponent.
    let size = (u32(field) << 10u) + ((bits + 1u + ((bits >> 2u) & 1u)) >> 2u);
    return select(min(size, F16_INFINITY) | ((a >> 16u) & HALF_SIGN), F16_NAN, f32_is_nan(a));
}

fn f32_from_bf16(a: u32) -> u32 {
    return a << 16u;
}

// The low half carries if it is above 0x8000, or at it below an odd bit: to nearest, ties to even, up to infinity.
fn bf16_from_f32(a: u32) -> u32 {
    return select((a + 0x7fffu + ((a >> 16u) & 1u)) >> 16u, BF16_NAN, f32_is_nan(a));
}

fn f16_neg(a: u32) -> u32 { return a ^ HALF_SIGN; }
fn f16_abs(a: u32) -> u32 { return a & (HALF_SIGN - 1u); }
fn f16_copysign(a: u32, b: u32) -> u32 { return f16_abs(a) | (b & HALF_SIGN); }
fn f16_nextafter(a: u32, b: u32) -> u32 { return float_step(a, b, HALF_SIGN, F16_INFINITY, F16_NAN); }

fn bf16_neg(a: u32) -> u32 { return f16_neg(a); }
fn bf16_abs(a: u32) -> u32 { return f16_abs(a); }
fn bf16_copysign(a: u32, b: u32) -> u32 { return f16_copysign(a, b); }
fn bf16_nextafter(a: u32, b: u32) -> u32 { return float_step(a, b, HALF_SIGN, BF16_INFINITY, BF16_NAN); }
