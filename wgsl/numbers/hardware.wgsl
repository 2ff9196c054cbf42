// The GPU's own floats, as far as every device is trusted with them. Metal compiles with fast math, NVIDIA flushes
// subnormals and fuses multiply-adds, so each function takes and returns integers, and says why its answer is certain.
// All of it rests on one assumption: a lone add or multiply of normal numbers rounds to nearest, ties to even.
//
// Quotients and roots only start from the hardware. The bounds below allow its answers an error of 2.5 units in the
// last place (ULP), which is at most 5 * 2^-24, relative. Any other step that rounds adds 2^-24.
// scripts/accuracy.py moves each reciprocal and root 2 ULP up or down, and finds no wrong answer in 2^24 samples of
// each function.

// The compiler cannot know that `params.zero` is zero, so it cannot fuse or reorder across this.
fn seal(a: u32) -> u32 {
    return a + params.zero;
}

// Safe: callers rule out overflow, NaN and any subnormal that could change a result, and do not rely on a zero's sign.
fn hardware_add(a: u32, b: u32) -> u32 {
    return step_result(step_sum(bitcast<f32>(a), bitcast<f32>(b)));
}

// Safe: as `hardware_add`.
fn hardware_sub(a: u32, b: u32) -> u32 {
    return step_result(step_difference(bitcast<f32>(a), bitcast<f32>(b)));
}

// Safe: as `hardware_add`.
fn hardware_mul(a: u32, b: u32) -> u32 {
    return step_result(step_product(bitcast<f32>(a), bitcast<f32>(b)));
}

// p * x + c, where that is positive. Taking its size seals it, and GPUs do that within the next step. Mesa drops an
// `abs` whose operand it can prove positive, so one term must come straight from `step_result`, which hides its sign.
// Safe: as `hardware_add`; callers pass numbers that give a positive result.
fn hardware_positive_horner(p: u32, x: u32, c: u32) -> u32 {
    return bitcast<u32>(abs(step_sum(bitcast<f32>(hardware_mul(p, x)), bitcast<f32>(c))));
}

// sum + a * b
// Safe: as `hardware_add`; callers pass factors whose product is exact, so fusing it with the sum changes nothing.
fn hardware_add_product(sum: u32, a: u32, b: u32) -> u32 {
    return step_result(step_product_sum(bitcast<f32>(a), bitcast<f32>(b), bitcast<f32>(sum)));
}

// sum - a * b
// Safe: as `hardware_add_product`.
fn hardware_sub_product(sum: u32, a: u32, b: u32) -> u32 {
    return step_result(step_product_sum(-bitcast<f32>(a), bitcast<f32>(b), bitcast<f32>(sum)));
}

// Cuts term * scale into three digits, for a sum. A rounder is 1.5 * 2^23 of its digit's units, and each unit is 2^-21
// of the one before. Adding a rounder rounds what is left of the term to whole units, so each result is the bits of a
// rounder plus a digit. Nothing else rounds. The last rounder is 6 of the middle units, so `last` is that rounder less
// the middle digit. Each `abs` is a seal, as in `hardware_positive_horner`, so the rounders must be sealed.
// Safe: callers pass a power of two that scales the term to at most 2^20, and a first unit of 1. They allow for the
// loss of a subnormal term, and a subnormal product has no digit.
fn hardware_digits(term: u32, scale: u32, rounders: vec3u) -> vec3u {
    let high = step_product_sum(bitcast<f32>(term), bitcast<f32>(scale), bitcast<f32>(rounders.x));
    let minus_digit = step_result(step_difference(bitcast<f32>(rounders.x), abs(high)));
    let rest = bitcast<f32>(hardware_add_product(minus_digit, term, scale));
    let middle = step_sum(rest, bitcast<f32>(rounders.y));
    let last = step_result(step_difference(bitcast<f32>(rounders.y + 6u), abs(middle)));
    return bitcast<vec3u>(vec3f(high, middle, step_sum(rest, bitcast<f32>(last))));
}

// Safe: nothing is rounded; callers pass numbers that are normal or zero, and ignore the sign of a zero.
fn hardware_max(a: u32, b: u32) -> u32 {
    return bitcast<u32>(max(bitcast<f32>(a), bitcast<f32>(b)));
}

// Safe: as `hardware_max`.
fn hardware_min(a: u32, b: u32) -> u32 {
    return bitcast<u32>(min(bitcast<f32>(a), bitcast<f32>(b)));
}

// Safe: callers pass an i32 of at most 2^24 in size, which converts exactly.
fn hardware_from_integer(a: u32) -> u32 {
    return bitcast<u32>(f32(i32(a)));
}

