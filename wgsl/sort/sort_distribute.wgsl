// Moves each entry of a tile to its place in the order of one digit. See `radix.wgsl`.
//
// A GPU takes far longer over stores that lie apart. So the tile goes in batches, each of which is first put in order
// in workgroup memory; entries with one digit are then stored by neighbouring threads.
//
// A batch is ranked in rounds of one entry for each thread. An entry comes after all earlier ones with its digit. To
// count those of its own round, each thread sets its own bit in a mask for that digit. Subgroups would do this with a
// ballot, but not every device has them.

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

const HALF_BATCH = 4u * WORKGROUP_SIZE;
const BATCH = 2u * HALF_BATCH;

// Each of these has lists with a word for each digit. A mask has eight words, and so takes eight lists. Between the
// rounds of two batches, those serve to move a word of each entry.
var<workgroup> masks: array<atomic<u32>, BATCH>;
// A byte for each word of a mask: the number of bits that the words before it have set.
var<workgroup> bits_before: array<atomic<u32>, 2u * WORKGROUP_SIZE>;
// The entries with the digit in the batch's earlier rounds; after the last, the entries with lower digits.
var<workgroup> ranks_before: array<atomic<u32>, WORKGROUP_SIZE>;
// From an entry's rank in its batch to its place in `sorted`.
var<workgroup> distances: array<atomic<u32>, WORKGROUP_SIZE>;
// For `sum_below`: the sum of each thread's group.
var<workgroup> group_sums: array<atomic<u32>, WORKGROUP_SIZE>;

fn four_masks(at: vec4u) -> vec4u {
    return vec4u(
        atomicLoad(&masks[at.x]), atomicLoad(&masks[at.y]), atomicLoad(&masks[at.z]), atomicLoad(&masks[at.w]),
    );
}

// One level of `sum_below`. Each four groups of `size` threads make a group of the next level. Given the sum of the
// thread's own group, it gives those of the lower groups among its four, and of all four.
fn sum_among_four(thread: u32, size: u32, own: u32) -> vec2u {
    atomicExchange(&group_sums[thread], own);
    workgroupBarrier();
    let at = (thread & ~(3u * size)) + vec4u(0u, 1u, 2u, 3u) * size;
    let two = vec2u(atomicLoad(&group_sums[at.x]), atomicLoad(&group_sums[at.y]));
    let sums = vec4u(two, atomicLoad(&group_sums[at.z]), atomicLoad(&group_sums[at.w]));
    workgroupBarrier();
    let lower = select(vec4u(), sums, at < vec4u(thread));
    return vec2u(lower.x + lower.y + lower.z, sums.x + sums.y + sums.z + sums.w);
}

// The sum of the counts of all lower threads. Every thread must call it.
fn sum_below(thread: u32, count: u32) -> u32 {
    let of_4 = sum_among_four(thread, 1u, count);
    let of_16 = sum_among_four(thread, 4u, of_4.y);
    let of_64 = sum_among_four(thread, 16u, of_16.y);
    return of_4.x + of_16.x + of_64.x + sum_among_four(thread, 64u, of_64.y).x;
}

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
    return tile.row * params.args.sizes.length + before + sum_below(digit, in_row);
}

// Publishes `bits_before` for half of a digit's mask, and gives the number of bits up to the end of that half.
fn count_half(digit: u32, half: u32, before: u32) -> u32 {
    let bits = countOneBits(four_masks(half * HALF_BATCH + FOUR_ROUNDS + digit));
    // The product adds each byte to those above it.
    let bytes = pack_bytes(before, bits.x, bits.y, bits.z) * 0x01010101u;
    atomicExchange(&bits_before[half * WORKGROUP_SIZE + digit], bytes);
    return (bytes >> 24u) + bits.w;
}

// One round, which every thread must do. Gives the number of earlier entries of the batch with the same digit; and the
// number so far with the thread's own digit, which was `own_count` before.
fn rank_round(thread: u32, digit: u32, is_in_tile: bool, own_count: u32) -> vec2u {
    let own_word = thread / 32u * WORKGROUP_SIZE + digit;
    let own_bit = u32(is_in_tile) << (thread % 32u);
    atomicXor(&masks[own_word], own_bit);
    workgroupBarrier();
    let in_word = countOneBits(atomicLoad(&masks[own_word]) & (own_bit - 1u));
    atomicExchange(&ranks_before[thread], own_count);
    let in_round = count_half(thread, 1u, count_half(thread, 0u, 0u));
    workgroupBarrier();
    // Each thread clears only its own bit, so the next round need not wait for this.
    atomicXor(&masks[own_word], own_bit);
    let bytes = atomicLoad(&bits_before[thread / 128u * WORKGROUP_SIZE + digit]);
    let in_earlier_words = u8_wrap(bytes >> (thread / 32u % 4u * 8u));
    return vec2u(atomicLoad(&ranks_before[digit]) + in_earlier_words + in_word, own_count + in_round);
}

struct Ranked {
    ranks: vec4u,
    own_count: u32,
}

