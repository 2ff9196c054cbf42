// An entry for elements of up to 32 bits. `common.wgsl` says what an entry is for.

struct Entry {
    // The index, and then the key: as a 64-bit number, it has the entry's order.
    words: vec2u,
}

const KEY_WORDS = 1u;
const LAST_ENTRY = Entry(vec2u(0xffffffffu));

fn entry_index(entry: Entry) -> u32 {
    return entry.words.x;
}

fn entry_key(entry: Entry) -> vec2u {
    return vec2u(entry.words.y, 0u);
}

fn entry_from(index: u32, key: vec2u) -> Entry {
    return Entry(vec2u(index, key.x));
}

fn precedes(a: Entry, b: Entry) -> bool {
    return wide_below(a.words, b.words);
}

fn entry_select(no: Entry, yes: Entry, condition: bool) -> Entry {
    return Entry(select(no.words, yes.words, condition));
}

fn entry_of(bits: vec2u, index: u32) -> Entry {
    let top = bits.x << params.args.keys.spare_bits;
    let of_float = select(u32(f32_rank(top)), ~SIGN, f32_abs(top) > params.args.keys.infinity);
    // This is not a branch, which would keep a caller's loads from overlapping: `nms_select` took a third longer with
    // one.
    let key = select(top, of_float, params.args.keys.infinity != 0u);
    return Entry(vec2u(index, key ^ params.args.keys.flipped));
}
