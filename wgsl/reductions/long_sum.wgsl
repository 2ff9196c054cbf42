// The slow path of a float sum: a long accumulator, after Kulisch. It is a fixed-point number in workgroup memory with
// a bit for every place that the type has, and 40 more for carries. So it adds any terms exactly.
//
// Each limb is an i32 that counts 2^32 of the limb below. An atomic addition shows by the old value whether it has
// carried, and the thread then passes that on. With unsigned limbs, a sum that changed sign would carry to the very top.
//
// The memory is that of `merging.wgsl`. It holds accumulators for only some of a workgroup's row groups, so they take
// turns, in batches. Where there are few row groups, each has several copies, as atomics on one word take turns too.

fn long_limbs(traits: Traits) -> u32 {
    return select(SINGLE_LIMBS, DOUBLE_LIMBS, traits.is_wide);
}

fn long_cells(traits: Traits) -> u32 {
    return select(SINGLE_CELLS, DOUBLE_CELLS, traits.is_wide);
}

struct LongCells {
    own: u32,
    // The first cell of the row group that the thread leads.
    led: u32,
    copies: u32,
    // Whether the thread's row group is in the batch, and whether the one that it leads is.
    is_member: bool,
    is_leader: bool,
}

const MOST_LONG_COPIES = 8u;

// Every thread of a workgroup must call this before each batch, and after the last.
fn clear_shared_words(thread: u32) {
    workgroupBarrier();
    for (var word = thread; word < SHARED_WORDS + params.loop_zero; word += WORKGROUP_SIZE) {
        atomicExchange(&shared_words[word], 0u);
    }
    workgroupBarrier();
}

// The batch starts with row group number `first`.
fn long_cells_of(assignment: Assignment, thread: u32, first: u32, traits: Traits) -> LongCells {
    let count = min(params.args.row_groups_per_workgroup - first, long_cells(traits));
    let copies = 1u << firstLeadingBit(min(divide(long_cells(traits), count), min(params.args.row_group_size, MOST_LONG_COPIES)));
    let own = (assignment.row_group - first) * copies + (assignment.thread_in_row_group & (copies - 1u));
    let is_member = is_in_row_group(assignment) && assignment.row_group - first < count;
    return LongCells(own, (thread - first) * copies, copies, is_member, thread - first < count);
}

// Adds a total, whose unit is that of a limb.
fn long_add(cell: u32, first_limb: u32, total: vec4u, traits: Traits) {
    var rest = total;
    for (var limb = first_limb; limb < long_limbs(traits) && any(rest != vec4u()); limb++) {
        let old = atomicAdd(&shared_words[limb * long_cells(traits) + cell], rest.x);
        let carry = u32(i32(old + rest.x) < i32(old));
        rest = u128_add_wide(vec4u(rest.yzw, i32_shr(rest.w, 31u)), vec2u(carry, 0u));
    }
}

// The word after the limbs notes the terms that are not finite. Both flags together make a NaN.
const MET_PLUS_INFINITY = 1u;
const MET_MINUS_INFINITY = 2u;
const MET_NAN = MET_PLUS_INFINITY | MET_MINUS_INFINITY;

// The lowest bit is the smallest subnormal.
fn long_take(cells: LongCells, term: vec2u, traits: Traits) {
    let word = select(term.x, term.y, traits.is_wide);
    let field_at = select(23u, 20u, traits.is_wide);
    let place = max((word & ~SIGN) >> field_at, 1u) - 1u;
    let leading = (word & ~SIGN) - (place << field_at);
    let significand = select(vec2u(leading, 0u), vec2u(term.x, leading), traits.is_wide);
    if place + 1u == select(F32_SPECIAL_FIELD, F64_SPECIAL_FIELD, traits.is_wide) {
        let is_nan = select(f32_is_nan(word), f64_is_nan(term), traits.is_wide);
        let flags = long_limbs(traits) * long_cells(traits) + (cells.own & (0u - cells.copies));
        atomicOr(&shared_words[flags], select(MET_PLUS_INFINITY << (word >> 31u), MET_NAN, is_nan));
    }
    let size = vec4u(wide_left(significand, place % 32u), wide_left(vec2u(significand.y, 0u), place % 32u).y, 0u);
    long_add(cells.own, place / 32u, total_negated_if(size, word >= SIGN), traits);
}

// Merges the copies into the first, and passes every carry on. The limbs are then the words of a number in two's
// complement, which `long_word` gives. Only the leader calls this and the functions below.
fn long_carry(cells: LongCells, traits: Traits) {
    var sum = vec2u();
    for (var limb = 0u; limb < long_limbs(traits) + params.loop_zero; limb++) {
        let first = limb * long_cells(traits) + cells.led;
        for (var copy = 0u; copy < cells.copies; copy++) {
            sum = u64_add(sum, u64_from_i32(atomicLoad(&shared_words[first + copy])));
        }
        atomicExchange(&shared_words[first], sum.x);
        sum = u64_from_i32(sum.y);
    }
}

fn long_word(cells: LongCells, limb: u32, traits: Traits) -> u32 {
    return atomicLoad(&shared_words[limb * long_cells(traits) + cells.led]);
}

// Goes up through the words of the size, and keeps the highest three with a sticky bit. They have 65 bits or more.
fn long_finalise(cells: LongCells, traits: Traits) -> vec2u {
    let flags = long_word(cells, long_limbs(traits), traits);
    if flags != 0u {
        return not_finite(flags == MET_MINUS_INFINITY, flags == MET_NAN, traits);
    }
    let sign = i32_shr(long_word(cells, long_limbs(traits) - 1u, traits), 31u);
    var carry = sign & 1u;
    var recent = vec3u();
    var highest = vec3u();
    var highest_limb = 0u;
    for (var limb = 0u; limb < long_limbs(traits) + params.loop_zero; limb++) {
        let word = (long_word(cells, limb, traits) ^ sign) + carry;
        recent = vec3u(recent.y | min(recent.x, 1u), recent.z, word);
        if word != 0u {
            carry = 0u;
            highest = recent;
            highest_limb = limb;
        }
    }
    let lowest_exponent = select(F32_MIN_EXPONENT - 23, F64_MIN_EXPONENT - 52, traits.is_wide);
    return size_rounded(sign & SIGN, vec4u(highest, 0u), lowest_exponent + 32 * (i32(highest_limb) - 2), traits);
}
