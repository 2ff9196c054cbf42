//! Reductions over any layout, and as steps of an expression. `sums.rs` has the arithmetic of floats.

use fastrand::Rng;
use ndarray::ArrayD;
use oracles::answer::Value;
use oracles::arrays;
use oracles::mirror::Mirror;
use properties::strategies::{data_seed, input_arrangement, shape};
use properties::{Device, check_on};
use proptest::prelude::*;
use proptest::sample::select;
use stridewise::ReduceOp::{All, Any, ArgMax, ArgMin, Max, Min, Sum};
use stridewise::{Axes, DType, ErrorKind, Expr, Limits, MAX_RANK, ReduceOp, Tensor, bf16};

use crate::{assert_fails, gpu, limited, values, vector};

/// Reduces row-major elements of a shape.
fn along(op: ReduceOp, elements: &[i64], shape: &[usize], axes: &[usize]) -> Vec<i64> {
    let array = ArrayD::from_shape_vec(shape, elements.iter().copied().map(Value::of).collect()).unwrap();
    arrays::reduce(op, &array, axes, false).unwrap().iter().map(|answer| answer.best().integer() as i64).collect()
}

fn integers(expr: Expr) -> Vec<i64> {
    values(expr.cast(DType::I64))
}

fn any_layout_gives_the_cpus_answer(device: Device, cases: u32, most_elements: usize) {
    let (op, dtype) = (
        select(&[Sum, ArgMax, ArgMin, Sum, Max, Min, Any, All]),
        select(&[DType::I8, DType::I16, DType::I32, DType::I64]),
    );
    let case =
        (op, dtype, shape(most_elements), any::<[bool; 4]>(), [input_arrangement(), input_arrangement()], data_seed());
    check_on(device, cases, case, |gpu, (op, dtype, shape, is_reduced, arrangements, seed)| {
        let random = &mut Rng::with_seed(seed);
        let [a, b] = arrangements.map(|it| Mirror::new(gpu, &shape, &it.place(&shape), || random.i8(-60..60)).unwrap());
        let wide = a.storage.cast(dtype).eval()?.as_strided(&shape, a.view.strides(), a.view.offset())?;
        let differences: Vec<_> = a.values().into_iter().zip(b.values()).map(|(a, b)| i64::from(a - b)).collect();
        let axes: Vec<_> = (0..shape.len()).filter(|&axis| is_reduced[axis]).collect();
        let got = Expr::reduce(op, &wide - &b.view, &axes[..]).eval()?;
        prop_assert_eq!(integers(got.into()), along(op, &differences, &shape, &axes));
        Ok(())
    });
}

#[test]
fn any_layout_and_any_axes() {
    any_layout_gives_the_cpus_answer(Device::unlimited(), 60, 200_000);
}

#[test]
fn any_layout_and_any_axes_under_tiny_limits() {
    any_layout_gives_the_cpus_answer(Device::limited(Limits::tiny()), 40, 3000);
}

#[test]
fn the_highest_rank_with_no_axes_to_merge() {
    let (shape, random) = ([2; MAX_RANK], &mut Rng::with_seed(1));
    let elements: Vec<_> = (0..1 << MAX_RANK).map(|_| random.i64(..1000).rem_euclid(1000)).collect();
    let x = gpu().tensor(&elements, shape).unwrap().permute(Vec::from_iter((0..MAX_RANK).rev())).unwrap();
    let elements = x.to_vec::<i64>().unwrap();
    for axes in [vec![], vec![3], Vec::from_iter(0..MAX_RANK)] {
        for op in [ArgMin, Sum] {
            assert_eq!(integers(Expr::reduce(op, &x, &axes[..])), along(op, &elements, &shape, &axes));
        }
    }
}

