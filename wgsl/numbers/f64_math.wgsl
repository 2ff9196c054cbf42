// The inexact binary64 functions, here and in the other f64_*.wgsl. Each reduces its argument to a short range, sums a
// polynomial there in 64-bit fixed point, and rounds once. It is all integer code, so every GPU gives the same bits.
//
// Qm.n is a number with m bits before the point and n after it. Errors count in eps = 2^-64, and are relative unless
// called absolute. A unit in the last place (ULP) of an f64 is at least 2048 eps, so an error of k eps before the
// rounding leaves at most 0.5 + k / 2048 ULP after it.
//
// scripts/coefficients.py fits the polynomials, which list their highest power first. Each "measured" figure is the
// worst that scripts/accuracy.py finds against mpmath, in 2^18 samples that mix random operands with hard ones.
//
// A loop reads its table through a `var`. For SPIR-V, naga copies a whole constant array each time that it is indexed,
// which made these functions two to four times slower on lavapipe.

const WIDE_ONE = Real64(F64_SIGN, 0);
const WIDE_LOG2_E = Real64(vec2u(0x5c17f0bcu, 0xb8aa3b29u), 0);
const WIDE_LN_2 = Real64(vec2u(0xd1cf79acu, 0xb17217f7u), -1);
const WIDE_PI = vec2u(0x2168c235u, 0xc90fdaa2u); // Q2.62

// 2 to this power, or to minus it, is out of the range of f64 by far.
const WIDE_EXP2_LIMIT = 8192u;

const EXP2_TERMS = 13u;
// (2^f - 1) / f for 0 <= f <= 1, as Q1.63. The fit is within 0.1 eps, absolute.
const EXP2_SERIES = array<vec2u, EXP2_TERMS>(
    vec2u(0x010a6892u, 0x00000000u), vec2u(0x0d3e2bb3u, 0x00000000u), vec2u(0xf5e60a22u, 0x00000000u),
    vec2u(0x24d4b3f0u, 0x0000000fu), vec2u(0x93d520a9u, 0x000000dau), vec2u(0x00757502u, 0x00000b16u),
    vec2u(0xff4be73cu, 0x00007ff2u), vec2u(0x4bd553c9u, 0x00050c24u), vec2u(0xcf16a13eu, 0x002bb0ffu),
    vec2u(0xfba4be85u, 0x013b2ab6u), vec2u(0xc12831c0u, 0x071ac235u), vec2u(0x82c58ea0u, 0x1ebfbdffu),
    vec2u(0xe8e7bcd6u, 0x58b90bfbu),
);

const LOG2_TERMS = 13u;
// log2((1 + s) / (1 - s)) / s in powers of s^2, for s <= 1/3, as Q2.62. The fit is within 0.1 eps, absolute.
const LOG2_SERIES = array<vec2u, LOG2_TERMS>(
    vec2u(0xaebd0b6cu, 0x0ed7174du), vec2u(0xae14746fu, 0x055780f9u), vec2u(0xe4d09707u, 0x0952eb75u),
    vec2u(0x8fd306eau, 0x09a73f7eu), vec2u(0xe0fd0d7bu, 0x0ade3c15u), vec2u(0x411c6e61u, 0x0c4f8958u),
    vec2u(0x4333f1e5u, 0x0e347b7bu), vec2u(0x78c8a2d8u, 0x10c9a844u), vec2u(0x918094b9u, 0x1484b13du),
    vec2u(0x7aa91fbfu, 0x1a61762au), vec2u(0xdf38429cu, 0x24eed8a1u), vec2u(0x7407fac6u, 0x3d8e13b8u),
    vec2u(0x5c17f0bcu, 0xb8aa3b29u),
);

const ATAN_TERMS = 22u;
// atan(r) / r in powers of -r^2, for r <= 1, as Q1.63. The fit is within 17 eps, absolute.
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
// tanh(x) / x in powers of -x^2, for x <= 1/4, as Q1.63. The fit is within 71 eps, absolute.
const TANH_SERIES = array<vec2u, TANH_TERMS>(
    vec2u(0xc2a64411u, 0x002b2625u), vec2u(0xa47d646eu, 0x007540d1u), vec2u(0x10f79c90u, 0x01226820u),
    vec2u(0xa5039902u, 0x02cc9e63u), vec2u(0x303abe98u, 0x06e86e86u), vec2u(0x0fa1621du, 0x11111111u),
    vec2u(0xaaa992cfu, 0x2aaaaaaau), vec2u(0xffffffddu, 0x7fffffffu),
);

