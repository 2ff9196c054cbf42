// The true sum so far. It is always exact, so no result is ever in doubt: it is a long accumulator, as in
// `long_sum.wgsl`, of which the top 128 bits are a window in registers. Most terms lie wholly within the window, and
// the bits below it, its tail, matter to rounding only by whether any is set. A smaller term takes a loop over the
// tail. Any other takes one over all the limbs, which then moves the window. `src/shader/scan_accumulator.rs` adds
// IS_DOUBLE and the sizes.
//
// Places count bits from the lowest limb. The significand of an `f32` is taken as the high word of a 64-bit one. So the
// lowest word of its window is always zero, and costs nothing; the bits in that place belong to the tail.

const UNUSED_BITS = select(32u, 0u, IS_DOUBLE);
const LIMB_COUNT = 4u * LIMB_VEC4S;
// Where a window that has just moved has the leading bit of the sum. That leaves room for terms 2^11 times as large,
// and for those 2^49 times as small.
const LEADING_BIT = 104u;

// How far below the window a term may lie to be added to the tail alone. It bounds that loop, for Mesa's cap.
const TAIL_REACH = 256u;

// The sum in two's complement. The last limb would have only its sign, so it has the flags of `long_sum.wgsl` instead.
struct Stored {
    @size(STORED_BYTES) limbs: array<vec4u, LIMB_VEC4S>,
}

struct Running {
    window: vec4u,
    place: u32,
    // 1 if the tail is not zero. Only then does `own_limbs` mean anything, and only below the window.
    has_tail: u32,
    flags: u32,
    // Not zero if a try has gone wrong.
    misfit: u32,
}

var<private> own_limbs: array<u32, LIMB_COUNT>;

fn running_start() -> Running { return Running(); }
fn stored_start() -> Stored { return Stored(); }

// A term's size, by which the largest of several can be found.
fn term_size(term: vec2u) -> u32 {
    return select(term.x, term.y, IS_DOUBLE) & ~SIGN;
}

const FIELD_AT = select(23u, 20u, IS_DOUBLE);
const INFINITE_SIZE = select(F32_INFINITY, F64_INFINITY.y, IS_DOUBLE);

// The place of the lowest bit of a term's significand.
fn term_place(size: u32) -> u32 {
    return max(size >> FIELD_AT, 1u) - 1u;
}

// A term's significand with its sign, as an i64.
fn term_value(term: vec2u) -> vec2u {
    let leading = term_size(term) - (term_place(term_size(term)) << FIELD_AT);
    return wide_negate_if(vec2u(select(0u, term.x, IS_DOUBLE), leading), select(term.x, term.y, IS_DOUBLE) >= SIGN);
}

// Comes before trying terms of up to this size. The window of a sum of zero is free to go where they are.
fn running_expect(before: Running, largest: u32) -> Running {
    var running = before;
    if all(running.window == vec4u()) && running.has_tail == 0u {
        let shift = LEADING_BIT - 32u - FIELD_AT;
        running.place = max(term_place(largest), shift) - shift;
    }
    running.misfit = u32(largest >= INFINITE_SIZE);
    return running;
}

fn window_sum(a: vec4u, b: vec4u) -> vec4u {
    let low = u128_add_wide(a, b.xy);
    return vec4u(low.xy, u64_add(low.zw, b.zw));
}

// Adds a term to the window. Up to 64 may be tried before `running_holds` is asked.
fn running_try(before: Running, term: vec2u) -> Running {
    var running = before;
    let value = term_value(term);
    let distance = term_place(term_size(term)) - running.place;
    let shift = distance % 32u;
    let words = vec3u(wide_left(value, shift), i32_shr(i32_shr(value.y, 1u), 31u - shift));
    let addend = select(vec4u(words, i32_shr(value.y, 31u)), vec4u(0u, words), distance >= 32u);
    running.window = window_sum(running.window, addend);
    running.misfit |= select(distance, 0u, wide_is_zero(value)) & ~63u;
    return running;
}

// Whether the tries since `running_expect` were right, and have left room for more.
fn running_holds(running: Running) -> bool {
    let has_room = running.window.w + (SIGN >> 1u) < SIGN;
    // A window is short if its upper half has only the sign. With a tail, the rest may be too few bits to round.
    let is_short = all(running.window.zw == vec2u(i32_shr(running.window.w, 31u)));
    return running.misfit == 0u && has_room && !(running.has_tail != 0u && is_short);
}

// The words that a signed number has in the limbs around its place: below it, its own five, and above it.
fn words_at(value: vec4u, place: u32) -> array<u32, 7> {
    let shift = place % 32u;
    let sign = i32_shr(value.w, 31u);
    let low = (value << vec4u(shift)) | ((vec4u(0u, value.xyz) >> vec4u(1u)) >> vec4u(31u - shift));
    return array(0u, low.x, low.y, low.z, low.w, i32_shr(i32_shr(value.w, 1u), 31u - shift), sign);
}

// The 1 is added last. Given `limb + 1u`, llvmpipe on GL stored to the next limb in the loops that call this.
fn word_number(limb: u32, place: u32) -> u32 {
    return u32(clamp(i32(limb - place / 32u), -1, 5) + 1);
}

