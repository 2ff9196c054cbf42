// Moves each entry of a tile to its place in the order of one digit. See `radix.wgsl`.
//
// The tile goes in rounds of one entry for each thread. An entry's place is after all earlier entries with its digit.
// To count those of its own round, each thread sets its own bit in a mask for that digit. Subgroups would do this with
// a ballot, but not every device has them.

@group(0) @binding(1) var<storage, read> source: array<u32>;
@group(0) @binding(2) var<storage, read> given: array<Entry>;
@group(0) @binding(3) var<storage, read> counts: array<u32>;
@group(0) @binding(4) var<storage, read_write> sorted: array<Entry>;

const OPERANDS = 1u;

struct Arguments {
    first_workgroup: u32,
    end_workgroup: u32,
    @align(16) sizes: RadixSizes,
    @align(16) keys: SortKeys,
}

fn load_source_u64(at: u32) -> vec2u { return vec2u(source[at * 2u], source[at * 2u + 1u]); }

// Each of these has a list of words with one for each digit. A mask has eight words, and so takes eight lists.
var<workgroup> masks: array<atomic<u32>, 8u * WORKGROUP_SIZE>;
// A byte for each word of a mask: the number of bits that the words before it have set.
var<workgroup> bits_before: array<atomic<u32>, 2u * WORKGROUP_SIZE>;
// Where the round's first entry with the digit goes.
var<workgroup> round_starts: array<atomic<u32>, WORKGROUP_SIZE>;
// For each 16 digits, the entries of the row that have them.
var<workgroup> sixteens: array<atomic<u32>, WORKGROUP_SIZE / 16u>;

// Where the tile's first entry with this digit goes. Every thread must call it, with its own number.
fn start_of_digit(tile: RadixTile, digit: u32) -> u32 {
    var in_row = 0u;
    var before = 0u;
    for (var band = 0u; band < bands_in_row(); band++) {
        let count = counts[band_list(tile.row, band) + digit];
        in_row += count;
        before += select(0u, count, band < tile.number / RADIX_BAND);
    }
    for (var other = tile.number - tile.number % RADIX_BAND; other < tile.number; other++) {
        before += counts[tile_list(tile.row, other) + digit];
    }
    atomicExchange(&sixteens[digit / 16u], 0u);
    atomicExchange(&round_starts[digit], in_row);
    workgroupBarrier();
    atomicAdd(&sixteens[digit / 16u], in_row);
    workgroupBarrier();
    for (var lower = 0u; lower < 16u; lower++) {
        before += select(0u, atomicLoad(&sixteens[lower]), lower < digit / 16u);
        before += select(0u, atomicLoad(&round_starts[digit - digit % 16u + lower]), lower < digit % 16u);
    }
    return tile.row * params.args.sizes.length + before;
}

// Publishes `bits_before` for half of a digit's mask, and gives the number of bits up to the end of that half.
fn count_half(digit: u32, half: u32, before: u32) -> u32 {
    let at = (4u * half + vec4u(0u, 1u, 2u, 3u)) * WORKGROUP_SIZE + digit;
    let words = vec4u(atomicLoad(&masks[at.x]), atomicLoad(&masks[at.y]), atomicLoad(&masks[at.z]), atomicLoad(&masks[at.w]));
    let bits = countOneBits(words);
    // The product adds each byte to those above it.
    let bytes = pack_bytes(before, bits.x, bits.y, bits.z) * 0x01010101u;
    atomicExchange(&bits_before[half * WORKGROUP_SIZE + digit], bytes);
    return (bytes >> 24u) + bits.w;
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let number = params.args.first_workgroup + group_number(group);
    if number >= params.args.end_workgroup {
        return;
    }
    let tile = radix_tile(number);
    var next = radix_entry(tile, tile.begin + thread);
    for (var word = 0u; word < 8u; word++) {
        atomicExchange(&masks[word * WORKGROUP_SIZE + thread], 0u);
    }
    var start = start_of_digit(tile, thread);
    for (var first = tile.begin; first < tile.end; first += WORKGROUP_SIZE) {
        let entry = next;
        next = radix_entry(tile, first + WORKGROUP_SIZE + thread);
        let digit = radix_digit(entry);
        let own_word = thread / 32u * WORKGROUP_SIZE + digit;
        let own_bit = u32(first + thread < tile.end) << (thread % 32u);
        atomicXor(&masks[own_word], own_bit);
        workgroupBarrier();
        let in_word = countOneBits(atomicLoad(&masks[own_word]) & (own_bit - 1u));
        atomicExchange(&round_starts[thread], start);
        start += count_half(thread, 1u, count_half(thread, 0u, 0u));
        workgroupBarrier();
        // Each thread clears only its own bit, so the next round need not wait for this.
        atomicXor(&masks[own_word], own_bit);
        let bytes = atomicLoad(&bits_before[thread / 128u * WORKGROUP_SIZE + digit]);
        if own_bit != 0u {
            sorted[atomicLoad(&round_starts[digit]) + u8_wrap(bytes >> (thread / 32u % 4u * 8u)) + in_word] = entry;
        }
    }
}
