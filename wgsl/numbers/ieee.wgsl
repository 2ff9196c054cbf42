// The GPU's own floats, on operands of any class. No shading language promises these results, so a kernel has them
// only on a device that has passed the probes of `src/shader/probes.rs`. Subnormal f32 are left to the guard.
//
// A NaN that comes out may have any bits. Each operand of a sum or a product must be sealed, straight from memory or
// the result of a fused step: a compiler that could see a zero in one, or that two are equal, might drop the operation,
// as fast math allows.

// Safe: probed.
fn ieee_add(a: u32, b: u32) -> u32 { return bitcast<u32>(step_sum(bitcast<f32>(a), bitcast<f32>(b))); }

// Safe: probed.
fn ieee_sub(a: u32, b: u32) -> u32 { return bitcast<u32>(step_difference_of_any(bitcast<f32>(a), bitcast<f32>(b))); }

// Safe: probed.
fn ieee_mul(a: u32, b: u32) -> u32 { return bitcast<u32>(step_product(bitcast<f32>(a), bitcast<f32>(b))); }

// Keeps a step's result apart from the next step.
// Safe: no arithmetic.
fn ieee_result(a: u32) -> u32 { return step_result(bitcast<f32>(a)); }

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
    return seal(pack2x16float(bitcast<vec2f>(vec2u(low, high))));
}

// a * b + c, rounded once.
// Safe: probed, within `ieee_quotient`, `ieee_sqrt` and `ieee_nearest_bf16`.
fn ieee_fma(a: u32, b: u32, c: u32) -> u32 {
    return bitcast<u32>(fma(bitcast<f32>(a), bitcast<f32>(b), bitcast<f32>(c)));
}

// 1 / |b| within 2.5 ULP. It is infinite for a zero, and zero for an infinity.
// Safe: probed, within `ieee_quotient`.
fn ieee_rough_reciprocal(b: u32) -> u32 {
    return step_result(1.0 / abs(bitcast<f32>(b)));
}

// -a, which a GPU finds within the next step. A compiler may move it, and so change the sign of a zero in that step.
// Safe: callers do not rely on that sign.
fn ieee_opposite(a: u32) -> u32 { return bitcast<u32>(-bitcast<f32>(a)); }

// Newton's step for y = 1 / d.
fn ieee_refine_reciprocal(y: u32, d: u32) -> u32 {
    return ieee_result(ieee_fma(ieee_result(ieee_fma(ieee_opposite(d), y, F32_ONE)), y, y));
}

// 1 / |b|, correctly rounded. The first step comes within an ULP. By Markstein's theorem the second then rounds
// correctly, unless the significand is all ones. There it may stop at the power of two just below the answer.
fn ieee_reciprocal(b: u32) -> u32 {
    let size = f32_abs(b);
    let rough = ieee_rough_reciprocal(b);
    let refined = ieee_refine_reciprocal(ieee_refine_reciprocal(rough, size), size);
    // For a zero or an infinity the steps give NaN. By its bits that is above twice the estimate, which is then right.
    let mended = min(refined, ieee_result(ieee_add(rough, rough)));
    // No answer lies below the float after that power of two. For an infinity or a NaN this bound is negative.
    return i32_maximum(mended, 2u * F32_ONE - F32_HIDDEN + 1u - (b & F32_INFINITY));
}

// a / b, correctly rounded, from r = -1 / |b|. With n = a times the sign of b, and d = |b|, the estimate q = -n r is
// off by the excess q d - n, which a fused step finds exactly. The quotient is q plus that times r.
//
// That is right for the r of `ieee_reciprocal`. If b has at most 11 significant bits, a quotient stays 2^-36 of its
// size away from any tie, and the rough r, which leaves an error below 2^-42, is enough.
//
// The guard keeps r and the quotient normal. The dividend must be zero or at least 2^-100, where an excess that is
// subnormal changes nothing. No special operand needs a test:
// - With d positive, the signs of zeros work out.
// - q is held finite, so an infinite n or an overflow gives an excess that carries the result to infinity.
// - Where d is zero, or is infinite and held finite, q d is zero. The excess is then -n, and the result is -n r.
fn ieee_quotient(a: u32, b: u32, r: u32) -> u32 {
    let minus_n = a ^ (~b & params.minus_zero);
    let d = min(f32_abs(b), F32_INFINITY - 1u);
    let q = f32_within(ieee_mul(minus_n, r), SIGN | (F32_INFINITY - 1u), F32_INFINITY - 1u);
    return ieee_fma(ieee_result(ieee_fma(q, d, minus_n)), r, q);
}

