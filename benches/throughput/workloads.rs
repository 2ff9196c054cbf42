//! Chains and layouts from real programs. `benches/pytorch/workloads.py` has each formula under the same name.

use stridewise::DType::{self, BF16, Bool, F16, F32, F64, I8, U8};
use stridewise::{Expr, Tensor};

use crate::cases::{Case, Formula, case};
use crate::data::Operand;
use crate::data::Values::{self, Activations, HalfZeros, Mask, Nibbles, Positive, Shares, Tiny};
use crate::functions;

#[derive(Clone, Copy)]
pub struct Workload {
    pub name: &'static str,
    pub exprs: fn(&[&Tensor]) -> Vec<Expr>,
    /// Each result with no rounding, and the size of the terms that it is summed from, if they can cancel.
    pub exact: fn(&[f64]) -> Vec<(f64, f64)>,
}

impl Workload {
    /// A chain rounds at each step, so this allows a few last places. The tests check each bit.
    pub fn reference(self, x: &[f64], number: usize, dtype: DType) -> (f64, f64) {
        let (want, terms) = (self.exact)(x)[number];
        let size = want.abs().max(terms);
        let tolerance = match dtype {
            U8 | I8 => 1.0,
            BF16 => size / 16.0,
            F16 => size / 128.0 + 1e-7,
            _ => size * 2e-6,
        };
        (want, tolerance)
    }
}

macro_rules! workloads {
    ($($constant:ident = $name:literal, |$x:ident| $exprs:expr, $exact:expr;)*) => {$(
        const $constant: Formula = Formula::Workload(Workload { name: $name, exprs: |$x| $exprs.into(), exact: |$x| $exact.into() });
    )*};
}
pub(crate) use workloads;

