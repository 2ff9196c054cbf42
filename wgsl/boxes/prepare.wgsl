// Prepares boxes once, for a kernel that reads each many times.

@group(0) @binding(1) var<storage, read> given: array<u32>;
@group(0) @binding(2) var<storage, read_write> prepared: array<Prepared>;

const OPERANDS = 2u;

struct Arguments {
    count: u32,
    // The stride from one number of a box to the next.
    given_stride: u32,
}

fn load_given_number(at: u32) -> Number { return Number(given[at]); }

@compute @workgroup_size(WORKGROUP_SIZE)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let index = thread_number(group, thread);
    if index < params.args.count {
        let at = locate(index, 0u, 0u);
        let box = given_box(at.x);
        prepared[at.y] = Prepared(box_bounds(box, 0u), box);
    }
}
