// Generated: mul, sum (u32, u32) -> u64, flat 1D grid

const OPERANDS = 3u;

const SCALAR_VEC4S = 1u;

const TERM_WIDTH = 4u;

const RESULT_WIDTH = 1u;

const TERM_AXES = 1u;

const AXES = 2u;

const IS_COOPERATIVE = true;

const ARE_COMPACT = true;

const IS_SPLIT = false;

const IS_PHASED = false;

const SHARED_WORDS = 1024u;

const TRAITS0 = Traits(true, false, false, 0u);

@group(0) @binding(1) var<storage, read_write> buffer0: array<u32>;

@group(0) @binding(2) var<storage, read> buffer1: array<vec4u>;

fn buffer1_unit(index: u32) -> vec4u { return buffer1[min(index, arrayLength(&buffer1) - 1u)]; }

@group(0) @binding(3) var<storage, read> buffer2: array<vec4u>;

fn buffer2_unit(index: u32) -> vec4u { return buffer2[min(index, arrayLength(&buffer2) - 1u)]; }

fn store0(at: u32, value: vec2u) { buffer0[at * 2u] = value.x; buffer0[at * 2u + 1u] = value.y; }

fn load_vector1(offsets0: vec4u) -> array<u32, 4> {
    let at1 = offsets0[1];
    // Load.
    let part1_0 = buffer1_unit(at1 / 4u + 0u);
    return array(part1_0.x, part1_0.y, part1_0.z, part1_0.w);
}

fn load_vector2(offsets0: vec4u) -> array<u32, 4> {
    let at2 = offsets0[2];
    // Load.
    let part2_0 = buffer2_unit(at2 / 4u + 0u);
    return array(part2_0.x, part2_0.y, part2_0.z, part2_0.w);
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    if is_spare_group(group) { return; }
    let assignment = assignment_of(group, thread);
    let slot = slot_position(assignment.first_slot + assignment.row_group);
    let leads = leads_a_slot(assignment, thread);
    let cells = merge_cells_of(assignment, thread);
    if leads {
        integer_sum_collect(cells, TRAITS0);
    }
    let starts0 = locate_slot(slot, 0u);
    var running0_0 = integer_sum_start(TRAITS0);
     {
        for (var number = assignment.first; number < assignment.end; number += 2u * params.args.row_group_size) {
            let vector0 = vector_position(assignment, number + 0u * params.args.row_group_size, starts0);
            let offsets0_0 = locate_vector(starts0, vector0, 0u, vec4u(0u, 1u, 1u, 0u));
            let vector1 = vector_position(assignment, number + 1u * params.args.row_group_size, starts0);
            let offsets1_0 = locate_vector(starts0, vector1, 0u, vec4u(0u, 1u, 1u, 0u));
            let loaded1_0 = load_vector1(offsets0_0);
            let loaded1_1 = load_vector1(offsets1_0);
            let loaded2_0 = load_vector2(offsets0_0);
            let loaded2_1 = load_vector2(offsets1_0);
            // Compute.
            let fast0 = loaded1_0[0];
            let fast1 = loaded1_0[1];
            let fast2 = loaded1_0[2];
            let fast3 = loaded1_0[3];
            let fast4 = loaded1_1[0];
            let fast5 = loaded1_1[1];
            let fast6 = loaded1_1[2];
            let fast7 = loaded1_1[3];
            let fast8 = loaded2_0[0];
            let fast9 = loaded2_0[1];
            let fast10 = loaded2_0[2];
            let fast11 = loaded2_0[3];
            let fast12 = loaded2_1[0];
            let fast13 = loaded2_1[1];
            let fast14 = loaded2_1[2];
            let fast15 = loaded2_1[3];
            let fast16 = u32_mul(fast0, fast8);
            let fast17 = u32_mul(fast1, fast9);
            let fast18 = u32_mul(fast2, fast10);
            let fast19 = u32_mul(fast3, fast11);
            let fast20 = u32_mul(fast4, fast12);
            let fast21 = u32_mul(fast5, fast13);
            let fast22 = u32_mul(fast6, fast14);
            let fast23 = u32_mul(fast7, fast15);
            let fast24 = u64_from_u32(fast16);
            let fast25 = u64_from_u32(fast17);
            let fast26 = u64_from_u32(fast18);
            let fast27 = u64_from_u32(fast19);
            let fast28 = u64_from_u32(fast20);
            let fast29 = u64_from_u32(fast21);
            let fast30 = u64_from_u32(fast22);
            let fast31 = u64_from_u32(fast23);
            // Take.
            var term0_0 = vec3u(fast24, 0u);
            var term0_1 = vec3u(fast25, 0u);
            var term0_2 = vec3u(fast26, 0u);
            var term0_3 = vec3u(fast27, 0u);
            var term0_4 = vec3u(fast28, 0u);
            var term0_5 = vec3u(fast29, 0u);
            var term0_6 = vec3u(fast30, 0u);
            var term0_7 = vec3u(fast31, 0u);
            if is_cut(vector0) | is_cut(vector1) {
                term0_0 = select(vec3u(vec2u(0u, 0u), 0u), term0_0, is_inside(vector0, 0u));
                term0_1 = select(vec3u(vec2u(0u, 0u), 0u), term0_1, is_inside(vector0, 0u));
                term0_2 = select(vec3u(vec2u(0u, 0u), 0u), term0_2, is_inside(vector0, 0u));
                term0_3 = select(vec3u(vec2u(0u, 0u), 0u), term0_3, is_inside(vector0, 0u));
                term0_4 = select(vec3u(vec2u(0u, 0u), 0u), term0_4, is_inside(vector1, 0u));
                term0_5 = select(vec3u(vec2u(0u, 0u), 0u), term0_5, is_inside(vector1, 0u));
                term0_6 = select(vec3u(vec2u(0u, 0u), 0u), term0_6, is_inside(vector1, 0u));
                term0_7 = select(vec3u(vec2u(0u, 0u), 0u), term0_7, is_inside(vector1, 0u));
            }
            running0_0 = integer_sum_take(running0_0, term0_0, TRAITS0);
            running0_0 = integer_sum_take(running0_0, term0_1, TRAITS0);
            running0_0 = integer_sum_take(running0_0, term0_2, TRAITS0);
            running0_0 = integer_sum_take(running0_0, term0_3, TRAITS0);
            running0_0 = integer_sum_take(running0_0, term0_4, TRAITS0);
            running0_0 = integer_sum_take(running0_0, term0_5, TRAITS0);
            running0_0 = integer_sum_take(running0_0, term0_6, TRAITS0);
            running0_0 = integer_sum_take(running0_0, term0_7, TRAITS0);
        }
    }
    workgroupBarrier();
    let destination0 = destination_of(assignment, thread, 0u);
    let destined0 = destination0.offsets;
     {
        let element = 0u;
        let is_result = element < destination0.elements;
        let first_part = (destined0 + (element) * element_strides(0u))[0];
        var bits0 = vec2u();
        var is_in_doubt0 = false;
        integer_sum_give(cells, integer_sum_flush(running0_0, TRAITS0), TRAITS0);
        workgroupBarrier();
        if leads {
            let merged = integer_sum_collect(cells, TRAITS0);
            bits0 = integer_sum_finalise(merged, TRAITS0);
        }
        if is_result {
            let slow3 = bits0;
            store0((destined0 + (element) * element_strides(0u))[0], slow3);
        }
    }
}