#[test]
fn hamming_distances_need_memory_only_for_their_result() {
    let (gpu, random) = (crate::builder().memory_budget(1 << 20).build().unwrap(), &mut Rng::with_seed(1));
    let [queries, codes] = [100, 1000].map(|count| Vec::from_iter((0..32 * count).map(|_| random.u8(..))));
    let differing = gpu.tensor(&queries, [100, 1, 32]).unwrap() ^ gpu.tensor(&codes, [1000, 32]).unwrap();
    let distances = differing.count_ones().sum(2);
    assert_eq!(distances.explain().unwrap().dispatches(), 1);
    let distance = |a: &[u8], b: &[u8]| a.iter().zip(b).map(|(a, b)| u64::from((a ^ b).count_ones())).sum::<u64>();
    let want: Vec<_> = queries.chunks(32).flat_map(|a| codes.chunks(32).map(move |b| distance(a, b))).collect();
    assert_eq!(values::<u64>(distances), want);
}

#[test]
fn softmax_takes_one_dispatch_and_has_the_bits_of_its_steps() {
    let random = &mut Rng::with_seed(1);
    let x = gpu().tensor(&Vec::from_iter((0..5 * 77).map(|_| 60.0 * random.f32())), [5, 77]).unwrap();
    let softmax = |step: fn(Expr) -> Expr| {
        let powers = step((&x - step(x.max(Axes::kept(1)))).exp());
        &powers / step(powers.clone().sum(Axes::kept(Axes::LAST)))
    };
    let fused = softmax(|expr| expr);
    assert_eq!(fused.explain().unwrap().dispatches(), 1);
    assert_eq!(values::<f32>(fused), values::<f32>(softmax(|expr| expr.eval().unwrap().into())));
}

#[test]
fn rows_may_be_normalised_over_their_own_input() {
    for (is_flipped, dispatches) in [(false, 1..2), (true, 2..9)] {
        let x = gpu().arange(0, 64 * 1024, 1, DType::I32).eval().unwrap().reshape([64, 1024]).unwrap();
        let output = if is_flipped { x.flip(0).unwrap() } else { x.clone() };
        let expr = &x + x.min(Axes::kept(1));
        assert!(dispatches.contains(&expr.explain_into(&output).unwrap().dispatches()));
        expr.eval_into(&output).unwrap();
        assert!(
            output.to_vec::<i32>().unwrap().into_iter().eq((0..64 * 1024).map(|index| index + index / 1024 * 1024))
        );
    }
}

#[test]
fn a_chain_of_reductions_takes_work_in_proportion_to_its_length() {
    let x = vector(&[1i64, 5, -3, 8, 2]);
    let chain = |rounds: usize, step: fn(Expr) -> Expr| {
        (0..rounds).fold(Expr::from(&x), |x, _| step((&x - x.clone().min(0)) * 3 % 11))
    };
    assert_eq!(values::<i64>(chain(12, |expr| expr)), values::<i64>(chain(12, |expr| expr.eval().unwrap().into())));
    let dispatches = chain(2000, |expr| expr).explain().unwrap().dispatches();
    assert!(dispatches < 2 * 2000, "{dispatches}");
}

#[test]
fn reductions_along_a_recurrence_take_few_kernels_and_little_memory() {
    let gpu = crate::builder().memory_budget(1 << 20).build().unwrap();
    let x = gpu.iota([2, 4096], 1, DType::I32).eval().unwrap();
    let terms: [fn(Expr) -> Expr; 4] = [
        |state| state.square().sum(..),
        |state| state.clone().square().sum(0) + state.square().max(0),
        |state| (state * 2).top_k(1, 3, stridewise::Order::Descending).values.sum(..),
        |state| &state - state.clone().min(Axes::kept(0)),
    ];
    for term in terms {
        let total = |rounds: usize, step: fn(Expr) -> Expr| {
            let advance = |(state, total): (Expr, Expr), _| {
                let next = step(state * 5 + 1);
                (next.clone(), step(total + term(next)))
            };
            (0..rounds).fold((Expr::from(&x), Expr::from(0)), advance).1
        };
        assert_eq!(integers(total(60, |expr| expr)), integers(total(60, |expr| expr.eval().unwrap().into())));
        let [short, long] = [200, 800].map(|rounds| total(rounds, |expr| expr).explain().unwrap());
        assert!(long.dispatches() < 5 * short.dispatches() && long.kernels.len() < 30, "{short}\n{long}");
    }
}

