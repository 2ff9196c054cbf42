// Compares each box with one window of the candidates. Several threads may share a box, and each then takes a part of
// the candidates. Neighbouring threads have different boxes, and so read the same candidates.

@group(0) @binding(1) var<storage, read> given: array<u32>;
// The window of candidates.
@group(0) @binding(2) var<storage, read> prepared: array<Prepared>;
// Each thread's best match so far. Where there is none, the overlap is NaN and the index is NO_MATCH.
@group(0) @binding(3) var<storage, read_write> best_overlaps: array<Number>;
@group(0) @binding(4) var<storage, read_write> best_indices: array<u32>;

const OPERANDS = 2u;

struct Arguments {
    count: u32,
    // The stride from one number of a box to the next.
    given_stride: u32,
    boxes: u32,
    threads_per_box: u32,
    window_start: u32,
    window_length: u32,
    // 1 if boxes that do not meet have an overlap of 0, and so need not be compared.
    zero_when_apart: u32,
}

fn load_given_number(at: u32) -> Number { return Number(given[at]); }

// Any number beats NaN.
fn beats(overlap: Number, best: Number) -> bool {
    return number_below(best, overlap) | (number_is_nan(best) & !number_is_nan(overlap));
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let index = thread_number(group, thread);
    if index >= params.args.count {
        return;
    }
    let part = divide(index, params.args.boxes);
    let at = locate(index - part * params.args.boxes, 0u, 0u);
    let box = given_box(at.x);
    let bounds = select(EVERYWHERE, box_bounds(box, 0u), params.args.zero_when_apart != 0u);
    var best = NUMBER_NAN;
    var best_index = NO_MATCH;
    if params.args.window_start != 0u {
        best = best_overlaps[index];
        best_index = best_indices[index];
    }
    let step = params.args.threads_per_box * CANDIDATES_AT_ONCE;
    for (var first = part * CANDIDATES_AT_ONCE; first < params.args.window_length; first += step) {
        let count = min(params.args.window_length - first, CANDIDATES_AT_ONCE);
        var pending = bounds_meeting(bounds, at.y + first, count);
        // The first candidate whose bounds miss the box's wins with its overlap of 0, if nothing does better.
        if beats(Number(), best) {
            pending |= pending + 1u;
        }
        // Threads work through their own candidates side by side, rather than all waiting for each other's.
        for (pending &= ~0u >> (32u - count); pending != 0u; pending &= pending - 1u) {
            let place = first + countTrailingZeros(pending);
            let overlap = box_overlap(box, prepared[at.y + place].box);
            if beats(overlap, best) {
                best = overlap;
                best_index = params.args.window_start + place;
            }
        }
    }
    best_overlaps[index] = best;
    best_indices[index] = best_index;
}
