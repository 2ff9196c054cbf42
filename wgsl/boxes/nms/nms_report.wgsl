// Writes the kept boxes' indices, padded with -1, and their number, all as i64.

@group(0) @binding(1) var<storage, read> candidates: array<Candidate>;
@group(0) @binding(2) var<storage, read> state: array<u32>;
@group(0) @binding(3) var<storage, read_write> indices: array<vec2u>;
@group(0) @binding(4) var<storage, read_write> total: array<vec2u>;

const OPERANDS = 0u;

struct Arguments {
    // The room in `indices`.
    count: u32,
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let place = thread_number(group, thread);
    let kept = state[KEPT];
    if place == 0u {
        total[0] = vec2u(kept, 0u);
    }
    if place < kept {
        indices[place] = vec2u(candidates[place].index, 0u);
    } else if place < params.args.count {
        indices[place] = vec2u(~0u);
    }
}
