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

// Past the end of the tile, it is the last entry again.
fn radix_entry(tile: RadixTile, wanted: u32) -> Entry {
    let index = min(wanted, tile.end - 1u);
    if params.args.sizes.is_first != 0u {
        return entry_of(load_source_u64(tile.first + index * params.args.sizes.stride), index);
    }
    return given[tile.row * params.args.sizes.length + index];
}

fn radix_digit(entry: Entry) -> u32 {
    return wide_right(entry_key(entry), params.args.sizes.shift).x & params.args.sizes.mask;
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
