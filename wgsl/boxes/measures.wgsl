// The measures of overlap, each step rounded once. The linker makes two copies of this file, in which `either`
// becomes `tame` and `wild`.

fn either_sides_0(corners: vec4u) -> vec2u {
    return vec2u(either_sub(corners.z, corners.x), either_sub(corners.w, corners.y));
}

fn either_sides_1(corners: vec4u) -> vec2u {
    let sides = either_sides_0(corners);
    return vec2u(either_add(sides.x, F32_ONE), either_add(sides.y, F32_ONE));
}

fn either_shared_sides(a: vec4u, b: vec4u) -> vec2u {
    return either_sides_OFFSET(vec4u(either_max(a.x, b.x), either_max(a.y, b.y), either_min(a.z, b.z), either_min(a.w, b.w)));
}

fn either_hull_sides(a: vec4u, b: vec4u) -> vec2u {
    return either_sides_OFFSET(vec4u(either_min(a.x, b.x), either_min(a.y, b.y), either_max(a.z, b.z), either_max(a.w, b.w)));
}

fn either_union(a: Box, b: Box, intersection: u32) -> u32 {
    return either_sub(either_add(either_area(a), either_area(b)), intersection);
}

fn either_iou(a: Box, b: Box) -> u32 {
    let sides = either_shared_sides(a.corners, b.corners);
    if !either_may_meet(sides) {
        return 0u;
    }
    let intersection = either_intersection(sides);
    return either_share(intersection, either_union(a, b, intersection));
}

fn either_iof(a: Box, b: Box) -> u32 {
    let sides = either_shared_sides(a.corners, b.corners);
    if !either_may_meet(sides) {
        return 0u;
    }
    return either_share(either_intersection(sides), either_area(a));
}

fn either_giou(a: Box, b: Box) -> u32 {
    let sides = either_shared_sides(a.corners, b.corners);
    let intersection = select(0u, either_intersection(sides), either_may_meet(sides));
    let united = either_union(a, b, intersection);
    var iou = 0u;
    if either_may_meet(sides) {
        iou = either_share(intersection, united);
    }
    let hull = either_hull_sides(a.corners, b.corners);
    let area = either_mul(hull.x, hull.y);
    return f32_sub(iou, box_ratio(either_sub(area, united), area));
}

fn either_middle(low: u32, high: u32) -> u32 {
    return either_mul(either_add(low, high), F32_HALF);
}

fn either_squared_length(v: vec2u) -> u32 {
    return either_add(either_mul(v.x, v.x), either_mul(v.y, v.y));
}

// The squared distance of the centres over the hull's squared diagonal.
fn either_distance(a: vec4u, b: vec4u) -> u32 {
    let across = either_sub(either_middle(a.x, a.z), either_middle(b.x, b.z));
    let down = either_sub(either_middle(a.y, a.w), either_middle(b.y, b.w));
    return box_ratio(either_squared_length(vec2u(across, down)), either_squared_length(either_hull_sides(a, b)));
}

fn either_diou(a: Box, b: Box) -> u32 {
    return f32_sub(either_iou(a, b), either_distance(a.corners, b.corners));
}

fn either_ciou(a: Box, b: Box) -> u32 {
    let iou = either_iou(a, b);
    let twist = f32_sub(a.slant, b.slant);
    // Times 4 / pi^2.
    let aspect = f32_mul(0x3ecf817bu, f32_mul(twist, twist));
    let weight = box_ratio(aspect, f32_add(f32_sub(F32_ONE, iou), aspect));
    return f32_sub(f32_sub(iou, either_distance(a.corners, b.corners)), f32_mul(aspect, weight));
}
