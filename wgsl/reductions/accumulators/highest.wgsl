// The highest key: `max`, `min`, `any` and `all`.

struct HighestRunning {
    key: vec2u,
}

struct HighestAccumulator {
    key: vec2u,
}

fn highest_start() -> HighestRunning {
    return HighestRunning();
}

fn highest_take_four(running: HighestRunning, terms: FourTerms, traits: Traits) -> HighestRunning {
    if traits.is_wide {
        let best = u64_maximum(u64_maximum(terms.a.xy, terms.b.xy), u64_maximum(terms.c.xy, terms.d.xy));
        return HighestRunning(u64_maximum(running.key, best));
    }
    return HighestRunning(vec2u(max(max(max(max(running.key.x, terms.a.x), terms.b.x), terms.c.x), terms.d.x), 0u));
}

fn highest_flush(running: HighestRunning, traits: Traits) -> HighestAccumulator {
    return HighestAccumulator(running.key);
}

fn highest_merge(a: HighestAccumulator, b: HighestAccumulator) -> HighestAccumulator {
    return HighestAccumulator(u64_maximum(a.key, b.key));
}

fn highest_finalise(accumulator: HighestAccumulator, traits: Traits) -> vec2u {
    return accumulator.key;
}
