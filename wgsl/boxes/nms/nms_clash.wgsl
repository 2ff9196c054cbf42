// Finds what would suppress each box of a block. The box has a thread for each word of its mask, which tries 32 earlier
// boxes of the block, and further threads that take turns at the boxes kept so far. Those can be too many for one
// dispatch, so each dispatch takes a range of them, and the first also writes the masks.

@group(0) @binding(1) var<storage, read> candidates: array<Candidate>;
@group(0) @binding(2) var<storage, read_write> state: array<atomic<u32>>;
@group(0) @binding(3) var<storage, read_write> masks: array<u32>;

const OPERANDS = 0u;

struct Arguments {
    // All the candidates.
    count: u32,
    // The first of this block.
    start: u32,
    most_kept: u32,
    kept_from: u32,
    kept_to: u32,
    // For the kept boxes.
    threads_per_box: u32,
    // In the precision of the boxes.
    threshold_low: u32,
    threshold_high: u32,
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let args = params.args;
    let number = thread_number(group, thread);
    let member = number % BLOCK;
    let task = number / BLOCK;
    let kept = atomicLoad(&state[KEPT]);
    let is_spare = (args.start + member >= args.count) | (task >= BLOCK_WORDS + args.threads_per_box);
    if is_spare | (kept >= args.most_kept) {
        return;
    }
    let candidate = candidates[args.start + member];
    let in_block = task < BLOCK_WORDS;
    if (candidate.index == LEFT_OUT) | (in_block & (args.kept_from != 0u)) {
        return;
    }
    let first = select(args.kept_from + task - BLOCK_WORDS, args.start + task * 32u, in_block);
    let end = select(min(kept, args.kept_to), args.start + min(task * 32u + 32u, member), in_block);
    let threshold = number_from_words(vec2u(args.threshold_low, args.threshold_high));
    var clashes = 0u;
    for (var place = first; place < end; place += select(args.threads_per_box, 1u, in_block)) {
        let rival = candidates[place];
        if all(rival.label == candidate.label) && number_below(threshold, box_overlap(rival.box, candidate.box)) {
            clashes |= 1u << (place % 32u);
            if !in_block {
                break;
            }
        }
    }
    if in_block {
        masks[task * BLOCK + member] = clashes;
    } else if clashes != 0u {
        atomicOr(&state[member / 32u], 1u << (member % 32u));
    }
}
