// Boxes that are given as the centre, the size, and an angle in radians from x toward y.

fn box_radians(angle: vec2u) -> vec2u {
    return angle;
}