// A number below 2^(64 - fraction_bits) in fixed point, rounded down.
fn real64_to_fixed(a: Real64, fraction_bits: i32) -> vec2u {
    return u64_shr(a.significand, vec2u(u32(63 - fraction_bits - a.exponent), 0u));
}

// A number from 0 to 1 as Q0.64, which stops just short of 1.
fn real64_fraction(a: Real64) -> vec2u {
    return select(real64_to_fixed(a, 64), vec2u(~0u), a.exponent >= 0);
}

// The square of a number from 0 to 1, as Q0.64.
fn real64_square_fraction(a: Real64) -> vec2u {
    let fraction = real64_fraction(a);
    return wide_mul_high(fraction, fraction);
}

// bits * 2^(exponent - 63). A zero gets an exponent so low that it is the smaller term of any sum, and packs to zero.
fn real64_from_fixed(bits: vec2u, exponent: i32) -> Real64 {
    return real64_normalise(bits, select(exponent, -i32(WIDE_EXP2_LIMIT), wide_is_zero(bits)));
}

fn real64_select(no: Real64, yes: Real64, mask: bool) -> Real64 {
    return Real64(select(no.significand, yes.significand, mask), select(no.exponent, yes.exponent, mask));
}

// a * 2^power
fn real64_scale(a: Real64, power: i32) -> Real64 {
    return Real64(a.significand, a.exponent + power);
}

fn real64_below(a: Real64, b: Real64) -> bool {
    return (a.exponent < b.exponent) | ((a.exponent == b.exponent) & wide_below(a.significand, b.significand));
}

// a + b, or |a - b|. Both are cut 62 places below the larger's leading bit, which costs up to 6 eps of the larger.
// For two f64 whose exponents are at most 10 apart, it is exact.
fn real64_combine(a: Real64, b: Real64, subtract: bool) -> Real64 {
    let top = max(a.exponent, b.exponent) + 1;
    let sum = u64_add(real64_to_fixed(a, 63 - top), wide_negate_if(real64_to_fixed(b, 63 - top), subtract));
    return real64_from_fixed(wide_negate_if(sum, subtract & (sum.y >= SIGN)), top);
}

fn real64_add(a: Real64, b: Real64) -> Real64 { return real64_combine(a, b, false); }
fn real64_distance(a: Real64, b: Real64) -> Real64 { return real64_combine(a, b, true); }

// A square root that further steps will use. Error: 9 eps.
fn real64_fine_sqrt(a: Real64) -> Real64 {
    return real64_root(a, 62u);
}

// (2^f - 1) / f as Q1.63, for f as Q0.64.
fn real64_exp2_slope(f: vec2u) -> vec2u {
    var series = EXP2_SERIES;
    var p = vec2u();
    for (var term = 0u; term < EXP2_TERMS; term++) {
        p = u64_add(series[term], wide_mul_high(p, f));
    }
    return p;
}

// 2^t, where |t| as Q64.64 is scaled / 2^shift. A negative shift must mean that t is far out of range.
//
// With t = n + f for a whole n and 0 <= f < 1, 2^t = 2^n * (1 + f * P(f)), and the bracket is the significand.
// Error: 0.7 eps from cutting t to 64 places, 0.1 from the fit, and 1 for each of 13 coefficients and 13 products.
// That is under 27 eps; measured, 4.5. A whole t gives an exact result.
fn real64_exp2(negative: bool, scaled: vec4u, shift: i32) -> Real64 {
    let size = u128_right(scaled, u32(clamp(shift, 0, 127)));
    let whole = i32(u64_minimum(size.zw, vec2u(WIDE_EXP2_LIMIT, 0u)).x);
    // Below zero, f counts up from the next whole number down: -2.25 is -3 + 0.75.
    let f = wide_negate_if(size.xy, negative);
    // Rounding could take f * P(f) up to 1, so hold it below that before the leading one joins it.
    let significand = u64_minimum(wide_mul_high(real64_exp2_slope(f), f), ~F64_SIGN) | F64_SIGN;
    return Real64(significand, select(whole, -whole - i32(!wide_is_zero(f)), negative));
}

