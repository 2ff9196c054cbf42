// What the kernels of a scan share. `src/kernels/scan.rs` says how they follow each other.
//
// A file of `accumulators` declares the following. A term or a result is a value of one or two words.
//
// - `Running`, a thread's state, with `running_start`, `running_take` and `running_result`.
// - `Stored`, its form in memory, with `running_stored` and `running_from`.
// - `stored_start`, for no terms, and `stored_merge`, which takes the earlier terms first.

// What some neighbouring terms come to. In a scatter, only the last run of equal indices counts.
struct Partial {
    index: vec2u,
    stored: Stored,
}

// The index in a partial result that has no terms, and in any that is not a scatter's.
const NO_INDEX = vec2u(0xffffffffu);

// The indices are sorted. So if both end in the same one, the later terms all belong to the run of the earlier.
fn partial_merge(earlier: Partial, later: Partial) -> Partial {
    if any(earlier.index != later.index) {
        return later;
    }
    return Partial(later.index, stored_merge(earlier.stored, later.stored));
}
