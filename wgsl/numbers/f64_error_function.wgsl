// The error function of binary64, and the two forms of GELU. f64_math.wgsl explains the units of error.
//
// Far below zero, GELU is a large negative power of two. An absolute error in that power is a relative one in the
// result, so the power is worked out in 128 bits.

const WIDE_ROOT_OF_HALF = Real64(vec2u(0xf9de6484u, 0xb504f333u), -1);
// 2 sqrt(2 / pi) log2(e), and 0.044715 times that.
const WIDE_GELU_LINEAR = Real64(vec2u(0xe73aca5eu, 0x9357610du), 1);
const WIDE_GELU_CUBIC = Real64(vec2u(0xb954bc8eu, 0xd2d3e7bau), -4);

const WIDE_ERF_TERMS = 10u;
// erf(x) / x in powers of -x^2, for x <= 1/2, as Q1.63. The fit is within 0.5 eps, absolute.
const WIDE_ERF_SERIES = array<vec2u, WIDE_ERF_TERMS>(
    vec2u(0xfb524e9cu, 0x00000139u), vec2u(0xb2216f98u, 0x00000dbbu), vec2u(0xe7dcc078u, 0x00007d2eu),
    vec2u(0x4cc6bfcfu, 0x0003f345u), vec2u(0x23d41138u, 0x001c02dbu), vec2u(0x85531a46u, 0x00ab2de6u),
    vec2u(0x24fee72cu, 0x037059c6u), vec2u(0x02159464u, 0x0e71790du), vec2u(0x06f3ccd1u, 0x3024e8d6u),
    vec2u(0x14db688du, 0x906eba82u),
);

const WIDE_ERFC_TERMS = 26u;
// erfc(x) e^(x^2) / u in powers of 2u - 1, for u = 4 / (x + 4) and any x >= 0, as Q1.63 in two's complement. The fit is
// within 4.3 eps, absolute.
const WIDE_ERFC_SERIES = array<vec2u, WIDE_ERFC_TERMS>(
    vec2u(0xfe5d5612u, 0xffffffffu), vec2u(0xe76b08fbu, 0xffffffffu), vec2u(0x14bd39abu, 0x00000000u),
    vec2u(0x396ea53fu, 0x00000001u), vec2u(0x82ee5f45u, 0xffffffffu), vec2u(0x496af53au, 0xfffffff6u),
    vec2u(0x52afe0c6u, 0x00000000u), vec2u(0x100c195fu, 0x00000044u), vec2u(0xc4215967u, 0x00000027u),
    vec2u(0xe322917eu, 0xfffffe38u), vec2u(0xdc946c09u, 0xfffffd03u), vec2u(0x94ecb49bu, 0x000009d8u),
    vec2u(0xae751d6fu, 0x0000278du), vec2u(0x524967b5u, 0xfffff860u), vec2u(0x62a46b48u, 0xfffe8d32u),
    vec2u(0x74fe6d6cu, 0xfffc45afu), vec2u(0xa2acc943u, 0x00024d36u), vec2u(0xe4e1e056u, 0x003211e8u),
    vec2u(0x96422f63u, 0x00d80602u), vec2u(0x91b90ed6u, 0x0271b7a5u), vec2u(0x92ee2ad2u, 0x05917f62u),
    vec2u(0xb8814407u, 0x0a965611u), vec2u(0xad0348eeu, 0x114eacb1u), vec2u(0x26c702bfu, 0x18be202du),
    vec2u(0xcb49bf22u, 0x1f3fe31eu), vec2u(0x11c2a887u, 0x2312657eu),
);

// erfc(x) e^(x^2) = u * P(t), for u = 4 / (x + 4) and t = 2u - 1. It falls as 1 / x does, so P only goes from 1 at
// x = 0 to 0.14 at infinity.
//
// The fit, the coefficients and the products cost P up to 55 eps at x = 0, and 77 at x = 28, past which no result
// depends on it. The 14 eps of u and the cutting of t cost it 63 at x = 0, and 26 at x = 28. The last product adds 16.
// Error: 135 eps.
fn real64_scaled_erfc(x: Real64) -> Real64 {
    let four = real64_scale(WIDE_ONE, 2);
    let u = real64_div(four, real64_add(x, four));
    // 2u as Q1.63, which stops just short of 2. Then |t| as Q0.64, where flipping the bits stands for negating.
    let doubled = real64_fraction(u);
    let negative = doubled.y < SIGN;
    let t = wide_left(select(doubled, ~doubled, negative), 1u);
    var series = WIDE_ERFC_SERIES;
    var p = vec2u();
    for (var term = 0u; term < WIDE_ERFC_TERMS - 1u; term++) {
        let sum = u64_add(series[term], p);
        p = wide_negate_if(wide_mul_high(i64_abs(sum), t), negative != (sum.y >= SIGN));
    }
    return real64_mul(u, real64_normalise(u64_add(series[WIDE_ERFC_TERMS - 1u], p), 0));
}

