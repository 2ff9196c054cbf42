// Complex numbers as two binary32 words: x is the real part and y the imaginary one.
//
// One part of a result can cancel, so errors are in norm: |computed - true| / |true|, for results of normal size.
// Each "measured" figure is the worst that scripts/accuracy.py finds against f64, or mpmath for powers, on operands at
// random angles and near the axes and diagonals.

fn c64_add(a: vec2u, b: vec2u) -> vec2u { return vec2u(f32_add(a.x, b.x), f32_add(a.y, b.y)); }
fn c64_sub(a: vec2u, b: vec2u) -> vec2u { return c64_add(a, c64_neg(b)); }
fn c64_neg(a: vec2u) -> vec2u { return a ^ vec2u(SIGN); }
fn c64_conj(a: vec2u) -> vec2u { return a ^ vec2u(0u, SIGN); }
fn c64_abs(a: vec2u) -> u32 { return f32_hypot(a.x, a.y); }
fn c64_is_inf(a: vec2u) -> u32 { return u32((f32_abs(a.x) == F32_INFINITY) | (f32_abs(a.y) == F32_INFINITY)); }
fn c64_is_finite(a: vec2u) -> u32 { return u32(f32_is_finite(a.x) & f32_is_finite(a.y)); }
fn c64_is_nan(a: vec2u) -> bool { return f32_unordered(a.x, a.y); }
fn c64_is_zero(a: vec2u) -> bool { return f32_abs(a.x | a.y) == 0u; }
fn c64_eq(a: vec2u, b: vec2u) -> u32 { return f32_eq(a.x, b.x) & f32_eq(a.y, b.y); }
fn c64_ne(a: vec2u, b: vec2u) -> u32 { return c64_eq(a, b) ^ 1u; }
fn c64_le(a: vec2u, b: vec2u) -> u32 { return c64_lt(a, b) | c64_eq(a, b); }

fn c64_lt(a: vec2u, b: vec2u) -> u32 {
    return (f32_lt(a.x, b.x) & u32(!f32_unordered(a.y, b.y))) | (f32_eq(a.x, b.x) & f32_lt(a.y, b.y));
}

fn c64_canonical(a: vec2u) -> vec2u { return vec2u(f32_canonical(a.x), f32_canonical(a.y)); }

fn c64_maximum(a: vec2u, b: vec2u) -> vec2u {
    return c64_canonical(select(b, a, c64_is_nan(a) | (c64_le(b, a) != 0u)));
}

fn c64_minimum(a: vec2u, b: vec2u) -> vec2u {
    return c64_canonical(select(b, a, c64_is_nan(a) | (c64_le(a, b) != 0u)));
}

// Quotients, powers and extreme products run in f64, where no step can overflow before the result does.
struct Complex128 {
    re: vec2u,
    im: vec2u,
}

fn c64_widen(a: vec2u) -> Complex128 { return Complex128(f64_from_f32(a.x), f64_from_f32(a.y)); }
fn c64_narrow(re: vec2u, im: vec2u) -> vec2u { return vec2u(f32_from_f64(re), f32_from_f64(im)); }

// The exponent field of the number's larger part.
fn c128_field(a: Complex128) -> u32 { return max(f64_field(a.re), f64_field(a.im)); }

fn c128_mul(a: Complex128, b: Complex128) -> Complex128 {
    let re = f64_sub(f64_mul(a.re, b.re), f64_mul(a.im, b.im));
    return Complex128(re, f64_add(f64_mul(a.re, b.im), f64_mul(a.im, b.re)));
}

// Whether all four magnitudes lie in [2^-40, 2^40), so that products are normal, and their sums normal or zero.
fn c64_both_moderate(a: vec2u, b: vec2u) -> bool {
    return all(vec4u(a, b) * 2u - vec4u((F32_BIAS - 40u) << 24u) < vec4u((40u + 40u) << 24u));
}

// (p + qi)(r + si) = (pr - qs) + (ps + qr)i.
//
// In f32, rounding the four products costs up to sqrt(2) * 2^-24, and rounding the two sums 2^-24. In f64 the products
// are exact, and only the sums round. Error: 2.42 * 2^-24; measured on 2^24 pairs, 2.18 * 2^-24.
fn c64_mul(a: vec2u, b: vec2u) -> vec2u {
    if c64_both_moderate(a, b) {
        let re = hardware_sub(hardware_mul(a.x, b.x), hardware_mul(a.y, b.y));
        let parts = vec2u(re, hardware_add(hardware_mul(a.x, b.y), hardware_mul(a.y, b.x)));
        // Terms that cancel give +0, whichever zero the hardware made.
        return select(parts, vec2u(), parts == vec2u(SIGN));
    }
    let product = c128_mul(c64_widen(a), c64_widen(b));
    return c64_narrow(product.re, product.im);
}

