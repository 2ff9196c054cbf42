// The types that all accumulators share. Each other file here defines one kind of accumulator, and declares the
// following with its own name as a prefix:
//
// - `Running`, one thread's running state, with `start` and `take`. A term is a value of one or two words, and then its
//   inverted place. `MOST_THREAD_TERMS` in `src/shader/accumulator.rs` bounds the number that a thread may take.
//   A float sum takes several terms at once, in its own way.
// - `Accumulator`, the state for any number of terms, with `flush`, which makes one from a `Running`, and `merge`.
//   All zeros stand for no terms, and the order of merging never changes a result.
// - `give` and `collect`, which merge the accumulators of a row group's threads. See `merging.wgsl`.
// - `finalise`, which gives the result.

// The properties of a reduction's types and operation. A `Traits` is always a compile-time constant.
struct Traits {
    // Whether a value has two words.
    is_wide: bool,
    is_mean: bool,
    // Whether the terms are integers that can be negative.
    is_signed: bool,
    // The significant bits of the terms' type if that is a float, and otherwise 0.
    significant_bits: u32,
}
