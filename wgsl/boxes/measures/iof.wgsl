// Intersection over the first box's area.

const IS_OVER_UNION = false;

fn box_slant(corners: Corners) -> Number { return Number(); }

fn tame_measure(a: Box, b: Box) -> Tame {
    let sides = tame_shared_sides(a.corners, b.corners);
    if !tame_sides_meet(sides) {
        return Tame(0u, true);
    }
    return tame_share(hardware_mul(sides.x, sides.y), a.area);
}

fn wild_measure(a: Box, b: Box) -> Number {
    return wild_share(wild_intersection(a, b), wild_area(a));
}
