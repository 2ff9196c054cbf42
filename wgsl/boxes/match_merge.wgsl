// Keeps the best of several matches for each box; ties go to the lower index.

@group(0) @binding(1) var<storage, read> bests: array<vec2u>;
// Matches; or, in the last round, their indices as i64.
@group(0) @binding(2) var<storage, read_write> winners: array<vec2u>;
// Written in the last round.
@group(0) @binding(3) var<storage, read_write> overlaps: array<u32>;

const OPERANDS = 0u;

struct Arguments {
    count: u32,
    // The matches that a thread compares.
    fan_in: u32,
    // 1 if that leaves one for each box.
    is_last: u32,
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let index = thread_number(group, thread);
    if index >= params.args.count {
        return;
    }
    var best = NO_MATCH;
    for (var rival = 0u; rival < params.args.fan_in; rival++) {
        let other = bests[index + rival * params.args.count];
        if (other.x > best.x) | ((other.x == best.x) & (other.y < best.y)) {
            best = other;
        }
    }
    if params.args.is_last == 0u {
        winners[index] = best;
    } else {
        overlaps[index] = select(key_score(best.x), 0u, best.y == NO_MATCH.y);
        winners[index] = u64_from_i32(best.y);
    }
}
