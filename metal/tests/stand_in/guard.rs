//! The guard and the fast path, on a device that flushes subnormals and has a true `fma`, which lavapipe has not.

use fastrand::Rng;
use metal_stand_in::{Mode, StandIn};
use properties::chains::{self, Step, upload};
use stridewise::DType::{BF16, F16, F32};
use stridewise::{BinaryOp, Expr, FloatFeatures, Gpu, Tensor, bf16};

use crate::{open, sabotaged};

#[test]
fn chains_have_the_cpus_bits_on_both_sides_of_the_guard() {
    let mut sealed = FloatFeatures::ALL;
    sealed.fma_steps = false;
    for (features, cases) in [(FloatFeatures::ALL, 60), (sealed, 20)] {
        let builder = Gpu::builder().specialise_small(true).float_features(features);
        let gpu = StandIn::open(Mode::Random.into()).unwrap().gpu(builder).unwrap();
        assert_eq!(gpu.float_features(), features);
        chains::check_each_step(&gpu);
        chains::check_random(&gpu, cases);
    }
}

#[test]
fn without_the_guard_they_have_not() {
    let gpu = sabotaged(Mode::Fast, "var done = 0u", "var done = 99u");
    for op in [BinaryOp::Add, BinaryOp::Mul, BinaryOp::Div] {
        assert!(chains::check(&gpu, F32, &[Step::Binary(op, 1)], 0).is_err(), "{op}");
    }
}

/// On the second device the slow path stops half way, so the two agree only where the guard passes.
fn with_and_without_slow_path() -> [Gpu; 2] {
    [open(Mode::Fast), sabotaged(Mode::Fast, "var done = 0u", "var done = 2u")]
}

#[test]
fn zeros_masks_nan_and_the_results_of_a_softmax_stay_on_the_fast_path() {
    let formulas: [fn([&Tensor; 3]) -> Expr; 5] = [
        |[x, w, _]| x / w / 0.9,
        |[x, w, _]| (x * w + 1e-12) * 0.125 - w,
        |[x, w, _]| (x * 0.5).sqrt().floor() + (w + f32::MIN_POSITIVE),
        |[x, w, mask]| (x + mask - w).exp() + (w * mask).sin(),
        |[x, w, _]| -(x * x.log()) + w / (x + 1.0),
    ];
    let kinds: [fn(&mut Rng) -> f32; 4] = [
        |random| [0.0, -0.0, random.f32() + 1.0][random.usize(..3)],
        |random| [f32::NEG_INFINITY, f32::INFINITY, 3.0][random.usize(..3)],
        |random| if random.u8(..100) == 0 { f32::NAN } else { random.f32() + 0.5 },
        |random| (-80.0 * random.f32()).exp(),
    ];
    let gpus = with_and_without_slow_path();
    let agree = |formula: fn([&Tensor; 3]) -> Expr, draw: fn(&mut Rng) -> f32, dtype| {
        let [right, fast] = gpus.each_ref().map(|gpu| {
            let weight: fn(&mut Rng) -> f32 = |random| random.f32() * 3.0 + 0.25;
            let mask: fn(&mut Rng) -> f32 = |random| [0.0, f32::NEG_INFINITY][random.usize(..2)];
            let mut random = Rng::with_seed(1);
            let operands = [draw, weight, mask].map(|draw| upload(gpu, &[(); 4096].map(|()| draw(&mut random)), dtype));
            formula(operands.each_ref()).eval().unwrap().to_bytes().unwrap()
        });
        right == fast
    };
    for (number, formula) in formulas.into_iter().enumerate() {
        for (kind, dtype) in (0..kinds.len()).flat_map(|kind| [(kind, F32), (kind, BF16)]) {
            assert!(agree(formula, kinds[kind], dtype), "formula {number} on data of kind {kind} in {dtype}");
        }
    }
    assert!(!agree(|[x, w, _]| x * w, |_| 1e-39, F32));
}

