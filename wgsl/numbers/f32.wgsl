// IEEE 754 binary32 on its bits. Integer code defines each operation; the hardware stands in for it only
// where the operands' exponents show that nothing can overflow or turn subnormal.
//
// The integer code unpacks its operands to 32-bit significands, computes, and packs. Packing keeps 24 bits, and needs
// to know of the rest only whether it is below, at or above a half. So a step that drops a set bit sets its lowest bit
// instead, the sticky bit, and the result rounds as the exact one would.

// The exponent field holds the power of two plus this. So `(F32_BIAS + n) << 23u` is the bits of 2^n, and the same
// shifted by 24 is 2^n to compare with `a * 2u`, which has lost its sign.
const F32_BIAS = 127u;
// The exponent field of infinity and NaN.
const F32_SPECIAL_FIELD = 255u;
// The powers of two of the smallest and the largest normal number.
const F32_MIN_EXPONENT = 1 - i32(F32_BIAS);
const F32_MAX_EXPONENT = i32(F32_BIAS);

// The place of the leading one, which a normal number does not store.
const F32_HIDDEN = 0x00800000u;
const F32_FRACTION = 0x007fffffu;
const F32_HALF = 0x3f000000u;
const F32_ONE = 0x3f800000u;
const F32_INFINITY = 0x7f800000u;
const F32_NAN = 0x7fc00000u;

// The positive number significand * 2^(exponent - 31). The significand's top bit is set, unless it is zero.
struct Real {
    significand: u32,
    exponent: i32,
}

fn real_normalise(significand: u32, exponent: i32) -> Real {
    let shift = countLeadingZeros(significand | 1u);
    return Real(significand << shift, exponent - i32(shift));
}

// Drops the operands' two lowest bits. An inexact quotient has its lowest bit set.
fn real_div(a: Real, b: Real) -> Real {
    // Doubling the smaller dividend puts n / d in [1, 2), so that the quotient has its top bit set.
    let short = (a.significand >> 2u) < (b.significand >> 2u);
    let n = (a.significand >> 2u) << u32(short);
    let d = b.significand >> 2u;
    let quotient = hardware_quotient(n, d);
    // The remainder is below d, so its low word shows whether it is zero.
    return Real(quotient | u32(quotient * d != (n << 31u)), a.exponent - b.exponent - i32(short));
}

// 25 bits of the root, and a sticky bit. With an even exponent, it drops the operand's lowest bit.
fn real_sqrt(a: Real) -> Real {
    // The operand over an even power of two: a number in [1, 4), with 30 bits after the point.
    let n = a.significand >> u32(1 - (a.exponent & 1));
    let root = hardware_root(n);
    return Real((root << 7u) | u32(root * root != (n << 18u)), a.exponent >> 1u);
}

// Takes zero and the subnormals for numbers near 2^-127, and infinity and NaN for numbers from 2^128 up.
fn f32_unpack_normal(a: u32) -> Real {
    return Real((a << 8u) | SIGN, i32((a << 1u) >> 24u) - i32(F32_BIAS));
}

// Leaves a subnormal without a leading one, under the exponent of the smallest normal number.
fn f32_unpack_as_stored(a: u32) -> Real {
    let field = max(f32_abs(a) >> 23u, 1u);
    return Real((a - ((field - 1u) << 23u)) << 8u, i32(field) - i32(F32_BIAS));
}

fn f32_unpack(a: u32) -> Real {
    let stored = f32_unpack_as_stored(a);
    return real_normalise(stored.significand, stored.exponent);
}

// The float for a significand of 24 significant bits and a normal exponent.
fn f32_assemble(significand: u32, exponent: i32) -> u32 {
    return (u32(exponent - F32_MIN_EXPONENT) << 23u) + (significand >> 8u);
}

// `field` is one less than the exponent field, as the leading one is added into it. The low 8 bits carry if they are
// above a half, or at a half with `kept` odd. A carry out of the fraction raises the exponent, up to infinity.
fn f32_round_off(field: u32, bits: u32) -> u32 {
    let kept = bits >> 8u;
    return (field << 23u) + kept + (((bits & 0xffu) + (kept & 1u) + 0x7fu) >> 8u);
}

