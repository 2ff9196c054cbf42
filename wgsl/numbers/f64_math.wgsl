// The inexact binary64 functions, by the methods of f32_math.wgsl at twice the width.

const WIDE_LOG2_E = Real64(vec2u(0x5c17f0bcu, 0xb8aa3b29u), 0);
const WIDE_LN_2 = Real64(vec2u(0xd1cf79acu, 0xb17217f7u), -1);
const WIDE_PI = vec2u(0x2168c235u, 0xc90fdaa2u); // Q2.62

// 2 to this power, or to minus it, is out of the range of f64 by far.
const WIDE_EXP2_LIMIT = 8192u;

const EXP2_TERMS = 13u;
// (2^f - 1) / f as Q1.63
const EXP2_SERIES = array<vec2u, EXP2_TERMS>(
    vec2u(0x010a6892u, 0x00000000u), vec2u(0x0d3e2bb3u, 0x00000000u), vec2u(0xf5e60a22u, 0x00000000u),
    vec2u(0x24d4b3f0u, 0x0000000fu), vec2u(0x93d520a9u, 0x000000dau), vec2u(0x00757502u, 0x00000b16u),
    vec2u(0xff4be73cu, 0x00007ff2u), vec2u(0x4bd553c9u, 0x00050c24u), vec2u(0xcf16a13eu, 0x002bb0ffu),
    vec2u(0xfba4be85u, 0x013b2ab6u), vec2u(0xc12831c0u, 0x071ac235u), vec2u(0x82c58ea0u, 0x1ebfbdffu),
    vec2u(0xe8e7bcd6u, 0x58b90bfbu),
);

const LOG2_TERMS = 13u;
// log2((1 + s) / (1 - s)) / s in s^2, as Q2.62
const LOG2_SERIES = array<vec2u, LOG2_TERMS>(
    vec2u(0xaebd0b6cu, 0x0ed7174du), vec2u(0xae14746fu, 0x055780f9u), vec2u(0xe4d09707u, 0x0952eb75u),
    vec2u(0x8fd306eau, 0x09a73f7eu), vec2u(0xe0fd0d7bu, 0x0ade3c15u), vec2u(0x411c6e61u, 0x0c4f8958u),
    vec2u(0x4333f1e5u, 0x0e347b7bu), vec2u(0x78c8a2d8u, 0x10c9a844u), vec2u(0x918094b9u, 0x1484b13du),
    vec2u(0x7aa91fbfu, 0x1a61762au), vec2u(0xdf38429cu, 0x24eed8a1u), vec2u(0x7407fac6u, 0x3d8e13b8u),
    vec2u(0x5c17f0bcu, 0xb8aa3b29u),
);

const ATAN_TERMS = 22u;
// atan(r) / r in -r^2, as Q1.63
const ATAN_SERIES = array<vec2u, ATAN_TERMS>(
    vec2u(0x62c5107cu, 0x0000455bu), vec2u(0xbd9284e9u, 0x0003450cu), vec2u(0xb1fa7a5bu, 0x0012c4eeu),
    vec2u(0x54b86e09u, 0x00448181u), vec2u(0x27a4912du, 0x00b3b9a9u), vec2u(0xa2d81933u, 0x016c7238u),
    vec2u(0x67a92c88u, 0x025a7ff7u), vec2u(0x365103ceu, 0x03523c19u), vec2u(0xa4b4fa5cu, 0x042d95ebu),
    vec2u(0xf2d41e6eu, 0x04e17006u), vec2u(0x500f817fu, 0x057b68b8u), vec2u(0xf036796cu, 0x06126ae5u),
    vec2u(0xe91a4e68u, 0x06bb4d99u), vec2u(0xa43ca49bu, 0x07874c54u), vec2u(0xe5a784bdu, 0x088880a8u),
    vec2u(0x00f44e84u, 0x09d89cc3u), vec2u(0x35ff68fbu, 0x0ba2e8acu), vec2u(0x8ff6c8deu, 0x0e38e38du),
    vec2u(0x443a9459u, 0x12492492u), vec2u(0x99861e0bu, 0x19999999u), vec2u(0xaaaa8bd7u, 0x2aaaaaaau),
    vec2u(0xfffffff8u, 0x7fffffffu),
);

const TANH_TERMS = 8u;
// tanh(x) / x in -x^2, as Q1.63
const TANH_SERIES = array<vec2u, TANH_TERMS>(
    vec2u(0xc2a64411u, 0x002b2625u), vec2u(0xa47d646eu, 0x007540d1u), vec2u(0x10f79c90u, 0x01226820u),
    vec2u(0xa5039902u, 0x02cc9e63u), vec2u(0x303abe98u, 0x06e86e86u), vec2u(0x0fa1621du, 0x11111111u),
    vec2u(0xaaa992cfu, 0x2aaaaaaau), vec2u(0xffffffddu, 0x7fffffffu),
);

