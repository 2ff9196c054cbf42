//! Picking elements by index, from row-major values.

use ndarray::{ArrayD, ArrayViewD, Dimension};

pub fn take<T: Copy>(source: &[T], shape: &[usize], axis: usize, indices: &[i16], fill: T) -> Vec<T> {
    let inner: usize = shape[axis + 1..].iter().product();
    let mut taken = Vec::new();
    for slices in source.chunks(shape[axis] * inner) {
        for &index in indices {
            taken.extend(slices.chunks(inner).nth(index as usize).map_or(vec![fill; inner], <[T]>::to_vec));
        }
    }
    taken
}

/// The two have one rank, and broadcast along every axis but `axis`.
pub fn take_along_axis<T: Copy>(source: ArrayViewD<T>, axis: usize, indices: ArrayViewD<i16>, fill: T) -> ArrayD<T> {
    let mut shape: Vec<_> = source.shape().iter().zip(indices.shape()).map(|(&a, &b)| a.max(b)).collect();
    shape[axis] = indices.shape()[axis];
    ArrayD::from_shape_fn(shape, |position| {
        let within = |shape: &[usize]| -> Vec<usize> {
            position.slice().iter().zip(shape).map(|(&at, &extent)| if extent == 1 { 0 } else { at }).collect()
        };
        let mut picked = within(source.shape());
        picked[axis] = indices[&within(indices.shape())[..]] as usize;
        source.get(&picked[..]).copied().unwrap_or(fill)
    })
}
