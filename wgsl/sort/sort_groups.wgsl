// The first step of a stable sort: each workgroup sorts its own keys, by counting those that come before each.
// An entry is (index, key), so that as a 64-bit number it also puts ties in order.

@group(0) @binding(1) var<storage, read> keys: array<u32>;
@group(0) @binding(2) var<storage, read_write> sorted: array<vec2u>;

const OPERANDS = 0u;

struct Arguments {
    count: u32,
}

var<workgroup> group_keys: array<u32, WORKGROUP_SIZE>;

@compute @workgroup_size(WORKGROUP_SIZE)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let index = thread_number(group, thread);
    // Places past the end come after every key.
    var key = ~0u;
    if index < params.args.count {
        key = keys[index];
    }
    group_keys[thread] = key;
    workgroupBarrier();
    if index >= params.args.count {
        return;
    }
    var place = index - thread;
    for (var other = 0u; other < WORKGROUP_SIZE; other++) {
        place += u32(wide_below(vec2u(other, group_keys[other]), vec2u(thread, key)));
    }
    sorted[place] = vec2u(index, key);
}