// A number below 2^(64 - fraction_bits) in fixed point.
fn real64_to_fixed(a: Real64, fraction_bits: i32) -> vec2u {
    return u64_shr(a.significand, vec2u(u32(63 - fraction_bits - a.exponent), 0u));
}

// The square of a number from 0 to 1 as Q0.64, which stops just short of 1.
fn real64_square_fraction(a: Real64) -> vec2u {
    let fraction = select(real64_to_fixed(a, 64), vec2u(~0u), a.exponent >= 0);
    return wide_mul_high(fraction, fraction);
}

// 2^t, where |t| as Q64.64 is scaled / 2^shift. A negative shift must mean that t is far out of range.
fn real64_exp2(negative: bool, scaled: vec4u, shift: i32) -> Real64 {
    let size = quad_right(scaled, u32(clamp(shift, 0, 127)));
    let whole = i32(u64_minimum(size.zw, vec2u(WIDE_EXP2_LIMIT, 0u)).x);
    let f = wide_negate_if(size.xy, negative);
    var p = vec2u();
    for (var term = 0u; term < EXP2_TERMS; term++) {
        p = u64_add(EXP2_SERIES[term], wide_mul_high(p, f));
    }
    let significand = u64_minimum(wide_mul_high(p, f), ~F64_SIGN) | F64_SIGN;
    return Real64(significand, select(whole, -whole - i32(!wide_is_zero(f)), negative));
}

// e^x, or e^-x.
fn real64_exp(negative: bool, x: Real64) -> Real64 {
    return real64_exp2(negative, wide_product(x.significand, WIDE_LOG2_E.significand), 62 - x.exponent);
}

// log2((1 + s) / (1 - s)), for s up to a third.
fn real64_log2_ratio(s: Real64) -> Real64 {
    let z = real64_square_fraction(s);
    var p = vec2u();
    for (var term = 0u; term < LOG2_TERMS; term++) {
        p = u64_add(LOG2_SERIES[term], wide_mul_high(p, z));
    }
    return real64_mul(s, Real64(p, 1));
}

// A size as Q64.64, to be divided by 2^scale.
struct Logarithm64 {
    negative: bool,
    size: vec4u,
    scale: i32,
}

fn real64_log2(x: Real64) -> Logarithm64 {
    let halved = x.significand.y > SQRT_2;
    let e = x.exponent + i32(halved);
    let m = wide_right(x.significand, 11u);
    let one = vec2u(0u, select(1u << 20u, 1u << 21u, halved));
    let distance = wide_negate_if(u64_sub(m, one), halved);
    if wide_is_zero(distance) {
        return Logarithm64(e < 0, vec4u(0u, 0u, u32(abs(e)), 0u), 0);
    }
    let part = real64_log2_ratio(real64_div(real64_normalise(distance, 0), real64_normalise(u64_add(m, one), 0)));
    if e == 0 {
        return Logarithm64(halved, vec4u(part.significand, 0u, 0u), -1 - part.exponent);
    }
    let opposed = halved != (e < 0);
    let fraction = wide_negate_if(real64_to_fixed(part, 64), opposed);
    return Logarithm64(e < 0, vec4u(fraction, u32(abs(e)) - u32(opposed), 0u), 0);
}

fn f64_exp(a: vec2u) -> vec2u {
    return select(f64_pack(0u, real64_exp(a.y >= SIGN, f64_unpack(a))), F64_NAN, f64_is_nan(a));
}

fn f64_log(a: vec2u) -> vec2u {
    if f64_is_special(a) | (a.y >= SIGN) {
        return select(select(F64_NAN, a, all(a == F64_INFINITY)), f64_neg(F64_INFINITY), f64_is_zero(a));
    }
    let logarithm = real64_log2(f64_unpack(a));
    let shift = 32u - countLeadingZeros(logarithm.size.z);
    let size = wide_mul_high(quad_right(logarithm.size, shift).xy, WIDE_LN_2.significand);
    return f64_from_fixed(select(0u, SIGN, logarithm.negative), size, i32(shift) - 1 - logarithm.scale);
}

fn f64_pow(a: vec2u, b: vec2u) -> vec2u {
    if f64_is_zero(b) | all(a == F64_ONE) {
        return F64_ONE;
    }
    let whole = (f64_field(b) >= F64_BIAS) & wide_is_zero(b & f64_fraction_mask(b));
    if f64_unordered(a, b) | ((a.y >= SIGN) & !whole & !f64_is_special(a)) {
        return F64_NAN;
    }
    let sign = select(0u, a.y & SIGN, whole & f64_units_bit(b));
    if f64_is_special(a) {
        return vec2u(0u, sign) | select(vec2u(), F64_INFINITY, f64_is_zero(a) == (b.y >= SIGN));
    }
    let y = f64_unpack(b);
    let factor = wide_right(y.significand, 11u);
    let logarithm = real64_log2(f64_unpack(a));
    let low = wide_product(logarithm.size.xy, factor);
    let scaled = vec4u(low.xy, u64_add(low.zw, u64_mul(logarithm.size.zw, factor)));
    return f64_pack(sign, real64_exp2(logarithm.negative != (b.y >= SIGN), scaled, 52 - y.exponent + logarithm.scale));
}

