// The 3D walk: x runs along a row, y down the second axis, and z through the higher axes folded together.
// Where x or y would pass the device's limit, z carries its overflow instead.

struct Arguments {
    // A workgroup covers `across` runs of each of `down` rows.
    across: u32,
    // 2^INVERSE_BITS / across, rounded up.
    across_inverse: u32,
    down: u32,
    rows: u32,
    // The workgroups that a step along z moves by, along a row and down the rows. One of them is 0.
    z_across: u32,
    z_down: u32,
    // Two words for each.
    scalars: array<vec4u, SCALAR_VECTORS>,
}

struct GridPlace {
    run: u32,
    row: u32,
    idle: bool,
}

fn grid_place(group: vec3u, thread: u32) -> GridPlace {
    // thread / across
    let down = (thread * params.args.across_inverse) >> INVERSE_BITS;
    let run = (group.x + group.z * params.args.z_across) * params.args.across + thread - down * params.args.across;
    let row = (group.y + group.z * params.args.z_down) * params.args.down + down;
    return GridPlace(run, row, down >= params.args.down || row >= params.args.rows);
}
