// The fast path of a float sum. The result is defined as the exact sum, rounded once, so any method will do that can
// tell when it may be wrong. This one is ball arithmetic: it keeps a fixed-point total, and a radius within which the
// exact sum lies. If both ends of that interval round alike, that is the answer. If not, the result is in doubt, and
// the kernel goes through the terms again with the long accumulator of `long_sum.wgsl`.
//
// The fixed point follows the largest term, and reaches at least 59 bits below it, or 102 for `f64`, unless that term
// is tiny. The radius stays zero while all terms lie within that, as `f16` always do. So ties and cancellation raise no
// doubt by themselves.
//
// A thread takes its terms a few at a time: it finds their extremes, calls `float_sum_admit`, and then adds their
// digits.

// Each limb is a sum of digits, as an i32. No carry passes between limbs until they would overflow.
const DIGIT_BITS = 21u;
const DIGIT_MASK = (1u << DIGIT_BITS) - 1u;

struct FloatSumAccumulator {
    // The limbs from the most significant. The first has only carries. An `f32` has three digits, and an `f64` five.
    high: vec4u,
    low: vec2u,
    // An exponent field above that of every term. A term with this field would be 2^20 units of an `f32`'s first digit,
    // or 2^21 of an `f64`'s.
    top: u32,
    // In units of the last digit.
    radius: u32,
}

struct FloatSumRunning {
    sum: FloatSumAccumulator,
}

// With a lower top, an `f32` that the GPU flushes to zero could be more than a unit.
const LOWEST_TOP = 63u;
// The top rises further than it must, so that it seldom has to rise again.
const HEADROOM = 3u;
// A sum that is not finite has one of these tops, and no digits. With a radius, it is NaN.
const MINUS_INFINITY_TOP = 4096u;
const PLUS_INFINITY_TOP = 4097u;
// A sum whose terms may have been wrong. It is always in doubt.
const UNKNOWN_TOP = 4098u;

// The extremes of some terms, by their high words. As a signed integer, the largest is the largest positive term; as an
// unsigned one, it is the largest negative term. The third is the smallest size, found just as a guard does,
// so that a compiler can share the work.
const NO_EXTREMES = vec3u(0u, SIGN, ~1u);

fn f32_extremes(so_far: vec3u, word: u32) -> vec3u {
    return vec3u(i32_maximum(so_far.x, word), max(so_far.y, word), guard_smallest(so_far.z, word));
}

fn f64_extremes(so_far: vec3u, term: vec2u) -> vec3u {
    return f32_extremes(so_far, term.y | min(term.x, 1u));
}

fn float_sum_start(traits: Traits) -> FloatSumRunning {
    return FloatSumRunning();
}

fn float_sum_unknown() -> FloatSumRunning {
    return FloatSumRunning(FloatSumAccumulator(vec4u(), vec2u(), UNKNOWN_TOP, 0u));
}

fn signed_right(limbs: vec4u, count: u32) -> vec4u {
    return bitcast<vec4u>(bitcast<vec4i>(limbs) >> vec4u(count));
}

// A sum that has met the infinity with this top.
fn float_sum_infinite(sum: FloatSumAccumulator, top: u32) -> FloatSumAccumulator {
    let is_nan = (sum.top >= MINUS_INFINITY_TOP) & ((sum.top != top) | (sum.radius != 0u));
    return FloatSumAccumulator(vec4u(), vec2u(), top, u32(is_nan));
}

// The same sum under a top that is no lower. Bits that fall off the end widen the radius.
fn float_sum_under(before: FloatSumAccumulator, top: u32, is_wide: bool) -> FloatSumAccumulator {
    if top >= MINUS_INFINITY_TOP {
        return float_sum_infinite(before, top);
    }
    var sum = FloatSumAccumulator(before.high, before.low, top, before.radius);
    // After so many places, less than a unit is left of any sum.
    var rest = select(min(top - before.top, 7u * DIGIT_BITS), 0u, before.top == 0u);
    while rest != 0u {
        let count = min(rest, DIGIT_BITS);
        let from_high = (sum.high << vec4u(DIGIT_BITS - count)) & vec4u(DIGIT_MASK);
        let from_low = (sum.low << vec2u(DIGIT_BITS - count)) & vec2u(DIGIT_MASK);
        sum.high = signed_right(sum.high, count) + vec4u(0u, from_high.xyz);
        if is_wide {
            sum.low = signed_right(sum.low.xyxy, count).xy + vec2u(from_high.w, from_low.x);
        }
        sum.radius = ((sum.radius + (1u << count) - 1u) >> count) + min(select(from_high.w, from_low.y, is_wide), 1u);
        rest -= count;
    }
    return sum;
}

