// A scatter that adds integers, by atomics. Those on one address take turns, so a workgroup first adds in bins of its
// own. Each bin serves the first index that comes to it, which is likely a popular one. Any other index that it meets
// goes straight to the target. If the target is short, each index has several bins, so that fewer threads meet in one.

// The lowest bit of a tag says that the bin is claimed. The others hold one more than its index, once that is written.
var<workgroup> bin_tags: array<atomic<u32>, BINS>;
var<workgroup> bin_lows: array<atomic<u32>, BINS>;
var<workgroup> bin_highs: array<atomic<u32>, BINS>;

fn clear_bins(thread: u32) {
    for (var bin = thread; bin < BINS; bin += WORKGROUP_SIZE) {
        atomicExchange(&bin_tags[bin], 0u);
        atomicExchange(&bin_lows[bin], 0u);
        atomicExchange(&bin_highs[bin], 0u);
    }
    workgroupBarrier();
}

// What adding a value to a low word that held `old` leaves for the high word.
fn high_addend(value: vec2u, old: u32) -> u32 {
    return select(0u, value.y + u32(old + value.x < old), TRAITS.is_wide);
}

// The target is the kernel's first binding, and `first` is the offset of the line's index 0.
fn add_to_target(first: u32, index: u32, value: vec2u) {
    let at = offset_in_window(first, vec2u(index, 0u));
    if is_in_window(vec2u(index, 0u)) && is_in_page(at) {
        let high = high_addend(value, atomicAdd(&buffer0[at << u32(TRAITS.is_wide)], value.x));
        if high != 0u {
            atomicAdd(&buffer0[2u * at + 1u], high);
        }
    }
}

fn add_to_bin(thread: u32, first: u32, index: u32, value: vec2u) {
    let bin = (index * params.args.bin_copies + (thread & (params.args.bin_copies - 1u))) % BINS;
    let own_tag = 2u * index + 3u;
    if atomicLoad(&bin_tags[bin]) != own_tag {
        if atomicOr(&bin_tags[bin], 1u) != 0u {
            add_to_target(first, index, value);
            return;
        }
        atomicOr(&bin_tags[bin], own_tag);
    }
    let high = high_addend(value, atomicAdd(&bin_lows[bin], value.x));
    if high != 0u {
        atomicAdd(&bin_highs[bin], high);
    }
}

fn flush_bins(thread: u32, first: u32) {
    workgroupBarrier();
    for (var bin = thread; bin < BINS; bin += WORKGROUP_SIZE) {
        let tag = atomicLoad(&bin_tags[bin]);
        if tag != 0u {
            add_to_target(first, tag / 2u - 1u, vec2u(atomicLoad(&bin_lows[bin]), atomicLoad(&bin_highs[bin])));
        }
    }
}