fn f64_atan2(y: vec2u, x: vec2u) -> vec2u {
    if f64_unordered(y, x) {
        return F64_NAN;
    }
    let steep = f64_nearer_zero(x, y);
    let large = select(x, y, steep);
    let small = select(y, x, steep);
    var ratio = Real64(F64_SIGN, -i32(WIDE_EXP2_LIMIT));
    if !f64_is_zero(small) & (f64_is_finite(large) == f64_is_finite(small)) {
        ratio = real64_div(f64_unpack(small), f64_unpack(large));
    }
    let z = real64_square_fraction(ratio);
    var p = vec2u();
    for (var term = 0u; term < ATAN_TERMS; term++) {
        p = u64_sub(ATAN_SERIES[term], wide_mul_high(p, z));
    }
    var angle = real64_normalise(wide_mul_high(p, ratio.significand), ratio.exponent + 1);
    let behind = x.y >= SIGN;
    if steep | behind {
        let arc = wide_negate_if(real64_to_fixed(angle, 62), steep != behind);
        angle = real64_normalise(u64_add(wide_right(WIDE_PI, u32(steep)), arc), 1);
    }
    return f64_pack(y.y & SIGN, angle);
}

// whole + u, for whole + u < 4.
fn real64_plus(whole: u32, u: Real64) -> Real64 {
    return real64_normalise(real64_to_fixed(u, 62) + vec2u(0u, whole << 30u), 1);
}

// |a - b| to 63 bits, as `f32_distance`.
fn f64_distance(a: vec2u, b: vec2u) -> Real64 {
    let x = f64_unpack(u64_maximum(f64_abs(a), f64_abs(b)));
    let y = f64_unpack(u64_minimum(f64_abs(a), f64_abs(b)));
    let term = u64_shr(y.significand, vec2u(u32(x.exponent - y.exponent) + 1u, 0u));
    return Real64(u64_add(wide_right(x.significand, 1u), wide_negate_if(term, (a.y ^ b.y) < SIGN)), x.exponent + 1);
}

fn f64_logaddexp(a: vec2u, b: vec2u) -> vec2u {
    let larger = f64_maximum(a, b);
    if !f64_is_finite(larger) {
        return larger;
    }
    let u = real64_exp(NEGATIVE, f64_distance(a, b));
    // 1 + u is (1 + s) / (1 - s) for s = u / (2 + u).
    let term = real64_mul(real64_log2_ratio(real64_div(u, real64_plus(2u, u))), WIDE_LN_2);
    return f64_add(larger, f64_pack(0u, term));
}

fn f64_sigmoid(a: vec2u) -> vec2u {
    let u = real64_exp(NEGATIVE, f64_unpack(a));
    let numerator = Real64(select(F64_SIGN, u.significand, a.y >= SIGN), select(0, u.exponent, a.y >= SIGN));
    return select(f64_pack(0u, real64_div(numerator, real64_plus(1u, u))), F64_NAN, f64_is_nan(a));
}

fn f64_tanh(a: vec2u) -> vec2u {
    let x = f64_unpack(a);
    if x.exponent < -2 {
        let z = real64_square_fraction(x);
        var p = vec2u();
        for (var term = 0u; term < TANH_TERMS; term++) {
            p = u64_sub(TANH_SERIES[term], wide_mul_high(p, z));
        }
        return f64_from_fixed(a.y & SIGN, wide_mul_high(p, x.significand), x.exponent + 1);
    }
    let u = real64_exp(NEGATIVE, Real64(x.significand, x.exponent + 1));
    let numerator = real64_normalise(u64_sub(F64_SIGN, real64_to_fixed(u, 63)), 0);
    return select(f64_pack(a.y & SIGN, real64_div(numerator, real64_plus(1u, u))), F64_NAN, f64_is_nan(a));
}

fn f64_hypot(a: vec2u, b: vec2u) -> vec2u {
    let large = u64_maximum(f64_abs(a), f64_abs(b));
    let small = u64_minimum(f64_abs(a), f64_abs(b));
    if f64_is_special(a) | f64_is_special(b) {
        return select(f64_canonical(large), F64_INFINITY, f64_is_infinite(small));
    }
    let x = f64_unpack(large);
    let side = real64_to_fixed(f64_unpack(small), 63 - x.exponent);
    let first = wide_right(wide_mul_high(x.significand, x.significand), 1u);
    let squares = u64_add(first, wide_right(wide_mul_high(side, side), 1u));
    return f64_pack(0u, real64_sqrt(real64_normalise(squares, 2 * x.exponent + 2)));
}
