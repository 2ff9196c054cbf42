// Rotated boxes, of either precision.
//
// One box of a pair is the clip box: its centre is the origin, and its sides lie along x and y. The other is two slabs,
// each a range of positions along one of its own axes. The area that the boxes share is an integral over the clip box's
// height. The integral needs no list of vertices, and is continuous in every number, so edges that coincide are no
// special case.
//
// That integral is accurate to a few units of 2^-24 of the clip box's area, whatever the boxes' proportions. What is
// delicate is placing the slabs: the edge of a long box must be known to a small part of a thin one. So boxes are kept
// in f64, the centres are subtracted in f64, and a pair of very different lengths is placed in f64 too.
//
// The rest is in the hardware's f32, on a scale where the clip box's longer half-side is about 2^40. Every half-side is
// then taken as at least 1, and any other input as 0 or from 2^-52 to 2^61 in size. No product of two such numbers
// overflows or is subnormal. A difference of products could be, but is always added to a half-side before it matters.

// Each field is two f64.
struct Box {
    centre: vec4u,
    // Half of the width and of the height; zeros if either is not positive.
    halves: vec4u,
    // The cosine and the sine of the angle; NaN if any of the box's numbers is not finite.
    heading: vec4u,
}

const LAST_NUMBER = 4u;

fn box_prepare(centre: Pair, sides: Pair, angle: Number) -> Box {
    let x = f64_from_number(centre.x);
    let y = f64_from_number(centre.y);
    let width = f64_from_number(sides.x);
    let height = f64_from_number(sides.y);
    let halves = vec4u(f64_mul(width, F64_HALF), f64_mul(height, F64_HALF));
    let has_area = number_below(Number(), sides.x) & number_below(Number(), sides.y);
    let is_finite = f64_is_finite(x) & f64_is_finite(y) & f64_is_finite(width) & f64_is_finite(height);
    let heading = f64_cos_and_sin(select(F64_NAN, box_radians(f64_from_number(angle)), is_finite));
    return Box(vec4u(x, y), select(vec4u(), halves, has_area), heading);
}

fn is_flat(box: Box) -> bool {
    return wide_is_zero(box.halves.xy) | wide_is_zero(box.halves.zw);
}

// The exponent fields of a box's longer and shorter half-sides. Each `unit` below is an exponent field too.
fn longer_field(box: Box) -> i32 { return i32(max(f64_field(box.halves.xy), f64_field(box.halves.zw))); }
fn shorter_field(box: Box) -> i32 { return i32(min(f64_field(box.halves.xy), f64_field(box.halves.zw))); }

const CLIP_BOX_POWER = 40;
const LEAST_POWER = -52;
const GREATEST_POWER = 60;
const F32_LEAST_SCALED = u32(i32(F32_BIAS) + LEAST_POWER) << 23u;

// An f64 as an f32, on the scale where 1 stands for the power of two with the exponent field `unit`.
fn scaled(a: vec2u, unit: i32) -> u32 {
    let power = i32(f64_field(a)) - unit;
    // The fraction's first 24 bits, of which the last rounds.
    let fraction = (((a.y & F64_FRACTION.y) << 4u) | (a.x >> 28u)) + 1u;
    let size = (u32(min(power, GREATEST_POWER) + i32(F32_BIAS)) << 23u) + (fraction >> 1u);
    return select(size | (a.y & SIGN), 0u, (power < LEAST_POWER) | (f64_field(a) == 0u));
}

fn both_scaled(both: vec4u, unit: i32) -> vec2u { return vec2u(scaled(both.xy, unit), scaled(both.zw, unit)); }
fn scaled_halves(box: Box, unit: i32) -> vec2u { return max(both_scaled(box.halves, unit), vec2u(F32_ONE)); }
fn scaled_heading(box: Box) -> vec2u { return both_scaled(box.heading, i32(F64_BIAS)); }

fn fast_dot(a: vec2u, b: vec2u) -> u32 {
    return hardware_add(hardware_mul(a.x, b.x), hardware_mul(a.y, b.y));
}

