//! Every `f32` through each function of one operand, against the CPU: `cargo run --release --example exhaustive`.

use std::f32::consts::FRAC_PI_2 as RIGHT_ANGLE;
use std::f64::consts::{PI, SQRT_2};
use std::process::ExitCode;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

use anstream::println;
use clap::Parser;
use clap::builder::PossibleValuesParser;
use programs::cli::{self, Result};
use stridewise::{DType, Expr, Gpu, Tensor, bf16, f16};

/// The operands of one upload.
const CHUNK: u64 = 1 << 22;

/// Prints each function's worst error in units in the last place (ULP), and a digest of its results that is the same on
/// every adapter. Fails if an error passes its bound.
#[derive(Parser)]
struct Options {
    /// Try only one in this many of the 2^32 operands. Choose an odd number, so that their last bits vary.
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..))]
    every: u32,
    /// The functions to try; all if none is named.
    #[arg(value_parser = PossibleValuesParser::new(FUNCTIONS.map(|function| function.name)))]
    functions: Vec<String>,
}

#[derive(Clone, Copy)]
struct Function {
    name: &'static str,
    on_gpu: fn(&Tensor) -> Expr,
    on_cpu: fn(f32) -> f64,
    /// In ULP.
    bound: f64,
    /// The bound is not promised for operands below this.
    lowest: f32,
    /// A unit of error is an ULP of the result, and this share of the operand besides.
    slack: f64,
    /// No result may be smaller or larger in size than these.
    sizes: [f32; 2],
}

const fn within(bound: f64, name: &'static str, on_gpu: fn(&Tensor) -> Expr, on_cpu: fn(f32) -> f64) -> Function {
    Function { name, on_gpu, on_cpu, bound, lowest: f32::NEG_INFINITY, slack: 0.0, sizes: [0.0, f32::INFINITY] }
}

/// A GELU is allowed 4 ULP and a last place of its operand, so a quarter of that place joins each unit. A second row
/// with no slack shows how many bits are left in the negative tail, where the result is far smaller than the operand.
const GELU_SLACK: f64 = f32::EPSILON as f64 / 4.0;

const FUNCTIONS: [Function; 37] = [
    within(2.0, "exp", Tensor::exp, |x| f64::from(x).exp()),
    within(2.0, "log", Tensor::log, |x| f64::from(x).ln()),
    within(2.0, "sigmoid", Tensor::sigmoid, sigmoid),
    within(2.0, "tanh", Tensor::tanh, |x| f64::from(x).tanh()),
    Function { lowest: -87.0, ..within(4.0, "silu", Tensor::silu, |x| f64::from(x) * sigmoid(x)) },
    within(1.1, "exp2", Tensor::exp2, |x| f64::from(x).exp2()),
    within(1.4, "expm1", Tensor::expm1, |x| f64::from(x).exp_m1()),
    within(1.7, "log2", Tensor::log2, |x| f64::from(x).log2()),
    within(1.3, "log10", Tensor::log10, |x| f64::from(x).log10()),
    within(1.6, "log1p", Tensor::log1p, |x| f64::from(x).ln_1p()),
    within(0.8, "rsqrt", Tensor::rsqrt, |x| f64::from(x).sqrt().recip()),
    Function { sizes: [0.0, 1.0], ..within(1.6, "sin", Tensor::sin, |x| f64::from(x).sin()) },
    Function { sizes: [0.0, 1.0], ..within(1.6, "cos", Tensor::cos, |x| f64::from(x).cos()) },
    within(2.8, "tan", Tensor::tan, |x| f64::from(x).tan()),
    Function { sizes: [0.0, RIGHT_ANGLE], ..within(1.8, "asin", Tensor::asin, |x| f64::from(x).asin()) },
    Function { sizes: [0.0, 2.0 * RIGHT_ANGLE], ..within(1.2, "acos", Tensor::acos, |x| f64::from(x).acos()) },
    Function { sizes: [0.0, RIGHT_ANGLE], ..within(1.8, "atan", Tensor::atan, |x| f64::from(x).atan()) },
    within(1.6, "sinh", Tensor::sinh, |x| f64::from(x).sinh()),
    Function { sizes: [1.0, f32::INFINITY], ..within(1.9, "cosh", Tensor::cosh, |x| f64::from(x).cosh()) },
    within(2.0, "asinh", Tensor::asinh, |x| libm::asinh(x.into())),
    within(2.0, "acosh", Tensor::acosh, acosh),
    within(1.9, "atanh", Tensor::atanh, |x| libm::atanh(x.into())),
    Function { sizes: [0.0, 1.0], ..within(1.6, "erf", Tensor::erf, |x| libm::erf(x.into())) },
    Function { slack: GELU_SLACK, ..within(2.2, "gelu", Tensor::gelu, gelu) },
    within(650.0, "gelu_tail", Tensor::gelu, gelu),
    Function { slack: GELU_SLACK, ..within(1.1, "gelu_tanh", Tensor::gelu_tanh, gelu_tanh) },
    within(220.0, "gelu_tanh_tail", Tensor::gelu_tanh, gelu_tanh),
    within(0.0, "sqrt", Tensor::sqrt, |x| x.sqrt().into()),
    within(0.0, "reciprocal", |x| 1.0 / x, |x| x.recip().into()),
    within(0.0, "floor", Tensor::floor, |x| x.floor().into()),
    within(0.0, "ceil", Tensor::ceil, |x| x.ceil().into()),
    within(0.0, "round", Tensor::round, |x| x.round_ties_even().into()),
    within(0.0, "trunc", Tensor::trunc, |x| x.trunc().into()),
    within(0.0, "sign", Tensor::sign, |x| if x == 0.0 { 0.0 } else { x.signum().into() }),
    within(0.0, "to_f16", |x| x.cast(DType::F16), |x| f16::from_f32(x).into()),
    within(0.0, "through_f16", |x| x.cast(DType::F16).cast(DType::F32), |x| f16::from_f32(x).into()),
    within(0.0, "to_bf16", |x| x.cast(DType::BF16), |x| bf16::from_f32(x).into()),
];

