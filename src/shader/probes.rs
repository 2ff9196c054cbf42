//! The kernel that finds a device's [`FloatFeatures`], and what it must answer.
//!
//! A GPU's compiler may get an operation right alone and wrong beside another. So each probe is a short program, and
//! its code is the very fast path that a kernel would get. It runs on every pair of some operands, and gives a digest
//! of its results, which fits the smallest limits that a device may have. `wgsl/probes.wgsl` has the rest.

use std::sync::LazyLock;

use fastrand::Rng;
use half::f16;

use super::elementwise::{Compute, Elements, open_main, write_block};
use super::library::library;
use super::linker::Declarations;
use super::program::{Program, Step, Value};
use crate::types::BinaryOp::{Add, Div, Mul, Sub};
use crate::types::DType::{self, F16, F32, U8};
use crate::types::Op::{self, Binary, Cast, Unary};
use crate::types::UnaryOp::{Ceil, Floor, Round, Trunc};
use crate::types::{Error, FloatFeatures, Result};

/// The number of operands of each type.
const OPERANDS: usize = 64;

const SPECIAL_VALUES: FloatFeatures = FloatFeatures { special_values: true, ..FloatFeatures::NONE };
const F16_CONVERSION: FloatFeatures = FloatFeatures { f16_conversion: true, ..SPECIAL_VALUES };
const FMA: FloatFeatures = FloatFeatures { fma: true, ..FloatFeatures::NONE };

const X: Option<u8> = Some(0);
const Y: Option<u8> = Some(1);

struct Probe {
    /// The features that its code uses.
    features: FloatFeatures,
    /// The types of `x` and `y`.
    inputs: [DType; 2],
    /// A chain that starts with `x`: each operation, the type of its result, and its second operand.
    steps: &'static [(Op, DType, Option<u8>)],
}

#[rustfmt::skip]
const PROBES: [Probe; 15] = [
    Probe { features: SPECIAL_VALUES, inputs: [F32, F32], steps: &[(Binary(Add), F32, Y)] },
    Probe { features: SPECIAL_VALUES, inputs: [F32, F32], steps: &[(Binary(Mul), F32, Y)] },
    // Fast math would like to fuse the first of these, and to cancel terms in the second.
    Probe { features: SPECIAL_VALUES, inputs: [F32, F32], steps: &[(Binary(Mul), F32, Y), (Binary(Add), F32, X)] },
    Probe { features: SPECIAL_VALUES, inputs: [F32, F32], steps: &[(Binary(Add), F32, Y), (Binary(Sub), F32, X)] },
    Probe { features: SPECIAL_VALUES, inputs: [F32, F32], steps: &[(Unary(Floor), F32, None)] },
    Probe { features: SPECIAL_VALUES, inputs: [F32, F32], steps: &[(Unary(Ceil), F32, None)] },
    Probe { features: SPECIAL_VALUES, inputs: [F32, F32], steps: &[(Unary(Trunc), F32, None)] },
    Probe { features: SPECIAL_VALUES, inputs: [F32, F32], steps: &[(Unary(Round), F32, None)] },
    Probe { features: F16_CONVERSION, inputs: [F16, F16], steps: &[(Cast, F32, None)] },
    Probe { features: F16_CONVERSION, inputs: [F32, F32], steps: &[(Cast, F16, None)] },
    // A compiler may do these in `f16` itself, or merge a product into the narrowing.
    Probe { features: F16_CONVERSION, inputs: [F16, F16], steps: &[(Binary(Add), F16, Y)] },
    Probe { features: F16_CONVERSION, inputs: [F16, F16], steps: &[(Binary(Mul), F16, Y), (Binary(Sub), F16, X)] },
    Probe { features: F16_CONVERSION, inputs: [F16, F32], steps: &[(Binary(Mul), F32, Y), (Cast, F16, None)] },
    Probe { features: FMA, inputs: [F32, F32], steps: &[(Binary(Div), F32, Y)] },
    // A short divisor has a form of its own.
    Probe { features: FMA, inputs: [F32, U8], steps: &[(Binary(Div), F32, Y)] },
];

/// The size of the kernel's one storage binding, which starts as zeros and takes a digest for each probe.
pub const ANSWER_BYTES: u64 = 4 * PROBES.len() as u64;

/// The words that `params` starts with. For each operand there is an `f32`, an `f16` and a `u8`, and a spare word.
///
/// The guard is not run, so no sum, product or quotient of two of the `f32` may be subnormal.
pub static ARGUMENTS: LazyLock<Vec<[u32; 4]>> = LazyLock::new(|| {
    let (power, mut random) = (|exponent: i32| 2f32.powi(exponent), Rng::with_seed(1));
    let specials = [0.0, f32::INFINITY, f32::NAN, 1.0, power(90), 2f32.next_down()];
    // Ties and near misses, in rounding to a whole number and to an `f16`.
    let ties = [0.5, 2.5, 3.5, 65_519.0, 65_520.0, power(-25), 3.0 * power(-25), 1.0 + power(-11), power(-24)];
    let mut singles: Vec<_> = specials.into_iter().chain(ties).flat_map(|size| [size, -size]).collect();
    singles
        .resize_with(OPERANDS, || (random.f32() + 1.0) * power(random.i32(-20..20)) * [1.0, -1.0][random.usize(..2)]);
    let words = |single: f32| [single.to_bits(), f16::from_f32(single).to_bits().into(), single.to_bits() % 251, 0];
    singles.into_iter().map(words).collect()
});

