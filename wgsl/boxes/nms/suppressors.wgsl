// How `nms_decide`, `nms_suppress` and `nms_fast` compare a tile of candidates, one for each thread, with a tile of
// possible suppressors: earlier candidates, which are staged in workgroup memory.
//
// A group is the candidates that one workgroup decides. It is all of an image's candidates, unless they are in the
// order of their labels. Then it is the candidates of every label that starts in one tile, the group's home, so no
// label is split between two groups.

// The argument `round`, which describes the groups and how far the rounds have got.
struct NmsRound {
    images: u32,
    // The room for each image's candidates, and the most groups that they can form.
    room: u32,
    groups: u32,
    // The tiles of each group that earlier rounds have decided.
    decided: u32,
    // The most survivors of a group.
    most_kept: u32,
    // 1 if the candidates are in the order of their labels.
    is_grouped: u32,
}

// The argument `criterion`, which says when one candidate suppresses another.
struct NmsCriterion {
    // 1 if boxes cannot suppress each other unless their bounds meet. The bounds have this inset, an f32.
    needs_contact: u32,
    inset: u32,
    // The threshold, in the precision of the boxes.
    threshold_low: u32,
    threshold_high: u32,
    // 1 if `matrix` takes the place of the boxes.
    from_matrix: u32,
    row_stride: u32,
    column_stride: u32,
}

// A bit for each candidate of a tile.
struct TileMask {
    low: vec4u,
    high: vec4u,
}

// What is needed to rule out a possible suppressor. The few that remain are read from `candidates`. The bounds and the
// hashes lie in rows of 16, so that a thread can go through a row at fixed offsets, with no test of each index.
var<workgroup> staged_bounds: array<array<vec4i, 16>, WORKGROUP_SIZE / 16u>;
var<workgroup> staged_hashes: array<array<u32, 16>, WORKGROUP_SIZE / 16u>;
var<workgroup> staged_places: array<u32, WORKGROUP_SIZE>;

// The home of a candidate's group, or NOTHING where there is no candidate.
fn home_at(at: u32) -> u32 {
    let home = candidates[at].label.x / WORKGROUP_SIZE * params.args.round.is_grouped;
    return select(home, NOTHING, candidates[at].rank == NOTHING);
}

// The home of a workgroup's group, or NOTHING. Only groups with more than `decided` tiles have work left. Each of those
// starts some tile whose number is a multiple of `decided`, so it is enough to look there, and later rounds need ever
// fewer workgroups.
fn unfinished_home(row: u32, number: u32) -> u32 {
    let decided = params.args.round.decided;
    if decided == 0u {
        return number;
    }
    let home = home_at(row + (number + 1u) * decided * WORKGROUP_SIZE);
    return select(NOTHING, home, home >= number * decided && home < (number + 1u) * decided);
}

// The image and the tile that a workgroup of `nms_suppress` takes. All the images' first tiles come first, so that the
// tiles in use do too.
fn tile_to_suppress(number: u32) -> vec2u {
    let later = divide(number, params.args.round.images);
    return vec2u(number - later * params.args.round.images, params.args.round.decided + later);
}

// The home of the group whose newest survivors a tile must be compared with, or NOTHING. It is the group of the tile's
// first candidate: any other group has its home in this tile, and so has decided it already.
fn suppressing_group(tile: vec2u) -> u32 {
    let args = params.args;
    let home = home_at(tile.x * args.round.room + tile.y * WORKGROUP_SIZE);
    if home > tile.y - args.round.decided {
        return NOTHING;
    }
    let so_far = progress[tile.x * args.round.groups + home];
    return select(NOTHING, home, (so_far.newest < so_far.end) & (so_far.end - so_far.start < args.round.most_kept));
}

// A hash of a candidate's label. It is equal for equal labels, seldom for others, and never NOTHING.
fn label_hash(candidate: Candidate) -> u32 {
    return (candidate.label.x + candidate.label.y * 0x9e3779b1u) & ~SIGN;
}

// A candidate's bounds. With a matrix, x is instead where the candidate's row starts, and y is its column's place in a
// row.
fn bounds_of(candidate: Candidate) -> vec4i {
    let criterion = params.args.criterion;
    if criterion.from_matrix != 0u {
        let index = select(candidate.index, 0u, candidate.index == NOTHING);
        return vec4i(vec4u(index * criterion.row_stride, index * criterion.column_stride, 0u, 0u));
    }
    return select(EVERYWHERE, box_bounds(candidate.box, criterion.inset), criterion.needs_contact != 0u);
}

