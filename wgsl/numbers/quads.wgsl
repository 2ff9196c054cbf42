// Binary32 arithmetic on four lanes at once. Testing each lane's operands takes longer than the arithmetic, so a quad
// has one test, on bounds that cover all four. If that shows the hardware to be safe, the lanes take the quick form,
// which has no branch. If not, they go one by one through the careful function of f32.wgsl. Both give the same bits.
//
// The test is for one operation, so that an odd value slows only the steps that it reaches, and the hardware never
// sees an infinity. The glue calls `<function>_quad` in place of four calls of `<function>`.

// Each lane is zero, or from 2^least to 2^most in size. A subnormal counts as 2^-127, and an infinity or a NaN as at
// least 2^128. Always least <= 0 <= most, so a limit on a sum of two bounds also holds for each.
struct Bounds {
    least: i32,
    most: i32,
}

struct Quad {
    lanes: vec4u,
    bounds: Bounds,
    // What an addition needs to know: each lane is at most 2^most, and is a sum of numbers from 2^least up. For a sum
    // this follows from its terms, so a run of additions measures nothing.
    terms: Bounds,
}

fn quad_within(lanes: vec4u, bounds: Bounds) -> Quad {
    return Quad(lanes, bounds, bounds);
}

// The largest size, doubled to drop its sign; and at least that of a half.
fn quad_largest(lanes: vec4u) -> u32 {
    return max(max(max(max(F32_HALF * 2u, lanes.x * 2u), lanes.y * 2u), lanes.z * 2u), lanes.w * 2u);
}

// A compiler drops the work on a bound that no later step asks for.
fn quad_measure(lanes: vec4u) -> Quad {
    // Less 1, a zero wraps round to the top, where `min` passes it over.
    let below = lanes * 2u - 1u;
    let smallest = min(min(min(min(F32_ONE * 2u, below.x), below.y), below.z), below.w);
    let most = i32(quad_largest(lanes) >> 24u) - i32(F32_BIAS - 1u);
    return quad_within(lanes, Bounds(i32(smallest >> 24u) - i32(F32_BIAS), most));
}

// One copy of a careful function serves four lanes by a loop, each round of which takes lane x and appends its result.
// The count hides behind `params.loop_zero`, so that no compiler unrolls it.
fn quad_rounds() -> u32 {
    return 4u + params.loop_zero;
}

fn quad_advance(lanes: vec4u, last: u32) -> vec4u {
    return vec4u(lanes.y, lanes.z, lanes.w, last);
}

// For a term of at most 2^100 and any other, such as the minus infinity of a mask. From 2^126 up, the other is the sum.
fn f32_add_masked(a: u32, b: u32) -> u32 {
    let larger = select(b, a, a * 2u > b * 2u);
    let absorbs = larger * 2u >= ((F32_BIAS + 126u) << 24u);
    return select(hardware_signed_add(select(a, 0u, absorbs), select(b, 0u, absorbs)), f32_canonical(larger), absorbs);
}

fn f32_add_quad(a: Quad, b: Quad) -> Quad {
    var x = a.lanes;
    var y = b.lanes;
    let terms = Bounds(min(a.terms.least, b.terms.least), max(a.terms.most, b.terms.most) + 1);
    // From 2^-103 up, a number is a multiple of 2^-126, so a sum is zero or normal.
    let none_tiny = terms.least >= -103;
    if none_tiny && terms.most <= F32_MAX_EXPONENT {
        x = vec4u(
            hardware_signed_add(x.x, y.x), hardware_signed_add(x.y, y.y),
            hardware_signed_add(x.z, y.z), hardware_signed_add(x.w, y.w),
        );
    } else if none_tiny && min(a.terms.most, b.terms.most) <= 100 {
        x = vec4u(
            f32_add_masked(x.x, y.x), f32_add_masked(x.y, y.y),
            f32_add_masked(x.z, y.z), f32_add_masked(x.w, y.w),
        );
    } else {
        for (var lane = 0u; lane < quad_rounds(); lane++) {
            x = quad_advance(x, f32_add(x.x, y.x));
            y = quad_advance(y, 0u);
        }
    }
    return Quad(x, quad_measure(x).bounds, terms);
}

fn f32_sub_quad(a: Quad, b: Quad) -> Quad {
    return f32_add_quad(a, Quad(b.lanes ^ vec4u(SIGN), b.bounds, b.terms));
}

