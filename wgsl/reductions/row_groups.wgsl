// How a reduction's threads are laid over its terms. `src/plan/row_groups.rs` draws the patterns and picks the numbers.
//
// `positions.wgsl` defines vectors and slots. The `row_group_size` threads of a row group share the vectors of one
// slot, round-robin. Too many vectors for one row group are cut into parts. The generated code declares:
//
// - IS_COOPERATIVE, for row groups of more than one thread.
// - ARE_COMPACT, if a row group's threads are neighbours. If not, the same thread of each row group are.
// - IS_SPLIT, if the terms may be in several parts.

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

fn parts_to_merge(assignment: Assignment) -> u32 {
    return select(params.args.merged_parts, 0u, assignment.end == 0u);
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
