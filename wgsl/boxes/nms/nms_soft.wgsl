// One round of Soft-NMS. A workgroup takes a group. In each step it decays the scores that the latest winner overlaps,
// and finds the next winner: the best of them all.
//
// No score is negative and no weight is above 1, so the winners come in the order in which their records sort. The
// candidates that are still open are therefore just those that sort after the latest winner. A thread always has the
// same candidates, and so needs no other thread's stores.

// The overlaps, if the caller gave those instead of boxes.
@group(0) @binding(1) var<storage, read> matrix: array<u32>;
@group(0) @binding(2) var<storage, read> candidates: array<Candidate>;
@group(0) @binding(3) var<storage, read_write> decayed: array<Decayed>;
// The place of each group's latest winner, or NOTHING if no candidate is open.
@group(0) @binding(4) var<storage, read_write> winners: array<u32>;

const OPERANDS = 1u;

struct Arguments {
    // The steps of earlier rounds, and of this one.
    done: u32,
    steps: u32,
    // Two f32: the least score that stays, and the sigma of a Gaussian decay, which is 0 for a linear one.
    least_score: u32,
    sigma: u32,
    @align(16) tiles: NmsTiles,
    @align(16) round: NmsRound,
    @align(16) criterion: NmsCriterion,
}

fn load_matrix_number(at: u32) -> Number { return Number(matrix[at]); }

fn overlap_of(winner: Candidate, candidate: Candidate, matrix_start: u32) -> Number {
    let criterion = params.args.criterion;
    if criterion.from_matrix != 0u {
        let row_start = matrix_start + winner.index * criterion.row_stride;
        return load_matrix_number(row_start + candidate.index * criterion.column_stride);
    }
    return box_overlap(winner.box, candidate.box);
}

// What a positive overlap multiplies a score by.
fn weight_of(overlap: u32) -> u32 {
    if params.args.sigma == 0u {
        return f32_sub(F32_ONE, min(overlap, F32_ONE));
    }
    return f32_exp(f32_neg(f32_div(f32_mul(overlap, overlap), params.args.sigma)));
}

fn decay(record: Decayed, overlap: Number) -> Decayed {
    let threshold = number_from_words(vec2u(params.args.criterion.threshold_low, params.args.criterion.threshold_high));
    if number_below(Number(), overlap) & !number_below(overlap, threshold) {
        return decayed_to(record.id, f32_mul(~record.key, weight_of(f32_from_number(overlap))));
    }
    return record;
}

// The place of the first candidate whose group has this home or a later one.
fn first_from_home(row: u32, length: u32, home: u32) -> u32 {
    var low = 0u;
    var high = length;
    while low < high {
        let guess = (low + high) / 2u;
        let is_before = home_at(row + guess) < home;
        low = select(low, guess + 1u, is_before);
        high = select(guess, high, is_before);
    }
    return low;
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let args = params.args;
    let own = tile_of(group);
    if own.is_spare {
        return;
    }
    let row = own.image * args.round.room;
    let list = list_start(own.image, args.round.room);
    let home = unfinished_home(row, own.number);
    if home == NOTHING {
        return;
    }
    // A winner is its record's key and id, and then its place. Before the first, every record sorts after it.
    var winner = vec3u(0u, 0u, NOTHING);
    if args.done != 0u {
        let place = broadcast_from_first(thread, winners[own.image * args.round.groups + home]);
        if place == NOTHING {
            return;
        }
        winner = vec3u(decayed[list + place].key, decayed[list + place].id, place);
    }
    let length = decayed[list + args.round.room].id;
    let start = first_from_home(row, length, home);
    let end = first_from_home(row, length, home + 1u);
    let matrix_start = locate(own.image, 0u, 0u).x;
    for (var step = 0u; step < args.steps; step++) {
        let chosen = candidates[row + min(winner.z, args.round.room - 1u)];
        var best = vec3u(NOTHING);
        for (var place = start + thread; place < end; place += WORKGROUP_SIZE) {
            var record = decayed[list + place];
            if (record.id != NOTHING) & wide_below(winner.yx, vec2u(record.id, record.key)) {
                if winner.z != NOTHING && all(candidates[row + place].label == chosen.label) {
                    record = decay(record, overlap_of(chosen, candidates[row + place], matrix_start));
                    decayed[list + place] = record;
                }
                best = lesser_key(best, vec3u(record.key, record.id, select(place, NOTHING, record.id == NOTHING)));
            }
        }
        let next = least_key_of_all(thread, best);
        winner = next;
        if next.z == NOTHING {
            break;
        }
    }
    if thread == 0u {
        winners[own.image * args.round.groups + home] = winner.z;
    }
}
