// The slow path: the geometry of any finite boxes, in checked arithmetic of either precision. This defines the results;
// fast_path.wgsl gets them more quickly for most f32 boxes.

fn slow_with_offset(lengths: Pair) -> Pair {
    if OFFSET == 0u {
        return lengths;
    }
    return pair_add(lengths, Pair(NUMBER_ONE, NUMBER_ONE));
}

fn slow_sides(corners: Corners) -> Pair {
    return slow_with_offset(pair_sub(corners.high, corners.low));
}

fn slow_area(box: Box) -> Number {
    return pair_product(slow_sides(corners_of(box)));
}

// The sides of the smallest box that holds both boxes.
fn slow_hull_sides(a: Box, b: Box) -> Pair {
    let low = pair_smaller(corners_of(a).low, corners_of(b).low);
    return slow_sides(Corners(low, pair_larger(corners_of(a).high, corners_of(b).high)));
}

fn slow_intersection(a: Box, b: Box) -> Number {
    let low = pair_larger(corners_of(a).low, corners_of(b).low);
    let sides = slow_sides(Corners(low, pair_smaller(corners_of(a).high, corners_of(b).high)));
    return pair_product(pair_larger(sides, Pair()));
}

fn slow_union(a: Box, b: Box, intersection: Number) -> Number {
    let first = slow_sides(corners_of(a));
    let second = slow_sides(corners_of(b));
    let areas = pair_mul(Pair(first.x, second.x), Pair(first.y, second.y));
    return number_sub(number_add(areas.x, areas.y), intersection);
}

// The quotient of `part` and `whole`. It is 0 if the part is 0, even where the whole is 0 too. With an offset, the
// whole counts as at least one pixel.
fn slow_share(part: Number, whole: Number) -> Number {
    let least = number_zero_unless(OFFSET != 0u, NUMBER_ONE);
    return number_zero_unless(!number_is_zero(part), number_div(part, number_maximum(whole, least)));
}

fn slow_iou(a: Box, b: Box) -> Number {
    let intersection = slow_intersection(a, b);
    // Most pairs end here, which spares them two thirds of the work.
    if number_is_zero(intersection) {
        return Number();
    }
    return slow_share(intersection, slow_union(a, b, intersection));
}

fn slow_centre(box: Box) -> Pair {
    return pair_halve(pair_add(corners_of(box).low, corners_of(box).high));
}

fn slow_squared_lengths(u: Pair, v: Pair) -> Pair {
    let across = Pair(u.x, v.x);
    let down = Pair(u.y, v.y);
    return pair_add(pair_mul(across, across), pair_mul(down, down));
}

// The squared distance of the centres over the hull's squared diagonal.
fn slow_distance(a: Box, b: Box) -> Number {
    let squares = slow_squared_lengths(pair_sub(slow_centre(a), slow_centre(b)), slow_hull_sides(a, b));
    return box_ratio(squares.x, squares.y);
}
