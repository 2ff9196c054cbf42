//! The drivers of the box kernels. Boxes are views of shape `[..., N, 4]`, of any real type.

pub(crate) mod matching;
pub(crate) mod nms;
pub(crate) mod overlaps;

use crate::launch::View;
use crate::types::{Comparison, Measure, Precision};

/// The first number of each box, which stands for the box in a plan.
fn first_numbers(boxes: &View) -> View {
    boxes.with_layout(boxes.layout().first_along(boxes.rank() - 1))
}

/// From one number of a box to the next. A negative stride wraps.
fn number_stride(boxes: &View) -> u32 {
    boxes.layout().strides[boxes.rank() - 1] as u32
}

/// Whether boxes that do not meet have an overlap of 0. Those measures are also the cheap ones.
fn is_zero_when_apart(comparison: Comparison) -> bool {
    matches!(comparison.measure, Measure::Iou | Measure::Iof)
}

/// The work of one overlap: one quick division, or with a hull to measure, several checked ones.
fn pair_work(comparison: Comparison) -> u64 {
    let in_f32 = if is_zero_when_apart(comparison) { 64 } else { 256 };
    // No step in `f64` is the hardware's.
    if comparison.precision == Precision::F64 { 16 * in_f32 } else { in_f32 }
}
