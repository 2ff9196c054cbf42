// One round of the greedy choice. A workgroup takes a group, and goes through its next `steps` tiles in order. Each
// tile is compared with the survivors so far, except those that `nms_suppress` has dealt with, and then with itself.

// Whether a box would suppress another, if the caller gave overlaps instead of boxes.
@group(0) @binding(1) var<storage, read> matrix: array<u32>;
@group(0) @binding(2) var<storage, read> candidates: array<Candidate>;
// The words of lists of `Survivor`, and of `Progress`. A group's survivors start at the place of its first candidate.
//
// Threads read back what others have written. naga does not mark such a buffer as coherent (wgpu#9221), so a plain load
// could come from a stale cache, even after `storageBarrier`.
@group(0) @binding(3) var<storage, read_write> survivors: array<atomic<u32>>;
@group(0) @binding(4) var<storage, read_write> progress: array<atomic<u32>>;

const OPERANDS = 1u;

struct Arguments {
    // The tiles of each group that this round decides.
    steps: u32,
    // 1 if `nms_suppress` runs between rounds.
    has_suppression_pass: u32,
    @align(16) tiles: NmsTiles,
    @align(16) round: NmsRound,
    @align(16) criterion: NmsCriterion,
}

// Bools are bytes.
fn load_matrix_bool(at: u32) -> u32 { return bool_wrap(matrix[at / 4u] >> (at % 4u * 8u)); }

// A bit for each candidate of the tile that survives, as far as is known, and whether any has just changed.
var<workgroup> kept_mask: array<atomic<u32>, 8>;
var<workgroup> has_changed: atomic<u32>;

fn four_kept_words(first: u32) -> vec4u {
    return vec4u(
        atomicLoad(&kept_mask[first]), atomicLoad(&kept_mask[first + 1u]),
        atomicLoad(&kept_mask[first + 2u]), atomicLoad(&kept_mask[first + 3u]),
    );
}

fn kept_among(mask: TileMask) -> TileMask {
    return TileMask(mask.low & four_kept_words(0u), mask.high & four_kept_words(4u));
}

fn count_kept_before(thread: u32) -> u32 {
    let before = kept_among(TileMask(places_below(thread), places_below(max(thread, 128u) - 128u)));
    let counts = countOneBits(before.low) + countOneBits(before.high);
    return counts.x + counts.y + counts.z + counts.w;
}

// The greedy choice within a tile, given the earlier candidates that would suppress each open candidate: one that no
// survivor of an earlier tile has suppressed.
//
// All threads repeat one rule until nothing changes: a candidate is kept unless one of its suppressors is. The first
// candidate is right at once, and any other as soon as those before it are, so the only state that can last is the
// greedy one. That takes a handful of iterations, and at worst two for each survivor.
fn survives(thread: u32, is_open: bool, suppressors: TileMask) -> bool {
    if thread < 8u {
        // Samsung's Xclipse gets an `atomicStore` to workgroup memory wrong.
        atomicExchange(&kept_mask[thread], 0u);
        atomicExchange(&has_changed, 0u);
    }
    workgroupBarrier();
    var is_kept = false;
    loop {
        if is_kept != (is_open & !mask_has_any(kept_among(suppressors))) {
            is_kept = !is_kept;
            atomicXor(&kept_mask[thread / 32u], 1u << (thread % 32u));
            atomicOr(&has_changed, 1u);
        }
        workgroupBarrier();
        var changed = 0u;
        if thread == 0u {
            changed = atomicExchange(&has_changed, 0u);
        }
        if broadcast_from_first(thread, changed) == 0u {
            break;
        }
    }
    return is_kept;
}

