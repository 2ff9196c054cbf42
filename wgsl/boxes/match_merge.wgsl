// Keeps the best of each `params.fan_in` (key, index) pairs of a box; ties go to the lower index.
// The last round, with one left for each box, also writes the results.

fn kernel(group: vec3u, thread: u32) {
    let index = thread_number(group, thread);
    if index >= params.count {
        return;
    }
    var best = NO_MATCH;
    for (var rival = 0u; rival < params.fan_in; rival++) {
        let other = leaders[index + rival * params.count];
        if (other.x > best.x) | ((other.x == best.x) & (other.y < best.y)) {
            best = other;
        }
    }
    if params.last == 0u {
        winners[index] = best;
    } else {
        overlaps[index] = select(key_score(best.x), 0u, best.y == NO_MATCH.y);
        winners[index] = u64_from_i32(best.y);
    }
}
