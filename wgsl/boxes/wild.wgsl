// The geometry of any finite boxes, in checked arithmetic. This defines the results; tame.wgsl is its quick twin.

fn wild_sides(corners: vec4u) -> vec2u {
    let sides = vec2u(f32_sub(corners.z, corners.x), f32_sub(corners.w, corners.y));
    if OFFSET == 0u {
        return sides;
    }
    return vec2u(f32_add(sides.x, F32_ONE), f32_add(sides.y, F32_ONE));
}

fn wild_area(corners: vec4u) -> u32 {
    let sides = wild_sides(corners);
    return f32_mul(sides.x, sides.y);
}

// The smallest box that holds both.
fn wild_hull(a: vec4u, b: vec4u) -> vec4u {
    return vec4u(f32_smaller(a.x, b.x), f32_smaller(a.y, b.y), f32_larger(a.z, b.z), f32_larger(a.w, b.w));
}

fn wild_intersection(a: vec4u, b: vec4u) -> u32 {
    let low = vec2u(f32_larger(a.x, b.x), f32_larger(a.y, b.y));
    let sides = wild_sides(vec4u(low, f32_smaller(a.z, b.z), f32_smaller(a.w, b.w)));
    return f32_mul(f32_larger(sides.x, 0u), f32_larger(sides.y, 0u));
}

fn wild_union(a: Box, b: Box, intersection: u32) -> u32 {
    return f32_sub(f32_add(wild_area(a.corners), wild_area(b.corners)), intersection);
}

// No part is a share of 0, even of nothing. With an offset, the whole counts as at least one pixel.
fn wild_share(part: u32, whole: u32) -> u32 {
    return select(f32_div(part, f32_maximum(whole, F32_OFFSET)), 0u, f32_abs(part) == 0u);
}

fn wild_iou(a: Box, b: Box) -> u32 {
    let intersection = wild_intersection(a.corners, b.corners);
    return wild_share(intersection, wild_union(a, b, intersection));
}

fn wild_middle(low: u32, high: u32) -> u32 {
    return f32_mul(f32_add(low, high), F32_HALF);
}

fn wild_squared_length(v: vec2u) -> u32 {
    return f32_add(f32_mul(v.x, v.x), f32_mul(v.y, v.y));
}

// The squared distance of the centres over the hull's squared diagonal.
fn wild_distance(a: vec4u, b: vec4u) -> u32 {
    let across = f32_sub(wild_middle(a.x, a.z), wild_middle(b.x, b.z));
    let down = f32_sub(wild_middle(a.y, a.w), wild_middle(b.y, b.w));
    return box_ratio(wild_squared_length(vec2u(across, down)), wild_squared_length(wild_sides(wild_hull(a, b))));
}
