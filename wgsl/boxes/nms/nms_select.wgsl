// The one pass over the scores. A thread takes a box, and adds those of its scores that pass to its image's list. The
// order in which threads get there does not matter, as no two entries tie when the list is sorted.

@group(0) @binding(1) var<storage, read> scores: array<u32>;
// Lists of `Scored`, whose lengths start at 0.
@group(0) @binding(2) var<storage, read_write> passing: array<atomic<u32>>;
// Each box's highest score, and the first class that has it.
@group(0) @binding(3) var<storage, read_write> best_scores: array<u32>;
@group(0) @binding(4) var<storage, read_write> best_classes: array<vec2u>;

const OPERANDS = 1u;

struct Arguments {
    first_workgroup: u32,
    end_workgroup: u32,
    tiles: u32,
    room: u32,
    boxes: u32,
    classes: u32,
    box_stride: u32,
    class_stride: u32,
    // A score passes if it is at least `least` and above `above`. NaN is no bound.
    least: u32,
    above: u32,
    // 1 if every score of a box is a candidate, and 0 if only its best is.
    multi_label: u32,
}

fn load_scores_f32(at: u32) -> u32 { return scores[at]; }

// What a thread has seen of its box's scores.
struct Seen {
    best: u32,
    best_class: u32,
    // Of the classes whose scores pass.
    count: u32,
    first: u32,
}

fn passes(score: u32) -> bool {
    let above = score_order(params.args.above);
    return score_order(score) >= max(score_order(params.args.least), above + min(above, 1u));
}

// Past the last class it is NaN.
fn score_at(start: u32, label: u32) -> u32 {
    let score = load_scores_f32(start + min(label, params.args.classes - 1u) * params.args.class_stride);
    return select(F32_NAN, score, label < params.args.classes);
}

fn see(seen: Seen, score: u32, label: u32) -> Seen {
    let is_best = score_order(score) > score_order(seen.best);
    let count = seen.count + u32(passes(score) & (label < params.args.classes));
    let first = select(seen.first, label, seen.count == 0u);
    return Seen(select(seen.best, score, is_best), select(seen.best_class, label, is_best), count, first);
}

// Their loads overlap.
fn see_four(seen: Seen, start: u32, labels: vec4u) -> Seen {
    let two = see(see(seen, score_at(start, labels.x), labels.x), score_at(start, labels.y), labels.y);
    return see(see(two, score_at(start, labels.z), labels.z), score_at(start, labels.w), labels.w);
}

fn put(at: u32, entry: Scored) {
    atomicStore(&passing[2u * at], entry.id);
    atomicStore(&passing[2u * at + 1u], entry.key);
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let tile = tile_of(group);
    let box = tile.number * WORKGROUP_SIZE + thread;
    if tile.is_spare | (box >= params.args.boxes) {
        return;
    }
    let start = locate(tile.image, 0u, 0u).x + box * params.args.box_stride;
    var seen = Seen(F32_NAN, 0u, 0u, 0u);
    for (var label = 0u; label < params.args.classes; label += 4u) {
        seen = see_four(seen, start, label + vec4u(0u, 1u, 2u, 3u));
    }
    best_scores[tile.image * params.args.boxes + box] = seen.best;
    best_classes[tile.image * params.args.boxes + box] = vec2u(seen.best_class, 0u);
    if seen.count == 0u {
        return;
    }

    let list = list_start(tile.image, params.args.room);
    let count = select(1u, seen.count, params.args.multi_label != 0u);
    var at = list + atomicAdd(&passing[2u * (list + params.args.room)], count);
    if count == 1u {
        put(at, scored(box, seen.best_class, seen.best));
        return;
    }
    let end = at + count;
    for (var label = seen.first; at < end && label < params.args.classes; label++) {
        let score = score_at(start, label);
        if passes(score) {
            put(at, scored(box, label, score));
            at++;
        }
    }
}
