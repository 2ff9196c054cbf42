// A sum that wraps at 64 bits. Terms of up to 16 bits come as one word, and a thread's sum of them fits an `i32`.

struct Running {
    sum: vec2u,
}

struct Tally {
    sum: vec2u,
}

fn start() -> Running {
    return Running();
}

fn take_four(running: Running, a: vec3u, b: vec3u, c: vec3u, d: vec3u) -> Running {
    if IS_WIDE {
        return Running(u64_add(running.sum, u64_add(u64_add(a.xy, b.xy), u64_add(c.xy, d.xy))));
    }
    return Running(vec2u(running.sum.x + a.x + b.x + c.x + d.x, 0u));
}

fn settle(running: Running) -> Tally {
    return Tally(select(u64_from_i32(running.sum.x), running.sum, IS_WIDE));
}

fn merge(a: Tally, b: Tally) -> Tally {
    return Tally(u64_add(a.sum, b.sum));
}

fn conclude(tally: Tally) -> vec2u {
    return tally.sum;
}
