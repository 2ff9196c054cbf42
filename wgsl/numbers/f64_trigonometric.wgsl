// The circular functions of binary64, and their inverses. f64_math.wgsl has atan2, and explains the units of error.

const WIDE_TWO_OVER_PI = Real64(vec2u(0x4e44152au, 0xa2f9836eu), -1);

// 1 / (2 pi) in digits of 64 bits, highest first, from the whole part on. It is rounded down.
const WIDE_TURNS_PER_RADIAN = array<vec2u, 20>(
    vec2u(0x00000000u, 0x00000000u), vec2u(0x9391054au, 0x28be60dbu), vec2u(0x7d4d3770u, 0x7f09d5f4u),
    vec2u(0x4f10e410u, 0x36d8a566u), vec2u(0xf7aef158u, 0x7f9458eau), vec2u(0x909374b8u, 0x6dc91b8eu),
    vec2u(0x82746487u, 0x01924bbau), vec2u(0x2c4a69cfu, 0x3f877ac7u), vec2u(0x4baed121u, 0xba208d7du),
    vec2u(0xad17df90u, 0x3a671c09u), vec2u(0x60d4ce7du, 0x4e64758eu), vec2u(0xef7e4a0eu, 0x272117e2u),
    vec2u(0xf7816603u, 0xc7fe25ffu), vec2u(0xd6829b47u, 0xfbcbc462u), vec2u(0xc9f2c26du, 0xdb4d9fb3u),
    vec2u(0xa797fa8bu, 0xd3d18fd9u), vec2u(0xfaf97c5eu, 0x5d49eeb1u), vec2u(0xe294a4bau, 0xcf41ce7du),
    vec2u(0x47e35742u, 0x9afed7ecu), vec2u(0xbf1edaeau, 0x1580cc11u),
);

const WIDE_SINE_TERMS = 9u;
// sin(d pi / 2) / d in powers of -d^2, for d <= 1, as Q1.63. The fit is within 6 eps, absolute.
const WIDE_SINE_SERIES = array<vec2u, WIDE_SINE_TERMS>(
    vec2u(0x033a8c40u, 0x00000000u), vec2u(0x6f7acdb9u, 0x00000001u), vec2u(0x3cd9d7b9u, 0x0000007au),
    vec2u(0x74dfaf88u, 0x00001e30u), vec2u(0xd2154615u, 0x000541e0u), vec2u(0x7313e42fu, 0x00996966u),
    vec2u(0xbad53e48u, 0x0a335e33u), vec2u(0x96f94915u, 0x52aef398u), vec2u(0x2168c232u, 0xc90fdaa2u),
);

// An angle in quarter turns, as the nearest whole number of them, and an offset of at most a half to either side.
struct Angle64 {
    // Only the two lowest bits of the count of quarters matter.
    quarters: u32,
    falls_short: bool,
    offset: Real64,
}

// The fraction of x / (2 pi) as Q0.128, for x of 53 bits from 2^-12 to 2^1024. This is Payne and Hanek's method.
//
// With x = m * 2^k for a whole m, the first k places of 1 / (2 pi) give whole turns, and are skipped. The next 192 are
// multiplied by m, lowest first. The rest would add less than 2^-139. Error: 1.001 * 2^-128, absolute.
fn real64_turns(x: Real64) -> vec4u {
    let m = wide_right(x.significand, 11u);
    // k, and the 64 bits of the whole part.
    let skipped = u32(x.exponent - 52 + 64);
    var digits = WIDE_TURNS_PER_RADIAN;
    var fraction = vec4u();
    var carry = vec2u();
    for (var digit = 3u; digit > 0u; digit--) {
        let last = (skipped >> 6u) + digit;
        let pair = vec4u(digits[last], digits[last - 1u]);
        let sum = u128_add_wide(wide_product(m, u128_right(pair, 64u - (skipped & 63u)).xy), carry);
        fraction = vec4u(fraction.zw, sum.xy);
        carry = sum.zw;
    }
    return fraction;
}

// Reduces x radians, for x of 53 bits up to 2^1024.
//
// No f64 is nearer to a multiple of pi/2 than 6381956970095103 * 2^797, whose offset is 2^-61.54 quarter turns. So the
// top half of the fraction always holds the offset's leading bit, and the 2^-128 turns are at most 0.73 eps of it.
// Keeping 64 bits adds 2. Error: 2.8 eps.
fn real64_reduce_angle(x: Real64) -> Angle64 {
    if x.exponent < -1 {
        return Angle64(0u, false, real64_mul(x, WIDE_TWO_OVER_PI));
    }
    let turns = real64_turns(x);
    // From half of a quarter turn on, the next multiple is nearer, and flipping the bits measures back from it.
    let falls_short = (turns.w & (QUARTER_TURN >> 1u)) != 0u;
    let offset = select(turns, ~turns, falls_short) & vec4u(~0u, ~0u, ~0u, QUARTER_TURN - 1u);
    let zeros = wide_leading_zeros(offset.zw);
    let size = Real64(u128_right(offset, 64u - zeros).xy, 1 - i32(zeros));
    return Angle64((turns.w >> 30u) + u32(falls_short), falls_short, size);
}

