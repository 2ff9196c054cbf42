// Compares every first box (axis 1) with every second box (axis 0), in f32. A workgroup takes one tile of the result,
// and prepares each of its boxes once. A thread keeps the boxes of four columns in registers, and walks down the rows.

@group(0) @binding(1) var<storage, read_write> result: array<u32>;
@group(0) @binding(2) var<storage, read> first: array<u32>;
@group(0) @binding(3) var<storage, read> second: array<u32>;

const OPERANDS = 3u;

struct Arguments {
    // The stride from one number of a box to the next.
    first_stride: u32,
    second_stride: u32,
    // The tiles that cover one plane of the result.
    tiles_across: u32,
    tiles_down: u32,
    planes: u32,
    // 2^across_bits threads lie along a row of a tile.
    across_bits: u32,
    tile_height: u32,
}

fn store_result_f32(at: u32, value: u32) { result[at] = value; }
fn load_first_number(at: u32) -> Number { return Number(first[at]); }
fn load_second_number(at: u32) -> Number { return Number(second[at]); }

// The boxes of the tile's columns, until each thread has read its own; then the boxes of the tile's rows.
var<workgroup> boxes: array<Box, WORKGROUP_SIZE>;

// A thread's rows of the tile: at most 32.
struct Rows {
    first: u32,
    step: u32,
    end: u32,
}

fn store_four(at: vec4u, overlaps: vec4u, inside: vec4<bool>) {
    store_result_f32(at.x, overlaps.x);
    if inside.w {
        store_result_f32(at.y, overlaps.y);
        store_result_f32(at.z, overlaps.z);
        store_result_f32(at.w, overlaps.w);
    } else {
        if inside.y { store_result_f32(at.y, overlaps.y); }
        if inside.z { store_result_f32(at.z, overlaps.z); }
    }
}

// Computes a thread's rows by the fast path, and gives a bit for each row that needs the slow path. The slow path stays
// out of this loop, so that the loop holds few registers.
fn fast_rows(rows: Rows, four: array<Box, 4>, targets: vec4u, inside: vec4<bool>) -> u32 {
    let all_in_safe_range =
        four[0].is_in_safe_range & four[1].is_in_safe_range & four[2].is_in_safe_range & four[3].is_in_safe_range;
    var unfinished = 0u;
    var bit = 1u;
    var at = targets + rows.first * strides(1u, 0u).x;
    for (var row = rows.first; row < rows.end; row += rows.step) {
        let box = boxes[row];
        var is_sure = false;
        if (box.is_in_safe_range & all_in_safe_range) != 0u {
            let x = fast_measure(box, four[0]);
            let y = fast_measure(box, four[1]);
            let z = fast_measure(box, four[2]);
            let w = fast_measure(box, four[3]);
            is_sure = x.is_sure & y.is_sure & z.is_sure & w.is_sure;
            store_four(at, vec4u(x.bits, y.bits, z.bits, w.bits), inside);
        }
        unfinished |= select(bit, 0u, is_sure);
        bit <<= 1u;
        at += rows.step * strides(1u, 0u).x;
    }
    return unfinished;
}

fn slow_rows(rows: Rows, unfinished: u32, box: Box, top: u32) {
    for (var left = unfinished; left != 0u; left &= left - 1u) {
        let row = rows.first + countTrailingZeros(left) * rows.step;
        store_result_f32(top + row * strides(1u, 0u).x, slow_overlap(boxes[row], box));
    }
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let number = group_number(group);
    let line = divide(number, params.args.tiles_across);
    let plane = divide(line, params.args.tiles_down);
    if plane >= params.args.planes {
        return;
    }
    let top = (line - plane * params.args.tiles_down) * params.args.tile_height;
    let height = min(params.args.tile_height, extent(1u) - top);
    let corner = locate(plane, 2u, 0u) + top * strides(1u, 0u);
    let across = 1u << params.args.across_bits;
    let left = (number - line * params.args.tiles_across) * across * 4u;
    // Every thread loads both of its boxes, with no branch or barrier between, so that neither load waits for the
    // other.
    let row_box = first_box(corner.y + min(thread, height - 1u) * strides(1u, 0u).y);
    boxes[thread] = second_box(corner.z + min(left + thread, extent(0u) - 1u) * strides(0u, 0u).z);
    workgroupBarrier();
    // A thread's columns lie a row of threads apart, so that stores coalesce at any alignment.
    let own = (thread & (across - 1u)) + vec4u(0u, 1u, 2u, 3u) * across;
    var four = array(boxes[own.x], boxes[own.y], boxes[own.z], boxes[own.w]);
    workgroupBarrier();
    boxes[thread] = row_box;
    workgroupBarrier();

    let inside = left + own < vec4u(extent(0u));
    if !inside.x {
        return;
    }
    let targets = corner.x + (left + own) * strides(0u, 0u).x;
    let rows = Rows(thread >> params.args.across_bits, WORKGROUP_SIZE >> params.args.across_bits, height);
    let unfinished = fast_rows(rows, four, targets, inside);
    if unfinished != 0u {
        // The array rotates each box to the front, so that the boxes can stay in registers, and one copy of the code
        // serves all. The count hides behind `params.loop_zero`, so that no compiler unrolls the loop.
        for (var column = 0u; column < 4u + params.loop_zero && inside[column % 4u]; column++) {
            slow_rows(rows, unfinished, four[0], targets[column]);
            four = array(four[1], four[2], four[3], four[0]);
        }
    }
}
