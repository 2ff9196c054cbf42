// Scores and overlaps as unsigned integers that sort as they do.

// NaN is lowest. No key is 0.
fn score_key(score: u32) -> u32 {
    return select(u32(f32_rank(score)) ^ SIGN, 1u, f32_is_nan(score));
}

// The score with this key, for keys of numbers.
fn key_score(key: u32) -> u32 {
    return i32_abs(key ^ SIGN) | (~key & SIGN);
}

// A match is (key, index). This has a key between those of NaN and minus infinity, and the index -1.
const NO_MATCH = vec2u(2u, 0xffffffffu);
