// A binned sum of `f64`, in integer code. `totals.wgsl` has the idea.
//
// Bit position p stands for 2^(p - 1023), so a number's leading bit is at its exponent field. Bin b has the positions
// from 21 b up, and a term's digit there is those 21 bits of its size, with its sign. Five bins are kept from the
// largest term's down, so the last unit is at least 84 bits below that term's leading bit.

struct F64SumRunning {
    // The sum of the digits in each bin, from the top bin down.
    digits: array<u32, 5>,
    top: u32,
    specials: u32,
}

struct F64SumAccumulator {
    bins: array<vec2u, 5>,
    top: u32,
    specials: u32,
}

const F64_BINS = 5u;
const BIN_MASK = (1u << BIN_BITS) - 1u;

fn f64_sum_start() -> F64SumRunning {
    return F64SumRunning();
}

fn f64_sum_take_one(before: F64SumRunning, term: vec2u) -> F64SumRunning {
    // A subnormal has no leading one, and the positions of the smallest normal number.
    let field = max(f64_field(term), 1u);
    let significand = f64_abs(term) - vec2u(0u, (field - 1u) << 20u);
    // `size` counts units of the last bin. The significand starts at bit 64, which is 12 too high for a leading bit at
    // 104.
    let below_top = BIN_BITS * (before.top + 1u) - 1u - field;
    let size = u128_right(vec4u(0u, 0u, significand), min(12u + below_top, 127u));
    let sign = i32_shr(term.y, 31u) | 1u;
    var running = before;
    running.digits[0] += sign * (wide_right(size.zw, 4u * BIN_BITS - 64u).x & BIN_MASK);
    running.digits[1] += sign * (wide_right(size.yz, 3u * BIN_BITS - 32u).x & BIN_MASK);
    running.digits[2] += sign * (wide_right(size.yz, 2u * BIN_BITS - 32u).x & BIN_MASK);
    running.digits[3] += sign * (wide_right(size.xy, BIN_BITS).x & BIN_MASK);
    running.digits[4] += sign * (size.x & BIN_MASK);
    return running;
}

fn f64_special_flags(term: vec2u) -> u32 {
    return special_flags(term.y, f64_is_finite(term), f64_is_nan(term));
}

fn f64_sum_take_four(before: F64SumRunning, terms: FourTerms, traits: Traits) -> F64SumRunning {
    var running = before;
    let field = max(max(terms.a.y * 2u, terms.b.y * 2u), max(terms.c.y * 2u, terms.d.y * 2u)) >> 21u;
    let top = bin_of(field);
    if top > running.top {
        for (var rise = min(top - running.top, F64_BINS); rise > 0u; rise--) {
            let old = running.digits;
            running.digits = array(0u, old[0], old[1], old[2], old[3]);
        }
        running.top = top;
    }
    if field == F64_SPECIAL_FIELD {
        running.specials |= f64_special_flags(terms.a.xy) | f64_special_flags(terms.b.xy);
        running.specials |= f64_special_flags(terms.c.xy) | f64_special_flags(terms.d.xy);
    }
    running = f64_sum_take_one(f64_sum_take_one(running, terms.a.xy), terms.b.xy);
    return f64_sum_take_one(f64_sum_take_one(running, terms.c.xy), terms.d.xy);
}

fn f64_sum_flush(running: F64SumRunning, traits: Traits) -> F64SumAccumulator {
    let digits = running.digits;
    let bins = array(
        u64_from_i32(digits[0]), u64_from_i32(digits[1]), u64_from_i32(digits[2]), u64_from_i32(digits[3]),
        u64_from_i32(digits[4]),
    );
    return F64SumAccumulator(bins, running.top, running.specials);
}

fn f64_sum_bins_under(sum: F64SumAccumulator, top: u32) -> array<vec2u, 5> {
    var bins = sum.bins;
    for (var rise = min(top - sum.top, F64_BINS); rise > 0u; rise--) {
        let old = bins;
        bins = array(vec2u(), old[0], old[1], old[2], old[3]);
    }
    return bins;
}

fn f64_sum_merge(first: F64SumAccumulator, second: F64SumAccumulator) -> F64SumAccumulator {
    let top = max(first.top, second.top);
    let a = f64_sum_bins_under(first, top);
    let b = f64_sum_bins_under(second, top);
    let bins = array(
        u64_add(a[0], b[0]), u64_add(a[1], b[1]), u64_add(a[2], b[2]), u64_add(a[3], b[3]), u64_add(a[4], b[4]),
    );
    return F64SumAccumulator(bins, top, first.specials | second.specials);
}

fn f64_sum_finalise(sum: F64SumAccumulator, traits: Traits) -> vec2u {
    if sum.specials != 0u {
        return select(F64_INFINITY | vec2u(0u, special_sign(sum.specials)), F64_NAN, sum.specials == MET_NAN);
    }
    let bins = sum.bins;
    let four = total_append(total_append(total_append(total_of_bin(bins[0]), bins[1]), bins[2]), bins[3]);
    // Five bins may pass 128 bits. The last one's carry joins the four, and leaves a digit that is not negative.
    var total = total_plus(four, i64_shr(bins[4], vec2u(BIN_BITS, 0u)));
    var exponent = i32(BIN_BITS) * (i32(sum.top) - 3) - i32(F64_BIAS);
    let digit = bins[4].x & BIN_MASK;
    if total.w + 1u <= 1u {
        total = total_append(total, vec2u(digit, 0u));
        exponent -= i32(BIN_BITS);
    } else {
        // In a total of 2^96 or more in size, the last bin's digit is only a sticky bit.
        total.x |= u32(digit != 0u);
    }
    return select(f64_pack(total.w & SIGN, total_size(total, exponent, traits)), vec2u(), all(total == vec4u()));
}