// Rounds a number that is not zero to nearest, ties to even. A large one becomes infinity, and a small one shifts right
// to a subnormal's place.
fn f32_pack(sign: u32, value: Real) -> u32 {
    let field = value.exponent - F32_MIN_EXPONENT;
    let bits = right_sticky(value.significand, u32(max(-field, 0)));
    return sign | min(f32_round_off(u32(clamp(field, 0, i32(F32_SPECIAL_FIELD))), bits), F32_INFINITY);
}

// Rounds bits * 2^(exponent - 31).
fn f32_from_fixed(sign: u32, bits: u32, exponent: i32) -> u32 {
    return select(f32_pack(sign, real_normalise(bits, exponent)), sign, bits == 0u);
}

fn f32_neg(a: u32) -> u32 { return a ^ SIGN; }
fn f32_abs(a: u32) -> u32 { return a & ~SIGN; }
fn f32_copysign(a: u32, b: u32) -> u32 { return f32_abs(a) | (b & SIGN); }
fn f32_is_nan(a: u32) -> bool { return f32_abs(a) > F32_INFINITY; }
fn f32_is_finite(a: u32) -> bool { return f32_abs(a) < F32_INFINITY; }
fn f32_canonical(a: u32) -> u32 { return select(a, F32_NAN, f32_is_nan(a)); }
// Marks a value whose users take any NaN alike, so that a kernel need not make it canonical.
fn f32_any_nan(a: u32) -> u32 { return a; }
fn f32_unordered(a: u32, b: u32) -> bool { return max(f32_abs(a), f32_abs(b)) > F32_INFINITY; }
fn f32_signbit(a: u32) -> u32 { return a >> 31u; }

fn f32_sign(a: u32) -> u32 {
    return select(select(f32_copysign(F32_ONE, a), 0u, f32_abs(a) == 0u), F32_NAN, f32_is_nan(a));
}

// The width of [2^-62, 2^62) in powers of two.
const F32_MODERATE = (62u + 62u) << 24u;

// Below F32_MODERATE if both magnitudes lie in [2^-62, 2^62), so that products and quotients are normal.
// A smaller magnitude wraps round to a large answer.
fn f32_extremity(a: u32, b: u32) -> u32 {
    return max(a * 2u - ((F32_BIAS - 62u) << 24u), b * 2u - ((F32_BIAS - 62u) << 24u));
}

// An integer that sorts as the number does, with both zeros equal.
fn f32_rank(a: u32) -> i32 {
    return i32(negate_if(f32_abs(a), a >= SIGN));
}

fn f32_eq(a: u32, b: u32) -> u32 { return u32(!f32_is_nan(a) & ((a == b) | (f32_abs(a | b) == 0u))); }
fn f32_ne(a: u32, b: u32) -> u32 { return f32_eq(a, b) ^ 1u; }
fn f32_lt(a: u32, b: u32) -> u32 { return u32(!f32_unordered(a, b) & (f32_rank(a) < f32_rank(b))); }
fn f32_le(a: u32, b: u32) -> u32 { return u32(!f32_unordered(a, b) & (f32_rank(a) <= f32_rank(b))); }

// As integers, floats sort in reverse when both are negative; -0 is below +0.
fn f32_larger(a: u32, b: u32) -> u32 { return select(i32_maximum(a, b), min(a, b), (a & b) >= SIGN); }
fn f32_smaller(a: u32, b: u32) -> u32 { return select(i32_minimum(a, b), max(a, b), (a & b) >= SIGN); }
fn f32_maximum(a: u32, b: u32) -> u32 { return select(f32_larger(a, b), F32_NAN, f32_unordered(a, b)); }
fn f32_minimum(a: u32, b: u32) -> u32 { return select(f32_smaller(a, b), F32_NAN, f32_unordered(a, b)); }
fn f32_unless_nan(a: u32, other: u32) -> u32 { return select(a, other, f32_is_nan(a)); }
fn f32_fmax(a: u32, b: u32) -> u32 { return f32_maximum(f32_unless_nan(a, b), f32_unless_nan(b, a)); }
fn f32_fmin(a: u32, b: u32) -> u32 { return f32_minimum(f32_unless_nan(a, b), f32_unless_nan(b, a)); }

