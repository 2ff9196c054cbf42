// Tries one assumption about the GPU's own arithmetic on pairs of operands, for `Gpu::check`.
// `src/api/check/arithmetic.rs` has the operands and the right answers.

@group(0) @binding(1) var<storage, read_write> answers: array<u32>;
@group(0) @binding(2) var<storage, read> pairs: array<vec2u>;

const OPERANDS = 2u;

struct Arguments {
    count: u32,
    // One of the constants that start with CHECK.
    assumption: u32,
}

// Returns `positive`, if each hardware function treats `zero` as a zero. The signs of zeros are ignored.
fn check_zero(zero: u32, positive: u32) -> u32 {
    let zeros = hardware_mul(zero, positive) | hardware_min(zero, positive) | hardware_from_integer(zero & ~SIGN);
    return hardware_max(zero, hardware_add(zero, positive)) ^ (zeros & ~SIGN) ^ hardware_to_integer(zero);
}

fn answer(a: u32, b: u32) -> u32 {
    switch params.args.assumption {
        case CHECK_ADD: { return hardware_add(a, b); }
        case CHECK_SUB: { return hardware_sub(a, b); }
        case CHECK_MUL: { return hardware_mul(a, b); }
        case CHECK_UNFUSED: { return hardware_add(hardware_mul(a, a), b); }
        case CHECK_IN_ORDER: { return hardware_sub(hardware_add(a, b), a); }
        case CHECK_POSITIVE_ADD: { return hardware_sub(hardware_positive_horner(f32_abs(a), F32_ONE, b), f32_abs(a)); }
        case CHECK_DIGITS: { return hardware_digits(a, b, digit_rounders()).z; }
        case CHECK_ADD_PRODUCT: { return hardware_add_product(a, b, b); }
        case CHECK_SUB_PRODUCT: { return hardware_sub_product(a, b, b); }
        case CHECK_MAX: { return hardware_max(a, b); }
        case CHECK_MIN: { return hardware_min(a, b); }
        case CHECK_FROM_INTEGER: { return hardware_from_integer(a); }
        case CHECK_TO_INTEGER: { return hardware_to_integer(a); }
        case CHECK_TO_SMALL_INTEGER: { return hardware_to_small_integer(a); }
        case CHECK_QUOTIENT: { return hardware_quotient(a, b); }
        case CHECK_ROOT: { return hardware_root(a); }
        case CHECK_TIE: { return f32_div(a, b); }
        case CHECK_DIVIDE: { return divide(a, b); }
        case CHECK_DIVIDE_EACH: { return divide_each(vec4u(0u, 1u, 2u, a), b).w; }
        case CHECK_KNOWN_RANGE: { return u32_fmod((a * a) >> 16u, 3u); }
        case CHECK_KNOWN_DIVIDEND: { return divide(0xfffffff1u, b); }
        case CHECK_ZERO: { return check_zero(a, b); }
        default: { return 0u; }
    }
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let number = thread_number(group, thread);
    if number < params.args.count {
        let at = locate(number, 0u, 0u);
        let pair = pairs[at.y];
        answers[at.x] = answer(pair.x, pair.y);
    }
}
