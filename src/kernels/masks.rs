//! The pixels that masks share. They are packed to bits and counted, a window of pixels at a time.

use std::ops::Range;

use super::{elementwise, starts_of};
use crate::launch::{Launch, Launcher, View, call};
use crate::plan::{Space, Strided};
use crate::types::tuning::{MASK_COPY_BYTES, MASK_COUNTS, MASK_THREADS, MASK_WINDOW, WORKGROUP_SIZE};
use crate::types::{DType, Layout, Result};

/// Packed words go in groups of four.
const GROUP_BYTES: usize = 16;
const GROUP_PIXELS: usize = 8 * GROUP_BYTES;
/// A thread counts for so many masks of each set.
const MASKS_PER_THREAD: u32 = 4;
/// Fewer groups than this are not worth a thread's additions to the counts.
const FEWEST_GROUPS_PER_THREAD: u32 = 4;

/// A thread's work in packing a word, and in counting a group.
const WORD_WORK: u64 = 1024;
const GROUP_WORK: u64 = 512;

call! {
    struct Pack {
        bindings: pixels, packed;
        arguments: first_workgroup, masks, first_mask, all_masks, words, length, width, row_stride, pixel_stride,
            has_whole_vectors, is_interleaved;
    }
}

call! {
    struct Count {
        bindings: first, second, counts;
        arguments: first_workgroup, end_workgroup, images, rows, columns, groups, slices;
    }
}

/// How many images, and how many masks of each set, [`counts`] can take at once.
pub fn block(launcher: &Launcher, rows: usize, columns: usize, pixels: usize) -> [usize; 3] {
    let page_bytes = launcher.page_bytes() as usize;
    let cells = MASK_COUNTS.min(page_bytes / DType::U32.size());
    let beside = |others: usize, all: usize| (cells / (others + 1) - 1).min(page_bytes / GROUP_BYTES).min(all).max(1);
    let columns = beside(rows.min(cells.isqrt() - 1), columns);
    let rows = beside(columns, rows);
    // More images must not make the windows shorter.
    let window_bytes = pixels.clamp(1, MASK_WINDOW).div_ceil(GROUP_PIXELS) * GROUP_BYTES;
    let images = (cells / (rows + 1) / (columns + 1)).min(page_bytes / window_bytes / rows.max(columns));
    [images.max(1), rows, columns]
}

/// Counts the pixels that each pair shares, for masks `[..., N, H, W]` and `[..., M, H, W]` with the same batch axes.
/// The result is `u32` `[..., N + 1, M + 1]`. The last row and column are the masks' own areas.
pub fn counts(launcher: &mut Launcher, first: &View, second: &View) -> Result<View> {
    let (batch, pixels) = (&first.shape()[..first.rank() - 3], &first.shape()[first.rank() - 2..]);
    let (images, [rows, columns]) =
        (batch.iter().product::<usize>(), [first, second].map(|it| it.shape()[batch.len()]));
    let counts = &elementwise::filled(launcher, &[batch, &[rows + 1, columns + 1]].concat(), DType::U32, 0)?;
    // A binding must hold a window of one mask as it is, and of all of them packed.
    let page_bytes = launcher.page_bytes() as usize;
    let longest_window = MASK_WINDOW
        .min(page_bytes / first.dtype().size().max(second.dtype().size()))
        .min((page_bytes / GROUP_BYTES / images / rows.max(columns)).saturating_mul(GROUP_PIXELS));
    for (origin, shape) in Layout::contiguous(pixels).blocks(longest_window) {
        let mut packed = |masks: &View, each: usize| {
            let (axis, layout) = (batch.len() + 1, masks.layout());
            let window = layout.slice(launcher.op(), axis, origin[0]..origin[0] + shape[0], 1)?;
            let window = window.slice(launcher.op(), axis + 1, origin[1]..origin[1] + shape[1], 1)?;
            let groups = (shape[0] * shape[1]).div_ceil(GROUP_PIXELS);
            let packed = launcher.allocate(&[groups, images, each, GROUP_BYTES / 4], DType::U32)?;
            pack(launcher, &masks.with_layout(window), 0, &packed).map(|()| packed)
        };
        let (first, second) = (packed(first, rows)?, packed(second, columns)?);
        count(launcher, &first, &second, counts)?;
    }
    Ok(counts.clone())
}

