// Merges the sorted stretches of a list, `fan_in` at a time. A thread takes an entry, and finds its new place by
// counting the entries before it in each stretch. That is more work than `sort_merge` does, but far fewer dispatches,
// and dispatches must be queued for a full list when it is usually almost empty.

@group(0) @binding(1) var<storage, read> lists: array<Entry>;
@group(0) @binding(2) var<storage, read_write> merged: array<Entry>;

const OPERANDS = 0u;

struct Arguments {
    room: u32,
    merged_room: u32,
    // The distance from one stretch to the next. Only the first `wanted` entries of each stretch count.
    width: u32,
    wanted: u32,
    fan_in: u32,
    @align(16) tiles: NmsTiles,
}

// Counts the entries of a stretch that come before `entry`. Padding ties with other padding, and the earlier stretch's
// then comes first.
fn count_before(entry: Entry, start: u32, length: u32, is_earlier: bool) -> u32 {
    var low = 0u;
    var high = length;
    while low < high {
        let guess = (low + high) / 2u;
        let other = lists[start + guess];
        let is_before = select(precedes(other, entry), !precedes(entry, other), is_earlier);
        low = select(low, guess + 1u, is_before);
        high = select(guess, high, is_before);
    }
    return low;
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let args = params.args;
    let tile = tile_of(group);
    if tile.is_spare {
        return;
    }
    let list = list_start(tile.image, args.room);
    let output = list_start(tile.image, args.merged_room);
    let place = tile.number * WORKGROUP_SIZE + thread;
    let ending = lists[list + args.room];
    if place == 0u {
        merged[output + args.merged_room] = ending;
    }
    let length = min(entry_index(ending), args.room);
    if place >= length {
        return;
    }
    let own = divide(place, args.width) * args.width;
    let first = divide(place, args.fan_in * args.width) * args.fan_in * args.width;
    let end = min(first + args.fan_in * args.width, length);
    let entry = lists[list + place];
    var rank = place - own;
    for (var other = first; other < end && rank < args.wanted; other += args.width) {
        if other != own {
            rank += count_before(entry, list + other, min(end - other, min(args.width, args.wanted)), other < own);
        }
    }
    if rank < args.wanted {
        merged[output + first + rank] = entry;
    }
}
