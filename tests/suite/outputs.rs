//! Several outputs at once: `eval_all_into`, `concat` and `stack`.

use fastrand::Rng;
use ndarray::{ArrayD, Axis};
use oracles::mirror::Mirror;
use properties::strategies::{data_seed, input_arrangement, shape};
use properties::{Device, check_on};
use proptest::collection;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use stridewise::{DType, ErrorKind, Expr, Gpu, Limits, Tensor};

use crate::{assert_fails, gpu, limited, vector};

fn dispatches(gpu: &Gpu, work: impl FnOnce()) -> u64 {
    let before = gpu.counters().dispatches;
    work();
    gpu.counters().dispatches - before
}

/// In the order of the state: the parameter and the two moments.
fn adamw([p, m, v]: &[Tensor; 3], g: &Tensor) -> [Expr; 3] {
    let (m, v) = (m * 0.9 + g * 0.1, v * 0.999 + g * g * 0.001);
    [p * 0.99999 - &m * 0.001 / (v.clone().sqrt() + 1e-8), m, v]
}

/// The state of each parameter and then its gradient, side by side in one buffer.
fn optimiser(gpu: &Gpu, lengths: &[usize]) -> (Tensor, Vec<([Tensor; 3], Tensor)>) {
    let flat = gpu.linspace(0.5, 2, 4 * lengths.iter().sum::<usize>(), DType::F32).eval().unwrap();
    let mut end = 0;
    let mut next = |length: usize| {
        end += length;
        flat.slice(0, end - length..end).unwrap()
    };
    let parameters = lengths.iter().map(|&length| ([(); 3].map(|()| next(length)), next(length))).collect();
    (flat, parameters)
}

/// Gives the dispatches of one step.
fn check_adamw(gpu: &Gpu, lengths: &[usize]) -> u64 {
    let (flat, parameters) = optimiser(gpu, lengths);
    let apart = parameters.iter().flat_map(|(state, g)| adamw(state, g).into_iter().chain([g.into()]));
    let want: Vec<u8> = apart.flat_map(|expr| expr.eval().unwrap().to_bytes().unwrap()).collect();
    let pairs = parameters.iter().flat_map(|(state, g)| adamw(state, g).into_iter().zip(state));
    let count = dispatches(gpu, || Expr::eval_all_into(pairs).unwrap());
    assert!(flat.to_bytes().unwrap() == want, "{lengths:?}");
    count
}

#[test]
fn adamw_on_slices_of_one_buffer_is_one_dispatch() {
    let gpu = limited(Limits::webgpu());
    for length in [1, 1000, 1001, 4096] {
        assert_eq!(check_adamw(&gpu, &[length]), 1);
    }
    assert_eq!(check_adamw(&gpu, &[8, 24, 24, 8, 16]), 5);
    check_adamw(&limited(Limits::tiny()), &[100, 7]);
}

#[test]
fn neighbours_that_meet_inside_a_vector_keep_each_others_elements() {
    for (dtype, start) in [DType::U8, DType::U32].into_iter().flat_map(|dtype| [0, 1].map(|start| (dtype, start))) {
        let rows = gpu().zeros([3000, 192], dtype).unwrap();
        let [left, right] = [start, start + 64].map(|start| rows.slice(1, start..start + 64).unwrap());
        Expr::eval_all_into([(&left + 1, &left), (&right + 2, &right)]).unwrap();
        let want = |place: usize| [1, 2, 0][((place % 192 + 192 - start) % 192) / 64];
        assert!(
            crate::values::<u8>(rows.cast(DType::U8)).into_iter().eq((0..rows.len()).map(want)),
            "{dtype}, {start}"
        );
    }
}

#[test]
fn outputs_of_different_types_and_shapes_share_an_arena() {
    for (length, stride) in [(32, 32), (300, 301)] {
        let arena = gpu().zeros([4096], DType::U64).unwrap();
        let part = |dtype: DType, start: usize| {
            arena.view_as(dtype).unwrap().as_strided([2, length], [stride, 1], start).unwrap()
        };
        let (bytes, words, doubles) = (part(DType::U8, 0), part(DType::I32, 1024), part(DType::F64, 2048));
        let last = arena.index_axis(0, 4095).unwrap();
        let count = || gpu().iota([length], 0, DType::U8);
        let pairs = [(count(), &words), (7.into(), &last), (count() + 1, &bytes), (count() * 0.5, &doubles)];
        Expr::eval_all_into(pairs).unwrap();
        let counts = || (0..2 * length).map(|place| (place % length) as u8);
        assert!(bytes.to_vec::<u8>().unwrap().into_iter().eq(counts().map(|count| count.wrapping_add(1))));
        assert!(words.to_vec::<i32>().unwrap().into_iter().eq(counts().map(i32::from)));
        assert!(doubles.to_vec::<f64>().unwrap().into_iter().eq(counts().map(|count| f64::from(count) / 2.0)));
        assert_eq!(last.item::<u64>().unwrap(), 7);
    }
}

