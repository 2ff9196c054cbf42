// How a reduction's threads are laid over its terms. `src/plan/row_groups.rs` draws the patterns and picks the numbers.
//
// The axes below `term_axes` are reduced, and the others kept. A vector is TERM_WIDTH neighbours along the first
// reduced axis, and a slot is RESULT_WIDTH neighbours along the first kept one; at least one of the two is 1. The
// `row_group_size` threads of a row group share the vectors of one slot, round-robin. Too many vectors for one row
// group are cut into parts.
//
// The generated code declares those two constants, and these, which spare a thread most of its start-up cost:
//
// - TERM_AXES and AXES, the numbers of reduced axes and of all axes; or 0, if the kernel serves any.
// - IS_COOPERATIVE, for row groups of more than one thread.
// - ARE_COMPACT, if a row group's threads are neighbours. If not, the same thread of each row group are.
// - IS_SPLIT, if the terms may be in several parts.
// - IS_PHASED, if the vectors follow the words of the first operand, wherever its rows start.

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

fn parts_to_merge(assignment: Assignment) -> u32 {
    return select(params.args.merged_parts, 0u, assignment.end == 0u);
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

fn vector_of(position: Position, may_be_cut: bool) -> Vector {
    return Vector(position.place, position.begin, min(position.end, TERM_WIDTH), !may_be_cut || !is_cut(position));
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
