//! `take` and `take_along_axis` against plain Rust.

use fastrand::Rng;
use ndarray::ArrayD;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use stridewise::{DType, ErrorKind, Gpu, Limits, Tensor};

use crate::oracles::mirror::{MOST_AXES, Mirror, Placement};
use crate::oracles::take::{take, take_along_axis};
use crate::support::device::Device;
use crate::support::property::check_on;
use crate::support::strategies::{data_seed, input_arrangement, shape};
use crate::{assert_fails, gpu, limited, values, vector};

#[derive(Debug)]
struct Case {
    axis: usize,
    source: (Vec<usize>, Placement),
    indices: (Vec<usize>, Placement),
    data_seed: u64,
}

/// `shapes` gives the axis, the source's shape and that of the indices.
fn case(shapes: impl Strategy<Value = (usize, Vec<usize>, Vec<usize>)>) -> impl Strategy<Value = Case> {
    (shapes, input_arrangement(), input_arrangement(), data_seed()).prop_map(
        |((axis, source, indices), of_source, of_indices, data_seed)| Case {
            axis,
            source: (source.clone(), of_source.place(&source)),
            indices: (indices.clone(), of_indices.place(&indices)),
            data_seed,
        },
    )
}

impl Case {
    /// No element is zero, which is the fill. Some indices lie past each end of the axis.
    fn upload(&self, gpu: &Gpu) -> stridewise::Result<(Mirror<u8>, Mirror<i16>)> {
        let (mut random, extent) = (Rng::with_seed(self.data_seed), self.source.0[self.axis] as i16);
        let source = Mirror::new(gpu, &self.source.0, &self.source.1, || random.u8(1..))?;
        Ok((source, Mirror::new(gpu, &self.indices.0, &self.indices.1, || random.i16(-2..extent + 2))?))
    }
}

#[test]
fn take_picks_along_any_axis_of_any_layout() {
    for device in [Device::unlimited(), Device::limited(Limits::tiny())] {
        let shapes =
            (shape(600), any::<Index>()).prop_map(|(shape, axis)| (axis.index(shape.len()), shape, vec![2, 3]));
        check_on(device, 30, case(shapes), |gpu, case| {
            let ((source, indices), axis, shape) = (case.upload(gpu)?, case.axis, &case.source.0);
            let taken = source.view.take(axis, &indices.view, 0)?;
            prop_assert_eq!(taken.shape(), [&shape[..axis], &[2, 3], &shape[axis + 1..]].concat());
            prop_assert_eq!(taken.to_vec::<u8>()?, take(&source.values(), shape, axis, &indices.values(), 0));
            Ok(())
        });
    }
}

/// Along the other axes, either the source or the indices may have one element, and be broadcast.
fn shapes_of_one_rank() -> impl Strategy<Value = (usize, Vec<usize>, Vec<usize>)> {
    #[derive(Clone, Copy, Debug, PartialEq)]
    enum Single {
        Neither,
        Source,
        Indices,
    }
    let singles = proptest::array::uniform::<_, MOST_AXES>(select(&[Single::Neither, Single::Source, Single::Indices]));
    (shape(600), any::<Index>(), 1..8usize, singles).prop_map(|(shape, axis, picks, singles)| {
        let axis = axis.index(shape.len());
        let [mut source, mut indices] = [Single::Source, Single::Indices].map(|side| {
            let extents = shape.iter().zip(singles).map(|(&extent, single)| if single == side { 1 } else { extent });
            extents.collect::<Vec<_>>()
        });
        (source[axis], indices[axis]) = (shape[axis], picks);
        (axis, source, indices)
    })
}

#[test]
fn take_along_axis_picks_for_each_position_in_any_layout() {
    for device in [Device::unlimited(), Device::limited(Limits::tiny())] {
        check_on(device, 60, case(shapes_of_one_rank()), |gpu, case| {
            let (source, indices) = case.upload(gpu)?;
            let taken = source.view.take_along_axis(case.axis, &indices.view, 0)?;
            let source = ArrayD::from_shape_vec(case.source.0, source.values())?;
            let indices = ArrayD::from_shape_vec(case.indices.0, indices.values())?;
            let want = take_along_axis(source.view(), case.axis, indices.view(), 0);
            prop_assert_eq!(ArrayD::from_shape_vec(taken.shape(), taken.to_vec::<u8>()?)?, want);
            Ok(())
        });
    }
}

#[test]
fn take_along_axis_fills_for_wide_indices_and_an_empty_axis() {
    let x = gpu().tensor(&[1.5f64, 2.5, 3.5, 4.5], [2, 2]).unwrap();
    let indices = gpu().tensor(&[1i64, 1 << 32, 0, -1, 0, i64::MIN], [2, 3]).unwrap();
    let along_rows = |x: &Tensor| x.take_along_axis(1, &indices, 9).unwrap().to_vec::<f64>().unwrap();
    assert_eq!(along_rows(&x), [2.5, 9.0, 1.5, 9.0, 3.5, 9.0]);
    assert_eq!(along_rows(&x.slice(1, ..0).unwrap()), [9.0; 6]);
    assert_eq!(x.take_along_axis(1, &indices.slice(1, ..0).unwrap(), 9).unwrap().shape(), [2, 0]);
}

