// A vector is one thread's share of a row: VECTOR_WIDTH neighbours that fill whole, aligned words of the output.
// A row's `phase` is how far into its first vector it starts. Where short axes are unrolled, an element here stands for
// all their indices, as a pixel does for its channels.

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
