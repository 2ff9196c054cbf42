// The mean of integers, rounded once to f32. The total has 128 bits, of which 2^40 terms need at most 105.

struct IntegerMeanRunning {
    total: vec4u,
}

struct IntegerMeanAccumulator {
    total: vec4u,
}

fn integer_mean_start() -> IntegerMeanRunning {
    return IntegerMeanRunning();
}

fn integer_mean_plus(total: vec4u, term: vec2u, traits: Traits) -> vec4u {
    return select(u128_add_wide(total, term), total_plus(total, term), traits.is_signed);
}

// Terms of up to 16 bits come as one word, and a thread's sum of them fits an `i32`.
fn integer_mean_take_four(running: IntegerMeanRunning, terms: FourTerms, traits: Traits) -> IntegerMeanRunning {
    if traits.is_wide {
        let two = integer_mean_plus(integer_mean_plus(running.total, terms.a.xy, traits), terms.b.xy, traits);
        return IntegerMeanRunning(integer_mean_plus(integer_mean_plus(two, terms.c.xy, traits), terms.d.xy, traits));
    }
    return IntegerMeanRunning(vec4u(running.total.x + terms.a.x + terms.b.x + terms.c.x + terms.d.x, vec3u()));
}

fn integer_mean_flush(running: IntegerMeanRunning, traits: Traits) -> IntegerMeanAccumulator {
    return IntegerMeanAccumulator(select(total_of_bin(u64_from_i32(running.total.x)), running.total, traits.is_wide));
}

fn integer_mean_merge(a: IntegerMeanAccumulator, b: IntegerMeanAccumulator) -> IntegerMeanAccumulator {
    let sum = u128_add_wide(a.total, b.total.xy);
    return IntegerMeanAccumulator(vec4u(sum.xy, u64_add(sum.zw, b.total.zw)));
}

// Means of integers often lie exactly between two floats, where the inverse that the float sums multiply by could round
// either way. So this divides, to 30 bits or more and a sticky bit.
fn integer_mean_finalise(accumulator: IntegerMeanAccumulator, traits: Traits) -> vec2u {
    let size = total_normalised(accumulator.total);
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
