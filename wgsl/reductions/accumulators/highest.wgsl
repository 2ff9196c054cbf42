// The highest key: `max`, `min`, `any` and `all`.
//
// An `f32` comes as it is, since finding its key would take three times as long as the search. The thread then keeps
// two words in place of a key. The highest term as a signed integer is the answer, unless all terms are negative. Then
// the lowest as an unsigned one is. Adding F32_FRACTION to those brings a negative NaN round to the bottom.

struct HighestRunning {
    key: vec2u,
}

struct HighestAccumulator {
    key: vec2u,
}

fn is_single(traits: Traits) -> bool {
    return traits.significant_bits != 0u && !traits.is_wide;
}

fn highest_start(traits: Traits) -> HighestRunning {
    return HighestRunning(select(vec2u(), vec2u(SIGN, ~0u), is_single(traits)));
}

fn highest_take(running: HighestRunning, term: vec3u, traits: Traits) -> HighestRunning {
    if traits.is_wide {
        return HighestRunning(u64_maximum(running.key, term.xy));
    }
    if is_single(traits) {
        return HighestRunning(vec2u(i32_maximum(running.key.x, term.x), min(running.key.y, term.x + F32_FRACTION)));
    }
    return HighestRunning(vec2u(max(running.key.x, term.x), 0u));
}

fn highest_flush(running: HighestRunning, traits: Traits) -> HighestAccumulator {
    if is_single(traits) {
        let is_lowest = (running.key.x >= SIGN) | (running.key.y < F32_FRACTION);
        return HighestAccumulator(vec2u(f32_key(select(running.key.x, running.key.y - F32_FRACTION, is_lowest)), 0u));
    }
    return HighestAccumulator(running.key);
}

fn highest_merge(a: HighestAccumulator, b: HighestAccumulator, traits: Traits) -> HighestAccumulator {
    return HighestAccumulator(u64_maximum(a.key, b.key));
}

fn highest_give(cells: MergeCells, own: HighestAccumulator, traits: Traits) {
    var low = own.key.x;
    if traits.is_wide {
        low = select(0u, low, agree_on_highest(cells, 1u, own.key.y) == own.key.y);
    }
    give_highest(cells, 0u, low);
}

fn highest_collect(cells: MergeCells, traits: Traits) -> HighestAccumulator {
    var key = vec2u(collect_word(cells, 0u), 0u);
    if traits.is_wide {
        key.y = collect_word(cells, 1u);
    }
    return HighestAccumulator(key);
}

fn highest_finalise(accumulator: HighestAccumulator, traits: Traits) -> vec2u {
    return accumulator.key;
}
