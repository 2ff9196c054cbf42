//! Picking elements by index, from row-major values.

use ndarray::{ArrayD, ArrayViewD, Dimension};
use stridewise::Outside;

pub fn take<T: Copy>(
    source: &[T],
    shape: &[usize],
    axis: usize,
    indices: &[impl Copy + Into<i128>],
    fill: T,
) -> Vec<T> {
    let inner: usize = shape[axis + 1..].iter().product();
    let mut taken = Vec::new();
    for slices in source.chunks(shape[axis] * inner) {
        for &index in indices {
            taken.extend(slices.chunks(inner).nth(position_of(index)).map_or(vec![fill; inner], <[T]>::to_vec));
        }
    }
    taken
}

/// The two have one rank, and broadcast along every axis but `axis`.
pub fn take_along_axis<T: Copy>(
    source: ArrayViewD<T>,
    axis: usize,
    indices: ArrayViewD<impl Copy + Into<i128>>,
    fill: T,
) -> ArrayD<T> {
    let mut shape: Vec<_> = source.shape().iter().zip(indices.shape()).map(|(&a, &b)| a.max(b)).collect();
    shape[axis] = indices.shape()[axis];
    ArrayD::from_shape_fn(shape, |position| {
        let within = |shape: &[usize]| -> Vec<usize> {
            position.slice().iter().zip(shape).map(|(&at, &extent)| if extent == 1 { 0 } else { at }).collect()
        };
        let mut picked = within(source.shape());
        picked[axis] = position_of(indices[&within(indices.shape())[..]]);
        source.get(&picked[..]).copied().unwrap_or(fill)
    })
}

/// The index that another stands for, in an axis that is not empty. With a fill value, it stays outside.
pub fn inside(index: i128, length: usize, outside: Outside) -> i128 {
    let last = length as i128 - 1;
    match outside {
        Outside::Wrap => index.rem_euclid(last + 1),
        Outside::Clamp => index.clamp(0, last),
        Outside::Reflect => last - (last - index.rem_euclid((2 * last).max(1))).abs(),
        _ => index,
    }
}

/// `fill` stands for the number in `outside`, if it has one.
pub fn pad<T: Copy>(source: ArrayViewD<T>, widths: &[(usize, usize)], outside: Outside, fill: T) -> ArrayD<T> {
    let axes = || source.shape().iter().zip(widths);
    let shape = Vec::from_iter(axes().map(|(length, (before, after))| before + length + after));
    ArrayD::from_shape_fn(shape, |position| {
        let picked = axes()
            .zip(position.slice())
            .map(|((&length, &(before, _)), &at)| position_of(inside(at as i128 - before as i128, length, outside)));
        source.get(&Vec::from_iter(picked)[..]).copied().unwrap_or(fill)
    })
}

/// A negative index is past the end of any axis.
fn position_of(index: impl Into<i128>) -> usize {
    index.into().try_into().unwrap_or(usize::MAX)
}
