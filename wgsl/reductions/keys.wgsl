// Unsigned integers that rise as the numbers do, so that one kernel can find the highest of any type. Every NaN has the
// highest key. The lowest number is found as the highest of the negated or inverted ones.

fn i32_key(a: u32) -> u32 { return a ^ SIGN; }
fn i64_key(a: vec2u) -> vec2u { return a ^ F64_SIGN; }
fn i32_from_key(key: u32) -> u32 { return i32_key(key); }
fn i64_from_key(key: vec2u) -> vec2u { return i64_key(key); }

// A negative float has all its bits inverted, and any other only its sign. So -0 is below +0.
fn f32_key(a: u32) -> u32 {
    return select(a ^ (i32_shr(a, 31u) | SIGN), ~0u, f32_is_nan(a));
}

fn f64_key(a: vec2u) -> vec2u {
    return select(a ^ (vec2u(i32_shr(a.y, 31u)) | F64_SIGN), vec2u(~0u), f64_is_nan(a));
}

fn f32_from_key(key: u32) -> u32 {
    return key ^ (i32_shr(~key, 31u) | SIGN);
}

fn f64_from_key(key: vec2u) -> vec2u {
    return key ^ (vec2u(i32_shr(~key.y, 31u)) | F64_SIGN);
}

// A key in which both zeros are equal, for `argmax` and `argmin`.
fn f32_tied_key(a: u32) -> u32 {
    return select(i32_key(u32(f32_rank(a))), ~0u, f32_is_nan(a));
}

fn f64_tied_key(a: vec2u) -> vec2u {
    return select(i64_key(f64_rank(a)), vec2u(~0u), f64_is_nan(a));
}
