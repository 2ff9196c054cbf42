// Keeps the best of several matches for each box; ties go to the lower index. A box with none gets 0 and NO_MATCH.

@group(0) @binding(1) var<storage, read> partial_overlaps: array<Number>;
@group(0) @binding(2) var<storage, read> partial_indices: array<u32>;
@group(0) @binding(3) var<storage, read_write> overlaps: array<u32>;
@group(0) @binding(4) var<storage, read_write> indices: array<u32>;

const OPERANDS = 0u;

struct Arguments {
    count: u32,
    // The matches that a thread compares.
    fan_in: u32,
}

fn store_overlaps_number(at: u32, value: Number) { overlaps[at] = value.bits; }
fn store_indices_i32(at: u32, value: u32) { indices[at] = value; }

@compute @workgroup_size(WORKGROUP_SIZE)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let index = thread_number(group, thread);
    if index >= params.args.count {
        return;
    }
    var best = Number();
    var best_index = NO_MATCH;
    for (var part = 0u; part < params.args.fan_in; part++) {
        let at = index + part * params.args.count;
        let other = partial_overlaps[at];
        let other_index = partial_indices[at];
        let wins = (best_index == NO_MATCH) | number_below(best, other);
        let wins_tie = !number_below(other, best) & (other_index < best_index);
        if (other_index != NO_MATCH) & (wins | wins_tie) {
            best = other;
            best_index = other_index;
        }
    }
    store_overlaps_number(index, best);
    store_indices_i32(index, best_index);
}
