//! The steps after a reduction run in its kernel, and reductions of one input share a pass. The bits stay.

use stridewise::{AdapterKind, Axes, DType, Expr, Gpu, Limits, Tensor};

use crate::gpu;

fn noise(gpu: &Gpu, shape: &[usize]) -> Tensor {
    let mut random = fastrand::Rng::with_seed(shape.len() as u64);
    gpu.tensor(&Vec::from_iter((0..shape.iter().product()).map(|_: usize| random.f32() * 8.0 - 3.0)), shape).unwrap()
}

/// Formulas of a matrix and of a vector with an element for each result. `then` stands between kernels that could be
/// one.
fn formulas(x: &Tensor, bias: &Tensor, axis: usize, then: &dyn Fn(Expr) -> Expr) -> Vec<Vec<Expr>> {
    let (length, bytes) = (bias.len(), || (x * 20).cast(DType::I8));
    vec![
        vec![(then((x * x).mean(axis)) + bias).abs().sqrt().cast(DType::F16)],
        vec![then(x.max(axis)) - then(x.min(axis)), then(x.sum(axis)).gt(bias)],
        vec![then(x.argmax(axis)).cast(DType::U8), then(x.argmin(axis)) + x.gpu().iota([length], 0, DType::I64)],
        vec![then(bytes().mean(axis)) * then(x.max(axis)) + Expr::from(bias).take(0, then(bytes().max(axis)) & 1, 0)],
        vec![then(x.sum(Axes::kept(axis))).flip(1 - axis).reshape([length]) * bias],
    ]
}

#[test]
fn each_formula_is_one_pass_with_the_bits_of_its_steps() {
    let gpus =
        [crate::builder().tune_for(AdapterKind::Discrete), crate::builder().limits(Limits::tiny().with_bindings(8))];
    let shapes: [&[_]; 2] =
        [&[([36, 50], 1), ([5, 40], 0), ([3, 40_000], 1), ([3000, 20], 0)], &[([70, 9], 0), ([90, 3], 1)]];
    for (gpu, shapes) in gpus.map(|builder| builder.build().unwrap()).iter().zip(shapes) {
        for &(shape, axis) in shapes {
            let (x, bias) = (noise(gpu, &shape), noise(gpu, &[shape[1 - axis]]));
            let stepwise = formulas(&x, &bias, axis, &|expr| expr.eval().unwrap().into());
            for (number, (fused, stepwise)) in
                formulas(&x, &bias, axis, &|expr| expr).into_iter().zip(stepwise).enumerate()
            {
                let before = gpu.counters().dispatches;
                let got = Expr::eval_all(fused).unwrap();
                let dispatches = gpu.counters().dispatches - before;
                let most = if gpu.limits().binding_bytes == 256 { u64::MAX } else { 1 + u64::from(shape[axis] > 100) };
                assert!(dispatches <= most, "{dispatches} for formula {number} of {shape:?}");
                for (got, want) in got.iter().zip(Expr::eval_all(stepwise).unwrap()) {
                    assert!(got.to_bytes().unwrap() == want.to_bytes().unwrap(), "formula {number} of {shape:?}");
                }
            }
        }
    }
}

#[test]
fn a_reduction_writes_straight_into_any_view() {
    let x = gpu().arange(0, 24, 1, DType::I64).reshape([2, 3, 4]).eval().unwrap();
    let (turned, output) = (x.sum(2).transpose(0, 1), gpu().full([3, 4], 1i64).unwrap());
    let slot = output.slice_step(1, .., 2).unwrap();
    assert_eq!((&turned + &slot).explain_into(&slot).unwrap().dispatches(), 1);
    slot.assign(turned + &slot).unwrap();
    assert_eq!(output.to_vec::<i64>().unwrap(), [7, 1, 55, 1, 23, 1, 71, 1, 39, 1, 87, 1]);
    // Its own terms may lie there.
    let first = x.index_axis(0, 0).unwrap();
    first.index_axis(0, 0).unwrap().slice(0, ..3).unwrap().assign(first.sum(1)).unwrap();
    assert_eq!(first.to_vec::<i64>().unwrap()[..5], [6, 22, 38, 3, 4]);
}

#[test]
fn a_small_product_needs_no_more_than_one_merge() {
    for kind in [AdapterKind::Software, AdapterKind::Discrete] {
        let gpu = crate::builder().tune_for(kind).build().unwrap();
        for [inner, outer] in [[768, 2304], [4096, 4096], [100_000, 10], [50, 100_000], [3072, 768]] {
            let zeros = |shape: &[usize]| gpu.zeros([1], DType::F32).unwrap().broadcast_to(shape).unwrap();
            let (x, weights) =
                (gpu.zeros([inner, 1], DType::F32).unwrap(), gpu.zeros([inner, outer], DType::F32).unwrap());
            let plan = ((x * weights).sum(0) + zeros(&[outer])).explain().unwrap();
            assert!(plan.dispatches() <= 2, "{plan}");
        }
    }
}
