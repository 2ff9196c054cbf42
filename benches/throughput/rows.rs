//! Formulas with reductions inside them. `benches/pytorch/workloads.py` has each under the same name.

use programs::cli::Result;
use stridewise::DType::{self, BF16, Bool, F16, F32, I8};
use stridewise::{Axes, Expr, Tensor};

use crate::cases::{Case, Formula, case};
use crate::data::Uploaded;
use crate::data::Values::{Activations, Any, Shares};
use crate::named::numbers;
use crate::workloads::of;

/// The rows that each case checks against the CPU.
const SAMPLES: usize = 5;

#[derive(Clone, Copy)]
pub struct RowFormula {
    pub name: &'static str,
    /// The reduced axes, which every result keeps.
    axes: &'static [usize],
    pub exprs: fn(&[&Tensor]) -> Vec<Expr>,
    /// Each result for one row of each operand, with no rounding.
    exact: fn(&[Vec<f64>]) -> Vec<Vec<f64>>,
}

impl RowFormula {
    /// A formula rounds at each step, so this allows a few last places of a row's largest. The tests check each bit.
    pub fn check(self, inputs: &[Uploaded], number: usize, result: &Tensor) -> Result<()> {
        let (shape, mut random) = (inputs[0].tensor.shape(), fastrand::Rng::with_seed(1));
        for _ in 0..SAMPLES {
            let kept = (0..shape.len()).rev().filter(|axis| !self.axes.contains(axis));
            let index: Vec<_> = kept.map(|axis| (axis, random.usize(..shape[axis]))).collect();
            let row = |whole: Tensor| index.iter().try_fold(whole, |part, &(axis, at)| part.index_axis(axis, at));
            let elements = |input: &Uploaded| Ok(input.elements_of(&row(input.tensor.broadcast_to(shape)?)?));
            let want = (self.exact)(&inputs.iter().map(elements).collect::<Result<Vec<_>>>()?).swap_remove(number);
            let got = numbers(&row(result.clone())?)?;
            let precision = match result.dtype() {
                BF16 => 2e-2,
                F16 => 4e-3,
                I8 => 1.0 / 127.0,
                _ => 2e-6,
            };
            let allowed = precision * largest_size(&want);
            let is_wrong = |&(got, want): &(&f64, &f64)| !(0.0..=allowed).contains(&(got - want).abs());
            if let Some((got, want)) = got.iter().zip(&want).find(is_wrong) {
                return Err(format!("{}: at {index:?} it gives {got}, not {want}", self.name).into());
            }
        }
        Ok(())
    }
}

fn each(row: &[f64], function: impl Fn(usize, f64) -> f64) -> Vec<f64> {
    row.iter().enumerate().map(|(place, &x)| function(place, x)).collect()
}

fn mean(row: &[f64]) -> f64 {
    row.iter().sum::<f64>() / row.len() as f64
}

fn largest_size(row: &[f64]) -> f64 {
    row.iter().fold(0.0, |largest, x| x.abs().max(largest))
}

fn centred(row: &[f64]) -> Vec<f64> {
    let mean = mean(row);
    each(row, |_, x| x - mean)
}

fn mean_square(row: &[f64]) -> f64 {
    mean(&each(row, |_, x| x * x))
}

fn rms_norm(row: &[f64]) -> Vec<f64> {
    let size = (mean_square(row) + EPSILON).sqrt();
    each(row, |_, x| x / size)
}

fn softmax(row: &[f64]) -> Vec<f64> {
    let total: f64 = row.iter().map(|x| x.exp()).sum();
    each(row, |_, x| x.exp() / total)
}

/// A layer normalisation of the first operand, times the second, plus the third.
fn affine_norm(x: &[Vec<f64>]) -> Vec<f64> {
    each(&rms_norm(&centred(&x[0])), |at, normal| normal * x[1][at] + x[2][at])
}

const EPSILON: f64 = 1e-5;

macro_rules! formulas {
    ($($constant:ident = $name:literal along $axes:expr, |$x:ident| $exprs:expr, $exact:expr;)*) => {$(
        const $constant: Formula = Formula::Rows(RowFormula {
            name: $name,
            axes: &$axes,
            exprs: |$x| $exprs.into(),
            exact: |$x| $exact.into(),
        });
    )*};
}

formulas! {
    SOFTMAX = "softmax" along [1], |x| [x[0].softmax(1)], [softmax(&x[0])];
    RMS_NORM = "plain_rms_norm" along [1], |x| [x[0].rms_norm(1, EPSILON)], [rms_norm(&x[0])];
    LAYER_NORM = "layer_norm" along [1], |x| [x[0].layer_norm(1, EPSILON)], [rms_norm(&centred(&x[0]))];
}

