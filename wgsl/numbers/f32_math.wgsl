// The inexact binary32 functions, in fixed point so that every GPU gives the same bits.
// Qm.n is a number with m bits before the point and n after it. scripts/coefficients.py fits the polynomials.

const LOG2_E = 0xb8aa3b29u; // Q1.31
const LN_2 = 0xb17217f8u; // Q0.32
const PI = 0xc90fdaa2u; // Q2.30

// A number below 2^(32 - fraction_bits) in fixed point.
fn real_to_fixed(a: Real, fraction_bits: i32) -> u32 {
    return u32_shr(a.significand, u32(31 - fraction_bits - a.exponent));
}

// A number from 0 to 1 as Q0.32, which stops just short of 1.
fn real_to_fraction(a: Real) -> u32 {
    return select(real_to_fixed(a, 32), ~0u, a.exponent >= 0);
}

// 2^t, where |t| as Q32.32 is scaled / 2^shift. A negative shift must mean that t is far out of range.
fn real_exp2(negative: bool, scaled: vec2u, shift: i32) -> Real {
    let size = wide_right(scaled, u32(clamp(shift, 0, 63)));
    let t = wide_negate_if(vec2u(size.x, min(size.y, 1024u)), negative);
    // (2^f - 1) / f as Q1.31
    var p = 0x002996f6u + ((0x6d25u * (t.x >> 16u)) >> 12u);
    p = 0x013c487bu + mul_high(p, t.x);
    p = 0x071a7e63u + mul_high(p, t.x);
    p = 0x1ebfc3d9u + mul_high(p, t.x);
    p = 0x58b90be7u + mul_high(p, t.x);
    return Real(SIGN + min(mul_high(p, t.x), ~SIGN), i32(t.y));
}

// e^x, or e^-x.
fn real_exp(negative: bool, x: Real) -> Real {
    return real_exp2(negative, mul_wide(x.significand, LOG2_E), 30 - x.exponent);
}

// A size as Q32.32, to be divided by 2^scale: near zero that keeps 30 significant bits.
struct Logarithm {
    negative: bool,
    size: vec2u,
    scale: i32,
}

// For x of 24 bits. With x = m * 2^e and m near 1, log2(m) is an odd series in s = (m - 1) / (m + 1).
fn real_log2(x: Real) -> Logarithm {
    let halved = x.significand > 0xb504f333u;
    let e = x.exponent + i32(halved);
    let m = x.significand >> 8u;
    let one = select(1u << 23u, 1u << 24u, halved);
    let distance = select(m - one, one - m, halved);
    let ratio = real_div(real_normalise(distance, 0), real_normalise(m + one, 0));
    // The next lines take s = significand * 2^-(34 + scale).
    let scale = -3 - ratio.exponent;
    let s = ratio.significand >> u32(scale);
    let w = mul_high(s, s);
    // (log2(m) / s - 2 / ln 2) / w as Q-2.34, for w = 16 s^2
    var p = 0x001a5c97u + ((0xac55u * (w >> 16u)) >> 15u);
    p = 0x024eee00u + mul_high(p, w);
    p = 0x3d8e13b7u + mul_high(p, w);
    let slope = LOG2_E + ((mul_high(p, w) + 15u) >> 4u);
    let product = mul_wide(ratio.significand, slope);
    let part = select(product.y + (product.x >> 31u), 0u, distance == 0u);
    if e == 0 {
        return Logarithm(halved, vec2u(part, 0u), scale);
    }
    let fraction = wide_negate_if(vec2u(part >> u32(scale), 0u), halved != (e < 0));
    return Logarithm(e < 0, fraction + vec2u(0u, u32(abs(e))), 0);
}

fn f32_exp(a: u32) -> u32 {
    return select(f32_pack(0u, real_exp(a >= SIGN, f32_unpack_normal(a))), F32_NAN, f32_is_nan(a));
}

fn f32_log(a: u32) -> u32 {
    if a - 1u >= F32_INFINITY - 1u {
        return select(select(F32_NAN, a, a == F32_INFINITY), SIGN | F32_INFINITY, f32_abs(a) == 0u);
    }
    let logarithm = real_log2(f32_unpack(a));
    let shift = wide_leading_zeros(logarithm.size);
    let size = mul_high(wide_left(logarithm.size, shift).y, LN_2);
    return f32_from_fixed(select(0u, SIGN, logarithm.negative), size, 31 - i32(shift) - logarithm.scale);
}

// Good to a quarter of a unit before rounding when the power is a small whole one, so those come out exact.
fn f32_pow(a: u32, b: u32) -> u32 {
    var sign = 0u;
    if max(a - 1u, f32_abs(b) - 1u) >= F32_INFINITY - 1u {
        if (f32_abs(b) == 0u) | (a == F32_ONE) {
            return F32_ONE;
        }
        let whole = (f32_abs(b) >= F32_ONE) & ((b & f32_fraction_mask(b)) == 0u);
        let extreme = f32_either_special(a, a);
        if f32_unordered(a, b) | !(whole | extreme) {
            return F32_NAN;
        }
        sign = select(0u, a & SIGN, whole & f32_units_bit(b));
        if extreme {
            return sign | select(0u, F32_INFINITY, (f32_abs(a) == 0u) == (b >= SIGN));
        }
    }
    // An infinite exponent counts as 2^128 and a subnormal one as 2^-127, which give the same results.
    let y = f32_unpack_normal(b);
    let logarithm = real_log2(f32_unpack(a));
    let scaled = u64_mul(logarithm.size, vec2u(y.significand >> 8u, 0u));
    return f32_pack(sign, real_exp2(logarithm.negative != (b >= SIGN), scaled, 23 - y.exponent + logarithm.scale));
}

