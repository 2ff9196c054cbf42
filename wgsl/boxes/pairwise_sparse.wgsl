// Compares every first box (axis 1) with every second box (axis 0), where an overlap is expensive and is 0 for most
// pairs. A thread takes one column and up to 128 rows, and computes only the pairs whose bounds meet.

@group(0) @binding(1) var<storage, read_write> result: array<u32>;
// The first boxes.
@group(0) @binding(2) var<storage, read> prepared: array<Prepared>;
@group(0) @binding(3) var<storage, read> second: array<Prepared>;

const OPERANDS = 3u;

struct Arguments {
    count: u32,
    // The threads that share one column of one plane, and the rows that each of them takes.
    threads_down: u32,
    rows_each: u32,
}

fn store_result_number(at: u32, value: Number) { result[at] = value.bits; }

@compute @workgroup_size(WORKGROUP_SIZE)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let index = thread_number(group, thread);
    if index >= params.args.count {
        return;
    }
    let line = divide(index, extent(0u));
    let plane = divide(line, params.args.threads_down);
    let top = (line - plane * params.args.threads_down) * params.args.rows_each;
    let at = locate(plane, 2u, 0u) + top * strides(1u, 0u) + (index - line * extent(0u)) * strides(0u, 0u);
    let rows = min(extent(1u) - top, params.args.rows_each);
    let column = second[at.z];
    var near = vec4u();
    for (var first = 0u; first < rows; first += CANDIDATES_AT_ONCE) {
        near |= word_with(first, bounds_meeting(column.bounds, at.y + first, min(rows - first, CANDIDATES_AT_ONCE)));
    }
    // The pairs whose bounds meet get a zero too, so that these stores fill whole cache lines.
    for (var row = 0u; row < rows; row++) {
        store_result_number(at.x + row * strides(1u, 0u).x, Number());
    }
    near &= places_below(rows);
    while any(near != vec4u()) {
        let row = lowest_place(near);
        near ^= only_place(row);
        store_result_number(at.x + row * strides(1u, 0u).x, box_overlap(prepared[at.y + row].box, column.box));
    }
}
