// What a reduction does with its terms. Each other file here is one way, and declares these under its own name:
//
// - `Running`, what one thread knows of its terms, with `start` and `take_four`. `MOST_THREAD_TERMS` in
//   `src/shader/tally.rs` bounds their number.
// - `Tally`, what is known of any number of terms, with `settle` and `merge`. All zeros stand for no terms, and merging
//   gives the same bits in any order.
// - `conclude`, which gives the result in one or two words.

// A term is a value of one or two words, and then its inverted place. All zeros change no tally.
struct FourTerms {
    a: vec3u,
    b: vec3u,
    c: vec3u,
    d: vec3u,
}

// Always a constant.
struct Traits {
    // Whether a value has two words.
    is_wide: bool,
    // Whether the result is a float of 16 bits.
    is_half: bool,
    is_mean: bool,
    // Whether the terms are integers that can be negative.
    is_signed: bool,
}
