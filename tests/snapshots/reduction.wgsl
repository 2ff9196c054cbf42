// Generated: mul, sum (u32, u32) -> u64, flat 1D grid

const TERM_LANES = 4u;

const RESULT_LANES = 1u;

const HAS_SHARERS = true;

const IS_ONE_ROW = true;

struct Tally { integer_sum: IntegerSumTally }

fn merge(a: Tally, b: Tally) -> Tally { return Tally(integer_sum_merge(a.integer_sum, b.integer_sum)); }

const TRAITS0 = Traits(true, false, false, false);

fn settle0(running: IntegerSumRunning) -> Tally {
    var tally = Tally();
    tally.integer_sum = integer_sum_settle(running, TRAITS0);
    return tally;
}

fn conclude0(tally: Tally) -> vec2u { return integer_sum_conclude(tally.integer_sum, TRAITS0); }

@group(0) @binding(1) var<storage, read_write> results: array<u32>;

fn store(at: u32, value: vec2u) { results[at * 2u] = value.x; results[at * 2u + 1u] = value.y; }

fn deliver(at: u32, tally: Tally) { store(at, conclude0(tally)); }

const OPERANDS = 3u;

const SCALAR_VECTORS = 1u;

@group(0) @binding(2) var<storage, read> buffer1: array<vec4u>;

fn buffer1_unit(index: u32) -> vec4u { return buffer1[min(index, arrayLength(&buffer1) - 1u)]; }

@group(0) @binding(3) var<storage, read> buffer2: array<vec4u>;

fn buffer2_unit(index: u32) -> vec4u { return buffer2[min(index, arrayLength(&buffer2) - 1u)]; }

struct Loaded { input1_0: u32, input1_1: u32, input1_2: u32, input1_3: u32, input2_0: u32, input2_1: u32, input2_2: u32, input2_3: u32 }

fn load_run(offsets0: vec4u) -> Loaded {
    let at1 = offsets0[1];
    let at2 = offsets0[2];
    // Load.
    let part1_0 = buffer1_unit(at1 / 4u + 0u);
    let part2_0 = buffer2_unit(at2 / 4u + 0u);
    return Loaded(part1_0.x, part1_0.y, part1_0.z, part1_0.w, part2_0.x, part2_0.y, part2_0.z, part2_0.w);
}

struct Results1 { output0_0: vec2u }

fn compute1(input0_0: u32, input1_0: u32) -> Results1 {
    let value2_0 = u32_mul(input0_0, input1_0);
    let value3_0 = u64_from_u32(value2_0);
    return Results1(value3_0);
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    if is_spare_group(group) { return; }
    let seat = seat_of(group, thread);
    let slot = slot_spot(seat.first_slot + seat.team);
    let starts0 = locate_slot(slot, 0u);
    var running0_0 = integer_sum_start();
    for (var number = seat.first; number < seat.end; number += 2u * params.args.sharers) {
        let run0 = run_spot(seat, number + 0u * params.args.sharers);
        let offsets0_0 = locate_run(starts0, run0, 0u, vec4u(0u, 1u, 1u, 0u));
        let run1 = run_spot(seat, number + 1u * params.args.sharers);
        let offsets1_0 = locate_run(starts0, run1, 0u, vec4u(0u, 1u, 1u, 0u));
        let loaded0 = load_run(offsets0_0);
        let loaded1 = load_run(offsets1_0);
        // Compute.
        let results0 = compute1(loaded0.input1_0, loaded0.input2_0);
        let results1 = compute1(loaded0.input1_1, loaded0.input2_1);
        let results2 = compute1(loaded0.input1_2, loaded0.input2_2);
        let results3 = compute1(loaded0.input1_3, loaded0.input2_3);
        let results4 = compute1(loaded1.input1_0, loaded1.input2_0);
        let results5 = compute1(loaded1.input1_1, loaded1.input2_1);
        let results6 = compute1(loaded1.input1_2, loaded1.input2_2);
        let results7 = compute1(loaded1.input1_3, loaded1.input2_3);
        // Take.
        var term0 = vec3u(results0.output0_0, 0u);
        var term1 = vec3u(results1.output0_0, 0u);
        var term2 = vec3u(results2.output0_0, 0u);
        var term3 = vec3u(results3.output0_0, 0u);
        var term4 = vec3u(results4.output0_0, 0u);
        var term5 = vec3u(results5.output0_0, 0u);
        var term6 = vec3u(results6.output0_0, 0u);
        var term7 = vec3u(results7.output0_0, 0u);
        if (run0.lanes < TERM_LANES) | (run1.lanes < TERM_LANES) {
            term0 = term_inside(term0, 0u, run0);
            term1 = term_inside(term1, 1u, run0);
            term2 = term_inside(term2, 2u, run0);
            term3 = term_inside(term3, 3u, run0);
            term4 = term_inside(term4, 0u, run1);
            term5 = term_inside(term5, 1u, run1);
            term6 = term_inside(term6, 2u, run1);
            term7 = term_inside(term7, 3u, run1);
        }
        running0_0 = integer_sum_take_four(running0_0, FourTerms(term0, term1, term2, term3), TRAITS0);
        running0_0 = integer_sum_take_four(running0_0, FourTerms(term4, term5, term6, term7), TRAITS0);
    }
    let outlet = outlet_of(seat, thread);
    for (var lane = 0u; lane < RESULT_LANES; lane++) {
        finish(seat, thread, outlet, lane, settle0(running0_0));
    }
}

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

