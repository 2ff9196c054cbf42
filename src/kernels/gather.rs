//! Picking elements along an axis by a view of indices.

use std::sync::Arc;

use super::{elementwise, words};
use crate::launch::{Launcher, View, call};
use crate::plan::{Grid, Piece, Role, Space, windows};
use crate::types::{DType, Result};

/// Finding three addresses, and moving an index and two elements.
const WORK_EACH: u64 = 256;

call! {
    struct Take {
        bindings: result, indices, source;
        arguments: count, source_stride, source_shift, page_length, length_low, length_high, window_start_low,
            window_start_high, window_length_low, window_length_high, fill_low, fill_high;
    }
}

/// The axis of a view that indices choose along.
pub struct IndexedAxis {
    /// The view at index 0 of the axis, with its other axes lined up with the result's. If the axis is empty there
    /// is no such index, and only its type means anything.
    pub first: View,
    pub length: usize,
    pub stride: isize,
}

/// The elements that `indices` name, in a shape to which they and the source broadcast. An index outside the axis gives
/// the element with the bits `fill`.
pub fn take(launcher: &mut Launcher, source: &IndexedAxis, indices: &View, shape: &[usize], fill: u64) -> Result<View> {
    let (dtype, rank) = (source.first.dtype(), shape.len());
    if source.length == 0 {
        return elementwise::filled(launcher, shape, dtype, fill);
    }
    let result = launcher.allocate(shape, dtype)?;
    let (result_bits, source_bits) = (as_bits(&result), as_bits(&source.first));

    // The indexed axis is not cut. A piece is one in which the source lies within a page at each end of that
    // axis, or is no longer than one.
    let mut space =
        Space::new(shape, [&result, indices, &source.first, &source.first].map(|view| view.footprint(rank)));
    if space.len() == 0 {
        return Ok(result);
    }
    space.operands[2..].iter_mut().for_each(|source| source.role = Role::Paged);
    space.operands[3].offset += source.stride as i64 * (source.length as i64 - 1);
    space.simplify();
    let most = Grid::most_threads(launcher.per_axis()).min(launcher.dispatch_work / WORK_EACH);
    let page_length = launcher.page_bytes() / dtype.size() as u64;
    let ([length_low, length_high], [fill_low, fill_high]) = (words(source.length as u64), words(fill));
    launcher.each_piece(space, most, &[], |launcher, Piece { mut space, .. }| {
        space.operands.truncate(3);
        space.simplify();
        let (first, span) = (space.operands[2].offset, space.operands[2].span(&space.extents));
        for window in windows(span, source.length as u64, source.stride as i64, page_length) {
            space.operands[2].offset = window.page_start;
            let [window_start_low, window_start_high] = words(window.indices.start);
            let [window_length_low, window_length_high] = words(window.indices.end - window.indices.start);
            let call = Take {
                result: &result_bits,
                indices,
                source: &source_bits,
                count: space.len() as u32,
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
            launcher.threads(&call, &space, space.len(), WORK_EACH)?;
        }
        Ok(())
    })?;
    Ok(result)
}

/// Elements are only moved, so all types of one size share a kernel. A bool is still written as 0 or 1.
fn as_bits(view: &View) -> View {
    let dtype = if view.dtype() == DType::Bool { DType::Bool } else { view.dtype().as_unsigned() };
    View::new(Arc::clone(view.storage()), dtype, view.layout().clone())
}
