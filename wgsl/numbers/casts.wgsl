// Conversions, as Rust's `as`. Those that are missing here go through a wider type that loses nothing.

fn u8_wrap(a: u32) -> u32 { return a & 0xffu; }
fn i8_wrap(a: u32) -> u32 { return i32_shr(a << 24u, 24u); }
fn u16_wrap(a: u32) -> u32 { return a & 0xffffu; }
fn i16_wrap(a: u32) -> u32 { return i32_shr(a << 16u, 16u); }
fn bool_wrap(a: u32) -> u32 { return min(a & 0xffu, 1u); }

fn u8_saturate(a: u32) -> u32 { return min(a, 255u); }
fn i8_saturate(a: u32) -> u32 { return u32(clamp(i32(a), -128, 127)); }
fn u16_saturate(a: u32) -> u32 { return min(a, 65535u); }
fn i16_saturate(a: u32) -> u32 { return u32(clamp(i32(a), -32768, 32767)); }

fn u64_from_u32(a: u32) -> vec2u { return vec2u(a, 0u); }
fn u64_from_i32(a: u32) -> vec2u { return vec2u(a, i32_shr(a, 31u)); }
fn u32_from_u64(a: vec2u) -> u32 { return a.x; }

// An index that is negative or past 32 bits stays outside any axis that a binding holds.
fn index_from_u64(a: vec2u) -> u32 { return select(a.x, ~0u, a.y != 0u); }

fn bool_from_u32(a: u32) -> u32 { return min(a, 1u); }
fn bool_from_u64(a: vec2u) -> u32 { return u32(!wide_is_zero(a)); }
fn bool_from_f16(a: u32) -> u32 { return min(f16_abs(a), 1u); }
fn bool_from_f32(a: u32) -> u32 { return min(f32_abs(a), 1u); }
fn bool_from_f64(a: vec2u) -> u32 { return u32(!f64_is_zero(a)); }
fn bool_from_c64(a: vec2u) -> u32 { return u32(!c64_is_zero(a)); }

fn f32_from_u8(a: u32) -> u32 { return hardware_from_integer(a); }
fn f32_from_i8(a: u32) -> u32 { return hardware_from_integer(a); }
fn f32_from_u16(a: u32) -> u32 { return hardware_from_integer(a); }
fn f32_from_i16(a: u32) -> u32 { return hardware_from_integer(a); }

// Each half converts exactly, and their sum rounds once.
fn f32_from_u32(a: u32) -> u32 {
    return f32_abs(hardware_add_product(f32_from_u16(a & 0xffffu), f32_from_u16(a >> 16u), F32_TWO_TO_16));
}

fn f32_from_i32(a: u32) -> u32 { return f32_from_u32(i32_abs(a)) | (a & SIGN); }
fn f32_from_u64(a: vec2u) -> u32 { return f32_from_real64(real64_normalise(a, 63)); }
fn f32_from_i64(a: vec2u) -> u32 { return f32_from_u64(i64_abs(a)) | (a.y & SIGN); }
fn f64_from_u64(a: vec2u) -> vec2u { return f64_from_fixed(0u, a, 63); }
fn f64_from_i64(a: vec2u) -> vec2u { return f64_from_fixed(a.y & SIGN, i64_abs(a), 63); }
fn c64_from_f32(a: u32) -> vec2u { return vec2u(a, 0u); }

fn f32_from_real64(a: Real64) -> u32 {
    let significand = a.significand.y | u32(a.significand.x != 0u);
    return select(f32_pack(0u, Real(significand, a.exponent)), 0u, significand == 0u);
}

fn f32_from_f64(a: vec2u) -> u32 {
    return select(f32_from_real64(f64_unpack(a)) | (a.y & SIGN), F32_NAN, f64_is_nan(a));
}

// Converts through an f32 that is cut off rather than rounded, and has a sticky bit, so that the value rounds only
// once. An exponent past the range of f32 stops at its end, which is still far past that of f16.
fn f16_from_f64(a: vec2u) -> u32 {
    let x = f64_unpack(a);
    let sticky = u32((x.significand.x | (x.significand.y & 0xffu)) != 0u);
    let size = f32_assemble(x.significand.y, clamp(x.exponent, F32_MIN_EXPONENT, F32_MAX_EXPONENT)) | sticky;
    return select(f16_from_f32(size | (a.y & SIGN)), F16_NAN, f64_is_nan(a));
}

