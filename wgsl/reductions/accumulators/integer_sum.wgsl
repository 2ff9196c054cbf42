// A sum that wraps at 64 bits. Terms of up to 16 bits come as one word, and a thread's sum of them fits an `i32`.

struct IntegerSumRunning {
    sum: vec2u,
}

struct IntegerSumAccumulator {
    sum: vec2u,
}

fn integer_sum_start() -> IntegerSumRunning {
    return IntegerSumRunning();
}

fn integer_sum_take_four(running: IntegerSumRunning, terms: FourTerms, traits: Traits) -> IntegerSumRunning {
    if traits.is_wide {
        let sum = u64_add(u64_add(terms.a.xy, terms.b.xy), u64_add(terms.c.xy, terms.d.xy));
        return IntegerSumRunning(u64_add(running.sum, sum));
    }
    return IntegerSumRunning(vec2u(running.sum.x + terms.a.x + terms.b.x + terms.c.x + terms.d.x, 0u));
}

fn integer_sum_flush(running: IntegerSumRunning, traits: Traits) -> IntegerSumAccumulator {
    return IntegerSumAccumulator(select(u64_from_i32(running.sum.x), running.sum, traits.is_wide));
}

fn integer_sum_merge(a: IntegerSumAccumulator, b: IntegerSumAccumulator) -> IntegerSumAccumulator {
    return IntegerSumAccumulator(u64_add(a.sum, b.sum));
}

fn integer_sum_finalise(accumulator: IntegerSumAccumulator, traits: Traits) -> vec2u {
    return accumulator.sum;
}
