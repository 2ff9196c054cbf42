// Compares each of `params.rows` boxes with one chunk of the candidates, four at a time. `params.sharers` threads
// share a box, and each keeps its best so far as (key, index). Neighbouring threads have different boxes and read the
// same candidates. Operands: the boxes, the prepared chunk.

fn better(best: vec2u, overlap: u32, index: u32) -> vec2u {
    return select(best, vec2u(score_key(overlap), index), score_key(overlap) > best.x);
}

fn kernel(group: vec3u, thread: u32) {
    let index = thread_number(group, thread);
    if index >= params.count {
        return;
    }
    let sharer = index / params.rows;
    let at = locate(index - sharer * params.rows, 0u, 0u);
    let box = box_given(at.x);
    var best = NO_MATCH;
    if params.chunk_start != 0u {
        best = leaders[index];
    }
    for (var first = sharer * 4u; first < params.chunk_length; first += params.sharers * 4u) {
        // Past the end, the last candidate repeats and ties with itself.
        let places = at.y + min(first + vec4u(0u, 1u, 2u, 3u), vec4u(params.chunk_length - 1u));
        let overlaps = box_overlaps(box, array(prepared[places.x], prepared[places.y], prepared[places.z], prepared[places.w]));
        // Once the best is not negative, its key is its bits with the top one set, and most rounds end here.
        let highest = i32_maximum(i32_maximum(overlaps.x, overlaps.y), i32_maximum(overlaps.z, overlaps.w));
        if (best.x < SIGN) | ((highest ^ SIGN) > best.x) {
            let number = params.chunk_start + first;
            best = better(better(best, overlaps.x, number), overlaps.y, number + 1u);
            best = better(better(best, overlaps.z, number + 2u), overlaps.w, number + 3u);
        }
    }
    leaders[index] = best;
}
