// The suppression pass, which runs between two rounds of `nms_decide`. It drops each later candidate that a new
// survivor of its group suppresses. A workgroup takes a tile, so this part of the work has the whole device.

@group(0) @binding(1) var<storage, read> matrix: array<u32>;
@group(0) @binding(2) var<storage, read_write> candidates: array<Candidate>;
@group(0) @binding(3) var<storage, read> survivors: array<Survivor>;
@group(0) @binding(4) var<storage, read> progress: array<Progress>;

const OPERANDS = 1u;

struct Arguments {
    first_workgroup: u32,
    end_workgroup: u32,
    @align(16) round: NmsRound,
    @align(16) criterion: NmsCriterion,
}

fn load_matrix_bool(at: u32) -> u32 { return bool_wrap(matrix[at / 4u] >> (at % 4u * 8u)); }

@compute @workgroup_size(WORKGROUP_SIZE)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let args = params.args;
    let number = args.first_workgroup + group_number(group);
    if number >= args.end_workgroup {
        return;
    }
    let tile = tile_to_suppress(number);
    let home = broadcast_from_first(thread, suppressing_group(tile));
    if home == NOTHING {
        return;
    }
    let so_far = progress[tile.x * args.round.groups + home];
    let row = tile.x * args.round.room;
    let place = tile.y * WORKGROUP_SIZE + thread;
    let own = row + min(place, args.round.room - 1u);
    var candidate = Candidate();
    var is_open = false;
    if place < args.round.room {
        candidate = candidates[own];
        is_open = (candidate.index != NOTHING) & (home_at(own) == home);
    }
    let bounds = bounds_of(candidate);
    let matrix_start = locate(tile.x, 0u, 0u).x;
    let list = list_start(tile.x, args.round.room);
    for (var first = so_far.newest; first < so_far.end; first += WORKGROUP_SIZE) {
        stage_suppressor(thread, row + survivors[list + min(first + thread, so_far.end - 1u)].place, true);
        let count = min(so_far.end - first, WORKGROUP_SIZE);
        if is_open && mask_has_any(suppressors_of(candidate, bounds, matrix_start, count, true)) {
            is_open = false;
            candidates[own].index = NOTHING;
        }
    }
}
