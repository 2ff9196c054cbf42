// The binary32 logarithms, in sealed float steps without branches. f32_exponential.wgsl says how errors are given.

const F32_ROOT_OF_HALF = 0x3f3504f3u;

// The number (1 + f) 2^k, with 1 + f within a factor of sqrt 2 from 1. Both are floats.
struct Octaves {
    k: u32,
    f: u32,
}

// The k of `Octaves` as an integer, for a normal number. The subtraction borrows from the exponent just when the
// significand is below sqrt 2.
fn f32_nearest_octave(a: u32) -> u32 {
    return i32_shr(a - F32_ROOT_OF_HALF, 23u);
}

// Splits a into f and k, which are exact for a positive number, and finite for anything else.
fn f32_octaves(a: u32) -> Octaves {
    // A subnormal is its bits times 2^-149.
    let is_subnormal = a < F32_HIDDEN;
    let normal = select(a, hardware_from_integer(a & F32_FRACTION), is_subnormal);
    let exponent = f32_nearest_octave(normal);
    let k = hardware_sub(F32_ROUNDER + exponent - select(0u, 149u, is_subnormal), F32_ROUNDER);
    return Octaves(k, hardware_sub(normal - (exponent << 23u), F32_ONE));
}

// log(1 + f) - f = f^2 P(f), where P is fitted within 2^-24.9.
fn f32_log_bend(f: u32) -> u32 {
    var p = float_horner(0xbd9d27fbu, f, 0x3e0247b9u);
    p = float_horner(p, f, 0xbe066d19u);
    p = float_horner(p, f, 0x3e11752du);
    p = float_horner(p, f, 0xbe2a41c1u);
    p = float_horner(p, f, 0x3e4cd009u);
    p = float_horner(p, f, 0xbe800106u);
    p = float_horner(p, f, 0x3eaaaaaau);
    p = float_horner(p, f, 0xbeffffffu);
    return hardware_mul(p, hardware_mul(f, f));
}

// k ln 2 + f + f^2 P(f). The terms are summed from the smallest, so that only the last two sums round by much.
fn f32_log_of_octaves(x: Octaves) -> u32 {
    let small_terms = hardware_add_product(f32_log_bend(x.f), x.k, F32_LN_2_LOW);
    return hardware_add_product(hardware_add(x.f, small_terms), x.k, F32_LN_2_HIGH);
}

// The logarithm of a in any base: `usual`, unless a is 1, a zero, an infinity, negative or NaN.
fn f32_log_or_limit(a: u32, usual: u32) -> u32 {
    let limit = select(select(F32_NAN, a, a == F32_INFINITY), SIGN | F32_INFINITY, f32_abs(a) == 0u);
    return select(select(usual, 0u, a == F32_ONE), limit, a - 1u >= F32_INFINITY - 1u);
}

// Worst: 0.97 ULP.
fn f32_log(a: u32) -> u32 {
    return f32_log_or_limit(a, f32_log_of_octaves(f32_octaves(a)));
}

// (1 + excess) log(1 + f). Only the excess multiplies the rounded logarithm, so the leading term f stays exact.
fn f32_stretched_log(f: u32, excess: u32) -> u32 {
    let bend = f32_log_bend(f);
    return hardware_add(f, float_horner(hardware_add(f, bend), excess, bend));
}

const F32_LOG2_E_LESS_ONE = 0x3ee2a8edu;

// k + log2(e) log(1 + f), which is exact for a power of 2. The small terms cost up to an ULP, and each of the last two
// sums a half. Worst: 1.68 ULP.
fn f32_log2(a: u32) -> u32 {
    let x = f32_octaves(a);
    return f32_log_or_limit(a, hardware_add(x.k, f32_stretched_log(x.f, F32_LOG2_E_LESS_ONE)));
}

const F32_TWICE_LOG10_E_LESS_ONE = 0xbe06909du;
// Together these are log10 2. The first has 16 bits, so its product with an exponent is exact.
const F32_LOG10_2_HIGH = 0x3e9a2100u;
const F32_LOG10_2_LOW = 0xb64af608u;

// k log10(2) + log10(e) log(1 + f), with errors as in `log2`. At a power of 10 they are too small to move the last
// sum off its whole number. Worst: 1.23 ULP.
fn f32_log10(a: u32) -> u32 {
    let x = f32_octaves(a);
    let twice = f32_stretched_log(x.f, F32_TWICE_LOG10_E_LESS_ONE);
    let small_terms = hardware_add_product(hardware_mul(x.k, F32_LOG10_2_LOW), twice, F32_HALF);
    return f32_log_or_limit(a, hardware_add_product(small_terms, x.k, F32_LOG10_2_HIGH));
}

// log((1 + x) 2^doublings), for a finite x above -1 that is not subnormal.
//
// The rounded 1 + x only chooses k. Then f = x 2^-k + (2^-k - 1) rounds once, which adds up to 0.7 ULP to the error of
// `log`; and for k = 0, where the result is small, f is x itself.
fn f32_log_of_one_plus(x: u32, doublings: u32) -> u32 {
    let exponent = f32_nearest_octave(hardware_add(x, F32_ONE));
    let f = hardware_add(x - (exponent << 23u), hardware_sub(f32_halvings(i32(exponent)), F32_ONE));
    return f32_log_of_octaves(Octaves(hardware_sub(F32_ROUNDER + exponent + doublings, F32_ROUNDER), f));
}

// Worst: 1.55 ULP.
fn f32_log1p(a: u32) -> u32 {
    let minus_one = SIGN | F32_ONE;
    let x = f32_within(a, minus_one - 1u, F32_INFINITY - 1u);
    let limit = select(select(F32_NAN, a, a == F32_INFINITY), SIGN | F32_INFINITY, a == minus_one);
    return select(select(f32_log_of_one_plus(x, 0u), a, f32_abs(a) < F32_NEGLIGIBLE), limit, x != a);
}
