// Compares each box with one chunk of the candidates. 2^params.share_bits threads share a box, and each keeps
// its best so far as (key, index). Operands: the boxes, the prepared chunk.

fn kernel(group: vec3u, thread: u32) {
    let index = thread_number(group, thread);
    if index >= params.count {
        return;
    }
    let sharers = 1u << params.share_bits;
    let at = locate(index >> params.share_bits, 0u, 0u);
    let box = box_given(at.x);
    var best = NO_MATCH;
    if params.chunk_start != 0u {
        best = leaders[index];
    }
    for (var candidate = index & (sharers - 1u); candidate < params.chunk_length; candidate += sharers) {
        let key = score_key(box_overlap(box, prepared[at.y + candidate]));
        if key > best.x {
            best = vec2u(key, params.chunk_start + candidate);
        }
    }
    leaders[index] = best;
}
