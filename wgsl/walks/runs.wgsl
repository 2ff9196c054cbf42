// A run is one thread's share of a row: LANES neighbours that fill whole, aligned words of the output.

struct Run {
    // Where lane 0 lies in the row. It wraps below zero when the row starts inside the run.
    first: u32,
    // The lanes from `begin` up to `end` lie inside the row.
    begin: u32,
    end: u32,
}

fn run_in_row(number: u32, output_start: u32, row_length: u32) -> Run {
    let phase = output_start % LANES;
    let first = number * LANES - phase;
    return Run(first, select(0u, phase, number == 0u), u32(clamp(i32(row_length - first), 0, i32(LANES))));
}

fn run_is_whole(run: Run) -> bool {
    return run.end - run.begin == LANES;
}

fn lowest_bytes(count: u32) -> u32 {
    return ~u32_shl(~0u, u32(max(i32(count), 0)) * 8u);
}

// Word `word` of a run of `size`-byte elements, with the old bytes kept where the run is outside its row.
fn keep_outside(run: Run, size: u32, word: u32, old: u32, fresh: u32) -> u32 {
    let inside = lowest_bytes(run.end * size - word * 4u) & ~lowest_bytes(run.begin * size - word * 4u);
    return (fresh & inside) | (old & ~inside);
}
