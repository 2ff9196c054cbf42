// Some steps of one-to-one greedy matching. A workgroup takes an item of the batch. Its boxes and then its candidates
// are the vertices of a graph, and each step finds one vertex's best partner among those that are free.
//
// In order, each box is matched with that partner at once. By overlap, the steps follow a nearest-neighbour chain: from
// a root to its best partner, to that one's best, and so on, until two vertices are each other's best. No better pair
// can take either of those, so they are matched, and the chain goes on from the vertex before them. That gives what
// sorting all the pairs would, in at most four steps for each root.

// The overlaps, if the caller gave those instead of boxes.
@group(0) @binding(1) var<storage, read> matrix: array<u32>;
@group(0) @binding(2) var<storage, read> first: array<Prepared>;
@group(0) @binding(3) var<storage, read> second: array<Prepared>;
// Four words for each vertex, which start as NOTHING. One more record holds the item's root and the end of its chain.
@group(0) @binding(4) var<storage, read_write> vertices: array<atomic<u32>>;

const OPERANDS = 1u;

struct Arguments {
    first_workgroup: u32,
    end_workgroup: u32,
    boxes: u32,
    candidates: u32,
    // The range of the vertices that are roots.
    first_root: u32,
    end_root: u32,
    // The steps of earlier dispatches, and of this one.
    done: u32,
    steps: u32,
    // The threshold, in the precision of the overlaps.
    threshold_low: u32,
    threshold_high: u32,
    // Three flags, each 0 or 1: whether the boxes choose in order, whether only boxes whose bounds meet can match, and
    // whether `matrix` takes the place of the boxes.
    is_in_order: u32,
    needs_contact: u32,
    from_matrix: u32,
    row_stride: u32,
    column_stride: u32,
}

fn load_matrix_number(at: u32) -> Number { return Number(matrix[at]); }

// A vertex's words: its partner's index among the boxes or the candidates, the vertex before it in the chain, and for a
// box the overlap with its partner, as an f64.
const PARTNER_WORD = 0u;
const PREVIOUS_WORD = 1u;
const OVERLAP_WORD = 2u;

fn word_at(item: u32, vertex: u32, word: u32) -> u32 {
    return 4u * (item * (params.args.boxes + params.args.candidates + 1u) + vertex) + word;
}

fn is_free(item: u32, vertex: u32) -> bool {
    return atomicLoad(&vertices[word_at(item, vertex, PARTNER_WORD)]) == NOTHING;
}

// The box and the candidate that two vertices stand for, in either order.
fn indices_of(vertex: u32, other: u32) -> vec2u {
    return vec2u(min(vertex, other), max(vertex, other) - params.args.boxes);
}

// The overlap of a box and a candidate. It may be NaN instead of a number that does not pass the threshold.
fn overlap_at(item: u32, matrix_start: u32, indices: vec2u) -> Number {
    let args = params.args;
    if args.from_matrix != 0u {
        return load_matrix_number(matrix_start + indices.x * args.row_stride + indices.y * args.column_stride);
    }
    let at = item * vec2u(args.boxes, args.candidates) + indices;
    if args.needs_contact != 0u && !bounds_meet(first[at.x].bounds, second[at.y].bounds) {
        return NUMBER_NAN;
    }
    return box_overlap(first[at.x].box, second[at.y].box);
}

fn passes_threshold(overlap: Number) -> bool {
    let threshold = number_from_words(vec2u(params.args.threshold_low, params.args.threshold_high));
    let is_at_least = !number_is_nan(overlap) & !number_below(overlap, threshold);
    return select(number_below(threshold, overlap), is_at_least, params.args.is_in_order != 0u);
}

// The bits to flip in an overlap's rank and in a vertex, for a key that is least for the best partner. Ties go to the
// first vertex, or in order to the last.
fn key_flips() -> vec3u {
    return vec3u(~SIGN, ~0u, 0u - params.args.is_in_order);
}

// The least key among this thread's share of a vertex's free partners, or NOTHING in every word.
fn best_partner(thread: u32, item: u32, matrix_start: u32, vertex: u32) -> vec3u {
    let boxes = params.args.boxes;
    let others = select(vec2u(0u, boxes), vec2u(boxes, boxes + params.args.candidates), vertex < boxes);
    let end = select(0u, others.y, is_free(item, vertex));
    var best = vec3u(NOTHING);
    for (var other = others.x + thread; other < end; other += WORKGROUP_SIZE) {
        if is_free(item, other) {
            let overlap = overlap_at(item, matrix_start, indices_of(vertex, other));
            if passes_threshold(overlap) {
                best = lesser_key(best, vec3u(f64_rank(f64_from_number(overlap)).yx, other) ^ key_flips());
            }
        }
    }
    return best;
}

// Matches a vertex with its best partner, or adds that to the chain. Gives the chain's new end, or NOTHING if it is
// empty. Only a root can have no partner.
fn follow_chain(item: u32, vertex: u32, key: vec3u) -> u32 {
    if key.x == NOTHING {
        return NOTHING;
    }
    let best = key ^ key_flips();
    if params.args.is_in_order == 0u && atomicLoad(&vertices[word_at(item, vertex, PREVIOUS_WORD)]) != best.z {
        atomicStore(&vertices[word_at(item, best.z, PREVIOUS_WORD)], vertex);
        return best.z;
    }
    let indices = indices_of(vertex, best.z);
    // The rank of a rank is the number again.
    let overlap = f64_rank(best.yx);
    atomicStore(&vertices[word_at(item, indices.x, PARTNER_WORD)], indices.y);
    atomicStore(&vertices[word_at(item, indices.x, OVERLAP_WORD)], overlap.x);
    atomicStore(&vertices[word_at(item, indices.x, OVERLAP_WORD + 1u)], overlap.y);
    atomicStore(&vertices[word_at(item, params.args.boxes + indices.y, PARTNER_WORD)], indices.x);
    return atomicLoad(&vertices[word_at(item, best.z, PREVIOUS_WORD)]);
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let args = params.args;
    let item = args.first_workgroup + group_number(group);
    if item >= args.end_workgroup {
        return;
    }
    let matrix_start = locate(item, 0u, 0u).x;
    let saved = word_at(item, args.boxes + args.candidates, 0u);
    var root = args.first_root;
    var vertex = root;
    if args.done != 0u {
        root = broadcast_from_first(thread, atomicLoad(&vertices[saved]));
        vertex = broadcast_from_first(thread, atomicLoad(&vertices[saved + 1u]));
    }
    for (var step = 0u; step < args.steps && root < args.end_root; step++) {
        let key = least_key_of_all(thread, best_partner(thread, item, matrix_start, vertex));
        // Every thread has read whether the vertices are free before any is matched, and sees the match afterwards.
        storageBarrier();
        var next = NOTHING;
        if thread == 0u {
            next = follow_chain(item, vertex, key);
        }
        storageBarrier();
        vertex = broadcast_from_first(thread, next);
        if vertex == NOTHING {
            root++;
            vertex = root;
        }
    }
    if thread == 0u {
        atomicStore(&vertices[saved], root);
        atomicStore(&vertices[saved + 1u], vertex);
    }
}
