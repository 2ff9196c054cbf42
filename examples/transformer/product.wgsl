// A batch of matrix products, y[i] = a[i] b[i]. A workgroup computes one square tile of y, and shares the tiles of a and
// b that this needs through workgroup memory.

const TILE = 16u;

struct Layout {
    // The rows of a, its columns, and the columns of b.
    sizes: vec3u,
    // From one matrix to the next, one row to the next, and one column to the next.
    a_strides: vec3u,
    b_strides: vec3u,
}

@group(0) @binding(0) var<storage, read> a: array<f32>;
@group(0) @binding(1) var<storage, read> b: array<f32>;
@group(0) @binding(2) var<storage, read_write> y: array<f32>;
@group(0) @binding(3) var<uniform> shape: Layout;

var<workgroup> a_tile: array<f32, TILE * TILE>;
var<workgroup> b_tile: array<f32, TILE * TILE>;

@compute @workgroup_size(TILE, TILE)
fn product(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_id) local: vec3u) {
    let rows = shape.sizes.x;
    let terms = shape.sizes.y;
    let columns = shape.sizes.z;
    var sum = 0.0;
    for (var first = 0u; first < terms; first += TILE) {
        // Threads past an edge load zeros, and go on, as all must reach the barriers.
        let place = local.y * TILE + local.x;
        a_tile[place] = 0.0;
        b_tile[place] = 0.0;
        if id.y < rows && first + local.x < terms {
            a_tile[place] = a[dot(vec3u(id.z, id.y, first + local.x), shape.a_strides)];
        }
        if first + local.y < terms && id.x < columns {
            b_tile[place] = b[dot(vec3u(id.z, first + local.y, id.x), shape.b_strides)];
        }
        workgroupBarrier();
        for (var term = 0u; term < TILE; term++) {
            sum += a_tile[local.y * TILE + term] * b_tile[term * TILE + local.x];
        }
        workgroupBarrier();
    }
    if id.y < rows && id.x < columns {
        y[(id.z * rows + id.y) * columns + id.x] = sum;
    }
}
