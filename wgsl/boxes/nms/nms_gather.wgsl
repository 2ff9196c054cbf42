// Loads and prepares the candidates' boxes, in the order in which they are decided.

@group(0) @binding(1) var<storage, read> given: array<u32>;
@group(0) @binding(2) var<storage, read> ranked: array<u32>;
@group(0) @binding(3) var<storage, read> labelled: array<Labelled>;
@group(0) @binding(4) var<storage, read_write> candidates: array<Candidate>;

const OPERANDS = 1u;

struct Arguments {
    box_stride: u32,
    // The stride from one number of a box to the next.
    given_stride: u32,
    // Three flags, each 0 or 1: whether a candidate's label is its class, whether `labelled` has the labels, and
    // whether `labelled` is sorted by them.
    by_class: u32,
    is_listed: u32,
    is_grouped: u32,
    @align(16) tiles: NmsTiles,
    @align(16) ranking: NmsRanking,
}

fn load_given_number(at: u32) -> Number { return Number(given[at]); }

fn label_at(at: u32) -> vec2u {
    return vec2u(labelled[at].label_low, labelled[at].label_high);
}

fn first_with_label_of(list: u32, place: u32) -> u32 {
    let label = label_at(list + place);
    var low = 0u;
    var high = place;
    while low < high {
        let guess = (low + high) / 2u;
        let is_same = all(label_at(list + guess) == label);
        low = select(guess + 1u, low, is_same);
        high = select(high, guess, is_same);
    }
    return low;
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let args = params.args;
    let room = args.ranking.room;
    let tile = tile_of(group);
    let place = tile.number * WORKGROUP_SIZE + thread;
    if tile.is_spare | (place >= room) {
        return;
    }
    let list = list_start(tile.image, room);
    let length = ranked_word(list + room);
    if place >= length {
        if (thread == 0u) | (place - thread < length) {
            candidates[tile.image * room + place] = Candidate(Box(), vec2u(), NOTHING, NOTHING);
        }
        return;
    }
    var rank = place;
    if args.is_grouped != 0u {
        rank = labelled[list + place].rank;
    }
    let id = box_and_class(ranked_word(list + rank));
    var label = vec2u(id.y * args.by_class, 0u);
    if args.is_grouped != 0u {
        label = vec2u(first_with_label_of(list, place), 0u);
    } else if args.is_listed != 0u {
        label = label_at(list + place);
    }
    let box = given_box(locate(tile.image, 0u, 0u).x + id.x * args.box_stride);
    candidates[tile.image * room + place] = Candidate(box, label, rank, id.x);
}
