// Boxes that are given as two corners.

fn box_corners(low: Pair, high: Pair) -> Corners {
    return Corners(low, high);
}
