// A sum that wraps at 64 bits. Terms of up to 16 bits come as one word, and a thread's sum of them fits an `i32`.

struct IntegerSumRunning {
    sum: vec2u,
}

struct IntegerSumAccumulator {
    sum: vec2u,
}

fn integer_sum_start(traits: Traits) -> IntegerSumRunning {
    return IntegerSumRunning();
}

fn integer_sum_take(running: IntegerSumRunning, term: vec3u, traits: Traits) -> IntegerSumRunning {
    if traits.is_wide {
        return IntegerSumRunning(u64_add(running.sum, term.xy));
    }
    return IntegerSumRunning(vec2u(running.sum.x + term.x, 0u));
}

fn integer_sum_flush(running: IntegerSumRunning, traits: Traits) -> IntegerSumAccumulator {
    return IntegerSumAccumulator(select(u64_from_i32(running.sum.x), running.sum, traits.is_wide));
}

fn integer_sum_merge(a: IntegerSumAccumulator, b: IntegerSumAccumulator, traits: Traits) -> IntegerSumAccumulator {
    return IntegerSumAccumulator(u64_add(a.sum, b.sum));
}

fn integer_sum_give(cells: MergeCells, own: IntegerSumAccumulator, traits: Traits) {
    give_wide_sum(cells, 0u, own.sum);
}

fn integer_sum_collect(cells: MergeCells, traits: Traits) -> IntegerSumAccumulator {
    return IntegerSumAccumulator(collect_wide_sum(cells, 0u).xy);
}

fn integer_sum_finalise(accumulator: IntegerSumAccumulator, traits: Traits) -> vec2u {
    return accumulator.sum;
}