struct Arguments {
    term_axes: u32,
    // The number of vectors for one slot: in all, along the first reduced axis, and in each part.
    vectors: u32,
    vectors_in_row: u32,
    vectors_in_part: u32,
    parts: u32,
    // The number of slots: in all, and along the first kept axis.
    slots: u32,
    slots_in_row: u32,
    row_group_size: u32,
    row_groups_per_workgroup: u32,
    workgroups_in_part: u32,
    // 2^INVERSE_BITS over the number of threads that lie side by side, rounded up.
    line_inverse: u32,
    // The high word of every term's place among its result's terms.
    place_high: u32,
    // 1 if the partial results already hold the accumulators of earlier dispatches.
    continues: u32,
    // The partial results that there are to merge for each result.
    merged_parts: u32,
    // For a mean: the number of terms, and 1 over it as a `Real64`.
    count_low: u32,
    count_high: u32,
    inverse_low: u32,
    inverse_high: u32,
    inverse_exponent: u32,
    // The expression's scalars, in two words each.
    scalars: array<vec4u, SCALAR_VEC4S>,
}

// A folded grid may have workgroups to spare.
fn is_spare_group(group: vec3u) -> bool {
    return group_number(group) >= params.args.parts * params.args.workgroups_in_part;
}

fn assignment_of(group: vec3u, thread: u32) -> Assignment {
    var assignment = Assignment(0u, group_number(group), thread, 0u, 0u, 0u);
    if IS_SPLIT {
        assignment.part = divide(group_number(group), params.args.workgroups_in_part);
    }
    assignment.first_slot =
        (group_number(group) - assignment.part * params.args.workgroups_in_part) * params.args.row_groups_per_workgroup;
    if IS_COOPERATIVE {
        let width = select(params.args.row_groups_per_workgroup, params.args.row_group_size, ARE_COMPACT);
        let line = (thread * params.args.line_inverse) >> INVERSE_BITS;
        assignment.row_group = select(thread - line * width, line, ARE_COMPACT);
        assignment.thread_in_row_group = select(line, thread - line * width, ARE_COMPACT);
    }
    assignment.first = assignment.part * params.args.vectors_in_part + assignment.thread_in_row_group;
    if is_in_row_group(assignment) && assignment.first_slot + assignment.row_group < params.args.slots {
        assignment.end = min((assignment.part + 1u) * params.args.vectors_in_part, params.args.vectors);
    }
    return assignment;
}

