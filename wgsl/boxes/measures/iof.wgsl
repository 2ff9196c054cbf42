// Intersection over the first box's area.

const IS_OVER_UNION = false;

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
