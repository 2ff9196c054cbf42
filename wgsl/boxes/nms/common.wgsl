// What the NMS kernels share. `src/kernels/boxes/nms/mod.rs` says how they follow each other.
//
// Each image has a row in each buffer. The host knows only how many records a row has room for, and launches a
// workgroup for each tile of that room. Workgroups that find their tile empty end at once.
//
// A list is such a row with one more record after its room, whose first word is its length. Lists are sorted as entries
// of `wgsl/sort`, so the last words of a record decide its order, and the first breaks ties. In a list of scores, the
// first is `box * classes + class`.

// Stands for no record. A record that has it in every word sorts last.
const NOTHING = 0xffffffffu;

// A candidate's label, with its rank: its place in the sorted list of scores.
struct Labelled {
    rank: u32,
    label_low: u32,
    label_high: u32,
}

struct Survivor {
    // The survivor's place among the candidates.
    place: u32,
    rank: u32,
}

// What Soft-NMS has in place of a `Survivor`. Both words are NOTHING once the candidate is dropped.
struct Decayed {
    // `box * classes + class`
    id: u32,
    // The score, an f32 that is not negative, with its bits flipped so that the highest sorts first.
    key: u32,
}

// The record for a score, in a kernel with the argument `least_score`. An infinity with a weight of 0 is NaN, and goes.
fn decayed_to(id: u32, score: u32) -> Decayed {
    let stays = f32_le(params.args.least_score, score) != 0u;
    return Decayed(select(NOTHING, id, stays), select(NOTHING, ~f32_abs(score), stays));
}

// Candidates are in the order of their ranks, or sorted by label and then by rank. They are not a list: NOTHING fills
// the last tile, and starts each tile after it.
struct Candidate {
    box: Box,
    // If the candidates are sorted by label, this holds the place of the first candidate that has the same label.
    label: vec2u,
    rank: u32,
    // The box's place among the caller's boxes, or NOTHING once the candidate is dropped.
    index: u32,
}

// Where a group's survivors lie in its image's list of survivors.
struct Progress {
    start: u32,
    // The survivors from here on have not been through `nms_suppress`.
    newest: u32,
    end: u32,
}

// The argument `tiles` of a kernel that has a workgroup for each tile of each image.
struct NmsTiles {
    // The range of workgroups that this dispatch has.
    first_workgroup: u32,
    end_workgroup: u32,
    per_image: u32,
}

struct ImageTile {
    image: u32,
    number: u32,
    // Whether the workgroup is one too many: the grid may have more workgroups than were asked for.
    is_spare: bool,
}

fn tile_of(group: vec3u) -> ImageTile {
    let tiles = params.args.tiles;
    let number = tiles.first_workgroup + group_number(group);
    let image = divide(number, tiles.per_image);
    return ImageTile(image, number - image * tiles.per_image, number >= tiles.end_workgroup);
}

fn list_start(image: u32, room: u32) -> u32 {
    return image * (room + 1u);
}

// The argument `ranking` of a kernel that reads the sorted lists of scores, which it binds as `ranked`.
struct NmsRanking {
    room: u32,
    record_words: u32,
    classes: u32,
}

// The first word of a record of `ranked`.
fn ranked_word(at: u32) -> u32 {
    return ranked[at * params.args.ranking.record_words];
}

fn box_and_class(id: u32) -> vec2u {
    let box = divide(id, params.args.ranking.classes);
    return vec2u(box, id - box * params.args.ranking.classes);
}