// Row groups need not fill a workgroup, so a thread may be in none.
fn is_in_row_group(assignment: Assignment) -> bool {
    return assignment.row_group < params.args.row_groups_per_workgroup &&
        assignment.thread_in_row_group < params.args.row_group_size;
}

// Whether the thread leads a row group that has a slot. See `merging.wgsl`.
fn leads_a_slot(assignment: Assignment, thread: u32) -> bool {
    return thread < params.args.row_groups_per_workgroup && assignment.first_slot + thread < params.args.slots;
}

// The slot of the row group that a thread leads. It has no elements if there is none.
struct Destination {
    // Four operands' offsets there.
    offsets: vec4u,
    elements: u32,
}

fn destination_of(assignment: Assignment, thread: u32, vec4_index: u32) -> Destination {
    if leads_a_slot(assignment, thread) {
        let slot = slot_position(assignment.first_slot + thread);
        return Destination(locate_slot(slot, vec4_index), slot.end);
    }
    return Destination();
}

const WORKGROUP_SIZE = 256u;

const MOST_AXES = 17u;

const INVERSE_BITS = 16u;

const MERGING_CELLS = 128u;

// Each row of the tables below has a word for each operand, and then one more, in this many vec4u.
const OPERAND_VEC4S = OPERANDS / 4u + 1u;

struct Params {
    args: Arguments,
    // Always 0, which no compiler can know. See `seal` and `divide`.
    @align(16) zero: u32,
    // The number of axes in use.
    rank: u32,
    // The number of workgroups along the grid's x axis.
    grid_width: u32,
    // Another 0, which hides a loop's count so that it is not unrolled. Mesa may compile a kernel again for the value
    // of a uniform that bounds a loop. If that were `zero`, every seal would go with it.
    loop_zero: u32,
    // The bits of three f32 that no compiler can know either. Made from `zero`, the last two would show their signs,
    // and fast math moves a negation to where it changes the sign of a zero.
    one: u32,
    minus_one: u32,
    minus_zero: u32,
    // Where each operand's first element lies in its binding.
    starts: array<vec4u, OPERAND_VEC4S>,
    // For each axis, each operand's stride, and then the extent.
    axes: array<vec4u, MOST_AXES * OPERAND_VEC4S>,
}

@group(0) @binding(0) var<uniform> params: Params;

const SIGN = 0x80000000u;

// Every integer division goes through these, unless it is by a constant power of two. Before macOS 26.6, Apple's
// compiler gets some wrong when it knows the dividend's value or range, and a zero that it cannot see hides both.
fn divide(a: u32, b: u32) -> u32 { return (a + params.zero) / b; }

fn wide_below(a: vec2u, b: vec2u) -> bool {
    return (a.y < b.y) | ((a.y == b.y) & (a.x < b.x));
}

// The count is taken modulo 64, here and in `wide_right`.
fn wide_left(a: vec2u, count: u32) -> vec2u {
    let shift = count & 31u;
    let moved = vec2u(a.x << shift, (a.y << shift) | ((a.x >> 1u) >> (31u - shift)));
    return select(moved, vec2u(0u, moved.x), (count & 32u) != 0u);
}

fn wide_right(a: vec2u, count: u32) -> vec2u {
    let shift = count & 31u;
    let moved = vec2u((a.x >> shift) + (a.y << 1u) * (SIGN >> shift), a.y >> shift);
    return select(moved, vec2u(moved.y, 0u), (count & 32u) != 0u);
}

fn wide_increment(a: vec2u, by: u32) -> vec2u {
    return u64_add(a, vec2u(by, 0u));
}