// The angle a quarter turn further on, whose sine is this one's cosine.
fn angle64_plus_quarter(angle: Angle64) -> Angle64 {
    return Angle64(angle.quarters + 1u, angle.falls_short, angle.offset);
}

// The sign of the sine, as the top bit of a word. It is set in the second half of a turn.
fn angle64_sine_sign(angle: Angle64) -> u32 {
    return ((angle.quarters - u32(angle.falls_short)) << 30u) & SIGN;
}

// The size of the sine. That is sin(d pi / 2) = d * P(d^2), where d is the distance from the nearest zero in quarter
// turns: the offset, or 1 less the offset.
//
// P is at least 1. Its absolute error is 6 eps from the fit, 1.5 from d^2, and 1 for each of 9 coefficients and 8
// products. The last product adds 2, and d at most 8. Error: 35 eps.
fn angle64_sine_size(angle: Angle64) -> Real64 {
    let d = real64_select(angle.offset, real64_distance(WIDE_ONE, angle.offset), (angle.quarters & 1u) != 0u);
    let z = real64_square_fraction(d);
    var series = WIDE_SINE_SERIES;
    var p = vec2u();
    for (var term = 0u; term < WIDE_SINE_TERMS; term++) {
        p = u64_sub(series[term], wide_mul_high(p, z));
    }
    return real64_normalise(wide_mul_high(p, d.significand), d.exponent + 1);
}

// Error: 35 eps, or 0.518 ULP; measured, 0.504.
fn f64_sin(a: vec2u) -> vec2u {
    let angle = real64_reduce_angle(f64_unpack(a));
    let sign = angle64_sine_sign(angle) ^ (a.y & SIGN);
    return select(F64_NAN, f64_pack(sign, angle64_sine_size(angle)), f64_is_finite(a));
}

// Error: 35 eps, or 0.518 ULP; measured, 0.504.
fn f64_cos(a: vec2u) -> vec2u {
    let angle = angle64_plus_quarter(real64_reduce_angle(f64_unpack(a)));
    return select(F64_NAN, f64_pack(angle64_sine_sign(angle), angle64_sine_size(angle)), f64_is_finite(a));
}

// The cosine and the sine, from one reduction, with one copy of the series.
fn f64_cos_and_sin(a: vec2u) -> vec4u {
    var angle = real64_reduce_angle(f64_unpack(a));
    var both = vec4u();
    for (var iteration = 0u; iteration < 2u + params.loop_zero; iteration++) {
        both = vec4u(f64_pack(angle64_sine_sign(angle), angle64_sine_size(angle)), both.xy);
        angle = angle64_plus_quarter(angle);
    }
    return select(vec4u(F64_NAN, F64_NAN), both ^ vec4u(0u, 0u, 0u, a.y & SIGN), f64_is_finite(a));
}

// The sine over the cosine. Error: 35 eps from each, and 8 from the quotient. That is 0.54 ULP; measured, 0.506.
fn f64_tan(a: vec2u) -> vec2u {
    let angle = real64_reduce_angle(f64_unpack(a));
    let shifted = angle64_plus_quarter(angle);
    let sign = angle64_sine_sign(angle) ^ angle64_sine_sign(shifted) ^ (a.y & SIGN);
    let size = real64_div(angle64_sine_size(angle), angle64_sine_size(shifted));
    return select(F64_NAN, f64_pack(sign, size), f64_is_finite(a));
}

// The other leg of a right triangle whose hypotenuse is 1: sqrt((1 - x) (1 + x)), for x <= 1. Near 1, where the
// difference cancels, it is exact. Error: 14 eps.
fn real64_other_leg(x: Real64) -> Real64 {
    return real64_fine_sqrt(real64_mul(real64_distance(WIDE_ONE, x), real64_add(WIDE_ONE, x)));
}

// The angle of the point (x, y), or of (-x, y) if it is `behind`. Error: 96 eps, and at most those of x and y.
fn real64_angle_of(x: Real64, y: Real64, behind: bool) -> Real64 {
    let steep = real64_below(x, y);
    return real64_arc(real64_div(real64_select(y, x, steep), real64_select(x, y, steep)), steep, behind);
}

// The angle of the point on the unit circle at height a. Error: 110 eps, or 0.56 ULP; measured, 0.509.
fn f64_asin(a: vec2u) -> vec2u {
    let y = f64_unpack(a);
    let angle = real64_angle_of(real64_other_leg(y), y, false);
    return select(f64_pack(a.y & SIGN, angle), F64_NAN, f64_nearer_zero(F64_ONE, a));
}

// The angle of the point on the unit circle above a. Error: 110 eps, or 0.56 ULP; measured, 0.509.
fn f64_acos(a: vec2u) -> vec2u {
    let x = f64_unpack(a);
    let angle = real64_angle_of(x, real64_other_leg(x), a.y >= SIGN);
    return select(f64_pack(0u, angle), F64_NAN, f64_nearer_zero(F64_ONE, a));
}

// Error: that of atan2, 0.55 ULP; measured, 0.507.
fn f64_atan(a: vec2u) -> vec2u {
    return f64_atan2(a, F64_ONE);
}
