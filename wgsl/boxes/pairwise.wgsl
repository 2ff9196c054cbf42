// Every first box (axis 1) against every second box (axis 0). A thread keeps four second boxes in registers
// and walks down the rows, whose boxes the workgroup prepares once.
// Operands: the result, the first boxes, the second boxes.

var<workgroup> row_boxes: array<Box, WORKGROUP_SIZE>;

fn kernel(group: vec3u, thread: u32) {
    let number = group_number(group);
    let line = number / params.tiles_across;
    let plane = line / params.tiles_down;
    if plane >= params.planes {
        return;
    }
    let top = (line - plane * params.tiles_down) * params.tile_height;
    let height = min(params.tile_height, extent(1u) - top);
    let corner = locate(plane, 2u, 0u) + top * strides(1u, 0u);
    if thread < height {
        row_boxes[thread] = box_first(corner.y + thread * strides(1u, 0u).y);
    }
    workgroupBarrier();

    // A thread's columns lie a row of threads apart, so that stores coalesce at any alignment.
    let across = 1u << params.across_bits;
    let left = (number - line * params.tiles_across) * across * 4u + (thread & (across - 1u));
    let columns = left + vec4u(0u, 1u, 2u, 3u) * across;
    let inside = columns < vec4u(extent(0u));
    if !inside.x {
        return;
    }
    let sources = corner.z + min(columns, vec4u(extent(0u) - 1u)) * strides(0u, 0u).z;
    let boxes = array(box_second(sources.x), box_second(sources.y), box_second(sources.z), box_second(sources.w));
    let targets = corner.x + columns * strides(0u, 0u).x;

    for (var row = thread >> params.across_bits; row < height; row += WORKGROUP_SIZE >> params.across_bits) {
        let overlaps = box_overlaps(row_boxes[row], boxes);
        let at = targets + row * strides(1u, 0u).x;
        store_result(at.x, overlaps.x);
        if inside.w {
            store_result(at.y, overlaps.y);
            store_result(at.z, overlaps.z);
            store_result(at.w, overlaps.w);
        } else {
            if inside.y { store_result(at.y, overlaps.y); }
            if inside.z { store_result(at.z, overlaps.z); }
        }
    }
}
