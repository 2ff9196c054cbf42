// Intersection over union.

fn box_slant(corners: Corners) -> Number { return Number(); }
fn fast_measure(a: Box, b: Box) -> FastResult { return fast_iou(a, b); }
fn slow_measure(a: Box, b: Box) -> Number { return slow_iou(a, b); }
fn rotated_measure(a: Box, b: Box) -> u32 { return rotated_share(a, b, true); }
fn rotated_bounds(box: Box, inset: u32) -> vec4i { return inset_bounds(box, inset); }
