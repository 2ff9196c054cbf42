// Adds the pixels that each first mask shares with each second one to `counts`. A thread takes four masks of each set
// of one image, and every `slices`th group of their words.
//
// Each set has one more mask, which is full and has no memory. So the last row and column count the masks' own areas.

// The two sets of masks, as `pack` writes them.
@group(0) @binding(1) var<storage, read> first: array<PackedGroup>;
@group(0) @binding(2) var<storage, read> second: array<PackedGroup>;
// The counts have the shape [images, rows + 1, columns + 1].
@group(0) @binding(3) var<storage, read_write> counts: array<atomic<u32>>;

const OPERANDS = 0u;

struct Arguments {
    first_workgroup: u32,
    end_workgroup: u32,
    images: u32,
    rows: u32,
    columns: u32,
    // The groups of four words in a mask.
    groups: u32,
    slices: u32,
}

struct PackedGroup {
    words: vec4u,
}

fn shared_pixels(a: vec4u, b: vec4u) -> u32 {
    let ones = countOneBits(a & b);
    return ones.x + ones.y + ones.z + ones.w;
}

fn shared_with_four(a: vec4u, four: array<vec4u, 4>) -> vec4u {
    return vec4u(
        shared_pixels(a, four[0]), shared_pixels(a, four[1]), shared_pixels(a, four[2]), shared_pixels(a, four[3]),
    );
}

fn add_count(image: u32, row: u32, column: u32, count: u32) {
    if (count != 0u) & (row <= params.args.rows) & (column <= params.args.columns) {
        atomicAdd(&counts[(image * (params.args.rows + 1u) + row) * (params.args.columns + 1u) + column], count);
    }
}

fn add_counts(image: u32, row: u32, columns: vec4u, four: vec4u) {
    add_count(image, row, columns.x, four.x);
    add_count(image, row, columns.y, four.y);
    add_count(image, row, columns.z, four.z);
    add_count(image, row, columns.w, four.w);
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let args = params.args;
    let number = args.first_workgroup * WORKGROUP_SIZE + thread_number(group, thread);
    let down = args.rows / 4u + 1u;
    let across = args.columns / 4u + 1u;
    let line = divide(number, across);
    let plane = divide(line, down);
    let slice = divide(plane, args.images);
    let image = plane - slice * args.images;
    if (slice >= args.slices) | (number >= args.end_workgroup * WORKGROUP_SIZE) {
        return;
    }
    // A thread's masks lie apart, so that neighbouring threads read neighbouring ones.
    let rows = line - plane * down + vec4u(0u, 1u, 2u, 3u) * down;
    let columns = number - line * across + vec4u(0u, 1u, 2u, 3u) * across;
    let full_rows = select(vec4u(), vec4u(~0u), rows >= vec4u(args.rows));
    let full_columns = select(vec4u(), vec4u(~0u), columns >= vec4u(args.columns));
    var totals = array<vec4u, 4>();
    for (var words = slice; words < args.groups; words += args.slices) {
        let a = (words * args.images + image) * args.rows + min(rows, vec4u(args.rows - 1u));
        let b = (words * args.images + image) * args.columns + min(columns, vec4u(args.columns - 1u));
        let four = array(
            second[b.x].words | full_columns.xxxx, second[b.y].words | full_columns.yyyy,
            second[b.z].words | full_columns.zzzz, second[b.w].words | full_columns.wwww,
        );
        totals[0] += shared_with_four(first[a.x].words | full_rows.xxxx, four);
        totals[1] += shared_with_four(first[a.y].words | full_rows.yyyy, four);
        totals[2] += shared_with_four(first[a.z].words | full_rows.zzzz, four);
        totals[3] += shared_with_four(first[a.w].words | full_rows.wwww, four);
    }
    add_counts(image, rows.x, columns, totals[0]);
    add_counts(image, rows.y, columns, totals[1]);
    add_counts(image, rows.z, columns, totals[2]);
    add_counts(image, rows.w, columns, totals[3]);
}
