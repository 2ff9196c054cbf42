// What the probes of `src/shader/probes.rs` share. That file writes `main`.

@group(0) @binding(1) var<storage, read_write> digests: array<atomic<u32>>;

const OPERANDS = 0u;

struct Arguments {
    // Each operand has a word for each of several kinds.
    operands: array<vec4u, PROBE_OPERANDS>,
}

fn x_of(pair: u32) -> vec4u { return params.args.operands[pair % PROBE_OPERANDS]; }
fn y_of(pair: u32) -> vec4u { return params.args.operands[pair / PROBE_OPERANDS]; }

fn scramble_round(word: u32) -> u32 {
    return (word ^ (word >> 15u)) * 0x85ebca6bu;
}

// A result's term of a digest. Every bit of it depends on the result's sign, so that two wrong signs do not cancel.
fn scramble(result: u32, number: u32) -> u32 {
    let mixed = scramble_round(result) + number;
    return scramble_round((mixed << 16u) | (mixed >> 16u));
}
