//! The functions of one operand, each alone. A formula has the name of PyTorch's function, or one that
//! `benches/pytorch/workloads.py` defines.

use std::f64::consts::{PI, SQRT_2};

use stridewise::DType::{BF16, F32, F64};

use crate::cases::{Case, Formula, case};
use crate::data::Operand;
use crate::data::Values::{Activations, Angles, HalfZeros, Positive, Shares, Vast};
use crate::workloads::Workload;

/// A method, and its exact result. With a `$name` it is a GELU, whose error is measured beside its operand.
macro_rules! function {
    ($method:ident, $exact:expr) => {
        function!(stringify!($method), $method, |x| ($exact(x), 0.0))
    };
    ($name:expr, $method:ident, |$x:ident| $exact:expr) => {
        Formula::Workload(Workload {
            name: $name,
            exprs: |x| vec![x[0].$method()],
            exact: |x| {
                let $x = x[0];
                vec![$exact]
            },
        })
    };
}

pub const SIN: Formula = function!(sin, f64::sin);
pub const COS: Formula = function!(cos, f64::cos);
pub const ERF: Formula = function!(erf, libm::erf);
pub const LOG1P: Formula = function!(log1p, f64::ln_1p);
pub const GELU: Formula = function!("gelu_erf", gelu, |x| (x * libm::erfc(-x / SQRT_2) / 2.0, x.abs()));
const GELU_TANH: Formula = function!("gelu_tanh", gelu_tanh, |x| (x * tanh_gate(x), x.abs()));

fn tanh_gate(x: f64) -> f64 {
    (1.0 + ((2.0 / PI).sqrt() * (x + 0.044715 * x.powi(3))).tanh()) / 2.0
}

fn rsqrt(x: f64) -> f64 {
    x.sqrt().recip()
}

/// These are held against PyTorch. The rows with targets are among the workloads.
pub fn without_targets(side: usize) -> Vec<Case> {
    let row = |name, formula, values, dtype| {
        let rows = if dtype == F64 { side / 2 } else { side };
        case(name, None, formula, vec![Operand::dense(dtype, &[rows, side]).values(values)])
    };
    vec![
        row("tan f32", function!(tan, f64::tan), Activations, F32),
        row("asin f32", function!(asin, f64::asin), Shares, F32),
        row("acos f32", function!(acos, f64::acos), Shares, F32),
        row("atan f32", function!(atan, f64::atan), Activations, F32),
        row("sinh f32", function!(sinh, f64::sinh), Activations, F32),
        row("cosh f32", function!(cosh, f64::cosh), Activations, F32),
        row("asinh f32", function!(asinh, libm::asinh), Activations, F32),
        row("acosh f32", function!(acosh, libm::acosh), Angles, F32),
        row("atanh f32", function!(atanh, libm::atanh), Shares, F32),
        row("exp2 f32", function!(exp2, f64::exp2), Activations, F32),
        row("expm1 f32", function!(expm1, f64::exp_m1), Activations, F32),
        row("log2 f32", function!(log2, f64::log2), Positive, F32),
        row("log10 f32", function!(log10, f64::log10), Positive, F32),
        row("rsqrt f32", function!(rsqrt, rsqrt), Positive, F32),
        row("gelu_tanh f32", GELU_TANH, Activations, F32),
        row("sin of angles up to 1e5", SIN, Angles, F32),
        row("sin of angles up to 1e9", SIN, Vast, F32),
        row("gelu, half zeros", GELU, HalfZeros, F32),
        row("gelu bf16", GELU, Activations, BF16),
        row("sin f64", SIN, Activations, F64),
    ]
}
