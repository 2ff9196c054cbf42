// One round of Fast-NMS, in which any better candidate suppresses, whether or not it survives. So no tile depends on
// another's result: a workgroup takes a tile, and compares it with the next `steps` tiles of its group, up to itself.

@group(0) @binding(1) var<storage, read> matrix: array<u32>;
@group(0) @binding(2) var<storage, read> candidates: array<Candidate>;
@group(0) @binding(3) var<storage, read> ranked: array<u32>;
// Lists with a record for each candidate, which is a gap once the candidate is dropped.
@group(0) @binding(4) var<storage, read_write> survivors: array<Survivor>;

const OPERANDS = 1u;

struct Arguments {
    steps: u32,
    @align(16) tiles: NmsTiles,
    @align(16) ranking: NmsRanking,
    @align(16) round: NmsRound,
    @align(16) criterion: NmsCriterion,
}

fn load_matrix_bool(at: u32) -> u32 { return bool_wrap(matrix[at / 4u] >> (at % 4u * 8u)); }

@compute @workgroup_size(WORKGROUP_SIZE)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let args = params.args;
    let own = tile_of(group);
    if own.is_spare {
        return;
    }
    let room = args.round.room;
    let row = own.image * room;
    let list = list_start(own.image, room);
    let length = min(ranked_word(list + room), room);
    let tile = args.round.decided + own.number;
    let place = tile * WORKGROUP_SIZE + thread;
    if place == 0u {
        survivors[list + room] = Survivor(length, 0u);
    }
    if tile * WORKGROUP_SIZE >= length {
        return;
    }
    let candidate = candidates[row + min(place, length - 1u)];
    let bounds = bounds_of(candidate);
    let matrix_start = locate(own.image, 0u, 0u).x;
    var is_open = place < length && (args.round.decided == 0u || survivors[list + place].place != NOTHING);
    // Of the groups that share this tile, only that of its first candidate can have started in an earlier one.
    let first = home_at(row + tile * WORKGROUP_SIZE) + args.round.decided;
    for (var other = first; other < min(first + args.steps, tile + 1u); other++) {
        stage_suppressor(thread, row + min(other * WORKGROUP_SIZE + thread, length - 1u), true);
        if is_open {
            let count = select(WORKGROUP_SIZE, thread, other == tile);
            is_open = !mask_has_any(suppressors_of(candidate, bounds, matrix_start, count, true));
        }
    }
    if place < length {
        survivors[list + place] = Survivor(select(NOTHING, place, is_open), select(NOTHING, candidate.rank, is_open));
    }
}
