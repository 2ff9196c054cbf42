// Intersection over union.

const IS_OVER_UNION = true;

fn box_slant(corners: Corners) -> Number { return Number(); }
fn fast_measure(a: Box, b: Box) -> FastResult { return fast_iou(a, b); }
fn slow_measure(a: Box, b: Box) -> Number { return slow_iou(a, b); }