fn f32_mul_quad(a: Quad, b: Quad) -> Quad {
    var x = a.lanes;
    var y = b.lanes;
    // The bounds of a product need no measuring. They stop at the ends of the range, so that no chain overflows them.
    let least = max(a.bounds.least + b.bounds.least, F32_MIN_EXPONENT - 1);
    let most = min(a.bounds.most + b.bounds.most, F32_MAX_EXPONENT + 2);
    if least >= F32_MIN_EXPONENT && most <= F32_MAX_EXPONENT {
        x = vec4u(
            hardware_signed_mul(x.x, y.x), hardware_signed_mul(x.y, y.y),
            hardware_signed_mul(x.z, y.z), hardware_signed_mul(x.w, y.w),
        );
    } else {
        for (var lane = 0u; lane < quad_rounds(); lane++) {
            x = quad_advance(x, f32_mul(x.x, y.x));
            y = quad_advance(y, 0u);
        }
    }
    return quad_within(x, Bounds(least, most));
}

// Also for a dividend of zero. A divisor of zero raises a doubt, as bounds do not show it.
fn f32_div_or_doubt(a: u32, b: u32) -> FastQuotient {
    let quotient = f32_div_fast(a, b);
    let bits = select(quotient.bits, (a ^ b) & SIGN, f32_abs(a) == 0u);
    return FastQuotient(bits, quotient.doubt | u32(f32_abs(b) == 0u));
}

fn f32_div_quad(a: Quad, b: Quad) -> Quad {
    var x = a.lanes;
    var y = b.lanes;
    let first = f32_div_or_doubt(x.x, y.x);
    let second = f32_div_or_doubt(x.y, y.y);
    let third = f32_div_or_doubt(x.z, y.z);
    let fourth = f32_div_or_doubt(x.w, y.w);
    let least = a.bounds.least - b.bounds.most;
    let most = a.bounds.most - b.bounds.least;
    // The second test rules out a subnormal divisor too.
    let is_normal = least >= F32_MIN_EXPONENT && most < F32_MAX_EXPONENT;
    if is_normal && (first.doubt | second.doubt | third.doubt | fourth.doubt) == 0u {
        x = vec4u(first.bits, second.bits, third.bits, fourth.bits);
        return quad_within(x, Bounds(least, most));
    }
    for (var lane = 0u; lane < quad_rounds(); lane++) {
        x = quad_advance(x, f32_div(x.x, y.x));
        y = quad_advance(y, 0u);
    }
    return quad_measure(x);
}

// For +0 and positive normal numbers. Their roots are normal and never halfway between two floats.
fn f32_sqrt_quickly(a: u32) -> u32 {
    let root = real_sqrt(f32_unpack_normal(a));
    return select(f32_assemble(root.significand, root.exponent) + ((root.significand >> 7u) & 1u), 0u, a == 0u);
}

fn f32_sqrt_quad(a: Quad) -> Quad {
    var x = a.lanes;
    if a.bounds.least >= F32_MIN_EXPONENT && max(max(x.x, x.y), max(x.z, x.w)) < F32_INFINITY {
        x = vec4u(f32_sqrt_quickly(x.x), f32_sqrt_quickly(x.y), f32_sqrt_quickly(x.z), f32_sqrt_quickly(x.w));
        return quad_within(x, Bounds(a.bounds.least >> 1u, (a.bounds.most >> 1u) + 1));
    }
    for (var lane = 0u; lane < quad_rounds(); lane++) {
        x = quad_advance(x, f32_sqrt(x.x));
    }
    return quad_measure(x);
}

// Between -87 and 87, an exponential and a sigmoid are normal.
const F32_EIGHTY_SEVEN = 0x42ae0000u;

fn f32_settle_each(a: vec4u, x: Scaled, y: Scaled, z: Scaled, w: Scaled) -> vec4u {
    if quad_largest(a) < F32_EIGHTY_SEVEN * 2u {
        return vec4u(f32_scale_normal(x), f32_scale_normal(y), f32_scale_normal(z), f32_scale_normal(w));
    }
    return vec4u(f32_scale(a.x, x), f32_scale(a.y, y), f32_scale(a.z, z), f32_scale(a.w, w));
}

fn f32_exp_quad(a: vec4u) -> vec4u {
    return f32_settle_each(a, scaled_exp(a.x), scaled_exp(a.y), scaled_exp(a.z), scaled_exp(a.w));
}

fn f32_exp2_quad(a: vec4u) -> vec4u {
    return f32_settle_each(a, scaled_exp2(a.x), scaled_exp2(a.y), scaled_exp2(a.z), scaled_exp2(a.w));
}

fn f32_sigmoid_quad(a: vec4u) -> vec4u {
    return f32_settle_each(a, scaled_sigmoid(a.x), scaled_sigmoid(a.y), scaled_sigmoid(a.z), scaled_sigmoid(a.w));
}

fn f32_silu_quad(a: vec4u) -> Quad {
    let factors = vec4u(f32_silu_factor(a.x), f32_silu_factor(a.y), f32_silu_factor(a.z), f32_silu_factor(a.w));
    return f32_mul_quad(quad_measure(factors), quad_measure(f32_sigmoid_quad(a)));
}

