// Lists the scores that Soft-NMS starts from, in the order of the candidates.

@group(0) @binding(1) var<storage, read> scores: array<u32>;
@group(0) @binding(2) var<storage, read> ranked: array<u32>;
@group(0) @binding(3) var<storage, read> labelled: array<Labelled>;
@group(0) @binding(4) var<storage, read_write> decayed: array<Decayed>;

const OPERANDS = 1u;

struct Arguments {
    box_stride: u32,
    class_stride: u32,
    // An f32 that is not negative.
    least_score: u32,
    // 1 if `labelled` has the order of the candidates.
    is_grouped: u32,
    @align(16) tiles: NmsTiles,
    @align(16) ranking: NmsRanking,
}

fn load_scores_f32(at: u32) -> u32 { return scores[at]; }

@compute @workgroup_size(WORKGROUP_SIZE)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let args = params.args;
    let tile = tile_of(group);
    if tile.is_spare {
        return;
    }
    let room = args.ranking.room;
    let list = list_start(tile.image, room);
    let length = min(ranked_word(list + room), room);
    let place = tile.number * WORKGROUP_SIZE + thread;
    if place == 0u {
        decayed[list + room] = Decayed(length, 0u);
    }
    if place >= length {
        return;
    }
    var rank = place;
    if args.is_grouped != 0u {
        rank = labelled[list + place].rank;
    }
    let id = ranked_word(list + rank);
    let offsets = box_and_class(id) * vec2u(args.box_stride, args.class_stride);
    decayed[list + place] = decayed_to(id, load_scores_f32(locate(tile.image, 0u, 0u).x + offsets.x + offsets.y));
}
