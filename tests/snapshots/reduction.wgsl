// Generated: mul, sum (u32, u32) -> u64, flat 1D grid

const TERM_WIDTH = 4u;

const RESULT_WIDTH = 1u;

const IS_COOPERATIVE = true;

const IS_ONE_ROW = true;

struct Accumulator { integer_sum: IntegerSumAccumulator }

fn merge(a: Accumulator, b: Accumulator) -> Accumulator { return Accumulator(integer_sum_merge(a.integer_sum, b.integer_sum)); }

const TRAITS0 = Traits(true, false, false, false);

fn flush0(running: IntegerSumRunning) -> Accumulator {
    var accumulator = Accumulator();
    accumulator.integer_sum = integer_sum_flush(running, TRAITS0);
    return accumulator;
}

fn finalise0(accumulator: Accumulator) -> vec2u { return integer_sum_finalise(accumulator.integer_sum, TRAITS0); }

const OPERANDS = 3u;

const SCALAR_VEC4S = 1u;

@group(0) @binding(1) var<storage, read_write> buffer0: array<u32>;

@group(0) @binding(2) var<storage, read> buffer1: array<vec4u>;

fn buffer1_unit(index: u32) -> vec4u { return buffer1[min(index, arrayLength(&buffer1) - 1u)]; }

@group(0) @binding(3) var<storage, read> buffer2: array<vec4u>;

fn buffer2_unit(index: u32) -> vec4u { return buffer2[min(index, arrayLength(&buffer2) - 1u)]; }

struct Loaded { input0_0: u32, input0_1: u32, input0_2: u32, input0_3: u32, input1_0: u32, input1_1: u32, input1_2: u32, input1_3: u32 }

fn load_vector(offsets0: vec4u) -> Loaded {
    let at1 = offsets0[1];
    let at2 = offsets0[2];
    // Load.
    let part1_0 = buffer1_unit(at1 / 4u + 0u);
    let part2_0 = buffer2_unit(at2 / 4u + 0u);
    return Loaded(part1_0.x, part1_0.y, part1_0.z, part1_0.w, part2_0.x, part2_0.y, part2_0.z, part2_0.w);
}

fn store0(at: u32, value: vec2u) { buffer0[at * 2u] = value.x; buffer0[at * 2u + 1u] = value.y; }

