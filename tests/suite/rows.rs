//! A formula that uses reductions on their own rows is one kernel, with the bits of its steps.

use fastrand::Rng;
use stridewise::DType::{self, BF16, F16, F32, F64, I8};
use stridewise::{AdapterKind, Axes, Expr, Gpu, Tensor};

type Then<'a> = &'a dyn Fn(Expr) -> Expr;
type Formula = fn(&Tensor, &Tensor, Axes, Then<'_>) -> Vec<Expr>;

/// Each takes two operands of one shape. `then` stands between kernels that could be one.
const SOFTMAX: Formula = |x, _, axes, then| {
    let powers = then((x.cast(F32) - then(x.cast(F32).max(axes.clone()))).exp());
    vec![(&powers / then(powers.clone().sum(axes))).cast(x.dtype())]
};
const RESIDUAL_NORM: Formula = |x, y, axes, then| {
    let sum = then(x + y);
    vec![sum.clone(), &sum * then(then(sum.clone().square().mean(axes)).rsqrt()) * y]
};
const QUANTISE: Formula = |x, _, axes, then| {
    let (low, high) = (then(x.min(axes.clone())), then(x.max(axes)));
    let scale = then((high - &low) / 100);
    vec![low.clone(), scale.clone(), then((x - low) / scale).round().cast(I8)]
};
const MOMENTS: Formula = |x, _, axes, then| {
    let mean = then(x.mean(axes.clone()));
    vec![mean.clone(), then((x - mean).square()).sum(axes)]
};
const ONE_HOT: Formula = |x, y, axes, then| vec![then((x * y).argmax(axes)).cast(x.dtype()) + y];

/// Ordinary numbers. Some rows also have one that takes a slow path, or are all zeros.
fn operand(gpu: &Gpu, dtype: DType, shape: &[usize], seed: u64) -> Tensor {
    let (mut random, len) = (Rng::with_seed(seed), shape.iter().product::<usize>());
    let mut values = Vec::from_iter((0..len).map(|_| random.f64() * 8.0 - 4.0));
    values[..len / 8].fill(0.0);
    for (place, odd) in [f64::NAN, f64::INFINITY, -f64::INFINITY, 1e-39, 1e-25, -90.0, 200.0].into_iter().enumerate() {
        values[len / 2 + place * (len / 16) + random.usize(..len / 64)] = odd;
    }
    gpu.tensor(&values, shape).unwrap().cast(dtype).eval().unwrap()
}

fn dispatches<T>(gpu: &Gpu, work: impl FnOnce() -> T) -> (T, u64) {
    let before = gpu.counters().dispatches;
    (work(), gpu.counters().dispatches - before)
}

#[track_caller]
fn assert_one_kernel(gpu: &Gpu, formula: Formula, dtype: DType, shape: &[usize], axes: &[usize]) {
    let (x, y) = (operand(gpu, dtype, shape, 1), operand(gpu, dtype, shape, 2));
    let (got, count) = dispatches(gpu, || Expr::eval_all(formula(&x, &y, Axes::kept(axes), &|expr| expr)).unwrap());
    assert_eq!(count, 1, "dispatches for {} results of {dtype} {shape:?}", got.len());
    for (got, want) in got.iter().zip(formula(&x, &y, Axes::kept(axes), &|expr| expr.eval().unwrap().into())) {
        assert!(got.to_bytes().unwrap() == want.eval().unwrap().to_bytes().unwrap(), "{dtype} {shape:?}");
    }
}

fn tuned(kind: AdapterKind) -> Gpu {
    crate::builder().tune_for(kind).build().unwrap()
}

#[test]
fn rows_of_any_length() {
    let gpu = tuned(AdapterKind::Integrated);
    for (dtype, length) in
        [(F32, 3), (BF16, 7), (F16, 32), (BF16, 197), (F32, 1001), (F16, 4096), (F16, 9001), (F32, 9001)]
    {
        assert_one_kernel(&gpu, SOFTMAX, dtype, &[(4000 / length).max(16), length], &[1]);
    }
    assert_one_kernel(&tuned(AdapterKind::Discrete), SOFTMAX, F32, &[16, 16_000], &[1]);
}

#[test]
fn several_outputs_for_terms_and_for_rows() {
    let gpu = tuned(AdapterKind::Discrete);
    for formula in [RESIDUAL_NORM, QUANTISE, MOMENTS, ONE_HOT] {
        for (dtype, length) in [(F16, 32), (BF16, 1283), (F64, 300)] {
            assert_one_kernel(&gpu, formula, dtype, &[40, length], &[1]);
        }
    }
}

#[test]
fn a_middle_axis_or_several() {
    let gpu = tuned(AdapterKind::Integrated);
    for (formula, dtype) in [(SOFTMAX, F32), (RESIDUAL_NORM, F16), (QUANTISE, BF16)] {
        assert_one_kernel(&gpu, formula, dtype, &[3, 21, 52], &[1]);
        assert_one_kernel(&gpu, formula, dtype, &[2, 300, 36], &[1]);
        assert_one_kernel(&gpu, formula, dtype, &[5, 16, 49], &[0, 2]);
    }
}

#[test]
fn a_thread_may_hold_an_odd_number_of_16_bit_elements() {
    let gpu = tuned(AdapterKind::Discrete);
    let halved: Formula = |x, _, axes, then| {
        let halves = [F16, BF16].map(|dtype| then(x.cast(dtype) * 0.3).cast(F32));
        halves.map(|half| &half / then(half.clone().sum(axes.clone()))).into()
    };
    for (dtype, shape) in [(F16, &[8, 3, 64][..]), (F32, &[400, 5]), (BF16, &[400, 3])] {
        assert_one_kernel(&gpu, halved, dtype, shape, &[1]);
    }
}

#[test]
fn generic_kernels_do_the_same() {
    let gpu = Gpu::new().unwrap();
    for formula in [SOFTMAX, RESIDUAL_NORM, QUANTISE, MOMENTS] {
        assert_one_kernel(&gpu, formula, F16, &[30, 7, 5], &[1]);
    }
}

#[test]
fn the_named_functions_are_one_kernel_with_a_mask_and_weights() {
    let gpu = tuned(AdapterKind::Discrete);
    let (x, weights) = (operand(&gpu, F16, &[8, 64, 65], 1), operand(&gpu, F16, &[64, 65], 2));
    let causal = gpu.iota([64, 65], 0, DType::I32).ge(gpu.iota([64, 65], 1, DType::I32));
    for expr in [
        causal.select(&x * 0.125, f64::NEG_INFINITY).softmax(2),
        (x.layer_norm([1, 2], 1e-5) * &weights).silu(),
        x.rms_norm(2, 1e-6) * &weights,
        x.log_softmax(2),
        x.logsumexp(2),
        x.std(2, 1),
    ] {
        assert_eq!(expr.explain().unwrap().dispatches(), 1, "{}", expr.explain().unwrap());
    }
}

#[test]
fn a_kernel_for_rows_may_look_a_function_up() {
    let x = operand(&tuned(AdapterKind::Discrete), BF16, &[2048, 2048], 1);
    let powers = (&x - x.max(Axes::kept(1))).exp();
    let shares = |powers: Expr| &powers / powers.clone().sum(Axes::kept(1));
    let (fused, stored) = (shares(powers.clone()), shares(powers.eval().unwrap().into()));
    assert!(fused.explain().unwrap().kernels.iter().any(|kernel| kernel.label.starts_with("max, sub, lookup, sum")));
    assert!(fused.eval().unwrap().to_bytes().unwrap() == stored.eval().unwrap().to_bytes().unwrap());
}

#[test]
fn it_may_overwrite_its_inputs_and_no_byte_beside_them() {
    let gpu = tuned(AdapterKind::Integrated);
    for (dtype, length) in [(BF16, 61), (F32, 9001), (F64, 40)] {
        let (whole, means) = (operand(&gpu, dtype, &[16, length + 2], 1), operand(&gpu, dtype, &[16, 64], 2));
        let (x, mean) = (whole.slice(1, 1..=length).unwrap(), means.slice(1, 3..4).unwrap());
        let formula = || [(&x - &mean).softmax(1), (&x - &mean).mean(Axes::kept(1)) + &mean];
        let wanted = [&whole, &means].map(|tensor| tensor.to_contiguous().unwrap());
        for ((want, columns), expr) in wanted.iter().zip([1..length + 1, 3..4]).zip(formula()) {
            want.slice(1, columns).unwrap().assign(expr.eval().unwrap()).unwrap();
        }
        Expr::eval_all_into(formula().into_iter().zip([&x, &mean])).unwrap();
        for (got, want) in [&whole, &means].into_iter().zip(wanted) {
            assert!(got.to_bytes().unwrap() == want.to_bytes().unwrap(), "{dtype}");
        }
    }
}
