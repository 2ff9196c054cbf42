//! Picking elements along an axis by a view of indices.

use std::sync::Arc;

use super::elementwise;
use crate::launch::{Launcher, View, call};
use crate::plan::{Grid, Piece, Space};
use crate::types::{DType, Result};

/// Finding three addresses, and moving an index and two elements.
const WORK_EACH: u64 = 256;

call! {
    struct Take {
        bindings: result, indices, source;
        arguments: count, source_stride, length_low, length_high, window_start_low, window_start_high,
            window_length_low, window_length_high, fill_low, fill_high;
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

    // With the indexed axis as one more, the planner cuts it into windows that fit a binding.
    let mut space = Space::new(shape, [&result, indices, &source.first].map(|view| view.footprint(rank)));
    space.extents.push(source.length as u64);
    for (operand, stride) in space.operands.iter_mut().zip([0, 0, source.stride as i64]) {
        operand.strides.push(stride);
    }
    let most = Grid::most_threads(launcher.per_axis()).min(launcher.dispatch_work / WORK_EACH);
    let ([length_low, length_high], [fill_low, fill_high]) = (words(source.length as u64), words(fill));
    for mut window in space.pieces(launcher.page_bytes(), u64::MAX) {
        let [window_start_low, window_start_high] = words(window.origin[rank]);
        let [window_length_low, window_length_high] = words(window.space.extents[rank]);
        window.space.remove_axis(rank);
        window.space.simplify();
        launcher.each_piece(window.space, most, &[], |launcher, Piece { space, .. }| {
            let call = Take {
                result: &result_bits,
                indices,
                source: &source_bits,
                count: space.len() as u32,
                source_stride: source.stride as u32,
                length_low,
                length_high,
                window_start_low,
                window_start_high,
                window_length_low,
                window_length_high,
                fill_low,
                fill_high,
            };
            launcher.threads(&call, &space, space.len(), WORK_EACH)
        })?;
    }
    Ok(result)
}

/// Elements are only moved, so all types of one size share a kernel. A bool is still written as 0 or 1.
fn as_bits(view: &View) -> View {
    let dtype = if view.dtype() == DType::Bool { DType::Bool } else { view.dtype().as_unsigned() };
    View::new(Arc::clone(view.storage()), dtype, view.layout().clone())
}

fn words(value: u64) -> [u32; 2] {
    [value as u32, (value >> 32) as u32]
}
