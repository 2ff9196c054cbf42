// Boxes that are given as the centre, the width and the height.

fn box_corners(given: vec4u) -> vec4u {
    let halves = vec2u(f32_mul(given.z, F32_HALF), f32_mul(given.w, F32_HALF));
    let low = vec2u(f32_sub(given.x, halves.x), f32_sub(given.y, halves.y));
    return vec4u(low, f32_add(given.x, halves.x), f32_add(given.y, halves.y));
}