// e^x, or e^-x, as 2^(x log2(e)). The product is exact, but the constant is 0.52 eps too large, absolute, and x
// magnifies that. Error: 27 + 0.36 x eps.
fn real64_exp(negative: bool, x: Real64) -> Real64 {
    return real64_exp2(negative, wide_product(x.significand, WIDE_LOG2_E.significand), 62 - x.exponent);
}

// log2((1 + s) / (1 - s)) = s * P(s^2), for s up to a third.
//
// P is at least 2.88. Its absolute error is 4.5 eps from the coefficients and products, each of which counts a ninth
// as much as the next, 1.3 from rounding s^2, and 0.1 from the fit: 2.1 eps, relative. The last product adds 2.
// That is 4.1 eps; measured, 3.1. An error in s grows by a factor of at most 1.09.
fn real64_log2_ratio(s: Real64) -> Real64 {
    let z = real64_square_fraction(s);
    var series = LOG2_SERIES;
    var p = vec2u();
    for (var term = 0u; term < LOG2_TERMS; term++) {
        p = u64_add(series[term], wide_mul_high(p, z));
    }
    return real64_mul(s, Real64(p, 1));
}

// A size as Q64.64, to be divided by 2^scale. The scale keeps 64 significant bits in a logarithm that is near zero.
struct Logarithm64 {
    negative: bool,
    size: vec4u,
    scale: i32,
}

// log2(x), for x of 53 bits.
//
// With x = m * 2^e and m from sqrt(1/2) to sqrt(2), log2(x) = e + log2(m). The size of log2(m) is at most a half, and
// is log2((1 + s) / (1 - s)) for s = |m - 1| / (m + 1) <= 0.172. The difference and the sum are exact, and their
// quotient is within 2 eps, so log2(m) is within 6.2. If e is not 0, cutting that to 64 places makes 4.1 eps, absolute,
// in a result of at least a half. Error: 8.2 eps; measured, 4.2. A power of two gives an exact result.
fn real64_log2(x: Real64) -> Logarithm64 {
    // Whether m is half the significand, and so below 1. Halving it would lose a bit, so `one` doubles instead.
    let halved = x.significand.y > SQRT_2;
    let e = x.exponent + i32(halved);
    // m as an integer of 53 bits, in which 1 is 2^52.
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
    // If e and log2(m) differ in sign, the size is |e| - 1 and a fraction of 1 - |log2(m)|.
    let opposed = halved != (e < 0);
    let fraction = wide_negate_if(real64_to_fixed(part, 64), opposed);
    return Logarithm64(e < 0, vec4u(fraction, u32(abs(e)) - u32(opposed), 0u), 0);
}

// A normal result has |a| < 709.8, so its error is at most 283 eps, or 0.64 ULP; measured, 0.623.
// An infinity unpacks as 2^1024, which overflows or vanishes as it should.
fn f64_exp(a: vec2u) -> vec2u {
    return select(f64_pack(0u, real64_exp(a.y >= SIGN, f64_unpack(a))), F64_NAN, f64_is_nan(a));
}

// The logarithm to the base in which that of 2 is `log_of_2`. It is log2(a) times that.
//
// Error: 8.2 eps from log2 and 2 from keeping its top 64 bits, besides those of the constant and the product.
fn f64_log_to_base(a: vec2u, log_of_2: Real64) -> vec2u {
    if f64_is_special(a) | (a.y >= SIGN) {
        return select(select(F64_NAN, a, all(a == F64_INFINITY)), f64_neg(F64_INFINITY), f64_is_zero(a));
    }
    let logarithm = real64_log2(f64_unpack(a));
    // The number of bits in the whole part, which is at most 1074.
    let shift = 32u - countLeadingZeros(logarithm.size.z);
    let size = wide_mul_high(u128_right(logarithm.size, shift).xy, log_of_2.significand);
    return f64_from_fixed(select(0u, SIGN, logarithm.negative), size, i32(shift) + log_of_2.exponent - logarithm.scale);
}

// Error: 10.2 eps, with 0.31 from the constant and 1.45 from the product. That is 0.506 ULP; measured, 0.502.
fn f64_log(a: vec2u) -> vec2u {
    return f64_log_to_base(a, WIDE_LN_2);
}

