// ProbIoU, for rotated boxes: 1 - sqrt(1 - e^-B), where B is the Bhattacharyya distance of the two Gaussians that have
// the boxes' centres and covariances (Murrugarra-Llerena and others, arXiv:2106.06072). An epsilon of 1e-7 stands
// wherever Ultralytics has one.
//
// The usual formula subtracts products of covariances, which leaves few digits if the boxes are thin or alike. This one
// adds squares. Let a box have the half-sides p and q, and g = p q; let the centres lie u and v apart along its axes;
// and let the boxes' angles differ by d. With each determinant and each epsilon beside one taken nine times,
//
//     the determinant of the summed covariances is  D = E + 4 g1 g2,
//     where  E = (g1 - g2)^2 + (sin d (p1 p2 - q1 q2))^2 + (cos d (p1 q2 - q1 p2))^2,
//     and    B = 3/4 sum((p v)^2 + (q u)^2) / (D + 9 epsilon) + 1/2 log(D / (4 g1 g2 + 9 epsilon) + epsilon).

const PROB_IOU_EPSILON = 0x33d6bf95u;
const PROB_IOU_NINE_EPSILONS = 0x35719787u;
const F32_FIVE = 0x40a00000u;

// A pair with a half-side of more than this power of two is scaled down, so that no product of four overflows.
const GAUSSIAN_POWER = 28;

// The square of a number that is taken to be from 2^-60 to 2^62 in size. Anything less is lost beside epsilon, and
// anything more gives a ProbIoU of 0. So no subnormal matters, and a sum of four is finite.
fn bounded_square(a: u32) -> u32 {
    let size = clamp(f32_abs(a), (F32_BIAS - 60u) << 23u, (F32_BIAS + 62u) << 23u);
    return hardware_mul(size, size);
}

fn sum_of_squared_products(a: vec2u, b: vec2u) -> u32 {
    return hardware_add(bounded_square(hardware_mul(a.x, b.x)), bounded_square(hardware_mul(a.y, b.y)));
}

// log(top / bottom), for positive numbers whose difference is known better than they are.
fn log_of_ratio(top: u32, bottom: u32, difference: u32) -> u32 {
    return f32_log1p(f32_div(f32_abs(difference), min(top, bottom))) | (difference & SIGN);
}

fn bhattacharyya_distance(a: Box, b: Box) -> u32 {
    let unit = max(max(longer_field(a), longer_field(b)) - GAUSSIAN_POWER, i32(F64_BIAS));
    let first = both_scaled(a.halves, unit);
    let second = both_scaled(b.halves, unit);
    let areas = vec2u(hardware_mul(first.x, first.y), hardware_mul(second.x, second.y));
    let turn = fast_rotate(scaled_heading(b), scaled_heading(a));
    let crossed = vec2u(fast_dot(first, second ^ vec2u(0u, SIGN)), fast_dot(first, second.yx ^ vec2u(0u, SIGN)));
    let of_turn = sum_of_squared_products(turn.yx, crossed);
    let excess = hardware_add(bounded_square(hardware_sub(areas.x, areas.y)), of_turn);
    let least = hardware_mul(hardware_add(areas.x, areas.x), hardware_add(areas.y, areas.y));
    let determinant = hardware_add(excess, least);

    let apart = both_scaled(centres_apart(a, b), unit);
    let squares = hardware_add(
        sum_of_squared_products(first.yx, fast_rotate(apart, scaled_heading(a))),
        sum_of_squared_products(second.yx, fast_rotate(apart, scaled_heading(b))),
    );
    let divisor = hardware_add(determinant, PROB_IOU_NINE_EPSILONS);
    let of_centres = f32_div(hardware_mul(squares, F32_THREE_QUARTERS), divisor);

    let bottom = hardware_add(least, PROB_IOU_NINE_EPSILONS);
    let added = hardware_mul(bottom, PROB_IOU_EPSILON);
    let difference = hardware_add(excess, hardware_sub(added, PROB_IOU_NINE_EPSILONS));
    let of_shapes = log_of_ratio(hardware_add(determinant, added), bottom, difference);
    return f32_add(of_centres, f32_mul(of_shapes, F32_HALF));
}

fn rotated_measure(a: Box, b: Box) -> u32 {
    let distance = i32_maximum(bhattacharyya_distance(a, b), PROB_IOU_EPSILON);
    let hellinger_squared = f32_abs(f32_expm1(f32_neg(distance)));
    return f32_abs(hardware_sub(F32_ONE, f32_sqrt(hardware_add(hellinger_squared, PROB_IOU_EPSILON))));
}

// Boxes that do not touch still have a ProbIoU, so the bounds are five times as wide as the box before the inset.
//
// Along x or y, a Gaussian's deviation is at most 1 / sqrt 3 of its box's half-extent. So if bounds of k times those
// half-extents do not meet, B is at least 3 k^2 / 4. At k = 5 that is above 18, and the result rounds to 0 from 17 up.
// Epsilon and rounding change B by under 1%, unless a box is tiny, vast or very thin. Such a box meets every other.
fn rotated_bounds(box: Box, inset: u32) -> vec4i {
    let powers = vec2i(shorter_field(box), longer_field(box)) - i32(F64_BIAS);
    let is_usual = (powers.x >= -3) & (powers.y <= GAUSSIAN_POWER) & (powers.y - powers.x <= 11);
    return select(EVERYWHERE, inset_bounds(box, hardware_sub(hardware_mul(inset, F32_FIVE), F32_TWO)), is_usual);
}
