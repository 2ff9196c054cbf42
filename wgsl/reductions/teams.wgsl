// How a reduction's threads are laid over its terms. `src/plan/teams.rs` draws the patterns and chooses the numbers.
//
// The axes below `term_axes` are reduced, and the others kept. A run is TERM_LANES neighbours along the first reduced
// axis, and a slot is RESULT_LANES neighbours along the first kept one; at least one of the two is 1. The `sharers`
// threads of a team take turns at the runs of one slot. Too many runs for one team are cut into parts.
//
// The glue declares those two constants, and IS_ONE_ROW for a single reduced axis, and HAS_SHARERS for teams of more
// than one thread. Its `Tally` and `merge` stand for those of the files in `tallies` that the kernel uses.

struct Arguments {
    term_axes: u32,
    // For one slot: in all, along the first reduced axis, and in each part.
    runs: u32,
    runs_in_row: u32,
    runs_in_part: u32,
    parts: u32,
    // In all, and along the first kept axis.
    slots: u32,
    slots_in_row: u32,
    sharers: u32,
    teams_in_group: u32,
    groups_in_part: u32,
    // 1 if a team's threads are neighbours, and 0 if the same thread of each team are.
    teams_are_compact: u32,
    // The high word of every term's place among its result's terms.
    place_high: u32,
    // 1 if the records hold the tallies of earlier dispatches.
    continues: u32,
    // For a mean: the number of terms, and 1 over it as a `Real64`.
    count_low: u32,
    count_high: u32,
    inverse_low: u32,
    inverse_high: u32,
    inverse_exponent: u32,
    // Two words for each.
    scalars: array<vec4u, SCALAR_VECTORS>,
}

// A thread's place in the work.
struct Seat {
    part: u32,
    // Of its workgroup's first team.
    first_slot: u32,
    team: u32,
    sharer: u32,
    // It takes every `sharers`th run from `first` up to `end`.
    first: u32,
    end: u32,
}

// A folded grid may have workgroups to spare.
fn is_spare_group(group: vec3u) -> bool {
    return group_number(group) >= params.args.parts * params.args.groups_in_part;
}

fn seat_of(group: vec3u, thread: u32) -> Seat {
    var seat = Seat(0u, group_number(group), thread, 0u, 0u, 0u);
    if params.args.parts > 1u {
        seat.part = divide(group_number(group), params.args.groups_in_part);
    }
    seat.first_slot = (group_number(group) - seat.part * params.args.groups_in_part) * params.args.teams_in_group;
    if HAS_SHARERS {
        let is_compact = params.args.teams_are_compact != 0u;
        let width = select(params.args.teams_in_group, params.args.sharers, is_compact);
        let line = divide(thread, width);
        seat.team = select(thread - line * width, line, is_compact);
        seat.sharer = select(line, thread - line * width, is_compact);
    }
    seat.first = seat.part * params.args.runs_in_part + seat.sharer;
    if is_in_team(seat) && seat.first_slot + seat.team < params.args.slots {
        seat.end = min((seat.part + 1u) * params.args.runs_in_part, params.args.runs);
    }
    return seat;
}

// Teams need not fill a workgroup.
fn is_in_team(seat: Seat) -> bool {
    return seat.team < params.args.teams_in_group && seat.sharer < params.args.sharers;
}

// Where a run or a slot lies among the reduced or the kept axes.
struct Spot {
    // Of lane 0, along the first of those axes.
    place: u32,
    // Counts through the others.
    row: u32,
    // The lanes below this lie inside the tensor.
    lanes: u32,
}

// A run past a thread's last has no lanes. It lies on the part's last run, so that loading it costs nothing more.
fn run_spot(seat: Seat, number: u32) -> Spot {
    let loaded = min(number, seat.end - 1u);
    var row = 0u;
    if !IS_ONE_ROW {
        row = divide(loaded, params.args.runs_in_row);
    }
    let place = (loaded - row * params.args.runs_in_row) * TERM_LANES;
    return Spot(place, row, select(0u, extent(0u) - place, number < seat.end));
}

