// Boxes that are given as two corners.

fn box_corners(given: vec4u) -> vec4u {
    return given;
}
