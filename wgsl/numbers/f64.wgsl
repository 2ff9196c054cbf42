// IEEE 754 binary64 on two words, low first, wholly in integer code.
//
// An operation unpacks its operands to 64-bit significands, computes, and packs. Packing keeps 53 bits, and needs to
// know of the rest only whether it is below, at or above a half. So a step that drops a set bit sets its lowest bit
// instead, the sticky bit, and the result rounds as the exact one would.

// The exponent field, from bit 20 of the high word, holds the power of two plus this.
const F64_BIAS = 1023u;
// The exponent field of infinity and NaN.
const F64_SPECIAL_FIELD = 2047u;
// The powers of two of the smallest and the largest normal number.
const F64_MIN_EXPONENT = 1 - i32(F64_BIAS);
const F64_MAX_EXPONENT = i32(F64_BIAS);

const F64_SIGN = vec2u(0u, SIGN);
const F64_HALF = vec2u(0u, 0x3fe00000u);
const F64_ONE = vec2u(0u, 0x3ff00000u);
const F64_INFINITY = vec2u(0u, 0x7ff00000u);
const F64_NAN = vec2u(0u, 0x7ff80000u);
const F64_FRACTION = vec2u(0xffffffffu, 0x000fffffu);

// The positive number significand * 2^(exponent - 63). The significand's top bit is set, unless it is zero.
struct Real64 {
    significand: vec2u,
    exponent: i32,
}

fn real64_normalise(significand: vec2u, exponent: i32) -> Real64 {
    let shift = wide_leading_zeros(significand);
    return Real64(wide_left(significand, shift), exponent - i32(shift));
}

// 63 bits of the product, and a sticky bit.
fn real64_mul(a: Real64, b: Real64) -> Real64 {
    let product = wide_product(a.significand, b.significand);
    // Two numbers in [1, 2) have a product in [1, 4). Below 2, its leading one is a place short of the top.
    let short = product.w < SIGN;
    let high = select(product.zw, wide_left(product.zw, 1u) | vec2u(product.y >> 31u, 0u), short);
    return Real64(high | vec2u(u32(!wide_is_zero(product.xy)), 0u), a.exponent + b.exponent + i32(!short));
}

// 63 bits of the quotient, and a sticky bit. It drops the operands' two lowest bits, which are zero for an f64.
fn real64_div(a: Real64, b: Real64) -> Real64 {
    let n = wide_right(a.significand, 2u);
    let d = wide_right(b.significand, 2u);
    // A quotient below 1 takes one more place to reach the top bit.
    let short = wide_below(n, d);
    let division = wide_long_divide(n, d, 63u + u32(short));
    let inexact = vec2u(u32(!wide_is_zero(division.remainder)), 0u);
    return Real64(division.quotient | inexact, a.exponent - b.exponent - i32(short));
}

// Up to 62 bits of the square root, and a sticky bit. With an even exponent, it drops the operand's lowest bit.
//
// Each round brings down two bits of the operand and finds one bit of the root; `rest` is what has come down, less
// root^2. Appending a one to the root, instead of a zero, adds (2 root + 1)^2 - (2 root)^2 = 4 root + 1 to its square.
// So the bit is a one if `rest` can pay for that.
fn real64_root(a: Real64, places: u32) -> Real64 {
    // The operand over an even power of two: a number in [1, 4), with 62 bits after the point.
    var bits = wide_right(a.significand, u32(1 - (a.exponent & 1)));
    var root = vec2u();
    var rest = vec2u();
    for (var place = 0u; place < places; place++) {
        rest = wide_left(rest, 2u) | vec2u(bits.y >> 30u, 0u);
        bits = wide_left(bits, 2u);
        let trial = wide_left(root, 2u) | vec2u(1u, 0u);
        let fits = !wide_below(rest, trial);
        rest = select(rest, u64_sub(rest, trial), fits);
        root = wide_left(root, 1u) | vec2u(u32(fits), 0u);
    }
    return Real64(wide_left(root, 64u - places) | vec2u(u32(!wide_is_zero(rest)), 0u), a.exponent >> 1u);
}

// Enough of the root to round it correctly.
fn real64_sqrt(a: Real64) -> Real64 {
    return real64_root(a, 56u);
}

fn f64_field(a: vec2u) -> u32 {
    return (a.y & ~SIGN) >> 20u;
}

