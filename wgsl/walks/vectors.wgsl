// A vector is one thread's share of a row: VECTOR_WIDTH neighbours that fill whole, aligned words of the output.

// The numbers of the vectors that a thread does, one on each iteration of its loop. In a large tensor there are
// several, which share the work of finding their row and of measuring the scalars.
struct Iterations {
    first: u32,
    step: u32,
    end: u32,
}

// The iterations of the thread at `place` in stretch number `stretch` of a row, where `across` threads share a stretch.
fn iterations_in_row(stretch: u32, across: u32, place: u32, output_start: u32, row_length: u32) -> Iterations {
    let vectors = (output_start % VECTOR_WIDTH + row_length + (VECTOR_WIDTH - 1u)) / VECTOR_WIDTH;
    let each = across * params.args.iterations;
    return Iterations(stretch * each + place, across, min((stretch + 1u) * each, vectors));
}

struct Vector {
    // Where element 0 lies in the row. It wraps below zero when the row starts inside the vector.
    first: u32,
    // The elements from `begin` up to `end` lie inside the row.
    begin: u32,
    end: u32,
    is_whole: bool,
}

fn vector_in_row(number: u32, output_start: u32, row_length: u32) -> Vector {
    let phase = output_start % VECTOR_WIDTH;
    let first = number * VECTOR_WIDTH - phase;
    let is_whole = first < max(row_length, VECTOR_WIDTH - 1u) - (VECTOR_WIDTH - 1u);
    return Vector(first, select(0u, phase, number == 0u), min(row_length - first, VECTOR_WIDTH), is_whole);
}

fn lowest_bytes(count: u32) -> u32 {
    return ~u32_shl(~0u, u32(max(i32(count), 0)) * 8u);
}

// Word `word` of a vector of `size`-byte elements, with the old bytes kept where the vector is outside its row.
fn keep_outside(vector: Vector, size: u32, word: u32, old: u32, fresh: u32) -> u32 {
    let inside = lowest_bytes(vector.end * size - word * 4u) & ~lowest_bytes(vector.begin * size - word * 4u);
    return (fresh & inside) | (old & ~inside);
}
