// Writes the kept boxes' indices, padded with -1, and their number.

fn kernel(group: vec3u, thread: u32) {
    let place = thread_number(group, thread);
    let kept = state[KEPT];
    if place == 0u {
        total[0] = vec2u(kept, 0u);
    }
    if place < kept {
        indices[place] = vec2u(candidates[place].index, 0u);
    } else if place < params.count {
        indices[place] = vec2u(~0u);
    }
}