// Takes infinity and NaN for numbers from 2^1024 up.
fn f64_unpack(a: vec2u) -> Real64 {
    let fraction = wide_left(a, 11u);
    if f64_field(a) == 0u {
        return real64_normalise(fraction, F64_MIN_EXPONENT);
    }
    return Real64(fraction | F64_SIGN, i32(f64_field(a)) - i32(F64_BIAS));
}

// Rounds a number that is not zero to nearest, ties to even. `sign` is the top bit of a word.
fn f64_pack(sign: u32, value: Real64) -> vec2u {
    // One less than the exponent field, as the leading one is added into it.
    var field = value.exponent - F64_MIN_EXPONENT;
    var bits = value.significand;
    // Not normal. A large number becomes infinity, and a small one shifts right to a subnormal's place.
    if u32(field) > u32(F64_MAX_EXPONENT - F64_MIN_EXPONENT) {
        bits = select(wide_right_sticky(bits, u32(-field)), vec2u(), field > 0);
        field = select(0, i32(F64_SPECIAL_FIELD), field > 0);
    }
    // The low 11 bits carry if they are above a half, or at a half with `kept` odd. A carry out of the fraction raises
    // the exponent, up to infinity.
    let kept = wide_right(bits, 11u);
    let rounded = wide_increment(kept, ((bits.x & 0x7ffu) + (kept.x & 1u) + 0x3ffu) >> 11u);
    return rounded + vec2u(0u, sign | (u32(field) << 20u));
}

// Rounds bits * 2^(exponent - 63).
fn f64_from_fixed(sign: u32, bits: vec2u, exponent: i32) -> vec2u {
    return select(f64_pack(sign, real64_normalise(bits, exponent)), vec2u(0u, sign), wide_is_zero(bits));
}

fn f64_neg(a: vec2u) -> vec2u { return a ^ F64_SIGN; }
fn f64_abs(a: vec2u) -> vec2u { return a & ~F64_SIGN; }
fn f64_copysign(a: vec2u, b: vec2u) -> vec2u { return f64_abs(a) | (b & F64_SIGN); }
fn f64_is_zero(a: vec2u) -> bool { return wide_is_zero(f64_abs(a)); }
fn f64_is_finite(a: vec2u) -> bool { return f64_field(a) != F64_SPECIAL_FIELD; }
fn f64_is_infinite(a: vec2u) -> bool { return all(f64_abs(a) == F64_INFINITY); }
fn f64_is_special(a: vec2u) -> bool { return f64_is_zero(a) | !f64_is_finite(a); }
fn f64_is_nan(a: vec2u) -> bool { return wide_below(F64_INFINITY, f64_abs(a)); }
fn f64_canonical(a: vec2u) -> vec2u { return select(a, F64_NAN, f64_is_nan(a)); }
fn f64_unordered(a: vec2u, b: vec2u) -> bool { return f64_is_nan(a) | f64_is_nan(b); }
fn f64_nearer_zero(a: vec2u, b: vec2u) -> bool { return wide_below(f64_abs(a), f64_abs(b)); }
fn f64_signbit(a: vec2u) -> u32 { return a.y >> 31u; }

fn f64_sign(a: vec2u) -> vec2u {
    return select(select(f64_copysign(F64_ONE, a), vec2u(), f64_is_zero(a)), F64_NAN, f64_is_nan(a));
}

// A signed integer that sorts as the number does, with both zeros equal.
fn f64_rank(a: vec2u) -> vec2u {
    return wide_negate_if(f64_abs(a), a.y >= SIGN);
}

fn f64_eq(a: vec2u, b: vec2u) -> u32 { return u32(!f64_is_nan(a) & (all(a == b) | f64_is_zero(a | b))); }
fn f64_ne(a: vec2u, b: vec2u) -> u32 { return f64_eq(a, b) ^ 1u; }
fn f64_lt(a: vec2u, b: vec2u) -> u32 { return u32(!f64_unordered(a, b)) & i64_lt(f64_rank(a), f64_rank(b)); }
fn f64_le(a: vec2u, b: vec2u) -> u32 { return u32(!f64_unordered(a, b)) & i64_le(f64_rank(a), f64_rank(b)); }

