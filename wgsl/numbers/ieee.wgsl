// The GPU's own floats, on operands of any class. No shading language promises these results, so a kernel has them
// only on a device that has passed the probes of `src/shader/probes.rs`. Subnormal f32 are left to the guard.
//
// A NaN that comes out may have any bits. Each operand must be sealed or straight from memory: a compiler that could
// see a constant in one, or that two are equal, might drop the operation, as fast math allows.

// The compiler cannot know that `params.zero` is zero, so it cannot fuse or reorder across this.
fn ieee_seal(a: u32) -> u32 {
    return a + params.zero;
}

// Safe: probed.
fn ieee_add(a: u32, b: u32) -> u32 { return bitcast<u32>(bitcast<f32>(a) + bitcast<f32>(b)); }

// A negation that the compiler cannot see keeps it from taking x - x for zero, which it is not for an infinity.
fn ieee_sub(a: u32, b: u32) -> u32 { return ieee_add(a, b ^ (SIGN + params.zero)); }

// Safe: probed.
fn ieee_mul(a: u32, b: u32) -> u32 { return bitcast<u32>(bitcast<f32>(a) * bitcast<f32>(b)); }

// Safe: probed.
fn ieee_floor(a: u32) -> u32 { return bitcast<u32>(floor(bitcast<f32>(a))); }

// Safe: probed.
fn ieee_ceil(a: u32) -> u32 { return bitcast<u32>(ceil(bitcast<f32>(a))); }

// Safe: probed.
fn ieee_trunc(a: u32) -> u32 { return bitcast<u32>(trunc(bitcast<f32>(a))); }

// Safe: probed.
fn ieee_round(a: u32) -> u32 { return bitcast<u32>(round(bitcast<f32>(a))); }

// Safe: probed, with subnormal f16 too.
fn ieee_widen_low(pair: u32) -> u32 { return bitcast<u32>(unpack2x16float(pair).x); }

// Safe: as `ieee_widen_low`.
fn ieee_widen_high(pair: u32) -> u32 { return bitcast<u32>(unpack2x16float(pair).y); }

// The nearest two f16. Without the seal, NVIDIA's compiler drops a narrowing that is widened again.
// Safe: probed, with ties, subnormal results and overflow.
fn ieee_narrow(low: u32, high: u32) -> u32 {
    return ieee_seal(pack2x16float(bitcast<vec2f>(vec2u(low, high))));
}

// a * b + c, rounded once.
// Safe: probed, within `ieee_quotient`.
fn ieee_fma(a: u32, b: u32, c: u32) -> u32 {
    return ieee_seal(bitcast<u32>(fma(bitcast<f32>(a), bitcast<f32>(b), bitcast<f32>(c))));
}

// 1 / |b| within 2.5 ULP. It is infinite for a zero, and zero for an infinity.
// Safe: probed, within `ieee_quotient`.
fn ieee_rough_reciprocal(b: u32) -> u32 {
    return ieee_seal(bitcast<u32>(1.0 / abs(bitcast<f32>(b))));
}

// Newton's step for y = 1 / d.
fn ieee_refine_reciprocal(y: u32, d: u32) -> u32 {
    return ieee_fma(ieee_fma(f32_neg(d), y, F32_ONE), y, y);
}

// 1 / |b|, correctly rounded. The first step comes within an ULP. By Markstein's theorem the second then rounds
// correctly, unless the significand is all ones. There it may stop at the power of two just below the answer.
fn ieee_reciprocal(b: u32) -> u32 {
    let size = f32_abs(b);
    let rough = ieee_rough_reciprocal(b);
    let refined = ieee_refine_reciprocal(ieee_refine_reciprocal(rough, size), size);
    return select(refined | u32((b | ~F32_FRACTION) == ~0u), rough, size - 1u >= F32_INFINITY - 1u);
}

// a / b, correctly rounded, from r = 1 / |b|. With n = a times the sign of b, and d = |b|, the estimate q = n r leaves
// the remainder n - q d, which a fused step finds exactly. The quotient is q plus that times r.
//
// That is right for the r of `ieee_reciprocal`. If b has at most 11 significant bits, a quotient stays 2^-36 of its
// size away from any tie, and the rough r, which leaves an error below 2^-42, is enough.
//
// The guard keeps r and the quotient normal, and a at 2^-100 or above, where a remainder that is subnormal changes
// nothing. No special operand needs a test:
// - With d positive, the signs of zeros work out.
// - q is held finite, so an infinite n or an overflow gives a remainder that carries the result to infinity.
// - Where d is zero or infinite, it counts as zero. The remainder is then n, and the result is n r.
fn ieee_quotient(a: u32, b: u32, r: u32) -> u32 {
    let n = a ^ (b & SIGN);
    let d = select(f32_abs(b), params.zero, f32_abs(b) == F32_INFINITY);
    let q = f32_within(ieee_mul(n, r), SIGN | (F32_INFINITY - 1u), F32_INFINITY - 1u);
    return ieee_fma(f32_neg(ieee_fma(q, d, f32_neg(n))), r, q);
}