// The largest size for which a number and b are ordered. Work on b alone costs next to nothing in the functions below,
// as many elements share it.
fn f32_ordered_up_to(b: u32) -> i32 {
    return select(i32(F32_INFINITY), -1, f32_is_nan(b));
}

// `f32_larger` for such a b. Signed integers order floats rightly against a positive one, and unsigned integers in
// reverse against a negative one. The other comparison gets a bound that changes nothing.
fn f32_raised_to(a: u32, b: u32) -> u32 {
    return min(i32_maximum(a, min(b, SIGN)), select(~0u, b, b >= SIGN));
}

// `f32_smaller`, in the same way.
fn f32_lowered_to(a: u32, b: u32) -> u32 {
    return max(i32_minimum(a, min(b, ~SIGN)), select(0u, b, b >= SIGN));
}

// `f32_maximum`, `f32_minimum`, and the one after the other.
fn f32_at_least(a: u32, low: u32) -> u32 {
    return select(f32_raised_to(a, low), F32_NAN, i32(f32_abs(a)) > f32_ordered_up_to(low));
}

fn f32_at_most(a: u32, high: u32) -> u32 {
    return select(f32_lowered_to(a, high), F32_NAN, i32(f32_abs(a)) > f32_ordered_up_to(high));
}

fn f32_between(a: u32, low: u32, high: u32) -> u32 {
    let is_nan = i32(f32_abs(a)) > min(f32_ordered_up_to(low), f32_ordered_up_to(high));
    return select(f32_lowered_to(f32_raised_to(a, low), high), F32_NAN, is_nan);
}

// The sum when a term is infinite or NaN.
fn f32_add_special(a: u32, b: u32) -> u32 {
    return select(select(a, b, f32_is_finite(a)), F32_NAN, f32_unordered(a, b) | (a == f32_neg(b)));
}

// The sum of finite terms. It has no branch, as those take a compiler longest.
fn f32_add_finite(a: u32, b: u32) -> u32 {
    let larger = select(b, a, a * 2u > b * 2u);
    let x = f32_unpack_as_stored(larger);
    let y = f32_unpack_as_stored(a ^ b ^ larger);
    // Both terms shift one place more, to leave room for a carry.
    let term = right_sticky(y.significand, u32(x.exponent - y.exponent) + 1u);
    let sum = (x.significand >> 1u) + negate_if(term, (a ^ b) >= SIGN);
    // Normalising stops at the place of a subnormal.
    let field = u32(x.exponent + 1 - F32_MIN_EXPONENT);
    let shift = min(countLeadingZeros(sum | 1u), field);
    let size = min(f32_round_off(field - shift, sum << shift), F32_INFINITY);
    return select(size | (larger & SIGN), a & b & SIGN, sum == 0u);
}

fn f32_add_slow(a: u32, b: u32) -> u32 {
    return select(f32_add_special(a, b), f32_add_finite(a, b), f32_is_finite(max(f32_abs(a), f32_abs(b))));
}

fn f32_add(a: u32, b: u32) -> u32 {
    // The larger magnitude lies in [2^-100, 2^127). So the sum cannot overflow, a subnormal term that is flushed was
    // too small to change it, and a difference is normal or zero.
    if max(a * 2u, b * 2u) - ((F32_BIAS - 100u) << 24u) < ((100u + 127u) << 24u) {
        return select(hardware_add(a, b), 0u, a == f32_neg(b));
    }
    let largest = max(f32_abs(a), f32_abs(b));
    if largest - 1u >= F32_INFINITY - 1u {
        return select(f32_add_special(a, b), a & b, largest == 0u);
    }
    return f32_add_finite(a, b);
}

fn f32_sub(a: u32, b: u32) -> u32 {
    return f32_add(a, f32_neg(b));
}

// Whether either operand is zero, infinite or NaN. Less 1, a zero wraps round to join the other two.
fn f32_either_special(a: u32, b: u32) -> bool {
    return max(f32_abs(a) - 1u, f32_abs(b) - 1u) >= F32_INFINITY - 1u;
}

// The product when a factor is zero, infinite or NaN.
fn f32_mul_special(a: u32, b: u32) -> u32 {
    let largest = max(f32_abs(a), f32_abs(b));
    let infinite = largest == F32_INFINITY;
    let invalid = (largest > F32_INFINITY) | (infinite & (min(f32_abs(a), f32_abs(b)) == 0u));
    return select(((a ^ b) & SIGN) | select(0u, F32_INFINITY, infinite), F32_NAN, invalid);
}