fn u128_add_wide(a: vec4u, b: vec2u) -> vec4u {
    let low = u64_add(a.xy, b);
    return vec4u(low, wide_increment(a.zw, u32(wide_below(low, b))));
}

fn u32_mul(a: u32, b: u32) -> u32 { return a * b; }

fn i32_shr(a: u32, count: u32) -> u32 { return u32(i32(a) >> min(count, 31u)); }

fn u64_add(a: vec2u, b: vec2u) -> vec2u {
    let low = a.x + b.x;
    return vec2u(low, a.y + b.y + u32(low < a.x));
}

fn u64_from_u32(a: u32) -> vec2u { return vec2u(a, 0u); }

fn u64_from_i32(a: u32) -> vec2u { return vec2u(a, i32_shr(a, 31u)); }

fn extent(axis: u32) -> u32 {
    return params.axes[axis * OPERAND_VEC4S + OPERANDS / 4u][OPERANDS % 4u];
}

fn strides(axis: u32, vec4_index: u32) -> vec4u {
    return params.axes[axis * OPERAND_VEC4S + vec4_index];
}

// Moves four operands' offsets by an index that counts through the axes from `first_axis` to just before `end_axis`.
fn advance(start: vec4u, index: u32, first_axis: u32, end_axis: u32, vec4_index: u32) -> vec4u {
    var offsets = start;
    var rest = index;
    // The test spares low ranks the guard that wgpu adds to every loop.
    if first_axis + 1u < end_axis {
        for (var axis = first_axis; axis + 1u < end_axis; axis++) {
            let outer = divide(rest, extent(axis));
            offsets += (rest - outer * extent(axis)) * strides(axis, vec4_index);
            rest = outer;
        }
    }
    return offsets + rest * strides(end_axis - 1u, vec4_index);
}

// A 1D grid is folded over a second axis when it passes the device's limit.
fn group_number(group: vec3u) -> u32 {
    return group.y * params.grid_width + group.x;
}

fn term_axis_count() -> u32 {
    return select(TERM_AXES, params.args.term_axes, TERM_AXES == 0u);
}

fn axis_count() -> u32 {
    return select(AXES, params.rank, AXES == 0u);
}

// The share of a reduction that one thread does.
struct Assignment {
    part: u32,
    // The slot of the first row group in the thread's workgroup.
    first_slot: u32,
    row_group: u32,
    thread_in_row_group: u32,
    // The thread takes every `row_group_size`th vector from `first` up to `end`.
    first: u32,
    end: u32,
}

// Where a vector lies among the reduced axes, or a slot among the kept ones.
struct Position {
    // The index of element 0 along the first of those axes. It wraps below zero if the row starts inside the vector.
    place: u32,
    // An index that counts through the other axes.
    row: u32,
    // The elements from `begin` that are numbered below `end` lie inside the tensor.
    begin: u32,
    end: u32,
}

// A vector past a thread's last has no elements. It lies on the part's last vector, so loading it costs nothing more.
// `starts` has the offsets of the slot's first term.
fn vector_position(assignment: Assignment, number: u32, starts: vec4u) -> Position {
    let loaded = min(number, assignment.end - 1u);
    var row = 0u;
    if TERM_AXES != 1u {
        row = divide(loaded, params.args.vectors_in_row);
    }
    let in_row = loaded - row * params.args.vectors_in_row;
    var phase = 0u;
    if IS_PHASED {
        phase = locate_vector(starts, Position(0u, row, 0u, 0u), 0u, vec4u(1u)).x % TERM_WIDTH;
    }
    let place = in_row * TERM_WIDTH - phase;
    // Rows with a low phase need one vector fewer than others.
    let is_used = number < assignment.end && (!IS_PHASED || i32(place) < i32(extent(0u)));
    return Position(place, row, select(0u, phase, in_row == 0u), select(0u, extent(0u) - place, is_used));
}

fn is_inside(position: Position, element: u32) -> bool {
    return (element >= position.begin) & (element < position.end);
}

fn is_cut(vector: Position) -> bool {
    return (vector.begin != 0u) | (vector.end < TERM_WIDTH);
}

fn slot_position(slot: u32) -> Position {
    if term_axis_count() == axis_count() {
        return Position(0u, 0u, 0u, 1u);
    }
    var row = 0u;
    if term_axis_count() + 1u < axis_count() {
        row = divide(slot, params.args.slots_in_row);
    }
    let place = (slot - row * params.args.slots_in_row) * RESULT_WIDTH;
    return Position(place, row, 0u, extent(term_axis_count()) - place);
}

