// Intersection over the first box's area.

fn box_slant(corners: Corners) -> Number { return Number(); }

fn fast_measure(a: Box, b: Box) -> FastResult {
    let sides = fast_shared_sides(a.corners, b.corners);
    if !fast_sides_meet(sides) {
        return FastResult(0u, true);
    }
    return fast_share(hardware_mul(sides.x, sides.y), a.area);
}

fn slow_measure(a: Box, b: Box) -> Number {
    return slow_share(slow_intersection(a, b), slow_area(a));
}

fn rotated_measure(a: Box, b: Box) -> u32 { return rotated_share(a, b, false); }
fn rotated_bounds(box: Box, inset: u32) -> vec4i { return inset_bounds(box, inset); }
