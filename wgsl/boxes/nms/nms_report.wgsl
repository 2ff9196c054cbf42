// Writes what was kept, padded. A thread takes one place of the result, and one more thread writes the count of a
// result that is full.

@group(0) @binding(1) var<storage, read> scores: array<u32>;
@group(0) @binding(2) var<storage, read> ranked: array<u32>;
// The survivors, in the order of their ranks, with any gaps at the end. For Soft-NMS they are `Decayed`.
@group(0) @binding(3) var<storage, read> survivors: array<Survivor>;
// All the images' boxes, then their classes and their counts, as i64; then their scores, as f32.
@group(0) @binding(4) var<storage, read_write> results: array<u32>;

const OPERANDS = 1u;

struct Arguments {
    // The room of each list of survivors.
    room: u32,
    box_stride: u32,
    class_stride: u32,
    images: u32,
    // The places in an image's result, and the most that may be filled.
    width: u32,
    kept: u32,
    // 1 for Soft-NMS.
    is_soft: u32,
    @align(16) tiles: NmsTiles,
    @align(16) ranking: NmsRanking,
}

fn load_scores_f32(at: u32) -> u32 { return scores[at]; }

fn is_filled(list: u32, place: u32) -> bool {
    let length = min(survivors[list + params.args.room].place, min(params.args.room, params.args.kept));
    return place < length && survivors[list + place].place != NOTHING;
}

fn store_i64(at: u32, value: u32) {
    results[2u * at] = value;
    results[2u * at + 1u] = i32_shr(value, 31u);
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let args = params.args;
    let tile = tile_of(group);
    let place = tile.number * WORKGROUP_SIZE + thread;
    if tile.is_spare | (place > args.width) {
        return;
    }
    let places = args.images * args.width;
    let list = list_start(tile.image, args.room);
    var id = vec2u(NOTHING);
    var score = 0u;
    if !is_filled(list, place) {
        if place == 0u || is_filled(list, place - 1u) {
            store_i64(2u * places + tile.image, place);
        }
    } else if args.is_soft != 0u {
        let record = Decayed(survivors[list + place].place, survivors[list + place].rank);
        id = box_and_class(record.id);
        score = ~record.key;
    } else {
        id = box_and_class(ranked_word(list_start(tile.image, args.ranking.room) + survivors[list + place].rank));
        score = load_scores_f32(locate(tile.image, 0u, 0u).x + id.x * args.box_stride + id.y * args.class_stride);
    }
    if place < args.width {
        let at = tile.image * args.width + place;
        store_i64(at, id.x);
        store_i64(places + at, id.y);
        results[4u * places + 2u * args.images + at] = score;
    }
}