// The sum and the carry.
fn add_with_carry(a: u32, b: u32, carry: u32) -> vec2u {
    return wide_increment(wide_increment(vec2u(a, 0u), b), carry);
}

// Adds an i64 at a place, leaves the whole sum in `own_limbs`, and moves the window to its top.
fn running_through_limbs(running: Running, value: vec2u, place: u32) -> Running {
    var window = words_at(running.window, running.place);
    var addend = words_at(vec4u(value, vec2u(i32_shr(value.y, 31u))), place);
    let tail_end = running.has_tail * (running.place + UNUSED_BITS);
    var sum = vec2u();
    // The lowest limb that is not zero, and the highest that is more than the sign of the one below.
    var lowest = LIMB_COUNT - 1u;
    var highest = 0u;
    for (var limb = 0u; limb < LIMB_COUNT + params.loop_zero; limb++) {
        let tail_bits = u32(clamp(i32(tail_end - 32u * limb), 0, 32));
        let own = (own_limbs[limb] & ~u32_shl(~0u, tail_bits)) | window[word_number(limb, running.place)];
        let sign_below = i32_shr(sum.x, 31u);
        sum = add_with_carry(own, addend[word_number(limb, place)], sum.y);
        own_limbs[limb] = sum.x;
        lowest = min(lowest, select(LIMB_COUNT, limb, sum.x != 0u));
        highest = select(limb, highest, sum.x == sign_below);
    }
    let length = 32u * highest + 32u - countLeadingZeros(own_limbs[highest] ^ sum.x);
    let moved = max(length, LEADING_BIT + 1u) - (LEADING_BIT + 1u);
    let first = moved / 32u;
    let words = vec4u(own_limbs[first], own_limbs[first + 1u], own_limbs[first + 2u], own_limbs[first + 3u]);
    let above = vec4u(words.yzw, own_limbs[first + 4u]);
    let top = (words >> vec4u(moved % 32u)) | ((above << vec4u(1u)) << vec4u(31u - moved % 32u));
    let has_tail = 32u * lowest + countTrailingZeros(own_limbs[lowest]) < moved + UNUSED_BITS;
    return Running(vec4u(select(0u, top.x, IS_DOUBLE), top.yzw), moved, u32(has_tail), running.flags, 0u);
}

// Adds an i64 whose place is below the window's, to a sum that has a tail. The carry out of the tail goes to the
// window, with the term's bits above that. If the tail may now be zero, the result does not hold.
fn running_into_tail(before: Running, value: vec2u, place: u32) -> Running {
    var addend = words_at(vec4u(value, vec2u(i32_shr(value.y, 31u))), place);
    let tail_end = before.place + UNUSED_BITS;
    var sum = vec2u();
    var changed_bits = 0u;
    for (var limb = (place + UNUSED_BITS) / 32u; 32u * limb < tail_end; limb++) {
        // Ones above the tail pass its carry on.
        let above = u32_shl(~0u, tail_end - 32u * limb);
        sum = add_with_carry(own_limbs[limb] | above, addend[word_number(limb, place)] & ~above, sum.y);
        own_limbs[limb] = sum.x;
        changed_bits |= sum.x & ~above;
    }
    let high = wide_increment(i64_shr(value, vec2u(tail_end - place, 0u)), sum.y);
    let words = vec4u(high, vec2u(i32_shr(high.y, 31u)));
    let window = window_sum(before.window, select(vec4u(0u, words.xyz), words, IS_DOUBLE));
    return Running(window, before.place, 1u, before.flags, u32(changed_bits == 0u));
}

fn running_take(before: Running, term: vec2u) -> Running {
    var running = running_try(running_expect(before, term_size(term)), term);
    if term_size(term) >= INFINITE_SIZE {
        running = before;
        let is_nan = select(f32_is_nan(term.x), f64_is_nan(term), IS_DOUBLE);
        running.flags |= select(MET_PLUS_INFINITY << (select(term.x, term.y, IS_DOUBLE) >> 31u), MET_NAN, is_nan);
    } else if !running_holds(running) {
        let place = term_place(term_size(term));
        let is_in_tail = before.has_tail != 0u && before.place - place - 1u < TAIL_REACH;
        running = before;
        if is_in_tail {
            running = running_into_tail(before, term_value(term), place);
        }
        if !is_in_tail || !running_holds(running) {
            running = running_through_limbs(running, select(term_value(term), vec2u(), is_in_tail), place);
        }
    }
    return running;
}

fn running_not_finite(running: Running, traits: Traits) -> vec2u {
    return not_finite(running.flags == MET_MINUS_INFINITY, running.flags == MET_NAN, traits);
}

// A tail is less than the window's lowest bit, so setting that bit rounds as the tail would, whatever the sign.
fn running_result(running: Running, traits: Traits) -> vec2u {
    let total = running.window | vec4u(running.has_tail, 0u, 0u, 0u);
    let lowest = select(F32_MIN_EXPONENT - 23 - i32(UNUSED_BITS), F64_MIN_EXPONENT - 52, IS_DOUBLE);
    let size = size_shortened(total_negated_if(total, total.w >= SIGN), lowest + i32(running.place));
    let rounded = real64_rounded(total.w & SIGN, size, traits);
    return select(rounded, running_not_finite(running, traits), running.flags != 0u);
}

