// The binary32 sine, cosine and tangent, and their inverses, in sealed float steps. The one branch is for an angle of
// 2^17 radians or more. f32_exponential.wgsl says how errors are given.

// The angle quarters * pi/2 + rest, with |rest| < 0.8. Only the last two bits of `quarters` count.
struct Angle {
    rest: u32,
    quarters: u32,
}

const F32_FAR_ANGLE = (F32_BIAS + 17u) << 23u;
const F32_TWO_OVER_PI = 0x3f22f983u;
// Parts whose sum is pi/2 within 2^-71. All but the last are so short that their products with a count of quarters are
// exact.
const F32_HALF_PI_PARTS = array(0x3fc90000u, 0x39fe0000u, 0xb52c0000u, 0x30880000u, 0x2c340000u, 0x27c234c5u);
// The sum of the last four parts.
const F32_HALF_PI_TAIL = 0xb52bbbd3u;
// From 1/2 to 1 a float's last place is 2^-24, so adding this rounds a small number to a multiple of that.
const F32_THREE_QUARTERS = F32_THREE_HALVES - F32_HIDDEN;

// x - k pi/2 for 0 <= x < 2^17, within about half an ULP however near x is to a multiple of pi/2.
//
// Taking away the parts one by one would round at each of the last four. So a multiple of 2^-24 stands in for those,
// which leaves the head exact; and what it has taken too much is so small that only its last term rounds.
fn f32_near_angle(x: u32) -> Angle {
    let shifted = float_horner(x, F32_TWO_OVER_PI, F32_ROUNDER);
    let k = hardware_sub(shifted, F32_ROUNDER);
    let parts = F32_HALF_PI_PARTS;
    let stand_in = hardware_sub(float_horner(k, F32_HALF_PI_TAIL, F32_THREE_QUARTERS), F32_THREE_QUARTERS);
    let head = hardware_sub(hardware_sub_product(hardware_sub_product(x, k, parts[0]), k, parts[1]), stand_in);
    var excess = hardware_sub_product(stand_in, k, parts[2]);
    excess = hardware_sub_product(excess, k, parts[3]);
    excess = hardware_sub_product(excess, k, parts[4]);
    excess = hardware_sub(excess, hardware_mul(k, parts[5]));
    return Angle(hardware_add(head, excess), shifted);
}

// 2/pi times 2^216, high word first.
const F32_TWO_OVER_PI_WORDS = array(
    0x00a2f983u, 0x6e4e4415u, 0x29fc2757u, 0xd1f534ddu, 0xc0db6295u, 0x993c4390u, 0x41fe0000u,
);
const F32_HALF_PI_FIXED = 0xc90fdaa2u; // Q1.31

// x - k pi/2 from 2^17 up, in integers, by Payne and Hanek's method. For an infinity or a NaN it is some finite angle.
//
// x is a whole number m of 24 bits times a power of two. So the leading bits of 2/pi add only whole turns to x 2/pi,
// and the next 96 give its last two whole bits and 62 more. No f32 is within 2^-30 of a multiple of pi/2, so at least
// 30 of those are significant.
fn f32_far_angle(x: u32) -> Angle {
    let skipped = (x - F32_FAR_ANGLE) >> 23u;
    // Choices keep the words in registers, which an index might not.
    let w = F32_TWO_OVER_PI_WORDS;
    let is_odd = (skipped & 32u) != 0u;
    let early = select(vec4u(w[0], w[1], w[2], w[3]), vec4u(w[1], w[2], w[3], w[4]), is_odd);
    let late = select(vec4u(w[2], w[3], w[4], w[5]), vec4u(w[3], w[4], w[5], w[6]), is_odd);
    let words = select(early, late, skipped >= 64u);
    let next = vec3u(words.y, words.z, words.w);
    let window = (words.xyz << vec3u(skipped & 31u)) | ((next >> vec3u(1u)) >> vec3u(~skipped & 31u));

    let m = (x & F32_FRACTION) | F32_HIDDEN;
    // The number of quarters as Q2.62.
    let quarters = u64_add(mul_wide(m, window.y), vec2u(mul_high(m, window.z), m * window.x));
    // From a half up, the fraction is a negative one from the next quarter. Flipping the bits negates to within 2^-64.
    let fraction = wide_left(quarters, 2u);
    let flip = i32_shr(fraction.y, 31u);
    let size = fraction ^ vec2u(flip);
    let zeros = countLeadingZeros(size.y | 1u);
    let rest = real_normalise(mul_high(wide_left(size, zeros).y, F32_HALF_PI_FIXED), -i32(zeros));
    return Angle(f32_pack_normal(rest) | (flip & SIGN), (quarters.y >> 30u) - flip);
}

