// Where a thread's terms lie, in a reduction or a scan.
//
// The axes below `term_axes` are reduced, and the others kept. A vector is TERM_WIDTH neighbours along the first
// reduced axis, and a slot is RESULT_WIDTH neighbours along the first kept one; at least one of the two is 1. The
// generated code declares those two constants, and these, which spare a thread most of its start-up cost:
//
// - TERM_AXES and AXES, the numbers of reduced axes and of all axes; or 0, if the kernel serves any.
// - IS_PHASED, if the vectors follow the words of the first operand, wherever its rows start.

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
