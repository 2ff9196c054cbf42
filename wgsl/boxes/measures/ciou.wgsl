// DIoU, less v * v / (1 - IoU + v), where v = (4 / pi^2) (difference of the slants)^2 compares the aspect ratios.

fn box_slant(corners: Corners) -> Number {
    let sides = wild_sides(corners);
    // A side of -0 would turn the angle by half a circle.
    let width = number_zero_unless(!number_is_zero(sides.x), sides.x);
    return number_atan2(width, number_zero_unless(!number_is_zero(sides.y), sides.y));
}

fn ciou(a: Box, b: Box, iou: Number, distance: Number) -> Number {
    let twist = number_sub(a.slant, b.slant);
    let aspect = number_mul(NUMBER_FOUR_OVER_PI_SQUARED, number_mul(twist, twist));
    let weight = box_ratio(aspect, number_add(number_sub(NUMBER_ONE, iou), aspect));
    return number_sub(number_sub(iou, distance), number_mul(aspect, weight));
}

fn tame_measure(a: Box, b: Box) -> u32 {
    return ciou(a, b, Number(tame_iou(a, b)), Number(tame_distance(a.corners, b.corners))).bits;
}

fn wild_measure(a: Box, b: Box) -> Number { return ciou(a, b, wild_iou(a, b), wild_distance(a, b)); }
