// The overlap of each box with the one at the same index. A thread takes one pair.

@group(0) @binding(1) var<storage, read_write> result: array<u32>;
@group(0) @binding(2) var<storage, read> first: array<u32>;
@group(0) @binding(3) var<storage, read> second: array<u32>;

const OPERANDS = 3u;

struct Arguments {
    count: u32,
    // The stride from one number of a box to the next.
    first_stride: u32,
    second_stride: u32,
}

fn store_result_number(at: u32, value: Number) { result[at] = value.bits; }
fn load_first_number(at: u32) -> Number { return Number(first[at]); }
fn load_second_number(at: u32) -> Number { return Number(second[at]); }

@compute @workgroup_size(WORKGROUP_SIZE)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let index = thread_number(group, thread);
    if index < params.args.count {
        let at = locate(index, 0u, 0u);
        store_result_number(at.x, box_overlap(first_box(at.y), second_box(at.z)));
    }
}
