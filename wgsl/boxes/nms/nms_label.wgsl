// Lists the candidates' labels, ready to be sorted by them. It also blanks the list of survivors, which then has gaps.

@group(0) @binding(1) var<storage, read> labels: array<u32>;
@group(0) @binding(2) var<storage, read> ranked: array<u32>;
@group(0) @binding(3) var<storage, read_write> labelled: array<Labelled>;
@group(0) @binding(4) var<storage, read_write> survivors: array<Survivor>;

const OPERANDS = 1u;

struct Arguments {
    label_stride: u32,
    // 1 if a candidate's label is its class.
    by_class: u32,
    @align(16) tiles: NmsTiles,
    @align(16) ranking: NmsRanking,
}

fn load_labels_i64(at: u32) -> vec2u { return vec2u(labels[at * 2u], labels[at * 2u + 1u]); }

@compute @workgroup_size(WORKGROUP_SIZE)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let tile = tile_of(group);
    if tile.is_spare {
        return;
    }
    let room = params.args.ranking.room;
    let list = list_start(tile.image, room);
    let length = min(ranked_word(list + room), room);
    let rank = tile.number * WORKGROUP_SIZE + thread;
    if rank == 0u {
        labelled[list + room] = Labelled(length, 0u, 0u);
        survivors[list + room] = Survivor(length, 0u);
    }
    if rank < length {
        let id = box_and_class(ranked_word(list + rank));
        let given = load_labels_i64(locate(tile.image, 0u, 0u).x + id.x * params.args.label_stride);
        let label = select(given, vec2u(id.y, 0u), params.args.by_class != 0u);
        labelled[list + rank] = Labelled(rank, label.x, label.y);
        survivors[list + rank] = Survivor(NOTHING, NOTHING);
    }
}