// The product of finite factors that are not zero.
fn f32_mul_finite(a: u32, b: u32) -> u32 {
    // If the larger is subnormal too, the product is zero whatever it is taken for.
    let x = f32_unpack_normal(max(f32_abs(a), f32_abs(b)));
    let y = f32_unpack(min(f32_abs(a), f32_abs(b)));
    let product = mul_wide(x.significand, y.significand);
    let carry = product.y >> 31u;
    let significand = (product.y << (1u - carry)) | u32(product.x != 0u);
    return f32_pack((a ^ b) & SIGN, Real(significand, x.exponent + y.exponent + i32(carry)));
}

fn f32_mul_slow(a: u32, b: u32) -> u32 {
    return select(f32_mul_finite(a, b), f32_mul_special(a, b), f32_either_special(a, b));
}

fn f32_mul(a: u32, b: u32) -> u32 {
    if f32_extremity(a, b) < F32_MODERATE {
        return hardware_mul(a, b);
    }
    if f32_either_special(a, b) {
        return f32_mul_special(a, b);
    }
    return f32_mul_finite(a, b);
}

struct FastQuotient {
    bits: u32,
    // Zero; or 1 or -1, about 5 times in a million random pairs, when the quotient is too near a tie to tell.
    doubt: u32,
}

// The fast path of division, for normal operands with a normal quotient. It divides the significands, under the
// exponents that `hardware_bracket_quotient` wants, and then puts the true exponents back.
fn f32_div_fast(a: u32, b: u32) -> FastQuotient {
    // With its exponent in a register, each of these is one instruction.
    let n = (a & F32_FRACTION) | (((F32_BIAS + 44u) << 23u) + params.zero);
    let d = (b & F32_FRACTION) | (((F32_BIAS + 23u) << 23u) + params.zero);
    let bracket = hardware_bracket_quotient(n, d);
    // What is left of the operands is their signs and exponents. The exponents subtract, and as the top bit wraps,
    // the signs give their exclusive or.
    return FastQuotient(bracket.x + (a - n) - (b - d), bracket.x - bracket.y);
}

// The quotient when an operand is zero, infinite or NaN. It multiplies by the reciprocal: zero and infinity change
// places, and other sizes do not matter.
fn f32_div_special(a: u32, b: u32) -> u32 {
    return f32_mul_special(a, select(b, b ^ F32_INFINITY, (f32_abs(b) == 0u) | (f32_abs(b) == F32_INFINITY)));
}

// The quotient of any operands, with no branch.
fn f32_div_slow(a: u32, b: u32) -> u32 {
    // A zero has no leading one, without which the hardware would divide by zero.
    let x = f32_unpack(a);
    let y = f32_unpack(max(f32_abs(b), 1u));
    return select(f32_pack((a ^ b) & SIGN, real_div(x, y)), f32_div_special(a, b), f32_either_special(a, b));
}

// Moderate operands take the fast path, unless its quotient is in doubt. The rest take the slow path, to the same bits.
fn f32_div(a: u32, b: u32) -> u32 {
    // The quotient comes before the test, so that elements with the same divisor can share the work on it.
    let quotient = f32_div_fast(a, b);
    // Any doubt is odd, so it shifts to 2^31, which is not moderate.
    if max(f32_extremity(a, b), quotient.doubt << 31u) < F32_MODERATE {
        return quotient.bits;
    }
    // Zeros and NaN are common in data, and the slow path for one would hold up all the threads of its subgroup.
    if f32_either_special(a, b) {
        return f32_div_special(a, b);
    }
    return f32_pack((a ^ b) & SIGN, real_div(f32_unpack(a), f32_unpack(b)));
}

// The root of a, given `usual` for one that is positive and finite.
fn f32_sqrt_or_limit(a: u32, usual: u32) -> u32 {
    return select(usual, select(F32_NAN, a, (a == F32_INFINITY) | (f32_abs(a) == 0u)), a - 1u >= F32_INFINITY - 1u);
}

