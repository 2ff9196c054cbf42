// Most pairs of boxes lie apart, which four comparisons show far more cheaply than an overlap does.
// A box's reach is the ranks of its x1, y1, x2 and y2. Boxes whose reaches do not meet have an IoU and an IoF of
// exactly 0.

const EVERYWHERE = vec4i(-0x7fffffff, -0x7fffffff, 0x7fffffff, 0x7fffffff);

// The index of a match when there is none: -1.
const NO_MATCH = 0xffffffffu;

struct Prepared {
    reach: vec4i,
    box: Box,
}

fn reaches_meet(a: vec4i, b: vec4i) -> bool {
    return (a.x <= b.z) & (a.y <= b.w) & (b.x <= a.z) & (b.y <= a.w);
}
