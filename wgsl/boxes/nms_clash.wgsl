// Each box of the block has a thread for each word of its mask, which finds the earlier boxes of the block that
// would suppress it, and `params.sharers` threads that go through the boxes kept so far. Those can be too many for
// one dispatch, so each takes the ones from `params.kept_from` up to `params.kept_to`. The first also writes the masks.

fn kernel(group: vec3u, thread: u32) {
    let number = thread_number(group, thread);
    let member = number % BLOCK;
    let task = number / BLOCK;
    let kept = atomicLoad(&state[KEPT]);
    if (params.start + member >= params.count) | (task >= BLOCK_WORDS + params.sharers) | (kept >= params.most) {
        return;
    }
    let candidate = candidates[params.start + member];
    let in_block = task < BLOCK_WORDS;
    if (candidate.index == LEFT_OUT) | (in_block & (params.kept_from != 0u)) {
        return;
    }
    let first = select(params.kept_from + task - BLOCK_WORDS, params.start + task * 32u, in_block);
    let end = select(min(kept, params.kept_to), params.start + min(task * 32u + 32u, member), in_block);
    var clashes = 0u;
    for (var place = first; place < end; place += select(params.sharers, 1u, in_block)) {
        let rival = candidates[place];
        if all(rival.label == candidate.label) && f32_lt(params.threshold, box_overlap(rival.box, candidate.box)) != 0u {
            clashes |= 1u << (place % 32u);
            if !in_block {
                break;
            }
        }
    }
    if in_block {
        masks[task * BLOCK + member] = clashes;
    } else if clashes != 0u {
        atomicOr(&state[member / 32u], 1u << (member % 32u));
    }
}
