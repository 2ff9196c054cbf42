// Finds the first entry of each group of a row's elements. Group g has every `groups`th element from number g on, so
// neighbouring threads read neighbouring elements.

@group(0) @binding(1) var<storage, read> source: array<u32>;
@group(0) @binding(2) var<storage, read_write> bests: array<Entry>;

const OPERANDS = 1u;

struct Arguments {
    first_workgroup: u32,
    // The groups of all rows.
    count: u32,
    groups: u32,
    // The length and the stride of a row.
    length: u32,
    stride: u32,
    @align(16) keys: SortKeys,
}

fn load_source_u64(at: u32) -> vec2u { return vec2u(source[at * 2u], source[at * 2u + 1u]); }

// The entry of a group's element. Past the end of the row, it is the group's first element again.
fn member(start: u32, first: u32, wanted: u32) -> Entry {
    let index = select(first, wanted, wanted < params.args.length);
    return entry_of(load_source_u64(start + index * params.args.stride), index);
}

fn earlier(a: Entry, b: Entry) -> Entry {
    return entry_select(a, b, precedes(b, a));
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let number = params.args.first_workgroup * WORKGROUP_SIZE + thread_number(group, thread);
    if number >= params.args.count {
        return;
    }
    let groups = params.args.groups;
    let row = divide(number, groups);
    let start = locate(row, 0u, 0u).x;
    let first = number - row * groups;
    var best = LAST_ENTRY;
    // The loop takes four elements at a time, so that their loads overlap.
    for (var index = first; index < params.args.length; index += 4u * groups) {
        let two = earlier(member(start, first, index), member(start, first, index + groups));
        let more = earlier(member(start, first, index + 2u * groups), member(start, first, index + 3u * groups));
        best = earlier(best, earlier(two, more));
    }
    bests[number] = best;
}
