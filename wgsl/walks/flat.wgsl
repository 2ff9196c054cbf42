// The flat walk: a 1D grid over the output's elements in memory order.

struct Arguments {
    // The elements.
    count: u32,
    // The most runs that a thread does.
    turns: u32,
    // Two words for each.
    scalars: array<vec4u, SCALAR_VECTORS>,
}

// With a scattered output, neighbouring threads take neighbouring elements, so that their stores coalesce.
fn spread_indices(group: vec3u, thread: u32) -> vec4u {
    return group_number(group) * WORKGROUP_SIZE * LANES + thread + vec4u(0u, 1u, 2u, 3u) * WORKGROUP_SIZE;
}

// `offsets` holds four operands' offsets for each of four lanes.
fn advance_lanes(offsets: array<vec4u, 4>, steps: vec4u, by: vec4u) -> array<vec4u, 4> {
    return array(
        offsets[0] + steps.x * by, offsets[1] + steps.y * by, offsets[2] + steps.z * by, offsets[3] + steps.w * by,
    );
}

// Four lanes' places along axis 0, and their rows.
struct Lanes {
    places: vec4u,
    rows: vec4u,
}

// `locate` for four lanes at once.
fn locate_lanes(lanes: Lanes, vector: u32) -> array<vec4u, 4> {
    let start = params.starts[vector];
    var offsets = advance_lanes(array(start, start, start, start), lanes.places, strides(0u, vector));
    var rest = lanes.rows;
    if params.rank > 2u {
        for (var axis = 1u; axis + 1u < params.rank; axis++) {
            let outer = divide_each(rest, extent(axis));
            offsets = advance_lanes(offsets, rest - outer * extent(axis), strides(axis, vector));
            rest = outer;
        }
    }
    return advance_lanes(offsets, rest, strides(params.rank - 1u, vector));
}

fn spread_lanes(indices: vec4u) -> Lanes {
    var rows = vec4u();
    if params.rank > 1u {
        rows = divide_each(indices, extent(0u));
    }
    return Lanes(indices - rows * extent(0u), rows);
}

// The place and row after this place and row.
fn next_element(at: vec2u) -> vec2u {
    return select(vec2u(at.x + 1u, at.y), vec2u(0u, at.y + 1u), at.x + 1u == extent(0u));
}

fn lanes_from(first: vec2u) -> Lanes {
    let second = next_element(first);
    let third = next_element(second);
    let fourth = next_element(third);
    return Lanes(vec4u(first.x, second.x, third.x, fourth.x), vec4u(first.y, second.y, third.y, fourth.y));
}

// Neighbours need one division among them.
fn run_lanes(run: Run) -> Lanes {
    let row = divide(run.first + run.begin, extent(0u));
    return lanes_from(vec2u(run.first - row * extent(0u), row));
}

fn next_lanes(lanes: Lanes) -> Lanes {
    return lanes_from(next_element(vec2u(lanes.places.w, lanes.rows.w)));
}

// For rows that are at least as long as a run, which then meets one or two.
struct Row {
    number: u32,
    // Where lane 0 lies along it.
    place: u32,
    // The lanes below this lie in it, and any others in the next.
    lanes: u32,
}

// Row -1, which ends just before the first element.
const NO_ROW = ~0u;

fn starts_in_row(run: Run, number: u32) -> bool {
    return run.first + run.begin - number * extent(0u) < extent(0u);
}

fn row_of_run(run: Run, number: u32) -> Row {
    let place = run.first - number * extent(0u);
    return Row(number, place, extent(0u) - place);
}

// Four operands' offsets for lane 0, as if it lay before the start of the next row.
fn locate_next_row(row: Row, vector: u32) -> vec4u {
    return locate(row.number + 1u, 1u, vector) - row.lanes * strides(0u, vector);
}

// Word `word` of a run of `size`-byte elements, from that word as loaded in each of the two rows.
fn join_rows(row: Row, size: u32, word: u32, own: u32, next: u32) -> u32 {
    let kept = lowest_bytes(row.lanes * size - word * 4u);
    return (own & kept) | (next & ~kept);
}
