// How a scan's threads go through its terms. Axis 0 is the scanned one, and each slot of `positions.wgsl` is one line
// along it. A thread takes one part of one line, in order, ELEMENTS terms at a time; only bins give a part to a whole
// workgroup. The generated code declares ELEMENTS, TRAITS, `partials`, `result_of` and `finish_run`.

struct Arguments {
    term_axes: u32,
    vectors_in_row: u32,
    slots_in_row: u32,
    // The threads that share a part.
    row_group_size: u32,
    vectors_in_part: u32,
    parts: u32,
    slots: u32,
    // Whether neighbouring threads take parts of one line. If not, they take the same part of neighbouring lines.
    is_in_rows: u32,
    // Whether a thread starts from its partial result, and whether it leaves its state there.
    resumes: u32,
    suspends: u32,
    // Whether no terms follow the last part.
    ends_lines: u32,
    // How many copies a workgroup has of each bin. It is a power of two.
    bin_copies: u32,
    @align(16) window: IndexWindow,
    @align(16) scalars: array<vec4u, SCALAR_VEC4S>,
}

// `wanted` counts the parts of all lines. A thread past the last has no terms.
fn part_assignment(wanted: u32, thread_in_part: u32) -> Assignment {
    let number = min(wanted, params.args.parts * params.args.slots - 1u);
    let is_in_rows = params.args.is_in_rows != 0u;
    let width = select(params.args.slots, params.args.parts, is_in_rows);
    let outer = divide(number, width);
    let both = select(vec2u(outer, number - outer * width), vec2u(number - outer * width, outer), is_in_rows);
    let first = both.x * params.args.vectors_in_part;
    let end = select(0u, min(first + params.args.vectors_in_part, params.args.vectors_in_row), number == wanted);
    return Assignment(both.x, both.y, 0u, thread_in_part, first + thread_in_part, end);
}

fn ends_its_line(assignment: Assignment) -> bool {
    return params.args.ends_lines != 0u && assignment.part + 1u == params.args.parts;
}

// How many of the terms from this vector on lie inside the line.
fn terms_from(vector: Position) -> u32 {
    return min(vector.end, ELEMENTS);
}

struct ScanState {
    running: Running,
    index: vec2u,
}

fn resume(at: u32) -> ScanState {
    if params.args.resumes != 0u {
        return ScanState(running_from(partials[at].stored), partials[at].index);
    }
    return ScanState(running_start(), NO_INDEX);
}

fn suspend(at: u32, state: ScanState) {
    if params.args.suspends != 0u {
        partials[at] = Partial(state.index, running_stored(state.running));
    }
}

struct Scanned {
    running: Running,
    results: array<vec2u, ELEMENTS>,
}

// Takes the first `count` terms in the shortest code, which is right for any values.
fn scan_each(running: Running, given: array<vec2u, ELEMENTS>, count: u32) -> Scanned {
    var scanned = Scanned(running, given);
    for (var number = 0u; number < count; number++) {
        scanned.running = running_take(scanned.running, scanned.results[number]);
        scanned.results[number] = running_result(scanned.running, TRAITS);
    }
    return scanned;
}

// Gives the target a run that has ended. `first` is the offset of the line's index 0.
fn end_run(state: ScanState, first: u32) {
    let at = offset_in_window(first, state.index);
    if is_in_window(state.index) && is_in_page(at) {
        finish_run(at, state.running);
    }
}

// Takes the first `count` terms of a scatter, each with its index. A run is known to have ended only at the next index,
// so it may be the thread of the next part that ends it.
fn scatter_each(before: ScanState, given: array<vec4u, ELEMENTS>, count: u32, first: u32) -> ScanState {
    var state = before;
    var terms = given;
    for (var number = 0u; number < count; number++) {
        let term = terms[number];
        if any(term.zw != state.index) {
            end_run(state, first);
            state = ScanState(running_start(), term.zw);
        }
        state.running = running_take(state.running, term.xy);
    }
    return state;
}
