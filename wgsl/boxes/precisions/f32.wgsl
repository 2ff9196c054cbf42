// Boxes in f32. Most are tame, and are compared in the hardware's floats.

// WGSL has no generics, so the geometry is written for this struct, which each precision fills in its own way.
struct Number {
    bits: u32,
}

const NUMBER_HALF = Number(F32_HALF);
const NUMBER_ONE = Number(F32_ONE);
const NUMBER_NAN = Number(F32_NAN);
const NUMBER_FOUR_OVER_PI_SQUARED = Number(F32_FOUR_OVER_PI_SQUARED);
const F32_FOUR_OVER_PI_SQUARED = 0x3ecf817bu;

fn number_from_words(words: vec2u) -> Number { return Number(words.x); }
fn number_is_zero(a: Number) -> bool { return f32_abs(a.bits) == 0u; }
fn number_is_nan(a: Number) -> bool { return f32_is_nan(a.bits); }
fn number_below(a: Number, b: Number) -> bool { return f32_lt(a.bits, b.bits) != 0u; }
fn number_add(a: Number, b: Number) -> Number { return Number(f32_add_slowly(a.bits, b.bits)); }
fn number_neg(a: Number) -> Number { return Number(f32_neg(a.bits)); }
fn number_mul(a: Number, b: Number) -> Number { return Number(f32_mul_slowly(a.bits, b.bits)); }
fn number_div(a: Number, b: Number) -> Number { return Number(f32_div_slowly(a.bits, b.bits)); }
fn number_atan2(a: Number, b: Number) -> Number { return Number(f32_atan2(a.bits, b.bits)); }
fn number_larger(a: Number, b: Number) -> Number { return Number(f32_larger(a.bits, b.bits)); }
fn number_smaller(a: Number, b: Number) -> Number { return Number(f32_smaller(a.bits, b.bits)); }
fn number_maximum(a: Number, b: Number) -> Number { return Number(f32_maximum(a.bits, b.bits)); }

struct Box {
    // x1, y1, x2, y2
    corners: vec4u,
    // Meaningful only in a tame box.
    area: u32,
    // 1 if each corner is zero or between 2^-28 and 2^30 in size. Between tame boxes no step can overflow or
    // turn subnormal, so the hardware's floats need no checks. Other boxes are called wild.
    tame: u32,
    // atan2(width, height), for CIoU.
    slant: Number,
}

const TAME_FROM = (F32_BIAS - 28u) << 23u;
const TAME_BELOW = (F32_BIAS + 30u) << 23u;

fn box_prepare(corners: Corners) -> Box {
    let bits = vec4u(corners.low.x.bits, corners.low.y.bits, corners.high.x.bits, corners.high.y.bits);
    let sizes = bits & vec4u(~SIGN);
    let tame = all((sizes - vec4u(TAME_FROM) < vec4u(TAME_BELOW - TAME_FROM)) | (sizes == vec4u()));
    let sides = tame_sides(select(vec4u(), bits, tame));
    return Box(bits, hardware_mul(sides.x, sides.y), u32(tame), box_slant(corners));
}

fn corners_of(box: Box) -> Corners {
    let bits = box.corners;
    return Corners(Pair(Number(bits.x), Number(bits.y)), Pair(Number(bits.z), Number(bits.w)));
}

// NaN unless all the corners are finite.
fn wild_overlap(a: Box, b: Box) -> u32 {
    if any(max(a.corners & vec4u(~SIGN), b.corners & vec4u(~SIGN)) >= vec4u(F32_INFINITY)) {
        return F32_NAN;
    }
    return wild_measure(a, b).bits;
}

fn box_overlap(a: Box, b: Box) -> Number {
    var overlap = Tame();
    if (a.tame & b.tame) != 0u {
        overlap = tame_measure(a, b);
    }
    if !overlap.is_sure {
        overlap.bits = wild_overlap(a, b);
    }
    return Number(overlap.bits);
}

fn box_reach(box: Box) -> vec4i {
    if box.tame == 0u {
        return EVERYWHERE;
    }
    let far = vec2u(hardware_add(box.corners.z, F32_OFFSET), hardware_add(box.corners.w, F32_OFFSET));
    return vec4i(f32_rank(box.corners.x), f32_rank(box.corners.y), f32_rank(far.x), f32_rank(far.y));
}