/// Which of an operand's words has it in a type.
fn word_for(dtype: DType) -> usize {
    [F32, F16].iter().take_while(|&&own| own != dtype).count()
}

impl Probe {
    fn program(&self) -> Program {
        let mut program = Program { inputs: self.inputs[..].into(), ..Program::copy(F32) };
        for &(op, dtype, second) in self.steps {
            let operands = [program.outputs[0]].into_iter().chain(second.map(Value::Input)).collect();
            program.outputs[0] = Value::Step(program.steps.len() as u8);
            program.steps.push(Step { op, dtype, operands });
        }
        program
    }

    /// Writes a thread's loop over its pairs. A vector has two elements, so that it fills a word of `f16`.
    fn write(&self, text: &mut String, number: usize) -> Result<(), String> {
        let load = |(dtype, function): (DType, &str)| {
            let element = |at: usize| format!("{function}(pair + {at}u)[{}]", word_for(dtype));
            Elements::apart(dtype, vec![element(0), element(1)])
        };
        let (inputs, mut body) =
            (Vec::from_iter(self.inputs.into_iter().zip(["x_of", "y_of"]).map(load)), String::new());
        let (outputs, _) = Compute::new(&self.program(), 0, &inputs, 2)?.write_fast_path(&mut body, self.features);
        for (at, result) in outputs[0].each().into_iter().enumerate() {
            emit!(body, "    atomicAdd(&digests[{number}], scramble({result}, pair + {at}u));");
        }
        write_block(text, "for (var pair = 2u * thread; pair < PAIRS; pair += 2u * WORKGROUP_SIZE)", &body);
        Ok(())
    }

    /// The bits of the CPU's result.
    fn result(&self, operands: [[u32; 4]; 2]) -> u32 {
        let inputs = [0, 1].map(|input| match (self.inputs[input], operands[input][word_for(self.inputs[input])]) {
            (F32, bits) => f32::from_bits(bits),
            (F16, bits) => f16::from_bits(bits as u16).into(),
            (_, byte) => byte as f32,
        });
        let (mut value, mut bits) = (inputs[0], 0);
        for &(op, dtype, second) in self.steps {
            let other = inputs[usize::from(second.unwrap_or(0))];
            value = match op {
                Binary(Add) => value + other,
                Binary(Sub) => value - other,
                Binary(Mul) => value * other,
                Binary(Div) => value / other,
                Unary(Floor) => value.floor(),
                Unary(Ceil) => value.ceil(),
                Unary(Trunc) => value.trunc(),
                Unary(Round) => value.round_ties_even(),
                _ => value,
            };
            value = if value.is_nan() { f32::from_bits(0x7fc0_0000) } else { value };
            let half = f16::from_f32(value);
            (value, bits) = if dtype == F16 { (half.into(), half.to_bits().into()) } else { (value, value.to_bits()) };
        }
        bits
    }

    fn digest(&self) -> u32 {
        let result = |pair: usize| self.result([ARGUMENTS[pair % OPERANDS], ARGUMENTS[pair / OPERANDS]]);
        (0..OPERANDS * OPERANDS).map(|pair| scramble(result(pair), pair as u32)).fold(0, u32::wrapping_add)
    }
}

/// The function of that name in `wgsl/probes.wgsl`.
fn scramble(result: u32, pair: u32) -> u32 {
    let round = |word: u32| (word ^ word >> 15).wrapping_mul(0x85eb_ca6b);
    round(round(result).wrapping_add(pair).rotate_left(16))
}

/// The kernel, which takes one workgroup.
pub fn wgsl() -> Result<String> {
    let link = || {
        let mut text = format!("const PROBE_OPERANDS = {OPERANDS}u;\n");
        open_main(&mut text, &Program::default());
        PROBES.iter().enumerate().try_for_each(|(number, probe)| probe.write(&mut text, number))?;
        emit!(text, "}}");
        Declarations::of([&text, include_str!("../../wgsl/probes.wgsl")])?.link(library()?)
    };
    link().map_err(|detail| Error::Compile { kernel: "probes".into(), detail })
}

/// The features whose probes all gave the CPU's digest.
pub fn passed(answers: &[u8]) -> FloatFeatures {
    static DIGESTS: LazyLock<[u32; PROBES.len()]> = LazyLock::new(|| PROBES.each_ref().map(Probe::digest));
    let outcomes =
        || PROBES.iter().zip(answers.chunks(4).zip(*DIGESTS).map(|(given, right)| given == right.to_le_bytes()));
    let has = |features: FloatFeatures| outcomes().all(|(probe, is_right)| is_right || probe.features != features);
    FloatFeatures { special_values: has(SPECIAL_VALUES), f16_conversion: has(F16_CONVERSION), fma: has(FMA) }
}
