// Sorts each stretch of SORT_TILE entries of a list in workgroup memory.

@group(0) @binding(1) var<storage, read> lists: array<Entry>;
@group(0) @binding(2) var<storage, read_write> sorted: array<Entry>;

const OPERANDS = 0u;

struct Arguments {
    room: u32,
    sorted_room: u32,
    @align(16) tiles: NmsTiles,
}

fn entry_at(start: u32, cell: u32, count: u32) -> Entry {
    return entry_select(LAST_ENTRY, lists[start + min(cell, count - 1u)], cell < count);
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let tile = tile_of(group);
    if tile.is_spare {
        return;
    }
    let list = list_start(tile.image, params.args.room);
    let output = list_start(tile.image, params.args.sorted_room);
    let first = tile.number * SORT_TILE;
    let ending = lists[list + params.args.room];
    if first + thread == 0u {
        sorted[output + params.args.sorted_room] = ending;
    }
    let length = min(entry_index(ending), params.args.room);
    if first >= length {
        return;
    }
    let count = min(length - first, SORT_TILE);
    let start = list + first;
    let own = 4u * thread;
    let left = in_order(entry_at(start, own, count), entry_at(start, own + 1u, count));
    fill_own_cells(thread, left, in_order(entry_at(start, own + 2u, count), entry_at(start, own + 3u, count)));
    sort_cells(thread, count);
    for (var cell = thread; cell < count && first + cell < params.args.sorted_room; cell += WORKGROUP_SIZE) {
        sorted[output + first + cell] = sort_tile[cell];
    }
}
