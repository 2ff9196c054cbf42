// A binned sum of `f32`, which also serves the 16-bit floats. `totals.wgsl` has the idea.
//
// Bin b counts units of 2^(21 b - 136). A term's digit there is what the bins above have left of it, rounded to a whole
// number of units, ties to even. So a digit is at most 2^20 in size, and is zero if the term is at most half a unit.
// The top bin is the lowest for which that makes all higher digits zero. Three bins are kept, so the last unit is at
// least 41 bits below the largest term's leading bit, and a term loses at most half of that unit.

struct F32SumRunning {
    top: u32,
    // The rounder of the top bin.
    rounder: u32,
    // The largest size of a term, doubled to drop its sign, that the fast path takes.
    ceiling: u32,
    specials: u32,
    // The sum of the digits in each bin, from the top bin down.
    digits: vec3u,
}

struct F32SumAccumulator {
    high: vec2u,
    middle: vec2u,
    low: vec2u,
    top: u32,
    specials: u32,
}

// A term's top bin is that of its exponent field plus this offset, which puts all sizes from 2^-11 to 2^10 in one bin.
const FIELD_OFFSET = 10u;
const FIRST_UNIT_EXPONENT = -136;

// The range of top bins for the fast path. With a lower top, a subnormal could change a digit; with a higher one, the
// rounder would overflow. Outside the range, the terms are moved by three bins first.
const LOWEST_FAST_TOP = 3u;
const HIGHEST_FAST_TOP = 11u;

fn f32_sum_bins_moved(top: u32) -> i32 {
    return 3 * (i32(top < LOWEST_FAST_TOP) - i32(top > HIGHEST_FAST_TOP));
}

// A bin's rounder is 1.5 * 2^23 units. Its last place is one unit, so adding a term to it rounds that term, and leaves
// the digit in the low bits.
fn f32_sum_rounder(bin: u32) -> u32 {
    let field = BIN_BITS * bin + u32(FIRST_UNIT_EXPONENT + 23 + i32(F32_BIAS));
    // The zero hides its sign, as `hardware_digits` needs.
    return ((field << 23u) | (F32_HIDDEN >> 1u)) + params.zero;
}

// The three kept bins after the top has risen by `rise` bins.
fn bins_lowered(bins: vec3u, rise: u32) -> vec3u {
    let once = select(bins, vec3u(0u, bins.xy), (rise & 1u) != 0u);
    return select(select(once, vec3u(0u, 0u, once.x), (rise & 2u) != 0u), vec3u(), rise > 3u);
}

fn f32_sum_with_top(running: F32SumRunning, top: u32) -> F32SumRunning {
    let moved = f32_sum_bins_moved(top);
    let ceiling = select(0u, ((BIN_BITS * (top + 1u) - FIELD_OFFSET) << 24u) - 1u, moved == 0);
    let digits = bins_lowered(running.digits, top - running.top);
    return F32SumRunning(top, f32_sum_rounder(top + u32(moved)), ceiling, running.specials, digits);
}

fn f32_sum_start() -> F32SumRunning {
    return f32_sum_with_top(F32SumRunning(), 0u);
}

// A finite term moved by whole bins. One that would not be normal is too small to have a digit.
fn f32_sum_moved(term: u32, bins: i32) -> u32 {
    let size = f32_unpack(term);
    let exponent = size.exponent + bins * i32(BIN_BITS);
    let has_digits = size.significand != 0u && exponent >= F32_MIN_EXPONENT;
    return select(0u, f32_assemble(size.significand, exponent) | (term & SIGN), has_digits);
}

fn f32_sum_take_four(before: F32SumRunning, four: FourTerms, traits: Traits) -> F32SumRunning {
    var running = before;
    var terms = vec4u(four.a.x, four.b.x, four.c.x, four.d.x);
    let largest = max(max(terms.x * 2u, terms.y * 2u), max(terms.z * 2u, terms.w * 2u));
    if largest > running.ceiling {
        running = f32_sum_with_top(running, max(running.top, bin_of((largest >> 24u) + FIELD_OFFSET)));
        // An infinity raises the top past the fast path's range. The digits no longer matter then.
        if running.ceiling == 0u {
            for (var element = 0u; element < 4u + params.loop_zero; element++) {
                let is_finite = f32_is_finite(terms.x);
                running.specials |= special_flags(terms.x, is_finite, f32_is_nan(terms.x));
                let moved = f32_sum_moved(terms.x, f32_sum_bins_moved(running.top));
                terms = vec4u(terms.y, terms.z, terms.w, select(0u, moved, is_finite));
            }
        }
    }
    let rounders = running.rounder - vec3u(0u, 1u, 2u) * (BIN_BITS << 23u);
    let first = hardware_digits(terms.x, rounders) + hardware_digits(terms.y, rounders);
    let second = hardware_digits(terms.z, rounders) + hardware_digits(terms.w, rounders);
    running.digits += first + second - 4u * rounders;
    return running;
}

fn f32_sum_flush(running: F32SumRunning, traits: Traits) -> F32SumAccumulator {
    let bins = array(u64_from_i32(running.digits.x), u64_from_i32(running.digits.y), u64_from_i32(running.digits.z));
    return F32SumAccumulator(bins[0], bins[1], bins[2], running.top, running.specials);
}

fn f32_sum_under_top(sum: F32SumAccumulator, top: u32) -> F32SumAccumulator {
    let lows = bins_lowered(vec3u(sum.high.x, sum.middle.x, sum.low.x), top - sum.top);
    let highs = bins_lowered(vec3u(sum.high.y, sum.middle.y, sum.low.y), top - sum.top);
    return F32SumAccumulator(vec2u(lows.x, highs.x), vec2u(lows.y, highs.y), vec2u(lows.z, highs.z), top, sum.specials);
}

fn f32_sum_merge(first: F32SumAccumulator, second: F32SumAccumulator) -> F32SumAccumulator {
    var a = first;
    var b = second;
    if a.top != b.top {
        a = f32_sum_under_top(first, max(first.top, second.top));
        b = f32_sum_under_top(second, a.top);
    }
    let specials = a.specials | b.specials;
    return F32SumAccumulator(
        u64_add(a.high, b.high), u64_add(a.middle, b.middle), u64_add(a.low, b.low), a.top, specials,
    );
}

fn f32_sum_finalise(sum: F32SumAccumulator, traits: Traits) -> vec2u {
    if sum.specials != 0u {
        return vec2u(select(F32_INFINITY | special_sign(sum.specials), F32_NAN, sum.specials == MET_NAN), 0u);
    }
    let total = total_append(total_append(total_of_bin(sum.high), sum.middle), sum.low);
    var size = total_size(total, FIRST_UNIT_EXPONENT + i32(BIN_BITS) * (i32(sum.top) - 2), traits);
    // A result of 16 bits must be rounded only once. So this is cut off where an `f32` holds it all, with a sticky bit.
    if traits.is_half {
        let sticky = u32((size.significand.x | (size.significand.y << 16u)) != 0u);
        size.significand = vec2u(0u, ((size.significand.y >> 16u) | sticky) << 16u);
    }
    return vec2u(f32_from_real64(size) | (total.w & SIGN), 0u);
}
