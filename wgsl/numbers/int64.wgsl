// 64-bit integers as two words, low first.
// An operation that `src/types/operations.rs` calls Signless has only an unsigned function.

fn u64_add(a: vec2u, b: vec2u) -> vec2u {
    let low = a.x + b.x;
    return vec2u(low, a.y + b.y + u32(low < a.x));
}

fn u64_sub(a: vec2u, b: vec2u) -> vec2u {
    return vec2u(a.x - b.x, a.y - b.y - u32(a.x < b.x));
}

fn u64_mul(a: vec2u, b: vec2u) -> vec2u {
    return mul_wide(a.x, b.x) + vec2u(0u, a.x * b.y + a.y * b.x);
}

fn u64_neg(a: vec2u) -> vec2u { return u64_sub(vec2u(), a); }
fn u64_abs(a: vec2u) -> vec2u { return a; }
fn u64_sign(a: vec2u) -> vec2u { return vec2u(min(a.x | a.y, 1u), 0u); }
fn u64_maximum(a: vec2u, b: vec2u) -> vec2u { return select(a, b, wide_below(a, b)); }
fn u64_minimum(a: vec2u, b: vec2u) -> vec2u { return select(b, a, wide_below(a, b)); }
fn u64_eq(a: vec2u, b: vec2u) -> u32 { return u32(all(a == b)); }
fn u64_ne(a: vec2u, b: vec2u) -> u32 { return u32(any(a != b)); }
fn u64_lt(a: vec2u, b: vec2u) -> u32 { return u32(wide_below(a, b)); }
fn u64_le(a: vec2u, b: vec2u) -> u32 { return u32(!wide_below(b, a)); }
fn u64_bitwise_and(a: vec2u, b: vec2u) -> vec2u { return a & b; }
fn u64_bitwise_or(a: vec2u, b: vec2u) -> vec2u { return a | b; }
fn u64_bitwise_xor(a: vec2u, b: vec2u) -> vec2u { return a ^ b; }
fn u64_bitwise_not(a: vec2u) -> vec2u { return ~a; }
fn u64_select(mask: u32, yes: vec2u, no: vec2u) -> vec2u { return select(no, yes, mask != 0u); }
fn u64_count_ones(a: vec2u) -> vec2u { return vec2u(countOneBits(a.x) + countOneBits(a.y), 0u); }

fn u64_shl(a: vec2u, count: vec2u) -> vec2u {
    return select(vec2u(), wide_left(a, count.x), wide_below(count, vec2u(64u, 0u)));
}

fn u64_shr(a: vec2u, count: vec2u) -> vec2u {
    return select(vec2u(), wide_right(a, count.x), wide_below(count, vec2u(64u, 0u)));
}

// Dividing by zero gives a quotient and a remainder of zero.
fn u64_divide(a: vec2u, b: vec2u) -> WideDivision {
    if ((a.y | b.y) == 0u) | wide_is_zero(b) {
        return WideDivision(vec2u(u32_trunc_div(a.x, b.x), 0u), vec2u(u32_fmod(a.x, b.x), 0u));
    }
    var result = WideDivision(vec2u(), a);
    for (var place = i32(wide_leading_zeros(b)) - i32(wide_leading_zeros(a)); place >= 0; place--) {
        let multiple = wide_left(b, u32(place));
        let fits = !wide_below(result.remainder, multiple);
        result.quotient = wide_left(result.quotient, 1u) | vec2u(u32(fits), 0u);
        result.remainder = select(result.remainder, u64_sub(result.remainder, multiple), fits);
    }
    return result;
}

fn u64_trunc_div(a: vec2u, b: vec2u) -> vec2u { return u64_divide(a, b).quotient; }
fn u64_fmod(a: vec2u, b: vec2u) -> vec2u { return u64_divide(a, b).remainder; }
fn u64_floor_div(a: vec2u, b: vec2u) -> vec2u { return u64_trunc_div(a, b); }
fn u64_remainder(a: vec2u, b: vec2u) -> vec2u { return u64_fmod(a, b); }

fn u64_pow(base: vec2u, exponent: vec2u) -> vec2u {
    var power = vec2u(1u, 0u);
    var square = base;
    for (var bits = exponent; !wide_is_zero(bits); bits = wide_right(bits, 1u)) {
        power = select(power, u64_mul(power, square), (bits.x & 1u) != 0u);
        square = u64_mul(square, square);
    }
    return power;
}

fn i64_below(a: vec2u, b: vec2u) -> bool {
    return wide_below(a ^ vec2u(0u, SIGN), b ^ vec2u(0u, SIGN));
}

fn i64_abs(a: vec2u) -> vec2u { return wide_negate_if(a, a.y >= SIGN); }
fn i64_sign(a: vec2u) -> vec2u { return u64_sign(a) | vec2u(i32_shr(a.y, 31u)); }
fn i64_maximum(a: vec2u, b: vec2u) -> vec2u { return select(a, b, i64_below(a, b)); }
fn i64_minimum(a: vec2u, b: vec2u) -> vec2u { return select(b, a, i64_below(a, b)); }
fn i64_lt(a: vec2u, b: vec2u) -> u32 { return u32(i64_below(a, b)); }
fn i64_le(a: vec2u, b: vec2u) -> u32 { return u32(!i64_below(b, a)); }

fn i64_shr(a: vec2u, count: vec2u) -> vec2u {
    let fill = vec2u(i32_shr(a.y, 31u));
    return u64_shr(a ^ fill, count) ^ fill;
}

// The quotient rounds toward zero, and the remainder has the sign of a.
fn i64_divide(a: vec2u, b: vec2u) -> WideDivision {
    let magnitudes = u64_divide(i64_abs(a), i64_abs(b));
    let quotient = wide_negate_if(magnitudes.quotient, (a.y ^ b.y) >= SIGN);
    return WideDivision(quotient, wide_negate_if(magnitudes.remainder, a.y >= SIGN));
}

// The quotient rounds down, and the remainder has the sign of b.
fn i64_divide_floored(a: vec2u, b: vec2u) -> WideDivision {
    let truncated = i64_divide(a, b);
    if ((a.y ^ b.y) >= SIGN) & !wide_is_zero(truncated.remainder) {
        return WideDivision(u64_sub(truncated.quotient, vec2u(1u, 0u)), u64_add(truncated.remainder, b));
    }
    return truncated;
}

fn i64_trunc_div(a: vec2u, b: vec2u) -> vec2u { return i64_divide(a, b).quotient; }
fn i64_fmod(a: vec2u, b: vec2u) -> vec2u { return i64_divide(a, b).remainder; }
fn i64_floor_div(a: vec2u, b: vec2u) -> vec2u { return i64_divide_floored(a, b).quotient; }
fn i64_remainder(a: vec2u, b: vec2u) -> vec2u { return i64_divide_floored(a, b).remainder; }

fn i64_pow(base: vec2u, exponent: vec2u) -> vec2u {
    let inverse = exponent.y >= SIGN;
    let power = u64_pow(base, select(exponent, vec2u(exponent.x & 1u, 0u), inverse));
    return select(power, vec2u(), inverse & any(i64_abs(base) != vec2u(1u, 0u)));
}
