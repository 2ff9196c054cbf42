// Finds, for both ends of each tile that `sort_merge` will make, how many of the entries before that end are the first
// list's. The search waits for one load after another, so it has a kernel of its own, which searches for all tiles at
// once.

@group(0) @binding(1) var<storage, read> lists: array<Entry>;
@group(0) @binding(2) var<storage, read_write> splits: array<u32>;

const OPERANDS = 0u;

struct Arguments {
    first_workgroup: u32,
    @align(16) sizes: MergeSizes,
}

fn is_too_low(pair: ListPair, before: u32, guess: u32) -> bool {
    return precedes(lists[pair.starts.x + guess], lists[pair.starts.y + before - guess - 1u]);
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let number = params.args.first_workgroup * WORKGROUP_SIZE + thread_number(group, thread);
    if number / 2u >= params.args.sizes.tiles {
        return;
    }
    let pair = pair_of(number / 2u);
    let before = select(pair.begin, pair.end, number % 2u == 1u);
    // This is the search of `merge_cells`, but with three guesses in each iteration, whose loads overlap.
    var low = max(before, pair.lengths.y) - pair.lengths.y;
    var high = min(before, pair.lengths.x);
    while low < high {
        let guesses = low + (((high - low) * vec3u(1u, 2u, 3u)) >> vec3u(2u));
        let first = is_too_low(pair, before, guesses.x);
        let second = is_too_low(pair, before, guesses.y);
        let third = is_too_low(pair, before, guesses.z);
        low = select(select(select(low, guesses.x + 1u, first), guesses.y + 1u, second), guesses.z + 1u, third);
        high = select(guesses.x, select(guesses.y, select(guesses.z, high, third), second), first);
    }
    splits[number] = low;
}
