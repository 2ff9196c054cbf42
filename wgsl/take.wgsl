// Copies the source element that each index names. A dispatch sees only one page of the source, and leaves the
// elements of other pages to their own dispatches. Elements of every size pass through as 64 bits.
//
// Where one index serves a whole row, the space has a quarter of each row, and a thread copies its element of each
// quarter. Neighbouring threads then still move neighbouring elements.

@group(0) @binding(1) var<storage, read_write> result: array<u32>;
@group(0) @binding(2) var<storage, read> indices: array<u32>;
@group(0) @binding(3) var<storage, read> source: array<u32>;

const OPERANDS = 3u;

struct Arguments {
    count: u32,
    // The length of a whole row, if the space has only its first quarter; otherwise 0.
    row_length: u32,
    // The length of the whole indexed axis.
    length_low: u32,
    length_high: u32,
    // The result for an index outside the axis.
    fill_low: u32,
    fill_high: u32,
    @align(16) window: IndexWindow,
}

fn load_indices_i64(at: u32) -> vec2u { return vec2u(indices[at * 2u], indices[at * 2u + 1u]); }
fn load_source_u64(at: u32) -> vec2u { return vec2u(source[at * 2u], source[at * 2u + 1u]); }

fn store_result_u64(at: u32, value: vec2u) {
    result[at * 2u] = value.x;
    result[at * 2u + 1u] = value.y;
}

struct Picked {
    bits: vec2u,
    // Whether this dispatch knows the element. It does not know an element of another page.
    is_known: bool,
}

fn pick(offset: u32, is_outside: bool) -> Picked {
    var picked = Picked(vec2u(params.args.fill_low, params.args.fill_high), is_outside);
    if !is_outside && is_in_page(offset) {
        picked = Picked(load_source_u64(offset), true);
    }
    return picked;
}

fn put(at: u32, picked: Picked) {
    if picked.is_known {
        store_result_u64(at, picked.bits);
    }
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let number = thread_number(group, thread);
    if number >= params.args.count {
        return;
    }
    let at = locate(number, 0u, 0u);
    // A negative index reads as a huge one.
    let index = load_indices_i64(at.y);
    let is_outside = !wide_below(index, vec2u(params.args.length_low, params.args.length_high));
    if !is_outside && !is_in_window(index) {
        return;
    }
    let offset = offset_in_window(at.z, index);
    let first = pick(offset, is_outside);
    if params.args.row_length == 0u {
        put(at.x, first);
        return;
    }
    // All the loads come first, so that their latencies overlap.
    let steps = vec4u(0u, 1u, 2u, 3u) * extent(0u);
    let offsets = offset + steps * strides(0u, 0u).z;
    let others = array(pick(offsets.y, is_outside), pick(offsets.z, is_outside), pick(offsets.w, is_outside));
    let targets = at.x + steps * strides(0u, 0u).x;
    let inside = steps + (number - divide(number, extent(0u)) * extent(0u)) < vec4u(params.args.row_length);
    put(targets.x, first);
    put(targets.y, others[0]);
    put(targets.z, others[1]);
    if inside.w {
        put(targets.w, others[2]);
    }
}
