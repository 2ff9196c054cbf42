// The numbers of boxes in f32.

// WGSL has no generics, so the geometry is written for this struct, which each precision fills in its own way.
struct Number {
    bits: u32,
}

const NUMBER_HALF = Number(F32_HALF);
const NUMBER_ONE = Number(F32_ONE);
const NUMBER_NAN = Number(F32_NAN);
const NUMBER_FOUR_OVER_PI_SQUARED = Number(F32_FOUR_OVER_PI_SQUARED);
const F32_FOUR_OVER_PI_SQUARED = 0x3ecf817bu;

fn number_from_words(words: vec2u) -> Number { return Number(words.x); }
fn number_from_f32(a: u32) -> Number { return Number(a); }
fn f32_from_number(a: Number) -> u32 { return a.bits; }
fn f64_from_number(a: Number) -> vec2u { return f64_from_f32(a.bits); }
fn number_is_zero(a: Number) -> bool { return f32_abs(a.bits) == 0u; }
fn number_is_nan(a: Number) -> bool { return f32_is_nan(a.bits); }
fn number_below(a: Number, b: Number) -> bool { return f32_lt(a.bits, b.bits) != 0u; }
fn number_add(a: Number, b: Number) -> Number { return Number(f32_add_slow(a.bits, b.bits)); }
fn number_neg(a: Number) -> Number { return Number(f32_neg(a.bits)); }
fn number_mul(a: Number, b: Number) -> Number { return Number(f32_mul_slow(a.bits, b.bits)); }
fn number_div(a: Number, b: Number) -> Number { return Number(f32_div_slow(a.bits, b.bits)); }
fn number_atan2(a: Number, b: Number) -> Number { return Number(f32_atan2(a.bits, b.bits)); }
fn number_larger(a: Number, b: Number) -> Number { return Number(f32_larger(a.bits, b.bits)); }
fn number_smaller(a: Number, b: Number) -> Number { return Number(f32_smaller(a.bits, b.bits)); }
fn number_maximum(a: Number, b: Number) -> Number { return Number(f32_maximum(a.bits, b.bits)); }
