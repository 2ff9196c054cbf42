// Random numbers. Philox4x32-10 is from Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as 1, 2, 3".

const PHILOX_FIRST_FACTOR = 0xd2511f53u;
const PHILOX_SECOND_FACTOR = 0xcd9e8d57u;
const PHILOX_KEY_STEP = vec2u(0x9e3779b9u, 0xbb67ae85u);

// The high word of a * factor + bias * (2^16 + 1). WGSL has no such multiplication, and these are most of Philox's
// time. The factor's halves must add up to less than 2^16, so that the middle terms cannot carry.
fn philox_high(a: u32, factor: u32, bias: u32) -> u32 {
    let low = (a & 0xffffu) * (factor & 0xffffu) + bias;
    let middle = (a >> 16u) * (factor & 0xffffu) + (a & 0xffffu) * (factor >> 16u) + (low >> 16u) + bias;
    return (a >> 16u) * (factor >> 16u) + (middle >> 16u);
}

fn philox_round(state: vec4u, key: vec2u) -> vec4u {
    let first = philox_high(state.x, PHILOX_FIRST_FACTOR, 0u);
    // The second factor's halves are too large, but not those of 2^32 less it. That product is rounded up.
    let second = state.z - philox_high(state.z, ~PHILOX_SECOND_FACTOR + 1u, 0xffffu);
    let lows = state.zx * vec2u(PHILOX_SECOND_FACTOR, PHILOX_FIRST_FACTOR);
    return vec4u(second ^ state.y ^ key.x, lows.x, first ^ state.w ^ key.y, lows.y);
}

fn philox_five_rounds(state: vec4u, key: vec2u, step: vec2u) -> vec4u {
    let two = philox_round(philox_round(state, key), key + step);
    return philox_round(philox_round(philox_round(two, key + 2u * step), key + 3u * step), key + 4u * step);
}

// The four words of which one is number `count`.
fn philox_block(count: vec2u, key: vec2u) -> vec4u {
    // WGSL refuses a constant product that wraps.
    let step = PHILOX_KEY_STEP + params.zero;
    let half_way = philox_five_rounds(vec4u(wide_right(count, 2u), 0u, 0u), key, step);
    return philox_five_rounds(half_way, key + 5u * step, step);
}

fn word_of(words: vec4u, number: u32) -> u32 {
    let pair = select(words.xy, words.zw, (number & 2u) != 0u);
    return select(pair.x, pair.y, (number & 1u) != 0u);
}

fn u64_random(count: vec2u, key: vec2u) -> u32 {
    return word_of(philox_block(count, key), count.x);
}

// The same for four counts, which are usually those of one block in order.
fn random_words(a: vec2u, b: vec2u, c: vec2u, d: vec2u, key: vec2u) -> vec4u {
    var lows = vec4u(a.x, b.x, c.x, d.x);
    var highs = vec4u(a.y, b.y, c.y, d.y);
    if all(lows == vec4u(a.x & ~3u) + vec4u(0u, 1u, 2u, 3u)) && all(highs == vec4u(a.y)) {
        return philox_block(a, key);
    }
    var words = vec4u();
    for (var done = 0u; done < 4u + params.loop_zero; done++) {
        words = vec4u(words.yzw, u64_random(vec2u(lows.x, highs.x), key));
        lows = lows.yzwx;
        highs = highs.yzwx;
    }
    return words;
}

fn u32_uniform(word: u32) -> u32 {
    return f32_abs(hardware_mul(hardware_from_integer(word >> 8u), (F32_BIAS - 24u) << 23u));
}

const F32_NORMAL_NEAR = array(
    vec4u(0x34a38618u, 0xb6ce187fu, 0x373ad308u, 0x399f272du),
    vec4u(0xbb1cdc80u, 0xbb36521fu, 0x3eb4d9fau, 0x3ff94d75u),
);
const F32_NORMAL_FAR = array(
    vec4u(0xb54d18f6u, 0xb7e20743u, 0x3941a5fbu, 0xb9c74da3u),
    vec4u(0xb8d9cc76u, 0x3b05d6a5u, 0xbba66a79u, 0x3c043965u),
    vec4u(0xbc30fa8cu, 0x3c5ac478u, 0x3fb55292u, 0x408034b6u),
);

// Goes on with Horner's rule through four more coefficients.
fn float_four_more(p: u32, v: u32, c: vec4u) -> u32 {
    return float_cubic(v, vec4u(float_horner(p, v, c.x), c.yzw));
}

// The z at which the normal distribution reaches (word + 1/2) / 2^32. One word gives one number, in any order.
//
// Let p be the share of both tails beyond z, x = 1 - p and w = -log(1 - x^2) = -log(p (2 - p)). Then |z| / x is smooth
// in w. It is a polynomial in w - 2 below 4, and from there up one in sqrt(w) - 3, each fitted within 2^-22.
fn u32_normal(word: u32) -> u32 {
    let tails = f32_from_u32(2u * (word ^ i32_shr(word, 31u)) + 1u) - (32u << 23u);
    let w = f32_abs(f32_log_of_octaves(f32_octaves(hardware_mul(tails, hardware_sub(F32_TWO, tails)))));
    let near = hardware_sub(w, F32_TWO);
    var ratio = float_four_more(float_cubic(near, F32_NORMAL_NEAR[0]), near, F32_NORMAL_NEAR[1]);
    if w >= F32_TWO + F32_HIDDEN {
        let far = hardware_sub(f32_sqrt_fast(w), F32_THREE);
        let start = float_four_more(float_cubic(far, F32_NORMAL_FAR[0]), far, F32_NORMAL_FAR[1]);
        ratio = float_four_more(start, far, F32_NORMAL_FAR[2]);
    }
    return f32_copysign(hardware_mul(ratio, hardware_sub(F32_ONE, tails)), ~word);
}
