// Upright boxes in f32. Most take the fast path, which compares them in the hardware's floats.

struct Box {
    // x1, y1, x2, y2
    corners: vec4u,
    // The area is meaningful only for a box in the safe range.
    area: u32,
    // 1 if each corner is zero or between 2^-28 and 2^30 in size. Between two such boxes no step can overflow or become
    // subnormal, so the hardware's floats need no checks. Other boxes take the slow path.
    is_in_safe_range: u32,
    // atan2(width, height), for CIoU.
    slant: Number,
}

const SAFE_RANGE_FROM = (F32_BIAS - 28u) << 23u;
const SAFE_RANGE_BELOW = (F32_BIAS + 30u) << 23u;

const LAST_NUMBER = 3u;

fn box_prepare(head: Pair, tail: Pair, last: Number) -> Box {
    let corners = box_corners(head, tail);
    let bits = vec4u(corners.low.x.bits, corners.low.y.bits, corners.high.x.bits, corners.high.y.bits);
    let sizes = bits & vec4u(~SIGN);
    let is_in_safe_range =
        all((sizes - vec4u(SAFE_RANGE_FROM) < vec4u(SAFE_RANGE_BELOW - SAFE_RANGE_FROM)) | (sizes == vec4u()));
    let sides = fast_sides(select(vec4u(), bits, is_in_safe_range));
    return Box(bits, hardware_mul(sides.x, sides.y), u32(is_in_safe_range), box_slant(corners));
}

fn corners_of(box: Box) -> Corners {
    let bits = box.corners;
    return Corners(Pair(Number(bits.x), Number(bits.y)), Pair(Number(bits.z), Number(bits.w)));
}

// The overlap by the slow path. It is NaN unless all the corners are finite.
fn slow_overlap(a: Box, b: Box) -> u32 {
    if any(max(a.corners & vec4u(~SIGN), b.corners & vec4u(~SIGN)) >= vec4u(F32_INFINITY)) {
        return F32_NAN;
    }
    return slow_measure(a, b).bits;
}

fn box_overlap(a: Box, b: Box) -> Number {
    var overlap = FastResult();
    if (a.is_in_safe_range & b.is_in_safe_range) != 0u {
        overlap = fast_measure(a, b);
    }
    if !overlap.is_sure {
        overlap.bits = slow_overlap(a, b);
    }
    return Number(overlap.bits);
}

// Each edge of the bounds rounds once, and rounding keeps their order.
fn box_bounds(box: Box, inset: u32) -> vec4i {
    let corners = box.corners;
    // A reversed box may have a positive GIoU with a distant one. With an offset, its sides may be mostly rounding.
    let is_reversed = (f32_rank(corners.z) < f32_rank(corners.x)) | (f32_rank(corners.w) < f32_rank(corners.y));
    if (box.is_in_safe_range == 0u) | (is_reversed & (inset != 0u)) {
        return EVERYWHERE;
    }
    let sides = fast_sides(corners);
    let inward = vec2u(hardware_mul(sides.x, inset), hardware_mul(sides.y, inset));
    let outward = vec2u(hardware_sub(F32_OFFSET, inward.x), hardware_sub(F32_OFFSET, inward.y));
    let near = vec2u(hardware_add(corners.x, inward.x), hardware_add(corners.y, inward.y));
    let far = vec2u(hardware_add(corners.z, outward.x), hardware_add(corners.w, outward.y));
    return vec4i(f32_rank(near.x), f32_rank(near.y), f32_rank(far.x), f32_rank(far.y));
}
