//! The kernel that finds a device's [`FloatFeatures`], and what it must answer.
//!
//! A GPU's compiler may get an operation right alone and wrong beside another. So each probe is a short program, and
//! its code is the very fast path that a kernel would get. It runs on every pair of some operands, and its results go
//! into a digest, which fits the smallest limits that a device may have. `wgsl/probes.wgsl` has the rest.

use std::sync::LazyLock;

use fastrand::Rng;
use half::{bf16, f16};

use self::Operand::{Byte, Half, Huge, Shared, Single, Subnormal};
use super::elementwise::{Code, Compute, Elements, open_main, write_block};
use super::library::library;
use super::linker::Declarations;
use super::params::fixed_words;
use super::program::{Program, Step, Value};
use crate::types::BinaryOp::{Add, Div, Mul, Sub};
use crate::types::DType::{self, BF16, F16, F32, U8};
use crate::types::Op::{self, Binary, Cast, Unary};
use crate::types::UnaryOp::{Ceil, Floor, Round, Sqrt, Trunc};
use crate::types::{Error, FloatFeatures, Result};

/// The number of operands of each type.
const OPERANDS: usize = 64;
const PAIRS: usize = OPERANDS * OPERANDS;

const SPECIAL_VALUES: FloatFeatures = FloatFeatures { special_values: true, ..FloatFeatures::NONE };
const F16_CONVERSION: FloatFeatures = FloatFeatures { f16_conversion: true, ..SPECIAL_VALUES };
const FMA: FloatFeatures = FloatFeatures { fma: true, ..FloatFeatures::NONE };

const FEATURES: [FloatFeatures; 3] = [SPECIAL_VALUES, F16_CONVERSION, FMA];

const X: Option<u8> = Some(0);
const Y: Option<u8> = Some(1);

/// A kind of operand. The kernel has a word for each of the first four, and takes the others from those.
#[derive(Clone, Copy, PartialEq)]
enum Operand {
    /// The guard is not run, so no sum, product or quotient of two of these may be subnormal.
    Single,
    /// It stands in both halves of its word.
    Half,
    /// An `f32` near the end of the range.
    Huge,
    Subnormal,
    /// The low byte of a `Half`.
    Byte,
    /// A `Single` that is one value for the whole vector, as a scalar is.
    Shared,
}

struct Probe {
    /// The features that its code uses.
    features: FloatFeatures,
    /// `x` and `y`.
    inputs: [Operand; 2],
    /// A chain that starts with `x`: each operation, the type of its result, and its second operand.
    steps: &'static [(Op, DType, Option<u8>)],
}

const fn probe(features: FloatFeatures, inputs: [Operand; 2], steps: &'static [(Op, DType, Option<u8>)]) -> Probe {
    Probe { features, inputs, steps }
}

const PROBES: [Probe; 21] = [
    probe(SPECIAL_VALUES, [Single, Single], &[(Binary(Add), F32, Y)]),
    probe(SPECIAL_VALUES, [Huge, Huge], &[(Binary(Add), F32, Y)]),
    probe(SPECIAL_VALUES, [Single, Shared], &[(Binary(Mul), F32, Y)]),
    // Fast math would like to fuse the first of these, and to cancel terms in the second.
    probe(SPECIAL_VALUES, [Single, Single], &[(Binary(Mul), F32, Y), (Binary(Add), F32, X)]),
    probe(SPECIAL_VALUES, [Single, Single], &[(Binary(Add), F32, Y), (Binary(Sub), F32, X)]),
    probe(SPECIAL_VALUES, [Single, Single], &[(Unary(Floor), F32, None)]),
    probe(SPECIAL_VALUES, [Single, Single], &[(Unary(Ceil), F32, None)]),
    probe(SPECIAL_VALUES, [Single, Single], &[(Unary(Trunc), F32, None)]),
    probe(SPECIAL_VALUES, [Single, Single], &[(Unary(Round), F32, None)]),
    probe(F16_CONVERSION, [Half, Half], &[(Cast, F32, None)]),
    probe(F16_CONVERSION, [Single, Single], &[(Cast, F16, None)]),
    // Narrowing has no guard, so a zero that is flushed must keep its sign.
    probe(F16_CONVERSION, [Subnormal, Single], &[(Cast, F16, None)]),
    // A compiler may do these in `f16` itself, or merge a product into the narrowing.
    probe(F16_CONVERSION, [Half, Half], &[(Binary(Add), F16, Y)]),
    probe(F16_CONVERSION, [Half, Half], &[(Binary(Mul), F16, Y), (Binary(Sub), F16, X)]),
    probe(F16_CONVERSION, [Half, Shared], &[(Binary(Mul), F32, Y), (Cast, F16, None)]),
    probe(FMA, [Single, Single], &[(Binary(Div), F32, Y)]),
    probe(FMA, [Single, Shared], &[(Binary(Div), F32, Y)]),
    probe(FMA, [Huge, Single], &[(Binary(Div), F32, Y)]),
    // A short divisor has a form of its own.
    probe(FMA, [Single, Byte], &[(Binary(Div), F32, Y)]),
    probe(FMA, [Single, Single], &[(Binary(Div), F32, Y), (Cast, BF16, None)]),
    probe(FMA, [Single, Single], &[(Binary(Mul), F32, Y), (Unary(Sqrt), F32, None)]),
];

