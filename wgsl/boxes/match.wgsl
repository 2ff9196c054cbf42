// Compares each of `params.rows` boxes with one chunk of the candidates, 32 at a time. `params.sharers` threads share
// a box, and each keeps its best so far as (key, index). Neighbouring threads have different boxes and read the same
// candidates. Operands: the boxes, the prepared chunk.

// A bit for each of the `count` candidates from `start` that is within reach.
fn within(reach: vec4i, start: u32, count: u32) -> u32 {
    var near = 0u;
    for (var first = 0u; first < count; first += 4u) {
        let at = start + min(first + vec4u(0u, 1u, 2u, 3u), vec4u(count - 1u));
        let low = select(0u, 1u, reaches_meet(reach, prepared[at.x].reach)) | select(0u, 2u, reaches_meet(reach, prepared[at.y].reach));
        let high = select(0u, 4u, reaches_meet(reach, prepared[at.z].reach)) | select(0u, 8u, reaches_meet(reach, prepared[at.w].reach));
        near |= (low | high) << first;
    }
    return near;
}

fn kernel(group: vec3u, thread: u32) {
    let index = thread_number(group, thread);
    if index >= params.count {
        return;
    }
    let sharer = divide(index, params.rows);
    let at = locate(index - sharer * params.rows, 0u, 0u);
    let box = box_given(at.x);
    let reach = select(EVERYWHERE, box_reach(box), params.zero_when_apart != 0u);
    var best = NO_MATCH;
    if params.chunk_start != 0u {
        best = leaders[index];
    }
    for (var first = sharer * 32u; first < params.chunk_length; first += params.sharers * 32u) {
        let count = min(params.chunk_length - first, 32u);
        var pending = within(reach, at.y + first, count);
        // The first candidate out of reach wins with its 0 if nothing does better.
        if best.x < score_key(0u) {
            pending |= pending + 1u;
        }
        // Threads work through their own candidates side by side, rather than all waiting for each one's.
        for (pending &= ~0u >> (32u - count); pending != 0u; pending &= pending - 1u) {
            let place = first + countTrailingZeros(pending);
            let key = score_key(box_overlap(box, prepared[at.y + place].box));
            best = select(best, vec2u(key, params.chunk_start + place), key > best.x);
        }
    }
    leaders[index] = best;
}
