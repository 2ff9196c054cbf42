//! Kernels for rows on a device with fused steps. Their fast path then expects no NaN, which lavapipe's never does.

use fastrand::Rng;
use metal_stand_in::{Mode, StandIn};
use properties::chains::{bits, upload};
use stridewise::DType::{self, BF16, F16, F32, I8};
use stridewise::{Axes, Expr, FloatFeatures, Gpu, Tensor};

use crate::{open, sabotaged};

const FORMULAS: [fn(&Tensor) -> Expr; 5] = [
    |x| x.softmax(1),
    |x| (x * 0.5).log_softmax(1),
    |x| x.layer_norm(1, 1e-5) * x + 1,
    |x| (x / x.abs().max(Axes::kept(1)) * 127).round().cast(I8).cast(x.dtype()),
    |x| (x.exp() / x).min(Axes::kept(1)) - x,
];

fn evaluate(gpu: &Gpu, formula: fn(&Tensor) -> Expr, values: &[f32], dtype: DType, length: usize) -> Vec<u32> {
    bits(formula(&upload(gpu, values, dtype).reshape([values.len() / length, length]).unwrap()))
}

#[test]
fn every_kind_of_value_gives_the_bits_of_the_portable_form() {
    let builder = Gpu::builder().specialise_small(true).float_features(FloatFeatures::NONE);
    let gpus = [open(Mode::Random), StandIn::open(Mode::Fast.into()).unwrap().gpu(builder).unwrap()];
    let odd =
        [f32::NAN, -f32::NAN, f32::INFINITY, -f32::INFINITY, -0.0, 1e-39, 1e-36, 1e31, 3e38, -75.0, -95.0, 88.5, 1e4];
    let mut random = Rng::with_seed(1);
    // The first length is held in registers, and the second is not.
    for (length, dtype) in [(40, F32), (40, F16), (41, BF16), (4200, F32)] {
        let mut values = vec![0.0; length];
        for value in odd {
            let row = values.len();
            values.extend((0..length).map(|_| random.f32() * 8.0 - 4.0));
            values[row + random.usize(..length)] = value;
        }
        for (number, formula) in FORMULAS.into_iter().enumerate() {
            let [fast, portable] = gpus.each_ref().map(|gpu| evaluate(gpu, formula, &values, dtype, length));
            assert!(fast == portable, "formula {number} on rows of {length} in {dtype}");
        }
    }
}

#[test]
fn no_thread_keeps_an_earlier_result_across_a_barrier() {
    let (gpus, mut random) = ([open(Mode::Noalias), open(Mode::Fast)], Rng::with_seed(1));
    let wide: fn(&Tensor) -> Expr = |x| x.cast(DType::F64).layer_norm(1, 1e-5).cast(F32);
    for length in [40, 4200] {
        let values = Vec::from_iter((0..6 * length).map(|_| random.f32() * 8.0 - 4.0));
        for (number, formula) in FORMULAS.into_iter().chain([wide]).enumerate() {
            let [got, want] = gpus.each_ref().map(|gpu| evaluate(gpu, formula, &values, F32, length));
            assert!(got == want, "formula {number} on rows of {length}");
        }
    }
}

#[test]
fn ordinary_centred_sparse_and_masked_rows_raise_no_doubt() {
    // The second device finds every result that is in doubt to be infinite.
    let gpus = [open(Mode::Fast), sabotaged(Mode::Fast, "if flags != 0u", "if flags == 0u")];
    let agree = |formula, values: &[f32]| {
        let [right, fast] = gpus.each_ref().map(|gpu| evaluate(gpu, formula, values, F32, 512));
        right == fast
    };
    let kinds: [fn(&mut Rng) -> f32; 4] = [
        |random| random.f32() * 8.0 - 4.0,
        |random| (random.f32() - 0.5) * 1e-3,
        |random| if random.u8(..50) == 0 { random.f32() - 0.5 } else { 0.0 },
        |random| [f32::NEG_INFINITY, random.f32() * 60.0][random.usize(..2)],
    ];
    let mut random = Rng::with_seed(1);
    for (number, kind) in kinds.into_iter().enumerate() {
        let values = Vec::from_iter((0..64 * 512).map(|_| kind(&mut random)));
        assert!(agree(|x| x.softmax(1), &values), "kind {number}");
        assert!(agree(|x| x.sum(1), &values), "kind {number}");
        assert!(number == 3 || agree(|x| (x - x.mean(Axes::kept(1))).sum(1), &values), "kind {number}");
    }
    assert!(!agree(|x| x.sum(1), &[1e30, 1.0, -1e30, 1.0].repeat(128)));
}