#[test]
fn interleaved_outputs_are_told_apart() {
    let storage = || gpu().arange(0, 12_000, 1, DType::I32).eval().unwrap();
    // Channels of an image with padded rows; even and odd columns of an odd width; two diagonals of each matrix.
    let pairs = [([2, 4], [256, 3], 2), ([4, 2], [5, 2], 1), ([3, 3], [16, 5], 1)];
    for (shape, strides, gap) in pairs {
        let storage = storage();
        let [a, b] = [0, gap].map(|start| storage.as_strided(shape, strides, start).unwrap());
        Expr::eval_all_into([((&b).into(), &a), ((&a).into(), &b)]).unwrap();
        assert!(crate::values::<i32>(&a - &b).iter().all(|&difference| difference == gap as i32));
    }
    let matrix = storage().reshape([2, 6000]).unwrap();
    let mut columns = Vec::from_iter((0..6000).map(|column| matrix.index_axis(1, column).unwrap()));
    Expr::eval_all_into(columns.iter().map(|column| (column + 1, column))).unwrap();
    assert!(matrix.to_vec::<i32>().unwrap().into_iter().eq(1..=12_000));
    columns.push(matrix.as_strided([2], [1], 5999).unwrap());
    assert_fails(Expr::eval_all_into(columns.iter().map(|column| (0.into(), column))), ErrorKind::Overlap, "and 6000");
}

#[test]
fn parts_that_build_on_each_other_are_computed_once() {
    let gpu = limited(Limits::webgpu());
    let x = gpu.full([20], 1i16).unwrap();
    let states = std::iter::successors(Some(Expr::from(&x)), |state| Some(state + &x)).take(300);
    let join = || {
        let stacked = Tensor::stack(0, states).unwrap().to_vec::<i16>().unwrap();
        assert!(stacked.into_iter().eq((0..6000).map(|place| place / 20 + 1)));
    };
    assert!(dispatches(&gpu, join) < 100);
}

#[test]
fn a_later_kernel_sees_the_old_values_whatever_splits_the_work() {
    let (x, y) = (vector(&[1, 2, 3]), gpu().tensor(&[10, 20, 30, 40, 50, 60], [2, 3]).unwrap());
    // By shape.
    Expr::eval_all_into([(y.index_axis(0, 1).unwrap().into(), &x), (&y + &x, &y)]).unwrap();
    assert_eq!(
        (x.to_vec::<i32>().unwrap(), y.to_vec::<i32>().unwrap()),
        (vec![40, 50, 60], vec![11, 22, 33, 41, 52, 63])
    );
    // By length, with a `take` from the output that is written first.
    let z = vector(&[0; 3]);
    let long = (0..300).fold(Expr::from(&z), |sum, _| sum + 1) + Expr::from(&x).take(0, vector(&[2, 1, 0]), 0) + &x;
    Expr::eval_all_into([(-&x, &x), (long, &z)]).unwrap();
    assert_eq!((x.to_vec::<i32>().unwrap(), z.to_vec::<i32>().unwrap()), (vec![-40, -50, -60], vec![400; 3]));
}

#[test]
fn a_refusal_changes_no_output() {
    let gpu = crate::builder().memory_budget(1 << 20).build().unwrap();
    let (small, large) = (gpu.full([4], 1u8).unwrap(), gpu.full([700_000], 1u8).unwrap());
    let part = |range: std::ops::Range<usize>| large.slice(0, range).unwrap();
    let refused = |second: Expr, output: &Tensor, kind, mentions| {
        assert_fails(
            Expr::eval_all_into([(&small + 1, &small), (5.into(), &part(0..9)), (second, output)]),
            kind,
            mentions,
        );
        assert!([&small, &large].iter().all(|output| output.to_bytes().unwrap().iter().all(|&byte| byte == 1)));
    };
    refused(0.into(), &part(8..20), ErrorKind::Overlap, "outputs 1 and 2, counting from 0, may share");
    refused(0.into(), &small, ErrorKind::Overlap, "outputs 0 and 2");
    refused(0.into(), &part(9..10).broadcast_to([2]).unwrap(), ErrorKind::Overlap, "overlap itself");
    refused(small.sqrt(), &part(9..13), ErrorKind::DType, "f32");
    refused((&small).into(), &part(9..20), ErrorKind::Shape, "eval_all_into");
    refused(0.into(), &vector(&[0]), ErrorKind::Argument, "different `Gpu`s");
    // Reversing needs a copy, for which there is no room.
    refused(part(9..700_000).flip(0).unwrap().into(), &part(9..700_000), ErrorKind::Memory, "budget");
    Expr::eval_all_into([]).unwrap();
}

