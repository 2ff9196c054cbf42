// Prepares the boxes in sorted order. Operands: the boxes, the labels.

fn kernel(group: vec3u, thread: u32) {
    let place = thread_number(group, thread);
    if place < params.count {
        let entry = sorted[place];
        let at = locate(entry.x, 0u, 0u);
        let label = select(vec2u(), load_labels(at.y), params.labelled != 0u);
        candidates[place] = Candidate(box_given(at.x), label, select(entry.x, LEFT_OUT, entry.y == LEFT_OUT));
    }
}
