//! The pixels that masks share. They are packed to bits and counted, a window of pixels at a time.

use std::ops::Range;

use super::{elementwise, starts_of, words};
use crate::launch::{Launcher, View, call};
use crate::plan::Space;
use crate::types::tuning::{MASK_COPY_BYTES, MASK_COUNTS, MASK_THREADS, MASK_WINDOW, WORKGROUP_SIZE};
use crate::types::{DType, Kind, Layout, Result};

/// Words go in groups of four.
const GROUP_BYTES: usize = 16;
const GROUP_PIXELS: usize = 8 * GROUP_BYTES;
/// A thread counts for so many masks of each set.
const MASKS_PER_THREAD: u32 = 4;
/// Fewer groups than this are not worth a thread's additions to the counts.
const FEWEST_GROUPS_PER_THREAD: u32 = 4;

/// For each thread: of packing a word, and of counting a group.
const WORD_WORK: u64 = 1024;
const GROUP_WORK: u64 = 512;

call! {
    struct Pack {
        bindings: pixels, packed;
        arguments: first_workgroup, masks, first_mask, all_masks, words, length, width, row_stride, pixel_stride,
            value_low, value_high, has_whole_runs, is_interleaved;
    }
}

call! {
    struct Count {
        bindings: first, second, counts;
        arguments: first_workgroup, end_workgroup, rows, columns, groups, slices;
    }
}

/// How many masks of each set [`counts`] can take at once.
pub fn block(launcher: &Launcher, rows: usize, columns: usize) -> [usize; 2] {
    let page_bytes = launcher.page_bytes() as usize;
    let cells = MASK_COUNTS.min(page_bytes / DType::U32.size());
    let beside = |others: usize, all: usize| (cells / (others + 1) - 1).min(page_bytes / GROUP_BYTES).min(all).max(1);
    let columns = beside(rows.min(cells.isqrt() - 1), columns);
    [beside(columns, rows), columns]
}

/// For masks `[N, H, W]` and `[M, H, W]`, the pixels that each pair shares, as `u32` `[N + 1, M + 1]`. The last row and
/// column are the masks' own areas.
pub fn counts(launcher: &mut Launcher, first: &View, second: &View) -> Result<View> {
    let [rows, columns] = [first, second].map(|masks| masks.shape()[0]);
    let counts = &elementwise::filled(launcher, &[rows + 1, columns + 1], DType::U32, 0)?;
    // A binding must hold a window of one mask as it is, and of all of them packed.
    let page_bytes = launcher.page_bytes() as usize;
    let longest_window = MASK_WINDOW
        .min(page_bytes / first.dtype().size().max(second.dtype().size()))
        .min((page_bytes / GROUP_BYTES / rows.max(columns)).saturating_mul(GROUP_PIXELS));
    for (origin, shape) in Layout::contiguous(&first.shape()[1..]).blocks(longest_window) {
        let mut packed = |masks: &View| {
            let window = masks.layout().block(&[0, origin[0], origin[1]], &[masks.shape()[0], shape[0], shape[1]]);
            let groups = (shape[0] * shape[1]).div_ceil(GROUP_PIXELS);
            let packed = launcher.allocate(&[groups, masks.shape()[0], GROUP_BYTES / 4], DType::U32)?;
            pack(launcher, &masks.with_layout(window), 0..masks.shape()[0], &packed).map(|()| packed)
        };
        let (first, second) = (packed(first)?, packed(second)?);
        count(launcher, &first, &second, counts)?;
    }
    Ok(counts.clone())
}

/// Packs a range of the masks. One that lies across pages is halved, until it is small enough to copy.
fn pack(launcher: &mut Launcher, all: &View, range: Range<usize>, packed: &View) -> Result<()> {
    let masks = all.with_layout(all.layout().slice(launcher.op, 0, range.clone(), 1)?);
    let is_small = masks.len() * masks.dtype().size() <= MASK_COPY_BYTES.min(launcher.page_bytes() as usize);
    if !(masks.lies_in_one_page() || is_small || range.len() == 1) {
        let middle = range.start + range.len() / 2;
        return [range.start..middle, middle..range.end]
            .into_iter()
            .try_for_each(|half| pack(launcher, all, half, packed));
    }
    let masks = elementwise::within_one_page(launcher, &masks)?;
    let (dtype, length) = (masks.dtype(), masks.shape()[1] * masks.shape()[2]);
    let flat = masks.layout().reshape(&[range.len(), length]).ok();
    let whole_runs =
        flat.as_ref().filter(|_| dtype.size() == 1).and_then(|flat| flat.reinterpret(dtype, DType::U32).ok());
    let (has_whole_runs, width) = (whole_runs.is_some(), if flat.is_some() { 0 } else { masks.shape()[2] });
    let layout = whole_runs.or(flat).unwrap_or_else(|| masks.layout().clone());
    let (row_stride, pixel_stride) = (layout.strides[1], layout.strides[layout.strides.len() - 1]);
    let is_interleaved = layout.strides[0] != 0 && layout.strides[0].unsigned_abs() < pixel_stride.unsigned_abs();
    let stored = if has_whole_runs { DType::U32 } else { dtype.as_unsigned() };
    let pixels = &masks.retyped(stored, layout);

    let [value_low, value_high] = words(!sign_bits(dtype));
    let (count, words) = (range.len() as u32, (packed.len() / packed.shape()[1]) as u32);
    let call = |workgroups: Range<u32>| Pack {
        pixels,
        packed,
        first_workgroup: workgroups.start,
        masks: count,
        first_mask: range.start as u32,
        all_masks: packed.shape()[1] as u32,
        words,
        length: length as u32,
        width: width as u32,
        row_stride: row_stride as u32,
        pixel_stride: pixel_stride as u32,
        value_low,
        value_high,
        has_whole_runs: has_whole_runs.into(),
        is_interleaved: is_interleaved.into(),
    };
    let space = starts_of(pixels, &[range.len()]);
    launcher.groups(call, &space, (count * words).div_ceil(WORKGROUP_SIZE), WORD_WORK)
}

/// The bits that a zero may have set.
fn sign_bits(dtype: DType) -> u64 {
    match dtype.kind() {
        Kind::Float => 1 << (8 * dtype.size() - 1),
        Kind::Complex => 1 << 63 | 1 << 31,
        _ => 0,
    }
}

fn count(launcher: &mut Launcher, first: &View, second: &View, counts: &View) -> Result<()> {
    let [groups, rows, columns] = [first.shape()[0], first.shape()[1], second.shape()[1]].map(|extent| extent as u32);
    let threads_per_slice = (rows / MASKS_PER_THREAD + 1) * (columns / MASKS_PER_THREAD + 1);
    let slices = (MASK_THREADS / threads_per_slice).min(groups / FEWEST_GROUPS_PER_THREAD).max(1);
    let call = |workgroups: Range<u32>| Count {
        first,
        second,
        counts,
        first_workgroup: workgroups.start,
        end_workgroup: workgroups.end,
        rows,
        columns,
        groups,
        slices,
    };
    let workgroups = (slices * threads_per_slice).div_ceil(WORKGROUP_SIZE);
    launcher.groups(call, &Space::default(), workgroups, GROUP_WORK * u64::from(groups.div_ceil(slices)))
}
