// The 3D walk: x runs along a row, y down the second axis, and z through the higher axes folded together.
// Where x or y would pass the device's limit, z carries its overflow instead.

struct Arguments {
    // On each iteration, a workgroup covers `across` vectors of each of `down` rows.
    across: u32,
    // 2^INVERSE_BITS / across, rounded up.
    across_inverse: u32,
    down: u32,
    rows: u32,
    iterations: u32,
    // The workgroups that a step along z moves by, along a row and down the rows. One of them is 0.
    z_across: u32,
    z_down: u32,
    // The expression's scalars, in two words each.
    scalars: array<vec4u, SCALAR_VEC4S>,
}

struct GridPlace {
    // The workgroup's number along the row, and the thread's among those in its row.
    stretch: u32,
    across: u32,
    row: u32,
    idle: bool,
}

fn grid_place(group: vec3u, thread: u32) -> GridPlace {
    // thread / across
    let down = (thread * params.args.across_inverse) >> INVERSE_BITS;
    let stretch = group.x + group.z * params.args.z_across;
    let row = (group.y + group.z * params.args.z_down) * params.args.down + down;
    let idle = down >= params.args.down || row >= params.args.rows;
    return GridPlace(stretch, thread - down * params.args.across, row, idle);
}

// How many rows a thread does if its loop goes down a column. `GridPlace.row` and `Arguments.rows` then count such
// threads. Where there are several planes, their height is a multiple of `iterations`.
fn rows_in_column(first_row: u32) -> u32 {
    return select(params.args.iterations, min(params.args.iterations, extent(1u) - first_row), params.rank == 2u);
}
