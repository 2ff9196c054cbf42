// How the threads of a row group merge their accumulators: by atomics on workgroup memory, a word at a time.
//
// Every thread of the workgroup calls an accumulator's `give`. After a barrier, thread number t is the leader of row
// group t, and calls `collect`. So the threads that finalise results are neighbours, and the others wait at no cost.
// Collecting leaves the words zero for the next merge, which must wait for another barrier.
//
// A cell holds one accumulator, and each row group has one. The generated code declares SHARED_WORDS.

var<workgroup> shared_words: array<atomic<u32>, SHARED_WORDS>;

struct MergeCells {
    // The cell of the thread's row group, and that of the one which it leads.
    own: u32,
    led: u32,
    is_member: bool,
}

// The remainders change no cell that is used. They show a compiler that it needs no bounds checks.
fn merge_cells_of(assignment: Assignment, thread: u32) -> MergeCells {
    return MergeCells(assignment.row_group % MERGING_CELLS, thread % MERGING_CELLS, is_in_row_group(assignment));
}

fn give_highest(cells: MergeCells, word: u32, value: u32) {
    atomicMax(&shared_words[word * MERGING_CELLS + cells.own], select(0u, value, cells.is_member));
}

// Gives every thread the highest value in its row group.
fn agree_on_highest(cells: MergeCells, word: u32, value: u32) -> u32 {
    give_highest(cells, word, value);
    workgroupBarrier();
    return atomicLoad(&shared_words[word * MERGING_CELLS + cells.own]);
}

fn give_sum(cells: MergeCells, word: u32, value: u32) {
    atomicAdd(&shared_words[word * MERGING_CELLS + cells.own], select(0u, value, cells.is_member));
}

fn collect_word(cells: MergeCells, word: u32) -> u32 {
    return atomicExchange(&shared_words[word * MERGING_CELLS + cells.led], 0u);
}

// A u64 takes three words, of 24, 24 and 16 bits, which have room for the carries of a whole workgroup.
fn give_wide_sum(cells: MergeCells, first_word: u32, value: vec2u) {
    give_sum(cells, first_word, value.x & 0xffffffu);
    give_sum(cells, first_word + 1u, wide_right(value, 24u).x & 0xffffffu);
    give_sum(cells, first_word + 2u, value.y >> 16u);
}

fn collect_wide_sum(cells: MergeCells, first_word: u32) -> vec4u {
    let middle = wide_left(vec2u(collect_word(cells, first_word + 1u), 0u), 24u);
    let high = collect_word(cells, first_word + 2u);
    return u128_add_wide(vec4u(collect_word(cells, first_word), high << 16u, high >> 16u, 0u), middle);
}

// Where a leader leaves a result for the threads of its row group. They read one place for each result in turn, and
// Apple's compiler may reuse a plain load across a barrier. So the words are atomics.
var<workgroup> shared_results: array<atomic<u32>, 2u * MERGING_CELLS>;

fn share_result(cell: u32, bits: vec2u, is_wide: bool) {
    atomicExchange(&shared_results[cell], bits.x);
    if is_wide {
        atomicExchange(&shared_results[MERGING_CELLS + cell], bits.y);
    }
}

fn shared_result(cells: MergeCells, is_wide: bool) -> vec2u {
    var bits = vec2u(atomicLoad(&shared_results[cells.own]), 0u);
    if is_wide {
        bits.y = atomicLoad(&shared_results[MERGING_CELLS + cells.own]);
    }
    return bits;
}

// Once this is set it stays so, as a workgroup that has had one doubt is likely to have more.
var<workgroup> shared_doubt: atomic<u32>;

// Whether any thread of the workgroup has a doubt. All must call it, and it is a barrier.
fn is_any_in_doubt(is_in_doubt: bool) -> bool {
    if is_in_doubt {
        atomicMax(&shared_doubt, 1u);
    }
    return workgroupUniformLoad(&shared_doubt) != 0u;
}

fn forget_doubts(thread: u32) {
    if thread == 0u {
        atomicExchange(&shared_doubt, 0u);
    }
}