/// The size of the kernel's one storage binding, which starts as zeros and takes a digest for each feature.
pub const ANSWER_BYTES: u64 = 4 * FEATURES.len() as u64;

/// The words of each operand.
static ARGUMENTS: LazyLock<Vec<[u32; 4]>> = LazyLock::new(|| {
    let (power, mut random) = (|exponent: i32| 2f32.powi(exponent), Rng::with_seed(1));
    // A converter that cuts a NaN's payload short would make an infinity of this one.
    let faint_nan = f32::from_bits(f32::INFINITY.to_bits() + 1);
    let specials = [0.0, f32::INFINITY, f32::NAN, faint_nan, 1.0, power(90), 2f32.next_down()];
    // Ties and near misses, in rounding to a whole number and to an `f16`.
    let ties = [0.5, 2.5, 3.5, 65_519.0, 65_520.0, power(-25), 3.0 * power(-25), 1.0 + power(-11), power(-24)];
    let mut sizes: Vec<_> = specials.into_iter().chain(ties).flat_map(|size| [size; 2]).collect();
    sizes.resize_with(OPERANDS, || (random.f32() + 1.0) * power(random.i32(-20..20)));
    let words = |(number, size): (u32, f32)| {
        let (bits, sign) = (size.to_bits(), number << 31);
        let half =
            if bits == faint_nan.to_bits() { f16::INFINITY.to_bits() + 1 } else { f16::from_f32(size).to_bits() };
        let huge = f32::MAX.to_bits() - (bits & 0x01ff_ffff);
        [bits | sign, (u32::from(half) | sign >> 16) * 0x1_0001, huge | sign, bits & 0x007f_ffff | sign]
    };
    (0..).zip(sizes).map(words).collect()
});

/// The words that `params` starts with.
pub fn params() -> Vec<u32> {
    [ARGUMENTS.as_flattened(), &fixed_words(0, 1)].concat()
}

impl Operand {
    fn dtype(self) -> DType {
        match self {
            Half => F16,
            Byte => U8,
            _ => F32,
        }
    }

    fn word(self) -> usize {
        match self {
            Single | Shared => 0,
            Half | Byte => 1,
            Huge => 2,
            Subnormal => 3,
        }
    }

    /// A vector of two, from the words called `name`. The second `f16` comes from a high half. Each probe adds another
    /// hidden zero, so that no two share any code.
    fn elements(self, name: &str, probe: usize) -> Elements {
        let words = [0, 1].map(|at| format!("({name}{at}[{}] + {}u * params.zero)", self.word(), probe + 1));
        let second = match self {
            Shared => 0,
            Half => 3,
            Byte => 4,
            _ => 1,
        };
        Elements::in_words(self.dtype(), words.into(), second + 1).picked(2, |element| element * second)
    }

    fn value(self, words: [u32; 4]) -> f32 {
        match self {
            Half => f16::from_bits(words[self.word()] as u16).into(),
            Byte => (words[self.word()] as u8).into(),
            _ => f32::from_bits(words[self.word()]),
        }
    }
}

impl Probe {
    fn program(&self) -> Program {
        let mut program = Program { inputs: self.inputs.map(Operand::dtype)[..].into(), ..Program::copy(F32) };
        for &(op, dtype, second) in self.steps {
            let operands = [program.outputs[0]].into_iter().chain(second.map(Value::Input)).collect();
            program.outputs[0] = Value::Step(program.steps.len() as u8);
            program.steps.push(Step { op, dtype, operands });
        }
        program
    }

    /// The number of the feature that it tries.
    fn feature(&self) -> usize {
        FEATURES.iter().take_while(|&&features| features != self.features).count()
    }