// The whole part, as an i32.
// Safe: callers pass a number that an i32 can hold. A subnormal gives 0, whether or not it is flushed.
fn hardware_to_integer(a: u32) -> u32 {
    return u32(i32(bitcast<f32>(a)));
}

// The same below 2^22 in size. It is spared the clamps that naga puts before a conversion.
// Safe: the whole part and its sum with the rounder are exact.
fn hardware_to_small_integer(a: u32) -> u32 {
    return bitcast<u32>(trunc(bitcast<f32>(a)) + bitcast<f32>(seal(F32_ROUNDER))) - F32_ROUNDER;
}

const F32_THREE_TIMES_TWO_TO_20 = ((F32_BIAS + 21u) << 23u) | (F32_HIDDEN >> 1u);
const F32_TWO_TO_23 = (F32_BIAS + 23u) << 23u;

// The floor of a number within a quarter of x, for |x| < 2^20, in two's complement. Adding 3 * 2^20 gives a float from
// 2^21 to 2^22, whose last place is a quarter, so its bits count quarters. If x is an estimate of q - 1/2 that is off
// by less than a quarter, the answer is floor(q) or one less.
// Safe: only ever an estimate, which the caller corrects by an integer remainder.
fn hardware_rough_floor(x: f32) -> u32 {
    return (bitcast<u32>(x + 3.0 * 0x1p20f) >> 2u) - (F32_THREE_TIMES_TWO_TO_20 >> 2u);
}

// n / d twice, for floats with 2^44 <= n < 2^45 and 2^23 <= d < 2^24, which are whole numbers.
//
// For any whole k, n / d = k + (n - k d) / d. The quotient is below 2^22, so the hardware finds a k within 2 of it, and
// the remainder n - k d is below 2^25 in size and exact in an i32. Dividing that by d, and scaling it, is off by up to
// 8 * 2^-24 = 2^-21, relative. One answer scales it by 1 + 2^-20 and the other by 1 - 2^-20, so the true quotient lies
// between the two before they round.
// Safe: the margins are twice the error that any backend may make, so when the two agree they are right.
fn hardware_bracket_quotient(n: u32, d: u32) -> vec2u {
    let reciprocal = 1.0 / bitcast<f32>(d);
    // From 2^23 to 2^24 a float's last place is 1, so adding 2^23 leaves k in the low bits.
    let rough = bitcast<u32>(bitcast<f32>(n) * reciprocal + 0x1p23f) - F32_TWO_TO_23;
    // As integers, n is its significand times 2^21, of which the low 32 bits are enough, and d is its significand.
    let correction = f32(i32((n << 21u) - rough * (d - (F32_TWO_TO_23 - F32_HIDDEN)))) * reciprocal;
    return bitcast<vec2u>(correction * vec2f(1.0 + 0x1p-20f, 1.0 - 0x1p-20f) + f32(rough));
}

// The floor of n * 2^31 / d, for n < 2d < 2^32, by long division in two digits, of 16 places and then 15.
//
// A digit is below 2^17, and its estimate is off by up to 8 * 2^-24 of that, or 1/16. So each digit is right or one
// short, and leaves a remainder below 2d, which is exact although its terms wrap. The second digit makes up for a short
// first one, and the last comparison for a short second one.
// Safe: floats only estimate; the integer remainder decides.
fn hardware_quotient(n: u32, d: u32) -> u32 {
    let reciprocal = 1.0 / f32(d);
    let high = hardware_rough_floor(f32(n) * (reciprocal * 0x1p16f) - 0.5);
    let rest = (n << 16u) - high * d;
    let low = hardware_rough_floor(f32(rest) * (reciprocal * 0x1p15f) - 0.5);
    return (high << 15u) + low + u32((rest << 15u) - low * d >= d);
}

// The floor of sqrt(N) for N = n * 2^18 and n >= 2^30, which has 25 bits.
//
// The hardware gives a k within 6 of the root. N - k^2 is exact in an i32, although its terms wrap, for any k within
// 31. One step of Newton's method, k + (N - k^2) / 2k, is then within 2^-17 of the root, so its rough floor r is right
// or one short. It is short if (r + 1)^2 <= N, that is if N - r^2 > 2r.
// Safe: floats only estimate; the integer remainder decides.
fn hardware_root(n: u32) -> u32 {
    let estimate = sqrt(f32(n)) * 0x1p9f;
    let rough = u32(estimate);
    let excess = (n << 18u) - rough * rough;
    let root = rough + hardware_rough_floor(f32(i32(excess)) / (estimate * 2.0) - 0.5);
    return root + u32((n << 18u) - root * root > 2u * root);
}
