// How a kernel's guard measures a vector of f32. `src/shader/ir/guard.rs` says what it does with the exponents, which
// are i32 held in a u32.

// Takes one more element into a search that starts just below all ones. Doubling drops the sign. Less 1, a zero wraps
// round to the top, where `min` passes it over.
fn guard_smallest(so_far: u32, a: u32) -> u32 {
    return min(so_far, a * 2u - 1u);
}

// An exponent such that each element is zero or at least 2 to that power. A subnormal gives -127.
fn guard_least(smallest: u32) -> u32 {
    return ((smallest + 1u) >> 24u) - F32_BIAS;
}

// Takes one more element into a search that starts with 0. With 1 added to its exponent field, an infinity or a NaN
// wraps round to the bottom, where `max` passes it over.
fn guard_largest(so_far: u32, a: u32) -> u32 {
    return max(so_far, (a + F32_HIDDEN) * 2u);
}

// An exponent such that each finite element is below 2 to that power.
fn guard_most(largest: u32) -> u32 {
    return (largest >> 24u) - F32_BIAS;
}

// See `NOT_NAN` in `guard.rs`.
fn guard_not_nan(value: u32, source: u32) -> u32 {
    return value;
}

// A sum of squares is NaN just if one of its terms is. This is then negative.
fn guard_nan_margin(squares: u32) -> u32 {
    return F32_INFINITY - f32_abs(seal(squares));
}