workloads! {
    EXP = "exp", |x| [x[0].exp()], [(x[0].exp(), 0.0)];
    LOG = "log", |x| [x[0].log()], [(x[0].ln(), 0.0)];
    SQRT = "sqrt", |x| [x[0].sqrt()], [(x[0].sqrt(), 0.0)];
    SIGMOID = "sigmoid", |x| [x[0].sigmoid()], [(1.0 / (1.0 + (-x[0]).exp()), 0.0)];
    TANH = "tanh", |x| [x[0].tanh()], [(x[0].tanh(), 0.0)];
    SQUARE = "pow_2", |x| [x[0].pow(2)], [(x[0] * x[0], 0.0)];
    GELU = "gelu",
        |x| [x[0] * 0.5 * (((x[0] + x[0] * x[0] * x[0] * 0.044715) * 0.7978845608).tanh() + 1.0)],
        [(x[0] * 0.5 * (((x[0] + x[0].powi(3) * 0.044715) * 0.7978845608).tanh() + 1.0), x[0].abs())];
    SWIGLU = "swiglu", |x| [x[0].silu() * x[1]], [(x[0] / (1.0 + (-x[0]).exp()) * x[1], 0.0)];
    ADAMW = "adamw",
        |x| adamw(x),
        {
            let (m, v) = (x[2] * 0.9 + x[1] * 0.1, x[3] * 0.999 + x[1] * x[1] * 0.001);
            [(m, 4.0), (v, 0.0), (x[0] * 0.99999 - m / 0.65 * 0.001 / ((v / 0.01).sqrt() + 1e-8), 0.01)]
        };
    DEQUANTISE = "dequantise",
        |x| [(((x[0] >> x[1]) & 15).cast(F16) - 8) * x[2]],
        [((f64::from((x[0] as u8 >> x[1] as u8) & 15) - 8.0) * x[2], 0.0)];
    TO_PLANES = "to_planes", |x| [(x[0] / 255 - x[1]) / x[2]], [((x[0] / 255.0 - x[1]) / x[2], 1.0 / x[2])];
    STENCIL = "stencil",
        |x| [x[1] + x[2] + x[3] + x[4] - x[0] * 4.0],
        [(x[1] + x[2] + x[3] + x[4] - x[0] * 4.0, 16.0)];
    RMS_NORM = "rms_norm",
        |x| [(x[0].cast(F32) * (1.0 / (x[1] + 1e-6).sqrt())).cast(x[0].dtype()) * x[2]],
        [(x[0] / (x[1] + 1e-6).sqrt() * x[2], 0.0)];
    ROTATE = "rotate",
        |x| [x[0] * x[2] - x[1] * x[3], x[0] * x[3] + x[1] * x[2]],
        [(x[0] * x[2] - x[1] * x[3], 4.0), (x[0] * x[3] + x[1] * x[2], 4.0)];
    MASKED_EXP = "masked_exp", |x| [(x[0] * 0.125 + x[1] - x[2]).exp()], [((x[0] * 0.125 + x[1] - x[2]).exp(), 0.0)];
    BATCH_NORM = "batch_norm",
        |x| [((x[0] - x[1]) / (x[2] + 1e-5).sqrt() * x[3] + x[4]).relu()],
        [(((x[0] - x[1]) / (x[2] + 1e-5).sqrt() * x[3] + x[4]).max(0.0), 8.0)];
    QUANTISE = "quantise",
        |x| [(x[0].cast(F32) / x[1] * 32.0).round().clamp(-127, 127).cast(I8)],
        [((x[0] / x[1] * 32.0).clamp(-127.0, 127.0), 0.0)];
    SOFTMAX_GRADIENT = "softmax_gradient", |x| [x[0] * (x[1] - x[2]) * 0.125], [(x[0] * (x[1] - x[2]) * 0.125, x[0])];
    ENTROPY = "entropy", |x| [-(x[0] * x[0].log())], [(-x[0] * x[0].ln(), 0.0)];
    DROPOUT = "dropout", |x| [x[0] * x[1] / 0.9 + x[2]], [(x[0] * x[1] / 0.9 + x[2], 4.0)];
    CROSS_ENTROPY = "cross_entropy",
        |x| [-(x[1] * x[0].log() + (1.0 - x[1]) * (1.0 - x[0]).log())],
        [(-(x[1] * x[0].ln() + (1.0 - x[1]) * (1.0 - x[0]).ln()), 1.0)];
    GREY = "grey",
        |x| [(x[0] * 0.299 + x[1] * 0.587 + x[2] * 0.114).cast(U8)],
        [(x[0] * 0.299 + x[1] * 0.587 + x[2] * 0.114 - 0.5, 0.0)];
    BLEND = "blend",
        |x| [(x[0] * x[2] + x[1] * (1.0 - x[2])).cast(U8)],
        [(x[0] * x[2] + x[1] * (1.0 - x[2]) - 0.5, 0.0)];
    GAMMA = "gamma", |x| [((x[0] / 255).pow(2.2) * 255).round().cast(U8)], [((x[0] / 255.0).powf(2.2) * 255.0, 0.0)];
    GRAVITY = "gravity",
        |x| {
            let squared = x[0] * x[0] + x[1] * x[1] + x[2] * x[2] + 0.01;
            [x[0] / (squared.clone().sqrt() * squared)]
        },
        [(x[0] / (x[0] * x[0] + x[1] * x[1] + x[2] * x[2] + 0.01).powf(1.5), 0.0)];
    POLYNOMIAL = "polynomial",
        |x| [(1..6).fold(x[0] * 0.5, |sum, term| (sum + 1.0 / f64::from(term)) * x[0])],
        [((1..6).fold(x[0] * 0.5, |sum, term| (sum + 1.0 / f64::from(term)) * x[0]), 0.0)];
}

/// From the parameter, the gradient and the two moments, the new moments and then the new parameter.
pub fn adamw(x: &[&Tensor]) -> [Expr; 3] {
    let (m, v) = (x[2] * 0.9 + x[1] * 0.1, x[3] * 0.999 + x[1] * x[1] * 0.001);
    let p = x[0] * 0.99999 - &m / 0.65 * 0.001 / ((&v / 0.01).sqrt() + 1e-8);
    [m, v, p]
}

pub fn of(values: Values, dtype: DType, shape: &[usize]) -> Operand {
    Operand::dense(dtype, shape).values(values)
}