@compute @workgroup_size(WORKGROUP_SIZE)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    if is_spare_group(group) { return; }
    let assignment = assignment_of(group, thread);
    let slot = slot_position(assignment.first_slot + assignment.row_group);
    let starts0 = locate_slot(slot, 0u);
    var running0_0 = integer_sum_start();
    for (var number = assignment.first; number < assignment.end; number += 2u * params.args.row_group_size) {
        let vector0 = vector_position(assignment, number + 0u * params.args.row_group_size);
        let offsets0_0 = locate_vector(starts0, vector0, 0u, vec4u(0u, 1u, 1u, 0u));
        let vector1 = vector_position(assignment, number + 1u * params.args.row_group_size);
        let offsets1_0 = locate_vector(starts0, vector1, 0u, vec4u(0u, 1u, 1u, 0u));
        let loaded0 = load_vector(offsets0_0);
        let loaded1 = load_vector(offsets1_0);
        // Compute.
        let fast0 = loaded0.input0_0;
        let fast1 = loaded0.input0_1;
        let fast2 = loaded0.input0_2;
        let fast3 = loaded0.input0_3;
        let fast4 = loaded1.input0_0;
        let fast5 = loaded1.input0_1;
        let fast6 = loaded1.input0_2;
        let fast7 = loaded1.input0_3;
        let fast8 = loaded0.input1_0;
        let fast9 = loaded0.input1_1;
        let fast10 = loaded0.input1_2;
        let fast11 = loaded0.input1_3;
        let fast12 = loaded1.input1_0;
        let fast13 = loaded1.input1_1;
        let fast14 = loaded1.input1_2;
        let fast15 = loaded1.input1_3;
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
        if (vector0.elements_left < TERM_WIDTH) | (vector1.elements_left < TERM_WIDTH) {
            term0_0 = term_inside(term0_0, 0u, vector0);
            term0_1 = term_inside(term0_1, 1u, vector0);
            term0_2 = term_inside(term0_2, 2u, vector0);
            term0_3 = term_inside(term0_3, 3u, vector0);
            term0_4 = term_inside(term0_4, 0u, vector1);
            term0_5 = term_inside(term0_5, 1u, vector1);
            term0_6 = term_inside(term0_6, 2u, vector1);
            term0_7 = term_inside(term0_7, 3u, vector1);
        }
        running0_0 = integer_sum_take_four(running0_0, FourTerms(term0_0, term0_1, term0_2, term0_3), TRAITS0);
        running0_0 = integer_sum_take_four(running0_0, FourTerms(term0_4, term0_5, term0_6, term0_7), TRAITS0);
    }
    let destination0 = destination_of(assignment, thread, 0u);
    for (var element = 0u; element < RESULT_WIDTH; element++) {
        let merged0 = slot_accumulator(assignment, thread, element + 0u, flush0(running0_0));
        if element < destination0.elements_left {
            let offsets0 = destination0.offsets + element * element_strides(0u);
            let slow3 = finalise0(merged0);
            store0(offsets0[0], slow3);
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
    // 1 if a row group's threads are neighbours, and 0 if the same thread of each row group are.
    row_groups_are_compact: u32,
    // The high word of every term's place among its result's terms.
    place_high: u32,
    // 1 if the partial results already hold the accumulators of earlier dispatches.
    continues: u32,
    // For a mean: the number of terms, and 1 over it as a `Real64`.
    count_low: u32,
    count_high: u32,
    inverse_low: u32,
    inverse_high: u32,
    inverse_exponent: u32,
    // The expression's scalars, in two words each.
    scalars: array<vec4u, SCALAR_VEC4S>,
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

// A folded grid may have workgroups to spare.
fn is_spare_group(group: vec3u) -> bool {
    return group_number(group) >= params.args.parts * params.args.workgroups_in_part;
}

fn assignment_of(group: vec3u, thread: u32) -> Assignment {
    var assignment = Assignment(0u, group_number(group), thread, 0u, 0u, 0u);
    if params.args.parts > 1u {
        assignment.part = divide(group_number(group), params.args.workgroups_in_part);
    }
    assignment.first_slot =
        (group_number(group) - assignment.part * params.args.workgroups_in_part) * params.args.row_groups_per_workgroup;
    if IS_COOPERATIVE {
        let is_compact = params.args.row_groups_are_compact != 0u;
        let width = select(params.args.row_groups_per_workgroup, params.args.row_group_size, is_compact);
        let line = divide(thread, width);
        assignment.row_group = select(thread - line * width, line, is_compact);
        assignment.thread_in_row_group = select(line, thread - line * width, is_compact);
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

// Where a vector lies among the reduced axes, or a slot among the kept ones.
struct Position {
    // The index of element 0 along the first of those axes.
    place: u32,
    // An index that counts through the other axes.
    row: u32,
    // The elements numbered below this lie inside the tensor.
    elements_left: u32,
}

// A vector past a thread's last has no elements. It lies on the part's last vector, so loading it costs nothing more.
fn vector_position(assignment: Assignment, number: u32) -> Position {
    let loaded = min(number, assignment.end - 1u);
    var row = 0u;
    if !IS_ONE_ROW {
        row = divide(loaded, params.args.vectors_in_row);
    }
    let place = (loaded - row * params.args.vectors_in_row) * TERM_WIDTH;
    return Position(place, row, select(0u, extent(0u) - place, number < assignment.end));
}

fn slot_position(slot: u32) -> Position {
    if params.args.term_axes == params.rank {
        return Position(0u, 0u, 1u);
    }
    var row = 0u;
    if params.args.term_axes + 1u < params.rank {
        row = divide(slot, params.args.slots_in_row);
    }
    let place = (slot - row * params.args.slots_in_row) * RESULT_WIDTH;
    return Position(place, row, extent(params.args.term_axes) - place);
}

// Four operands' offsets at a slot's first term.
fn locate_slot(slot: Position, vec4_index: u32) -> vec4u {
    let axis = params.args.term_axes;
    if axis == params.rank {
        return params.starts[vec4_index];
    }
    let in_row = params.starts[vec4_index] + slot.place * strides(axis, vec4_index);
    return in_row + advance(vec4u(), slot.row, axis + 1u, params.rank, vec4_index);
}

// `moves` is 0 for an operand that is the same for all of a result's terms, so that a compiler can load it once.
fn locate_vector(starts: vec4u, vector: Position, vec4_index: u32, moves: vec4u) -> vec4u {
    let in_row = starts + moves * vector.place * strides(0u, vec4_index);
    if IS_ONE_ROW {
        return in_row;
    }
    return in_row + moves * advance(vec4u(), vector.row, 1u, params.args.term_axes, vec4_index);
}

// Four operands' strides from one element of a vector to the next.
fn element_strides(vec4_index: u32) -> vec4u {
    return strides(select(0u, params.args.term_axes, RESULT_WIDTH > 1u), vec4_index);
}

fn term_inside(term: vec3u, element: u32, vector: Position) -> vec3u {
    return select(vec3u(), term, element < vector.elements_left);
}

var<workgroup> shared_accumulators: array<Accumulator, WORKGROUP_SIZE>;

// Gives thread number t the accumulator of row group t. The upper half of each row group is merged into the lower until
// one thread is left. The row groups lie side by side, so that the threads that still have work are neighbours.
fn merge_row_groups(assignment: Assignment, thread: u32, own: Accumulator) -> Accumulator {
    let row_groups = params.args.row_groups_per_workgroup;
    if is_in_row_group(assignment) {
        shared_accumulators[assignment.thread_in_row_group * row_groups + assignment.row_group] = own;
    }
    var merged = own;
    for (var left = params.args.row_group_size; left > 1u; left -= left / 2u) {
        workgroupBarrier();
        if thread < left / 2u * row_groups {
            merged = merge(shared_accumulators[thread], shared_accumulators[thread + (left - left / 2u) * row_groups]);
            shared_accumulators[thread] = merged;
        }
    }
    return merged;
}

// The slot whose accumulators `merge_row_groups` gives a thread. It has no elements if there is none.
struct Destination {
    // Four operands' offsets there. The partial results of a slot's parts are neighbours.
    offsets: vec4u,
    elements_left: u32,
}

fn destination_of(assignment: Assignment, thread: u32, vec4_index: u32) -> Destination {
    if thread < params.args.row_groups_per_workgroup && assignment.first_slot + thread < params.args.slots {
        let slot = slot_position(assignment.first_slot + thread);
        return Destination(locate_slot(slot, vec4_index) + assignment.part, slot.elements_left);
    }
    return Destination();
}

// Gives a thread an accumulator of its destination. Every thread of a workgroup must call it, with `earlier_calls` 0
// only the first time.
fn slot_accumulator(assignment: Assignment, thread: u32, earlier_calls: u32, own: Accumulator) -> Accumulator {
    if !IS_COOPERATIVE {
        return own;
    }
    // The previous merge may still be reading workgroup memory.
    if earlier_calls > 0u {
        workgroupBarrier();
    }
    return merge_row_groups(assignment, thread, own);
}

const WORKGROUP_SIZE = 256u;

const MOST_AXES = 17u;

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

// A term is a value of one or two words, and then its inverted place. A term of all zeros changes no accumulator.
struct FourTerms {
    a: vec3u,
    b: vec3u,
    c: vec3u,
    d: vec3u,
}

// The properties of a reduction's types and operation. A `Traits` is always a compile-time constant.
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

struct IntegerSumAccumulator {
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

fn integer_sum_flush(running: IntegerSumRunning, traits: Traits) -> IntegerSumAccumulator {
    return IntegerSumAccumulator(select(u64_from_i32(running.sum.x), running.sum, traits.is_wide));
}

fn integer_sum_merge(a: IntegerSumAccumulator, b: IntegerSumAccumulator) -> IntegerSumAccumulator {
    return IntegerSumAccumulator(u64_add(a.sum, b.sum));
}

fn integer_sum_finalise(accumulator: IntegerSumAccumulator, traits: Traits) -> vec2u {
    return accumulator.sum;
}
