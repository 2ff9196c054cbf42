// Generated: add (u32, u32) -> u32, flat 1D grid

const OPERANDS = 3u;

const VECTOR_WIDTH = 4u;

const SCALAR_VEC4S = 1u;

@group(0) @binding(1) var<storage, read_write> buffer0: array<vec4u>;

@group(0) @binding(2) var<storage, read> buffer1: array<vec4u>;

fn buffer1_unit(index: u32) -> vec4u { return buffer1[min(index, arrayLength(&buffer1) - 1u)]; }

@group(0) @binding(3) var<storage, read> buffer2: array<vec4u>;

fn buffer2_unit(index: u32) -> vec4u { return buffer2[min(index, arrayLength(&buffer2) - 1u)]; }

@compute @workgroup_size(WORKGROUP_SIZE)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let starts0 = params.starts[0];
    let iterations = iterations_in_row(group_number(group), WORKGROUP_SIZE, thread, starts0.x % VECTOR_WIDTH, params.args.count);
    let number = iterations.first;
    if number >= iterations.end { return; }
    let vector = vector_in_row(number, starts0.x % VECTOR_WIDTH, params.args.count);
    let at0 = starts0[0] + vector.first;
    let at1 = starts0[1] + vector.first;
    let at2 = starts0[2] + vector.first;
    // Load.
    let part1_0 = buffer1_unit(at1 / 4u + 0u);
    let part2_0 = buffer2_unit(at2 / 4u + 0u);
    // Compute.
    let fast0 = part1_0.x;
    let fast1 = part1_0.y;
    let fast2 = part1_0.z;
    let fast3 = part1_0.w;
    let fast4 = part2_0.x;
    let fast5 = part2_0.y;
    let fast6 = part2_0.z;
    let fast7 = part2_0.w;
    let fast8 = u32_add(fast0, fast4);
    let fast9 = u32_add(fast1, fast5);
    let fast10 = u32_add(fast2, fast6);
    let fast11 = u32_add(fast3, fast7);
    // Finish.
    let result0_0 = vec4u(fast8, fast9, fast10, fast11);
    if vector.is_whole {
        buffer0[i32_shr(at0, 2u) + 0u] = result0_0;
    }
    else {
        if meets_row(vector, 4u, 0u, 4u) {
            let old = buffer0[i32_shr(at0, 2u) + 0u];
            buffer0[i32_shr(at0, 2u) + 0u] = vec4u(
                keep_outside(vector, 4u, 0u, old.x, result0_0.x),
                keep_outside(vector, 4u, 1u, old.y, result0_0.y),
                keep_outside(vector, 4u, 2u, old.z, result0_0.z),
                keep_outside(vector, 4u, 3u, old.w, result0_0.w),
            );
        }
    }
}

struct Arguments {
    // The number of elements.
    count: u32,
    // The most vectors that a thread does.
    iterations: u32,
    // The expression's scalars, in two words each.
    scalars: array<vec4u, SCALAR_VEC4S>,
}

const WORKGROUP_SIZE = 256u;

const MOST_AXES = 17u;

// Each row of the tables below has a word for each operand, and then one more, in this many vec4u.
const OPERAND_VEC4S = OPERANDS / 4u + 1u;

struct Params {
    args: Arguments,
    // Always 0, which no compiler can know. See `seal` and `divide`.
    @align(16) zero: u32,
    // The number of axes in use.
    rank: u32,
    // The number of workgroups along the grid's x axis.
    grid_width: u32,
    // Another 0, which hides a loop's count so that it is not unrolled. Mesa may compile a kernel again for the value
    // of a uniform that bounds a loop. If that were `zero`, every seal would go with it.
    loop_zero: u32,
    // The bits of three f32 that no compiler can know either. Made from `zero`, the last two would show their signs,
    // and fast math moves a negation to where it changes the sign of a zero.
    one: u32,
    minus_one: u32,
    minus_zero: u32,
    // Where each operand's first element lies in its binding.
    starts: array<vec4u, OPERAND_VEC4S>,
    // For each axis, each operand's stride, and then the extent.
    axes: array<vec4u, MOST_AXES * OPERAND_VEC4S>,
}

@group(0) @binding(0) var<uniform> params: Params;

fn u32_add(a: u32, b: u32) -> u32 { return a + b; }

// Backends leave a shift past the width undefined, and GL a division by zero.
fn u32_shl(a: u32, count: u32) -> u32 { return select(0u, a << (count & 31u), count < 32u); }

fn i32_shr(a: u32, count: u32) -> u32 { return u32(i32(a) >> min(count, 31u)); }

// A 1D grid is folded over a second axis when it passes the device's limit.
fn group_number(group: vec3u) -> u32 {
    return group.y * params.grid_width + group.x;
}

// The numbers of the vectors that a thread does, one on each iteration of its loop. In a large tensor there are
// several, which share the work of finding their row and of measuring the scalars.
struct Iterations {
    first: u32,
    step: u32,
    end: u32,
}

fn count_vectors(phase: u32, row_length: u32) -> u32 {
    return (phase + row_length + (VECTOR_WIDTH - 1u)) / VECTOR_WIDTH;
}

// The iterations of the thread at `place` in stretch number `stretch` of a row, where `across` threads share a stretch.
fn iterations_in_row(stretch: u32, across: u32, place: u32, phase: u32, row_length: u32) -> Iterations {
    let each = across * params.args.iterations;
    return Iterations(stretch * each + place, across, min((stretch + 1u) * each, count_vectors(phase, row_length)));
}

struct Vector {
    // Where element 0 lies in the row. It wraps below zero when the row starts inside the vector.
    first: u32,
    // The elements from `begin` up to `end` lie inside the row.
    begin: u32,
    end: u32,
    is_whole: bool,
}

fn vector_in_row(number: u32, phase: u32, row_length: u32) -> Vector {
    let first = number * VECTOR_WIDTH - phase;
    let is_whole = first < max(row_length, VECTOR_WIDTH - 1u) - (VECTOR_WIDTH - 1u);
    return Vector(first, select(0u, phase, number == 0u), min(row_length - first, VECTOR_WIDTH), is_whole);
}

fn lowest_bytes(count: u32) -> u32 {
    return ~u32_shl(~0u, u32(max(i32(count), 0)) * 8u);
}

// Whether any of a vector's words from `first` up to `end` has bytes inside its row, where an element has `size` bytes.
fn meets_row(vector: Vector, size: u32, first: u32, end: u32) -> bool {
    return (first * 4u < vector.end * size) & (end * 4u > vector.begin * size);
}

// Word `word` of a vector of `size`-byte elements, with the old bytes kept where the vector is outside its row.
fn keep_outside(vector: Vector, size: u32, word: u32, old: u32, fresh: u32) -> u32 {
    let inside = lowest_bytes(vector.end * size - word * 4u) & ~lowest_bytes(vector.begin * size - word * 4u);
    return (fresh & inside) | (old & ~inside);
}