pub fn with_targets(side: usize) -> Vec<Case> {
    let square = |dtype| of(Activations, dtype, &[side, side]);
    let row = |name: &str, target, formula, operands| case(name, Some(target), formula, operands);
    let blocks = side * side / 16;
    let weights = vec![Operand::dense(U8, &[blocks, 16, 1]), of(Nibbles, U8, &[2]), of(Shares, F16, &[blocks, 1, 1])];
    let pixels = Operand::dense(U8, &[16, side / 8, side / 8, 3]).permuted(&[0, 3, 1, 2]);
    let per_plane = |values| of(values, F32, &[3, 1, 1]);
    let neighbours = square(F32).windows(&[side - 2, side - 2], &[side + 1, 1, 2 * side + 1, side, side + 2]);
    vec![
        row("GELU written out, bf16", 80, GELU, vec![square(BF16)]),
        row("GELU written out, f16", 80, GELU, vec![square(F16)]),
        row("silu(a) * b, bf16", 85, SWIGLU, vec![square(BF16); 2]),
        row("silu(a) * b, f16", 85, SWIGLU, vec![square(F16); 2]),
        row("exp f32", 90, EXP, vec![square(F32)]),
        row("sigmoid f32", 90, SIGMOID, vec![square(F32)]),
        row("tanh f32", 80, TANH, vec![square(F32)]),
        row("sin f32", 80, functions::SIN, vec![square(F32)]),
        row("cos f32", 80, functions::COS, vec![square(F32)]),
        row("erf f32", 80, functions::ERF, vec![square(F32)]),
        row("gelu f32", 80, functions::GELU, vec![square(F32)]),
        row("log1p f32", 80, functions::LOG1P, vec![square(F32).values(Positive)]),
        row("x.pow(2)", 95, SQUARE, vec![square(F32)]),
        row("AdamW", 95, ADAMW, vec![square(F32), square(F32), square(F32), square(F32).values(Positive)]),
        row("4-bit weights to f16", 55, DEQUANTISE, weights),
        row("u8 pixels to normalised planes", 70, TO_PLANES, vec![pixels, per_plane(Shares), per_plane(Positive)]),
        row("five-point stencil", 75, STENCIL, neighbours),
        case("exp f64", None, EXP, vec![of(Activations, F64, &[side / 2, side])]),
    ]
}

/// These have no targets of their own, and are held against PyTorch.
pub fn from_applications(side: usize) -> Vec<Case> {
    let square = |values, dtype| of(values, dtype, &[side, side]);
    let column = |values, dtype| of(values, dtype, &[side, 1]);
    let row = |name: &str, formula, operands| case(name, None, formula, operands);
    let count = side * side;

    let masked = |dtype| {
        let rows = [64, side / 8, side / 8];
        vec![of(Activations, dtype, &rows), of(Mask, dtype, &rows[1..]), of(Shares, dtype, &[64, side / 8, 1])]
    };
    let normalised = |dtype, shape: &[usize], channels: &[usize]| {
        let statistics = [Shares, Positive, Shares, Shares].map(|values| of(values, dtype, channels));
        [of(Activations, dtype, shape)].into_iter().chain(statistics).collect()
    };
    let heads = count / 128 / 4096;
    let mut halves = of(Activations, F16, &[heads, 4096, 128]).windows(&[heads, 4096, 64], &[0, 64]);
    halves.extend(vec![of(Shares, F16, &[4096, 64]); 2]);
    let pixels = || Operand::dense(U8, &[count / 2, 3]);
    vec![
        row(
            "RMSNorm's scaling, bf16",
            RMS_NORM,
            vec![square(Activations, BF16), column(Positive, F32), of(Shares, BF16, &[side])],
        ),
        row("rotary embedding, f16", ROTATE, halves),
        row("exp of masked scores, f32", MASKED_EXP, masked(F32)),
        row("exp of masked scores, f16", MASKED_EXP, masked(F16)),
        row("batch norm, NHWC, f32", BATCH_NORM, normalised(F32, &[count / 64, 64], &[64])),
        row("batch norm, 7 x 7 maps, f16", BATCH_NORM, normalised(F16, &[count / 49 / 512, 512, 7, 7], &[512, 1, 1])),
        row("f16 to i8", QUANTISE, vec![square(Activations, F16), column(Positive, F32)]),
        row("GELU written out, f32", GELU, vec![square(Activations, F32)]),
        row(
            "softmax's gradient, tiny values",
            SOFTMAX_GRADIENT,
            vec![square(Tiny, F32), square(Activations, F32), column(Shares, F32)],
        ),
        row("entropy, tiny values", ENTROPY, vec![square(Tiny, F32)]),
        row(
            "dropout and residual, half zeros, bf16",
            DROPOUT,
            vec![square(HalfZeros, BF16), square(Values::Any, Bool), square(HalfZeros, BF16)],
        ),
        row("binary cross-entropy", CROSS_ENTROPY, vec![square(Shares, F32); 2]),
        row("RGB to grey, u8", GREY, pixels().windows(&[count / 2, 1], &[0, 1, 2])),
        row("alpha blend, u8", BLEND, vec![pixels(), pixels(), of(Shares, F32, &[count / 2, 1])]),
        row("gamma, u8", GAMMA, vec![pixels()]),
        row("gravity", GRAVITY, vec![square(Activations, F32); 3]),
        row("polynomial of degree 6", POLYNOMIAL, vec![square(Shares, F32)]),
        row("log f32", LOG, vec![square(Positive, F32)]),
        row("sqrt f32", SQRT, vec![square(Positive, F32)]),
    ]
}