fn rank_four_rounds(thread: u32, digits: vec4u, is_in_tile: vec4<bool>, own_count: u32) -> Ranked {
    let a = rank_round(thread, digits.x, is_in_tile.x, own_count);
    let b = rank_round(thread, digits.y, is_in_tile.y, a.y);
    let c = rank_round(thread, digits.z, is_in_tile.z, b.y);
    let d = rank_round(thread, digits.w, is_in_tile.w, c.y);
    return Ranked(vec4u(a.x, b.x, c.x, d.x), d.y);
}

// The cells of the batch that four entries go to, from their ranks among those with their digits. One that lies past
// the end of the tile stays in its own.
fn cells_for(entries: FourEntries, ranks: vec4u, own_cells: vec4u, count: u32) -> vec4u {
    let digits = radix_digits(entries);
    let two = vec2u(atomicLoad(&ranks_before[digits.x]), atomicLoad(&ranks_before[digits.y]));
    let lower = vec4u(two, atomicLoad(&ranks_before[digits.z]), atomicLoad(&ranks_before[digits.w]));
    return select(own_cells, lower + ranks, own_cells < vec4u(count)) & vec4u(BATCH - 1u);
}

// Puts four words in these cells, and gives what was there.
fn swap_four(cells: vec4u, words: vec4u) -> vec4u {
    let two = vec2u(atomicExchange(&masks[cells.x], words.x), atomicExchange(&masks[cells.y], words.y));
    return vec4u(two, atomicExchange(&masks[cells.z], words.z), atomicExchange(&masks[cells.w], words.w));
}

// Sends a word of each of the thread's entries to its cell, and gives those that come to the thread's own cells. Every
// thread must call it. It leaves `masks` zero.
fn exchange(thread: u32, words: array<vec4u, 2>, cells: array<vec4u, 2>) -> array<vec4u, 2> {
    swap_four(cells[0], words[0]);
    swap_four(cells[1], words[1]);
    workgroupBarrier();
    let arrived = array(
        swap_four(thread + FOUR_ROUNDS, vec4u()), swap_four(HALF_BATCH + thread + FOUR_ROUNDS, vec4u()),
    );
    workgroupBarrier();
    return arrived;
}

fn store_entry(index: u32, key: vec2u, digit: u32, cell: u32, count: u32) {
    let place = atomicLoad(&distances[digit]) + cell;
    if cell < count {
        sorted[place] = entry_from(index, key);
    }
}

fn store_four(entries: FourEntries, cells: vec4u, count: u32) {
    let digits = radix_digits(entries);
    store_entry(entries.indices.x, vec2u(entries.lows.x, entries.highs.x), digits.x, cells.x, count);
    store_entry(entries.indices.y, vec2u(entries.lows.y, entries.highs.y), digits.y, cells.y, count);
    store_entry(entries.indices.z, vec2u(entries.lows.z, entries.highs.z), digits.z, cells.z, count);
    store_entry(entries.indices.w, vec2u(entries.lows.w, entries.highs.w), digits.w, cells.w, count);
}

// Moves the batch from entry number `first`, given where the next entry with the thread's own digit goes. Gives how
// many had that digit.
fn distribute_batch(tile: RadixTile, thread: u32, first: u32, start: u32) -> u32 {
    let count = tile.end - first;
    let own_cells = array(thread + FOUR_ROUNDS, HALF_BATCH + thread + FOUR_ROUNDS);
    let a = four_entries(tile, first + own_cells[0]);
    let b = four_entries(tile, first + own_cells[1]);
    let earlier = rank_four_rounds(thread, radix_digits(a), own_cells[0] < vec4u(count), 0u);
    let later = rank_four_rounds(thread, radix_digits(b), own_cells[1] < vec4u(count), earlier.own_count);

    let lower = sum_below(thread, later.own_count);
    atomicExchange(&ranks_before[thread], lower);
    atomicExchange(&distances[thread], start - lower);
    workgroupBarrier();
    let cells = array(cells_for(a, earlier.ranks, own_cells[0], count), cells_for(b, later.ranks, own_cells[1], count));

    let indices = exchange(thread, array(a.indices, b.indices), cells);
    let lows = exchange(thread, array(a.lows, b.lows), cells);
    var highs = array(a.highs, b.highs);
    if KEY_WORDS == 2u {
        highs = exchange(thread, highs, cells);
    }
    store_four(FourEntries(indices[0], lows[0], highs[0]), own_cells[0], count);
    store_four(FourEntries(indices[1], lows[1], highs[1]), own_cells[1], count);
    return later.own_count;
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) local_index: u32) {
    let number = params.args.first_workgroup + group_number(group);
    if number >= params.args.end_workgroup {
        return;
    }
    // The remainder spares bounds checks, and the registers that would keep their results.
    let thread = local_index % WORKGROUP_SIZE;
    let tile = radix_tile(number);
    swap_four(thread + FOUR_ROUNDS, vec4u());
    swap_four(HALF_BATCH + thread + FOUR_ROUNDS, vec4u());
    var start = start_of_digit(tile, thread);
    for (var first = tile.begin; first < tile.end; first += BATCH) {
        start += distribute_batch(tile, thread, first, start);
    }
}
