// The highest key: `max`, `min`, `any` and `all`.

struct HighestRunning {
    key: vec2u,
}

struct HighestTally {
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

fn highest_settle(running: HighestRunning, traits: Traits) -> HighestTally {
    return HighestTally(running.key);
}

fn highest_merge(a: HighestTally, b: HighestTally) -> HighestTally {
    return HighestTally(u64_maximum(a.key, b.key));
}

fn highest_conclude(tally: HighestTally, traits: Traits) -> vec2u {
    return tally.key;
}
