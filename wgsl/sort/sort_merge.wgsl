// Merges sorted lists of entries in pairs: each entry finds its place in the other list by bisection.

@group(0) @binding(1) var<storage, read> lists: array<vec2u>;
@group(0) @binding(2) var<storage, read_write> sorted: array<vec2u>;

const OPERANDS = 0u;

struct Arguments {
    count: u32,
    // The entries in a list, a power of two.
    width: u32,
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let index = thread_number(group, thread);
    if index >= params.args.count {
        return;
    }
    let entry = lists[index];
    let other_list = (index & ~(params.args.width - 1u)) ^ params.args.width;
    var before = 0u;
    for (var stride = params.args.width; stride != 0u; stride >>= 1u) {
        let middle = other_list + before + stride - 1u;
        let is_in_list = before + stride <= params.args.width && middle < params.args.count;
        if is_in_list && wide_below(lists[middle], entry) {
            before += stride;
        }
    }
    sorted[(index & ~params.args.width) + before] = entry;
}
