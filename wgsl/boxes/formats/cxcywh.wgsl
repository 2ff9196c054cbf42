// Boxes that are given as the centre, the width and the height.

fn box_corners(centre: Pair, sides: Pair) -> Corners {
    let halves = pair_halve(sides);
    return Corners(pair_sub(centre, halves), pair_add(centre, halves));
}