// Above -12 and -9, the gates of `gelu` and `gelu_tanh` are normal.
const F32_GELU_QUICK_ABOVE = 0xc1400000u;
const F32_GELU_TANH_QUICK_ABOVE = 0xc1100000u;

// Quick for finite operands above `lowest` that are not tiny. The test is on the operands and not on the gates'
// exponents: a sigmoid's are negations, and on an H100 (driver 580) the least of four of those came out wrong.
fn f32_gated_each(a: vec4u, lowest: u32, x: Scaled, y: Scaled, z: Scaled, w: Scaled) -> vec4u {
    // As unsigned integers, the most negative float is the largest; as signed ones, the most positive.
    let most_negative = max(max(a.x, a.y), max(a.z, a.w));
    let most_positive = i32_maximum(i32_maximum(a.x, a.y), i32_maximum(a.z, a.w));
    let none_tiny = quad_measure(a).bounds.least >= F32_GELU_TINY_EXPONENT;
    if none_tiny & (most_negative < lowest) & (i32(most_positive) < i32(F32_INFINITY)) {
        return vec4u(
            f32_gated_fast(a.x, x), f32_gated_fast(a.y, y), f32_gated_fast(a.z, z), f32_gated_fast(a.w, w),
        );
    }
    return vec4u(f32_gated(a.x, x), f32_gated(a.y, y), f32_gated(a.z, z), f32_gated(a.w, w));
}

fn f32_gelu_quad(a: vec4u) -> vec4u {
    return f32_gated_each(
        a, F32_GELU_QUICK_ABOVE,
        scaled_gelu_gate(a.x), scaled_gelu_gate(a.y), scaled_gelu_gate(a.z), scaled_gelu_gate(a.w),
    );
}

fn f32_gelu_tanh_quad(a: vec4u) -> vec4u {
    return f32_gated_each(
        a, F32_GELU_TANH_QUICK_ABOVE,
        scaled_gelu_tanh_gate(a.x), scaled_gelu_tanh_gate(a.y), scaled_gelu_tanh_gate(a.z), scaled_gelu_tanh_gate(a.w),
    );
}

// One copy of the long reduction serves four lanes.
fn f32_angle_each(a: vec4u) -> array<Angle, 4> {
    if quad_largest(a) < F32_FAR_ANGLE * 2u {
        let x = a & vec4u(~SIGN);
        return array(f32_near_angle(x.x), f32_near_angle(x.y), f32_near_angle(x.z), f32_near_angle(x.w));
    }
    var rests = a;
    var quarters = vec4u();
    for (var lane = 0u; lane < quad_rounds(); lane++) {
        let angle = f32_angle(rests.x);
        rests = quad_advance(rests, angle.rest);
        quarters = quad_advance(quarters, angle.quarters);
    }
    return array(
        Angle(rests.x, quarters.x), Angle(rests.y, quarters.y), Angle(rests.z, quarters.z), Angle(rests.w, quarters.w),
    );
}

fn f32_sin_quad(a: vec4u) -> vec4u {
    let at = f32_angle_each(a);
    return vec4u(f32_sin_at(a.x, at[0]), f32_sin_at(a.y, at[1]), f32_sin_at(a.z, at[2]), f32_sin_at(a.w, at[3]));
}

fn f32_cos_quad(a: vec4u) -> vec4u {
    let at = f32_angle_each(a);
    return vec4u(f32_cos_at(a.x, at[0]), f32_cos_at(a.y, at[1]), f32_cos_at(a.z, at[2]), f32_cos_at(a.w, at[3]));
}

fn f32_tan_quad(a: vec4u) -> vec4u {
    let at = f32_angle_each(a);
    return vec4u(f32_tan_at(a.x, at[0]), f32_tan_at(a.y, at[1]), f32_tan_at(a.z, at[2]), f32_tan_at(a.w, at[3]));
}

// Quick for bases that are positive and normal, and finite exponents.
fn f32_pow_quad(a: vec4u, b: vec4u) -> vec4u {
    let above_normal = a - F32_HIDDEN;
    let highest = max(max(above_normal.x, above_normal.y), max(above_normal.z, above_normal.w));
    if highest >= F32_INFINITY - F32_HIDDEN || quad_largest(b) >= F32_INFINITY * 2u {
        var bases = a;
        var exponents = b;
        for (var lane = 0u; lane < quad_rounds(); lane++) {
            bases = quad_advance(bases, f32_pow(bases.x, exponents.x));
            exponents = quad_advance(exponents, 0u);
        }
        return bases;
    }
    let x = real_pow_of_normal(a.x, b.x);
    let y = real_pow_of_normal(a.y, b.y);
    let z = real_pow_of_normal(a.z, b.z);
    let w = real_pow_of_normal(a.w, b.w);
    let field = max(max(f32_field_below(x), f32_field_below(y)), max(f32_field_below(z), f32_field_below(w)));
    if field < F32_SPECIAL_FIELD - 1u {
        return vec4u(f32_pack_normal(x), f32_pack_normal(y), f32_pack_normal(z), f32_pack_normal(w));
    }
    return vec4u(f32_pack_roughly(x), f32_pack_roughly(y), f32_pack_roughly(z), f32_pack_roughly(w));
}

