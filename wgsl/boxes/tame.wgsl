// The geometry of tame boxes, in the hardware's floats. It gives the bits that wild.wgsl does, or NaN to ask for that.

const F32_OFFSET = OFFSET * F32_ONE;

fn tame_sides(corners: vec4u) -> vec2u {
    let sides = vec2u(hardware_sub(corners.z, corners.x), hardware_sub(corners.w, corners.y));
    if OFFSET == 0u {
        return sides;
    }
    return vec2u(hardware_add(sides.x, F32_ONE), hardware_add(sides.y, F32_ONE));
}

fn tame_shared_sides(a: vec4u, b: vec4u) -> vec2u {
    let low = vec2u(hardware_max(a.x, b.x), hardware_max(a.y, b.y));
    return tame_sides(vec4u(low, hardware_min(a.z, b.z), hardware_min(a.w, b.w)));
}

fn tame_hull_sides(a: vec4u, b: vec4u) -> vec2u {
    let low = vec2u(hardware_min(a.x, b.x), hardware_min(a.y, b.y));
    return tame_sides(vec4u(low, hardware_max(a.z, b.z), hardware_max(a.w, b.w)));
}

// Whether both are above zero, which a float is just when its bits are as a signed integer.
fn tame_sides_meet(sides: vec2u) -> bool {
    return min(i32(sides.x), i32(sides.y)) > 0;
}

fn tame_union(a: Box, b: Box, intersection: u32) -> u32 {
    return hardware_sub(hardware_add(a.area, b.area), intersection);
}

// The range of a quotient that later steps can take unchecked.
const TAME_LEAST_RATIO = (F32_BIAS - 64u) << 23u;
const TAME_MOST_RATIO = (F32_BIAS + 64u) << 23u;

// Here 0 < part <= whole, and both are normal. If the quotient is in doubt or out of that range, this gives NaN,
// which tame boxes give in no other way, and the pair is done again as a wild one.
fn tame_share(part: u32, whole: u32) -> u32 {
    let quotient = f32_div_quickly(part, max(whole, F32_OFFSET));
    return select(F32_NAN, quotient.bits, (quotient.doubt == 0u) & (i32(quotient.bits) > i32(TAME_LEAST_RATIO)));
}

fn tame_iou(a: Box, b: Box) -> u32 {
    let sides = tame_shared_sides(a.corners, b.corners);
    if !tame_sides_meet(sides) {
        return 0u;
    }
    let intersection = hardware_mul(sides.x, sides.y);
    return tame_share(intersection, tame_union(a, b, intersection));
}

// `box_ratio` for a top that is not negative, or NaN as above.
fn tame_ratio(top: u32, bottom: u32) -> u32 {
    let quotient = f32_div_quickly(top, bottom);
    let is_certain = (quotient.doubt == 0u) & (quotient.bits - TAME_LEAST_RATIO < TAME_MOST_RATIO - TAME_LEAST_RATIO);
    return select(select(F32_NAN, quotient.bits, is_certain), 0u, (f32_abs(top) == 0u) | (i32(bottom) <= 0));
}

// A quotient for the hardware, which must not see a NaN.
fn tame_term(quotient: u32) -> u32 {
    return min(quotient, TAME_MOST_RATIO);
}

// A measure that is an IoU less some terms; or NaN, if the greatest of its quotients is. An IoU is never -0, so a
// difference of zero is +0.
fn tame_difference(difference: u32, greatest: u32) -> u32 {
    return select(select(difference, 0u, difference == SIGN), F32_NAN, greatest == F32_NAN);
}

fn tame_middle(low: u32, high: u32) -> u32 {
    return hardware_mul(hardware_add(low, high), F32_HALF);
}

fn tame_squared_length(v: vec2u) -> u32 {
    return hardware_add(hardware_mul(v.x, v.x), hardware_mul(v.y, v.y));
}

// The squared distance of the centres over the hull's squared diagonal.
fn tame_distance(a: vec4u, b: vec4u) -> u32 {
    let across = hardware_sub(tame_middle(a.x, a.z), tame_middle(b.x, b.z));
    let down = hardware_sub(tame_middle(a.y, a.w), tame_middle(b.y, b.w));
    return tame_ratio(tame_squared_length(vec2u(across, down)), tame_squared_length(tame_hull_sides(a, b)));
}
