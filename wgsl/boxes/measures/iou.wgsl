// Intersection over union.

const IS_OVER_UNION = true;

fn box_slant(corners: Corners) -> Number { return Number(); }
fn tame_measure(a: Box, b: Box) -> Tame { return tame_iou(a, b); }
fn wild_measure(a: Box, b: Box) -> Number { return wild_iou(a, b); }
