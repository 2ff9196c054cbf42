// The flat walk: a 1D grid over the output's elements in memory order.

// With a contiguous output, all its elements are one row.
fn flat_run(group: vec3u, thread: u32) -> Run {
    return run_in_row(thread_number(group, thread), params.starts[0].x, params.count);
}

// With a scattered output, neighbouring threads take neighbouring elements, so that their stores coalesce.
fn spread_indices(group: vec3u, thread: u32) -> vec4u {
    return group_number(group) * WORKGROUP_SIZE * LANES + thread + vec4u(0u, 1u, 2u, 3u) * WORKGROUP_SIZE;
}

// A column's offsets for each of four lanes.
alias LaneOffsets = array<vec4u, 4>;

fn advance_lanes(offsets: LaneOffsets, steps: vec4u, by: vec4u) -> LaneOffsets {
    return array(offsets[0] + steps.x * by, offsets[1] + steps.y * by, offsets[2] + steps.z * by, offsets[3] + steps.w * by);
}

// `locate` for four lanes at once, given their places along axis 0 and their rows.
fn locate_lanes(places: vec4u, rows: vec4u, column: u32) -> LaneOffsets {
    let start = params.starts[column];
    var offsets = advance_lanes(array(start, start, start, start), places, strides(0u, column));
    var rest = rows;
    if params.rank > 2u {
        for (var axis = 1u; axis + 1u < params.rank; axis++) {
            let outer = rest / extent(axis);
            offsets = advance_lanes(offsets, rest - outer * extent(axis), strides(axis, column));
            rest = outer;
        }
    }
    return advance_lanes(offsets, rest, strides(params.rank - 1u, column));
}

fn locate_spread(indices: vec4u, column: u32) -> LaneOffsets {
    var rows = vec4u();
    if params.rank > 1u {
        rows = indices / extent(0u);
    }
    return locate_lanes(indices - rows * extent(0u), rows, column);
}

// The row of the element `index`, given the row of the one before.
fn next_row(row: u32, index: u32) -> u32 {
    return row + u32(index - row * extent(0u) == extent(0u));
}

// Neighbours need one division among them.
fn locate_run(run: Run, column: u32) -> LaneOffsets {
    let indices = run.first + vec4u(0u, 1u, 2u, 3u);
    var rows = vec4u((run.first + run.begin) / extent(0u));
    rows.y = next_row(rows.x, indices.y);
    rows.z = next_row(rows.y, indices.z);
    rows.w = next_row(rows.z, indices.w);
    return locate_lanes(indices - rows * extent(0u), rows, column);
}
