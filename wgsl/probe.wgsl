// Tries one assumption about the GPU's own arithmetic on pairs of operands, for `Gpu::check`.
// The numbers are places in `ASSUMPTIONS`, in `src/check/arithmetic.rs`, which has the right answers.

// Gives back the positive number, if each function takes a zero for a zero. The signs of zeros are left out.
fn probe_zero(zero: u32, positive: u32) -> u32 {
    let singles = hardware_mul(zero, positive) | hardware_min(zero, positive) | hardware_widen(zero).y |
        hardware_from_integer(zero & ~SIGN);
    let halves = hardware_narrow(vec2u(zero));
    let kept = hardware_max(zero, hardware_add(zero, positive));
    return kept ^ ((singles & ~SIGN) | (halves & ~PAIR_SIGNS));
}

fn probe(a: u32, b: u32) -> u32 {
    switch params.assumption {
        case 0u: { return hardware_add(a, b); }
        case 1u: { return hardware_sub(a, b); }
        case 2u: { return hardware_mul(a, b); }
        case 3u: { return hardware_add(hardware_mul(a, a), b); }
        case 4u: { return hardware_sub(hardware_add(a, b), a); }
        case 5u: { return hardware_max(a, b); }
        case 6u: { return hardware_min(a, b); }
        case 7u: { return hardware_from_integer(a); }
        case 8u: { return hardware_widen(a)[b]; }
        case 9u: { return hardware_narrow(vec2u(a, b)); }
        case 10u: { return hardware_quotient(a, b); }
        case 11u: { return hardware_root(a); }
        case 12u: { return f32_div(a, b); }
        case 13u: { return divide(a, b); }
        case 14u: { return divide_each(vec4u(0u, 1u, 2u, a), b).w; }
        case 15u: { return u32_fmod((a * a) >> 16u, 3u); }
        case 16u: { return divide(0xfffffff1u, b); }
        default: { return probe_zero(a, b); }
    }
}

fn kernel(group: vec3u, thread: u32) {
    let number = thread_number(group, thread);
    if number < params.count {
        let at = locate(number, 0u, 0u);
        let pair = load_pairs(at.y);
        store_answers(at.x, probe(pair.x, pair.y));
    }
}
