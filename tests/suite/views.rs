//! Views against ndarray's, and printing.

use ndarray::{ArrayD, Axis, IxDyn, Slice};
use oracles::mirror::places;
use properties::check;
use properties::strategies::shape;
use proptest::prelude::*;
use stridewise::{Complex32, DType, Tensor};

use crate::{gpu, vector};

const MOST_ELEMENTS: usize = 500;
/// Each may add an axis to the four of a shape, which stays within the limit on rank.
const MOST_STEPS: usize = 11;
const HIGHEST_RANK: usize = 15;

/// A way to take a view. Axes and positions wrap round, so that a step fits whatever view the ones before it leave.
#[derive(Clone, Debug)]
enum Step {
    Flip {
        axis: usize,
    },
    Transpose {
        axis: usize,
        other: usize,
    },
    Index {
        axis: usize,
        at: usize,
    },
    Slice {
        axis: usize,
        start: usize,
        cut_from_end: usize,
        step: usize,
    },
    /// Inserts an axis of two elements.
    Broadcast {
        axis: usize,
    },
    /// Moves a factor from one extent to another.
    Reshape {
        from: usize,
        to: usize,
    },
    /// Axes that the view lacks are passed over.
    Permute {
        order: Vec<usize>,
    },
}

fn step() -> impl Strategy<Value = Step> {
    // Most ranks divide 12, so that their axes are equally likely.
    let (axis, position) = (|| 0..12usize, || 0..MOST_ELEMENTS);
    prop_oneof![
        axis().prop_map(|axis| Step::Flip { axis }),
        (axis(), axis()).prop_map(|(axis, other)| Step::Transpose { axis, other }),
        (axis(), position()).prop_map(|(axis, at)| Step::Index { axis, at }),
        (axis(), position(), position(), 1..4usize).prop_map(|(axis, start, cut_from_end, step)| Step::Slice {
            axis,
            start,
            cut_from_end,
            step
        }),
        axis().prop_map(|axis| Step::Broadcast { axis }),
        (axis(), axis()).prop_map(|(from, to)| Step::Reshape { from, to }),
        Just((0..HIGHEST_RANK).collect::<Vec<_>>()).prop_shuffle().prop_map(|order| Step::Permute { order }),
    ]
}

/// Takes the same view of both.
fn take_view(step: Step, tensor: &Tensor, array: &mut ArrayD<usize>) -> Result<Tensor, TestCaseError> {
    let (rank, mut shape) = (tensor.rank(), tensor.shape().to_vec());
    if rank == 0 {
        array.insert_axis_inplace(Axis(0));
        return Ok(tensor.unsqueeze(0)?);
    }
    Ok(match step {
        Step::Flip { axis } => {
            array.invert_axis(Axis(axis % rank));
            tensor.flip(axis % rank)?
        }
        Step::Transpose { axis, other } => {
            array.swap_axes(axis % rank, other % rank);
            tensor.transpose(axis % rank, other % rank)?
        }
        Step::Index { axis, at } => {
            let (axis, at) = (axis % rank, at % shape[axis % rank]);
            array.index_axis_inplace(Axis(axis), at);
            tensor.index_axis(axis, at)?
        }
        Step::Slice { axis, start, cut_from_end, step } => {
            let (axis, extent) = (axis % rank, shape[axis % rank]);
            let start = start % extent;
            let end = extent - cut_from_end % (extent - start);
            array.slice_axis_inplace(Axis(axis), Slice::from(start..end).step_by(step as isize));
            tensor.slice_step(axis, start..end, step)?
        }
        Step::Broadcast { axis } => {
            shape.insert(axis % rank, 2);
            *array = array.view().insert_axis(Axis(axis % rank)).broadcast(IxDyn(&shape)).unwrap().to_owned();
            tensor.unsqueeze(axis % rank)?.broadcast_to(shape)?
        }
        Step::Reshape { from, to } => {
            let extent = shape[from % rank];
            let factor = (2..5).find(|&factor| extent.is_multiple_of(factor)).unwrap_or(extent);
            shape[from % rank] /= factor;
            shape[to % rank] *= factor;
            let Ok(view) = tensor.reshape(&shape) else {
                prop_assert!(!tensor.is_contiguous(), "{:?} is refused the shape {:?}", tensor, shape);
                return Ok(tensor.clone());
            };
            *array = array.to_shape(shape)?.to_owned();
            view
        }
        Step::Permute { mut order } => {
            order.retain(|&axis| axis < rank);
            *array = std::mem::take(array).permuted_axes(&order[..]);
            tensor.permute(order)?
        }
    })
}

#[test]
fn chains_of_views_name_the_elements_that_ndarray_does() {
    let storage = vector(&[0u8; MOST_ELEMENTS]);
    let steps = proptest::collection::vec(step(), 1..=MOST_STEPS);
    check(2_000, (steps, shape(MOST_ELEMENTS)), |(steps, shape)| {
        let len = shape.iter().product();
        let mut tensor = storage.slice(0, ..len)?.reshape(&shape)?;
        let mut array = ArrayD::from_shape_vec(shape, (0..len).collect())?;
        for step in steps {
            let view = take_view(step, &tensor, &mut array)?;
            prop_assert!(view.shape() == array.shape() && places(&view).iter().eq(&array), "{tensor:?} gave {view:?}");
            prop_assert!(view.shares_storage(&storage));
            tensor = view;
        }
        Ok(())
    });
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