// A vector's components along the axes of a box with this heading.
fn fast_rotate(v: vec2u, heading: vec2u) -> vec2u {
    return vec2u(fast_dot(v, heading), fast_dot(v.yx, heading ^ vec2u(0u, SIGN)));
}

fn f64_rotate(v: vec4u, heading: vec4u) -> vec4u {
    let along = f64_add(f64_mul(v.xy, heading.xy), f64_mul(v.zw, heading.zw));
    return vec4u(along, f64_sub(f64_mul(v.zw, heading.xy), f64_mul(v.xy, heading.zw)));
}

// The other box, in the clip box's frame: the points p with u.x <= p . (c, s) <= u.y, and v.x <= p . (-s, c) <= v.y.
struct Slabs {
    u: vec2u,
    v: vec2u,
    // (c, s)
    heading: vec2u,
}

// Up to so many powers of two between the longest side and the clip box's shorter one, f32 is enough to place the
// slabs.
const QUICKLY_PLACED = 7;

fn centres_apart(box: Box, other: Box) -> vec4u {
    return vec4u(f64_sub(other.centre.xy, box.centre.xy), f64_sub(other.centre.zw, box.centre.zw));
}

fn place_slabs(clip_box: Box, other: Box, unit: i32) -> Slabs {
    let apart = centres_apart(clip_box, other);
    if max(longer_field(clip_box), longer_field(other)) - shorter_field(clip_box) <= QUICKLY_PLACED {
        let centre = fast_rotate(both_scaled(apart, unit), scaled_heading(other));
        let halves = scaled_halves(other, unit);
        let u = vec2u(hardware_sub(centre.x, halves.x), hardware_add(centre.x, halves.x));
        let v = vec2u(hardware_sub(centre.y, halves.y), hardware_add(centre.y, halves.y));
        return Slabs(u, v, fast_rotate(scaled_heading(other), scaled_heading(clip_box)));
    }
    let centre = f64_rotate(apart, other.heading);
    let u = vec4u(f64_sub(centre.xy, other.halves.xy), f64_add(centre.xy, other.halves.xy));
    let v = vec4u(f64_sub(centre.zw, other.halves.zw), f64_add(centre.zw, other.halves.zw));
    let heading = both_scaled(f64_rotate(other.heading, clip_box.heading), i32(F64_BIAS));
    return Slabs(both_scaled(u, unit), both_scaled(v, unit), heading);
}

// The clip box is its own mirror image along x and y, so the slabs can be mirrored until c and s are positive. Changing
// both signs changes no bound, and changing one reverses v.
fn mirrored(slabs: Slabs) -> Slabs {
    let sizes = slabs.heading & vec2u(~SIGN);
    let reverses = ((slabs.heading.x ^ slabs.heading.y) >= SIGN) & (min(sizes.x, sizes.y) >= F32_LEAST_SCALED);
    return Slabs(slabs.u, select(slabs.v, slabs.v.yx ^ vec2u(SIGN), reverses), max(sizes, vec2u(F32_LEAST_SCALED)));
}

fn fast_clamp(a: u32, range: vec2u) -> u32 {
    return hardware_min(hardware_max(a, range.x), range.y);
}

fn fast_reciprocal(d: u32) -> u32 {
    let rough = f32_rough_reciprocal(d);
    return f32_refine_reciprocal(rough, hardware_sub(F32_ONE, hardware_mul(d, rough)));
}

