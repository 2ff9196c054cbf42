// Boxes and their overlaps, with each step rounded once.
//
// A kernel that compares boxes is linked with one file of `formats/`, which defines `box_corners`; with one of
// `measures/`, which defines `box_slant`, `tame_measure` and `wild_measure`; and with the constant OFFSET, which is 1
// if a box includes its last pixel, and otherwise 0.

struct Box {
    // x1, y1, x2, y2
    corners: vec4u,
    // Meaningful only in a tame box.
    area: u32,
    // 1 if each corner is zero or between 2^-28 and 2^30 in size. Between tame boxes no step can overflow or
    // turn subnormal, so the hardware's floats need no checks. Other boxes are called wild.
    tame: u32,
    // atan2(width, height), for CIoU.
    slant: u32,
}

const TAME_FROM = (F32_BIAS - 28u) << 23u;
const TAME_BELOW = (F32_BIAS + 30u) << 23u;

const F32_OFFSET = OFFSET * F32_ONE;

// The offsets of a box's four numbers.
fn box_numbers(first: u32, stride: u32) -> vec4u {
    return first + vec4u(0u, 1u, 2u, 3u) * stride;
}

fn box_prepare(given: vec4u) -> Box {
    let corners = box_corners(given);
    let sizes = corners & vec4u(~SIGN);
    let tame = all((sizes - vec4u(TAME_FROM) < vec4u(TAME_BELOW - TAME_FROM)) | (sizes == vec4u()));
    let sides = tame_sides(select(vec4u(), corners, tame));
    return Box(corners, hardware_mul(sides.x, sides.y), u32(tame), box_slant(corners));
}

// A quotient, or 0 unless the divisor is positive.
fn box_ratio(top: u32, bottom: u32) -> u32 {
    return select(0u, f32_div(top, bottom), f32_lt(0u, bottom) != 0u);
}

fn box_overlap(a: Box, b: Box) -> u32 {
    var overlap = F32_NAN;
    if (a.tame & b.tame) != 0u {
        overlap = tame_measure(a, b);
    }
    if overlap == F32_NAN {
        overlap = wild_overlap(a, b);
    }
    return overlap;
}

fn wild_overlap(a: Box, b: Box) -> u32 {
    if any(max(a.corners & vec4u(~SIGN), b.corners & vec4u(~SIGN)) >= vec4u(F32_INFINITY)) {
        return F32_NAN;
    }
    return wild_measure(a, b);
}
