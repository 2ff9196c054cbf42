// IoU, less a term for the distance between the centres.

fn box_slant(corners: Corners) -> Number { return Number(); }

fn fast_measure(a: Box, b: Box) -> FastResult {
    return fast_difference(fast_iou(a, b), fast_distance(a.corners, b.corners));
}

fn slow_measure(a: Box, b: Box) -> Number { return number_sub(slow_iou(a, b), slow_distance(a, b)); }