// Stages a tile of possible suppressors. Every thread must call this, with the place of some candidate.
fn stage_suppressor(thread: u32, at: u32, can_suppress: bool) {
    let suppressor = candidates[at];
    workgroupBarrier();
    staged_bounds[thread / 16u][thread % 16u] = bounds_of(suppressor);
    staged_hashes[thread / 16u][thread % 16u] = select(NOTHING, label_hash(suppressor), can_suppress);
    staged_places[thread] = at;
    workgroupBarrier();
}

fn have_hash(hash: u32, row: u32, at: vec4u) -> vec4<bool> {
    return vec4u(hash) == vec4u(
        staged_hashes[row][at.x], staged_hashes[row][at.y], staged_hashes[row][at.z], staged_hashes[row][at.w],
    );
}

fn four_meeting(bounds: vec4i, hash: u32, row: u32, first: u32) -> u32 {
    let at = first + vec4u(0u, 1u, 2u, 3u);
    let meet = vec4(
        bounds_meet(bounds, staged_bounds[row][at.x]), bounds_meet(bounds, staged_bounds[row][at.y]),
        bounds_meet(bounds, staged_bounds[row][at.z]), bounds_meet(bounds, staged_bounds[row][at.w]),
    );
    return bits_of_four(meet & have_hash(hash, row, at)) << first;
}

// `column` is where the candidate's column of the matrix starts.
fn four_from_matrix(column: u32, hash: u32, row: u32, first: u32) -> u32 {
    let at = first + vec4u(0u, 1u, 2u, 3u);
    let starts = vec4(
        staged_bounds[row][at.x].x, staged_bounds[row][at.y].x, staged_bounds[row][at.z].x, staged_bounds[row][at.w].x,
    );
    let cells = column + vec4u(starts);
    let is_set = vec4(
        load_matrix_bool(cells.x), load_matrix_bool(cells.y), load_matrix_bool(cells.z), load_matrix_bool(cells.w),
    );
    return bits_of_four((is_set != vec4u()) & have_hash(hash, row, at)) << first;
}

// A bit for each staged candidate of a row that cannot be ruled out as a suppressor.
fn near_in_row(bounds: vec4i, hash: u32, matrix_start: u32, row: u32) -> u32 {
    if params.args.criterion.from_matrix != 0u {
        let column = matrix_start + u32(bounds.y);
        let eight = four_from_matrix(column, hash, row, 0u) | four_from_matrix(column, hash, row, 4u);
        return eight | four_from_matrix(column, hash, row, 8u) | four_from_matrix(column, hash, row, 12u);
    }
    let eight = four_meeting(bounds, hash, row, 0u) | four_meeting(bounds, hash, row, 4u);
    return eight | four_meeting(bounds, hash, row, 8u) | four_meeting(bounds, hash, row, 12u);
}

// Whether one candidate suppresses another, for a pair that `near_in_row` has not ruled out.
fn suppresses(suppressor: Candidate, candidate: Candidate) -> bool {
    let criterion = params.args.criterion;
    let threshold = number_from_words(vec2u(criterion.threshold_low, criterion.threshold_high));
    let is_close = criterion.from_matrix != 0u || number_below(threshold, box_overlap(suppressor.box, candidate.box));
    return is_close & all(suppressor.label == candidate.label);
}

// Which of the first `count` staged candidates would suppress `candidate`; or just one that would, if `one_is_enough`.
// `matrix_start` is where the image's matrix starts.
fn suppressors_of(candidate: Candidate, bounds: vec4i, matrix_start: u32, count: u32, one_is_enough: bool) -> TileMask {
    let hash = label_hash(candidate);
    var mask = TileMask();
    for (var first = 0u; first < count; first += 128u) {
        var near = vec4u();
        for (var place = 0u; place < min(count - first, 128u); place += 16u) {
            near |= word_with(place, near_in_row(bounds, hash, matrix_start, (first + place) / 16u) << (place % 32u));
        }
        near &= places_below(count - first);
        // Threads work through their own near candidates side by side, rather than all waiting for each other's.
        var suppressors = vec4u();
        while any(near != vec4u()) {
            let place = lowest_place(near);
            near ^= only_place(place);
            if suppresses(candidates[staged_places[first + place]], candidate) {
                suppressors |= only_place(place);
                if one_is_enough {
                    return TileMask(suppressors, vec4u());
                }
            }
        }
        mask = TileMask(select(mask.low, suppressors, first == 0u), select(suppressors, vec4u(), first == 0u));
    }
    return mask;
}

fn mask_has_any(mask: TileMask) -> bool {
    return any((mask.low | mask.high) != vec4u());
}
