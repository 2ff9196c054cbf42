// Merges each row's sorted lists in pairs. A workgroup makes one tile of the result, from a stretch of each list.

@group(0) @binding(1) var<storage, read> lists: array<Entry>;
@group(0) @binding(2) var<storage, read> splits: array<u32>;
@group(0) @binding(3) var<storage, read_write> merged: array<Entry>;

const OPERANDS = 0u;

struct Arguments {
    first_workgroup: u32,
    @align(16) sizes: MergeSizes,
}

// The two stretches, laid end to end.
struct Stretches {
    starts: vec2u,
    middle: u32,
    end: u32,
}

fn entry_for(stretches: Stretches, cell: u32) -> Entry {
    let at = select(stretches.starts.y - stretches.middle, stretches.starts.x, cell < stretches.middle) + cell;
    return entry_select(LAST_ENTRY, lists[select(0u, at, cell < stretches.end)], cell < stretches.end);
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let tile = params.args.first_workgroup + group_number(group);
    if tile >= params.args.sizes.tiles {
        return;
    }
    let pair = pair_of(tile);
    let before = splits[2u * tile];
    let starts = pair.starts + vec2u(before, pair.begin - before);
    let stretches = Stretches(starts, splits[2u * tile + 1u] - before, pair.end - pair.begin);
    // These four lines are not a loop, so that the loads overlap.
    let cells = thread + vec4u(0u, 1u, 2u, 3u) * WORKGROUP_SIZE;
    sort_tile[cells.x] = entry_for(stretches, cells.x);
    sort_tile[cells.y] = entry_for(stretches, cells.y);
    sort_tile[cells.z] = entry_for(stretches, cells.z);
    sort_tile[cells.w] = entry_for(stretches, cells.w);
    merge_cells(thread, 0u, stretches.middle, SORT_TILE);
    workgroupBarrier();
    for (var cell = thread; cell < stretches.end; cell += WORKGROUP_SIZE) {
        merged[pair.merged_start + pair.begin + cell] = sort_tile[cell];
    }
}