    /// Writes the code for two pairs of operands. A vector has two elements, so that it fills a word of `f16`.
    fn write(&self, text: &mut String, number: usize, fma_steps: bool) -> Result<(), String> {
        let (inputs, mut code) =
            ([self.inputs[0].elements("x", number), self.inputs[1].elements("y", number)], Code::default());
        let features = if fma_steps { FloatFeatures::ALL } else { self.features };
        let (outputs, _) = Compute::new(&self.program(), 0, &inputs, 2)?.write_fast_path(&mut code, features);
        let mut body = String::new();
        code.write(&mut body);
        for (at, result) in outputs[0].each().into_iter().enumerate() {
            emit!(body, "    digest{} += scramble({result}, pair + {}u);", self.feature(), number * PAIRS + at);
        }
        write_block(text, "", &body);
        Ok(())
    }

    /// The bits of the CPU's result.
    fn result(&self, operands: [[u32; 4]; 2]) -> u32 {
        let inputs = [0, 1].map(|input| self.inputs[input].value(operands[input]));
        let (mut value, mut bits) = (inputs[0], 0);
        for &(op, dtype, second) in self.steps {
            let other = inputs[usize::from(second.unwrap_or(0))];
            value = match op {
                Binary(Add) => value + other,
                Binary(Sub) => value - other,
                Binary(Mul) => value * other,
                Binary(Div) => value / other,
                Unary(Sqrt) => value.sqrt(),
                Unary(Floor) => value.floor(),
                Unary(Ceil) => value.ceil(),
                Unary(Trunc) => value.trunc(),
                Unary(Round) => value.round_ties_even(),
                _ => value,
            };
            value = if value.is_nan() { f32::from_bits(0x7fc0_0000) } else { value };
            (value, bits) = match dtype {
                F16 => (f16::from_f32(value).into(), f16::from_f32(value).to_bits().into()),
                BF16 => (bf16::from_f32(value).into(), bf16::from_f32(value).to_bits().into()),
                _ => (value, value.to_bits()),
            };
        }
        bits
    }

    fn digest(&self, number: usize) -> u32 {
        let result = |pair: usize| self.result([ARGUMENTS[pair % OPERANDS], ARGUMENTS[pair / OPERANDS]]);
        (0..PAIRS).map(|pair| scramble(result(pair), (number * PAIRS + pair) as u32)).fold(0, u32::wrapping_add)
    }
}

/// The function of that name in `wgsl/probes.wgsl`.
fn scramble(result: u32, number: u32) -> u32 {
    let round = |word: u32| (word ^ word >> 15).wrapping_mul(0x85eb_ca6b);
    round(round(result).wrapping_add(number).rotate_left(16))
}

/// The kernel, which takes one workgroup. With `fma_steps`, that form of every step is tried in place of the sealed
/// one.
pub fn wgsl(fma_steps: bool) -> Result<String> {
    let link = || {
        let mut text = format!("const PROBE_OPERANDS = {OPERANDS}u;\n");
        open_main(&mut text, &Program::default());
        let mut iteration = String::new();
        for at in 0..2 {
            emit!(iteration, "    let x{at} = x_of(pair + {at}u);\n    let y{at} = y_of(pair + {at}u);");
        }
        PROBES.iter().enumerate().try_for_each(|(number, probe)| probe.write(&mut iteration, number, fma_steps))?;
        (0..FEATURES.len()).for_each(|feature| emit!(text, "    var digest{feature} = 0u;"));
        let head = format!("for (var pair = 2u * thread; pair < {PAIRS}u; pair += 2u * WORKGROUP_SIZE)");
        write_block(&mut text, &head, &iteration);
        (0..FEATURES.len()).for_each(|feature| emit!(text, "    atomicAdd(&digests[{feature}], digest{feature});"));
        emit!(text, "}}");
        Declarations::of([&text, include_str!("../../wgsl/probes.wgsl")])?
            .link(library(FloatFeatures { fma_steps, ..FloatFeatures::NONE })?)
    };
    link().map_err(|detail| Error::Compile { kernel: "probes".into(), detail })
}

/// The features whose probes gave the CPU's digest. `fma_steps` has no probes of its own, and is never among them.
pub fn passed(answers: &[u8]) -> FloatFeatures {
    static DIGESTS: LazyLock<[u32; FEATURES.len()]> = LazyLock::new(|| {
        let mut digests = [0u32; FEATURES.len()];
        for (number, probe) in PROBES.iter().enumerate() {
            digests[probe.feature()] = digests[probe.feature()].wrapping_add(probe.digest(number));
        }
        digests
    });
    let has = |feature: usize| answers.chunks(4).nth(feature) == Some(&DIGESTS[feature].to_le_bytes());
    FloatFeatures { special_values: has(0), f16_conversion: has(1), fma: has(2), fma_steps: false }
}
