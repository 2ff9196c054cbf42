//! A large expression hoists its lookup tables and its broadcast parts, and keeps the bits of its steps.

use fastrand::Rng;
use properties::strategies::data_seed;
use properties::{Device, check_on};
use proptest::prelude::*;
use proptest::sample::select;
use stridewise::{BinaryOp, DType, Expr, Gpu, Limits, Tensor, UnaryOp};

use crate::{gpu, limited};

/// Enough elements for three expensive steps to be hoisted. A quarter of them are too few for anything to be.
const SHAPE: [usize; 2] = [1024, 1280];

/// Any bits at all, so that a 16-bit float has all its NaNs and subnormals.
fn noise(gpu: &Gpu, dtype: DType, shape: [usize; 2], random: &mut Rng) -> Tensor {
    let mut bytes = vec![0; shape[0] * shape[1] * dtype.size()];
    random.fill(&mut bytes);
    gpu.tensor_from_bytes(&bytes, shape, dtype).unwrap()
}

fn expensive_steps() -> impl Strategy<Value = [UnaryOp; 3]> {
    use UnaryOp::*;
    proptest::array::uniform(select(&[Exp, Log, Sigmoid, Tanh, Silu, Sqrt][..]))
}

fn chain(x: &Tensor, steps: [UnaryOp; 3]) -> Expr {
    steps.iter().fold(x * 0.01, |latest, &op| Expr::unary(op, latest))
}

fn labels(expr: &Expr) -> String {
    expr.explain().unwrap().kernels.iter().map(|kernel| format!("{}\n", kernel.label)).collect()
}

/// Compares the formula on whole inputs with the same on quarters of them.
fn check_by_quarters<const N: usize>(inputs: [&Tensor; N], formula: impl Fn([&Tensor; N]) -> Expr) {
    let mut want = Vec::new();
    for start in (0..SHAPE[0]).step_by(SHAPE[0] / 4) {
        let rows = inputs.map(|x| if x.shape()[0] == 1 { x.clone() } else { x.slice(0, start..start + 256).unwrap() });
        let quarter = formula(rows.each_ref());
        assert!(!labels(&quarter).contains("lookup"));
        want.extend(quarter.eval().unwrap().to_bytes().unwrap());
    }
    let given = formula(inputs).eval().unwrap().to_bytes().unwrap();
    assert_eq!((given.len(), given.iter().zip(&want).position(|(given, want)| given != want)), (want.len(), None));
}

#[test]
fn a_table_has_the_bits_of_its_steps() {
    use DType::*;
    let keys = select(&[F16, F16, BF16, BF16, U8, I8, U16, I16, Bool][..]);
    let cases = (keys, expensive_steps(), select(&[U8, F16, BF16, F32, F64][..]), any::<bool>(), data_seed());
    check_on(Device::unlimited(), 16, cases, |gpu, (key, steps, entry, is_transposed, seed)| {
        let random = &mut Rng::with_seed(seed);
        let transposed = noise(gpu, key, [SHAPE[1], SHAPE[0]], random).transpose(0, 1)?;
        let x = if is_transposed { transposed } else { noise(gpu, key, SHAPE, random) };
        let other = noise(gpu, entry, SHAPE, random);
        let formula = |[x, other]: [&Tensor; 2]| Expr::binary(BinaryOp::Mul, chain(x, steps).cast(entry), other);
        prop_assert!(labels(&formula([&x, &other])).contains("lookup"));
        check_by_quarters([&x, &other], formula);
        Ok(())
    });
}

#[test]
fn a_table_may_have_a_row_for_each_channel() {
    let cases = (2..=4usize, select(&[DType::U8, DType::I8][..]), any::<bool>(), expensive_steps(), data_seed());
    for (limits, count) in [(Limits::webgpu(), 6), (Limits::webgpu().with_binding_bytes(1 << 14), 2)] {
        check_on(Device::limited(limits), count, &cases, |gpu, (channels, key, is_planar, steps, seed)| {
            let random = &mut Rng::with_seed(seed);
            let width = SHAPE[1] / channels;
            let pixels = noise(gpu, key, [SHAPE[0], width * channels], random).reshape([SHAPE[0], width, channels])?;
            let means = Vec::from_iter((0..channels).map(|_| random.f32() * 300.0 - 200.0));
            let means = gpu.tensor(&means, [1, 1, channels])?;
            let [pixels, means] = [pixels, means].map(|x| if is_planar { x.transpose(1, 2).unwrap() } else { x });
            let formula = |[x, means]: [&Tensor; 2]| steps.iter().fold(x - means, |it, &op| Expr::unary(op, it));
            prop_assert!(labels(&formula([&pixels, &means])).contains("lookup"));
            check_by_quarters([&pixels, &means], formula);
            Ok(())
        });
    }
}

#[test]
fn a_key_may_be_computed_and_may_serve_twice() {
    let random = &mut Rng::with_seed(1);
    let [a, b] = [(); 2].map(|()| noise(gpu(), DType::BF16, SHAPE, random));
    let formula = |[a, b]: [&Tensor; 2]| {
        let sum = a + b;
        sum.clone().tanh().exp().silu() * b - sum.sigmoid().log().exp() * a
    };
    assert_eq!(labels(&formula([&a, &b])).matches("lookup").count(), 2);
    check_by_quarters([&a, &b], formula);
}