// Makes room for `count` terms, and widens the radius by what they may lose.
fn float_sum_admit(running: FloatSumRunning, extremes: vec3u, count: u32, traits: Traits) -> FloatSumRunning {
    var sum = running.sum;
    let field_at = select(23u, 20u, traits.is_wide);
    let sizes = extremes.xy - vec2u(0u, SIGN);
    let largest = max(sizes.x, sizes.y);
    let infinity = select(F32_INFINITY, F64_INFINITY.y, traits.is_wide);
    if largest >= infinity {
        let top = select(MINUS_INFINITY_TOP, PLUS_INFINITY_TOP, sizes.x >= infinity);
        sum = float_sum_infinite(sum, top);
        sum.radius |= u32((largest > infinity) | (sizes.x == sizes.y));
    } else if sum.top < MINUS_INFINITY_TOP {
        if (largest >> field_at) >= sum.top {
            sum = float_sum_under(sum, max((largest >> field_at) + 1u + HEADROOM, LOWEST_TOP), traits.is_wide);
        }
        // A term with this field or a higher one has no bit below the last digit.
        let places = select(3u * DIGIT_BITS, 5u * DIGIT_BITS + 1u, traits.is_wide);
        let whole_from = sum.top + traits.significant_bits - places;
        sum.radius += select(0u, count, extremes.z < (whole_from << (field_at + 1u)) - 1u);
        // Each digit of an `f32` comes with its rounder.
        sum.high -= vec4u(0u, select(count, 0u, traits.is_wide) * digit_rounders());
    }
    return FloatSumRunning(sum);
}

// Whether the terms that were just admitted are to be taken. The GPU's floats must not meet an infinity.
fn float_sum_is_finite(running: FloatSumRunning) -> bool {
    return running.sum.top < MINUS_INFINITY_TOP;
}

// A digit's rounder is 1.5 * 2^23 of its units, where that of the first is 1. The zero hides their signs, as
// `hardware_digits` needs.
fn digit_rounders() -> vec3u {
    return seal(F32_ROUNDER) - vec3u(0u, 1u, 2u) * (DIGIT_BITS << 23u);
}

// The power of two that makes the unit of an `f32`'s first digit 1.
fn digit_scale(running: FloatSumRunning) -> u32 {
    return (2u * F32_BIAS + DIGIT_BITS - 1u - running.sum.top) << 23u;
}

fn f32_sum_take(running: FloatSumRunning, digits: vec3u) -> FloatSumRunning {
    let sum = running.sum;
    return FloatSumRunning(FloatSumAccumulator(sum.high + vec4u(0u, digits), sum.low, sum.top, sum.radius));
}

fn f64_sum_take(running: FloatSumRunning, term: vec2u) -> FloatSumRunning {
    var sum = running.sum;
    // A subnormal has no leading one, and the places of the smallest normal number.
    let field = max(f64_field(term), 1u);
    let significand = f64_abs(term) - vec2u(0u, (field - 1u) << 20u);
    // `size` counts units. With the field of the top, the leading bit would be at 105, which is 11 below 64 + 52.
    let size = u128_right(vec4u(0u, 0u, significand), min(11u + sum.top - field, 127u));
    let sign = i32_shr(term.y, 31u) | 1u;
    let high = vec3u(
        wide_right(size.zw, 4u * DIGIT_BITS - 64u).x,
        wide_right(size.yz, 3u * DIGIT_BITS - 32u).x,
        wide_right(size.yz, 2u * DIGIT_BITS - 32u).x,
    );
    sum.high += vec4u(0u, sign * (high & vec3u(DIGIT_MASK)));
    sum.low += sign * (vec2u(wide_right(size.xy, DIGIT_BITS).x, size.x) & vec2u(DIGIT_MASK));
    return FloatSumRunning(sum);
}

fn float_sum_flush(running: FloatSumRunning, traits: Traits) -> FloatSumAccumulator {
    return running.sum;
}

// Passes each limb's carry on by one place. That leaves room to add 512 such sums.
fn float_sum_carried(sum: FloatSumAccumulator) -> FloatSumAccumulator {
    let from_high = signed_right(sum.high, DIGIT_BITS);
    let from_low = signed_right(sum.low.xyxy, DIGIT_BITS);
    let high = (sum.high & vec4u(~0u, vec3u(DIGIT_MASK))) + vec4u(from_high.y, from_high.zw, from_low.x);
    return FloatSumAccumulator(high, (sum.low & vec2u(DIGIT_MASK)) + vec2u(from_low.y, 0u), sum.top, sum.radius);
}

