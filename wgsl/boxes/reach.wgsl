// Most pairs of boxes lie apart, which four comparisons show far more cheaply than an overlap does.

// Ranks of x1, y1, x2, y2. Boxes whose reaches do not meet have an IoU and an IoF of exactly 0.
alias Reach = vec4i;

const EVERYWHERE = Reach(-0x7fffffff, -0x7fffffff, 0x7fffffff, 0x7fffffff);

struct Prepared {
    reach: Reach,
    box: Box,
}

fn box_reach(box: Box) -> Reach {
    if box.tame == 0u {
        return EVERYWHERE;
    }
    let far = vec2u(tame_add(box.corners.z, OFFSETu * F32_ONE), tame_add(box.corners.w, OFFSETu * F32_ONE));
    return Reach(f32_rank(box.corners.x), f32_rank(box.corners.y), f32_rank(far.x), f32_rank(far.y));
}

fn reaches_meet(a: Reach, b: Reach) -> bool {
    return (a.x <= b.z) & (a.y <= b.w) & (b.x <= a.z) & (b.y <= a.w);
}
