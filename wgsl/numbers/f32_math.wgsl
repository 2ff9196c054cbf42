// The inexact binary32 functions of two operands, in fixed point and in single sealed float steps, so that every GPU
// gives the same bits.
// Qm.n is a number with m bits before the point and n after it. scripts/coefficients.py fits the polynomials.
// Each "measured" figure is the worst that scripts/accuracy.py finds against f64, in units in the last place (ULP).

const LOG2_E = 0xb8aa3b29u; // Q1.31
const SQRT_2 = 0xb504f333u; // Q1.31, rounded down
const F32_PI = 0x40490fdbu;
const F32_HALF_PI = 0x3fc90fdbu;
const F32_QUARTER_PI = 0x3f490fdbu;

// p * x + c, for p below 2^31 and x as Q0.32, of which 30 bits count. It is up to 2 short.
fn fixed_horner(p: u32, x: u32, c: u32) -> u32 {
    // Each half of p times the other half of x. Multiplying by p whole, and taking back the excess, needs no masks.
    let cross_terms = p * (x >> 17u) + (p >> 15u) * ((x >> 2u) - (x >> 17u) * 0x10000u);
    return (p >> 15u) * (x >> 17u) + c + (cross_terms >> 15u);
}

// 2 to this power, or to minus it, is out of the range of f32 by far.
const EXP2_LIMIT = 1024;

// 2^t, where t as a signed Q32.32 is scaled / 2^shift. A negative shift must mean that t is far out of range.
//
// The whole part of t is the exponent. For its fraction f, 2^f = 1 + f P(f), where P is fitted within 2^-26.5.
fn real_exp2(scaled: vec2u, shift: i32) -> Real {
    let count = u32(clamp(shift, 0, 63));
    // Past a shift of 31, the fraction comes from the high word alone.
    let from_both = (scaled.x >> (count & 31u)) + (scaled.y << 1u) * (SIGN >> (count & 31u));
    let f = select(from_both, u32(i32(scaled.y) >> (count & 31u)), count > 31u);
    // P as Q1.31. Its first product needs few bits. The coefficients sum to 24 less than 2^31, so the last step cannot
    // overflow.
    var p = 0x0006d255u >> 2u;
    p = 0x002996f6u + ((p * (f >> 17u)) >> 13u);
    p = fixed_horner(p, f, 0x013c487bu);
    p = fixed_horner(p, f, 0x071a7e63u);
    p = fixed_horner(p, f, 0x1ebfc3d9u);
    p = fixed_horner(p, f, 0x58b90be7u);
    return Real(fixed_horner(p, f, SIGN + 1u), i32(i32_shr(scaled.y, count)));
}

// One less than the exponent field, as the leading one is added into it. Below the normal range it wraps round.
fn f32_field_below(value: Real) -> u32 {
    return u32(value.exponent - F32_MIN_EXPONENT);
}

// Packs a normal number that is not exact anyway, so that a tie may go either way.
fn f32_pack_normal(value: Real) -> u32 {
    return (f32_field_below(value) << 23u) + (((value.significand >> 7u) + 1u) >> 1u);
}

// Packs as `f32_pack_normal` does, but for any exponent.
fn f32_pack_roughly(value: Real) -> u32 {
    let exponent = clamp(value.exponent, -EXP2_LIMIT, F32_MAX_EXPONENT + 1);
    let kept = u32_shr(value.significand, u32(max(F32_MIN_EXPONENT - exponent, 0)));
    return min(f32_pack_normal(Real(kept, max(exponent, F32_MIN_EXPONENT))), F32_INFINITY);
}

// e^-x
fn real_exp_of_minus(x: Real) -> Real {
    // Halving the significand leaves room for a sign. Flipping the bits negates to within 2^-32.
    return real_exp2(~mul_wide(x.significand >> 1u, LOG2_E), 29 - x.exponent);
}

// A signed Q32.32, to be divided by 2^scale: near zero that keeps 30 significant bits.
struct Logarithm {
    value: vec2u,
    scale: i32,
}

