// An entry for elements of 64 bits. `common.wgsl` says what an entry is for.

struct Entry {
    index: u32,
    key_low: u32,
    key_high: u32,
}

const KEY_WORDS = 2u;
const LAST_ENTRY = Entry(0xffffffffu, 0xffffffffu, 0xffffffffu);

fn entry_index(entry: Entry) -> u32 {
    return entry.index;
}

fn entry_key(entry: Entry) -> vec2u {
    return vec2u(entry.key_low, entry.key_high);
}

fn entry_from(index: u32, key: vec2u) -> Entry {
    return Entry(index, key.x, key.y);
}

fn precedes(a: Entry, b: Entry) -> bool {
    let by_low_words = wide_below(vec2u(a.index, a.key_low), vec2u(b.index, b.key_low));
    return select(a.key_high < b.key_high, by_low_words, a.key_high == b.key_high);
}

fn entry_select(no: Entry, yes: Entry, condition: bool) -> Entry {
    let key = select(entry_key(no), entry_key(yes), condition);
    return Entry(select(no.index, yes.index, condition), key.x, key.y);
}

fn entry_of(bits: vec2u, index: u32) -> Entry {
    var key = bits;
    if params.args.keys.infinity != 0u {
        key = select(f64_rank(bits), ~F64_SIGN, f64_is_nan(bits));
    }
    // Below the sign, all bits are flipped alike.
    return Entry(index, key.x ^ (0u - (params.args.keys.flipped & 1u)), key.y ^ params.args.keys.flipped);
}
