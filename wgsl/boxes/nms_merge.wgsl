// Merges sorted runs of `params.width` entries in pairs: each entry finds its place in the other run by bisection.

fn kernel(group: vec3u, thread: u32) {
    let index = thread_number(group, thread);
    if index >= params.count {
        return;
    }
    let entry = runs[index];
    let other_run = (index & ~(params.width - 1u)) ^ params.width;
    var before = 0u;
    for (var stride = params.width; stride != 0u; stride >>= 1u) {
        let probe = other_run + before + stride - 1u;
        if before + stride <= params.width && probe < params.count && wide_below(runs[probe], entry) {
            before += stride;
        }
    }
    sorted[(index & ~params.width) + before] = entry;
}
