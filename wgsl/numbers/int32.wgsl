// Integers of up to 32 bits, and bools. Narrow ones are computed extended to 32 bits and wrapped afterwards.
// An operation that `src/types/operations.rs` calls Signless has only an unsigned function.

fn u32_add(a: u32, b: u32) -> u32 { return a + b; }
fn u32_sub(a: u32, b: u32) -> u32 { return a - b; }
fn u32_mul(a: u32, b: u32) -> u32 { return a * b; }
fn u32_neg(a: u32) -> u32 { return 0u - a; }
fn u32_abs(a: u32) -> u32 { return a; }
fn u32_sign(a: u32) -> u32 { return min(a, 1u); }
fn u32_maximum(a: u32, b: u32) -> u32 { return max(a, b); }
fn u32_minimum(a: u32, b: u32) -> u32 { return min(a, b); }
fn u32_eq(a: u32, b: u32) -> u32 { return u32(a == b); }
fn u32_ne(a: u32, b: u32) -> u32 { return u32(a != b); }
fn u32_lt(a: u32, b: u32) -> u32 { return u32(a < b); }
fn u32_le(a: u32, b: u32) -> u32 { return u32(a <= b); }
fn u32_bitwise_and(a: u32, b: u32) -> u32 { return a & b; }
fn u32_bitwise_or(a: u32, b: u32) -> u32 { return a | b; }
fn u32_bitwise_xor(a: u32, b: u32) -> u32 { return a ^ b; }
fn u32_bitwise_not(a: u32) -> u32 { return ~a; }
fn u32_logical_not(a: u32) -> u32 { return a ^ 1u; }
fn u32_select(mask: u32, yes: u32, no: u32) -> u32 { return select(no, yes, mask != 0u); }
fn u32_count_ones(a: u32) -> u32 { return countOneBits(a); }

// Backends leave a shift past the width undefined, and GL a division by zero.
fn u32_shl(a: u32, count: u32) -> u32 { return select(0u, a << (count & 31u), count < 32u); }
fn u32_shr(a: u32, count: u32) -> u32 { return select(0u, a >> (count & 31u), count < 32u); }
fn u32_trunc_div(a: u32, b: u32) -> u32 { return select(divide(a, max(b, 1u)), 0u, b == 0u); }
fn u32_fmod(a: u32, b: u32) -> u32 { return a - divide(a, max(b, 1u)) * max(b, 1u); }
fn u32_floor_div(a: u32, b: u32) -> u32 { return u32_trunc_div(a, b); }
fn u32_remainder(a: u32, b: u32) -> u32 { return u32_fmod(a, b); }

fn u32_pow(base: u32, exponent: u32) -> u32 {
    var power = 1u;
    var square = base;
    for (var bits = exponent; bits != 0u; bits >>= 1u) {
        power *= select(1u, square, (bits & 1u) != 0u);
        square *= square;
    }
    return power;
}

fn negate_if(a: u32, negate: bool) -> u32 { return select(a, 0u - a, negate); }

fn i32_abs(a: u32) -> u32 { return negate_if(a, a >= SIGN); }
fn i32_sign(a: u32) -> u32 { return u32(clamp(i32(a), -1, 1)); }
fn i32_maximum(a: u32, b: u32) -> u32 { return u32(max(i32(a), i32(b))); }
fn i32_minimum(a: u32, b: u32) -> u32 { return u32(min(i32(a), i32(b))); }
fn i32_lt(a: u32, b: u32) -> u32 { return u32(i32(a) < i32(b)); }
fn i32_le(a: u32, b: u32) -> u32 { return u32(i32(a) <= i32(b)); }
fn i32_shr(a: u32, count: u32) -> u32 { return u32(i32(a) >> min(count, 31u)); }

// Signed division goes through magnitudes, where MIN / -1 wraps by itself.
fn i32_trunc_div(a: u32, b: u32) -> u32 {
    return negate_if(u32_trunc_div(i32_abs(a), i32_abs(b)), (a ^ b) >= SIGN);
}

fn i32_fmod(a: u32, b: u32) -> u32 {
    return negate_if(u32_fmod(i32_abs(a), i32_abs(b)), a >= SIGN);
}

fn i32_floor_div(a: u32, b: u32) -> u32 {
    let quotient = i32_trunc_div(a, b);
    return quotient - u32(((a ^ b) >= SIGN) & (b != 0u) & (quotient * b != a));
}

fn i32_remainder(a: u32, b: u32) -> u32 {
    let rest = i32_fmod(a, b);
    return rest + select(0u, b, ((a ^ b) >= SIGN) & (rest != 0u));
}

fn i32_pow(base: u32, exponent: u32) -> u32 {
    let inverse = exponent >= SIGN;
    let power = u32_pow(base, select(exponent, exponent & 1u, inverse));
    return select(power, 0u, inverse & (i32_abs(base) != 1u));
}
