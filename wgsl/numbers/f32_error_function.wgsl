// The binary32 error function and the two forms of GELU, in sealed float steps without branches.
// f32_exponential.wgsl says how errors are given.

const F32_NINE_EIGHTHS = F32_ONE | (F32_HIDDEN >> 3u);
// From 4 up, erf rounds to 1, as its fit does.
const F32_ERF_HIGHEST = (F32_BIAS + 2u) << 23u;
const F32_ERF_NEAR = array(
    vec4u(0xb70ee4a9u, 0x38e31cb3u, 0xba5cae64u, 0x3baaeb49u),
    vec4u(0xbcdc10b0u, 0x3de7174eu, 0xbec093a2u, 0x3e0375d4u),
);
const F32_ERF_FAR = array(
    vec4u(0xb93ec377u, 0x3af00857u, 0xbba95866u, 0xbbd0b5d3u),
    vec4u(0x3d447c8eu, 0x3cbc03f2u, 0xbed2f968u, 0x3f13f7c7u),
);

// Below 9/8 in size, erf x = x + x P(x^2), fitted within 2^-30. From there up it is 1 - Q(x - 9/8)^4, fitted within
// 2^-25.9: the fourth root of erfc falls gently enough for a polynomial, so no exponential is needed. That power is
// below 0.12, so its roundings count for under an ULP. Worst: 1.59 ULP.
fn f32_erf(a: u32) -> u32 {
    let x = min(f32_abs(a), F32_ERF_HIGHEST);
    let is_far = x >= F32_NINE_EIGHTHS;
    let variable = select(hardware_mul(x, x), hardware_sub(x, F32_NINE_EIGHTHS), is_far);
    let p = float_near_or_far(variable, F32_ERF_NEAR, F32_ERF_FAR, is_far);
    let square = hardware_mul(p, p);
    let far = hardware_sub(F32_ONE, hardware_mul(square, square));

    // As x P might be subnormal, the sum is made at an exponent of 23, where the last place is 1, and what it gains
    // there is added to the bits of x. A subnormal has no leading one, so its gain is rounded beside 2^23 alone.
    let fraction = x & F32_FRACTION;
    let raised = fraction | F32_TWO_TO_23;
    let terms = select(vec2u(raised), vec2u(hardware_from_integer(fraction), F32_TWO_TO_23), x < F32_HIDDEN);
    let near = x + float_horner(terms.x, p, terms.y) - terms.y;
    return select(select(near, far, is_far) | (a & SIGN), F32_NAN, f32_is_nan(a));
}

// A GELU is a G(a), for a gate with G(a) = 1 - G(-a). So it is max(a, 0) - t G(-t) for t = |a|, in which the negative
// tail is a product, and cancels with nothing.
//
// Below this in size, a GELU is a / 2.
const F32_GELU_TINY = (F32_BIAS - 100u) << 23u;
// From -14.5 down either GELU rounds to -0, and from 6 up to a.
const F32_GELU_LOWEST = 0xc1680000u;
const F32_GELU_HIGHEST = 0x40c00000u;

// The size t = |a|, as far as it matters to a GELU.
fn f32_gelu_size(a: u32) -> u32 {
    return f32_abs(f32_within(a, F32_GELU_LOWEST, F32_GELU_HIGHEST));
}

// A GELU of an operand that is zero or not tiny, from its gate G(-t).
fn f32_gated_fast(a: u32, gate: Scaled) -> u32 {
    let t = f32_gelu_size(a);
    // The product may be subnormal, so it is taken 2^64 times too large, and brought down as in `f32_scale`.
    let raised = hardware_mul(t, f32_scale_normal(Scaled(gate.value, gate.exponent + 64)));
    let small = i32_minimum(raised, F32_HIDDEN + (64u << 23u));
    let units = hardware_add_product(F32_TWO_TO_23, small, (F32_BIAS + 149u - 64u) << 23u) - F32_TWO_TO_23;
    let dip = i32_maximum(f32_abs(raised) - (64u << 23u), units);
    // Where t is not the whole size, the dip changes nothing, and adding the rest of the bits gives the operand.
    let positive = f32_abs(hardware_sub(t, dip)) + (a - t);
    return select(select(positive, dip | SIGN, a >= SIGN), F32_NAN, f32_is_nan(a));
}

