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

@compute @workgroup_size(WORKGROUP_SIZE)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let number = params.args.first_workgroup + group_number(group);
    if number >= params.args.end_workgroup {
        return;
    }
    let tile = radix_tile(number);
    atomicExchange(&own_counts[thread], 0u);
    workgroupBarrier();
    for (var first = tile.begin + thread; first < tile.end; first += 4u * WORKGROUP_SIZE) {
        let digits = radix_digits(four_entries(tile, first + FOUR_ROUNDS));
        let ones = vec4u(first + FOUR_ROUNDS < vec4u(tile.end));
        atomicAdd(&own_counts[digits.x], ones.x);
        atomicAdd(&own_counts[digits.y], ones.y);
        atomicAdd(&own_counts[digits.z], ones.z);
        atomicAdd(&own_counts[digits.w], ones.w);
    }
    workgroupBarrier();
    let count = atomicLoad(&own_counts[thread]);
    atomicStore(&counts[tile_list(tile.row, tile.number) + thread], count);
    atomicAdd(&counts[band_list(tile.row, tile.number / RADIX_BAND) + thread], count);
}
