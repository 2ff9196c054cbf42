// The fast path: the geometry of f32 boxes that are in the safe range (see shapes/upright_f32.wgsl), in the hardware's
// floats. It gives the bits that slow_path.wgsl does, or says that it is unsure.

const F32_OFFSET = OFFSET * F32_ONE;

fn fast_sides(corners: vec4u) -> vec2u {
    let sides = vec2u(hardware_sub(corners.z, corners.x), hardware_sub(corners.w, corners.y));
    if OFFSET == 0u {
        return sides;
    }
    return vec2u(hardware_add(sides.x, F32_ONE), hardware_add(sides.y, F32_ONE));
}

fn fast_shared_sides(a: vec4u, b: vec4u) -> vec2u {
    let low = vec2u(hardware_max(a.x, b.x), hardware_max(a.y, b.y));
    return fast_sides(vec4u(low, hardware_min(a.z, b.z), hardware_min(a.w, b.w)));
}

fn fast_hull_sides(a: vec4u, b: vec4u) -> vec2u {
    let low = vec2u(hardware_min(a.x, b.x), hardware_min(a.y, b.y));
    return fast_sides(vec4u(low, hardware_max(a.z, b.z), hardware_max(a.w, b.w)));
}

// Whether both sides are above zero. A float is above zero just when its bits, read as a signed integer, are.
fn fast_sides_meet(sides: vec2u) -> bool {
    return min(i32(sides.x), i32(sides.y)) > 0;
}

fn fast_union(a: Box, b: Box, intersection: u32) -> u32 {
    return hardware_sub(hardware_add(a.area, b.area), intersection);
}

// A quotient, or a measure that is made from quotients. If it is not sure, the pair is done again by the slow path, but
// until then `bits` is still a number that the hardware can take.
struct FastResult {
    bits: u32,
    is_sure: bool,
}

// Later steps can take a quotient unchecked if its size is from 2^-64 to 2^64.
const FAST_LEAST_RATIO = (F32_BIAS - 64u) << 23u;

// The quotient of `part` and `whole`, where 0 < part <= whole, and both are normal.
fn fast_share(part: u32, whole: u32) -> FastResult {
    let quotient = f32_div_fast(part, max(whole, F32_OFFSET));
    let is_sure = (quotient.doubt == 0u) & (i32(quotient.bits) > i32(FAST_LEAST_RATIO));
    return FastResult(select(0u, quotient.bits, is_sure), is_sure);
}

fn fast_iou(a: Box, b: Box) -> FastResult {
    let sides = fast_shared_sides(a.corners, b.corners);
    if !fast_sides_meet(sides) {
        return FastResult(0u, true);
    }
    let intersection = hardware_mul(sides.x, sides.y);
    return fast_share(intersection, fast_union(a, b, intersection));
}

// The fast form of `box_ratio`, except that a zero is always +0.
fn fast_ratio(top: u32, bottom: u32) -> FastResult {
    let quotient = f32_div_fast(top, bottom);
    let is_zero = (f32_abs(top) == 0u) | (i32(bottom) <= 0);
    // Doubling drops the sign, and leaves the top bit for the 128 powers of two of the range.
    let is_certain = (quotient.doubt == 0u) & (quotient.bits * 2u - FAST_LEAST_RATIO * 2u < SIGN);
    let is_sure = is_certain | is_zero;
    return FastResult(select(0u, quotient.bits, is_certain & !is_zero), is_sure);
}

// An IoU is never -0, so when terms are taken from it, a difference of zero is +0.
fn fast_difference(a: FastResult, b: FastResult) -> FastResult {
    let difference = hardware_sub(a.bits, b.bits);
    let is_sure = a.is_sure & b.is_sure;
    return FastResult(select(difference, 0u, difference == SIGN), is_sure);
}

fn fast_middle(low: u32, high: u32) -> u32 {
    return hardware_mul(hardware_add(low, high), F32_HALF);
}

fn fast_squared_length(v: vec2u) -> u32 {
    return hardware_add(hardware_mul(v.x, v.x), hardware_mul(v.y, v.y));
}

// The squared distance of the centres over the hull's squared diagonal.
fn fast_distance(a: vec4u, b: vec4u) -> FastResult {
    let across = hardware_sub(fast_middle(a.x, a.z), fast_middle(b.x, b.z));
    let down = hardware_sub(fast_middle(a.y, a.w), fast_middle(b.y, b.w));
    return fast_ratio(fast_squared_length(vec2u(across, down)), fast_squared_length(fast_hull_sides(a, b)));
}