// The place of a group's first candidate. The last label of an earlier group may extend into this group's home.
fn group_start(row: u32, home: u32) -> u32 {
    var low = home * WORKGROUP_SIZE;
    var high = select(low, min(low + WORKGROUP_SIZE, params.args.round.room), home_at(row + low) < home);
    while low < high {
        let guess = (low + high) / 2u;
        let is_foreign = home_at(row + guess) < home;
        low = select(low, guess + 1u, is_foreign);
        high = select(guess, high, is_foreign);
    }
    return low;
}

// Whether a tile has any of a group's candidates.
fn is_in_group(row: u32, tile: u32, home: u32, start: u32) -> bool {
    let first = max(tile * WORKGROUP_SIZE, start);
    return first < min((tile + 1u) * WORKGROUP_SIZE, params.args.round.room) && home_at(row + first) == home;
}

fn store_survivor(at: u32, survivor: Survivor) {
    atomicStore(&survivors[2u * at], survivor.place);
    atomicStore(&survivors[2u * at + 1u], survivor.rank);
}

// Decides which candidates of one tile survive, and gives the new end of the survivors. The tile is compared with the
// survivors from `so_far.newest` to `so_far.end`.
fn decide_tile(thread: u32, image: u32, tile: u32, home: u32, so_far: Progress) -> u32 {
    let room = params.args.round.room;
    let list = list_start(image, room);
    let place = tile * WORKGROUP_SIZE + thread;
    let own = image * room + min(place, room - 1u);
    let candidate = candidates[own];
    let bounds = bounds_of(candidate);
    let matrix_start = locate(image, 0u, 0u).x;
    var is_open = (place < room) & (candidate.index != NOTHING) & (home_at(own) == home);
    var suppressors = TileMask();
    // The last iteration compares the tile with itself, so that one copy of the comparison serves both.
    for (var first = so_far.newest; first < so_far.end + WORKGROUP_SIZE; first += WORKGROUP_SIZE) {
        let is_own_tile = first >= so_far.end;
        var suppressor = own;
        if !is_own_tile {
            suppressor = image * room + atomicLoad(&survivors[2u * (list + min(first + thread, so_far.end - 1u))]);
        }
        stage_suppressor(thread, suppressor, is_open | !is_own_tile);
        if is_open {
            let count = select(min(so_far.end - first, WORKGROUP_SIZE), thread, is_own_tile);
            suppressors = suppressors_of(candidate, bounds, matrix_start, count, !is_own_tile);
            is_open = is_own_tile | !mask_has_any(suppressors);
        }
    }
    let most = so_far.start + params.args.round.most_kept;
    let is_kept = survives(thread, is_open, suppressors);
    let kept_at = so_far.end + count_kept_before(thread);
    if is_kept & (kept_at < most) {
        store_survivor(list + kept_at, Survivor(place, candidate.rank));
    }
    storageBarrier();
    return broadcast_from_first(thread, min(so_far.end + count_kept_before(WORKGROUP_SIZE), most));
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let args = params.args;
    let own = tile_of(group);
    if own.is_spare {
        return;
    }
    let row = own.image * args.round.room;
    let home = unfinished_home(row, own.number);
    if home == NOTHING {
        return;
    }
    let record = 3u * (own.image * args.round.groups + home);
    let start = group_start(row, home);
    var tile = home + args.round.decided;
    let kept_before = select(start, atomicLoad(&progress[record + 2u]), args.round.decided != 0u);
    var end = broadcast_from_first(thread, kept_before);
    let newest = select(start, end, args.has_suppression_pass != 0u);
    let end_tile = tile + args.steps;
    while tile < end_tile && end - start < args.round.most_kept && is_in_group(row, tile, home, start) {
        end = decide_tile(thread, own.image, tile, home, Progress(start, newest, end));
        tile++;
    }
    if thread == 0u {
        atomicStore(&progress[record], start);
        atomicStore(&progress[record + 1u], newest);
        atomicStore(&progress[record + 2u], end);
        if args.round.is_grouped == 0u {
            store_survivor(list_start(own.image, args.round.room) + args.round.room, Survivor(end, 0u));
        }
    }
}
