// What the inexact binary32 functions of one operand are built from: polynomials, quotients and roots in single sealed
// float steps. They have no branches and no special cases, so each says which operands it is for. `rsqrt` is here too,
// as it is little more than one of them.
//
// An error is in units in the last place (ULP) of the result. A polynomial's coefficients come highest first.

const F32_TWO = (F32_BIAS + 1u) << 23u;
// Beside 1, a number below this changes no rounding.
const F32_NEGLIGIBLE = (F32_BIAS - 30u) << 23u;
// Keeps a float's first 12 bits. The product of two such numbers is exact.
const F32_UPPER_HALF = ~0xfffu;

// 2^-count, as a term to go beside 1. It stops at 2^-60, which changes nothing there and is still normal.
fn f32_halvings(count: i32) -> u32 {
    return F32_ONE - (u32(min(count, 60)) << 23u);
}

// An odd function with a slope of 1 at zero, from its value at |a|; or NaN, if |a| is above `highest`.
// Below 2^-12 it is a, as the next term is at most a^3 / 3, which is a third of an ULP.
fn f32_odd(a: u32, value: u32, highest: u32) -> u32 {
    let size = f32_abs(a);
    return select(select(value ^ (a & SIGN), a, size < ((F32_BIAS - 12u) << 23u)), F32_NAN, size > highest);
}

// p * x + c
fn float_horner(p: u32, x: u32, c: u32) -> u32 {
    return hardware_add(hardware_mul(p, x), c);
}

fn float_cubic(v: u32, c: vec4u) -> u32 {
    return float_horner(float_horner(float_horner(c.x, v, c.y), v, c.z), v, c.w);
}

fn float_quartic(v: u32, c: array<u32, 5>) -> u32 {
    return float_horner(float_cubic(v, vec4u(c[0], c[1], c[2], c[3])), v, c[4]);
}

// t + t v P(v)
fn float_series(t: u32, v: u32, c: array<u32, 5>) -> u32 {
    return float_horner(float_quartic(v, c), hardware_mul(t, v), t);
}

// One of two polynomials of degree 7. Choosing a coefficient takes a quarter of the instructions of using it.
fn float_near_or_far(v: u32, near: array<vec4u, 2>, far: array<vec4u, 2>, is_far: bool) -> u32 {
    let high = float_cubic(v, select(near[0], far[0], is_far));
    let low = select(near[1], far[1], is_far);
    return float_cubic(v, vec4u(float_horner(high, v, low.x), low.y, low.z, low.w));
}

// 1 / d within 0.14%, for d from 2^-100 to 2^100. The hardware's own estimate would differ between GPUs.
//
// A float's bits are nearly its logarithm, so taking them from a constant gives y within 5.1%. Newton's step
// y (2 - d y) squares that error, but is always low; 2.0013 in place of 2 centres it.
fn f32_rough_reciprocal(d: u32) -> u32 {
    let y = 0x7ef311c7u - d;
    return hardware_mul(y, hardware_sub(0x4000154du, hardware_mul(d, y)));
}

// 1 / d, from y and the residual e = 1 - d y. It is y (1 + e + e^2 + ...), and for e below 2^-9 the rest is below
// 2^-27.
fn f32_refine_reciprocal(y: u32, e: u32) -> u32 {
    return float_horner(float_horner(e, e, e), y, y);
}

// n / d within 0.52 ULP, where d is positive, n may be zero, and otherwise both are from 2^-40 to 2^40 in size.
// A quotient of 12 bits leaves a remainder that exact products can find, and that needs a reciprocal of only 2^-18.
fn f32_ratio(n: u32, d: u32) -> u32 {
    let rough = f32_rough_reciprocal(d);
    let y = hardware_mul(rough, hardware_sub(F32_TWO, hardware_mul(d, rough)));
    let q = hardware_mul(n, y) & F32_UPPER_HALF;
    let upper = d & F32_UPPER_HALF;
    return float_horner(hardware_sub_product(hardware_sub_product(n, q, upper), q, hardware_sub(d, upper)), y, q);
}

// Estimates of sqrt v and of its slope, 1 / (2 sqrt v), which are off by the same factor.
struct RoughRoot {
    value: u32,
    slope: u32,
}

const F32_THREE_HALVES = F32_ONE | (F32_HIDDEN >> 1u);
const F32_INVERSE_ROOT_BITS = 0x5f37bcb6u;

// Newton's step for both estimates. Their product would be 1/2 if they were right, so it shows the factor.
fn f32_improve_root(root: RoughRoot, three_halves: u32) -> RoughRoot {
    let factor = hardware_sub(three_halves, hardware_mul(root.value, root.slope));
    return RoughRoot(hardware_mul(root.value, factor), hardware_mul(root.slope, factor));
}

// Estimates the root of v and its slope within 2^-19, for v from 2^-100 to 2^100. For +0 the value is a zero, and the
// slope is finite.
//
// A float's bits are nearly its logarithm, so taking half of them from a constant gives 1 / sqrt v within 3.7%. A step
// is always low, so 2^-10 more than 3/2 centres the first.
fn f32_rough_root(v: u32) -> RoughRoot {
    let y = F32_INVERSE_ROOT_BITS - (v >> 1u);
    let first = RoughRoot(hardware_mul(v, y), y - F32_HIDDEN);
    return f32_improve_root(f32_improve_root(first, F32_THREE_HALVES + (F32_HIDDEN >> 10u)), F32_THREE_HALVES);
}

// sqrt v less its rough value. Rounding the square makes that wrong by up to half an ULP of the root.
fn f32_root_shortfall(v: u32, root: RoughRoot) -> u32 {
    return hardware_mul(hardware_sub(v, hardware_mul(root.value, root.value)), root.slope);
}

const F32_THREE_EIGHTHS = F32_THREE_HALVES - 2u * F32_HIDDEN;

// With a = v 4^k and v in [1, 4), 1 / sqrt a = 2^-k y (1 - e)^(-1/2) for any y, where e = 1 - v y^2.
//
// A y of 12 bits has an exact square, and leaves e below 2^-9, so that 1 + e/2 + 3 e^2 / 8 is within 2^-28. Rounding
// v y^2 and the last sum cost up to half an ULP each. It is exact for a power of 4. Worst: 0.75 ULP.
fn f32_rsqrt(a: u32) -> u32 {
    // A subnormal is twice its bits times 4^-75.
    let is_subnormal = a < F32_HIDDEN;
    let normal = select(a, hardware_from_integer((a & F32_FRACTION) * 2u), is_subnormal);
    let k = i32_shr(normal - F32_ONE, 24u);
    let v = normal - (k << 24u);
    let y = (f32_rough_root(v).slope + F32_HIDDEN) & F32_UPPER_HALF;
    let e = hardware_sub(F32_ONE, hardware_mul(v, hardware_mul(y, y)));
    let value = float_horner(float_horner(e, F32_THREE_EIGHTHS, F32_HALF), hardware_mul(e, y), y);
    // The result for a zero, an infinity, and whatever is negative or NaN.
    let limit = select(F32_NAN, a ^ F32_INFINITY, (f32_abs(a) == 0u) | (a == F32_INFINITY));
    return select(value - ((k - select(0u, 75u, is_subnormal)) << 23u), limit, a - 1u >= F32_INFINITY - 1u);
}
