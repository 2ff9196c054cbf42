// The highest key: `max`, `min`, `any` and `all`. Every file here declares the same things:
//
// - `Running`, what one thread knows of its terms, with `start` and `take_four`. A thread has at most MOST_THREAD_TERMS.
// - `Tally`, what is known of any number of terms, with `settle` and `merge`. All zeros stand for no terms, and merging
//   gives the same bits in any order.
// - `conclude`, which gives the result in one or two words.

struct Running {
    key: vec2u,
}

struct Tally {
    key: vec2u,
}

fn start() -> Running {
    return Running();
}

fn take_four(running: Running, a: vec3u, b: vec3u, c: vec3u, d: vec3u) -> Running {
    if IS_WIDE {
        return Running(u64_maximum(running.key, u64_maximum(u64_maximum(a.xy, b.xy), u64_maximum(c.xy, d.xy))));
    }
    return Running(vec2u(max(max(max(max(running.key.x, a.x), b.x), c.x), d.x), 0u));
}

fn settle(running: Running) -> Tally {
    return Tally(running.key);
}

fn merge(a: Tally, b: Tally) -> Tally {
    return Tally(u64_maximum(a.key, b.key));
}

fn conclude(tally: Tally) -> vec2u {
    return tally.key;
}
