// Most pairs of boxes lie apart, which four comparisons show far more cheaply than an overlap does. A box's bounds are
// an upright bounding box, stored as the ranks of its x1, y1, x2 and y2: integers that sort as the floats do. Boxes
// whose bounds do not meet have an IoU and an IoF of exactly 0. ProbIoU has wider bounds, to the same end.
//
// NMS asks only whether an IoU is above a threshold t, so `box_bounds` can move each edge inward by an inset: a share k
// of the side. If two such bounds do not meet, some line has at most k of one box's area on one side, and at most k of
// the other's on the other. So they share at most k of the sum of their areas, and their IoU is at most k / (1 - k).
// The host takes k a little below t / (1 + t), which leaves a ninth as many pairs to compare at t = 1/2.

const EVERYWHERE = vec4i(-0x7fffffff, -0x7fffffff, 0x7fffffff, 0x7fffffff);
// Bounds that meet only EVERYWHERE.
const NOWHERE = vec4i(0x7fffffff, 0x7fffffff, -0x7fffffff, -0x7fffffff);

// The index of a match when there is none: -1.
const NO_MATCH = 0xffffffffu;

struct Prepared {
    bounds: vec4i,
    box: Box,
}

fn bounds_meet(a: vec4i, b: vec4i) -> bool {
    return (a.x <= b.z) & (a.y <= b.w) & (b.x <= a.z) & (b.y <= a.w);
}

fn bits_of_four(flags: vec4<bool>) -> u32 {
    let bits = select(vec4u(), vec4u(1u, 2u, 4u, 8u), flags);
    return bits.x | bits.y | bits.z | bits.w;
}

// The next four functions treat a vec4u as a set of 128 places. This one gives a set that has `word` as the word that
// holds `place`, and whose other words are empty.
fn word_with(place: u32, word: u32) -> vec4u {
    return select(vec4u(), vec4u(word), vec4u(place / 32u) == vec4u(0u, 1u, 2u, 3u));
}

fn only_place(place: u32) -> vec4u {
    return word_with(place, 1u << (place % 32u));
}

// The set of the first `count` places. `count` may be more than 128.
fn places_below(count: u32) -> vec4u {
    let whole = select(vec4u(), vec4u(~0u), vec4u(count / 32u) > vec4u(0u, 1u, 2u, 3u));
    return whole | word_with(count, (1u << (count % 32u)) - 1u);
}

fn lowest_place(places: vec4u) -> u32 {
    let each = select(countTrailingZeros(places) + vec4u(0u, 32u, 64u, 96u), vec4u(128u), places == vec4u());
    return min(min(each.x, each.y), min(each.z, each.w));
}

// A bit for each of the `count` boxes from `start` in the kernel's `prepared` whose bounds meet `bounds`, where `count`
// is at most 32. Higher bits may be set too.
fn bounds_meeting(bounds: vec4i, start: u32, count: u32) -> u32 {
    var near = 0u;
    for (var first = 0u; first < count; first += 4u) {
        let at = start + min(first + vec4u(0u, 1u, 2u, 3u), vec4u(count - 1u));
        let meets = vec4(
            bounds_meet(bounds, prepared[at.x].bounds), bounds_meet(bounds, prepared[at.y].bounds),
            bounds_meet(bounds, prepared[at.z].bounds), bounds_meet(bounds, prepared[at.w].bounds),
        );
        near |= bits_of_four(meets) << first;
    }
    return near;
}
