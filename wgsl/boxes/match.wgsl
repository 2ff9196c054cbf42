// Compares each box with one window of the candidates. Several threads may share a box, and take turns at its
// candidates. Neighbouring threads have different boxes, and so read the same candidates.

@group(0) @binding(1) var<storage, read> given: array<u32>;
// The window of candidates.
@group(0) @binding(2) var<storage, read> prepared: array<Prepared>;
// Each thread's best match so far.
@group(0) @binding(3) var<storage, read_write> bests: array<vec2u>;

const OPERANDS = 2u;

struct Arguments {
    count: u32,
    // From one number of a box to the next.
    given_stride: u32,
    boxes: u32,
    threads_per_box: u32,
    window_start: u32,
    window_length: u32,
    // 1 if boxes that do not meet have an overlap of 0, and so need not be compared.
    zero_when_apart: u32,
}

fn load_given_f32(at: u32) -> u32 { return given[at]; }

// A bit for each of the `count` candidates from `start` that is within reach.
fn within(reach: vec4i, start: u32, count: u32) -> u32 {
    var near = 0u;
    for (var first = 0u; first < count; first += 4u) {
        let at = start + min(first + vec4u(0u, 1u, 2u, 3u), vec4u(count - 1u));
        let meets = vec4(
            reaches_meet(reach, prepared[at.x].reach), reaches_meet(reach, prepared[at.y].reach),
            reaches_meet(reach, prepared[at.z].reach), reaches_meet(reach, prepared[at.w].reach),
        );
        let bits = select(vec4u(), vec4u(1u, 2u, 4u, 8u), meets);
        near |= (bits.x | bits.y | bits.z | bits.w) << first;
    }
    return near;
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let index = thread_number(group, thread);
    if index >= params.args.count {
        return;
    }
    let turn = divide(index, params.args.boxes);
    let at = locate(index - turn * params.args.boxes, 0u, 0u);
    let box = given_box(at.x);
    let reach = select(EVERYWHERE, box_reach(box), params.args.zero_when_apart != 0u);
    var best = NO_MATCH;
    if params.args.window_start != 0u {
        best = bests[index];
    }
    let step = params.args.threads_per_box * CANDIDATES_AT_ONCE;
    for (var first = turn * CANDIDATES_AT_ONCE; first < params.args.window_length; first += step) {
        let count = min(params.args.window_length - first, CANDIDATES_AT_ONCE);
        var pending = within(reach, at.y + first, count);
        // The first candidate out of reach wins with its 0 if nothing does better.
        if best.x < score_key(0u) {
            pending |= pending + 1u;
        }
        // Threads work through their own candidates side by side, rather than all waiting for each one's.
        for (pending &= ~0u >> (32u - count); pending != 0u; pending &= pending - 1u) {
            let place = first + countTrailingZeros(pending);
            let key = score_key(box_overlap(box, prepared[at.y + place].box));
            best = select(best, vec2u(key, params.args.window_start + place), key > best.x);
        }
    }
    bests[index] = best;
}