#[test]
fn a_broadcast_part_has_the_bits_of_its_steps() {
    let shapes = select(&[[1, SHAPE[1]], [SHAPE[0], 1], [1, 1]][..]);
    let cases = (select(&[DType::F32, DType::F16, DType::U8][..]), expensive_steps(), shapes, data_seed());
    check_on(Device::unlimited(), 8, cases, |gpu, (dtype, steps, shape, seed)| {
        let random = &mut Rng::with_seed(seed);
        let [x, small] = [SHAPE, shape].map(|shape| noise(gpu, dtype, shape, random));
        let formula = |[x, small]: [&Tensor; 2]| x * chain(small, steps) + small;
        prop_assert_eq!(formula([&x, &small]).explain()?.dispatches(), 2);
        check_by_quarters([&x, &small], formula);
        Ok(())
    });
}

const STEPS: [UnaryOp; 3] = [UnaryOp::Tanh, UnaryOp::Exp, UnaryOp::Silu];

#[test]
fn an_output_may_be_the_key_or_hold_the_broadcast_part() {
    let x = noise(gpu(), DType::F16, SHAPE, &mut Rng::with_seed(2));
    let update = chain(&x, STEPS) * chain(&x.slice(0, 5..6).unwrap(), STEPS);
    let want = update.clone().eval().unwrap().to_bytes().unwrap();
    update.eval_into(&x).unwrap();
    assert!(x.to_bytes().unwrap() == want);
}

#[test]
fn limits_cost_speed_at_most() {
    let bytes = (SHAPE[0] * SHAPE[1] * 2) as u64;
    let exact_budget = crate::builder().memory_budget(3 * bytes).build().unwrap();
    let webgpu = Limits::webgpu();
    let others = [webgpu.with_binding_bytes(1 << 19), webgpu.with_binding_bytes(1 << 16), webgpu.with_bindings(4)];
    let result = |gpu: &Gpu| {
        let random = &mut Rng::with_seed(3);
        let [a, b] = [(); 2].map(|()| noise(gpu, DType::F16, SHAPE, random));
        (chain(&a, STEPS) * chain(&b, STEPS)).eval().unwrap().to_bytes().unwrap()
    };
    let want = result(gpu());
    assert!(others.map(limited).iter().chain([&exact_budget]).all(|gpu| result(gpu) == want));
}

#[test]
fn compiling_covers_the_table_and_new_scalars_fill_it_anew() {
    let gpu = crate::builder().build().unwrap();
    let x = gpu.full(SHAPE, 3u8).unwrap();
    let power = |exponent: f32| ((&x + 1).pow(exponent) * 3 + 1).sqrt();
    power(1.0).compile().unwrap();
    let compiled = gpu.counters().pipelines_compiled;
    for (exponent, want) in [(0.0, 2.0), (1.0, 13f32.sqrt()), (3.0, 193f32.sqrt())] {
        assert!(power(exponent).eval().unwrap().to_vec::<f32>().unwrap().iter().all(|&given| given == want));
    }
    assert!(labels(&power(1.0)).contains("lookup") && gpu.counters().pipelines_compiled == compiled);
}

#[test]
fn tables_serve_beside_counts_and_takes_and_in_place() {
    let random = &mut Rng::with_seed(1);
    let steps = [UnaryOp::Exp, UnaryOp::Tanh, UnaryOp::Log];
    let (x, codes) = (noise(gpu(), DType::F16, SHAPE, random), noise(gpu(), DType::I8, SHAPE, random));
    let table = noise(gpu(), DType::F16, [1, 100], random).squeeze(0).unwrap();
    let formula = |[x, codes]: [&Tensor; 2]| {
        let picked = Expr::from(&table).take(0, codes, 1).tanh().exp().sigmoid();
        let phases = gpu().iota([SHAPE[1]], 0, DType::F16).sqrt().tanh().exp();
        chain(x, steps) + picked * phases
    };
    assert!(labels(&formula([&x, &codes])).contains("take, lookup"));
    check_by_quarters([&x, &codes], formula);

    // The channels are counted and picked, and the key is overwritten.
    let pixels = codes.reshape([SHAPE[0] * SHAPE[1] / 4, 4]).unwrap();
    let gains = Expr::from(&table).take(0, gpu().iota([4], 0, DType::U8) * 3, 0).is_nan().cast(DType::F32) + 0.5;
    let graded = |gains: Expr| ((chain(&pixels, steps) * gains).tanh() * 100).cast(DType::I8);
    let want = graded(gains.clone().eval().unwrap().into()).eval().unwrap();
    let (old, negated) = ((-&pixels).eval().unwrap(), gpu().zeros(pixels.shape(), DType::I8).unwrap());
    Expr::eval_all_into([(graded(gains), &pixels), (-&pixels, &negated)]).unwrap();
    assert!(pixels.to_bytes().unwrap() == want.to_bytes().unwrap());
    assert!(negated.to_bytes().unwrap() == old.to_bytes().unwrap());
}