#[test]
fn concat_and_stack_join_any_layouts_along_any_axis() {
    for device in [Device::unlimited(), Device::limited(Limits::tiny())] {
        let parts = collection::vec((select(&[0, 1, 3, 32, 45]), input_arrangement()), 1..5);
        check_on(device, 25, (shape(200), any::<Index>(), parts, data_seed()), |gpu, (shape, axis, parts, seed)| {
            let (axis, mut random) = (axis.index(shape.len()), Rng::with_seed(seed));
            let (mut views, mut arrays) = (Vec::new(), Vec::new());
            for (length, arrangement) in parts {
                let shape = [&shape[..axis], &[length], &shape[axis + 1..]].concat();
                let part = Mirror::new(gpu, &shape, &arrangement.place(&shape), || random.u16(..))?;
                arrays.push(ArrayD::from_shape_vec(shape, part.values())?);
                views.push(part.view);
            }
            let read =
                |joined: Tensor| ArrayD::from_shape_vec(joined.shape(), joined.to_vec::<u16>().unwrap()).unwrap();
            let want = ndarray::concatenate(Axis(axis), &Vec::from_iter(arrays.iter().map(|array| array.view())))?;
            prop_assert_eq!(read(Tensor::concat(axis, &views)?), want);
            let want = ndarray::stack(Axis(axis + 1), &[arrays[0].view(), (!&arrays[0]).view()])?;
            prop_assert_eq!(read(Tensor::stack(axis + 1, [Expr::from(&views[0]), !&views[0]])?), want);
            Ok(())
        });
    }
}

#[test]
fn narrow_parts_interleave_with_their_own_bits() {
    let mut random = Rng::with_seed(1);
    for dtype in [DType::Bool, DType::I8, DType::BF16] {
        let size = dtype.size();
        let bytes =
            Vec::from_iter((0..4 * 35 * size).map(|_| random.u8(..=if dtype == DType::Bool { 1 } else { 255 })));
        let planes = gpu().tensor_from_bytes(&bytes, [4, 5, 7], dtype).unwrap();
        for count in 1..=4 {
            let stacked = Tensor::stack(2, (0..count).map(|plane| planes.index_axis(0, plane).unwrap())).unwrap();
            let want = planes.slice(0, ..count).unwrap().permute([1, 2, 0]).unwrap();
            assert_eq!((stacked.dtype(), stacked.shape()), (dtype, want.shape()));
            assert_eq!(stacked.to_bytes().unwrap(), want.to_bytes().unwrap(), "{count} of {dtype}");
        }
    }
    let mixed = Tensor::stack(1, [vector(&[-1i8]), vector(&[200u8])]).unwrap();
    assert_eq!(mixed.to_vec::<i16>().unwrap(), [-1, 200]);
}

#[test]
fn computed_parts_need_no_memory_of_their_own() {
    let gpu = crate::builder().memory_budget(2 << 16).build().unwrap();
    let x = gpu.full([128, 128], 3.0f32).unwrap();
    let [a, b] = [0, 64].map(|start| x.slice(1, start..start + 64).unwrap());
    let join = || {
        assert_eq!(Tensor::concat(1, [&a * 0.5 - &b, &a + &b]).unwrap().to_vec::<f32>().unwrap()[63..65], [-1.5, 6.0]);
    };
    assert_eq!(dispatches(&gpu, join), 1);
}

#[test]
fn thousands_of_parts_and_numbers_can_be_stacked() {
    let x = gpu().arange(0, 5000, 1, DType::I32).eval().unwrap();
    let parts = (0..5000).rev().map(|place| x.index_axis(0, place).unwrap().into()).chain([Expr::from(-1)]);
    assert!(Tensor::stack(0, parts).unwrap().to_vec::<i32>().unwrap().into_iter().eq((-1..5000).rev()));
}

#[test]
fn parts_that_do_not_fit_together_are_refused() {
    let zeros = |shape: &[usize], dtype| gpu().zeros(shape, dtype).unwrap();
    let x = zeros(&[2, 3], DType::I8);
    assert_fails(Tensor::concat(0, Vec::<Tensor>::new()), ErrorKind::Argument, "concat: it needs at least one part");
    assert_fails(Tensor::concat(2, [&x]), ErrorKind::View, "concat: axis 2");
    assert_fails(Tensor::concat(0, [&x, &zeros(&[2, 4], DType::I8)]), ErrorKind::Shape, "part 1 to be like [2, 3]");
    assert_fails(Tensor::concat(1, [&x, &zeros(&[2], DType::I8)]), ErrorKind::Shape, "the shape is [2]");
    assert_fails(Tensor::concat(0, [&x, &zeros(&[2, 3], DType::U64)]), ErrorKind::DType, "no common type");
    let vast = zeros(&[1], DType::U8).broadcast_to([isize::MAX as usize]).unwrap();
    assert_fails(Tensor::concat(0, [&vast; 3]), ErrorKind::Size, "too large");
    assert_fails(Tensor::stack(3, [&x]), ErrorKind::View, "stack: axis 3");
    assert_fails(Tensor::stack(0, [&x, &zeros(&[1, 3], DType::I8)]), ErrorKind::Shape, "part 1 to be [2, 3]");
    assert_fails(Tensor::stack(0, [zeros(&[1; 16], DType::I8)]), ErrorKind::Shape, "rank 17");
    assert_fails(Tensor::stack(0, [1, 2]), ErrorKind::Argument, "more than a number");
    assert_fails(x.assign(zeros(&[4], DType::I8)), ErrorKind::Shape, "assign");
    assert_fails(x.item::<i8>(), ErrorKind::Shape, "item: expected one element");
    assert_fails(zeros(&[1, 1], DType::I8).item::<u8>(), ErrorKind::DType, "holds i8");
}