// e^-s, for s = x^2 / 2^halvings. The square is exact, so the error is that of real64_exp: 27 + 0.36 s eps.
fn real64_gaussian(x: Real64, halvings: i32) -> Real64 {
    let power = u128_scale(wide_product(x.significand, x.significand), WIDE_LOG2_E.significand);
    return real64_exp2(NEGATIVE, power, 61 - 2 * x.exponent + halvings);
}

// For x = |a| below 1/2, erf(x) = x * P(x^2). P is at least 1.04. Its absolute error is 0.5 eps from the fit and 3.4
// from rounding, and the last product adds 2 eps.
//
// From 1/2 up, erf(x) = 1 - erfc(x), where erfc(x) is the smaller of the two. Its two factors and their product have
// 165 eps, and the difference adds 8. That is 0.59 ULP; measured, 0.505.
fn f64_erf(a: vec2u) -> vec2u {
    let x = f64_unpack(a);
    if x.exponent < -1 {
        let z = real64_square_fraction(x);
        var series = WIDE_ERF_SERIES;
        var p = vec2u();
        for (var term = 0u; term < WIDE_ERF_TERMS; term++) {
            p = u64_sub(series[term], wide_mul_high(p, z));
        }
        return f64_from_fixed(a.y & SIGN, wide_mul_high(p, x.significand), x.exponent + 1);
    }
    let tail = real64_mul(real64_scaled_erfc(x), real64_gaussian(x, 0));
    return select(f64_pack(a.y & SIGN, real64_distance(WIDE_ONE, tail)), F64_NAN, f64_is_nan(a));
}

// For x = |a|, the tail of the normal distribution is q = erfc(x / sqrt(2)) / 2. The result is a * q below zero, and
// a * (1 - q) above, so nothing cancels.
//
// Error: 138 eps from the scaled erfc and its operand, 27 + 0.18 x^2 from the Gaussian, and 12 from the other steps.
// That is 0.72 ULP at -37.6, where the result is about to turn subnormal; measured, 0.625.
fn f64_gelu(a: vec2u) -> vec2u {
    let x = f64_unpack(a);
    let scaled = real64_scaled_erfc(real64_mul(x, WIDE_ROOT_OF_HALF));
    let tail = real64_scale(real64_mul(scaled, real64_gaussian(x, 1)), -1);
    let gate = real64_select(real64_distance(WIDE_ONE, tail), tail, a.y >= SIGN);
    return select(f64_pack(a.y & SIGN, real64_mul(x, gate)), F64_NAN, f64_is_nan(a));
}

// a (1 + tanh(y)) / 2, for y = sqrt(2 / pi) (a + 0.044715 a^3). With u = e^-2|y|, that is a / (1 + u) above zero, and
// a u / (1 + u) below, so nothing cancels.
//
// Error: 27 eps from the exponential, up to 0.62 * 2|y| from the two constants, and 16 from the other steps. That is
// 0.74 ULP at -21.2, where the result is about to turn subnormal; measured, 0.598.
fn f64_gelu_tanh(a: vec2u) -> vec2u {
    let x = f64_unpack(a);
    let m = x.significand;
    // The terms of -log2(u) as Q64.64. One that is too large for that stays huge, and leaves room for the carry.
    let cube = u128_scale(u128_scale(wide_product(m, m), m), WIDE_GELU_CUBIC.significand);
    let cubic = u128_right(cube, u32(clamp(60 - 3 * x.exponent - WIDE_GELU_CUBIC.exponent, 1, 127)));
    let product = wide_product(m, WIDE_GELU_LINEAR.significand);
    let linear_term = u128_right(product, u32(clamp(62 - x.exponent - WIDE_GELU_LINEAR.exponent, 1, 127)));
    let power = u128_add_wide(vec4u(cubic.xy, u64_add(cubic.zw, linear_term.zw)), linear_term.xy);
    let u = real64_exp2(NEGATIVE, power, 0);
    let size = real64_div(real64_select(x, real64_mul(x, u), a.y >= SIGN), real64_plus(1u, u));
    return select(f64_pack(a.y & SIGN, size), F64_NAN, f64_is_nan(a));
}
