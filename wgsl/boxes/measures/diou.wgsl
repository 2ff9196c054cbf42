// IoU, less a term for the distance between the centres.

fn box_slant(corners: Corners) -> Number { return Number(); }

fn tame_measure(a: Box, b: Box) -> u32 {
    let iou = tame_iou(a, b);
    let distance = tame_distance(a.corners, b.corners);
    return tame_difference(hardware_sub(tame_term(iou), tame_term(distance)), max(iou, distance));
}

fn wild_measure(a: Box, b: Box) -> Number { return number_sub(wild_iou(a, b), wild_distance(a, b)); }
