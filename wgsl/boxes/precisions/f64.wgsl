// Boxes in f64, for coordinates such as a map's, where an f32 cannot tell a small box's edges apart. All are wild.

struct Number {
    bits: vec2u,
}

const NUMBER_HALF = Number(F64_HALF);
const NUMBER_ONE = Number(F64_ONE);
const NUMBER_NAN = Number(F64_NAN);
const NUMBER_FOUR_OVER_PI_SQUARED = Number(F64_FOUR_OVER_PI_SQUARED);
const F64_FOUR_OVER_PI_SQUARED = vec2u(0x6222c720u, 0x3fd9f02fu);

fn number_from_words(words: vec2u) -> Number { return Number(words); }
fn number_is_zero(a: Number) -> bool { return f64_is_zero(a.bits); }
fn number_is_nan(a: Number) -> bool { return f64_is_nan(a.bits); }
fn number_below(a: Number, b: Number) -> bool { return f64_lt(a.bits, b.bits) != 0u; }
fn number_add(a: Number, b: Number) -> Number { return Number(f64_add(a.bits, b.bits)); }
fn number_neg(a: Number) -> Number { return Number(f64_neg(a.bits)); }
fn number_mul(a: Number, b: Number) -> Number { return Number(f64_mul(a.bits, b.bits)); }
fn number_div(a: Number, b: Number) -> Number { return Number(f64_div(a.bits, b.bits)); }
fn number_atan2(a: Number, b: Number) -> Number { return Number(f64_atan2(a.bits, b.bits)); }
fn number_larger(a: Number, b: Number) -> Number { return Number(f64_larger(a.bits, b.bits)); }
fn number_smaller(a: Number, b: Number) -> Number { return Number(f64_smaller(a.bits, b.bits)); }
fn number_maximum(a: Number, b: Number) -> Number { return Number(f64_maximum(a.bits, b.bits)); }

struct Box {
    corners: Corners,
    // atan2(width, height), for CIoU.
    slant: Number,
}

fn box_prepare(corners: Corners) -> Box {
    return Box(corners, box_slant(corners));
}

fn corners_of(box: Box) -> Corners {
    return box.corners;
}

// The highest exponent field of its corners.
fn box_field(box: Box) -> u32 {
    let low = max(f64_field(box.corners.low.x.bits), f64_field(box.corners.low.y.bits));
    return max(low, max(f64_field(box.corners.high.x.bits), f64_field(box.corners.high.y.bits)));
}

fn box_overlap(a: Box, b: Box) -> Number {
    if max(box_field(a), box_field(b)) == F64_SPECIAL_FIELD {
        return NUMBER_NAN;
    }
    return wild_measure(a, b);
}

// The high words of ranks sort as the ranks do, but for ties. So boxes that are close may seem to meet, which only
// costs their comparison.
fn box_reach(box: Box) -> vec4i {
    // A side of such a box could overflow, and infinity times the other side's 0 is NaN.
    if box_field(box) >= F64_SPECIAL_FIELD - 2u {
        return EVERYWHERE;
    }
    let low = box.corners.low;
    let far = wild_with_offset(box.corners.high);
    return vec4i(vec4u(f64_rank(low.x.bits).y, f64_rank(low.y.bits).y, f64_rank(far.x.bits).y, f64_rank(far.y.bits).y));
}
