// Generated: add (u32, u32) -> u32, tiles

const OPERANDS = 3u;

const SCALAR_VEC4S = 1u;

@group(0) @binding(1) var<storage, read_write> buffer0: array<vec4u>;

@group(0) @binding(2) var<storage, read> buffer1: array<vec4u>;

fn buffer1_unit(index: u32) -> vec4u { return buffer1[min(index, arrayLength(&buffer1) - 1u)]; }

@group(0) @binding(3) var<storage, read> buffer2: array<u32>;

fn buffer2_unit(index: u32) -> u32 { return buffer2[min(index, arrayLength(&buffer2) - 1u)]; }

fn buffer2_word(index: u32) -> u32 { return buffer2_unit(index); }

fn load2(at: u32) -> u32 { return buffer2_word(at); }

var<workgroup> staged2: array<u32, TILE_SLOTS>;

@compute @workgroup_size(WORKGROUP_SIZE)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let tile = tile_at(group);
    if tile.plane >= params.args.planes { return; }
    let cells = vector_cells(thread);
    let inside = cells_inside(tile, cells);
    let staging = staging_cells(thread);
    let starts0 = locate(tile.plane, 2u, 0u);
    let at0 = cell_offsets(tile, cells, starts0[0], strides(0u, 0u)[0], strides(1u, 0u)[0]).x;
    let at1 = cell_offsets(tile, cells, starts0[1], strides(0u, 0u)[1], strides(1u, 0u)[1]).x;
    let at2 = cell_offsets(tile, staging, starts0[2], strides(0u, 0u)[2], strides(1u, 0u)[2]);
    // Load.
    let part1_0 = buffer1_unit(at1 / 4u + 0u);
    staged2[cell_slots(staging)[0]] = load2(at2[0]);
    staged2[cell_slots(staging)[1]] = load2(at2[1]);
    staged2[cell_slots(staging)[2]] = load2(at2[2]);
    staged2[cell_slots(staging)[3]] = load2(at2[3]);
    workgroupBarrier();
    // Compute.
    let fast0 = part1_0.x;
    let fast1 = part1_0.y;
    let fast2 = part1_0.z;
    let fast3 = part1_0.w;
    let fast4 = staged2[cell_slots(cells)[0]];
    let fast5 = staged2[cell_slots(cells)[1]];
    let fast6 = staged2[cell_slots(cells)[2]];
    let fast7 = staged2[cell_slots(cells)[3]];
    let fast8 = u32_add(fast0, fast4);
    let fast9 = u32_add(fast1, fast5);
    let fast10 = u32_add(fast2, fast6);
    let fast11 = u32_add(fast3, fast7);
    // Finish.
    let result0_0 = vec4u(fast8, fast9, fast10, fast11);
    if inside[0] {
        buffer0[i32_shr(at0, 2u) + 0u] = result0_0;
    }
}

struct Arguments {
    // The numbers of tiles that cover one plane.
    tiles_across: u32,
    tiles_down: u32,
    planes: u32,
    // A tile is 2^width_bits cells wide and 2^height_bits high.
    width_bits: u32,
    height_bits: u32,
    // The expression's scalars, in two words each.
    scalars: array<vec4u, SCALAR_VEC4S>,
}

struct Tile {
    x: u32,
    y: u32,
    // An index that counts through the axes from 2 up.
    plane: u32,
}

// The cells of a tile that hold a thread's four elements.
struct Cells {
    x: vec4u,
    y: vec4u,
}

fn tile_at(group: vec3u) -> Tile {
    let number = group_number(group);
    let line = divide(number, params.args.tiles_across);
    let plane = divide(line, params.args.tiles_down);
    let x = (number - line * params.args.tiles_across) << params.args.width_bits;
    return Tile(x, (line - plane * params.args.tiles_down) << params.args.height_bits, plane);
}

fn cells_along_rows(numbers: vec4u) -> Cells {
    return Cells(numbers & vec4u((1u << params.args.width_bits) - 1u), numbers >> vec4u(params.args.width_bits));
}

fn vector_cells(thread: u32) -> Cells {
    return cells_along_rows(thread * 4u + vec4u(0u, 1u, 2u, 3u));
}

fn staging_cells(thread: u32) -> Cells {
    let numbers = thread + vec4u(0u, 1u, 2u, 3u) * WORKGROUP_SIZE;
    return Cells(numbers >> vec4u(params.args.height_bits), numbers & vec4u((1u << params.args.height_bits) - 1u));
}

// Rows are one cell longer in workgroup memory, so that a column falls in different banks.
fn cell_slots(cells: Cells) -> vec4u {
    return (cells.y << vec4u(params.args.width_bits)) + cells.y + cells.x;
}

fn cells_inside(tile: Tile, cells: Cells) -> vec4<bool> {
    return (tile.x + cells.x < vec4u(extent(0u))) & (tile.y + cells.y < vec4u(extent(1u)));
}

// An operand's offsets, given its offset at the start of the plane and its strides along axes 0 and 1.
fn cell_offsets(tile: Tile, cells: Cells, start: u32, across: u32, down: u32) -> vec4u {
    return start + (tile.x + cells.x) * across + (tile.y + cells.y) * down;
}

const WORKGROUP_SIZE = 256u;

const MOST_AXES = 17u;

const TILE_SLOTS = 1152u;

// Each row of the tables below has a word for each operand, and then one more, in this many vec4u.
const OPERAND_VEC4S = OPERANDS / 4u + 1u;

struct Params {
    args: Arguments,
    // Always 0, which no compiler can know. See `seal` and `divide`.
    @align(16) zero: u32,
    // The number of axes in use.
    rank: u32,
    // The number of workgroups along the grid's x axis.
    grid_width: u32,
    // Another 0, which hides a loop's count so that it is not unrolled. Mesa may compile a kernel again for the value
    // of a uniform that bounds a loop. If that were `zero`, every seal would go with it.
    loop_zero: u32,
    // The bits of three f32 that no compiler can know either. Made from `zero`, the last two would show their signs,
    // and fast math moves a negation to where it changes the sign of a zero.
    one: u32,
    minus_one: u32,
    minus_zero: u32,
    // Where each operand's first element lies in its binding.
    starts: array<vec4u, OPERAND_VEC4S>,
    // For each axis, each operand's stride, and then the extent.
    axes: array<vec4u, MOST_AXES * OPERAND_VEC4S>,
}

@group(0) @binding(0) var<uniform> params: Params;

// Every integer division goes through these, unless it is by a constant power of two. Before macOS 26.6, Apple's
// compiler gets some wrong when it knows the dividend's value or range, and a zero that it cannot see hides both.
fn divide(a: u32, b: u32) -> u32 { return (a + params.zero) / b; }

fn u32_add(a: u32, b: u32) -> u32 { return a + b; }

fn i32_shr(a: u32, count: u32) -> u32 { return u32(i32(a) >> min(count, 31u)); }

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
