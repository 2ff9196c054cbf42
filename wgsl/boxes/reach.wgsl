// Most pairs of boxes lie apart, which four comparisons show far more cheaply than an overlap does.
// A box's reach is the ranks of its x1, y1, x2 and y2. Boxes whose reaches do not meet have an IoU and an IoF of
// exactly 0.

const EVERYWHERE = vec4i(-0x7fffffff, -0x7fffffff, 0x7fffffff, 0x7fffffff);

struct Prepared {
    reach: vec4i,
    box: Box,
}

fn box_reach(box: Box) -> vec4i {
    if box.tame == 0u {
        return EVERYWHERE;
    }
    let far = vec2u(hardware_add(box.corners.z, F32_OFFSET), hardware_add(box.corners.w, F32_OFFSET));
    return vec4i(f32_rank(box.corners.x), f32_rank(box.corners.y), f32_rank(far.x), f32_rank(far.y));
}

fn reaches_meet(a: vec4i, b: vec4i) -> bool {
    return (a.x <= b.z) & (a.y <= b.w) & (b.x <= a.z) & (b.y <= a.w);
}
