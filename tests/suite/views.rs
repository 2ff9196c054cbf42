//! Views against ndarray's, and printing.

use fastrand::Rng;
use ndarray::{ArrayD, Axis, IxDyn, Slice};
use stridewise::{Complex32, DType, Tensor};

use crate::oracles::mirror::{places, random_shape};
use crate::{gpu, vector};

/// Takes the same random view of both.
fn step(random: &mut Rng, tensor: &Tensor, mut array: ArrayD<usize>) -> (Tensor, ArrayD<usize>) {
    if tensor.rank() == 0 {
        return (tensor.unsqueeze(0).unwrap(), array.insert_axis(Axis(0)));
    }
    let axis = random.usize(..tensor.rank());
    let (start, other) = (random.usize(..tensor.shape()[axis]), random.usize(..tensor.rank()));
    let view = match random.u8(..7) {
        0 => {
            let mut order: Vec<_> = (0..tensor.rank()).collect();
            random.shuffle(&mut order);
            array = array.permuted_axes(&order[..]);
            tensor.permute(order)
        }
        1 => {
            array.swap_axes(axis, other);
            tensor.transpose(axis, other)
        }
        2 => {
            let (end, step) = (random.usize(start + 1..=tensor.shape()[axis]), random.usize(1..4));
            array.slice_axis_inplace(Axis(axis), Slice::from(start..end).step_by(step as isize));
            tensor.slice_step(axis, start..end, step)
        }
        3 => {
            array.invert_axis(Axis(axis));
            tensor.flip(axis)
        }
        4 => {
            array.index_axis_inplace(Axis(axis), start);
            tensor.index_axis(axis, start)
        }
        5 => {
            let mut shape = tensor.shape().to_vec();
            shape.insert(axis, 2);
            array = array.insert_axis(Axis(axis)).broadcast(IxDyn(&shape)).unwrap().to_owned();
            tensor.unsqueeze(axis).unwrap().broadcast_to(shape)
        }
        _ => {
            let mut shape = tensor.shape().to_vec();
            let factor = (2..5).find(|&factor| shape[axis].is_multiple_of(factor)).unwrap_or(shape[axis]);
            shape[axis] /= factor;
            shape[other] *= factor;
            let Ok(view) = tensor.reshape(&shape) else {
                assert!(!tensor.is_contiguous());
                return (tensor.clone(), array);
            };
            array = array.to_shape(shape).unwrap().to_owned();
            Ok(view)
        }
    };
    (view.unwrap(), array)
}

#[test]
fn chains_of_views_name_the_elements_that_ndarray_does() {
    let storage = vector(&[0u8; 500]);
    for seed in 0..2_000 {
        let random = &mut Rng::with_seed(seed);
        let shape = random_shape(random, 500);
        let len = shape.iter().product();
        let mut tensor = storage.slice(0, ..len).unwrap().reshape(&shape).unwrap();
        let mut array = ArrayD::from_shape_vec(shape, (0..len).collect()).unwrap();
        for _ in 0..6 {
            (tensor, array) = step(random, &tensor, array);
            assert!(tensor.shape() == array.shape() && places(&tensor).iter().eq(&array), "seed {seed}: {tensor:?}");
            assert!(tensor.shares_storage(&storage));
        }
    }
}

#[test]
fn contiguous_copies_only_when_it_must() {
    let x = gpu().tensor(&[1, 2, 3, 4], [2, 2]).unwrap();
    assert!(x.contiguous().unwrap().shares_storage(&x) && !x.to_contiguous().unwrap().shares_storage(&x));
    let copy = x.transpose(0, 1).unwrap().contiguous().unwrap();
    assert_eq!(copy.reshape([4]).unwrap().to_vec::<i32>().unwrap(), [1, 3, 2, 4]);
}

#[test]
fn bytes_can_be_seen_as_another_type() {
    let bytes = gpu().tensor(&[1u8, 0, 2, 0, 3, 0, 0, 1], [2, 4]).unwrap();
    let shorts = bytes.flip(0).unwrap().view_as(DType::U16).unwrap();
    assert_eq!((shorts.shape(), shorts.to_vec::<u16>().unwrap()), (&[2, 2][..], vec![3, 256, 1, 2]));
    let truths = bytes.view_as(DType::Bool).unwrap();
    assert_eq!((&truths & true).eval().unwrap().to_bytes().unwrap(), [1, 0, 1, 0, 1, 0, 0, 1]);
    // Widening in place overlaps without coinciding.
    (bytes.slice(1, ..2).unwrap() + 0).eval_into(&bytes.view_as(DType::U16).unwrap()).unwrap();
    assert_eq!(bytes.to_vec::<u8>().unwrap(), [1, 0, 0, 0, 3, 0, 0, 0]);
}

#[test]
fn tensors_print() {
    let x = gpu().tensor(&[1.0f32, 2.5, -0.0, f32::NAN], [2, 2]).unwrap();
    assert_eq!(format!("{x}"), "[[1.0, 2.5],\n [-0.0, NaN]]");
    assert_eq!(format!("{:.2}", x.index_axis(0, 0).unwrap()), "[1.00, 2.50]");
    assert_eq!(format!("{:?}", x.flip(0).unwrap()), "Tensor(f32 [2, 2], strides [-2, 1], offset 2)");
    assert_eq!(gpu().full([], true).unwrap().to_string(), "true");
    assert_eq!(gpu().zeros([3, 0], DType::I8).unwrap().to_string(), "[]");
    assert_eq!(vector(&[Complex32::new(1.0, -2.0)]).to_string(), "[1-2i]");
    assert_eq!(vector(&(0..2000).collect::<Vec<i32>>()).to_string(), "[0, 1, 2, ..., 1997, 1998, 1999]");
    let vast = gpu().full([], 7u8).unwrap().broadcast_to([1 << 15, 1 << 15]).unwrap();
    assert_eq!(vast.to_string().lines().count(), 7);
}