// Smith's method, which also gives NumPy's answers for infinite parts. For a divisor r + si with |s| <= |r|, and a
// slope t = s / r, (p + qi) / (r + si) = ((p + qt) + (q - pt)i) / (r + st).
//
// The divisor's two terms have one sign and cannot cancel, so the steps in f64 cost under 6 * 2^-53 in all. Then each
// part rounds to f32. Error: 1.001 * 2^-24; measured on 2^24 pairs, 1.000 * 2^-24.
fn c64_div(a: vec2u, b: vec2u) -> vec2u {
    if c64_is_zero(b) {
        return vec2u(f32_mul_special(a.x, F32_INFINITY), f32_mul_special(a.y, F32_INFINITY));
    }
    // Turning both a quarter circle makes the divisor's real part its larger one.
    let is_rotated = f32_abs(b.x) < f32_abs(b.y);
    let n = c64_widen(select(a, vec2u(a.y, f32_neg(a.x)), is_rotated));
    let d = c64_widen(select(b, vec2u(b.y, f32_neg(b.x)), is_rotated));
    let slope = f64_div(d.im, d.re);
    let scale = f64_add(d.re, f64_mul(d.im, slope));
    let re = f64_div(f64_add(n.re, f64_mul(n.im, slope)), scale);
    return c64_narrow(re, f64_div(f64_sub(n.im, f64_mul(n.re, slope)), scale));
}

// Angles count in 2^-32 turns, so that whole turns fall out of a word.
const QUARTER_TURN = 1u << 30u;
// One radian in units of 2^-32 turns: 2^32 / (2 pi).
const F64_RADIAN = vec2u(0x6dc9c883u, 0x41c45f30u);

// The sine of an angle in 2^-32 turns, as f64.
//
// By symmetry its size is sin(x pi / 2) = x * P(x^2), where x <= 1 is the distance from the nearest zero in quarter
// turns. The error is absolute, here in units of 2^-32. Each of six products is up to 6 short, but as signs alternate
// only three pull the same way. The coefficients add 6, the fit 0.2, and cutting x and x^2 up to 2. That is under 27
// units; measured on 2^24 angles, 8.6. Whole and half turns give exactly +0.
fn sine_of_turns(turns: u32) -> vec2u {
    // x as Q0.32. It runs backward in the second and fourth quarters, where flipping the bits gives 1 - x - 2^-32.
    let quarters = select(turns << 2u, ~(turns << 2u), (turns & QUARTER_TURN) != 0u);
    let z = mul_high(quarters, quarters);
    // sin(x pi / 2) / x as Q1.31
    var p = 0x00001ccau;
    p = 0x00054050u - mul_high(p, z);
    p = 0x00996897u - mul_high(p, z);
    p = 0x0a335e03u - mul_high(p, z);
    p = 0x52aef394u - mul_high(p, z);
    p = 0xc90fdaa2u - mul_high(p, z);
    let size = mul_high(p, quarters);
    return f64_from_fixed(select(turns & SIGN, 0u, size == 0u), vec2u(0u, size), 0);
}

// a^b = e^w = e^re(w) * (cos im(w) + i sin im(w)), for w = b * (log|a| + i atan2(im(a), re(a))).
//
// Error: 2^-24 from rounding to f32, and 0.162 * 2^-24 from rounding the angle and from its sine and cosine. To that
// add the absolute error of w, which is computed in f64: up to 2^-53 * (1.01 |b| + 6 |w|), where the first term comes
// from rounding |a|, which is exact on the axes. While the parts of b and w are below 2^21, that makes 1.21 * 2^-24;
// measured there on 2^18 pairs, 1.01 * 2^-24. Past that the result is NaN, unless it vanishes whatever the error.
fn c64_pow(a: vec2u, b: vec2u) -> vec2u {
    if c64_is_zero(b) {
        return vec2u(F32_ONE, 0u);
    }
    if (b.x == F32_ONE) & (f32_abs(b.y) == 0u) {
        return c64_canonical(a);
    }
    if c64_is_zero(a) {
        return vec2u(select(F32_NAN, 0u, f32_lt(0u, b.x) != 0u));
    }
    let base = c64_widen(a);
    let logarithm = Complex128(f64_log(f64_hypot(base.re, base.im)), f64_atan2(base.im, base.re));
    let exponent = c64_widen(b);
    let power = c128_mul(logarithm, exponent);
    let radius = f64_exp(power.re);
    let is_on_an_axis = min(f32_abs(a.x), f32_abs(a.y)) == 0u;
    // The error of w is below 2^-48 of the power of two that has this exponent field.
    let field = max(c128_field(power), select(c128_field(exponent), 0u, is_on_an_axis));
    if field >= F64_BIAS + 21u {
        let vanishes = f64_is_zero(radius) & f64_is_finite(power.im) & (f64_field(power.re) + 44u > field);
        return vec2u(select(F32_NAN, 0u, vanishes));
    }
    let turns = i64_from_f64(f64_round(f64_mul(power.im, F64_RADIAN))).x;
    let cosine = sine_of_turns(turns + QUARTER_TURN);
    return c64_narrow(f64_mul(radius, cosine), f64_mul(radius, sine_of_turns(turns)));
}
