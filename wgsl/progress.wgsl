// Ends every pass. It counts the pass, and the markers that transfers have left since the last one.
// `src/runtime/queue/progress.rs` tells why. Each thread has one slot.

struct Counter {
    count: atomic<u32>,
    // A copy needs a source, so this is the marker that staged uploads put into their slot.
    marker: u32,
}

@group(0) @binding(0) var<storage, read_write> counter: Counter;
@group(0) @binding(1) var<storage, read_write> slots: array<u32>;

@compute @workgroup_size(MARKER_SLOTS)
fn main(@builtin(local_invocation_index) thread: u32) {
    if thread == 0u {
        atomicAdd(&counter.count, 1u);
        counter.marker = 1u;
    }
    if slots[thread] != 0u {
        atomicAdd(&counter.count, 1u);
        slots[thread] = 0u;
    }
}