// For x of 24 bits. With x = m 2^e and m within a factor of sqrt 2 from 1, log2 x = e + log2 m. For the quotient
// s = |m - 1| / (m + 1), which is below 0.172, |log2 m| = (2 / ln 2) atanh s = s (2 / ln 2 + w P(w)), where w = 16 s^2.
//
// The quotient has 32 bits and P is fitted within 2^-33.2, so the truncated products are most of the error.
fn real_log2(x: Real) -> Logarithm {
    // All ones if m is half the significand, and so below 1.
    let halved = select(0u, ~0u, x.significand > SQRT_2);
    // m as Q2.29, which puts m + 1 between 2^29.7 and 2^30.3.
    let m = x.significand >> (2u - halved);
    // |m - 1|, as the factor is 1 or -1.
    let distance = (m - (1u << 29u)) * (2u * halved + 1u);
    let sum = m + (1u << 29u);
    // Line the two up, so that s = ratio * 2^-(34 + scale) with the ratio's top bit set.
    let rough = countLeadingZeros(distance | 1u) - 1u + halved;
    let places = rough + u32((distance << rough) < sum);
    let ratio = hardware_quotient(distance << places, sum);
    let scale = places - 3u;
    // s as Q-2.34, whose square as Q0.32 is w.
    let s = ratio >> scale;
    let w = (s >> 16u) * (s >> 16u) + (((s >> 16u) * (s & 0xffffu)) >> 15u);
    // P as Q-2.34. Its first two products need few bits.
    var p = 0x000158abu;
    p = (0x001a5c97u >> 4u) + ((p * (w >> 17u)) >> 19u);
    // The 16 here and the 44 below make up for what the products drop. They are not part of the fit.
    p = (0x024eee00u + 16u) + ((p * (w >> 17u)) >> 11u);
    p = fixed_horner(p, w, 0x3d8e13b7u);
    // 2 / ln 2 as Q2.30 has the bits of log2 e as Q1.31. So this is |log2 m| * 2^scale, as Q0.32.
    let part = mul_high(ratio, LOG2_E + (fixed_horner(p, w, 44u) >> 4u));
    // The scale can stay only if there is no whole part.
    let kept = select(0u, scale, x.exponent == i32(halved));
    // If m was halved its logarithm is negative, and borrows the 1 that the exponent gained.
    return Logarithm(vec2u((part >> (scale - kept)) ^ halved, u32(x.exponent)), i32(kept));
}

// x^b = 2^(b log2 x). It is good to a quarter of an ULP when the power is a small whole one, so those round exactly.
// An infinite exponent counts as 2^128 and a subnormal one as 2^-127, which give the same results.
// The logarithm's value must be below 128 in size, so that the product keeps its sign.
fn real_pow(logarithm: Logarithm, b: u32) -> Real {
    let y = f32_unpack_normal(b);
    // Flipping the bits negates to within 2^-32.
    let product = u64_mul(logarithm.value, vec2u(y.significand >> 8u, 0u)) ^ vec2u(i32_shr(b, 31u));
    return real_exp2(product, 23 - y.exponent + logarithm.scale);
}

// a^b, given `usual` for |a|^b where both are finite and not zero.
fn f32_pow_or_limit(a: u32, b: u32, usual: u32) -> u32 {
    let whole = (f32_abs(b) >= F32_ONE) & ((b & f32_fraction_mask(b)) == 0u);
    let extreme = f32_either_special(a, a);
    let sign = select(0u, a & SIGN, whole & f32_units_bit(b));
    let size = select(usual, select(0u, F32_INFINITY, (f32_abs(a) == 0u) == (b >= SIGN)), extreme);
    let result = select(sign | size, F32_NAN, f32_unordered(a, b) | ((a >= SIGN) & !whole & !extreme));
    return select(result, F32_ONE, (f32_abs(b) == 0u) | (a == F32_ONE));
}

// Error: measured on 2^24 random and hard pairs, 2.40 ULP.
fn f32_pow(a: u32, b: u32) -> u32 {
    // A zero has no leading one, without which the hardware would divide by zero.
    let x = f32_unpack(max(f32_abs(a), 1u));
    var logarithm = real_log2(x);
    if x.exponent < F32_MIN_EXPONENT {
        logarithm = Logarithm(i64_shr(logarithm.value, vec2u(1u, 0u)), -1);
    }
    return f32_pow_or_limit(a, b, f32_pack_roughly(real_pow(logarithm, b)));
}

// For any base that is not subnormal.
fn f32_pow_fast(a: u32, b: u32) -> u32 {
    let power = real_pow(real_log2(f32_unpack_normal(a)), b);
    let is_plain = max(a - F32_HIDDEN, f32_abs(b) - F32_HIDDEN) < F32_INFINITY - F32_HIDDEN;
    if is_plain & (f32_field_below(power) < F32_SPECIAL_FIELD - 1u) {
        return f32_pack_normal(power);
    }
    return f32_pow_or_limit(a, b, f32_pack_roughly(power));
}

