// The one pass over the scores. A thread takes a box, and adds those of its scores that pass to its image's list. The
// order in which threads get there does not matter, as no two entries tie when the list is sorted.

// The bits of the scores, as unsigned integers.
@group(0) @binding(1) var<storage, read> scores: array<u32>;
@group(0) @binding(2) var<storage, read> given: array<u32>;
// Lists of entries, whose lengths start at 0.
@group(0) @binding(3) var<storage, read_write> passing: array<atomic<u32>>;
// The results that only a single image has: the first class that has each box's highest score, as i64; then those
// scores, each in whole words.
@group(0) @binding(4) var<storage, read_write> best: array<u32>;

const OPERANDS = 2u;

struct Arguments {
    room: u32,
    boxes: u32,
    classes: u32,
    box_stride: u32,
    class_stride: u32,
    // The numbers that a box has in `given`, which may be none; and the strides of its boxes and of their numbers.
    numbers: u32,
    given_box_stride: u32,
    given_stride: u32,
    // The bits of the highest score that is not NaN, and of the least that passes.
    highest_low: u32,
    highest_high: u32,
    least_low: u32,
    least_high: u32,
    // Three flags, each 0 or 1: whether any score can pass, whether every score of a box is a candidate and not only
    // its best, and whether `best` is to be filled.
    can_pass: u32,
    multi_label: u32,
    wants_best: u32,
    @align(16) tiles: NmsTiles,
    // The keys give a descending order.
    @align(16) keys: SortKeys,
}

fn load_scores_u64(at: u32) -> vec2u { return vec2u(scores[at * 2u], scores[at * 2u + 1u]); }
fn load_given_f64(at: u32) -> vec2u { return vec2u(given[at * 2u], given[at * 2u + 1u]); }

// What a thread has seen of its box's scores.
struct Seen {
    best: vec2u,
    best_class: u32,
    // How many classes have scores that pass, and the first of those classes.
    count: u32,
    first: u32,
}

// The bits that a key has.
const KEY_MASK = vec2u(~0u, ~0u * (KEY_WORDS - 1u));

// How far a score sorts after the highest that there is. NaN sorts before that, so it wraps to past the lowest.
fn key_of(bits: vec2u) -> vec2u {
    let highest = entry_of(vec2u(params.args.highest_low, params.args.highest_high), 0u);
    return u64_sub(entry_key(entry_of(bits, 0u)), entry_key(highest)) & KEY_MASK;
}

// The key of a box's score for one class. Past the last class, it is the last class's key again.
fn key_at(start: u32, label: u32) -> vec2u {
    return key_of(load_scores_u64(start + min(label, params.args.classes - 1u) * params.args.class_stride));
}

fn passes(key: vec2u) -> bool {
    return !wide_below(key_of(vec2u(params.args.least_low, params.args.least_high)), key);
}

fn see(seen: Seen, key: vec2u, label: u32) -> Seen {
    let is_best = wide_below(key, seen.best);
    let count = seen.count + u32(passes(key) & (label < params.args.classes));
    let first = select(seen.first, label, seen.count == 0u);
    return Seen(select(seen.best, key, is_best), select(seen.best_class, label, is_best), count, first);
}

// Looks at the scores of four classes together, so that their loads overlap.
fn see_four(seen: Seen, start: u32, labels: vec4u) -> Seen {
    let two = see(see(seen, key_at(start, labels.x), labels.x), key_at(start, labels.y), labels.y);
    return see(see(two, key_at(start, labels.z), labels.z), key_at(start, labels.w), labels.w);
}

fn is_finite_at(start: u32, number: u32) -> bool {
    return f64_is_finite(load_given_f64(start + number * params.args.given_stride));
}

// A box that is not finite is padding.
fn is_finite_box(start: u32) -> bool {
    if params.args.numbers == 0u {
        return true;
    }
    let four = vec4(is_finite_at(start, 0u), is_finite_at(start, 1u), is_finite_at(start, 2u), is_finite_at(start, 3u));
    return all(four) & is_finite_at(start, params.args.numbers - 1u);
}

fn store_best(start: u32, box: u32, label: u32) {
    let bits = load_scores_u64(start + label * params.args.class_stride);
    best[2u * box] = label;
    best[2u * box + 1u] = 0u;
    let at = 2u * params.args.boxes + box * KEY_WORDS;
    // A narrow score's only word is written twice.
    best[at + KEY_WORDS - 1u] = bits.y;
    best[at] = bits.x;
}

fn put(at: u32, box: u32, label: u32, key: vec2u) {
    let first = at * (KEY_WORDS + 1u);
    atomicStore(&passing[first], box * params.args.classes + label);
    atomicStore(&passing[first + 1u], key.x);
    if KEY_WORDS == 2u {
        atomicStore(&passing[first + 2u], key.y);
    }
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let args = params.args;
    let tile = tile_of(group);
    let box = tile.number * WORKGROUP_SIZE + thread;
    if tile.is_spare | (box >= args.boxes) {
        return;
    }
    let starts = locate(tile.image, 0u, 0u).xy + box * vec2u(args.box_stride, args.given_box_stride);
    var seen = Seen(KEY_MASK, 0u, 0u, 0u);
    for (var label = 0u; label < args.classes; label += 4u) {
        seen = see_four(seen, starts.x, label + vec4u(0u, 1u, 2u, 3u));
    }
    if args.wants_best != 0u {
        store_best(starts.x, box, seen.best_class);
    }
    if seen.count * args.can_pass == 0u || !is_finite_box(starts.y) {
        return;
    }

    let list = list_start(tile.image, args.room);
    let count = select(1u, seen.count, args.multi_label != 0u);
    var at = list + atomicAdd(&passing[(list + args.room) * (KEY_WORDS + 1u)], count);
    if count == 1u {
        put(at, box, seen.best_class, seen.best);
        return;
    }
    let end = at + count;
    for (var label = seen.first; at < end && label < args.classes; label++) {
        let key = key_at(starts.x, label);
        if passes(key) {
            put(at, box, label, key);
            at++;
        }
    }
}
