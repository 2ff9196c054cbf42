// Multi-word integer arithmetic. A vec2u is a 64-bit number and a vec4u a 128-bit one, low word first.

const SIGN = 0x80000000u;

// A value for a parameter `negative`, which gives the sign beside a magnitude.
const NEGATIVE = true;

// Every integer division goes through these, unless it is by a constant power of two. Before macOS 26.6, Apple's
// compiler gets some wrong when it knows the dividend's value or range, and a zero that it cannot see hides both.
fn divide(a: u32, b: u32) -> u32 { return (a + params.zero) / b; }
fn divide_each(a: vec4u, b: u32) -> vec4u { return (a + params.zero) / b; }

fn mul_wide(a: u32, b: u32) -> vec2u {
    let low = (a & 0xffffu) * (b & 0xffffu);
    let first = (a >> 16u) * (b & 0xffffu) + (low >> 16u);
    let second = (a & 0xffffu) * (b >> 16u) + (first & 0xffffu);
    return vec2u(a * b, (a >> 16u) * (b >> 16u) + (first >> 16u) + (second >> 16u));
}

// The high word of a product, up to 2 short: the carries from below cost more than they are worth.
fn mul_high(a: u32, b: u32) -> u32 {
    let first = (a >> 16u) * (b & 0xffffu);
    let second = (a & 0xffffu) * (b >> 16u);
    return (a >> 16u) * (b >> 16u) + (first >> 16u) + (second >> 16u);
}

// A right shift by any count that sets the lowest bit if a one is lost, which is all that rounding needs.
fn right_sticky(a: u32, count: u32) -> u32 {
    let shift = min(count, 31u);
    let kept = a >> shift;
    return kept | u32((kept << shift) != a);
}

fn wide_is_zero(a: vec2u) -> bool {
    return (a.x | a.y) == 0u;
}

fn wide_below(a: vec2u, b: vec2u) -> bool {
    return (a.y < b.y) | ((a.y == b.y) & (a.x < b.x));
}

// The count is taken modulo 64, here and in `wide_right`.
fn wide_left(a: vec2u, count: u32) -> vec2u {
    let shift = count & 31u;
    let moved = vec2u(a.x << shift, (a.y << shift) | ((a.x >> 1u) >> (31u - shift)));
    return select(moved, vec2u(0u, moved.x), (count & 32u) != 0u);
}

fn wide_right(a: vec2u, count: u32) -> vec2u {
    let shift = count & 31u;
    let moved = vec2u((a.x >> shift) + (a.y << 1u) * (SIGN >> shift), a.y >> shift);
    return select(moved, vec2u(moved.y, 0u), (count & 32u) != 0u);
}

fn wide_right_sticky(a: vec2u, count: u32) -> vec2u {
    let shift = min(count, 63u);
    let kept = wide_right(a, shift);
    return vec2u(kept.x | u32(any(wide_left(kept, shift) != a)), kept.y);
}

fn wide_leading_zeros(a: vec2u) -> u32 {
    let short = a.y == 0u;
    return countLeadingZeros(select(a.y, a.x, short)) + select(0u, 32u, short);
}

fn wide_increment(a: vec2u, by: u32) -> vec2u {
    return u64_add(a, vec2u(by, 0u));
}

fn wide_negate_if(a: vec2u, negate: bool) -> vec2u {
    return select(a, u64_neg(a), negate);
}

fn wide_product(a: vec2u, b: vec2u) -> vec4u {
    let low = mul_wide(a.x, b.x);
    let first = wide_increment(mul_wide(a.y, b.x), low.y);
    let second = wide_increment(mul_wide(a.x, b.y), first.x);
    let high = wide_increment(wide_increment(mul_wide(a.y, b.y), first.y), second.y);
    return vec4u(low.x, second.x, high);
}

// The high half of a product, rounded to nearest.
fn wide_mul_high(a: vec2u, b: vec2u) -> vec2u {
    let product = wide_product(a, b);
    return wide_increment(product.zw, product.y >> 31u);
}

// A right shift by a count below 128.
fn u128_right(a: vec4u, count: u32) -> vec4u {
    let high = wide_right(a.zw, count);
    let carried = wide_left(wide_left(a.zw, 1u), 63u - count);
    return select(vec4u(wide_right(a.xy, count) | carried, high), vec4u(high, 0u, 0u), count >= 64u);
}

fn u128_add_wide(a: vec4u, b: vec2u) -> vec4u {
    let low = u64_add(a.xy, b);
    return vec4u(low, wide_increment(a.zw, u32(wide_below(low, b))));
}

// The top 128 of a product's 192 bits, rounded to nearest.
fn u128_scale(a: vec4u, b: vec2u) -> vec4u {
    return u128_add_wide(wide_product(a.zw, b), wide_mul_high(a.xy, b));
}

struct WideDivision {
    quotient: vec2u,
    remainder: vec2u,
}

// Divides n * 2^places by d, for 2^61 <= d < 2^62 and n < 2d. The quotient wraps.
//
// This is long division with digits of up to 15 bits. Each round starts with a remainder below 2d, takes d from it if
// it can, and then brings down as many zeros as the next digit has bits.
fn wide_long_divide(n: vec2u, d: vec2u, places: u32) -> WideDivision {
    var result = WideDivision(vec2u(), n);
    var left = places;
    loop {
        if !wide_below(result.remainder, d) {
            result = WideDivision(wide_increment(result.quotient, 1u), u64_sub(result.remainder, d));
        }
        if left == 0u {
            break;
        }
        // The digit is remainder * 2^width / d, guessed from the top bits of both. Rounding the divisor up keeps the
        // guess from being too large. That divisor has over 16 bits to the digit's 15, so the guess is right or one
        // short, and the new remainder is below 2d again. It is exact although its terms wrap.
        let width = min(left, 15u);
        let digit = divide(wide_right(result.remainder, 30u).x, wide_right(d, 30u + width).x + 1u);
        result.quotient = wide_increment(wide_left(result.quotient, width), digit);
        result.remainder = u64_sub(wide_left(result.remainder, width), u64_mul(d, vec2u(digit, 0u)));
        left -= width;
    }
    return result;
}