// The reduced angle of |a|.
fn f32_angle(a: u32) -> Angle {
    if f32_abs(a) < F32_FAR_ANGLE {
        return f32_near_angle(f32_abs(a));
    }
    return f32_far_angle(f32_abs(a));
}

// For an operand below 2^17 in size, or not finite. Such a one gives NaN, so any finite angle serves.
fn f32_angle_fast(a: u32) -> Angle {
    return f32_near_angle(min(f32_abs(a), F32_FAR_ANGLE));
}

const F32_SINE_SERIES = vec4u(0x363b82d6u, 0xb95022d1u, 0x3c0888b1u, 0xbe2aaaabu);
const F32_COSINE_SERIES = vec4u(0x37ccec1eu, 0xbab60604u, 0x3d2aaaa5u, 0xbf000000u);

// For z = r^2, sin r = r + r z S(z) and cos r = 1 + z C(z), each fitted within 2^-32. They have the same form, so one
// evaluation serves whichever the quarter calls for. Rounding r costs up to an ULP where sin r has a lower exponent,
// the small term up to an ULP in the cosine, and the last sum a half.
fn f32_sine_of_angle(r: u32, quarters: u32) -> u32 {
    let is_cosine = (quarters & 1u) != 0u;
    let z = hardware_mul(r, r);
    let first = select(r, F32_ONE, is_cosine);
    let p = float_cubic(z, select(F32_SINE_SERIES, F32_COSINE_SERIES, is_cosine));
    return float_horner(p, hardware_mul(first, z), first) ^ ((quarters << 30u) & SIGN);
}

// Worst: 1.52 ULP.
fn f32_sin_at(a: u32, angle: Angle) -> u32 {
    return f32_odd(a, f32_sine_of_angle(angle.rest, angle.quarters), F32_INFINITY - 1u);
}

// Worst: 1.52 ULP.
fn f32_cos_at(a: u32, angle: Angle) -> u32 {
    return select(F32_NAN, f32_sine_of_angle(angle.rest, angle.quarters + 1u), f32_is_finite(a));
}

const F32_COTANGENT_SERIES = vec4u(0xb9829dc1u, 0xbb09510fu, 0xbcb61518u, 0xbeaaaaa0u);

// With c = r cot r = 1 + z P(z), the tangent is r / c, or -c / r in an odd quarter. That series converges far sooner
// than the tangent's own, and is fitted within 2^-27.2. Rounding r and c cost up to an ULP each, and the quotient a
// half. Worst: 2.73 ULP.
fn f32_tan_at(a: u32, angle: Angle) -> u32 {
    let r = f32_abs(angle.rest);
    let z = hardware_mul(r, r);
    let c = float_horner(float_cubic(z, F32_COTANGENT_SERIES), z, F32_ONE);
    let is_odd = (angle.quarters & 1u) != 0u;
    let size = f32_ratio(select(r, c, is_odd), select(c, r, is_odd));
    return f32_odd(a, size | ((angle.rest ^ (angle.quarters << 31u)) & SIGN), F32_INFINITY - 1u);
}

fn f32_sin(a: u32) -> u32 { return f32_sin_at(a, f32_angle(a)); }
fn f32_cos(a: u32) -> u32 { return f32_cos_at(a, f32_angle(a)); }
fn f32_tan(a: u32) -> u32 { return f32_tan_at(a, f32_angle(a)); }
fn f32_sin_fast(a: u32) -> u32 { return f32_sin_at(a, f32_angle_fast(a)); }
fn f32_cos_fast(a: u32) -> u32 { return f32_cos_at(a, f32_angle_fast(a)); }
fn f32_tan_fast(a: u32) -> u32 { return f32_tan_at(a, f32_angle_fast(a)); }

// Angles as the sum of two floats, the larger first.
const F32_RIGHT_ANGLE = vec2u(F32_HALF_PI, 0xb33bbd2eu);
const F32_HALF_RIGHT_ANGLE = F32_RIGHT_ANGLE - F32_HIDDEN;
const F32_STRAIGHT_ANGLE = F32_RIGHT_ANGLE + F32_HIDDEN;

