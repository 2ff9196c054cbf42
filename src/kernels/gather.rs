//! Picking elements along an axis by a view of indices.

use std::ops::Range;

use super::{elementwise, words};
use crate::launch::{Launch, call, shared_arguments};
use crate::plan::{Footprint, Role, Space, Strided, windows};
use crate::types::{DType, Picking, Result};

/// A thread's work: finding three addresses, and moving an index and two elements.
const WORK_EACH: u64 = 256;

/// From this length, a thread takes an element from each quarter of a row. The first three quarters are then whole.
const QUARTERED_ROW: u64 = 32;

shared_arguments! {
    pub(super) struct IndexWindow { stride, shift, page_length, start_low, start_high, length_low, length_high }
}

call! {
    struct Take {
        bindings: result, indices, source;
        arguments: count, row_length, length_low, length_high, fill_low, fill_high;
        shared: window: IndexWindow;
    }
}

impl IndexWindow {
    /// The window of each page that an indexed axis leads into, with the page's first element. `first` is the operand
    /// at index 0, in a piece with these extents.
    pub fn each(
        (first, extents): (&Footprint, &[u64]),
        (length, stride): (u64, i64),
        page_bytes: u64,
    ) -> impl Iterator<Item = (i64, Self)> + use<> {
        let (offset, page_length) = (first.offset, first.page_length(page_bytes));
        windows(first.span(extents), length, stride, page_length).map(move |window| {
            let Range { start, end } = window.indices;
            let ([start_low, start_high], [length_low, length_high]) = (words(start), words(end - start));
            let shift = (offset + start as i64 * stride - window.page_start) as u32;
            let (stride, page_length) = (stride as u32, page_length as u32);
            (window.page_start, Self { stride, shift, page_length, start_low, start_high, length_low, length_high })
        })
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
    let (shape, rank) = (result.shape(), result.rank());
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
    let most = launcher.target().most_threads(WORK_EACH);
    let ([length_low, length_high], [fill_low, fill_high]) = (words(source.length as u64), words(fill));
    launcher.each_piece(space, most, &[], |launcher, mut space| {
        space.operands.truncate(3);
        space.simplify();
        let axis = (source.length as u64, source.stride as i64);
        let windows = IndexWindow::each((&space.operands[2], &space.extents), axis, launcher.page_bytes());
        let shares_index = space.operands[1].strides[0] == 0 && space.extents[0] >= QUARTERED_ROW;
        let row_length = if shares_index { space.extents[0] as u32 } else { 0 };
        let work_each = if shares_index { 4 * WORK_EACH } else { WORK_EACH };
        space.extents[0] = space.extents[0].div_ceil(if shares_index { 4 } else { 1 });
        for (page_start, window) in windows {
            space.operands[2].offset = page_start;
            let (result, source, count) = (&result_bits, &source_bits, space.len() as u32);
            let call = Take {
                result,
                indices,
                source,
                count,
                row_length,
                length_low,
                length_high,
                fill_low,
                fill_high,
                window,
            };
            launcher.threads(&call, &space, space.len(), work_each)?;
        }
        Ok(())
    })
}
