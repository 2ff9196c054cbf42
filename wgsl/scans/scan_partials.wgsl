// One level of the scan of partial results. A thread goes through SCAN_FAN_IN of one line, which have one partial
// result on the level above.

@group(0) @binding(1) var<storage, read_write> partials: array<Partial>;
@group(0) @binding(2) var<storage, read_write> above: array<Partial>;

const OPERANDS = 2u;

struct Arguments {
    parts: u32,
    // Whether a thread starts from what the level above has, and whether it leaves its state there.
    resumes: u32,
    suspends: u32,
    // Whether each partial result gives way to that of all the terms before it.
    is_downsweep: u32,
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let number = thread_number(group, thread);
    let line = divide(number, params.args.parts);
    if line >= extent(1u) {
        return;
    }
    let part = number - line * params.args.parts;
    let at = locate(line, 1u, 0u).xy + part * vec2u(SCAN_FAN_IN, 1u);
    var so_far = Partial(NO_INDEX, stored_start());
    if params.args.resumes != 0u {
        so_far = above[at.y];
    }
    for (var done = 0u; done < min(extent(0u) - part * SCAN_FAN_IN, SCAN_FAN_IN); done++) {
        let own = partials[at.x + done];
        if params.args.is_downsweep != 0u {
            partials[at.x + done] = so_far;
        }
        so_far = partial_merge(so_far, own);
    }
    if params.args.suspends != 0u {
        above[at.y] = so_far;
    }
}
