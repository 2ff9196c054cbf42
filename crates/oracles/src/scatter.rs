//! Writing elements by index.

use ndarray::ArrayD;
use stridewise::{Combine, DType, ReduceOp};

use crate::answer::Value;
use crate::arrays::{Array, dtype, reduce_row};
use crate::take::{take, take_along_axis};

/// Gives `None` if the types do not have the scatter. The shapes must fit.
pub fn scatter(target: &Array, axis: usize, indices: &ArrayD<i128>, values: &Array, combine: Combine) -> Option<Array> {
    let (from, named) = (target.shape(), Vec::from_iter(indices.iter().copied()));
    let places = take(&Vec::from_iter((0..target.len()).map(Some)), from, axis, &named, None);
    let places = ArrayD::from_shape_vec([&from[..axis], indices.shape(), &from[axis + 1..]].concat(), places).unwrap();
    combined(target, &places, values, combine)
}

/// As [`scatter`], with an index for each value.
pub fn scatter_along_axis(
    target: &Array,
    axis: usize,
    indices: &ArrayD<i128>,
    values: &Array,
    combine: Combine,
) -> Option<Array> {
    let numbered = ArrayD::from_shape_vec(target.shape(), (0..target.len()).map(Some).collect()).unwrap();
    combined(target, &take_along_axis(numbered.view(), axis, indices.view(), None), values, combine)
}

/// `places` has the row-major place in the target of each value, unless it is skipped.
fn combined(target: &Array, places: &ArrayD<Option<usize>>, values: &Array, combine: Combine) -> Option<Array> {
    let own = dtype(target);
    let reduction = match combine {
        _ if dtype(values).kind() > own.kind() => return None,
        Combine::Replace => None,
        Combine::Add => Some(ReduceOp::Sum),
        _ if own == DType::C64 => return None,
        _ => Some(if matches!(combine, Combine::Max) { ReduceOp::Max } else { ReduceOp::Min }),
    };
    let mut meeting = Vec::from_iter(target.iter().map(|&old| vec![old]));
    for (place, value) in places.iter().zip(values.broadcast(places.shape()).unwrap()) {
        if let Some(place) = *place {
            meeting[place].push(value.cast(own));
        }
    }
    // The sum of integers or bools is wider than they are, and the cast wraps it, or tests it.
    let result = |terms: Vec<Value>| match reduction {
        Some(op) if terms.len() > 1 => reduce_row(op, &terms).unwrap().best().cast(own),
        _ => terms[terms.len() - 1],
    };
    Some(ArrayD::from_shape_vec(target.shape(), meeting.into_iter().map(result).collect()).unwrap())
}
