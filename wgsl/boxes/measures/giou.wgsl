// IoU, less the share of the hull that neither box covers. The hull is the smallest box that holds both.

fn box_slant(corners: Corners) -> Number { return Number(); }

fn tame_measure(a: Box, b: Box) -> Tame {
    let sides = tame_shared_sides(a.corners, b.corners);
    let intersection = select(0u, hardware_mul(sides.x, sides.y), tame_sides_meet(sides));
    let united = tame_union(a, b, intersection);
    var iou = Tame(0u, true);
    if tame_sides_meet(sides) {
        iou = tame_share(intersection, united);
    }
    let hull = tame_hull_sides(a.corners, b.corners);
    let area = hardware_mul(hull.x, hull.y);
    return tame_difference(iou, tame_ratio(hardware_sub(area, united), area));
}

fn wild_measure(a: Box, b: Box) -> Number {
    let intersection = wild_intersection(a, b);
    let united = wild_union(a, b, intersection);
    let area = pair_product(wild_hull_sides(a, b));
    return number_sub(wild_share(intersection, united), box_ratio(number_sub(area, united), area));
}
