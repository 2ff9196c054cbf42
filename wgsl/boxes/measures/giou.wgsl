// IoU, less the share of the hull that neither box covers. The hull is the smallest box that holds both.

fn box_slant(corners: Corners) -> Number { return Number(); }

fn fast_measure(a: Box, b: Box) -> FastResult {
    let sides = fast_shared_sides(a.corners, b.corners);
    let intersection = select(0u, hardware_mul(sides.x, sides.y), fast_sides_meet(sides));
    let united = fast_union(a, b, intersection);
    var iou = FastResult(0u, true);
    if fast_sides_meet(sides) {
        iou = fast_share(intersection, united);
    }
    let hull = fast_hull_sides(a.corners, b.corners);
    let area = hardware_mul(hull.x, hull.y);
    return fast_difference(iou, fast_ratio(hardware_sub(area, united), area));
}

fn slow_measure(a: Box, b: Box) -> Number {
    let intersection = slow_intersection(a, b);
    let united = slow_union(a, b, intersection);
    let area = pair_product(slow_hull_sides(a, b));
    return number_sub(slow_share(intersection, united), box_ratio(number_sub(area, united), area));
}