// base + factor * arc, for a factor of 1 or 2 with either sign. Where the large terms cancel, their sum is exact.
// Elsewhere it costs half an ULP, as the last sum does.
fn f32_turn_from(base: vec2u, factor: u32, arc: vec2u) -> u32 {
    return hardware_add(hardware_add_product(base.x, factor, arc.x), hardware_add_product(base.y, factor, arc.y));
}

const F32_ARC_SINE_SERIES = array(0x3d2cb296u, 0x3cc6129cu, 0x3d3a4046u, 0x3d9980d6u, 0x3e2aaae5u);

// asin t = t + t z P(z) for z = t^2, as the sum of two floats. It is fitted within 2^-27.6 up to t = 1/2.
// Up to there t is |a|. Above, z is (1 - |a|) / 2, which is exact, and the arc is half of acos |a|.
fn f32_short_arc(a: u32) -> vec2u {
    let x = min(f32_abs(a), F32_ONE);
    let is_steep = x > F32_HALF;
    let half_gap = f32_abs(hardware_sub_product(F32_HALF, x, F32_HALF));
    let root = f32_rough_root(half_gap);
    let t = select(vec2u(x, 0u), vec2u(root.value, f32_root_shortfall(half_gap, root)), is_steep);
    let z = select(hardware_mul(x, x), half_gap, is_steep);
    let cube = hardware_mul(hardware_add(t.x, t.y), z);
    return vec2u(t.x, float_horner(float_quartic(z, F32_ARC_SINE_SERIES), cube, t.y));
}

// The short arc, or pi/2 less twice that. Worst: 1.75 ULP.
fn f32_asin(a: u32) -> u32 {
    let is_steep = f32_abs(a) > F32_HALF;
    let base = select(vec2u(), F32_RIGHT_ANGLE, is_steep);
    return f32_odd(a, f32_turn_from(base, select(F32_ONE, SIGN | F32_TWO, is_steep), f32_short_arc(a)), F32_ONE);
}

// pi/2 - asin a; or twice the short arc, from 0 or back from pi. Worst: 1.12 ULP.
fn f32_acos(a: u32) -> u32 {
    let is_steep = f32_abs(a) > F32_HALF;
    let base = select(F32_RIGHT_ANGLE, select(vec2u(), F32_STRAIGHT_ANGLE, a >= SIGN), is_steep);
    let factor = select(SIGN | F32_ONE, F32_TWO, is_steep) ^ (a & SIGN);
    return select(f32_abs(f32_turn_from(base, factor, f32_short_arc(a))), F32_NAN, f32_abs(a) > F32_ONE);
}

const F32_ARC_TANGENT_SERIES = array(0xbd51c9edu, 0x3dcfef7au, 0xbe1122ddu, 0x3e4cbd4bu, 0xbeaaaa88u);

// atan x is atan t for t = x below 1/2, pi/4 + atan t for t = (x - 1) / (x + 1) up to 2, and pi/2 + atan t for
// t = -1 / x above. So |t| <= 1/2, where atan t = t + t z P(z) is fitted within 2^-27.4. Rounding x + 1 and the
// quotient cost up to half an ULP each. Worst: 1.78 ULP.
fn f32_atan(a: u32) -> u32 {
    let x = clamp(f32_abs(a), F32_NEGLIGIBLE, (F32_BIAS + 30u) << 23u);
    let is_low = x < F32_HALF;
    let is_high = x > F32_TWO;
    let middle = vec2u(hardware_sub(x, F32_ONE), hardware_add(x, F32_ONE));
    let sides = select(select(middle, vec2u(SIGN | F32_ONE, x), is_high), vec2u(x, F32_ONE), is_low);
    let base = select(select(F32_HALF_RIGHT_ANGLE, F32_RIGHT_ANGLE, is_high), vec2u(), is_low);
    let t = f32_ratio(sides.x, sides.y);
    let z = hardware_mul(t, t);
    let bend = hardware_mul(float_quartic(z, F32_ARC_TANGENT_SERIES), hardware_mul(t, z));
    return f32_odd(a, f32_turn_from(base, F32_ONE, vec2u(t, bend)), F32_INFINITY);
}