#[test]
fn long_products_and_extreme_scalars_do_not_wear_the_bounds_down() {
    let formulas: [fn(&Tensor) -> Expr; 4] = [
        |x| (0..9).fold(x * 1.0, |power, _| power.square()),
        |x| x * 1e-20 * 1e20 * 1e-20,
        |x| x * 1e-35 / 1e-20 * 1e-20,
        |x| (x + 1e-32) - (x + x * 3.0),
    ];
    let values = Vec::from_iter((0..4096).map(|at| 0.98 + at as f32 * 1e-6));
    for (number, formula) in formulas.into_iter().enumerate() {
        let [right, fast] = with_and_without_slow_path().map(|gpu| chains::bits(formula(&upload(&gpu, &values, F32))));
        assert!(right == fast, "formula {number}");
    }
}

#[test]
fn a_chain_of_f16_has_no_slow_path() {
    let x = open(Mode::Fast).zeros([4096], F16).unwrap();
    let chain = ((&x * 1e-30 + &x) / &x - 3.0 / &x).sqrt().round() * x.cos();
    assert!(!chain.explain().unwrap().kernels[0].wgsl.contains("guard_"));
    assert!((x.cast(BF16) * 2).explain().unwrap().kernels[0].wgsl.contains("guard_"));
}

#[test]
fn every_significand_divides_rightly_however_far_off_the_first_estimate_is() {
    let divisors: Vec<_> = (1f32.to_bits()..2f32.to_bits()).map(f32::from_bits).collect();
    // Each quotient is as near a tie as its divisor lets one random tie be, or is a reciprocal.
    let mut random = Rng::with_seed(1);
    let mut near_tie = |b: &f32| (f64::from(random.u32(1 << 24..1 << 25) | 1) * f64::from(*b)) as f32;
    let dividends = [Vec::from_iter(divisors.iter().map(&mut near_tie)), vec![1.0; divisors.len()]];
    for gpu in [Mode::High, Mode::Low].map(open) {
        for (a, dtype) in dividends.iter().flat_map(|a| [(a, F32), (a, F16)]) {
            let b = upload(&gpu, &divisors, dtype);
            let given = (upload(&gpu, a, F32) / &b).eval().unwrap().to_vec::<f32>().unwrap();
            let b = b.cast(F32).eval().unwrap().to_vec::<f32>().unwrap();
            let wrong = (0..a.len()).find(|&at| given[at] != a[at] / b[at]);
            assert_eq!(wrong.map(|at| (a[at], b[at], given[at])), None);
        }
    }
}

/// Every pair of significands and signs, at each distance at which the smaller can change the rounding.
#[test]
fn sums_and_products_of_two_bf16_round_to_nearest() {
    let gpu = open(Mode::Fast);
    let in_binades = |exponents: std::ops::Range<u16>| {
        let sizes = (exponents.start << 7..exponents.end << 7).map(bf16::from_bits);
        Vec::from_iter(sizes.flat_map(|size| [size, -size]))
    };
    let (large, small) = (in_binades(127..128), in_binades(115..128));
    let (a, b) = (gpu.tensor(&large, [large.len(), 1]).unwrap(), gpu.tensor(&small, [small.len()]).unwrap());
    let on_cpu = |op: fn(bf16, bf16) -> bf16| {
        Vec::from_iter(large.iter().flat_map(|&a| small.iter().map(move |&b| u32::from(op(a, b).to_bits()))))
    };
    assert!((&a + &b).explain().unwrap().kernels[0].wgsl.contains("ieee_nearest_bf16_of_two(fast"));
    assert!(chains::bits(&a + &b) == on_cpu(|a, b| a + b));
    assert!(chains::bits(&a * &b) == on_cpu(|a, b| a * b));
}

/// A root or a reciprocal is a power of two times that of a number from 1 to 4, so these are all that there are.
#[test]
fn every_root_and_reciprocal_rounds_to_nearest_from_the_worst_estimates() {
    let values = Vec::from_iter((1f32.to_bits()..4f32.to_bits()).map(f32::from_bits));
    for mode in [Mode::High, Mode::Low] {
        let x = upload(&open(mode), &values, F32);
        assert!(chains::bits(x.sqrt()).into_iter().eq(values.iter().map(|x| x.sqrt().to_bits())), "{mode:?}");
        assert!(chains::bits(1.0 / &x).into_iter().eq(values.iter().map(|x| x.recip().to_bits())), "{mode:?}");
    }
}