// Raises the top until the carries and the radius are no larger than a digit. Only millions of terms need that.
fn float_sum_bounded(before: FloatSumAccumulator, is_wide: bool) -> FloatSumAccumulator {
    let sum = float_sum_carried(before);
    let excess = 32u - countLeadingZeros((i32_abs(sum.high.x) | sum.radius) >> DIGIT_BITS);
    return float_sum_under(sum, sum.top + excess, is_wide);
}

fn float_sum_merge(first: FloatSumAccumulator, second: FloatSumAccumulator, traits: Traits) -> FloatSumAccumulator {
    let top = max(first.top, second.top);
    let a = float_sum_under(first, top, traits.is_wide);
    let b = float_sum_under(second, top, traits.is_wide);
    let both = FloatSumAccumulator(a.high + b.high, a.low + b.low, top, a.radius + b.radius);
    return float_sum_bounded(both, traits.is_wide);
}

fn float_sum_give(cells: MergeCells, own: FloatSumAccumulator, traits: Traits) {
    let top = max(agree_on_highest(cells, 0u, own.top), own.top);
    let sum = float_sum_carried(float_sum_under(own, top, traits.is_wide));
    if sum.radius != 0u {
        give_sum(cells, 1u, sum.radius);
    }
    give_sum(cells, 2u, sum.high.x);
    give_sum(cells, 3u, sum.high.y);
    give_sum(cells, 4u, sum.high.z);
    give_sum(cells, 5u, sum.high.w);
    if traits.is_wide {
        give_sum(cells, 6u, sum.low.x);
        give_sum(cells, 7u, sum.low.y);
    }
}

fn float_sum_collect(cells: MergeCells, traits: Traits) -> FloatSumAccumulator {
    let high = vec4u(
        collect_word(cells, 2u), collect_word(cells, 3u), collect_word(cells, 4u), collect_word(cells, 5u),
    );
    var low = vec2u();
    if traits.is_wide {
        low = vec2u(collect_word(cells, 6u), collect_word(cells, 7u));
    }
    return FloatSumAccumulator(high, low, collect_word(cells, 0u), collect_word(cells, 1u));
}

// The sum and so many more units as a total. Every carry is passed on, from the last digit up.
fn float_sum_total(sum: FloatSumAccumulator, more: u32, is_wide: bool) -> vec4u {
    var limbs = select(vec4u(sum.high.wz, sum.high.yx), vec4u(sum.low.yx, sum.high.wz), is_wide);
    limbs.x += more;
    limbs.y += i32_shr(limbs.x, DIGIT_BITS);
    limbs.z += i32_shr(limbs.y, DIGIT_BITS);
    limbs.w += i32_shr(limbs.z, DIGIT_BITS);
    // The digits start at bits 0, 21, 42, 63, 84 and 105.
    let digits = limbs & vec4u(DIGIT_MASK);
    let low = vec2u(digits.x | (digits.y << 21u), (digits.y >> 11u) | (digits.z << 10u) | (digits.w << 31u));
    if !is_wide {
        return vec4u(low, i32_shr(limbs.w, 1u), i32_shr(limbs.w, 31u));
    }
    let first = sum.high.y + i32_shr(limbs.w, DIGIT_BITS);
    let carries = sum.high.x + i32_shr(first, DIGIT_BITS);
    return vec4u(low, (digits.w >> 1u) | (first << 20u), ((first & DIGIT_MASK) >> 12u) | (carries << 9u));
}

struct RoundedSum {
    bits: vec2u,
    is_in_doubt: bool,
}

// Rounding never falls as its operand rises, so the two ends of the interval decide for all of it.
fn float_sum_finalise(accumulator: FloatSumAccumulator, traits: Traits) -> RoundedSum {
    var sum = accumulator;
    if sum.top >= MINUS_INFINITY_TOP {
        let bits = not_finite(sum.top == MINUS_INFINITY_TOP, sum.radius != 0u, traits);
        return RoundedSum(bits, sum.top == UNKNOWN_TOP);
    }
    var exponent = i32(sum.top) - i32(F32_BIAS + 3u * DIGIT_BITS - 1u);
    if traits.is_wide {
        sum = float_sum_bounded(sum, true);
        exponent = i32(sum.top) - i32(F64_BIAS + 5u * DIGIT_BITS);
    }
    var rounded = RoundedSum();
    var end = sum.radius;
    loop {
        let total = float_sum_total(sum, end, traits.is_wide);
        let size = total_negated_if(total, total.w >= SIGN);
        let bits = size_rounded(total.w & SIGN, vec4u(size.xyz, select(0u, size.w, traits.is_wide)), exponent, traits);
        rounded = RoundedSum(bits, end >= SIGN && any(bits != rounded.bits));
        if i32(end) <= 0 {
            break;
        }
        end = 0u - end;
    }
    return rounded;
}
