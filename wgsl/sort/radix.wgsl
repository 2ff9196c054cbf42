// What the two kernels of a radix sort's pass share. A pass orders each row's entries by one digit of their keys, and
// keeps the order of those with equal digits. A workgroup has one tile of a row, and thread d looks after digit d.
//
// `counts` has a list of WORKGROUP_SIZE words for each band of RADIX_BAND tiles, and after all those one for each tile.
// A list has the number of entries with each digit. The bands spare a workgroup adding up all the tiles before its own.

// The argument `sizes`.
struct RadixSizes {
    rows: u32,
    // The length and the stride of a row, and its tiles.
    length: u32,
    stride: u32,
    tiles_in_row: u32,
    tile_length: u32,
    // The digit is this mask of the key, after this shift.
    shift: u32,
    mask: u32,
    // 1 if the entries are still to be made from `source`. Otherwise they are in `given`.
    is_first: u32,
}

struct RadixTile {
    row: u32,
    number: u32,
    // Where the row starts in `source`, and the tile's range within the row.
    first: u32,
    begin: u32,
    end: u32,
}

fn radix_tile(tile: u32) -> RadixTile {
    let sizes = params.args.sizes;
    let row = divide(tile, sizes.tiles_in_row);
    let number = tile - row * sizes.tiles_in_row;
    let begin = number * sizes.tile_length;
    return RadixTile(row, number, locate(row, 0u, 0u).x, begin, min(begin + sizes.tile_length, sizes.length));
}

// The entry with this index, for the first pass or for a later one. Past the end of the tile, it is the last again.
fn first_entry(tile: RadixTile, wanted: u32) -> Entry {
    let index = min(wanted, tile.end - 1u);
    return entry_of(load_source_u64(tile.first + index * params.args.sizes.stride), index);
}

fn given_entry(tile: RadixTile, wanted: u32) -> Entry {
    return given[tile.row * params.args.sizes.length + min(wanted, tile.end - 1u)];
}

// A thread's entries of four rounds. Loops over arrays would leave the registers for memory, as wgpu's guard on each
// loop keeps a compiler from unrolling it.
struct FourEntries {
    indices: vec4u,
    // The words of the keys.
    lows: vec4u,
    highs: vec4u,
}

fn four_of(a: Entry, b: Entry, c: Entry, d: Entry) -> FourEntries {
    let indices = vec4u(entry_index(a), entry_index(b), entry_index(c), entry_index(d));
    let lows = vec4u(entry_key(a).x, entry_key(b).x, entry_key(c).x, entry_key(d).x);
    return FourEntries(indices, lows, vec4u(entry_key(a).y, entry_key(b).y, entry_key(c).y, entry_key(d).y));
}

// How far the entries of four rounds lie from the first.
const FOUR_ROUNDS = vec4u(0u, 1u, 2u, 3u) * WORKGROUP_SIZE;

// No branch stands between the loads, so they overlap.
fn four_entries(tile: RadixTile, at: vec4u) -> FourEntries {
    if params.args.sizes.is_first != 0u {
        return four_of(
            first_entry(tile, at.x), first_entry(tile, at.y), first_entry(tile, at.z), first_entry(tile, at.w),
        );
    }
    return four_of(given_entry(tile, at.x), given_entry(tile, at.y), given_entry(tile, at.z), given_entry(tile, at.w));
}

// No digit of a wide key lies across its words. The last mask shows a compiler that it needs no bounds checks.
fn radix_digits(entries: FourEntries) -> vec4u {
    let words = select(entries.lows, entries.highs, KEY_WORDS == 2u && params.args.sizes.shift >= 32u);
    return (words >> vec4u(params.args.sizes.shift % 32u)) & vec4u(params.args.sizes.mask) & vec4u(WORKGROUP_SIZE - 1u);
}

fn bands_in_row() -> u32 {
    return (params.args.sizes.tiles_in_row + RADIX_BAND - 1u) / RADIX_BAND;
}

// Where the lists start in `counts`.
fn band_list(row: u32, band: u32) -> u32 {
    return (row * bands_in_row() + band) * WORKGROUP_SIZE;
}

fn tile_list(row: u32, tile: u32) -> u32 {
    return band_list(params.args.sizes.rows, row * params.args.sizes.tiles_in_row + tile);
}