// |a|^b = 2^t for t = b * log2|a|, with C's special cases.
//
// The product is exact, in 128 bits, so t has the logarithm's 8.2 eps, and 2^t turns that into 8.2 |t| ln 2.
// Error: 27 + 5.7 |t| eps. That is 0.52 ULP for |t| <= 1, and 3.4 ULP at the ends of the range; measured, 1.82.
//
// A whole power that an f64 can hold comes out exact. Either |a| is a power of two and nothing rounds, or b <= 33,
// since 3^34 needs 54 bits. Then the logarithm's 4.1 eps, absolute, leaves the result within 121 eps, far from a tie.
fn f64_pow(a: vec2u, b: vec2u) -> vec2u {
    if f64_is_zero(b) | all(a == F64_ONE) {
        return F64_ONE;
    }
    // |b| >= 1, with no bit below the point. An infinity counts as whole and even.
    let whole = (f64_field(b) >= F64_BIAS) & wide_is_zero(b & f64_fraction_mask(b));
    if f64_unordered(a, b) | ((a.y >= SIGN) & !whole & !f64_is_special(a)) {
        return F64_NAN;
    }
    let sign = select(0u, a.y & SIGN, whole & f64_units_bit(b));
    // Zero or infinity. The result is infinite for zero to a negative power, and for infinity to a positive one.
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

// The angle of a point above the x axis. It is `steep` if nearer to the y axis, and `behind` if x is negative.
//
// With r the smaller coordinate over the larger, the angle is atan(r) = r * P(r^2) from the nearest axis. From the
// positive x axis, that is atan(r), pi/2 - atan(r), pi/2 + atan(r) or pi - atan(r).
//
// P is at least pi/4. Its absolute error is 17 eps from the fit, 1 from r^2, and 1 for each of 22 coefficients and 21
// products: 78 eps, relative. The last product adds 2.6. A sum with pi/2 or pi adds 5.6 eps, absolute, and is no
// smaller than pi/4 or than the arc. Error: 88 eps, and at most that of r.
fn real64_arc(ratio: Real64, steep: bool, behind: bool) -> Real64 {
    let z = real64_square_fraction(ratio);
    var series = ATAN_SERIES;
    var p = vec2u();
    for (var term = 0u; term < ATAN_TERMS; term++) {
        p = u64_sub(series[term], wide_mul_high(p, z));
    }
    var angle = real64_normalise(wide_mul_high(p, ratio.significand), ratio.exponent + 1);
    if steep | behind {
        let arc = wide_negate_if(real64_to_fixed(angle, 62), steep != behind);
        angle = real64_normalise(u64_add(wide_right(WIDE_PI, u32(steep)), arc), 1);
    }
    return angle;
}

// Error: 88 eps from the arc and 2 from the quotient. That is 0.55 ULP; measured, 0.509.
fn f64_atan2(y: vec2u, x: vec2u) -> vec2u {
    if f64_unordered(y, x) {
        return F64_NAN;
    }
    let steep = f64_nearer_zero(x, y);
    let large = select(x, y, steep);
    let small = select(y, x, steep);
    // For 0 / anything and finite / infinity, a ratio that rounds to zero. Two infinities divide to 1.
    var ratio = Real64(F64_SIGN, -i32(WIDE_EXP2_LIMIT));
    if !f64_is_zero(small) & (f64_is_finite(large) == f64_is_finite(small)) {
        ratio = real64_div(f64_unpack(small), f64_unpack(large));
    }
    return f64_pack(y.y & SIGN, real64_arc(ratio, steep, x.y >= SIGN));
}

// whole + u, for whole + u < 4. It is up to 4 eps short, absolute.
fn real64_plus(whole: u32, u: Real64) -> Real64 {
    return real64_normalise(real64_to_fixed(u, 62) + vec2u(0u, whole << 30u), 1);
}

// |a - b| to 63 bits, and not normalised. It is exact unless the exponents are over 10 apart, and then within about
// 4 eps. Rounded to 53 bits, its error would grow in the exponential by a factor of the distance itself.
fn f64_distance(a: vec2u, b: vec2u) -> Real64 {
    let x = f64_unpack(u64_maximum(f64_abs(a), f64_abs(b)));
    let y = f64_unpack(u64_minimum(f64_abs(a), f64_abs(b)));
    let term = u64_shr(y.significand, vec2u(u32(x.exponent - y.exponent) + 1u, 0u));
    return Real64(u64_add(wide_right(x.significand, 1u), wide_negate_if(term, (a.y ^ b.y) < SIGN)), x.exponent + 1);
}

// log(e^a + e^b) = max(a, b) + log(1 + u), for u = e^-d and d = |a - b|.
//
// The second term takes 27 + 4.4 d eps from u and d, 11 from forming s, 4.1 from the series and 2.3 from ln 2 and its
// product. So it rounds to within 0.53 + 0.0022 d ULP, and the sum rounds again. The terms can cancel, so no bound is
// relative to the result alone. Measured in ULP of the result or of max(a, b), whichever is greater in size: 1.51.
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

// With u = e^-|a|, which cannot overflow, this is 1 / (1 + u) for a positive a, and u / (1 + u) for a negative one.
//
// Error: at most that of u, and 10 eps from the sum and the quotient. That is 37 + 0.36 |a| eps, or 0.65 ULP where the
// result is about to turn subnormal; measured, 0.620.
fn f64_sigmoid(a: vec2u) -> vec2u {
    let u = real64_exp(NEGATIVE, f64_unpack(a));
    let numerator = real64_select(WIDE_ONE, u, a.y >= SIGN);
    return select(f64_pack(0u, real64_div(numerator, real64_plus(1u, u))), F64_NAN, f64_is_nan(a));
}

// The product at most doubles the sigmoid's error in ULP, and adds a half: 1.8 ULP, or more below -708, where the
// sigmoid is subnormal. At minus infinity the product would be NaN, and the limit is -0.
fn f64_silu(a: vec2u) -> vec2u {
    return select(f64_mul(a, f64_sigmoid(a)), F64_SIGN, all(a == f64_neg(F64_INFINITY)));
}

// For x = |a| below 1/4, tanh(x) = x * P(x^2). P is at least 0.979. Its absolute error is 71 eps from the fit and 2.5
// from rounding, and the last product adds 2.1 eps: 78 in all.
//
// From 1/4 up, tanh(x) = (1 - u) / (1 + u) for u = e^-2x. The error of u is divided by sinh(2x), which makes it at most
// 53 eps, and the difference, the sum and the quotient add 15.1.
//
// Either way that is within 0.54 ULP; measured, 0.534.
fn f64_tanh(a: vec2u) -> vec2u {
    let x = f64_unpack(a);
    // x < 1/4, where 1 - u would cancel.
    if x.exponent < -2 {
        let z = real64_square_fraction(x);
        var series = TANH_SERIES;
        var p = vec2u();
        for (var term = 0u; term < TANH_TERMS; term++) {
            p = u64_sub(series[term], wide_mul_high(p, z));
        }
        return f64_from_fixed(a.y & SIGN, wide_mul_high(p, x.significand), x.exponent + 1);
    }
    let u = real64_exp(NEGATIVE, real64_scale(x, 1));
    let numerator = real64_normalise(u64_sub(F64_SIGN, real64_to_fixed(u, 63)), 0);
    return select(f64_pack(a.y & SIGN, real64_div(numerator, real64_plus(1u, u))), F64_NAN, f64_is_nan(a));
}

// sqrt(a^2 + b^2), with both scaled so that the larger lies in [1, 2), where nothing can overflow or vanish.
//
// The squares are Q3.61, each within 6 eps, absolute, so their root is within 6 eps too. That root rounds correctly.
// Error: 0.502 ULP; measured, 0.501.
fn f64_hypot(a: vec2u, b: vec2u) -> vec2u {
    let large = u64_maximum(f64_abs(a), f64_abs(b));
    let small = u64_minimum(f64_abs(a), f64_abs(b));
    // By its bits a NaN is the larger, but as in C an infinity beside it wins.
    if f64_is_special(a) | f64_is_special(b) {
        return select(f64_canonical(large), F64_INFINITY, f64_is_infinite(small));
    }
    let x = f64_unpack(large);
    let side = real64_to_fixed(f64_unpack(small), 63 - x.exponent);
    let first = wide_right(wide_mul_high(x.significand, x.significand), 1u);
    let squares = u64_add(first, wide_right(wide_mul_high(side, side), 1u));
    return f64_pack(0u, real64_sqrt(real64_normalise(squares, 2 * x.exponent + 2)));
}