// With r the smaller magnitude over the larger, the angle is atan(r) = r + r z P(z) from the nearest axis, for z = r^2.
// From the positive x axis, that is atan(r), pi/2 - atan(r), pi/2 + atan(r) or pi - atan(r), with the sign of y.
//
// P is fitted within 2^-23.3 on [0, 1]. With its roundings the arc is within 1.98 ULP, measured on every r from 2^-13
// to 1; below that it rounds to r. Rounding r itself adds up to 1 ULP. The worst case is a result of pi/2 - atan(r)
// below 1: r then adds 0.36 ULP, the constant 0.74, and the subtraction is exact.
// Error: 3.1 ULP; measured on 2^24 random and hard pairs, 2.60.
fn f32_atan2(y: u32, x: u32) -> u32 {
    let large = max(f32_abs(y), f32_abs(x));
    let quotient = f32_div(min(f32_abs(y), f32_abs(x)), large);
    // Only 0 / 0 and infinity / infinity have no quotient. By its bits their NaN is above 1, so `min` gives 1.
    let ratio = select(min(quotient, F32_ONE), 0u, large == 0u);
    // Below 2^-30 the ratio is its own arc tangent, and vanishes beside pi / 2. Raising it to that keeps r^3
    // normal, and `min(arc, ratio)` brings it back.
    let r = max(ratio, (F32_BIAS - 30u) << 23u);
    let z = hardware_mul(r, r);
    // (atan(r) / r - 1) / z
    var p = float_horner(0x3b7d691du, z, 0xbca40f22u);
    p = float_horner(p, z, 0x3d485a62u);
    p = float_horner(p, z, 0xbda409cdu);
    p = float_horner(p, z, 0x3dde87dfu);
    p = float_horner(p, z, 0xbe11fdfdu);
    p = float_horner(p, z, 0x3e4cc958u);
    p = float_horner(p, z, 0xbeaaaaa7u);
    // On the diagonals, as on the axes, the result is correctly rounded.
    let arc = select(float_horner(hardware_mul(p, z), r, r), F32_QUARTER_PI, r == F32_ONE);
    let steep = f32_abs(y) > f32_abs(x);
    let behind = x >= SIGN;
    let turned = hardware_add(select(F32_PI, F32_HALF_PI, steep), arc | select(0u, SIGN, steep != behind));
    return select(select(min(arc, ratio), turned, steep | behind) | (y & SIGN), F32_NAN, large > F32_INFINITY);
}

// |a - b| to 31 bits, and not normalised. Rounded to 24, its error would grow sixteenfold in the exponential.
fn f32_distance(a: u32, b: u32) -> Real {
    let x = f32_unpack_normal(max(f32_abs(a), f32_abs(b)));
    let y = f32_unpack_normal(min(f32_abs(a), f32_abs(b)));
    let term = (y.significand >> 1u) >> min(u32(x.exponent - y.exponent), 31u);
    return Real((x.significand >> 1u) + negate_if(term, (a ^ b) < SIGN), x.exponent + 1);
}

fn f32_logaddexp(a: u32, b: u32) -> u32 {
    let larger = f32_maximum(a, b);
    if !f32_is_finite(larger) {
        return larger;
    }
    let term = real_exp_of_minus(f32_distance(a, b));
    // The polynomial is constant long before 2^-60, and stopping there keeps its products normal.
    let u = f32_assemble(term.significand, max(term.exponent, -60));
    // log(1 + u) / u
    var p = float_horner(0x3ba7f8ddu, u, 0xbcee2cbcu);
    p = float_horner(p, u, 0x3d9ec0c1u);
    p = float_horner(p, u, 0xbe0b497au);
    p = float_horner(p, u, 0x3e4358e6u);
    p = float_horner(p, u, 0xbe7e5082u);
    p = float_horner(p, u, 0x3eaa96bau);
    p = float_horner(p, u, 0xbeffff46u);
    p = float_horner(p, u, 0x3f7fffffu);
    let scaled = f32_unpack_normal(hardware_mul(p, f32_pack_normal(Real(term.significand, 0))));
    return f32_add(larger, f32_pack_roughly(Real(scaled.significand, scaled.exponent + term.exponent)));
}

// sqrt(a^2 + b^2), with both scaled so that the larger lies in [1, 2), where nothing can overflow or vanish.
//
// The squares are Q3.29, each up to 2^-29 short, so their root is up to 2^-29 short too, which is 1/64 ULP. That root
// rounds correctly. Error: 0.516 ULP; measured on 2^24 random and hard pairs, 0.514.
fn f32_hypot(a: u32, b: u32) -> u32 {
    let large = max(f32_abs(a), f32_abs(b));
    let small = min(f32_abs(a), f32_abs(b));
    // By its bits a NaN is the larger, but as in C an infinity beside it wins.
    if f32_either_special(a, b) {
        return select(f32_canonical(large), F32_INFINITY, small == F32_INFINITY);
    }
    let x = f32_unpack(large);
    let y = f32_unpack(small);
    let side = u32_shr(y.significand, u32(x.exponent - y.exponent));
    let squares = (mul_wide(x.significand, x.significand).y >> 1u) + (mul_wide(side, side).y >> 1u);
    return f32_pack(0u, real_sqrt(real_normalise(squares, 2 * x.exponent + 2)));
}
