// The slow path of a float sum: a long accumulator, after Kulisch. It is a fixed-point number in workgroup memory with
// a bit for every place that the type has, and 40 more for carries. So it adds any terms exactly.
//
// Each limb is an i32 that counts 2^32 of the limb below. An atomic addition shows by the old value whether it has
// carried, and the thread then passes that on. As limbs are signed, a sum that changes sign borrows from no others, and
// the highest limb that is not zero outweighs all the rest.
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
    let most_copies = min(divide(long_cells(traits), count), min(params.args.row_group_size, MOST_LONG_COPIES));
    let copies = 1u << firstLeadingBit(most_copies);
    let own = (assignment.row_group - first) * copies + (assignment.thread_in_row_group & (copies - 1u));
    let is_member = is_in_row_group(assignment) && assignment.row_group - first < count;
    return LongCells(own, (thread - first) * copies, copies, is_member, thread - first < count);
}

fn long_word(cell: u32, limb: u32, traits: Traits) -> u32 {
    return atomicLoad(&shared_words[limb * long_cells(traits) + cell]);
}

// Adds a u32 to a limb, and gives the carry.
fn long_carry(cell: u32, limb: u32, word: u32, traits: Traits) -> u32 {
    let old = atomicAdd(&shared_words[limb * long_cells(traits) + cell], word);
    return u32(i32(old + word) < i32(old));
}

// The same for an i32, whose carry may be negative. A negative one is its bits less 2^32.
fn long_signed_carry(cell: u32, limb: u32, value: u32, traits: Traits) -> u32 {
    return long_carry(cell, limb, value, traits) - (value >> 31u);
}

// Adds an i32 to a limb, and passes the carry on. If the limbs above are full, it goes through them all.
fn long_add(cell: u32, first_limb: u32, value: u32, traits: Traits) {
    var rest = value;
    for (var limb = first_limb; rest != 0u && limb < long_limbs(traits); limb++) {
        rest = long_signed_carry(cell, limb, rest, traits);
    }
}

// Adds an integer whose unit is the bit at `place`: an i32, or for `f64` an i64, with a few bits to spare.
fn long_add_at(cell: u32, place: u32, value: vec2u, traits: Traits) {
    let shift = place % 32u;
    var limb = place / 32u;
    var carry = long_carry(cell, limb, value.x << shift, traits);
    if traits.is_wide {
        limb++;
        let middle = wide_left(value, shift).y + carry;
        carry = long_carry(cell, limb, middle, traits) + u32(middle < carry);
    }
    let highest = select(value.x, value.y, traits.is_wide);
    long_add(cell, limb + 1u, i32_shr(i32_shr(highest, 1u), 31u - shift) + carry, traits);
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
    if place + 1u == select(F32_SPECIAL_FIELD, F64_SPECIAL_FIELD, traits.is_wide) {
        let is_nan = select(f32_is_nan(word), f64_is_nan(term), traits.is_wide);
        let flags = long_limbs(traits) * long_cells(traits) + (cells.own & (0u - cells.copies));
        atomicOr(&shared_words[flags], select(MET_PLUS_INFINITY << (word >> 31u), MET_NAN, is_nan));
    }
    let size = select(vec2u(leading, 0u), vec2u(term.x, leading), traits.is_wide);
    long_add_at(cells.own, place, wide_negate_if(size, word >= SIGN), traits);
}

// Has the row group add its other copies to the first. Every thread of a workgroup must call it.
fn long_merge_copies(assignment: Assignment, cells: LongCells, traits: Traits) {
    workgroupBarrier();
    let words = select(0u, long_limbs(traits) * cells.copies, cells.is_member && cells.copies > 1u);
    for (var word = assignment.thread_in_row_group; word < words; word += params.args.row_group_size) {
        let limb = word >> firstLeadingBit(cells.copies);
        let first = cells.own & (0u - cells.copies);
        let copy = word & (cells.copies - 1u);
        long_add(first, limb, select(0u, long_word(first + copy, limb, traits), copy != 0u), traits);
    }
    workgroupBarrier();
}

// The three limbs from the highest that is not zero have 63 bits or more. All the limbs below come to less than a unit
// of those, and have the sign of their highest. So half a unit with that sign rounds as they would.
fn long_finalise(cells: LongCells, traits: Traits) -> vec2u {
    let flags = long_word(cells.led, long_limbs(traits), traits);
    if flags != 0u {
        return not_finite(flags == MET_MINUS_INFINITY, flags == MET_NAN, traits);
    }
    let cell = cells.led;
    var recent = vec3u(long_word(cell, 0u, traits), long_word(cell, 1u, traits), long_word(cell, 2u, traits));
    var below_recent = 0u;
    var best = vec4u(0u, recent);
    var highest = 2u;
    for (var limb = 3u; limb < long_limbs(traits) + params.loop_zero; limb++) {
        below_recent = select(recent.x, below_recent, recent.x == 0u);
        recent = vec3u(recent.yz, long_word(cell, limb, traits));
        if recent.z != 0u {
            best = vec4u(below_recent, recent);
            highest = limb;
        }
    }
    let two = total_plus(vec4u(0u, total_from_i32(best.w).xyz), u64_from_i32(best.z));
    let total = total_plus(vec4u(0u, two.xyz), u64_from_i32(best.y));
    let doubled = (total << vec4u(1u)) | (vec4u(0u, total.xyz) >> vec4u(31u));
    let halves = total_plus(doubled, u64_from_i32(i32_sign(best.x)));
    let exponent = select(F32_MIN_EXPONENT - 23, F64_MIN_EXPONENT - 52, traits.is_wide) + 32 * i32(highest - 2u) - 1;
    return size_rounded(halves.w & SIGN, total_negated_if(halves, halves.w >= SIGN), exponent, traits);
}
