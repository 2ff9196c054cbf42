// Boxes and their overlaps, with each step rounded once.
//
// A kernel that compares boxes is linked with:
//
// - One file of `precisions/`. It defines `Number` with its arithmetic, and `Box` with `box_prepare`, `corners_of`,
//   `box_overlap` and `box_reach`.
// - One of `formats/`, which defines `box_corners`.
// - One of `measures/`, which defines `box_slant`, `wild_measure`, and for f32 `tame_measure`.
// - The constant OFFSET, which is 1 if a box includes its last pixel, and otherwise 0.

// Two numbers, along x and y.
struct Pair {
    x: Number,
    y: Number,
}

struct Corners {
    low: Pair,
    high: Pair,
}

fn pair_add(a: Pair, b: Pair) -> Pair { return Pair(number_add(a.x, b.x), number_add(a.y, b.y)); }
fn pair_sub(a: Pair, b: Pair) -> Pair { return Pair(number_sub(a.x, b.x), number_sub(a.y, b.y)); }
fn pair_halve(a: Pair) -> Pair { return Pair(number_mul(a.x, NUMBER_HALF), number_mul(a.y, NUMBER_HALF)); }
fn pair_larger(a: Pair, b: Pair) -> Pair { return Pair(number_larger(a.x, b.x), number_larger(a.y, b.y)); }
fn pair_smaller(a: Pair, b: Pair) -> Pair { return Pair(number_smaller(a.x, b.x), number_smaller(a.y, b.y)); }
fn pair_product(a: Pair) -> Number { return number_mul(a.x, a.y); }

// The offsets of a box's four numbers.
fn box_numbers(first: u32, stride: u32) -> vec4u {
    return first + vec4u(0u, 1u, 2u, 3u) * stride;
}

// A quotient, or 0 unless the divisor is positive.
fn box_ratio(top: Number, bottom: Number) -> Number {
    return number_zero_unless(number_below(Number(), bottom), number_div(top, bottom));
}
