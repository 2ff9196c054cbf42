// Boxes that are given as the low corner, the width and the height.

fn box_corners(given: vec4u) -> vec4u {
    return vec4u(given.xy, f32_add(given.x, given.z), f32_add(given.y, given.w));
}
