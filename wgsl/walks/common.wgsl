// What every kernel uses to find its elements. Axis 0 is the fastest. Offsets count elements from the start of an
// operand's binding, and a negative stride works by wrapping. The tables in `params` hold four operands to a vec4u, and
// `vec4_index` chooses which four.

fn extent(axis: u32) -> u32 {
    return params.axes[axis * OPERAND_VEC4S + OPERANDS / 4u][OPERANDS % 4u];
}

fn strides(axis: u32, vec4_index: u32) -> vec4u {
    return params.axes[axis * OPERAND_VEC4S + vec4_index];
}

// Four operands' offsets at an index that counts through the axes from `first_axis` up.
fn locate(index: u32, first_axis: u32, vec4_index: u32) -> vec4u {
    return advance(params.starts[vec4_index], index, first_axis, params.rank, vec4_index);
}

// Moves four operands' offsets by an index that counts through the axes from `first_axis` to just before `end_axis`.
fn advance(start: vec4u, index: u32, first_axis: u32, end_axis: u32, vec4_index: u32) -> vec4u {
    var offsets = start;
    var rest = index;
    // The test spares low ranks the guard that wgpu adds to every loop.
    if first_axis + 1u < end_axis {
        for (var axis = first_axis; axis + 1u < end_axis; axis++) {
            let outer = divide(rest, extent(axis));
            offsets += (rest - outer * extent(axis)) * strides(axis, vec4_index);
            rest = outer;
        }
    }
    return offsets + rest * strides(end_axis - 1u, vec4_index);
}

// A 1D grid is folded over a second axis when it passes the device's limit.
fn group_number(group: vec3u) -> u32 {
    return group.y * params.grid_width + group.x;
}

fn thread_number(group: vec3u, thread: u32) -> u32 {
    return group_number(group) * WORKGROUP_SIZE + thread;
}

fn pack_bytes(a: u32, b: u32, c: u32, d: u32) -> u32 {
    return (a & 0xffu) | ((b & 0xffu) << 8u) | ((c & 0xffu) << 16u) | (d << 24u);
}

fn pack_halves(a: u32, b: u32) -> u32 {
    return insertBits(a, b, 16u, 16u);
}

// The word that starts `byte` % 4 bytes into `low`.
fn funnel(low: u32, high: u32, byte: u32) -> u32 {
    return wide_right(vec2u(low, high), (byte & 3u) * 8u).x;
}
