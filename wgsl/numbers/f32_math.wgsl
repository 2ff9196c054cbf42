// The inexact binary32 functions of two operands, in fixed point and in single sealed float steps, so that every GPU
// gives the same bits.
// Qm.n is a number with m bits before the point and n after it. scripts/coefficients.py fits the polynomials.
// Each "measured" figure is the worst that scripts/accuracy.py finds against f64, in units in the last place (ULP).

const LOG2_E = 0xb8aa3b29u; // Q1.31
const SQRT_2 = 0xb504f333u; // Q1.31, rounded down
const F32_PI = 0x40490fdbu;
const F32_HALF_PI = 0x3fc90fdbu;
const F32_QUARTER_PI = 0x3f490fdbu;

// A number below 2^(32 - fraction_bits) in fixed point.
fn real_to_fixed(a: Real, fraction_bits: i32) -> u32 {
    return u32_shr(a.significand, u32(31 - fraction_bits - a.exponent));
}

// p * x + c, for p below 2^31 and x as Q0.32, of which 30 bits count. It is up to 2 short.
fn fixed_horner(p: u32, x: u32, c: u32) -> u32 {
    // Each half of p times the other half of x. Multiplying by p whole, and taking back the excess, needs no masks.
    let cross_terms = p * (x >> 17u) + (p >> 15u) * ((x >> 2u) - (x >> 17u) * 0x10000u);
    return (p >> 15u) * (x >> 17u) + c + (cross_terms >> 15u);
}

// 2 to this power, or to minus it, is out of the range of f32 by far.
const EXP2_LIMIT = 1024u;

// 2^t, where |t| as Q32.32 is scaled / 2^shift. A negative shift must mean that t is far out of range.
fn real_exp2(negative: bool, scaled: vec2u, shift: i32) -> Real {
    let size = wide_right(scaled, u32(max(min(shift, 63), 0)));
    // Flipping the bits negates to within 2^-32.
    let t = vec2u(size.x, min(size.y, EXP2_LIMIT)) ^ vec2u(select(0u, ~0u, negative));
    // (2^f - 1) / f as Q1.31. The coefficients sum to 24 less than 2^31, so the last step cannot overflow.
    var p = 0x0006d255u >> 2u;
    p = 0x002996f6u + ((p * (t.x >> 17u)) >> 13u);
    p = fixed_horner(p, t.x, 0x013c487bu);
    p = fixed_horner(p, t.x, 0x071a7e63u);
    p = fixed_horner(p, t.x, 0x1ebfc3d9u);
    p = fixed_horner(p, t.x, 0x58b90be7u);
    return Real(fixed_horner(p, t.x, SIGN + 1u), i32(t.y));
}

// `f32_pack` for a number that is not exact anyway, where a tie may go either way.
fn f32_pack_roughly(sign: u32, value: Real) -> u32 {
    if u32(value.exponent - F32_MIN_EXPONENT) > u32(F32_MAX_EXPONENT - F32_MIN_EXPONENT) {
        return f32_pack(sign, value);
    }
    return sign + (u32(value.exponent - F32_MIN_EXPONENT) << 23u) + (((value.significand >> 7u) + 1u) >> 1u);
}

// e^x, or e^-x.
fn real_exp(negative: bool, x: Real) -> Real {
    return real_exp2(negative, mul_wide(x.significand, LOG2_E), 30 - x.exponent);
}

// A signed Q32.32, to be divided by 2^scale: near zero that keeps 30 significant bits.
struct Logarithm {
    value: vec2u,
    scale: i32,
}

// For x of 24 bits. With x = m * 2^e and m near 1, log2(m) is an odd series in s = (m - 1) / (m + 1).
fn real_log2(x: Real) -> Logarithm {
    // All ones if m is half the significand, and so below 1.
    let halved = select(0u, ~0u, x.significand > SQRT_2);
    // As Q2.29, which puts m + 1 between 2^29.7 and 2^30.3.
    let m = x.significand >> (2u - halved);
    let distance = (m - (1u << 29u)) * (2u * halved + 1u);
    let sum = m + (1u << 29u);
    // Line the two up, so that s = ratio * 2^-(34 + scale) with the ratio's top bit set.
    let rough = countLeadingZeros(distance | 1u) - 1u + halved;
    let places = rough + u32((distance << rough) < sum);
    let ratio = hardware_quotient(distance << places, sum);
    let scale = places - 3u;
    let s = ratio >> scale;
    let w = (s >> 16u) * (s >> 16u) + (((s >> 16u) * (s & 0xffffu)) >> 15u);
    // (log2(m) / s - 2 / ln 2) / w as Q-2.34, for w = 16 s^2
    var p = 0x000158abu;
    p = (0x001a5c97u >> 4u) + ((p * (w >> 17u)) >> 19u);
    // The 16 here and the 44 below make up for what the products drop. They are not part of the fit.
    p = (0x024eee00u + 16u) + ((p * (w >> 17u)) >> 11u);
    p = fixed_horner(p, w, 0x3d8e13b7u);
    let part = mul_high(ratio, LOG2_E + (fixed_horner(p, w, 44u) >> 4u));
    let kept = select(0u, scale, x.exponent == i32(halved));
    // If m was halved its logarithm is negative, and borrows the 1 that the exponent gained.
    return Logarithm(vec2u((part >> (scale - kept)) ^ halved, u32(x.exponent)), i32(kept));
}

// Good to a quarter of a unit before rounding when the power is a small whole one, so those come out exact.
fn f32_pow(a: u32, b: u32) -> u32 {
    var sign = 0u;
    var x = Real((a << 8u) | SIGN, i32(a >> 23u) - i32(F32_BIAS));
    if max(a - F32_HIDDEN, f32_abs(b) - F32_HIDDEN) >= F32_INFINITY - F32_HIDDEN {
        x = f32_unpack(a);
        if (f32_abs(b) == 0u) | (a == F32_ONE) {
            return F32_ONE;
        }
        let whole = (f32_abs(b) >= F32_ONE) & ((b & f32_fraction_mask(b)) == 0u);
        let extreme = f32_either_special(a, a);
        if f32_unordered(a, b) | ((a >= SIGN) & !whole & !extreme) {
            return F32_NAN;
        }
        sign = select(0u, a & SIGN, whole & f32_units_bit(b));
        if extreme {
            return sign | select(0u, F32_INFINITY, (f32_abs(a) == 0u) == (b >= SIGN));
        }
    }
    // An infinite exponent counts as 2^128 and a subnormal one as 2^-127, which give the same results.
    let y = f32_unpack_normal(b);
    let logarithm = real_log2(x);
    let flip = i32_shr(logarithm.value.y, 31u);
    let size = u64_mul(logarithm.value, vec2u(y.significand >> 8u, 0u)) ^ vec2u(flip);
    return f32_pack_roughly(sign, real_exp2((flip ^ b) >= SIGN, size, 23 - y.exponent + logarithm.scale));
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
    let term = real_exp(NEGATIVE, f32_distance(a, b));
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
    let scaled = f32_unpack_normal(hardware_mul(p, f32_pack_roughly(0u, Real(term.significand, 0))));
    return f32_add(larger, f32_pack_roughly(0u, Real(scaled.significand, scaled.exponent + term.exponent)));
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
