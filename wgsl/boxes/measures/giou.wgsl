// IoU, less the share of the hull that neither box covers. The hull is the smallest box that holds both.

fn box_slant(corners: Corners) -> Number { return Number(); }

fn tame_measure(a: Box, b: Box) -> u32 {
    let sides = tame_shared_sides(a.corners, b.corners);
    let intersection = select(0u, hardware_mul(sides.x, sides.y), tame_sides_meet(sides));
    let united = tame_union(a, b, intersection);
    var iou = 0u;
    if tame_sides_meet(sides) {
        iou = tame_share(intersection, united);
    }
    let hull = tame_hull_sides(a.corners, b.corners);
    let area = hardware_mul(hull.x, hull.y);
    // Rounding, or a box with a negative side, can make this negative.
    let uncovered = hardware_sub(area, united);
    let share = tame_ratio(f32_abs(uncovered), area);
    return tame_difference(hardware_sub(tame_term(iou), tame_term(share) | (uncovered & SIGN)), max(iou, share));
}

fn wild_measure(a: Box, b: Box) -> Number {
    let intersection = wild_intersection(a, b);
    let united = wild_union(a, b, intersection);
    let area = pair_product(wild_hull_sides(a, b));
    return number_sub(wild_share(intersection, united), box_ratio(number_sub(area, united), area));
}