const WORKGROUP_SIZE = 256u;

const MOST_AXES = 17u;

// Each row of the tables below has a word for each operand, and then one more, in this many vec4u.
const OPERAND_VECTORS = OPERANDS / 4u + 1u;

struct Params {
    args: Arguments,
    // Always 0, which no compiler can know. See `hardware_seal` and `divide`.
    @align(16) zero: u32,
    // The axes in use.
    rank: u32,
    // The workgroups along the grid's x axis.
    grid_width: u32,
    // Another 0, which hides a loop's count so that it is not unrolled. Mesa may compile a kernel again for the value of
    // a uniform that bounds a loop. If that were `zero`, every seal would go with it.
    loop_zero: u32,
    // Where each operand's first element lies in its binding.
    starts: array<vec4u, OPERAND_VECTORS>,
    // For each axis, each operand's stride, and then the extent.
    axes: array<vec4u, MOST_AXES * OPERAND_VECTORS>,
}

@group(0) @binding(0) var<uniform> params: Params;

// Every integer division goes through these, unless it is by a constant power of two. Before macOS 26.6, Apple's
// compiler gets some wrong when it knows the dividend's value or range, and a zero that it cannot see hides both.
fn divide(a: u32, b: u32) -> u32 { return (a + params.zero) / b; }

fn u32_mul(a: u32, b: u32) -> u32 { return a * b; }

fn i32_shr(a: u32, count: u32) -> u32 { return u32(i32(a) >> min(count, 31u)); }

fn u64_add(a: vec2u, b: vec2u) -> vec2u {
    let low = a.x + b.x;
    return vec2u(low, a.y + b.y + u32(low < a.x));
}

fn u64_from_u32(a: u32) -> vec2u { return vec2u(a, 0u); }

fn u64_from_i32(a: u32) -> vec2u { return vec2u(a, i32_shr(a, 31u)); }

fn extent(axis: u32) -> u32 {
    return params.axes[axis * OPERAND_VECTORS + OPERANDS / 4u][OPERANDS % 4u];
}

fn strides(axis: u32, vector: u32) -> vec4u {
    return params.axes[axis * OPERAND_VECTORS + vector];
}

// Moves four operands' offsets by an index that counts through the axes from `first_axis` to just before `end_axis`.
fn advance(start: vec4u, index: u32, first_axis: u32, end_axis: u32, vector: u32) -> vec4u {
    var offsets = start;
    var rest = index;
    // The test spares low ranks the guard that wgpu adds to every loop.
    if first_axis + 1u < end_axis {
        for (var axis = first_axis; axis + 1u < end_axis; axis++) {
            let outer = divide(rest, extent(axis));
            offsets += (rest - outer * extent(axis)) * strides(axis, vector);
            rest = outer;
        }
    }
    return offsets + rest * strides(end_axis - 1u, vector);
}

// A 1D grid is folded over a second axis when it passes the device's limit.
fn group_number(group: vec3u) -> u32 {
    return group.y * params.grid_width + group.x;
}

// A term is a value of one or two words, and then its inverted place. All zeros change no tally.
struct FourTerms {
    a: vec3u,
    b: vec3u,
    c: vec3u,
    d: vec3u,
}

// Always a constant.
struct Traits {
    // Whether a value has two words.
    is_wide: bool,
    // Whether the result is a float of 16 bits.
    is_half: bool,
    is_mean: bool,
    // Whether the terms are integers that can be negative.
    is_signed: bool,
}

struct IntegerSumRunning {
    sum: vec2u,
}

struct IntegerSumTally {
    sum: vec2u,
}

fn integer_sum_start() -> IntegerSumRunning {
    return IntegerSumRunning();
}

fn integer_sum_take_four(running: IntegerSumRunning, terms: FourTerms, traits: Traits) -> IntegerSumRunning {
    if traits.is_wide {
        let sum = u64_add(u64_add(terms.a.xy, terms.b.xy), u64_add(terms.c.xy, terms.d.xy));
        return IntegerSumRunning(u64_add(running.sum, sum));
    }
    return IntegerSumRunning(vec2u(running.sum.x + terms.a.x + terms.b.x + terms.c.x + terms.d.x, 0u));
}

fn integer_sum_settle(running: IntegerSumRunning, traits: Traits) -> IntegerSumTally {
    return IntegerSumTally(select(u64_from_i32(running.sum.x), running.sum, traits.is_wide));
}

fn integer_sum_merge(a: IntegerSumTally, b: IntegerSumTally) -> IntegerSumTally {
    return IntegerSumTally(u64_add(a.sum, b.sum));
}

fn integer_sum_conclude(tally: IntegerSumTally, traits: Traits) -> vec2u {
    return tally.sum;
}
