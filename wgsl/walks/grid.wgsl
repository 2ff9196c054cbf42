// The 3D walk: x runs along a row, y down the second axis, and z through the higher axes folded together.
// Where x or y would pass the device's limit, z carries its overflow instead.

struct GridPlace {
    run: u32,
    row: u32,
    idle: bool,
}

// A workgroup covers `params.across` runs of `params.down` rows.
fn grid_place(group: vec3u, thread: u32) -> GridPlace {
    // thread / params.across
    let down = (thread * params.across_inverse) >> 16u;
    let run = (group.x + group.z * params.z_across) * params.across + thread - down * params.across;
    let row = (group.y + group.z * params.z_down) * params.down + down;
    return GridPlace(run, row, down >= params.down || row >= params.rows);
}