// `ieee_scaled_quotient` in float steps alone. It scales every dividend by 2^26, and holds nothing finite. So it gives
// NaN for an infinite operand, a divisor of zero, or a dividend or a quotient from 2^102 up.
fn ieee_finite_quotient(a: u32, b: u32, r: u32) -> u32 {
    let minus_n = ieee_mul(a, (params.minus_one + (26u << 23u)) ^ (b & SIGN));
    let q = ieee_mul(minus_n, r);
    return ieee_mul(ieee_fma(ieee_result(ieee_fma(q, f32_abs(b), minus_n)), r, q), params.one - (26u << 23u));
}

// The r that `ieee_quotient` takes. The negation is hidden, as is that of the dividend.
fn ieee_negated(reciprocal: u32) -> u32 {
    return reciprocal ^ params.minus_zero;
}

// `ieee_quotient` for any dividend that is not subnormal. A tiny one is scaled up to 2^-100 first, and its quotient
// back.
fn ieee_scaled_quotient(a: u32, b: u32, r: u32) -> u32 {
    let field = min(a & F32_INFINITY, F32_LEAST_DIVIDEND);
    let scaled = ieee_result(ieee_mul(a, seal(F32_ONE + F32_LEAST_DIVIDEND) - field));
    return ieee_mul(ieee_result(ieee_quotient(scaled, b, r)), seal(F32_ONE - F32_LEAST_DIVIDEND) + field);
}

const F32_LEAST_DIVIDEND = (F32_BIAS - 100u) << 23u;

// 1 / sqrt v, within 2.5 ULP.
// Safe: probed, within `ieee_sqrt`.
fn ieee_rough_inverse_root(v: u32) -> u32 {
    return step_result(inverseSqrt(bitcast<f32>(v)));
}

// sqrt a, correctly rounded, for any operand that is not subnormal. With a = v 4^k and v in [1, 4), it is 2^k sqrt v.
//
// Newton's step from g = v / sqrt v comes within 2^-40 of the root. Taking 2^-30 from its residual makes it a little
// low, so it rounds to the answer or to the float below. By Tuckerman's test it is the one below if its product with
// the next float is less than v, and a fused step gives the sign of that difference exactly.
fn ieee_sqrt(a: u32) -> u32 {
    let four_to_k = (a - F32_ONE) & ~(2u * F32_HIDDEN - 1u);
    let v = a - four_to_k;
    let y = ieee_rough_inverse_root(v);
    let g = hardware_mul(v, y);
    let residual = hardware_sub(ieee_result(ieee_fma(ieee_opposite(g), g, v)), F32_NEGLIGIBLE);
    let low = ieee_result(ieee_fma(residual, y - F32_HIDDEN, g));
    let is_short = i32(ieee_result(ieee_fma(ieee_opposite(low), low + 1u, v))) > 0;
    return f32_sqrt_or_limit(a, low + u32(is_short) + i32_shr(four_to_k, 1u));
}

// `bf16_nearest` for a device with fused steps. The value is not subnormal, and a NaN may have any bits.
//
// It adds 0x7fff last places to the size, and one more if the last bit that stays is odd. Then it drops the low half.
// Float steps do the adding, as they carry no NaN over into the sign. The value's own power of two is 2^23 last places,
// and with that bit it is 2^16 more. Neither step rounds, unless the sum has reached the next power already.
fn ieee_nearest_bf16(a: u32) -> u32 {
    let power = a & (SIGN | F32_INFINITY);
    let with_last_bit = a & (SIGN | F32_INFINITY | 0x10000u);
    // (0x7fff - 0x80) * 2^-23, and 2^-16
    return ieee_fma(with_last_bit, 0x37800000u, ieee_fma(power, 0x3b7efe00u, a)) & seal(~0xffffu);
}

// The same by Veltkamp's splitting, in float steps alone. From 2^112 up it overflows, and gives NaN.
fn ieee_finite_nearest_bf16(a: u32) -> u32 {
    // 2^16 + 1
    let scaled = ieee_mul(a, 0x47800080u);
    return ieee_sub(scaled, ieee_sub(scaled, a));
}

// `ieee_nearest_bf16` for a sum or a product of two bf16, in one step. That adds 0x7f80 last places, or 0x807f beside
// an odd bit. It is enough, as such a value is either at a tie or at least 0x80 last places from it.
fn ieee_nearest_bf16_of_two(a: u32) -> u32 {
    // 0x7f80 * 2^-23
    return ieee_fma(a & (SIGN | F32_INFINITY | 0x10000u), 0x3b7f0000u, a) & seal(~0xffffu);
}