/// Packs masks that follow each other from number `first_mask` on. If they lie across pages they are halved, until they
/// are few enough to copy.
fn pack(launcher: &mut Launcher, masks: &View, first_mask: usize, packed: &View) -> Result<()> {
    let (leading, pixels) = masks.shape().split_at(masks.rank() - 2);
    let (count, length) = (leading.iter().product::<usize>(), pixels[0] * pixels[1]);
    let is_small = masks.len() * masks.dtype().size() <= MASK_COPY_BYTES.min(launcher.page_bytes() as usize);
    if !(masks.lies_in_one_page(launcher.page_bytes()) || is_small || count == 1) {
        let mut done = first_mask;
        return Layout::contiguous(leading).blocks(count.div_ceil(2)).try_for_each(|(origin, shape)| {
            let part = masks.with_layout(masks.layout().block(&origin, &shape));
            pack(launcher, &part, done, packed).map(|()| done += part.len() / length)
        });
    }
    let (masks, dtype) = (elementwise::within_one_page(launcher, masks)?, masks.dtype());
    let flat = masks.layout().reshape(&[leading, &[length]].concat()).ok();
    let whole_vectors =
        flat.as_ref().filter(|_| dtype.size() == 1).and_then(|flat| flat.reinterpret(dtype, DType::U32).ok());
    let (has_whole_vectors, width) = (whole_vectors.is_some(), if flat.is_some() { 0 } else { pixels[1] });
    let layout = whole_vectors.or(flat).unwrap_or_else(|| masks.layout().clone());
    let [mask_stride, row_stride, pixel_stride] =
        [leading.len() - 1, leading.len(), layout.strides.len() - 1].map(|axis| layout.strides[axis]);
    let is_interleaved = mask_stride != 0 && mask_stride.unsigned_abs() < pixel_stride.unsigned_abs();
    let stored = if has_whole_vectors { DType::U32 } else { dtype.as_unsigned() };
    let pixels = &masks.retyped(stored, layout);

    let all_masks = packed.shape()[1] * packed.shape()[2];
    let (count, words) = (count as u32, (packed.len() / all_masks) as u32);
    let call = |workgroups: Range<u32>| Pack {
        pixels,
        packed,
        first_workgroup: workgroups.start,
        masks: count,
        first_mask: first_mask as u32,
        all_masks: all_masks as u32,
        words,
        length: length as u32,
        width: width as u32,
        row_stride: row_stride as u32,
        pixel_stride: pixel_stride as u32,
        has_whole_vectors: has_whole_vectors.into(),
        is_interleaved: is_interleaved.into(),
    };
    let space = starts_of(pixels, leading);
    launcher.groups(call, &space, (count * words).div_ceil(WORKGROUP_SIZE), WORD_WORK)
}

fn count(launcher: &mut Launcher, first: &View, second: &View, counts: &View) -> Result<()> {
    let [groups, images, rows] = [0, 1, 2].map(|axis| first.shape()[axis] as u32);
    let columns = second.shape()[2] as u32;
    let threads_per_slice = images * (rows / MASKS_PER_THREAD + 1) * (columns / MASKS_PER_THREAD + 1);
    let slices = (MASK_THREADS / threads_per_slice).min(groups / FEWEST_GROUPS_PER_THREAD).max(1);
    let call = |workgroups: Range<u32>| Count {
        first,
        second,
        counts,
        first_workgroup: workgroups.start,
        end_workgroup: workgroups.end,
        images,
        rows,
        columns,
        groups,
        slices,
    };
    let workgroups = (slices * threads_per_slice).div_ceil(WORKGROUP_SIZE);
    launcher.groups(call, &Space::default(), workgroups, GROUP_WORK * u64::from(groups.div_ceil(slices)))
}