// Narrow integers have bounds that need no measuring.
fn f32_from_u8_quad(a: vec4u) -> Quad {
    return quad_within(vec4u(f32_from_u8(a.x), f32_from_u8(a.y), f32_from_u8(a.z), f32_from_u8(a.w)), Bounds(0, 8));
}

fn f32_from_i8_quad(a: vec4u) -> Quad {
    return quad_within(vec4u(f32_from_i8(a.x), f32_from_i8(a.y), f32_from_i8(a.z), f32_from_i8(a.w)), Bounds(0, 7));
}

// Rounding passes no power of two and only clears low bits, so it keeps the bounds.
fn bf16_nearest_quad(a: Quad) -> Quad {
    let x = a.lanes;
    return Quad(vec4u(bf16_nearest(x.x), bf16_nearest(x.y), bf16_nearest(x.z), bf16_nearest(x.w)), a.bounds, a.terms);
}

const F16_FINITE = Bounds(F16_MIN_EXPONENT - 10, 16);

fn f32_from_f16_quad(a: vec4u) -> Quad {
    let pairs = vec2u(pack_halves(a.x, a.y), pack_halves(a.z, a.w));
    if ((pair_unusual(pairs.x & ~PAIR_SIGNS) | pair_unusual(pairs.y & ~PAIR_SIGNS)) & PAIR_SIGNS) == 0u {
        return quad_within(vec4u(pair_widen(pairs.x), pair_widen(pairs.y)), F16_FINITE);
    }
    return f16_measure(vec4u(f32_from_f16(a.x), f32_from_f16(a.y), f32_from_f16(a.z), f32_from_f16(a.w)));
}

fn f16_measure(lanes: vec4u) -> Quad {
    return quad_within(lanes, Bounds(F16_FINITE.least, quad_measure(lanes).bounds.most));
}

// Whether all are below 2^15, so that none rounds to an infinite f16. A product's own bounds are too wide to tell.
fn quad_fits_f16(a: vec4u) -> bool {
    return quad_largest(a) < ((F32_BIAS + 15u) << 24u);
}

fn f16_nearest_quad(a: vec4u) -> Quad {
    if quad_fits_f16(a) {
        let rounded = vec4u(
            f16_nearest_finite(a.x), f16_nearest_finite(a.y), f16_nearest_finite(a.z), f16_nearest_finite(a.w),
        );
        return quad_within(rounded, F16_FINITE);
    }
    return f16_measure(vec4u(f16_nearest(a.x), f16_nearest(a.y), f16_nearest(a.z), f16_nearest(a.w)));
}

fn f16_from_f32_quad(a: vec4u) -> vec4u {
    // The branches meet in whole words, so that a compiler can drop the split where the caller packs the lanes again.
    var pairs: vec2u;
    if quad_fits_f16(a) {
        pairs = vec2u(pair_from_finite(a.xy), pair_from_finite(a.zw));
    } else {
        pairs = vec2u(
            pack_halves(f16_from_f32(a.x), f16_from_f32(a.y)), pack_halves(f16_from_f32(a.z), f16_from_f32(a.w)),
        );
    }
    return vec4u(pair_lanes(pairs.x), pair_lanes(pairs.y));
}

// With f16 on both sides and in the result, the lanes can stay in pairs.
fn f16_pair_by_pair(a: vec4u, b: vec4u, multiply: bool) -> vec4u {
    let low = pair_arithmetic(pack_halves(a.x, a.y), pack_halves(b.x, b.y), multiply);
    return vec4u(low, pair_arithmetic(pack_halves(a.z, a.w), pack_halves(b.z, b.w), multiply));
}

fn f16_add_quad(a: vec4u, b: vec4u) -> vec4u { return f16_pair_by_pair(a, b, PAIR_SUM); }
fn f16_sub_quad(a: vec4u, b: vec4u) -> vec4u { return f16_pair_by_pair(a, b ^ vec4u(HALF_SIGN), PAIR_SUM); }
fn f16_mul_quad(a: vec4u, b: vec4u) -> vec4u { return f16_pair_by_pair(a, b, PAIR_PRODUCT); }