// As integers, floats sort in reverse when both are negative; -0 is below +0.
fn f64_sorts_first(a: vec2u, b: vec2u) -> bool { return i64_below(a, b) != ((a.y & b.y) >= SIGN); }
fn f64_larger(a: vec2u, b: vec2u) -> vec2u { return select(a, b, f64_sorts_first(a, b)); }
fn f64_smaller(a: vec2u, b: vec2u) -> vec2u { return select(b, a, f64_sorts_first(a, b)); }
fn f64_maximum(a: vec2u, b: vec2u) -> vec2u { return select(f64_larger(a, b), F64_NAN, f64_unordered(a, b)); }
fn f64_minimum(a: vec2u, b: vec2u) -> vec2u { return select(f64_smaller(a, b), F64_NAN, f64_unordered(a, b)); }
fn f64_unless_nan(a: vec2u, other: vec2u) -> vec2u { return select(a, other, f64_is_nan(a)); }
fn f64_fmax(a: vec2u, b: vec2u) -> vec2u { return f64_maximum(f64_unless_nan(a, b), f64_unless_nan(b, a)); }
fn f64_fmin(a: vec2u, b: vec2u) -> vec2u { return f64_minimum(f64_unless_nan(a, b), f64_unless_nan(b, a)); }

fn f64_add(a: vec2u, b: vec2u) -> vec2u {
    let swap = f64_nearer_zero(a, b);
    let large = select(a, b, swap);
    let small = select(b, a, swap);
    if !f64_is_finite(large) {
        return select(large, F64_NAN, f64_is_nan(large) | all(a == f64_neg(b)));
    }
    // Two zeros give -0 only if both are negative.
    if f64_is_zero(small) {
        return select(large, a & b, f64_is_zero(large));
    }
    let x = f64_unpack(large);
    let y = f64_unpack(small);
    // Both terms shift one place more, to leave room for a carry. The smaller loses bits only when it is over 10 places
    // down. Then a difference loses at most one leading place, so the sticky bit stays well below the 53 that are kept.
    let term = wide_right_sticky(y.significand, u32(x.exponent - y.exponent) + 1u);
    let sum = u64_add(wide_right(x.significand, 1u), wide_negate_if(term, (a.y ^ b.y) >= SIGN));
    return select(f64_pack(large.y & SIGN, real64_normalise(sum, x.exponent + 1)), vec2u(), wide_is_zero(sum));
}

fn f64_sub(a: vec2u, b: vec2u) -> vec2u {
    return f64_add(a, f64_neg(b));
}

// The product when a factor is zero, infinite or NaN.
fn f64_mul_special(a: vec2u, b: vec2u) -> vec2u {
    let infinite = !(f64_is_finite(a) & f64_is_finite(b));
    let invalid = f64_unordered(a, b) | (infinite & (f64_is_zero(a) | f64_is_zero(b)));
    return select(((a ^ b) & F64_SIGN) | select(vec2u(), F64_INFINITY, infinite), F64_NAN, invalid);
}

fn f64_mul(a: vec2u, b: vec2u) -> vec2u {
    if f64_is_special(a) | f64_is_special(b) {
        return f64_mul_special(a, b);
    }
    return f64_pack((a.y ^ b.y) & SIGN, real64_mul(f64_unpack(a), f64_unpack(b)));
}

fn f64_div(a: vec2u, b: vec2u) -> vec2u {
    if f64_is_special(a) | f64_is_special(b) {
        // Multiply by the reciprocal: zero and infinity change places, and other sizes do not matter.
        return f64_mul_special(a, select(b, b ^ F64_INFINITY, f64_is_zero(b) | f64_is_infinite(b)));
    }
    return f64_pack((a.y ^ b.y) & SIGN, real64_div(f64_unpack(a), f64_unpack(b)));
}

fn f64_sqrt(a: vec2u) -> vec2u {
    if f64_is_special(a) | (a.y >= SIGN) {
        return select(F64_NAN, a, all(a == F64_INFINITY) | f64_is_zero(a));
    }
    return f64_pack(0u, real64_sqrt(f64_unpack(a)));
}

// The bits below the binary point, for magnitudes from 1 up.
fn f64_fraction_mask(a: vec2u) -> vec2u {
    return wide_right(F64_FRACTION, min(f64_field(a) - F64_BIAS, 63u));
}