/// These are held against PyTorch.
pub fn softmaxes_and_norms(side: usize) -> Vec<Case> {
    let row = |name: &str, formula, dtype: DType, length: usize| {
        case(name, None, formula, vec![of(Any, dtype, &[side * side / length, length])])
    };
    vec![
        row("softmax of rows", SOFTMAX, F32, side),
        row("RMSNorm of rows of 4096", RMS_NORM, F32, 4096),
        row("RMSNorm of rows of 4096, bf16", RMS_NORM, BF16, 4096),
        row("LayerNorm of rows of 768", LAYER_NORM, F32, 768),
        row("softmax of rows of 128", SOFTMAX, F32, 128),
        row("softmax of rows of 50257", SOFTMAX, F32, 50_257),
        row("softmax of rows of 2048, bf16", SOFTMAX, BF16, 2048),
    ]
}

formulas! {
    MASKED_SOFTMAX = "masked_softmax" along [2],
        |x| [x[1].select(x[0] * 0.125, f64::NEG_INFINITY).softmax(2)],
        [softmax(&each(&x[0], |at, score| if x[1][at] == 0.0 { f64::NEG_INFINITY } else { score * 0.125 }))];
    RESIDUAL_NORM = "residual_norm" along [1],
        |x| [x[0] + x[1], (x[0] + x[1]).rms_norm(1, EPSILON) * x[2]],
        {
            let sum = each(&x[0], |at, own| own + x[1][at]);
            [sum.clone(), each(&rms_norm(&sum), |at, normal| normal * x[2][at])]
        };
    AFFINE_NORM = "affine_norm" along [1], |x| [x[0].layer_norm(1, EPSILON) * x[1] + x[2]], [affine_norm(x)];
    CHANNEL_NORM = "channel_norm" along [1], |x| [x[0].layer_norm(1, EPSILON) * x[1] + x[2]], [affine_norm(x)];
    GROUP_NORM = "group_norm" along [2, 3],
        |x| [(x[0].layer_norm([2, 3], EPSILON) * x[1] + x[2]).silu()],
        [each(&affine_norm(x), |_, y| y / (1.0 + (-y).exp()))];
    QUANTISE_BLOCKS = "quantise_blocks" along [1],
        |x| {
            let scale = x[0].abs().max(Axes::kept(1)).cast(F32) / 127.0;
            [scale.clone().cast(F16), (x[0].cast(F32) / scale).round().cast(I8)]
        },
        {
            let scale = largest_size(&x[0]) / 127.0;
            [vec![scale], each(&x[0], |_, x| x / scale)]
        };
    LOG_SOFTMAX = "log_softmax" along [1],
        |x| [(x[0] / 0.7).log_softmax(1)],
        [each(&softmax(&each(&x[0], |_, x| x / 0.7)), |_, share| share.ln())];
    MOMENTS = "moments" along [1],
        |x| [x[0].cast(F32).mean(Axes::kept(1)), x[0].cast(F32).var(Axes::kept(1), 0)],
        [vec![mean(&x[0])], vec![mean_square(&centred(&x[0]))]];
    MATRIX_VECTOR = "matrix_vector" along [1],
        |x| [x[0].vecdot(x[1], Axes::kept(1))],
        [vec![each(&x[0], |at, own| own * x[1][at]).iter().sum()]];
}

/// No kernel is tuned on these. Time them only before and after a change.
pub fn held_out(side: usize) -> Vec<Case> {
    let row = |name: &str, formula, operands| case(format!("held out: {name}"), None, formula, operands);
    let batch = |dtype, shape: &[usize]| {
        let count = (side * side / shape.iter().product::<usize>()).max(1);
        of(Activations, dtype, &[&[count], shape].concat())
    };
    let weighted = |dtype, shape: &[usize], weights: &[usize]| {
        vec![batch(dtype, shape), of(Shares, dtype, weights), of(Shares, dtype, weights)]
    };
    let residual = vec![batch(BF16, &[5120]), batch(BF16, &[5120]), of(Shares, BF16, &[5120])];
    vec![
        row("masked softmax, f16", MASKED_SOFTMAX, vec![batch(F16, &[1024, 1024]), of(Any, Bool, &[1024, 1024])]),
        row("softmax of rows of 577, f16", SOFTMAX, vec![batch(F16, &[577])]),
        row("log-softmax of 32000, bf16", LOG_SOFTMAX, vec![batch(BF16, &[32_000])]),
        row("residual and RMSNorm, bf16", RESIDUAL_NORM, residual),
        row("LayerNorm with weights, f16", AFFINE_NORM, weighted(F16, &[1280], &[1280])),
        row("LayerNorm of channels, bf16", CHANNEL_NORM, weighted(BF16, &[192, 784], &[192, 1])),
        row("group norm and SiLU, f16", GROUP_NORM, weighted(F16, &[32, 20, 1024], &[32, 20, 1])),
        row("blocks of 32 to i8, f16", QUANTISE_BLOCKS, vec![batch(F16, &[32])]),
        row("mean and variance, bf16", MOMENTS, vec![batch(BF16, &[3072])]),
        row("matrix times vector, f16", MATRIX_VECTOR, vec![batch(F16, &[4096]), of(Shares, F16, &[4096])]),
    ]
}
