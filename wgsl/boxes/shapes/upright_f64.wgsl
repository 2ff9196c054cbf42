// Upright boxes in f64. All take the slow path.

struct Box {
    corners: Corners,
    // atan2(width, height), for CIoU.
    slant: Number,
}

const LAST_NUMBER = 3u;

fn box_prepare(head: Pair, tail: Pair, last: Number) -> Box {
    let corners = box_corners(head, tail);
    return Box(corners, box_slant(corners));
}

fn corners_of(box: Box) -> Corners {
    return box.corners;
}

// The highest exponent field of a box's corners.
fn box_field(box: Box) -> u32 {
    let low = max(f64_field(box.corners.low.x.bits), f64_field(box.corners.low.y.bits));
    return max(low, max(f64_field(box.corners.high.x.bits), f64_field(box.corners.high.y.bits)));
}

fn box_overlap(a: Box, b: Box) -> Number {
    if max(box_field(a), box_field(b)) == F64_SPECIAL_FIELD {
        return NUMBER_NAN;
    }
    return slow_measure(a, b);
}

// Whether a side is zero, or from 2^-400 to 2^400, so that an area is rounded as finely as any other number.
fn is_moderate(side: Number) -> bool {
    return number_is_zero(side) | ((side.bits.y >> 20u) - (F64_BIAS - 400u) < 800u);
}

// The bounds are the high words of ranks, which sort as the ranks do, but for ties. So boxes that are close may seem to
// meet, which only costs their comparison.
fn box_bounds(box: Box, inset: u32) -> vec4i {
    // A side of such a box could overflow, and infinity times the other side's 0 is NaN.
    if box_field(box) >= F64_SPECIAL_FIELD - 2u {
        return EVERYWHERE;
    }
    var inward = Pair();
    if inset != 0u {
        let lengths = pair_sub(box.corners.high, box.corners.low);
        if !(is_moderate(lengths.x) & is_moderate(lengths.y)) {
            return EVERYWHERE;
        }
        inward = pair_mul(slow_with_offset(lengths), Pair(number_from_f32(inset), number_from_f32(inset)));
    }
    let low = pair_add(box.corners.low, inward);
    let far = pair_add(box.corners.high, slow_with_offset(Pair(number_neg(inward.x), number_neg(inward.y))));
    return vec4i(vec4u(f64_rank(low.x.bits).y, f64_rank(low.y.bits).y, f64_rank(far.x.bits).y, f64_rank(far.y.bits).y));
}
