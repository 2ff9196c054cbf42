// The tiled walk, for inputs that are fastest along axis 1 while the output is along axis 0. A workgroup reads
// such an input along axis 1 into workgroup memory, and computes along axis 0. A tile has four cells a thread.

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

fn spread_cells(thread: u32) -> Cells {
    return cells_along_rows(thread + vec4u(0u, 1u, 2u, 3u) * WORKGROUP_SIZE);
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
