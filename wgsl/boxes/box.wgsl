// Boxes, and the two kinds of arithmetic on them. The linker fills in MEASURE, FORMAT and OFFSET.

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

fn xyxy_corners(given: vec4u) -> vec4u {
    return given;
}

fn xywh_corners(given: vec4u) -> vec4u {
    return vec4u(given.xy, f32_add(given.x, given.z), f32_add(given.y, given.w));
}

fn cxcywh_corners(given: vec4u) -> vec4u {
    let reach = vec2u(f32_mul(given.z, F32_HALF), f32_mul(given.w, F32_HALF));
    let low = vec2u(f32_sub(given.x, reach.x), f32_sub(given.y, reach.y));
    return vec4u(low, f32_add(given.x, reach.x), f32_add(given.y, reach.y));
}

fn iou_slant(corners: vec4u) -> u32 { return 0u; }
fn iof_slant(corners: vec4u) -> u32 { return 0u; }
fn giou_slant(corners: vec4u) -> u32 { return 0u; }
fn diou_slant(corners: vec4u) -> u32 { return 0u; }

fn ciou_slant(corners: vec4u) -> u32 {
    let sides = wild_sides_OFFSET(corners);
    let unsigned = select(sides, vec2u(), sides == vec2u(SIGN));
    return f32_atan2(unsigned.x, unsigned.y);
}

fn box_prepare(given: vec4u) -> Box {
    let corners = FORMAT_corners(given);
    let sizes = corners & vec4u(~SIGN);
    let tame = all((sizes - vec4u(99u << 23u) < vec4u(58u << 23u)) | (sizes == vec4u()));
    let sides = tame_sides_OFFSET(select(vec4u(), corners, tame));
    return Box(corners, hardware_mul(sides.x, sides.y), u32(tame), MEASURE_slant(corners));
}

fn tame_add(a: u32, b: u32) -> u32 { return hardware_add(a, b); }
fn tame_sub(a: u32, b: u32) -> u32 { return hardware_sub(a, b); }
fn tame_mul(a: u32, b: u32) -> u32 { return hardware_mul(a, b); }
fn tame_max(a: u32, b: u32) -> u32 { return hardware_max(a, b); }
fn tame_min(a: u32, b: u32) -> u32 { return hardware_min(a, b); }
fn tame_area(box: Box) -> u32 { return box.area; }
fn tame_may_meet(sides: vec2u) -> bool { return min(i32(sides.x), i32(sides.y)) > 0; }
fn tame_intersection(sides: vec2u) -> u32 { return hardware_mul(sides.x, sides.y); }

// Here 0 < part <= whole, and both are normal. If the quotient is in doubt or could be subnormal, this gives NaN,
// which tame boxes give in no other way, and the pair is done again as a wild one.
fn tame_share(part: u32, whole: u32) -> u32 {
    let quotient = f32_div_quickly(part, max(whole, OFFSETu * F32_ONE));
    return select(F32_NAN, quotient.bits, (quotient.doubt == 0u) & (i32(quotient.bits) > i32(F32_HIDDEN)));
}

fn wild_add(a: u32, b: u32) -> u32 { return f32_add(a, b); }
fn wild_sub(a: u32, b: u32) -> u32 { return f32_sub(a, b); }
fn wild_mul(a: u32, b: u32) -> u32 { return f32_mul(a, b); }
fn wild_max(a: u32, b: u32) -> u32 { return f32_larger(a, b); }
fn wild_min(a: u32, b: u32) -> u32 { return f32_smaller(a, b); }
fn wild_may_meet(sides: vec2u) -> bool { return true; }
fn wild_intersection(sides: vec2u) -> u32 { return f32_mul(f32_larger(sides.x, 0u), f32_larger(sides.y, 0u)); }

fn wild_area(box: Box) -> u32 {
    let sides = wild_sides_OFFSET(box.corners);
    return f32_mul(sides.x, sides.y);
}

fn wild_share(part: u32, whole: u32) -> u32 {
    return select(f32_div(part, f32_maximum(whole, OFFSETu * F32_ONE)), 0u, f32_abs(part) == 0u);
}

fn box_ratio(top: u32, bottom: u32) -> u32 {
    return select(0u, f32_div(top, bottom), f32_lt(0u, bottom) != 0u);
}

fn box_overlap(a: Box, b: Box) -> u32 {
    var overlap = F32_NAN;
    if (a.tame & b.tame) != 0u {
        overlap = tame_MEASURE(a, b);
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
    return wild_MEASURE(a, b);
}

// An unsigned integer that sorts as a score or an overlap does. NaN is lowest.
fn score_key(score: u32) -> u32 {
    return select(u32(f32_rank(score)) ^ SIGN, 1u, f32_is_nan(score));
}

// The score with this key, for keys of numbers.
fn key_score(key: u32) -> u32 {
    return i32_abs(key ^ SIGN) | (~key & SIGN);
}

// A key between those of NaN and minus infinity, and the index -1.
const NO_MATCH = vec2u(2u, 0xffffffffu);