fn f32_gated(a: u32, gate: Scaled) -> u32 {
    let size = f32_abs(a);
    // A subnormal halves by a shift. The true result is a little above a / 2, which breaks a tie.
    let half = i32_maximum(size - F32_HIDDEN, (size + u32(a < SIGN)) >> 1u);
    return select(f32_gated_fast(a, gate), half | (a & SIGN), size < F32_GELU_TINY);
}

const F32_THREE = F32_THREE_HALVES + F32_HIDDEN;
const F32_GELU_NEAR = array(
    vec4u(0x37342e08u, 0xb896415cu, 0xb9c1077du, 0x3bef9d7eu),
    vec4u(0xbd5797c6u, 0xbeeb18b3u, 0xbf935783u, SIGN | F32_ONE),
);
const F32_GELU_FAR = array(
    vec4u(0xb34f4b8cu, 0x366a9ba3u, 0xb8e52398u, 0x3afe58f1u),
    vec4u(0xbcb2d3bbu, 0xbf0dec8au, 0xbf7d8d8au, 0xbf8ed2bbu),
);
const F32_EXP2_SERIES = array(0x3aad64d9u, 0x3c1e760du, 0x3d635cf4u, 0x3e75fcdbu, 0x3f317213u);

// The normal distribution's tail, erfc(t / sqrt 2) / 2, as 2^P(t) with one polynomial below 3 and another above.
//
// Their fits put the gate within 2^-23.8 of the truth, and also within 2^-14.8 of its own size. The power of two is
// fitted within 2^-23.3, which is all that those deserve.
fn scaled_gelu_gate(a: u32) -> Scaled {
    let t = f32_gelu_size(a);
    let power = f32_reduce_by_one(float_near_or_far(t, F32_GELU_NEAR, F32_GELU_FAR, t >= F32_THREE));
    return Scaled(float_horner(float_quartic(power.rest, F32_EXP2_SERIES), power.rest, F32_ONE), power.exponent);
}

// Worst: 2.18 units, where a unit is an ULP plus 2^-25 |a|. In ULP alone it is 649, far down the negative tail.
fn f32_gelu(a: u32) -> u32 {
    return f32_gated(a, scaled_gelu_gate(a));
}

fn f32_gelu_fast(a: u32) -> u32 {
    return f32_gated_fast(a, scaled_gelu_gate(a));
}

// -sqrt(8 / pi) times 0.044715, and times 1.
const F32_GELU_TANH_CUBIC = vec2u(0xbd922279u, 0xbfcc422au);
// Times t, a gate of e^-108 is still below half the smallest subnormal.
const F32_GELU_TANH_LOWEST = 0xc2d80000u;

// (1 - tanh u) / 2 is the sigmoid of -2u, for u = sqrt(2 / pi) (t + 0.044715 t^3). The roundings of u move the gate by
// up to 4u parts in 2^23 of its size, which is 2^-24 of 1 at most.
fn scaled_gelu_tanh_gate(a: u32) -> Scaled {
    let t = f32_gelu_size(a);
    let power = hardware_mul(float_horner(hardware_mul(t, t), F32_GELU_TANH_CUBIC.x, F32_GELU_TANH_CUBIC.y), t);
    return scaled_sigmoid_of_moderate(min(power | SIGN, F32_GELU_TANH_LOWEST));
}

// Worst: 1.01 units, where a unit is an ULP plus 2^-25 |a|. In ULP alone it is 215, far down the negative tail.
fn f32_gelu_tanh(a: u32) -> u32 {
    return f32_gated(a, scaled_gelu_tanh_gate(a));
}

fn f32_gelu_tanh_fast(a: u32) -> u32 {
    return f32_gated_fast(a, scaled_gelu_tanh_gate(a));
}
