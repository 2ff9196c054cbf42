// The first place of the highest key: `argmax` and `argmin`. Places are inverted, so that the highest wins there too.

// The best term so far.
struct FirstHighestRunning {
    term: vec3u,
}

struct FirstHighestAccumulator {
    key: vec2u,
    inverted_place: vec2u,
}

fn first_highest_start() -> FirstHighestRunning {
    return FirstHighestRunning();
}

fn better_term(a: vec3u, b: vec3u, traits: Traits) -> vec3u {
    let is_below = wide_below(a.zx, b.zx);
    if traits.is_wide {
        return select(a, b, select(a.y < b.y, is_below, a.y == b.y));
    }
    return select(a, b, is_below);
}

fn first_highest_take_four(running: FirstHighestRunning, terms: FourTerms, traits: Traits) -> FirstHighestRunning {
    let best = better_term(better_term(terms.a, terms.b, traits), better_term(terms.c, terms.d, traits), traits);
    return FirstHighestRunning(better_term(running.term, best, traits));
}

// A thread with no terms gives the last place that has this high word. It ties at best with a real term of the
// dispatch, whose place is no later.
fn first_highest_flush(running: FirstHighestRunning, traits: Traits) -> FirstHighestAccumulator {
    return FirstHighestAccumulator(running.term.xy, vec2u(running.term.z, ~params.args.place_high));
}

fn first_highest_merge(a: FirstHighestAccumulator, b: FirstHighestAccumulator) -> FirstHighestAccumulator {
    let is_later = wide_below(a.inverted_place, b.inverted_place);
    let is_below = select(wide_below(a.key, b.key), is_later, all(a.key == b.key));
    return FirstHighestAccumulator(
        select(a.key, b.key, is_below), select(a.inverted_place, b.inverted_place, is_below),
    );
}

fn first_highest_finalise(accumulator: FirstHighestAccumulator, traits: Traits) -> vec2u {
    return ~accumulator.inverted_place;
}
