// Each box's highest score and the first class that has it. Operands: the scores.

fn kernel(group: vec3u, thread: u32) {
    let index = thread_number(group, thread);
    if index >= params.count {
        return;
    }
    let row = locate(index, 0u, 0u).x;
    var best = F32_NAN;
    var best_class = 0u;
    for (var label = 0u; label < params.classes; label++) {
        let score = load_scores(row + label * params.class_stride);
        if score_key(score) > score_key(best) {
            best = score;
            best_class = label;
        }
    }
    best_scores[index] = best;
    best_classes[index] = vec2u(best_class, 0u);
}
