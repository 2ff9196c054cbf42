// The first place of the highest key: `argmax` and `argmin`. Places are inverted, so that the highest wins there too.

// The best term so far.
struct Running {
    term: vec3u,
}

struct Tally {
    key: vec2u,
    inverted_place: vec2u,
}

fn start() -> Running {
    return Running();
}

fn better_term(a: vec3u, b: vec3u) -> vec3u {
    let is_below = wide_below(a.zx, b.zx);
    if IS_WIDE {
        return select(a, b, select(a.y < b.y, is_below, a.y == b.y));
    }
    return select(a, b, is_below);
}

fn take_four(running: Running, a: vec3u, b: vec3u, c: vec3u, d: vec3u) -> Running {
    return Running(better_term(running.term, better_term(better_term(a, b), better_term(c, d))));
}

// A thread with no terms gives the last place that has this high word. It ties at best with a real term of the
// dispatch, whose place is no later.
fn settle(running: Running) -> Tally {
    return Tally(running.term.xy, vec2u(running.term.z, ~params.args.place_high));
}

fn merge(a: Tally, b: Tally) -> Tally {
    let is_below = select(wide_below(a.key, b.key), wide_below(a.inverted_place, b.inverted_place), all(a.key == b.key));
    return Tally(select(a.key, b.key, is_below), select(a.inverted_place, b.inverted_place, is_below));
}

fn conclude(tally: Tally) -> vec2u {
    return ~tally.inverted_place;
}