struct TriedPrefix {
    running: Running,
    bits: vec2u,
}

// Tries a term, and gives the result so far. Unless the window is short, an `f32` is normal and lies in two of its
// words.
//
// Inverting the bits of a negative sum gives one less than its size. So the leading bits of that are the size cut off,
// as for a positive sum, if any lower bit of the sum is set. If none is, they are one too few.
fn running_try_prefix(before: Running, term: vec2u, traits: Traits) -> TriedPrefix {
    var running = running_try(before, term);
    let window = running.window;
    let sign = i32_shr(window.w, 31u);
    let words = select(vec3u(0u, window.yz), window.yzw, window.w != sign);
    // Of all short windows, only that of a zero is rounded here.
    running.misfit |= select(0u, window.x | window.y | sign | running.has_tail, words.z == sign);
    if IS_DOUBLE {
        return TriedPrefix(running, running_result(running, traits));
    }
    let shift = countLeadingZeros(words.z ^ sign) % 32u;
    let leading = wide_left(words.yz, shift).y ^ sign;
    let is_inexact = ((words.y << shift) | words.x | running.has_tail) != 0u;
    let dropped = 32u - traits.significant_bits;
    let kept = leading >> dropped;
    let bias = select((kept & 1u) - sign, 1u, is_inexact) + (1u << (dropped - 1u)) - 1u;
    let rounded = kept + (((leading & ((1u << dropped) - 1u)) + bias) >> dropped);
    // One less than the exponent field, as the leading one is added into it.
    let field = running.place - shift + select(40u, 72u, window.w != sign);
    let size = min((field << 23u) + (rounded << (dropped - 8u)), F32_INFINITY);
    let finite = select(size | (sign & SIGN), 0u, words.z == sign);
    return TriedPrefix(running, select(vec2u(finite, 0u), running_not_finite(running, traits), running.flags != 0u));
}

fn running_stored(running: Running) -> Stored {
    running_through_limbs(running, vec2u(), 0u);
    own_limbs[LIMB_COUNT - 1u] = running.flags;
    var stored = Stored();
    for (var four = 0u; four < LIMB_VEC4S; four++) {
        let limb = 4u * four;
        stored.limbs[four] = vec4u(own_limbs[limb], own_limbs[limb + 1u], own_limbs[limb + 2u], own_limbs[limb + 3u]);
    }
    return stored;
}

// At first the window lies above all the limbs but the last, and has only their sign.
fn running_from(given: Stored) -> Running {
    var stored = given;
    for (var four = 0u; four < LIMB_VEC4S; four++) {
        own_limbs[4u * four] = stored.limbs[four].x;
        own_limbs[4u * four + 1u] = stored.limbs[four].y;
        own_limbs[4u * four + 2u] = stored.limbs[four].z;
        own_limbs[4u * four + 3u] = stored.limbs[four].w;
    }
    let last = stored.limbs[LIMB_VEC4S - 1u];
    let sign = i32_shr(last.z, 31u);
    let window = vec4u(select(0u, sign, IS_DOUBLE), vec3u(sign));
    return running_through_limbs(Running(window, 32u * (LIMB_COUNT - 1u) - UNUSED_BITS, 1u, last.w, 0u), vec2u(), 0u);
}

struct FourLimbs {
    limbs: vec4u,
    carry: u32,
}

fn four_limbs_sum(a: vec4u, b: vec4u, carry: u32) -> FourLimbs {
    let x = add_with_carry(a.x, b.x, carry);
    let y = add_with_carry(a.y, b.y, x.y);
    let z = add_with_carry(a.z, b.z, y.y);
    let w = add_with_carry(a.w, b.w, z.y);
    return FourLimbs(vec4u(x.x, y.x, z.x, w.x), w.y);
}

// An index that varies would make this several times as slow. So the limbs of an `f32` have no loop.
fn stored_merge(earlier: Stored, later: Stored) -> Stored {
    var sum = earlier;
    let first = four_limbs_sum(earlier.limbs[0], later.limbs[0], 0u);
    let second = four_limbs_sum(earlier.limbs[1], later.limbs[1], first.carry);
    var last = four_limbs_sum(earlier.limbs[2], later.limbs[2], second.carry);
    sum.limbs[0] = first.limbs;
    sum.limbs[1] = second.limbs;
    sum.limbs[2] = last.limbs;
    if IS_DOUBLE {
        var other = later;
        for (var four = 3u; four < LIMB_VEC4S; four++) {
            last = four_limbs_sum(sum.limbs[four], other.limbs[four], last.carry);
            sum.limbs[four] = last.limbs;
        }
    }
    sum.limbs[LIMB_VEC4S - 1u].w = earlier.limbs[LIMB_VEC4S - 1u].w | later.limbs[LIMB_VEC4S - 1u].w;
    return sum;
}
