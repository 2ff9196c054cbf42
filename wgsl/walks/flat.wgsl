// The flat walk: a 1D grid over the output's elements in memory order.

struct Arguments {
    // The number of elements.
    count: u32,
    // The most vectors that a thread does.
    iterations: u32,
    // The expression's scalars, in two words each.
    scalars: array<vec4u, SCALAR_VEC4S>,
}

// With a scattered output, neighbouring threads take neighbouring elements, so that their stores coalesce.
fn spread_indices(group: vec3u, thread: u32) -> vec4u {
    return group_number(group) * WORKGROUP_SIZE * VECTOR_WIDTH + thread + vec4u(0u, 1u, 2u, 3u) * WORKGROUP_SIZE;
}

// `offsets` holds four operands' offsets for each of four elements.
fn advance_elements(offsets: array<vec4u, 4>, steps: vec4u, by: vec4u) -> array<vec4u, 4> {
    return array(
        offsets[0] + steps.x * by, offsets[1] + steps.y * by, offsets[2] + steps.z * by, offsets[3] + steps.w * by,
    );
}

// Four elements' places along axis 0, and their rows.
struct Coordinates {
    places: vec4u,
    rows: vec4u,
}

// `locate` for four elements at once.
fn locate_elements(coordinates: Coordinates, vec4_index: u32) -> array<vec4u, 4> {
    let start = params.starts[vec4_index];
    var offsets = advance_elements(array(start, start, start, start), coordinates.places, strides(0u, vec4_index));
    var rest = coordinates.rows;
    if params.rank > 2u {
        for (var axis = 1u; axis + 1u < params.rank; axis++) {
            let outer = divide_each(rest, extent(axis));
            offsets = advance_elements(offsets, rest - outer * extent(axis), strides(axis, vec4_index));
            rest = outer;
        }
    }
    return advance_elements(offsets, rest, strides(params.rank - 1u, vec4_index));
}

fn spread_coordinates(indices: vec4u) -> Coordinates {
    var rows = vec4u();
    if params.rank > 1u {
        rows = divide_each(indices, extent(0u));
    }
    return Coordinates(indices - rows * extent(0u), rows);
}

// The place and row of the element after the one at `at`.
fn next_element(at: vec2u) -> vec2u {
    return select(vec2u(at.x + 1u, at.y), vec2u(0u, at.y + 1u), at.x + 1u == extent(0u));
}

fn coordinates_from(first: vec2u) -> Coordinates {
    let second = next_element(first);
    let third = next_element(second);
    let fourth = next_element(third);
    return Coordinates(vec4u(first.x, second.x, third.x, fourth.x), vec4u(first.y, second.y, third.y, fourth.y));
}

// The coordinates of a vector's first four elements. They are neighbours, so they need only one division.
fn vector_coordinates(vector: Vector) -> Coordinates {
    let row = divide(vector.first + vector.begin, extent(0u));
    return coordinates_from(vec2u(vector.first - row * extent(0u), row));
}

fn next_coordinates(coordinates: Coordinates) -> Coordinates {
    return coordinates_from(next_element(vec2u(coordinates.places.w, coordinates.rows.w)));
}

// The row that a vector starts in. Rows must be at least as long as a vector, which then meets one or two.
struct Row {
    // Where the vector's element 0 lies along the row.
    place: u32,
    // The elements numbered below this lie in the row, and any others in the next.
    elements_left: u32,
}

// Row -1, which ends just before the first element.
const NO_ROW = ~0u;

fn starts_in_row(vector: Vector, number: u32) -> bool {
    return vector.first + vector.begin - number * extent(0u) < extent(0u);
}

fn row_of_vector(vector: Vector, number: u32) -> Row {
    let place = vector.first - number * extent(0u);
    return Row(place, extent(0u) - place);
}

// A row's place along axis 1, and its index through the axes above. All operands and both rows share this division.
fn split_row(number: u32) -> vec2u {
    var above = 0u;
    if params.rank > 2u {
        above = divide(number, extent(1u));
    }
    return vec2u(number - above * extent(1u), above);
}

// Four operands' offsets at the start of such a row.
fn locate_row(at: vec2u, vec4_index: u32) -> vec4u {
    return locate(at.y, 2u, vec4_index) + at.x * strides(1u, vec4_index);
}

// Their offsets for element 0, as if it lay before the start of the next row.
fn locate_next_row(row: Row, at: vec2u, vec4_index: u32) -> vec4u {
    let next = select(vec2u(at.x + 1u, at.y), vec2u(0u, at.y + 1u), at.x + 1u == extent(1u));
    return locate_row(next, vec4_index) - row.elements_left * strides(0u, vec4_index);
}

// Word `word` of a vector of `size`-byte elements, from that word as loaded in each of the two rows.
fn join_rows(row: Row, size: u32, word: u32, own: u32, next: u32) -> u32 {
    let kept = lowest_bytes(row.elements_left * size - word * 4u);
    return (own & kept) | (next & ~kept);
}