// A root is normal, and never halfway between two floats.
fn f32_root_of(x: Real) -> u32 {
    let root = real_sqrt(x);
    return f32_assemble(root.significand, root.exponent) + ((root.significand >> 7u) & 1u);
}

// For any operand that is not subnormal.
fn f32_sqrt_fast(a: u32) -> u32 {
    return f32_sqrt_or_limit(a, f32_root_of(f32_unpack_normal(a)));
}

fn f32_sqrt(a: u32) -> u32 {
    // A zero has no leading one, without which the hardware would divide by zero.
    return f32_sqrt_or_limit(a, f32_root_of(f32_unpack(max(f32_abs(a), 1u))));
}

// The bits below the binary point, for magnitudes from 1 up.
fn f32_fraction_mask(a: u32) -> u32 {
    return F32_FRACTION >> min((f32_abs(a) >> 23u) - F32_BIAS, 31u);
}

// A value for the parameter `away` of `f32_whole` and `f64_whole`.
const TOWARD_ZERO = false;

// Rounds to a whole number, toward zero or away from it.
fn f32_whole(a: u32, away: bool) -> u32 {
    if f32_abs(a) < F32_ONE {
        return (a & SIGN) | select(0u, F32_ONE, away & (f32_abs(a) != 0u));
    }
    // Adding the mask carries into the units unless the fraction is zero.
    let mask = f32_fraction_mask(a);
    return f32_canonical((a + select(0u, mask, away)) & ~mask);
}

// Rounds to the nearest whole number, for magnitudes from 1 up. It adds a half, or one last place less if ties go
// toward zero, and drops the fraction.
fn f32_nearest(a: u32, ties_away: bool) -> u32 {
    let mask = f32_fraction_mask(a);
    return f32_canonical((a + ((mask + u32(ties_away)) >> 1u)) & ~mask);
}

// Whether the whole part is odd, for magnitudes from 1 up. From 2^24 up, every number is even.
fn f32_units_bit(a: u32) -> bool {
    return (f32_abs(a) < ((F32_BIAS + 24u) << 23u)) & (((a | F32_HIDDEN) & (f32_fraction_mask(a) + 1u)) != 0u);
}

fn f32_floor(a: u32) -> u32 { return f32_whole(a, a >= SIGN); }
fn f32_ceil(a: u32) -> u32 { return f32_whole(a, a < SIGN); }
fn f32_trunc(a: u32) -> u32 { return f32_whole(a, TOWARD_ZERO); }
fn f32_trunc_div(a: u32, b: u32) -> u32 { return f32_trunc(f32_div(a, b)); }

// From 2^23 to 2^24 a float's last place is 1, so adding 2^23 rounds to a whole number, ties to even. From 2^23 up
// every number is whole already.
fn f32_round(a: u32) -> u32 {
    let rounded = hardware_sub(hardware_add(min(f32_abs(a), F32_TWO_TO_23), F32_TWO_TO_23), F32_TWO_TO_23);
    return select(f32_canonical(a), f32_copysign(rounded, a), f32_abs(a) < F32_TWO_TO_23);
}

// From this quotient up, the roundings in NumPy's floor division can move it off the true one.
const F32_LARGE_QUOTIENT = 1u << 21u;

struct F32Division {
    // The truncated quotient, which sticks at F32_LARGE_QUOTIENT.
    quotient: u32,
    // The remainder, in units of the divisor's last place.
    rest: u32,
}

// The whole quotient and the exact remainder of x / y, for x >= y.
//
// Both are 24-bit integers times powers of two, so this divides x's integer, followed by a zero for each step between
// the exponents, by y's. It brings down 8 zeros a round, which is all that fit in a word beside a remainder.
fn f32_long_divide(x: Real, y: Real) -> F32Division {
    let divisor = y.significand >> 8u;
    var result = F32Division(0u, x.significand >> 8u);
    var places = u32(x.exponent - y.exponent);
    loop {
        let width = min(places, 8u);
        let digit = divide(result.rest << width, divisor);
        let quotient = min((result.quotient << width) + digit, F32_LARGE_QUOTIENT);
        result = F32Division(quotient, (result.rest << width) - digit * divisor);
        places -= width;
        if places == 0u {
            break;
        }
    }
    return result;
}

