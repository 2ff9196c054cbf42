// In rows, the results of neighbouring threads lie a whole part apart, and a GPU takes several times as long over such
// stores. So they pass through workgroup memory, and neighbouring threads then store the words of one. That memory has
// room for only some threads' words, so the threads take turns to `stage` theirs.

const THREAD_WORDS = ELEMENTS * select(1u, 2u, TRAITS.is_wide);
const STAGED_THREADS = 8u * WORKGROUP_SIZE / THREAD_WORDS;
// After a thread's words come their place in the output, their number, and one word that staggers the banks.
const STAGED_STRIDE = THREAD_WORDS + 3u;

var<workgroup> staged_results: array<atomic<u32>, STAGED_THREADS * STAGED_STRIDE>;

fn stage(thread: u32, word: u32, value: u32) {
    atomicExchange(&staged_results[thread % STAGED_THREADS * STAGED_STRIDE + word], value);
}

// Both count elements.
fn stage_range(thread: u32, at: u32, count: u32) {
    stage(thread, THREAD_WORDS, at << u32(TRAITS.is_wide));
    stage(thread, THREAD_WORDS + 1u, count << u32(TRAITS.is_wide));
}

// A word that the thread is to store, its place, and how many words its own thread has.
fn staged_word(thread: u32, eighth: u32) -> vec3u {
    // The remainder shows a compiler that it needs no bounds check.
    let first = (thread % WORKGROUP_SIZE / THREAD_WORDS + eighth * STAGED_THREADS / 8u) * STAGED_STRIDE;
    let value = atomicLoad(&staged_results[first + thread % THREAD_WORDS]);
    let place = atomicLoad(&staged_results[first + THREAD_WORDS]) + thread % THREAD_WORDS;
    return vec3u(value, place, atomicLoad(&staged_results[first + THREAD_WORDS + 1u]));
}

// The output is the kernel's first binding.
fn store_staged_word(thread: u32, word: vec3u) {
    if thread % THREAD_WORDS < word.z {
        buffer0[word.y] = word.x;
    }
}

// Stores half of what is staged. This is not a loop, so that the loads overlap.
fn store_staged(thread: u32, half: u32) {
    let two = array(staged_word(thread, 4u * half), staged_word(thread, 4u * half + 1u));
    let more = array(staged_word(thread, 4u * half + 2u), staged_word(thread, 4u * half + 3u));
    store_staged_word(thread, two[0]);
    store_staged_word(thread, two[1]);
    store_staged_word(thread, more[0]);
    store_staged_word(thread, more[1]);
}
