// Counts the entries of each tile that have each digit. See `radix.wgsl`. The lists of the bands must be zero.

@group(0) @binding(1) var<storage, read> source: array<u32>;
@group(0) @binding(2) var<storage, read> given: array<Entry>;
@group(0) @binding(3) var<storage, read_write> counts: array<atomic<u32>>;

const OPERANDS = 1u;

struct Arguments {
    first_workgroup: u32,
    end_workgroup: u32,
    @align(16) sizes: RadixSizes,
    @align(16) keys: SortKeys,
}

fn load_source_u64(at: u32) -> vec2u { return vec2u(source[at * 2u], source[at * 2u + 1u]); }

var<workgroup> own_counts: array<atomic<u32>, WORKGROUP_SIZE>;

fn count_entry(entry: Entry, is_inside: bool) {
    atomicAdd(&own_counts[radix_digit(entry)], u32(is_inside));
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let number = params.args.first_workgroup + group_number(group);
    if number >= params.args.end_workgroup {
        return;
    }
    let tile = radix_tile(number);
    atomicExchange(&own_counts[thread], 0u);
    workgroupBarrier();
    // The loop takes four entries at a time, so that their loads overlap.
    for (var first = tile.begin + thread; first < tile.end; first += 4u * WORKGROUP_SIZE) {
        let at = first + vec4u(0u, 1u, 2u, 3u) * WORKGROUP_SIZE;
        let two = Two(radix_entry(tile, at.x), radix_entry(tile, at.y));
        let more = Two(radix_entry(tile, at.z), radix_entry(tile, at.w));
        count_entry(two.first, true);
        count_entry(two.second, at.y < tile.end);
        count_entry(more.first, at.z < tile.end);
        count_entry(more.second, at.w < tile.end);
    }
    workgroupBarrier();
    let count = atomicLoad(&own_counts[thread]);
    atomicStore(&counts[tile_list(tile.row, tile.number) + thread], count);
    atomicAdd(&counts[band_list(tile.row, tile.number / RADIX_BAND) + thread], count);
}