#[test]
fn bad_arguments_are_refused() {
    let zeros = |shape: &[usize], dtype| gpu().zeros(shape, dtype).unwrap();
    let (x, indices) = (zeros(&[2, 4], DType::U8), zeros(&[2, 1], DType::I32));
    assert_fails(x.take(2, &vector(&[0]), 0), ErrorKind::View, "axis 2");
    assert_fails(x.take(0, &vector(&[1.0f32, 2.0]), 0), ErrorKind::DType, "f32");
    assert_fails(x.take(0, &vector(&[0]), -1), ErrorKind::Scalar, "-1");

    assert_fails(x.take_along_axis(2, &indices, 0), ErrorKind::View, "take_along_axis: axis 2");
    assert_fails(x.take_along_axis(1, &vector(&[0]), 0), ErrorKind::Shape, "indices of rank 2");
    assert_fails(x.take_along_axis(1, &zeros(&[3, 1], DType::I32), 0), ErrorKind::Shape, "[3, 1]");
    assert_fails(x.take_along_axis(1, &zeros(&[2, 1], DType::F32), 0), ErrorKind::DType, "f32");
    assert_fails(x.take_along_axis(1, &zeros(&[2, 1], DType::Bool), 0), ErrorKind::DType, "bool");
    assert_fails(x.take_along_axis(1, &indices, 256), ErrorKind::Scalar, "256");
    let elsewhere = limited(Limits::webgpu()).zeros([2, 1], DType::I32).unwrap();
    assert_fails(x.take_along_axis(1, &elsewhere, 0), ErrorKind::Argument, "different `Gpu`s");
}

#[test]
fn sliding_windows_take_a_pass_for_each_page() {
    let gpu = limited(Limits::webgpu().with_binding_bytes(4096));
    let signal = gpu.tensor(&Vec::from_iter(0..3072), [3072]).unwrap();
    let starts = gpu.tensor(&[2072, 0, 1000], [3]).unwrap();
    for (shape, axis) in [([2073, 1000], 0), ([1000, 2073], 1)] {
        let before = gpu.counters().dispatches;
        let taken = signal.as_strided(shape, [1, 1], 0).unwrap().take(axis, &starts, -1).unwrap();
        let dispatches = gpu.counters().dispatches - before;
        assert!(dispatches <= 30, "{dispatches} along axis {axis}");
        let rows = taken.transpose(0, axis).unwrap().to_vec::<i32>().unwrap();
        assert!(rows.into_iter().eq((2072..3072).chain(0..1000).chain(1000..2000)));
    }
}

#[test]
fn so_do_windows_along_the_other_axes() {
    let gpu = limited(Limits::webgpu().with_binding_bytes(1 << 16));
    let signals = gpu.tensor(&Vec::from_iter(0..60_000), [60_000]).unwrap();
    let second = gpu.tensor(&[1], [1]).unwrap();
    for (strides, offset) in [([20_000, 1, 1], 16_200), ([20_000, -1, 1], 16_500), ([-9, 1, -1], 16_400)] {
        let windows = signals.as_strided([2, 300, 200], strides, offset).unwrap();
        let before = gpu.counters().dispatches;
        let taken = windows.take(0, &second, -1).unwrap();
        let dispatches = gpu.counters().dispatches - before;
        assert!(dispatches <= 40, "{dispatches} with strides {strides:?}");
        let place = |index: isize| offset as isize + strides[0] + index / 200 * strides[1] + index % 200 * strides[2];
        assert!(taken.to_vec::<i32>().unwrap().into_iter().eq((0..60_000).map(|index| place(index) as i32)));
    }
}

#[test]
fn whole_rows_of_any_width_and_alignment() {
    let picks = [3i64, -1, 0, 6, 6, 7, 1];
    let indices = vector(&picks);
    for dtype in [DType::U8, DType::U16, DType::U32, DType::U64] {
        let storage = vector(&Vec::from_iter((0..4000u32).map(|place| place % 251))).cast(dtype).eval().unwrap();
        for width in [1, 2, 3, 4, 6, 8, 12, 16, 17, 64, 260] {
            for (offset, padding) in [(0, 0), (1, 0), (4, 0), (0, 1), (0, 4), (16, 16)] {
                let stride = width + padding;
                let rows = storage.as_strided([7, width], [stride as isize, 1], offset).unwrap();
                let element = |row: i64, column: usize| match row {
                    0..7 => (offset + row as usize * stride + column) as u32 % 251,
                    _ => 255,
                };
                let want = Vec::from_iter(picks.iter().flat_map(|&row| (0..width).map(move |at| element(row, at))));
                let given = values::<u32>(rows.take(0, &indices, 255).unwrap().cast(DType::U32));
                assert_eq!(given, want, "{dtype}, width {width}, offset {offset}, padding {padding}");
            }
        }
    }
}