fn f32_atan2(y: u32, x: u32) -> u32 {
    let large = max(f32_abs(y), f32_abs(x));
    let small = min(f32_abs(y), f32_abs(x));
    var ratio = real_div(f32_unpack(small), f32_unpack(max(large, 1u)));
    if (small == 0u) | ((large == F32_INFINITY) & (small != large)) {
        ratio = Real(SIGN, -1024);
    }
    let r = real_to_fraction(ratio);
    let z = mul_high(r, r);
    // atan(r) / r as Q1.31
    var p = 0x02037b48u - mul_high(0x005aa545u, z);
    p = 0x0564c402u - mul_high(p, z);
    p = 0x098b7652u - mul_high(p, z);
    p = 0x0d976d7du - mul_high(p, z);
    p = 0x122c559au - mul_high(p, z);
    p = 0x1996efc7u - mul_high(p, z);
    p = 0x2aaa91c9u - mul_high(p, z);
    p = 0x7fffffd9u - mul_high(p, z);
    // As Q2.30, to be multiplied by 2^ratio.exponent.
    let arc = mul_high(p, ratio.significand);
    let steep = f32_abs(y) > f32_abs(x);
    let behind = x >= SIGN;
    let axis = select(PI, PI / 2u, steep);
    let turned = axis + negate_if(arc >> min(u32(-ratio.exponent), 31u), steep != behind);
    let angle = real_normalise(select(arc, turned, steep | behind), select(ratio.exponent + 1, 1, steep | behind));
    return select(f32_pack(y & SIGN, angle), F32_NAN, large > F32_INFINITY);
}

fn f32_logaddexp(a: u32, b: u32) -> u32 {
    let larger = f32_maximum(a, b);
    if !f32_is_finite(larger) {
        return larger;
    }
    let term = real_exp(true, f32_unpack_normal(f32_sub(a, b)));
    let u = real_to_fraction(term);
    // log(1 + u) / u as Q1.31
    var p = 0x03b8b2eeu - mul_high(0x00a7f8ddu, u);
    p = 0x09ec0c11u - mul_high(p, u);
    p = 0x11692f3bu - mul_high(p, u);
    p = 0x186b1cbeu - mul_high(p, u);
    p = 0x1fca1044u - mul_high(p, u);
    p = 0x2aa5ae9fu - mul_high(p, u);
    p = 0x3fffd171u - mul_high(p, u);
    p = 0x7fffffb7u - mul_high(p, u);
    return f32_add(larger, f32_pack(0u, real_normalise(mul_high(p, term.significand), term.exponent + 1)));
}

fn f32_sigmoid(a: u32) -> u32 {
    let u = real_exp(true, f32_unpack_normal(a));
    let numerator = Real(select(SIGN, u.significand, a >= SIGN), select(0, u.exponent, a >= SIGN));
    let ratio = real_div(numerator, real_normalise((1u << 30u) + real_to_fixed(u, 30), 1));
    return select(f32_pack(0u, ratio), F32_NAN, f32_is_nan(a));
}

fn f32_tanh(a: u32) -> u32 {
    let x = f32_unpack(a);
    if x.exponent < -2 {
        let z = mul_high(real_to_fraction(x), real_to_fraction(x));
        // tanh(x) / x as Q1.31
        var p = 0x110db8d2u - mul_high(0x0691e220u, z);
        p = 0x2aaaa002u - mul_high(p, z);
        p = 0x7ffffffbu - mul_high(p, z);
        return f32_from_fixed(a & SIGN, mul_high(p, x.significand), x.exponent + 1);
    }
    let u = real_to_fixed(real_exp(true, Real(x.significand, x.exponent + 1)), 31);
    let ratio = real_div(real_normalise(SIGN - u, 0), Real(SIGN + u, 0));
    return select(f32_pack(a & SIGN, ratio), F32_NAN, f32_is_nan(a));
}

fn f32_hypot(a: u32, b: u32) -> u32 {
    let large = max(f32_abs(a), f32_abs(b));
    let small = min(f32_abs(a), f32_abs(b));
    if f32_either_special(a, b) {
        return select(f32_canonical(large), F32_INFINITY, small == F32_INFINITY);
    }
    let x = f32_unpack(large);
    let y = f32_unpack(small);
    let side = u32_shr(y.significand, u32(x.exponent - y.exponent));
    let squares = (mul_wide(x.significand, x.significand).y >> 1u) + (mul_wide(side, side).y >> 1u);
    return f32_pack(0u, real_sqrt(real_normalise(squares, 2 * x.exponent + 2)));
}