// The area of a strip of the clip box, between two heights above its bottom, in which p . normal <= bound. Both parts
// of the normal are positive, so that is the whole width up to some height, then a trapezium, and then nothing.
fn area_before(bound: u32, normal: vec2u, reciprocals: vec2u, strip: vec2u, halves: vec2u) -> u32 {
    let lean = hardware_mul(halves.x, normal.x);
    let full_to = fast_clamp(float_horner(hardware_sub(bound, lean), reciprocals.y, halves.y), strip);
    let none_from = fast_clamp(float_horner(hardware_add(bound, lean), reciprocals.y, halves.y), strip);
    let middle = hardware_sub(fast_middle(full_to, none_from), halves.y);
    let crossing = float_horner(hardware_sub(bound, hardware_mul(middle, normal.y)), reciprocals.x, halves.x);
    let width = halves.x + F32_HIDDEN;
    let heights = vec2u(hardware_sub(full_to, strip.x), hardware_sub(none_from, full_to));
    return fast_dot(vec2u(width, fast_clamp(crossing, vec2u(0u, width))), heights);
}

// The height above the clip box's bottom of the corner that has these positions along the other box's axes.
fn corner_height(u: u32, v: u32, heading: vec2u, half_height: u32) -> u32 {
    let height = hardware_add(fast_dot(vec2u(u, v), heading.yx), half_height);
    return fast_clamp(height, vec2u(0u, half_height + F32_HIDDEN));
}

// Whether any of four floats is zero or less, and whether all are.
fn any_at_most_zero(a: vec4u) -> bool { return any((a >= vec4u(SIGN)) | (a == vec4u())); }
fn all_at_most_zero(a: vec4u) -> bool { return all((a >= vec4u(SIGN)) | (a == vec4u())); }

fn fast_area(halves: vec2u) -> u32 {
    return hardware_mul(halves.x + F32_HIDDEN, halves.y + F32_HIDDEN);
}

fn shared_area(halves: vec2u, slabs: Slabs) -> u32 {
    let u = slabs.u;
    let v = slabs.v;
    let heading = slabs.heading;
    // Rounding would leave a trace of area where the boxes are apart, and lose one where the clip box is inside the
    // other. So those cases are found first, from how far the clip box extends along each axis, and the other box along
    // x.
    let extent = vec2u(fast_dot(halves, heading), fast_dot(halves, heading.yx));
    let depths = vec4u(
        hardware_sub(extent.x, u.x), hardware_add(extent.x, u.y),
        hardware_sub(extent.y, v.x), hardware_add(extent.y, v.y),
    );
    let rightmost = fast_dot(vec2u(u.y, f32_neg(v.x)), heading);
    let leftmost = fast_dot(vec2u(u.x, f32_neg(v.y)), heading);
    let depths_in_x = vec2u(hardware_add(halves.x, rightmost), hardware_sub(halves.x, leftmost));
    if any_at_most_zero(depths) | any_at_most_zero(depths_in_x.xyxy) {
        return 0u;
    }
    let overhangs = vec4u(
        hardware_add(extent.x, u.x), hardware_sub(extent.x, u.y),
        hardware_add(extent.y, v.x), hardware_sub(extent.y, v.y),
    );
    if all_at_most_zero(overhangs) {
        return fast_area(halves);
    }

    // From the other box's lowest corner, two edges rise to the left and right corners, and two go on to the top. The
    // area is what lies left of the right edges, less what lies left of the left ones. For an edge of v, x is mirrored,
    // so that `area_before` gives what lies right of it.
    let bottom = corner_height(u.x, v.x, heading, halves.y);
    let right = corner_height(u.y, v.x, heading, halves.y);
    let left = corner_height(u.x, v.y, heading, halves.y);
    let top = corner_height(u.y, v.y, heading, halves.y);
    let reciprocals = vec2u(fast_reciprocal(heading.x), fast_reciprocal(heading.y));
    let of_u = hardware_sub(
        area_before(u.y, heading, reciprocals, vec2u(right, top), halves),
        area_before(u.x, heading, reciprocals, vec2u(bottom, left), halves),
    );
    let of_v = hardware_sub(
        area_before(v.y, heading.yx, reciprocals.yx, vec2u(left, top), halves),
        area_before(v.x, heading.yx, reciprocals.yx, vec2u(bottom, right), halves),
    );
    let mirrored_height = hardware_sub(hardware_sub(right, bottom), hardware_sub(top, left));
    let area = float_horner(mirrored_height, halves.x + F32_HIDDEN, hardware_add(of_u, of_v));
    return i32_maximum(area, 0u);
}

