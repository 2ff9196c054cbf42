// The numbers of boxes in f64, for coordinates such as a map's, where an f32 cannot tell a small box's edges apart.

struct Number {
    bits: vec2u,
}

const NUMBER_HALF = Number(F64_HALF);
const NUMBER_ONE = Number(F64_ONE);
const NUMBER_NAN = Number(F64_NAN);
const NUMBER_FOUR_OVER_PI_SQUARED = Number(F64_FOUR_OVER_PI_SQUARED);
const F64_FOUR_OVER_PI_SQUARED = vec2u(0x6222c720u, 0x3fd9f02fu);

fn number_from_words(words: vec2u) -> Number { return Number(words); }
fn number_from_f32(a: u32) -> Number { return Number(f64_from_f32(a)); }
fn f32_from_number(a: Number) -> u32 { return f32_from_f64(a.bits); }
fn f64_from_number(a: Number) -> vec2u { return a.bits; }
fn number_is_zero(a: Number) -> bool { return f64_is_zero(a.bits); }
fn number_is_nan(a: Number) -> bool { return f64_is_nan(a.bits); }
fn number_below(a: Number, b: Number) -> bool { return f64_lt(a.bits, b.bits) != 0u; }
fn number_add(a: Number, b: Number) -> Number { return Number(f64_add(a.bits, b.bits)); }
fn number_neg(a: Number) -> Number { return Number(f64_neg(a.bits)); }
fn number_mul(a: Number, b: Number) -> Number { return Number(f64_mul(a.bits, b.bits)); }
fn number_div(a: Number, b: Number) -> Number { return Number(f64_div(a.bits, b.bits)); }
fn number_atan2(a: Number, b: Number) -> Number { return Number(f64_atan2(a.bits, b.bits)); }
fn number_larger(a: Number, b: Number) -> Number { return Number(f64_larger(a.bits, b.bits)); }
fn number_smaller(a: Number, b: Number) -> Number { return Number(f64_smaller(a.bits, b.bits)); }
fn number_maximum(a: Number, b: Number) -> Number { return Number(f64_maximum(a.bits, b.bits)); }
