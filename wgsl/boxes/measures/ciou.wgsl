// DIoU, less v * v / (1 - IoU + v), where v = (4 / pi^2) (difference of the slants)^2 compares the aspect ratios.

const F32_FOUR_OVER_PI_SQUARED = 0x3ecf817bu;

fn box_slant(corners: vec4u) -> u32 {
    let sides = wild_sides(corners);
    // A side of -0 would turn the angle by half a circle.
    let without_negative_zeros = select(sides, vec2u(), sides == vec2u(SIGN));
    return f32_atan2(without_negative_zeros.x, without_negative_zeros.y);
}

fn ciou(a: Box, b: Box, iou: u32, distance: u32) -> u32 {
    let twist = f32_sub(a.slant, b.slant);
    let aspect = f32_mul(F32_FOUR_OVER_PI_SQUARED, f32_mul(twist, twist));
    let weight = box_ratio(aspect, f32_add(f32_sub(F32_ONE, iou), aspect));
    return f32_sub(f32_sub(iou, distance), f32_mul(aspect, weight));
}

fn tame_measure(a: Box, b: Box) -> u32 { return ciou(a, b, tame_iou(a, b), tame_distance(a.corners, b.corners)); }
fn wild_measure(a: Box, b: Box) -> u32 { return ciou(a, b, wild_iou(a, b), wild_distance(a.corners, b.corners)); }