// Four operands' offsets at a slot's first term.
fn locate_slot(slot: Position, vec4_index: u32) -> vec4u {
    let axis = term_axis_count();
    if axis == axis_count() {
        return params.starts[vec4_index];
    }
    let in_row = params.starts[vec4_index] + slot.place * strides(axis, vec4_index);
    return in_row + advance(vec4u(), slot.row, axis + 1u, axis_count(), vec4_index);
}

// `moves` is 0 for an operand that is the same for all of a result's terms, so that a compiler can load it once.
fn locate_vector(starts: vec4u, vector: Position, vec4_index: u32, moves: vec4u) -> vec4u {
    let in_row = starts + moves * vector.place * strides(0u, vec4_index);
    if TERM_AXES == 1u {
        return in_row;
    }
    return in_row + moves * advance(vec4u(), vector.row, 1u, term_axis_count(), vec4_index);
}

// Four operands' strides from one element of a vector to the next.
fn element_strides(vec4_index: u32) -> vec4u {
    return strides(select(0u, term_axis_count(), RESULT_WIDTH > 1u), vec4_index);
}

var<workgroup> shared_words: array<atomic<u32>, SHARED_WORDS>;

struct MergeCells {
    // The cell of the thread's row group, and that of the one which it leads.
    own: u32,
    led: u32,
    is_member: bool,
}

// The remainders change no cell that is used. They show a compiler that it needs no bounds checks.
fn merge_cells_of(assignment: Assignment, thread: u32) -> MergeCells {
    return MergeCells(assignment.row_group % MERGING_CELLS, thread % MERGING_CELLS, is_in_row_group(assignment));
}

fn give_sum(cells: MergeCells, word: u32, value: u32) {
    atomicAdd(&shared_words[word * MERGING_CELLS + cells.own], select(0u, value, cells.is_member));
}

fn collect_word(cells: MergeCells, word: u32) -> u32 {
    return atomicExchange(&shared_words[word * MERGING_CELLS + cells.led], 0u);
}

// A u64 takes three words, of 24, 24 and 16 bits, which have room for the carries of a whole workgroup.
fn give_wide_sum(cells: MergeCells, first_word: u32, value: vec2u) {
    give_sum(cells, first_word, value.x & 0xffffffu);
    give_sum(cells, first_word + 1u, wide_right(value, 24u).x & 0xffffffu);
    give_sum(cells, first_word + 2u, value.y >> 16u);
}

fn collect_wide_sum(cells: MergeCells, first_word: u32) -> vec4u {
    let middle = wide_left(vec2u(collect_word(cells, first_word + 1u), 0u), 24u);
    let high = collect_word(cells, first_word + 2u);
    return u128_add_wide(vec4u(collect_word(cells, first_word), high << 16u, high >> 16u, 0u), middle);
}

// The properties of a reduction's types and operation. A `Traits` is always a compile-time constant.
struct Traits {
    // Whether a value has two words.
    is_wide: bool,
    is_mean: bool,
    // Whether the terms are integers that can be negative.
    is_signed: bool,
    // The significant bits of the terms' type if that is a float, and otherwise 0.
    significant_bits: u32,
}

struct IntegerSumRunning {
    sum: vec2u,
}

struct IntegerSumAccumulator {
    sum: vec2u,
}

fn integer_sum_start(traits: Traits) -> IntegerSumRunning {
    return IntegerSumRunning();
}

fn integer_sum_take(running: IntegerSumRunning, term: vec3u, traits: Traits) -> IntegerSumRunning {
    if traits.is_wide {
        return IntegerSumRunning(u64_add(running.sum, term.xy));
    }
    return IntegerSumRunning(vec2u(running.sum.x + term.x, 0u));
}

fn integer_sum_flush(running: IntegerSumRunning, traits: Traits) -> IntegerSumAccumulator {
    return IntegerSumAccumulator(select(u64_from_i32(running.sum.x), running.sum, traits.is_wide));
}

fn integer_sum_give(cells: MergeCells, own: IntegerSumAccumulator, traits: Traits) {
    give_wide_sum(cells, 0u, own.sum);
}

fn integer_sum_collect(cells: MergeCells, traits: Traits) -> IntegerSumAccumulator {
    return IntegerSumAccumulator(collect_wide_sum(cells, 0u).xy);
}

fn integer_sum_finalise(accumulator: IntegerSumAccumulator, traits: Traits) -> vec2u {
    return accumulator.sum;
}
