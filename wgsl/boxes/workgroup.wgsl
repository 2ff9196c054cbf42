// How the threads of a workgroup agree on a value. Every thread must call these functions. Unlike any load from
// writable memory, their results may decide whether a barrier is reached.

// Apple's compiler assumes that nothing else changes a kernel's workgroup variables, even across a barrier, and so may
// load a plain one before thread 0 has stored it (wgpu#4500). It leaves an atomic load where it stands.
var<workgroup> broadcast_word: atomic<u32>;

// Gives every thread the value of thread 0.
fn broadcast_from_first(thread: u32, value: u32) -> u32 {
    if thread == 0u {
        atomicExchange(&broadcast_word, value);
    }
    return workgroupUniformLoad(&broadcast_word);
}

fn least_word_of_all(thread: u32, word: u32) -> u32 {
    if thread == 0u {
        atomicExchange(&broadcast_word, NOTHING);
    }
    workgroupBarrier();
    if word != NOTHING {
        atomicMin(&broadcast_word, word);
    }
    return workgroupUniformLoad(&broadcast_word);
}

// The lesser of two keys of three words. The first word decides, and the others break ties in turn.
fn lesser_key(a: vec3u, b: vec3u) -> vec3u {
    return select(a, b, select(b.x < a.x, wide_below(b.zy, a.zy), a.x == b.x));
}

// Gives every thread the least of their keys.
fn least_key_of_all(thread: u32, key: vec3u) -> vec3u {
    let first = least_word_of_all(thread, key.x);
    let second = least_word_of_all(thread, select(NOTHING, key.y, key.x == first));
    let ties = (key.x == first) & (key.y == second);
    return vec3u(first, second, least_word_of_all(thread, select(NOTHING, key.z, ties)));
}
