// Copies the source element that each index names. A dispatch sees only a window of the source's axis, and leaves
// the indices of other windows to their own dispatches. Operands: the result, the indices, the source.

fn kernel(group: vec3u, thread: u32) {
    let number = thread_number(group, thread);
    if number >= params.count {
        return;
    }
    let at = locate(number, 0u, 0u);
    // A negative index reads as a huge one.
    let index = load_indices(at.y);
    let in_window = u64_sub(index, vec2u(params.window_low, params.window_high));
    if wide_below(in_window, vec2u(params.window_length, params.window_length_high)) {
        store_result(at.x, load_source(at.z + in_window.x * params.source_stride));
    } else if !wide_below(index, vec2u(params.length_low, params.length_high)) {
        store_result(at.x, scalar_0());
    }
}
