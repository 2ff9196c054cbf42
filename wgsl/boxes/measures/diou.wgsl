// IoU, less a term for the distance between the centres.

fn box_slant(corners: Corners) -> Number { return Number(); }

fn tame_measure(a: Box, b: Box) -> Tame {
    return tame_difference(tame_iou(a, b), tame_distance(a.corners, b.corners));
}

fn wild_measure(a: Box, b: Box) -> Number { return number_sub(wild_iou(a, b), wild_distance(a, b)); }
