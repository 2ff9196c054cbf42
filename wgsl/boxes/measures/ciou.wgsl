// DIoU, less v * v / (1 - IoU + v), where v = (4 / pi^2) (difference of the slants)^2 compares the aspect ratios.

fn box_slant(corners: Corners) -> Number {
    let sides = wild_sides(corners);
    // A side of -0 would turn the angle by half a circle.
    let width = number_zero_unless(!number_is_zero(sides.x), sides.x);
    return number_atan2(width, number_zero_unless(!number_is_zero(sides.y), sides.y));
}

// From this twist up, no product below turns subnormal.
const TAME_LEAST_TWIST = (F32_BIAS - 30u) << 23u;

fn tame_measure(a: Box, b: Box) -> u32 {
    let iou = tame_iou(a, b);
    let distance = tame_distance(a.corners, b.corners);
    let twist = f32_abs(hardware_sub(a.slant.bits, b.slant.bits));
    let aspect = hardware_mul(F32_FOUR_OVER_PI_SQUARED, hardware_mul(twist, twist));
    let ratio = tame_ratio(aspect, hardware_add(hardware_sub(F32_ONE, tame_term(iou)), aspect));
    let weight = select(ratio, F32_NAN, twist - 1u < TAME_LEAST_TWIST);
    let diou = hardware_sub(tame_term(iou), tame_term(distance));
    return tame_difference(hardware_sub(diou, hardware_mul(aspect, tame_term(weight))), max(max(iou, distance), weight));
}

fn wild_measure(a: Box, b: Box) -> Number {
    let iou = wild_iou(a, b);
    let twist = number_sub(a.slant, b.slant);
    let aspect = number_mul(NUMBER_FOUR_OVER_PI_SQUARED, number_mul(twist, twist));
    let weight = box_ratio(aspect, number_add(number_sub(NUMBER_ONE, iou), aspect));
    return number_sub(number_sub(iou, wild_distance(a, b)), number_mul(aspect, weight));
}
