//! `take` and `take_along_axis` against plain Rust.

use fastrand::Rng;
use ndarray::ArrayD;
use oracles::mirror::{MOST_AXES, Mirror, Placement};
use oracles::take::{take, take_along_axis};
use properties::strategies::{data_seed, input_arrangement, shape};
use properties::{Device, check_on};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use stridewise::{DType, ErrorKind, Expr, Gpu, Limits, Tensor, f16};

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
            let fused = (Expr::from(&source.view).take(axis, &indices.view + 1 - 1, 0) ^ &taken).eval()?;
            prop_assert_eq!(fused.shape(), taken.shape());
            prop_assert!(fused.to_vec::<u8>()?.iter().all(|&difference| difference == 0));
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
            let fused = Expr::from(&source.view).take_along_axis(case.axis, &indices.view, 0).eval()?;
            prop_assert_eq!((fused.shape(), fused.to_bytes()?), (taken.shape(), taken.to_bytes()?));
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
    let along_rows = |x: &Tensor| {
        let taken = x.take_along_axis(1, &indices, 9).unwrap().to_vec::<f64>().unwrap();
        assert_eq!(values::<f64>(Expr::from(x).take_along_axis(1, &indices, 9)), taken);
        taken
    };
    assert_eq!(along_rows(&x), [2.5, 9.0, 1.5, 9.0, 3.5, 9.0]);
    assert_eq!(along_rows(&x.slice(1, ..0).unwrap()), [9.0; 6]);
    assert_eq!(x.take_along_axis(1, &indices.slice(1, ..0).unwrap(), 9).unwrap().shape(), [2, 0]);
}

