// One workgroup makes the greedy choice within a block, 32 boxes at a time, and moves the survivors to the
// end of the kept boxes at the front of `candidates`.

@group(0) @binding(1) var<storage, read_write> candidates: array<Candidate>;
@group(0) @binding(2) var<storage, read_write> state: array<atomic<u32>>;
@group(0) @binding(3) var<storage, read> masks: array<u32>;

const OPERANDS = 0u;

struct Arguments {
    // All the candidates.
    count: u32,
    // The first of this block.
    start: u32,
    most_kept: u32,
}

var<workgroup> dropped: array<atomic<u32>, BLOCK_WORDS>;
var<workgroup> survivors: array<u32, BLOCK_WORDS>;
// For each box, the earlier boxes of its own word that would suppress it.
var<workgroup> near_clashes: array<u32, BLOCK>;

fn drop_box(member: u32) {
    atomicOr(&dropped[member / 32u], 1u << (member % 32u));
}

fn settle_word(word: u32) -> u32 {
    let open = ~atomicLoad(&dropped[word]);
    var chosen = 0u;
    for (var bit = 0u; bit < 32u; bit++) {
        chosen |= select(0u, open & (1u << bit), (near_clashes[word * 32u + bit] & chosen) == 0u);
    }
    return chosen;
}

fn survivors_before(member: u32) -> u32 {
    var total = countOneBits(survivors[member / 32u] & ((1u << (member % 32u)) - 1u));
    for (var word = 0u; word < member / 32u; word++) {
        total += countOneBits(survivors[word]);
    }
    return total;
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let kept = atomicLoad(&state[KEPT]);
    if thread < BLOCK_WORDS {
        // Samsung's Xclipse gets an `atomicStore` to workgroup memory wrong.
        atomicExchange(&dropped[thread], atomicExchange(&state[thread], 0u));
    }
    workgroupBarrier();
    for (var member = thread; member < BLOCK; member += WORKGROUP_SIZE) {
        let place = params.args.start + member;
        if kept >= params.args.most_kept || place >= params.args.count || candidates[place].index == LEFT_OUT {
            drop_box(member);
        }
        near_clashes[member] = masks[member / 32u * BLOCK + member];
    }
    workgroupBarrier();

    let words = (min(params.args.count - params.args.start, BLOCK) + 31u) / 32u;
    let members = thread + vec4u(0u, 1u, 2u, 3u) * WORKGROUP_SIZE;
    for (var word = 0u; word < words; word++) {
        // Loaded first, to arrive while one thread settles the word.
        let at = word * BLOCK + members;
        let clashes = vec4u(masks[at.x], masks[at.y], masks[at.z], masks[at.w]);
        if thread == 0u {
            survivors[word] = settle_word(word);
        }
        workgroupBarrier();
        let hit = (clashes & vec4u(survivors[word])) != vec4u();
        if hit.x { drop_box(members.x); }
        if hit.y { drop_box(members.y); }
        if hit.z { drop_box(members.z); }
        if hit.w { drop_box(members.w); }
        workgroupBarrier();
    }

    // A survivor never moves up, so each round overwrites only boxes that it or an earlier round has read.
    for (var round_start = 0u; round_start < words * 32u; round_start += WORKGROUP_SIZE) {
        let member = round_start + thread;
        let candidate = candidates[min(params.args.start + member, params.args.count - 1u)];
        storageBarrier();
        if member < words * 32u {
            let place = kept + survivors_before(member);
            let survives = (survivors[member / 32u] >> (member % 32u)) & 1u;
            if survives != 0u {
                candidates[place] = candidate;
            }
            if member == words * 32u - 1u {
                atomicStore(&state[KEPT], min(place + survives, params.args.most_kept));
            }
        }
    }
}