// Rounds to a whole number, toward zero or away from it.
fn f64_whole(a: vec2u, away: bool) -> vec2u {
    if f64_field(a) < F64_BIAS {
        return (a & F64_SIGN) | select(vec2u(), F64_ONE, away & !f64_is_zero(a));
    }
    // Adding the mask carries into the units unless the fraction is zero.
    let mask = f64_fraction_mask(a);
    return f64_canonical(u64_add(a, select(vec2u(), mask, away)) & ~mask);
}

// Rounds to the nearest whole number, for magnitudes from 1 up. It adds a half, or one last place less if ties go
// toward zero, and drops the fraction.
fn f64_nearest(a: vec2u, ties_away: bool) -> vec2u {
    let mask = f64_fraction_mask(a);
    return f64_canonical(u64_add(a, wide_right(wide_increment(mask, u32(ties_away)), 1u)) & ~mask);
}

// Whether the whole part is odd, for magnitudes from 1 up. From 2^53 up, every number is even.
fn f64_units_bit(a: vec2u) -> bool {
    let has_units = f64_field(a) < F64_BIAS + 53u;
    return has_units & !wide_is_zero((a | ~F64_FRACTION) & wide_increment(f64_fraction_mask(a), 1u));
}

fn f64_floor(a: vec2u) -> vec2u { return f64_whole(a, a.y >= SIGN); }
fn f64_ceil(a: vec2u) -> vec2u { return f64_whole(a, a.y < SIGN); }
fn f64_trunc(a: vec2u) -> vec2u { return f64_whole(a, TOWARD_ZERO); }
fn f64_trunc_div(a: vec2u, b: vec2u) -> vec2u { return f64_trunc(f64_div(a, b)); }

// Ties go to even, which is away from zero when the whole part is odd.
fn f64_round(a: vec2u) -> vec2u {
    if f64_field(a) < F64_BIAS {
        return f64_whole(a, f64_nearer_zero(F64_HALF, a));
    }
    return f64_nearest(a, f64_units_bit(a));
}

// The exact remainder: that of a's significand, followed by a zero for each step between the exponents, over b's.
fn f64_fmod(a: vec2u, b: vec2u) -> vec2u {
    if !f64_is_finite(a) | f64_is_nan(b) | f64_is_zero(b) {
        return F64_NAN;
    }
    if f64_nearer_zero(a, b) {
        return a;
    }
    let x = f64_unpack(a);
    let y = f64_unpack(b);
    let places = u32(x.exponent - y.exponent);
    let division = wide_long_divide(wide_right(x.significand, 2u), wide_right(y.significand, 2u), places);
    return f64_from_fixed(a.y & SIGN, division.remainder, y.exponent + 2);
}

// Python's remainder: one whose sign is not the divisor's moves over by one divisor, which may round.
fn f64_remainder(a: vec2u, b: vec2u) -> vec2u {
    let rest = f64_fmod(a, b);
    if f64_is_zero(rest) {
        return b & F64_SIGN;
    }
    if (rest.y ^ b.y) >= SIGN {
        return f64_add(rest, b);
    }
    return rest;
}

// NumPy's steps, with their roundings: (a - fmod(a, b)) / b, less 1 if the quotient is negative and not whole, rounded
// to the nearest whole number, ties downward. A zero divisor gives a / b.
fn f64_floor_div(a: vec2u, b: vec2u) -> vec2u {
    let rest = f64_fmod(a, b);
    let negative = (a.y ^ b.y) >= SIGN;
    let multiple = select(f64_sub(a, rest), a, f64_is_zero(b));
    let quotient = f64_sub(f64_div(multiple, b), select(vec2u(), F64_ONE, negative & !f64_is_zero(rest)));
    if f64_field(quotient) < F64_BIAS {
        return f64_copysign(f64_round(quotient), a ^ b);
    }
    return f64_nearest(quotient, negative);
}

fn f64_nextafter(a: vec2u, b: vec2u) -> vec2u {
    if f64_unordered(a, b) {
        return F64_NAN;
    }
    // Equal numbers give b. From a zero, the step is to the smallest subnormal on the side of b.
    if all(a == b) | f64_is_zero(a) {
        return select((b & F64_SIGN) | vec2u(1u, 0u), b, f64_eq(a, b) != 0u);
    }
    let outward = ((a.y ^ b.y) < SIGN) & f64_nearer_zero(a, b);
    return u64_add(a, wide_negate_if(vec2u(1u, 0u), !outward));
}