fn sigmoid(x: f32) -> f64 {
    1.0 / (1.0 + f64::from(-x).exp())
}

/// `libm` gives a number for some negative operands.
fn acosh(x: f32) -> f64 {
    if x < 1.0 { f64::NAN } else { libm::acosh(x.into()) }
}

/// An operand times its gate, with the limit of -0 at minus infinity.
fn gated(x: f32, gate: fn(f64) -> f64) -> f64 {
    if x == f32::NEG_INFINITY { -0.0 } else { f64::from(x) * gate(x.into()) }
}

fn gelu(x: f32) -> f64 {
    gated(x, |x| libm::erfc(-x / SQRT_2) / 2.0)
}

fn gelu_tanh(x: f32) -> f64 {
    gated(x, |x| 1.0 / (1.0 + (-(8.0 / PI).sqrt() * (x + 0.044715 * x.powi(3))).exp()))
}

#[derive(Clone, Copy, Default)]
struct Findings {
    error: f64,
    /// The bits of the first operand with that error.
    operand: u32,
    /// A sum of a hash for each result, so that the order of the chunks does not matter.
    digest: u64,
}

impl Findings {
    fn merge(self, other: Self) -> Self {
        let worse = if (other.error, self.operand) > (self.error, other.operand) { other } else { self };
        Self { digest: self.digest.wrapping_add(other.digest), ..worse }
    }
}

fn main() -> ExitCode {
    cli::finish(run(&Options::parse()))
}

fn run(options: &Options) -> Result<()> {
    let gpu = Gpu::new()?;
    println!("{}\n\n{:14} {:>9} {:>15}  digest", gpu.adapter(), "function", "worst ULP", "at");
    let is_chosen = |name| options.functions.is_empty() || options.functions.iter().any(|chosen| chosen == name);
    let mut failed = Vec::new();
    for function in FUNCTIONS.iter().filter(|function| is_chosen(function.name)) {
        let start = Instant::now();
        let Findings { error, operand, digest } = function.try_all(&gpu, options.every.into())?;
        let (name, at) = (function.name, f32::from_bits(operand));
        println!("{name:14} {error:9.4} {at:15e}  {digest:016x}  {:.1?}", start.elapsed());
        failed.extend((error > function.bound).then(|| format!("{name} is not within {} ULP", function.bound)));
    }
    if failed.is_empty() { Ok(()) } else { Err(failed.join("; ").into()) }
}

impl Function {
    /// The CPU takes far longer than the GPU, so each core takes chunks of its own.
    fn try_all(&self, gpu: &Gpu, every: u64) -> Result<Findings> {
        let (count, next) = ((1u64 << 32).div_ceil(every), AtomicU64::new(0));
        let work = || {
            let starts = std::iter::repeat_with(|| next.fetch_add(CHUNK, Relaxed)).take_while(|&start| start < count);
            let chunks = starts.map(|start| (start..count.min(start + CHUNK)).map(|index| (index * every) as u32));
            let mut findings = chunks.map(|bits| self.try_some(gpu, &bits.map(f32::from_bits).collect::<Vec<_>>()));
            findings.try_fold(Findings::default(), |all, some| Result::Ok(all.merge(some?)))
        };
        std::thread::scope(|scope| {
            let threads: Vec<_> = (0..std::thread::available_parallelism()?.get()).map(|_| scope.spawn(work)).collect();
            let mut findings = threads.into_iter().map(|thread| thread.join().map_err(|_| "a thread panicked")?);
            findings.try_fold(Findings::default(), |all, some| Ok(all.merge(some?)))
        })
    }

    fn try_some(&self, gpu: &Gpu, operands: &[f32]) -> Result<Findings> {
        let stored = (self.on_gpu)(&gpu.tensor(operands, [operands.len()])?).eval()?;
        let results = stored.cast(DType::F32).eval()?.to_vec::<f32>()?;
        let judge = |(&operand, result): (&f32, f32)| {
            let slack = self.slack * f64::from(operand.abs().min(f32::MAX));
            let error = if operand < self.lowest { 0.0 } else { error(result, (self.on_cpu)(operand), slack) };
            let is_outside = result.abs() < self.sizes[0] || result.abs() > self.sizes[1];
            let error = if is_outside { f64::INFINITY } else { error };
            let pair = u64::from(operand.to_bits()) << 32 | u64::from(result.to_bits());
            Findings { error, operand: operand.to_bits(), digest: fastrand::Rng::with_seed(pair).u64(..) }
        };
        Ok(operands.iter().zip(results).map(judge).fold(Findings::default(), Findings::merge))
    }
}

/// In ULP of `want`, each widened by `slack`. A wrong sign, or a NaN or an infinity where none belongs, is an
/// infinite error.
fn error(given: f32, want: f64, slack: f64) -> f64 {
    let rounded = if want.is_nan() { f32::NAN } else { want as f32 };
    if !given.is_finite() || !rounded.is_finite() || given.is_sign_negative() != rounded.is_sign_negative() {
        return if given.to_bits() == rounded.to_bits() { 0.0 } else { f64::INFINITY };
    }
    let power_of_two = f64::from_bits(want.to_bits() & f64::INFINITY.to_bits());
    (f64::from(given) - want).abs() / (power_of_two.max(f32::MIN_POSITIVE.into()) * f64::from(f32::EPSILON) + slack)
}
