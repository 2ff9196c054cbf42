// The types that all accumulators share. Each other file here defines one kind of accumulator, and declares the
// following with its own name as a prefix:
//
// - `Running`, one thread's running state, with `start` and `take_four`. `MOST_THREAD_TERMS` in
//   `src/shader/accumulator.rs` bounds the number of terms that it may take.
// - `Accumulator`, the state for any number of terms, with `flush`, which makes one from a `Running`, and `merge`.
//   All zeros stand for no terms, and merging gives the same bits in any order.
// - `finalise`, which gives the result in one or two words.

// A term is a value of one or two words, and then its inverted place. A term of all zeros changes no accumulator.
struct FourTerms {
    a: vec3u,
    b: vec3u,
    c: vec3u,
    d: vec3u,
}

// The properties of a reduction's types and operation. A `Traits` is always a compile-time constant.
struct Traits {
    // Whether a value has two words.
    is_wide: bool,
    // Whether the result is a float of 16 bits.
    is_half: bool,
    is_mean: bool,
    // Whether the terms are integers that can be negative.
    is_signed: bool,
}
