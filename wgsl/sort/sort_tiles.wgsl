// Cuts each row's candidates into lists of at most a tile, sorts them in workgroup memory, and keeps the first entries
// of each. Short rows share a tile.
//
// The candidates are all of a row's elements, or those that `given` leads to: each entry's own element, or that
// element's whole group.

@group(0) @binding(1) var<storage, read> source: array<u32>;
@group(0) @binding(2) var<storage, read> given: array<Entry>;
@group(0) @binding(3) var<storage, read_write> sorted: array<Entry>;

const OPERANDS = 1u;

struct Arguments {
    first_workgroup: u32,
    rows: u32,
    // How many each row has of candidates, of lists, and of entries in `given` and in `sorted`.
    candidates: u32,
    lists: u32,
    given_length: u32,
    sorted_length: u32,
    // A list has 2^width_bits cells, at least four, and keeps `kept` entries.
    width_bits: u32,
    kept: u32,
    // The groups of a row, as in `sort_bests`; or 0 if an entry leads only to its own element.
    groups: u32,
    // The length and the stride of a row.
    length: u32,
    stride: u32,
    @align(16) keys: SortKeys,
}

fn load_source_u64(at: u32) -> vec2u { return vec2u(source[at * 2u], source[at * 2u + 1u]); }

struct Cell {
    row: u32,
    list: u32,
    // The cell's place within the list.
    place: u32,
}

fn cell_at(tile: u32, cell: u32) -> Cell {
    let list = (tile << (SORT_TILE_BITS - params.args.width_bits)) + (cell >> params.args.width_bits);
    let row = divide(list, params.args.lists);
    return Cell(row, list - row * params.args.lists, cell & ((1u << params.args.width_bits) - 1u));
}

// The index of a row's candidate. It may lie past the end, as groups differ in size.
fn candidate_index(row: u32, candidate: u32) -> u32 {
    if params.args.given_length == 0u {
        return candidate;
    }
    let member = divide(candidate, params.args.given_length);
    let index = entry_index(given[(row - member) * params.args.given_length + candidate]);
    if params.args.groups == 0u {
        return index;
    }
    return index + (member - divide(index, params.args.groups)) * params.args.groups;
}

// Where a cell's element lies, and its index; or no index, for padding.
fn find(tile: u32, number: u32) -> vec2u {
    let cell = cell_at(tile, number);
    let candidate = (cell.list << params.args.width_bits) + cell.place;
    if cell.row < params.args.rows && candidate < params.args.candidates {
        let index = candidate_index(cell.row, candidate);
        if index < params.args.length {
            return vec2u(locate(cell.row, 0u, 0u).x + index * params.args.stride, index);
        }
    }
    return vec2u(0u, ~0u);
}

fn fetch(found: vec2u) -> Entry {
    return entry_select(entry_of(load_source_u64(found.x), found.y), LAST_ENTRY, found.y == ~0u);
}

// Fills a thread's four cells, in order. A list's threads take interleaved candidates, so that their loads coalesce.
fn fill_cells(tile: u32, thread: u32) {
    let threads_in_list = 1u << (params.args.width_bits - 2u);
    let place = thread & (threads_in_list - 1u);
    let cells = 4u * (thread - place) + place + vec4u(0u, 1u, 2u, 3u) * threads_in_list;
    let found = array(find(tile, cells.x), find(tile, cells.y), find(tile, cells.z), find(tile, cells.w));
    let left = in_order(fetch(found[0]), fetch(found[1]));
    fill_own_cells(thread, left, in_order(fetch(found[2]), fetch(found[3])));
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let tile = params.args.first_workgroup + group_number(group);
    fill_cells(tile, thread);
    sort_cells(thread, 1u << params.args.width_bits);
    for (var number = thread; number < SORT_TILE; number += WORKGROUP_SIZE) {
        let cell = cell_at(tile, number);
        let place = cell.list * params.args.kept + cell.place;
        if cell.row < params.args.rows && cell.place < params.args.kept && place < params.args.sorted_length {
            sorted[cell.row * params.args.sorted_length + place] = sort_tile[number];
        }
    }
}