fn slot_spot(slot: u32) -> Spot {
    if params.args.term_axes == params.rank {
        return Spot(0u, 0u, 1u);
    }
    var row = 0u;
    if params.args.term_axes + 1u < params.rank {
        row = divide(slot, params.args.slots_in_row);
    }
    let place = (slot - row * params.args.slots_in_row) * RESULT_LANES;
    return Spot(place, row, extent(params.args.term_axes) - place);
}

// Four operands' offsets at a slot's first term.
fn locate_slot(slot: Spot, vector: u32) -> vec4u {
    let axis = params.args.term_axes;
    if axis == params.rank {
        return params.starts[vector];
    }
    let in_row = params.starts[vector] + slot.place * strides(axis, vector);
    return in_row + advance(vec4u(), slot.row, axis + 1u, params.rank, vector);
}

// `moves` is 0 for an operand that is the same for all of a result's terms, so that a compiler can load it once.
fn locate_run(starts: vec4u, run: Spot, vector: u32, moves: vec4u) -> vec4u {
    let in_row = starts + moves * run.place * strides(0u, vector);
    if IS_ONE_ROW {
        return in_row;
    }
    return in_row + moves * advance(vec4u(), run.row, 1u, params.args.term_axes, vector);
}

// From one lane to the next.
fn lane_strides(vector: u32) -> vec4u {
    return strides(select(0u, params.args.term_axes, RESULT_LANES > 1u), vector);
}

fn term_inside(term: vec3u, lane: u32, run: Spot) -> vec3u {
    return select(vec3u(), term, lane < run.lanes);
}

var<workgroup> shared_tallies: array<Tally, WORKGROUP_SIZE>;

// Gives thread number t the tally of team t. The upper half of the sharers is merged into the lower until one is left.
// The teams lie side by side, so that the threads that still have work are neighbours.
fn merge_teams(seat: Seat, thread: u32, own: Tally) -> Tally {
    let teams = params.args.teams_in_group;
    if is_in_team(seat) {
        shared_tallies[seat.sharer * teams + seat.team] = own;
    }
    var merged = own;
    for (var left = params.args.sharers; left > 1u; left -= left / 2u) {
        workgroupBarrier();
        if thread < left / 2u * teams {
            merged = merge(shared_tallies[thread], shared_tallies[thread + (left - left / 2u) * teams]);
            shared_tallies[thread] = merged;
        }
    }
    return merged;
}

// Gives every thread its team's tally. Every thread of a workgroup must call it.
fn team_tally(seat: Seat, thread: u32, own: Tally) -> Tally {
    if !HAS_SHARERS {
        return own;
    }
    merge_teams(seat, thread, own);
    workgroupBarrier();
    let tally = shared_tallies[seat.team];
    workgroupBarrier();
    return tally;
}

// Where a thread delivers the tallies that `merge_teams` gives it.
struct Outlet {
    at: u32,
    lanes: u32,
}

fn outlet_of(seat: Seat, thread: u32) -> Outlet {
    if thread < params.args.teams_in_group && seat.first_slot + thread < params.args.slots {
        let slot = slot_spot(seat.first_slot + thread);
        return Outlet(locate_slot(slot, 0u).x + seat.part, slot.lanes);
    }
    return Outlet();
}

// Every thread of a workgroup must call it. The glue's `deliver` stores a result or a record.
fn finish(seat: Seat, thread: u32, outlet: Outlet, lane: u32, own: Tally) {
    var tally = own;
    if HAS_SHARERS {
        // The lane before may still be reading.
        if lane > 0u {
            workgroupBarrier();
        }
        tally = merge_teams(seat, thread, own);
    }
    if lane < outlet.lanes {
        deliver(outlet.at + lane * lane_strides(0u).x, tally);
    }
}
