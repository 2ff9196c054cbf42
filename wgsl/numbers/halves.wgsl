// f16 and bf16, held in the low half of a word. An operation that is missing here runs in f32 and rounds once.
// Below the sign, an f16 has 5 bits of exponent and 10 of fraction, 13 fewer than an f32. A bf16 is an f32's top half.

const HALF_SIGN = 0x8000u;
const F16_BIAS = 15u;
// The place of the leading one, and also the bits of the smallest normal number, 2^-14.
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

// The power of two whose last place in f32 is that of `a` in f16, subnormals included. Adding it to the size of `a`
// rounds that to an f16, to nearest and ties to even. For sizes up to 2^16.
fn f16_rounder(a: u32) -> u32 {
    return max(a & F32_INFINITY, (F32_BIAS + 1u - F16_BIAS) << 23u) + (13u << 23u);
}

// The bits of the nearest f16 to the size of `a`, for sizes up to 2^16.
fn f16_size_from_f32(a: u32) -> u32 {
    let rounder = f16_rounder(a);
    // The sum's low bits are the significand, whose leading one adds to the exponent field, as may a carry.
    let significand = hardware_add(f32_abs(a), rounder) - rounder;
    return significand + (rounder >> 13u) - ((F32_BIAS + 14u - F16_BIAS) << 10u);
}

// This and all above it round to an infinite f16.
const F32_TWO_TO_16 = (F32_BIAS + 16u) << 23u;

fn f16_from_f32(a: u32) -> u32 {
    return select(f16_size_from_f32(min(f32_abs(a), F32_TWO_TO_16)) | ((a >> 16u) & HALF_SIGN), F16_NAN, f32_is_nan(a));
}

// The nearest f16, still as an f32, which is how a chain holds it between steps.
fn f16_nearest(a: u32) -> u32 {
    let finite = min(f32_abs(a), F32_TWO_TO_16);
    let size = f32_abs(hardware_sub(hardware_add(finite, f16_rounder(finite)), f16_rounder(finite)));
    return select(select(size, F32_INFINITY, size == F32_TWO_TO_16) | (a & SIGN), F32_NAN, f32_is_nan(a));
}

// A finite f32 that is not zero, brought within 2^-60 to 2^60 in size. With any f16, its sum, product and quotient
// round to the same f16 as before, and none of them can now be subnormal in f32.
fn f32_moderate(a: u32) -> u32 {
    let size = clamp(f32_abs(a), (F32_BIAS - 60u) << 23u, (F32_BIAS + 60u) << 23u);
    return select(f32_copysign(size, a), a, f32_either_special(a, a));
}

fn f32_from_bf16(a: u32) -> u32 {
    return a << 16u;
}

// The nearest bf16, still as an f32, for any number or the positive quiet NaN. The low half carries if it is above
// 0x8000, or at it below an odd bit: to nearest, ties to even, up to infinity. The mask is hidden, and so is a seal.
fn bf16_nearest(a: u32) -> u32 {
    return (a + 0x7fffu + ((a >> 16u) & 1u)) & (~0xffffu + params.zero);
}

fn bf16_from_rounded(a: u32) -> u32 {
    return a >> 16u;
}

// Two of them in a word. The low half of each is zero.
fn bf16_pair_from_rounded(low: u32, high: u32) -> u32 {
    return (low >> 16u) + high;
}

fn f16_neg(a: u32) -> u32 { return a ^ HALF_SIGN; }
fn f16_abs(a: u32) -> u32 { return a & (HALF_SIGN - 1u); }
fn f16_canonical(a: u32) -> u32 { return select(a, F16_NAN, f16_abs(a) > F16_INFINITY); }
fn f16_copysign(a: u32, b: u32) -> u32 { return f16_abs(a) | (b & HALF_SIGN); }
fn f16_nextafter(a: u32, b: u32) -> u32 { return float_step(a, b, HALF_SIGN, F16_INFINITY, F16_NAN); }

fn bf16_neg(a: u32) -> u32 { return f16_neg(a); }
fn bf16_abs(a: u32) -> u32 { return f16_abs(a); }
fn bf16_copysign(a: u32, b: u32) -> u32 { return f16_copysign(a, b); }
fn bf16_nextafter(a: u32, b: u32) -> u32 { return float_step(a, b, HALF_SIGN, BF16_INFINITY, BF16_NAN); }
