// Sorts each workgroup's scores, best first, by counting those that come before each. An entry is (index, rank),
// so that as a 64-bit number it also puts ties in order. With no least score, that is NaN.

var<workgroup> ranks: array<u32, WORKGROUP_SIZE>;

fn kernel(group: vec3u, thread: u32) {
    let index = thread_number(group, thread);
    var rank = LEFT_OUT;
    if index < params.count {
        let key = score_key(best_scores[index]);
        rank = select(~key, LEFT_OUT, key < score_key(params.least_score));
    }
    ranks[thread] = rank;
    workgroupBarrier();
    if index >= params.count {
        return;
    }
    var place = index - thread;
    for (var other = 0u; other < WORKGROUP_SIZE; other++) {
        place += u32(wide_below(vec2u(other, ranks[other]), vec2u(thread, rank)));
    }
    sorted[place] = vec2u(index, rank);
}