// Whether a is infinite or NaN, or b is zero or NaN.
fn f32_remainder_is_nan(a: u32, b: u32) -> bool {
    return !f32_is_finite(a) | (f32_abs(b) - 1u >= F32_INFINITY);
}

fn f32_fmod(a: u32, b: u32) -> u32 {
    if f32_remainder_is_nan(a, b) {
        return F32_NAN;
    }
    if f32_abs(a) < f32_abs(b) {
        return a;
    }
    let y = f32_unpack(b);
    return f32_from_fixed(a & SIGN, f32_long_divide(f32_unpack(a), y).rest, y.exponent + 8);
}

// Python's remainder: one whose sign is not the divisor's moves over by one divisor, which may round.
fn f32_remainder(a: u32, b: u32) -> u32 {
    let rest = f32_fmod(a, b);
    if f32_abs(rest) == 0u {
        return b & SIGN;
    }
    if (rest ^ b) >= SIGN {
        return f32_add(rest, b);
    }
    return rest;
}

// NumPy's floor division, bit for bit. NumPy computes (a - fmod(a, b)) / b, takes 1 from it if the quotient is negative
// and not whole, and rounds to the nearest whole number, ties downward. Each step rounds to f32.
//
// Below F32_LARGE_QUOTIENT those roundings add up to less than a half, so the answer is the true floor, which long
// division gives. From there up, this repeats NumPy's steps on the magnitudes.
fn f32_floor_div(a: u32, b: u32) -> u32 {
    let sign = (a ^ b) & SIGN;
    if f32_remainder_is_nan(a, b) {
        // Anything over zero is infinite, but for zero and NaN.
        return select(F32_NAN, sign | F32_INFINITY, (f32_abs(b) == 0u) & (f32_abs(a) - 1u < F32_INFINITY));
    }
    if f32_abs(a) < f32_abs(b) {
        // A quotient strictly between -1 and 0 gives -1, and any other a zero.
        return sign | select(0u, F32_ONE, (sign != 0u) & (f32_abs(a) != 0u));
    }
    let x = f32_unpack(a);
    let y = f32_unpack(b);
    let division = f32_long_divide(x, y);
    let step_down = (sign != 0u) & (division.rest != 0u);
    if division.quotient < F32_LARGE_QUOTIENT {
        return sign | hardware_from_integer(division.quotient + u32(step_down));
    }
    // The subtraction is scaled so that a lies in [1, 2), where the hardware is safe. A remainder below 2^-63 of that
    // changes nothing, so its scale stops there and stays normal.
    let last_place = f32_assemble(SIGN, max(y.exponent - x.exponent, -64) - 23);
    let remainder = hardware_mul(hardware_from_integer(division.rest), last_place);
    let multiple = hardware_sub(f32_assemble(x.significand, 0), remainder);
    let ratio = real_div(f32_unpack_normal(multiple), Real(y.significand, y.exponent - x.exponent));
    // The quotient may overflow, but cannot be subnormal.
    let field = min(u32(ratio.exponent - F32_MIN_EXPONENT), F32_SPECIAL_FIELD - 1u);
    let quotient = min(f32_round_off(field, ratio.significand), F32_INFINITY);
    // From 2^33 up, adding 1 changes nothing. So the hardware never sees an infinity, and `max` restores the quotient.
    let stepped = hardware_add(min(quotient, (F32_BIAS + 33u) << 23u), select(0u, F32_ONE, step_down));
    return f32_nearest(sign | max(quotient, stepped), sign != 0u);
}

// One step from a toward b, in any format that fits a word and has this sign bit and infinity.
fn float_step(a: u32, b: u32, sign: u32, infinity: u32, nan: u32) -> u32 {
    let size = a & ~sign;
    let goal = b & ~sign;
    if max(size, goal) > infinity {
        return nan;
    }
    // Equal numbers give b. From a zero, the step is to the smallest subnormal on the side of b.
    if (a == b) | (size == 0u) {
        return select((b & sign) | 1u, b, size == goal);
    }
    return select(a - 1u, a + 1u, (((a ^ b) & sign) == 0u) & (goal > size));
}

fn f32_nextafter(a: u32, b: u32) -> u32 {
    return float_step(a, b, SIGN, F32_INFINITY, F32_NAN);
}