// Keeps a NaN's sign and payload.
fn f64_from_f32(a: u32) -> vec2u {
    let x = f32_unpack(a);
    let field = select(F64_SPECIAL_FIELD, u32(x.exponent + i32(F64_BIAS)), f32_is_finite(a));
    let size = vec2u(x.significand << 21u, (field << 20u) | ((x.significand & ~SIGN) >> 11u));
    return select(size, vec2u(), f32_abs(a) == 0u) | vec2u(0u, a & SIGN);
}

// Brings a within 0 and `highest`, and a NaN to 0. As unsigned integers, negative floats and NaN lie above infinity.
fn unsigned_range(a: u32, highest: u32) -> u32 {
    return select(min(a, highest), 0u, a > F32_INFINITY);
}

fn signed_range(a: u32, lowest: u32, highest: u32) -> u32 {
    return select(f32_within(a, lowest, highest), 0u, f32_is_nan(a));
}

const F32_TWO_TO_7 = (F32_BIAS + 7u) << 23u;
const F32_TWO_TO_15 = (F32_BIAS + 15u) << 23u;
const F32_TWO_TO_31 = (F32_BIAS + 31u) << 23u;

// The whole part of the float just below a power of two is the largest integer below that power.
fn u8_from_f32(a: u32) -> u32 { return hardware_to_small_integer(unsigned_range(a, F32_TWO_TO_7 + F32_HIDDEN - 1u)); }
fn u16_from_f32(a: u32) -> u32 { return hardware_to_small_integer(unsigned_range(a, F32_TWO_TO_16 - 1u)); }

fn i8_from_f32(a: u32) -> u32 {
    return hardware_to_small_integer(signed_range(a, SIGN | F32_TWO_TO_7, F32_TWO_TO_7 - 1u));
}

fn i16_from_f32(a: u32) -> u32 {
    return hardware_to_small_integer(signed_range(a, SIGN | F32_TWO_TO_15, F32_TWO_TO_15 - 1u));
}

fn i32_from_f32(a: u32) -> u32 {
    let is_too_large = a - F32_TWO_TO_31 <= F32_INFINITY - F32_TWO_TO_31;
    return select(hardware_to_integer(signed_range(a, SIGN | F32_TWO_TO_31, F32_TWO_TO_31 - 1u)), ~SIGN, is_too_large);
}

// From 2^31 up a float is its significand, with the leading one at the top of the word.
fn u32_from_f32(a: u32) -> u32 {
    let large = select(~0u, (a << 8u) | SIGN, a < F32_TWO_TO_31 + F32_HIDDEN);
    let small = hardware_to_integer(unsigned_range(a, F32_TWO_TO_31 - 1u));
    return select(small, large, a - F32_TWO_TO_31 <= F32_INFINITY - F32_TWO_TO_31);
}

fn f64_whole_magnitude(a: vec2u) -> vec2u {
    let x = f64_unpack(a);
    return select(select(real64_to_fixed(x, 0), vec2u(~0u), x.exponent > 63), vec2u(), f64_is_nan(a));
}

fn u64_from_f64(a: vec2u) -> vec2u {
    return select(f64_whole_magnitude(a), vec2u(), a.y >= SIGN);
}

fn i64_from_f64(a: vec2u) -> vec2u {
    let negative = a.y >= SIGN;
    return wide_negate_if(u64_minimum(f64_whole_magnitude(a), select(~F64_SIGN, F64_SIGN, negative)), negative);
}

fn u32_from_f64(a: vec2u) -> u32 {
    return u64_minimum(u64_from_f64(a), vec2u(~0u, 0u)).x;
}

fn i32_from_f64(a: vec2u) -> u32 {
    return i64_minimum(i64_maximum(i64_from_f64(a), vec2u(SIGN, ~0u)), vec2u(~SIGN, 0u)).x;
}