#[test]
fn a_step_of_the_indices_may_have_the_highest_rank() {
    let rows = gpu().tensor(&[1u8, 2, 3, 4], [2, 2]).unwrap();
    let best_row = |rank: usize| {
        let shape: Vec<_> = (0..rank).map(|axis| if axis == 0 { 2 } else { 1 }).collect();
        Expr::from(&rows).take(0, gpu().tensor(&[5u8, 7], shape).unwrap().argmax(..), 0).eval()
    };
    assert_eq!(best_row(stridewise::MAX_RANK).unwrap().to_vec::<u8>().unwrap(), [3, 4]);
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

    let lazy = || Expr::from(&x);
    assert_fails(lazy().take(2, &indices, 0).eval(), ErrorKind::View, "take: axis 2");
    assert_fails(lazy().take(0, &indices / 2, 0).eval(), ErrorKind::DType, "f32");
    assert_fails(lazy().take(0, &indices, 256).eval(), ErrorKind::Scalar, "256");
    assert_fails(lazy().take(0, &elsewhere, 0).eval(), ErrorKind::Argument, "different `Gpu`s");
    assert_fails(Expr::from(1).take(0, &indices, 0).eval(), ErrorKind::View, "axis 0");
    assert_fails(lazy().take(0, zeros(&[1; 16], DType::I32), 0).eval(), ErrorKind::Shape, "rank 17");
    assert_fails(x.take(0, &zeros(&[1; 16], DType::I32), 0), ErrorKind::Shape, "rank 17");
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

#[test]
fn a_table_of_4_bit_codes_times_a_scale_is_one_dispatch_at_any_size() {
    let table = Vec::from_iter((0..16).map(|code| f16::from_f32(code as f32 * 0.3 - 2.0)));
    for blocks in [3, 1 << 17] {
        let packed = Vec::from_iter((0..16 * blocks).map(|place| (place * 37 % 251) as u8));
        let scales = Vec::from_iter((0..blocks).map(|block| f16::from_f32((block % 7) as f32 + 0.1)));
        let codes = (gpu().tensor(&packed, [blocks, 16, 1]).unwrap() >> vector(&[0u8, 4])) & 15;
        let weights = Expr::from(vector(&table)).take(0, codes, 0) * gpu().tensor(&scales, [blocks, 1, 1]).unwrap();
        assert_eq!(weights.explain().unwrap().dispatches(), 1);
        let want = |place: usize| table[usize::from(packed[place / 2] >> (place % 2 * 4) & 15)] * scales[place / 32];
        assert!(values::<f16>(weights).into_iter().eq((0..32 * blocks).map(want)));
    }
}

#[test]
fn sources_and_indices_may_be_computed_or_picked_themselves() {
    for gpu in [gpu(), &limited(Limits::tiny())] {
        let rows = gpu.arange(0, 600, 1, DType::I32).eval().unwrap().reshape([200, 3]).unwrap();
        let order = gpu.tensor(&[199i64, 0, -1, 7], [4]).unwrap();
        let reversed = Expr::from(&order).take(0, gpu.arange(3, -1, -1, DType::U8), 0);
        assert_eq!(
            values::<i32>((&rows * 2).take(0, reversed, -5) + 1),
            [43, 45, 47, -4, -4, -4, 1, 3, 5, 1195, 1197, 1199]
        );
        assert_eq!(values::<i32>(Expr::from(&rows).take(0, 150, 0) + Expr::from(&rows).take(0, 1, 0)), [453, 455, 457]);
        assert_eq!(values::<u32>(gpu.iota([500], 0, DType::U32).take(0, &order, 9)), [199, 0, 9, 7]);
    }
}

#[test]
fn a_source_is_never_overwritten_while_it_is_picked_from() {
    let count = 100_000;
    let backward = || gpu().arange(count - 1, -1, -1, DType::I32);
    let numbers = || gpu().arange(0, count, 1, DType::I32).eval().unwrap();
    let x = numbers();
    (Expr::from(&x).take(0, backward(), 0) * 2 + &x).eval_into(&x).unwrap();
    assert!(x.to_vec::<i32>().unwrap().into_iter().eq((0..count).map(|place| 2 * count - 2 - place)));
    // Nothing else holds these sources, so their storage would otherwise go to the result.
    for source in [Expr::from(numbers()), numbers() + 0] {
        let sums = values::<i32>(source.clone().take(0, backward(), 0) + source);
        assert!(sums.iter().all(|&sum| sum == count - 1));
    }
}

#[test]
fn a_source_may_interleave_with_the_output() {
    let storage = gpu().arange(0, 36, 1, DType::I32).eval().unwrap();
    let evens = storage.as_strided([6, 2], [4, 2], 0).unwrap();
    let odds = storage.slice_step(0, 1.., 6).unwrap();
    odds.assign(Expr::from(&evens).take(1, 1, -1)).unwrap();
    assert_eq!(odds.to_vec::<i32>().unwrap(), [2, 6, 10, 14, 18, 22]);
}

#[test]
fn a_computed_source_counts_against_the_budget_only_if_it_is_stored() {
    let gpu = crate::builder().memory_budget(12 << 20).build().unwrap();
    let (x, indices) = (gpu.zeros([2, 1 << 20], DType::F32).unwrap(), gpu.tensor(&[3, 5], [2, 1]).unwrap());
    let source = gpu.iota([1 << 22], 0, DType::F32);
    let twice = source.clone().take(0, &indices, 0) + source.clone().slice(0, 5..6);
    assert_fails(x.assign(&x + twice.tanh().exp().log()), ErrorKind::Memory, "budget");
    x.assign(&x + source.take(0, &indices, 0)).unwrap();
    assert_eq!(values::<f32>(x.max(1)), [3.0, 5.0]);
}

#[test]
fn a_long_chain_of_takes_needs_only_a_few_tensors() {
    let gpu = crate::builder().memory_budget(16 << 12).build().unwrap();
    let next = gpu.arange(1, 1025, 1, DType::I32) & 1023;
    let turned = (0..3000).fold(gpu.iota([1024], 0, DType::I32), |x, _| x.take(0, &next, -1));
    assert!(values::<i32>(turned).into_iter().eq((0..1024).map(|place| (place + 3000) % 1024)));
}

#[test]
fn a_take_that_runs_alone_is_not_copied_afterwards() {
    let gpu = limited(Limits::webgpu().with_binding_bytes(4096));
    let (x, indices) = (gpu.zeros([2000], DType::F32).unwrap(), gpu.tensor(&[5, 1999], [2]).unwrap());
    assert_eq!(Expr::from(&x).take(0, &indices, 0).explain().unwrap().dispatches(), 2);
}
