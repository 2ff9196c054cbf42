// The geometry of any finite boxes, in checked arithmetic of either precision. This defines the results; tame.wgsl is
// its quick twin for f32.

fn wild_with_offset(lengths: Pair) -> Pair {
    if OFFSET == 0u {
        return lengths;
    }
    return pair_add(lengths, Pair(NUMBER_ONE, NUMBER_ONE));
}

fn wild_sides(corners: Corners) -> Pair {
    return wild_with_offset(pair_sub(corners.high, corners.low));
}

fn wild_area(box: Box) -> Number {
    return pair_product(wild_sides(corners_of(box)));
}

// The sides of the smallest box that holds both.
fn wild_hull_sides(a: Box, b: Box) -> Pair {
    let low = pair_smaller(corners_of(a).low, corners_of(b).low);
    return wild_sides(Corners(low, pair_larger(corners_of(a).high, corners_of(b).high)));
}

fn wild_intersection(a: Box, b: Box) -> Number {
    let low = pair_larger(corners_of(a).low, corners_of(b).low);
    let sides = wild_sides(Corners(low, pair_smaller(corners_of(a).high, corners_of(b).high)));
    return pair_product(pair_larger(sides, Pair()));
}

fn wild_union(a: Box, b: Box, intersection: Number) -> Number {
    return number_sub(number_add(wild_area(a), wild_area(b)), intersection);
}

// No part is a share of 0, even of nothing. With an offset, the whole counts as at least one pixel.
fn wild_share(part: Number, whole: Number) -> Number {
    let least = number_zero_unless(OFFSET != 0u, NUMBER_ONE);
    return number_zero_unless(!number_is_zero(part), number_div(part, number_maximum(whole, least)));
}

fn wild_iou(a: Box, b: Box) -> Number {
    let intersection = wild_intersection(a, b);
    // Most pairs end here, which spares them two thirds of the work.
    if number_is_zero(intersection) {
        return Number();
    }
    return wild_share(intersection, wild_union(a, b, intersection));
}

fn wild_centre(box: Box) -> Pair {
    return pair_halve(pair_add(corners_of(box).low, corners_of(box).high));
}

fn wild_squared_length(v: Pair) -> Number {
    return number_add(number_mul(v.x, v.x), number_mul(v.y, v.y));
}

// The squared distance of the centres over the hull's squared diagonal.
fn wild_distance(a: Box, b: Box) -> Number {
    let apart = pair_sub(wild_centre(a), wild_centre(b));
    return box_ratio(wild_squared_length(apart), wild_squared_length(wild_hull_sides(a, b)));
}
