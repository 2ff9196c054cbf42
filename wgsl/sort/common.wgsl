// What the sort's kernels share. `src/kernels/sort.rs` says how they follow each other.
//
// They sort entries: an element's index, and a key that rises in the order wanted. Equal keys go by their indices, so
// no two entries of a row tie, and any way of sorting them is stable. LAST_ENTRY pads a list. A file of `entries`
// declares `Entry`, and makes one from an element's bits as the kernel's argument `keys` says.

// How an element's bits become its key.
struct SortKeys {
    // How far a narrow element is from the top of a word.
    spare_bits: u32,
    // The top word of a float's infinity, or 0 for an integer.
    infinity: u32,
    // The bits to flip in the key's top word. The sign makes signed numbers rise, and all bits reverse them.
    flipped: u32,
}

var<workgroup> sort_tile: array<Entry, SORT_TILE>;

fn entry_before(cell: u32, end: u32) -> Entry {
    return entry_select(LAST_ENTRY, sort_tile[min(cell, SORT_TILE - 1u)], cell < end);
}

// A place in the merging of two lists of the tile.
struct Cursor {
    // The entry that was taken last.
    taken: Entry,
    // Each list's next entry, and its cell.
    first: Entry,
    second: Entry,
    cells: vec2u,
}

fn cursor_advance(cursor: Cursor, ends: vec2u) -> Cursor {
    let takes_second = precedes(cursor.second, cursor.first);
    let cells = cursor.cells + select(vec2u(1u, 0u), vec2u(0u, 1u), takes_second);
    let next = entry_before(select(cells.x, cells.y, takes_second), select(ends.x, ends.y, takes_second));
    let first = entry_select(next, cursor.first, takes_second);
    let second = entry_select(cursor.second, next, takes_second);
    return Cursor(entry_select(cursor.first, cursor.second, takes_second), first, second, cells);
}

// Merges the sorted cells from `start` to `middle` with those from there to `end`. Every thread must call this
// function, and fills its own four cells, which lie between `start` and `end`.
//
// Some of the entries that come before those cells are the first list's, and the rest the second's. The thread finds
// how many by bisection: the count is too low if the first list's next entry precedes the second's last one.
fn merge_cells(thread: u32, start: u32, middle: u32, end: u32) {
    let own = 4u * thread;
    var low = start + max(own - start, end - middle) - (end - middle);
    var high = min(own, middle);
    workgroupBarrier();
    while low < high {
        let guess = (low + high) / 2u;
        let is_too_low = precedes(sort_tile[guess], sort_tile[middle + own - guess - 1u]);
        low = select(low, guess + 1u, is_too_low);
        high = select(guess, high, is_too_low);
    }
    let cells = vec2u(low, middle + own - low);
    let ends = vec2u(middle, end);
    let a = cursor_advance(Cursor(LAST_ENTRY, entry_before(cells.x, middle), entry_before(cells.y, end), cells), ends);
    let b = cursor_advance(a, ends);
    let c = cursor_advance(b, ends);
    let d = cursor_advance(c, ends);
    workgroupBarrier();
    sort_tile[own] = a.taken;
    sort_tile[own + 1u] = b.taken;
    sort_tile[own + 2u] = c.taken;
    sort_tile[own + 3u] = d.taken;
}

struct Two {
    first: Entry,
    second: Entry,
}

fn in_order(a: Entry, b: Entry) -> Two {
    return Two(entry_select(a, b, precedes(b, a)), entry_select(b, a, precedes(b, a)));
}

// Puts two sorted pairs into a thread's four cells, in order.
fn fill_own_cells(thread: u32, left: Two, right: Two) {
    let firsts = in_order(left.first, right.first);
    let seconds = in_order(left.second, right.second);
    let between = in_order(firsts.second, seconds.first);
    sort_tile[4u * thread] = firsts.first;
    sort_tile[4u * thread + 1u] = between.first;
    sort_tile[4u * thread + 2u] = between.second;
    sort_tile[4u * thread + 3u] = seconds.second;
}

// Merges the cells that `fill_own_cells` filled, until each sorted list has at least `length` cells. Every thread must
// call this function.
fn sort_cells(thread: u32, length: u32) {
    for (var width = 4u; width < length; width *= 2u) {
        let start = (4u * thread) & ~(2u * width - 1u);
        merge_cells(thread, start, start + width, start + 2u * width);
    }
    workgroupBarrier();
}

// The argument `sizes` of the kernels that merge a row's lists in pairs.
struct MergeSizes {
    // The tiles of the result: in all, in a row, and for a pair of lists.
    tiles: u32,
    tiles_in_row: u32,
    tiles_in_pair: u32,
    // The entries in a list and in a row, before and after the merge. The last list of a row may be shorter.
    width: u32,
    row_length: u32,
    merged_width: u32,
    merged_row_length: u32,
}

// Where one tile of a merge's result comes from, and where it goes.
struct ListPair {
    // Where each of the two lists starts, and its length.
    starts: vec2u,
    lengths: vec2u,
    // The tile has the merged entries from `begin` up to `end`. The merged list starts at `merged_start`.
    begin: u32,
    end: u32,
    merged_start: u32,
}

fn pair_of(tile: u32) -> ListPair {
    let sizes = params.args.sizes;
    let row = divide(tile, sizes.tiles_in_row);
    let tile_in_row = tile - row * sizes.tiles_in_row;
    let number = divide(tile_in_row, sizes.tiles_in_pair);
    let bounds = min((2u * number + vec3u(0u, 1u, 2u)) * sizes.width, vec3u(sizes.row_length));
    let begin = (tile_in_row - number * sizes.tiles_in_pair) * SORT_TILE;
    let end = min(begin + SORT_TILE, min(bounds.z - bounds.x, sizes.merged_width));
    let merged_start = row * sizes.merged_row_length + number * sizes.merged_width;
    return ListPair(row * sizes.row_length + bounds.xy, bounds.yz - bounds.xy, begin, end, merged_start);
}
