// Prepares the boxes in sorted order.

@group(0) @binding(1) var<storage, read> given: array<u32>;
@group(0) @binding(2) var<storage, read> labels: array<u32>;
// (index, key)
@group(0) @binding(3) var<storage, read> sorted: array<vec2u>;
@group(0) @binding(4) var<storage, read_write> candidates: array<Candidate>;

const OPERANDS = 2u;

struct Arguments {
    count: u32,
    // From one number of a box to the next.
    given_stride: u32,
    // 0 if labels are to be ignored.
    labelled: u32,
}

fn load_labels_i64(at: u32) -> vec2u { return vec2u(labels[at * 2u], labels[at * 2u + 1u]); }
fn load_given_number(at: u32) -> Number { return Number(given[at]); }

@compute @workgroup_size(WORKGROUP_SIZE)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let place = thread_number(group, thread);
    if place < params.args.count {
        let entry = sorted[place];
        let at = locate(entry.x, 0u, 0u);
        let label = select(vec2u(), load_labels_i64(at.y), params.args.labelled != 0u);
        candidates[place] = Candidate(given_box(at.x), label, select(entry.x, LEFT_OUT, entry.y == LEFT_OUT));
    }
}
