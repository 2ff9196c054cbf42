// DIoU, less v * v / (1 - IoU + v), where v = (4 / pi^2) (difference of the slants)^2 compares the aspect ratios. A
// box's slant is atan2(width, height), and the twist of two boxes is the difference of their slants.

fn box_slant(corners: Corners) -> Number {
    let sides = slow_sides(corners);
    // A side of -0 would change the angle by half a circle.
    let width = number_zero_unless(!number_is_zero(sides.x), sides.x);
    return number_atan2(width, number_zero_unless(!number_is_zero(sides.y), sides.y));
}

// From this twist up, no product below becomes subnormal.
const FAST_LEAST_TWIST = (F32_BIAS - 30u) << 23u;

fn fast_measure(a: Box, b: Box) -> FastResult {
    let iou = fast_iou(a, b);
    let twist = hardware_sub(a.slant.bits, b.slant.bits);
    let aspect = hardware_mul(F32_FOUR_OVER_PI_SQUARED, hardware_mul(twist, twist));
    let weight = fast_ratio(aspect, hardware_add(hardware_sub(F32_ONE, iou.bits), aspect));
    let distance = fast_distance(a.corners, b.corners);
    // Subtracting 1 makes a twist of zero wrap round, so that it passes the test.
    let is_sure = iou.is_sure & distance.is_sure & (twist * 2u - 1u >= FAST_LEAST_TWIST * 2u);
    let diou = FastResult(hardware_sub(iou.bits, distance.bits), is_sure);
    return fast_difference(diou, FastResult(hardware_mul(aspect, weight.bits), weight.is_sure));
}

fn slow_measure(a: Box, b: Box) -> Number {
    let iou = slow_iou(a, b);
    let twist = number_sub(a.slant, b.slant);
    let aspect = number_mul(NUMBER_FOUR_OVER_PI_SQUARED, number_mul(twist, twist));
    let weight = box_ratio(aspect, number_add(number_sub(NUMBER_ONE, iou), aspect));
    return number_sub(number_sub(iou, slow_distance(a, b)), number_mul(aspect, weight));
}
