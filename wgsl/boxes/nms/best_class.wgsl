// Each box's highest score, the first class that has it, and the key that NMS sorts the box by.

@group(0) @binding(1) var<storage, read> scores: array<u32>;
@group(0) @binding(2) var<storage, read_write> best_scores: array<u32>;
@group(0) @binding(3) var<storage, read_write> best_classes: array<vec2u>;
// Lowest for the best score, and LEFT_OUT for a score that is too low.
@group(0) @binding(4) var<storage, read_write> keys: array<u32>;

const OPERANDS = 1u;

struct Arguments {
    // The boxes of this dispatch, and the first of them.
    count: u32,
    start: u32,
    classes: u32,
    class_stride: u32,
    // NaN lets every score pass.
    least_score: u32,
}

fn load_scores_f32(at: u32) -> u32 { return scores[at]; }

// An unsigned integer that sorts as the score does. NaN is lowest, and no key is 0.
fn score_key(score: u32) -> u32 {
    return select(u32(f32_rank(score)) ^ SIGN, 1u, f32_is_nan(score));
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let number = thread_number(group, thread);
    if number >= params.args.count {
        return;
    }
    let row = locate(number, 0u, 0u).x;
    var best = F32_NAN;
    var best_class = 0u;
    for (var label = 0u; label < params.args.classes; label++) {
        let score = load_scores_f32(row + label * params.args.class_stride);
        if score_key(score) > score_key(best) {
            best = score;
            best_class = label;
        }
    }
    let index = params.args.start + number;
    best_scores[index] = best;
    best_classes[index] = vec2u(best_class, 0u);
    keys[index] = select(~score_key(best), LEFT_OUT, score_key(best) < score_key(params.args.least_score));
}