fn box_select(no: Box, yes: Box, condition: bool) -> Box {
    let centre = select(no.centre, yes.centre, condition);
    return Box(centre, select(no.halves, yes.halves, condition), select(no.heading, yes.heading, condition));
}

fn box_overlap(a: Box, b: Box) -> Number {
    if f64_unordered(a.heading.xy, b.heading.xy) {
        return NUMBER_NAN;
    }
    if is_flat(a) | is_flat(b) {
        return Number();
    }
    return number_from_f32(rotated_measure(a, b));
}

// The area that two boxes share, over that of their union or of the first.
fn rotated_share(a: Box, b: Box, is_over_union: bool) -> u32 {
    // A heading is a unit vector only to within rounding, which could leave a box's IoU with itself just short.
    if all(((a.centre ^ b.centre) | (a.halves ^ b.halves) | (a.heading ^ b.heading)) == vec4u()) {
        return F32_ONE;
    }
    // The error is a share of the clip box, so the clip box is the smaller one where there is a choice. The high word
    // of an f64 is nearly its logarithm.
    let swaps = is_over_union & (b.halves.y + b.halves.w < a.halves.y + a.halves.w);
    let clip_box = box_select(a, b, swaps);
    let other = box_select(b, a, swaps);
    let unit = longer_field(clip_box) - CLIP_BOX_POWER;
    let halves = scaled_halves(clip_box, unit);
    let areas = vec2u(fast_area(halves), fast_area(scaled_halves(other, unit)));
    let part = min(shared_area(halves, mirrored(place_slabs(clip_box, other, unit))), min(areas.x, areas.y));
    let whole = select(areas.x, hardware_add(hardware_sub(areas.x, part), areas.y), is_over_union);
    return f32_div(part, max(whole, part));
}

// The share of its half-sides by which a box's bounds are widened, so that rounding never makes boxes meet outside
// their bounds.
const F32_BOUNDS_MARGIN = (F32_BIAS - 10u) << 23u;

fn box_bounds(box: Box, inset: u32) -> vec4i {
    return rotated_bounds(box, inset);
}

// The bounds are the high words of ranks, as in upright_f64.wgsl. A negative inset widens them.
fn inset_bounds(box: Box, inset: u32) -> vec4i {
    let is_nan = f64_is_nan(box.heading.xy);
    if is_flat(box) & !is_nan {
        return NOWHERE;
    }
    // At the very ends of the range, an extent might not be a normal f64.
    if is_nan | (longer_field(box) < 16) | (longer_field(box) > i32(F64_SPECIAL_FIELD) - 16) {
        return EVERYWHERE;
    }
    let unit = longer_field(box) - CLIP_BOX_POWER;
    let sizes = scaled_heading(box) & vec2u(~SIGN);
    let core = hardware_sub_product(F32_ONE, inset, F32_TWO);
    let widened = vec2u(float_horner(sizes.x, core, F32_BOUNDS_MARGIN), float_horner(sizes.y, core, F32_BOUNDS_MARGIN));
    let halves = scaled_halves(box, unit);
    let extents = vec2u(fast_dot(halves, widened), fast_dot(halves, widened.yx));
    // The high words of the extents as f64, which has three more bits of exponent.
    let high = (extents >> vec2u(3u)) + (u32(unit - i32(F32_BIAS)) << 20u);
    let x = vec4u(f64_sub(box.centre.xy, vec2u(0u, high.x)), f64_add(box.centre.xy, vec2u(0u, high.x)));
    let y = vec4u(f64_sub(box.centre.zw, vec2u(0u, high.y)), f64_add(box.centre.zw, vec2u(0u, high.y)));
    return vec4i(vec4u(f64_rank(x.xy).y, f64_rank(y.xy).y, f64_rank(x.zw).y, f64_rank(y.zw).y));
}
