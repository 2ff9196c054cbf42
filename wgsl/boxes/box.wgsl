// Boxes and their overlaps, with each step rounded once.
//
// A kernel that compares boxes is linked with:
//
// - One file of `precisions/`, which defines `Number` with its arithmetic.
// - One file of `shapes/`, which defines `Box` with `box_prepare`, `box_overlap` and `box_bounds`, and LAST_NUMBER, the
//   place of a box's last number. An upright shape also defines `corners_of`.
// - One file of `measures/`, which for upright boxes defines `box_slant`, `slow_measure`, and for f32 `fast_measure`;
//   and for rotated ones `rotated_measure` and `rotated_bounds`.
// - One file of `formats/`, which defines `box_corners` for upright boxes, and `box_radians` for rotated ones.
// - One file of `pairs/`, which defines `pair_add` and `pair_mul`.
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

fn number_select(a: Number, b: Number, takes_b: bool) -> Number { return Number(select(a.bits, b.bits, takes_b)); }
fn number_zero_unless(is_kept: bool, a: Number) -> Number { return number_select(Number(), a, is_kept); }
fn number_sub(a: Number, b: Number) -> Number { return number_add(a, number_neg(b)); }

fn pair_sub(a: Pair, b: Pair) -> Pair { return pair_add(a, Pair(number_neg(b.x), number_neg(b.y))); }
fn pair_halve(a: Pair) -> Pair { return pair_mul(a, Pair(NUMBER_HALF, NUMBER_HALF)); }
fn pair_larger(a: Pair, b: Pair) -> Pair { return Pair(number_larger(a.x, b.x), number_larger(a.y, b.y)); }
fn pair_smaller(a: Pair, b: Pair) -> Pair { return Pair(number_smaller(a.x, b.x), number_smaller(a.y, b.y)); }
fn pair_product(a: Pair) -> Number { return number_mul(a.x, a.y); }

// The offsets of a box's first four numbers.
fn box_numbers(first: u32, stride: u32) -> vec4u {
    return first + vec4u(0u, 1u, 2u, 3u) * stride;
}

// A quotient, or 0 unless the divisor is positive.
fn box_ratio(top: Number, bottom: Number) -> Number {
    return number_zero_unless(number_below(Number(), bottom), number_div(top, bottom));
}