#[test]
fn steps_with_long_loops_stay_within_mesas_cap() {
    // The powers loop 2,880 times for a term, so the 32 terms that a thread would otherwise get are too many.
    let count = 1usize << 13;
    let (bases, exponent) = (gpu().full([], u32::MAX).unwrap().broadcast_to([count]).unwrap(), vector(&[u32::MAX]));
    let powers = (0..90).fold(Expr::from(&bases), |base, _| base.pow(&exponent));
    assert_eq!(values::<u64>(powers.sum(0)), [u64::from(u32::MAX) * count as u64]);
}

#[test]
fn an_expensive_formula_of_all_pairs_is_not_stored() {
    let points = gpu().zeros([2000], DType::F64).unwrap();
    let kernel = (-(points.unsqueeze(1).unwrap() - &points).abs().pow(1.5)).exp().sin().sum(1);
    let plan = kernel.explain().unwrap();
    assert!(
        plan.kernels.iter().all(|kernel| ["sub,", "if in doubt", "check", "sum of", "fill"]
            .iter()
            .any(|it| kernel.label.starts_with(it))),
        "{plan}"
    );
}

#[test]
fn its_operand_may_count_pick_look_up_and_have_many_inputs() {
    let gpu = limited(Limits::webgpu().with_bindings(4));
    let x = gpu.tensor(&[4, 0, 7, 1, 9, 2], [2, 3]).unwrap();
    assert_eq!(integers((gpu.iota([2, 3], 1, DType::I32) * &x).sum(1)), [14, 13]);
    assert_eq!(integers(gpu.iota([100_000], 0, DType::U32).sum(..)), [4_999_950_000]);
    assert_eq!(integers((&x * 2).take(1, gpu.tensor(&[2, 2, 9, 0], [4]).unwrap(), -1).sum(1)), [35, 9]);
    // As the indices of a `take`, it gets more axes.
    assert_eq!(integers(Expr::from(&x).take(0, x.argmax(0), 0).sum(1)), [11, 12, 11]);
    let many: Expr = (0..9).map(|number| (&x + number).eval().unwrap()).sum();
    assert_eq!(integers(many.argmax(..)), [4]);

    let halves = (crate::gpu().iota([1 << 22], 0, DType::I32) % 64).cast(DType::BF16).eval().unwrap();
    let total = halves.sin().exp().sum(0);
    assert!(total.explain().unwrap().kernels.iter().any(|kernel| kernel.label.starts_with("lookup, sum")));
    assert_eq!(values::<bf16>(total), values::<bf16>(halves.sin().exp().eval().unwrap().sum(0)));
}

#[test]
fn it_reads_its_operand_before_any_output_is_written() {
    let x = gpu().tensor(&[1i64, 2, 3, 4, 5, 6], [2, 3]).unwrap();
    let (top, bottom) = (x.index_axis(0, 0).unwrap(), x.index_axis(0, 1).unwrap());
    Expr::eval_all_into([(x.sum(0), &top), (&top * x.max(..), &bottom)]).unwrap();
    assert_eq!(x.to_vec::<i64>().unwrap(), [5, 7, 9, 6, 12, 18]);
    // A moved input gives up its storage only afterwards.
    let moved = Expr::from(x.to_contiguous().unwrap());
    let centred = &moved - moved.clone().min(Axes::kept(1));
    drop(moved);
    assert_eq!(integers(centred), [0, 2, 4, 0, 6, 12]);
}

#[test]
fn compiling_foresees_every_kernel() {
    let gpu = crate::builder().build().unwrap();
    let x = gpu.full([3, 50_000], 0.5f32).unwrap();
    let expr = x.sum(1) + x.top_k(1, 3, stridewise::Order::Ascending).values.max(1);
    expr.compile().unwrap();
    let (planned, before) = (expr.explain().unwrap().dispatches(), gpu.counters());
    let result = expr.eval().unwrap();
    let after = gpu.counters();
    assert_eq!((after.pipelines_compiled, after.dispatches - before.dispatches), (before.pipelines_compiled, planned));
    assert_eq!(result.to_vec::<f32>().unwrap(), [25_000.5; 3]);
}

