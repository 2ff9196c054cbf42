// Boxes that are given as the low corner, the width and the height.

fn box_corners(low: Pair, sides: Pair) -> Corners {
    return Corners(low, pair_add(low, sides));
}
