// An axis that indices choose along may cross several pages, of which a dispatch sees one. `src/plan/windows.rs` finds
// each page's window: the indices that may lead into it. A kernel has that as its argument `window`.

struct IndexWindow {
    stride: u32,
    // The distance from the start of the page to the operand's first element at the window's first index. It may be
    // negative.
    shift: u32,
    page_length: u32,
    start_low: u32,
    start_high: u32,
    length_low: u32,
    length_high: u32,
}

fn index_in_window(index: vec2u) -> vec2u {
    return u64_sub(index, vec2u(params.args.window.start_low, params.args.window.start_high));
}

fn is_in_window(index: vec2u) -> bool {
    return wide_below(index_in_window(index), vec2u(params.args.window.length_low, params.args.window.length_high));
}

// Where an index leads from the offset `first`. Within the window, an element is less than a page before or after this
// page, so an offset that has wrapped is large.
fn offset_in_window(first: u32, index: vec2u) -> u32 {
    return first + params.args.window.shift + index_in_window(index).x * params.args.window.stride;
}

fn is_in_page(offset: u32) -> bool {
    return offset < params.args.window.page_length;
}