#[test]
fn sum_to_undoes_a_broadcast() {
    let x = gpu().arange(0, 24, 1, DType::F32).eval().unwrap().reshape([2, 3, 4]).unwrap();
    for (shape, first) in [(&[][..], 276.0), (&[4], 60.0), (&[3, 1], 60.0), (&[2, 1, 4], 12.0), (&[2, 3, 4], 0.0)] {
        let total = x.sum_to(shape).eval().unwrap();
        assert_eq!((total.shape(), total.to_vec::<f32>().unwrap()[0]), (shape, first));
    }
    assert_eq!(values::<f32>(x.slice(0, ..0).unwrap().sum_to([1, 3, 1])), [0.0; 3]);
    assert_fails(x.sum_to([3]).eval(), ErrorKind::Shape, "sum_to: shape [3] does not broadcast to [2, 3, 4]");
}

#[test]
fn closeness_follows_numpy() {
    let (infinity, nan) = (f32::INFINITY, f32::NAN);
    let a = vector(&[1.0, 109.0, 100.0, infinity, 1.0, -infinity, nan, 0.0, f32::MAX]);
    let b = vector(&[1.0, 100.0, 90.0, infinity, infinity, infinity, nan, 1e-9, f32::MIN]);
    assert_eq!(values::<bool>(a.is_close(&b, 0.1, 1e-8)), [true, true, false, true, false, false, false, true, false]);
    assert_eq!(values::<bool>(a.allclose(&b, 0.1, 1e-8)), [false]);
    let bytes = vector(&[0u8, 255]);
    assert_eq!(values::<bool>(bytes.is_close(vector(&[1u8, 0]), 0.0, 1.0)), [true, false]);
    assert_eq!(values::<bool>(bytes.allclose(127, 0.0, 128.0)), [true]);
    assert_eq!(values::<bool>(vector(&[5u64]).is_close(vector(&[-1i64]), 0.0, 6.0)), [true]);
    assert_eq!(a.allclose(&b, 0.0, 0.0).explain().unwrap().dispatches(), 1);
    assert_fails(
        a.allclose(&b, -1.0, 0.0).eval(),
        ErrorKind::Argument,
        "allclose: a tolerance must be finite and 0 or more",
    );
    assert_fails(a.allclose(&bytes, 0.0, 0.0).eval(), ErrorKind::Shape, "allclose: shapes [9] and [2]");
}

#[test]
fn bad_axes_and_sizes_are_named() {
    let x = gpu().zeros([2, 0], DType::F32).unwrap();
    assert_fails(x.sum(2).eval(), ErrorKind::View, "sum: axis 2 is out of range for shape [2, 0]");
    assert_fails(x.any(3..).eval(), ErrorKind::View, "any: axis 3 is out of range");
    assert_fails(x.all(0..usize::MAX).eval(), ErrorKind::View, "all: axis 2 is out of range");
    assert_fails(x.sum(..).mean(Axes::LAST).eval(), ErrorKind::View, "mean: axis 0 is out of range for shape []");
    assert_fails(x.max([0, 0]).eval(), ErrorKind::View, "max: axis 0 is named twice");
    assert_fails(x.argmin(1).eval(), ErrorKind::Shape, "argmin: expected at least one element");
    assert_fails(x.cast(DType::C64).max(0).eval(), ErrorKind::DType, "max is not defined for c64");
    let vast: Tensor = vector(&[1u8]).broadcast_to([1 << 50]).unwrap();
    assert_fails(vast.sum(0).eval(), ErrorKind::Size, "terms for one result are past the limit of 1099511627776");
    assert_eq!((vast.sum(0) + &x).eval().unwrap().shape(), [2, 0]);
}
