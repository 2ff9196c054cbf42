// The mean of integers, rounded once to f32. The total has 128 bits, of which 2^40 terms need at most 105.

struct IntegerMeanRunning {
    total: vec4u,
}

struct IntegerMeanAccumulator {
    total: vec4u,
}

fn integer_mean_start(traits: Traits) -> IntegerMeanRunning {
    return IntegerMeanRunning();
}

// Terms of up to 16 bits come as one word, and a thread's sum of them fits an `i32`.
fn integer_mean_take(running: IntegerMeanRunning, term: vec3u, traits: Traits) -> IntegerMeanRunning {
    let total = running.total;
    if traits.is_wide {
        return IntegerMeanRunning(select(u128_add_wide(total, term.xy), total_plus(total, term.xy), traits.is_signed));
    }
    return IntegerMeanRunning(vec4u(total.x + term.x, vec3u()));
}

fn integer_mean_flush(running: IntegerMeanRunning, traits: Traits) -> IntegerMeanAccumulator {
    return IntegerMeanAccumulator(select(total_from_i32(running.total.x), running.total, traits.is_wide));
}

fn integer_mean_merge(a: IntegerMeanAccumulator, b: IntegerMeanAccumulator, traits: Traits) -> IntegerMeanAccumulator {
    let sum = u128_add_wide(a.total, b.total.xy);
    return IntegerMeanAccumulator(vec4u(sum.xy, u64_add(sum.zw, b.total.zw)));
}

fn integer_mean_give(cells: MergeCells, own: IntegerMeanAccumulator, traits: Traits) {
    give_wide_sum(cells, 0u, own.total.xy);
    give_wide_sum(cells, 3u, own.total.zw);
}

fn integer_mean_collect(cells: MergeCells, traits: Traits) -> IntegerMeanAccumulator {
    let low = collect_wide_sum(cells, 0u);
    return IntegerMeanAccumulator(vec4u(low.xy, u64_add(low.zw, collect_wide_sum(cells, 3u).xy)));
}

// Means of integers often lie exactly between two floats, where the inverse that the float sums multiply by could round
// either way. So this divides, to 30 bits or more and a sticky bit.
fn integer_mean_finalise(accumulator: IntegerMeanAccumulator, traits: Traits) -> vec2u {
    let size = size_normalised(total_negated_if(accumulator.total, accumulator.total.w >= SIGN));
    let count = real64_normalise(vec2u(params.args.count_low, params.args.count_high), 63);
    let divisor = wide_right(count.significand, 2u);
    // The division takes the total's top 62 bits, and brings down zeros in place of the next 30. Those are far below
    // the divisor, so putting them back adds at most 1 to the quotient.
    let division = wide_long_divide(wide_right(size.bits.zw, 2u), divisor, 30u);
    let remainder = wide_increment(division.remainder, ((size.bits.z & 3u) << 28u) | (size.bits.y >> 4u));
    let quotient = division.quotient.x + u32(!wide_below(remainder, divisor));
    let is_exact = (wide_is_zero(remainder) | all(remainder == divisor)) & ((size.bits.x | (size.bits.y & 15u)) == 0u);
    let mean = real64_normalise(vec2u(u32(!is_exact), quotient), size.exponent - count.exponent + 1);
    return vec2u(f32_from_real64(mean) | (accumulator.total.w & SIGN), 0u);
}
