//! Picking elements along an axis by a view of indices.

use super::{elementwise, words};
use crate::launch::{Launch, call};
use crate::plan::{Grid, Role, Space, Strided, windows};
use crate::types::{DType, Picking, Result};

/// A thread's work: finding three addresses, and moving an index and two elements.
const WORK_EACH: u64 = 256;

/// From this length, a thread takes an element from each quarter of a row. The first three quarters are then whole.
const QUARTERED_ROW: u64 = 32;

call! {
    struct Take {
        bindings: result, indices, source;
        arguments: count, row_length, source_stride, source_shift, page_length, length_low, length_high,
            window_start_low, window_start_high, window_length_low, window_length_high, fill_low, fill_high;
    }
}

/// The axis of a view that indices choose along.
struct IndexedAxis<V> {
    /// The source at index 0 of the axis. See [`Picking::first`].
    first: V,
    length: usize,
    stride: isize,
}

/// Writes the elements that `indices` name. They and the source broadcast to the result. An index outside the axis
/// gives the element with the bits `fill`.
pub fn take<L: Launch>(
    launcher: &mut L,
    (source, picking): (&L::View, Picking),
    indices: &L::View,
    result: &L::View,
    fill: u64,
) -> Result<()> {
    let (length, stride) = picking.along(source.layout());
    let source = &IndexedAxis { first: source.with_layout(picking.first(source.layout())), length, stride };
    match in_words(source, indices, result, fill) {
        _ if length == 0 => elementwise::fill(launcher, result, fill),
        Some((source, words, fill)) => gather(launcher, &source, indices, &words, fill),
        None => gather(launcher, source, indices, result, fill),
    }
}

/// The source, the result and the fill of a `take` as `u32`, if the last axis has narrow elements that share an index
/// and fill whole words. Storing less than a word takes an atomic.
fn in_words<V: Strided>(
    source: &IndexedAxis<V>,
    indices: &V,
    result: &V,
    fill: u64,
) -> Option<(IndexedAxis<V>, V, u64)> {
    let (dtype, width) = (result.dtype(), *result.shape().last()?);
    let per_word = Some(4 / dtype.size()).filter(|&count| count > 1 && dtype != DType::Bool)?;
    let as_words = |view: &V| {
        view.shape().last().filter(|&&last| last == width)?;
        Some(view.retyped(DType::U32, view.layout().reinterpret(dtype, DType::U32).ok()?))
    };
    if indices.shape().last().is_some_and(|&extent| extent != 1) || source.stride % per_word as isize != 0 {
        return None;
    }
    let source = IndexedAxis {
        first: as_words(&source.first)?,
        length: source.length,
        stride: source.stride / per_word as isize,
    };
    let bits = 8 * dtype.size();
    let repeated = (0..per_word).fold(0, |word, _| word << bits | fill & ((1 << bits) - 1));
    Some((source, as_words(result)?, repeated))
}

fn gather<L: Launch>(
    launcher: &mut L,
    source: &IndexedAxis<L::View>,
    indices: &L::View,
    result: &L::View,
    fill: u64,
) -> Result<()> {
    let (dtype, shape, rank) = (result.dtype(), result.shape(), result.rank());
    let (result_bits, source_bits) = (result.as_bits(), source.first.as_bits());

    // The indexed axis is not cut. A piece is one in which the source lies within a page at each end of that
    // axis, or is no longer than one.
    let mut space = Space::new(shape, [result, indices, &source.first, &source.first].map(|view| view.footprint(rank)));
    if space.len() == 0 {
        return Ok(());
    }
    space.operands[2..].iter_mut().for_each(|source| source.role = Role::Paged);
    space.operands[3].offset += source.stride as i64 * (source.length as i64 - 1);
    space.simplify();
    let most = Grid::most_threads(launcher.per_axis()).min(launcher.target().dispatch_work / WORK_EACH);
    let page_length = launcher.page_bytes() / dtype.size() as u64;
    let ([length_low, length_high], [fill_low, fill_high]) = (words(source.length as u64), words(fill));
    launcher.each_piece(space, most, &[], |launcher, mut space| {
        space.operands.truncate(3);
        space.simplify();
        let (first, span) = (space.operands[2].offset, space.operands[2].span(&space.extents));
        let shares_index = space.operands[1].strides[0] == 0 && space.extents[0] >= QUARTERED_ROW;
        let row_length = if shares_index { space.extents[0] as u32 } else { 0 };
        let work_each = if shares_index { 4 * WORK_EACH } else { WORK_EACH };
        space.extents[0] = space.extents[0].div_ceil(if shares_index { 4 } else { 1 });
        for window in windows(span, source.length as u64, source.stride as i64, page_length) {
            space.operands[2].offset = window.page_start;
            let [window_start_low, window_start_high] = words(window.indices.start);
            let [window_length_low, window_length_high] = words(window.indices.end - window.indices.start);
            let call = Take {
                result: &result_bits,
                indices,
                source: &source_bits,
                count: space.len() as u32,
                row_length,
                source_stride: source.stride as u32,
                source_shift: (first + window.indices.start as i64 * source.stride as i64 - window.page_start) as u32,
                page_length: page_length as u32,
                length_low,
                length_high,
                window_start_low,
                window_start_high,
                window_length_low,
                window_length_high,
                fill_low,
                fill_high,
            };
            launcher.threads(&call, &space, space.len(), work_each)?;
        }
        Ok(())
    })
}
