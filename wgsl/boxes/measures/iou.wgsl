// Intersection over union.

fn box_slant(corners: vec4u) -> u32 { return 0u; }
fn tame_measure(a: Box, b: Box) -> u32 { return tame_iou(a, b); }
fn wild_measure(a: Box, b: Box) -> u32 { return wild_iou(a, b); }
