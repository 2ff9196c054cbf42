//! Lowers portable code for one element to the fast path for a vector, which `wgsl/numbers/ieee.wgsl` has the functions
//! of. A call that has no fast form on the device stays as it is, once for each element.

use super::guard::{Guard, NOT_NAN, Range};
use super::{Code, Id, Instruction, Portable};
use crate::shader::numbers::Function::{self, Canonical, Convert, Ieee, Named, Nearest, Operation, Seal, Widen};
use crate::types::DType::{self, BF16, F16, F32};
use crate::types::{BinaryOp, FloatFeatures, Op, UnaryOp};

/// The least exponent of a dividend that `ieee_quotient` takes.
const LEAST_DIVIDEND: i32 = -100;

pub struct FastPath {
    pub code: Code,
    /// Each element of each output.
    pub outputs: Vec<Vec<Id>>,
    /// For each stage, an `i32` that is negative if the outputs so far may be wrong. There is none if they never are.
    pub guards: Vec<Option<Id>>,
}

/// What a value of the portable code has become, with an id for each element.
#[derive(Clone, Default)]
pub(super) struct Vector {
    /// The bits that the portable code gives.
    exact: Vec<Id>,
    /// The same, but for which NaN an element is. The GPU's own NaN needs mending only where its bits can be seen.
    pub any_nan: Vec<Id>,
    /// Whether a compiler can know nothing of `any_nan`, which then needs no seal before the GPU's floats take it.
    is_opaque: bool,
    /// Whether `any_nan` is the sealed results of a fused step. The guard has then seen to it that none is subnormal.
    is_fused: bool,
    /// The 16-bit type of both operands, if this is their sum or product. Rounding to that type then has shortcuts.
    of_two: Option<DType>,
    origin: Origin,
    pub range: Range,
}

/// The most that a value has had to do with the results of a row's reductions.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Origin {
    #[default]
    Inputs,
    Row,
    /// It follows from a product or a quotient with such a result. Masks add their infinities before that, so real data
    /// is finite here.
    Normalised,
}

struct Lowering {
    features: FloatFeatures,
    /// Whether a value that must not be NaN is left to the guard, through [`NOT_NAN`], and not mended.
    expects_numbers: bool,
    code: Code,
    guard: Guard,
}

/// Roughly the instructions of an operation's fast form for each element, if it has one that is much shorter.
pub fn fast_cost(op: Op, dtype: DType, features: FloatFeatures) -> Option<u32> {
    let rounding = match dtype {
        F32 => 0,
        F16 if features.f16_conversion => 2,
        F16 => 20,
        BF16 => 6,
        _ => return None,
    };
    let own = match op {
        Op::Binary(BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul) if features.special_values => 6,
        Op::Binary(BinaryOp::Div) if features.fma => 30,
        Op::Unary(UnaryOp::Sqrt) => 40,
        _ => return None,
    };
    Some(own + rounding)
}

impl FastPath {
    /// `input` adds the instructions for each of the `width` elements of an input. `stages` has the number of outputs
    /// up to the end of each stage. If it `expects_numbers`, the guard may fail for a NaN.
    pub fn new(
        portable: &Portable,
        (features, expects_numbers): (FloatFeatures, bool),
        (width, stages): (usize, &[usize]),
        input: impl Fn(&mut Code, usize) -> Vec<Id>,
    ) -> Self {
        let expects_numbers = expects_numbers && features.fma_steps;
        let mut lowering = Lowering { features, expects_numbers, code: Code::default(), guard: Guard::default() };
        let (mut vectors, mut guards) = (vec![Vector::default(); portable.code.instructions.len()], Vec::new());
        for &end in stages {
            let mut needed = portable.code.needed_by(&portable.outputs[..end]);
            needed.retain(|&id| vectors[id].exact.is_empty());
            for id in needed {
                vectors[id] = match &portable.code[id] {
                    &Instruction::Input { input: number, .. } => {
                        let loaded = Vector::of(input(&mut lowering.code, number));
                        // One value for all elements may have been computed by the kernel, as a row's sum is.
                        // In a kernel for rows, only the row's own values are invariant.
                        let origin =
                            if lowering.code.is_invariant[loaded.exact[0]] { Origin::Row } else { Origin::Inputs };
                        Vector { is_opaque: !loaded.is_uniform(), origin, ..loaded }
                    }
                    Instruction::Call(function, operands) => {
                        let operands = Vec::from_iter(operands.iter().map(|&operand| &vectors[operand]));
                        Vector { origin: Origin::after(*function, &operands), ..lowering.call(*function, &operands) }
                    }
                    scalar => Vector::of(vec![lowering.code.add(scalar.clone()); width]),
                };
            }
            let results = Vec::from_iter(portable.outputs[..end].iter().flat_map(|&it| &vectors[it].exact).copied());
            lowering.guard.require_numbers(&mut lowering.code, &results);
            guards.push(lowering.guard.test(&mut lowering.code));
        }
        let outputs = portable.outputs.iter().map(|&output| lowering.as_stored(&vectors[output])).collect();
        Self { code: lowering.code, outputs, guards }
    }
}

impl Origin {
    fn after(function: Function, operands: &[&Vector]) -> Self {
        match (operands.iter().map(|operand| operand.origin).max().unwrap_or_default(), function) {
            (Self::Row, Operation(Op::Binary(BinaryOp::Mul | BinaryOp::Div), _)) => Self::Normalised,
            (origin, _) => origin,
        }
    }
}

impl Vector {
    /// Elements of which nothing is known.
    fn of(elements: Vec<Id>) -> Self {
        Self { exact: elements.clone(), any_nan: elements, ..Self::default() }
    }

    fn is_uniform_in_fours(&self) -> bool {
        self.exact.chunks(4).all(|four| four == [four[0]; 4])
    }

    fn is_uniform(&self) -> bool {
        self.exact.iter().all(|&element| element == self.exact[0])
    }
}

impl Lowering {
    fn call(&mut self, function: Function, operands: &[&Vector]) -> Vector {
        use {BinaryOp::*, UnaryOp::*};
        let FloatFeatures { special_values, f16_conversion, fma, .. } = self.features;
        match (function, operands) {
            (Operation(op @ Op::Binary(Add | Sub | Mul), F32), &[a, b]) if special_values => {
                let rule = if op == Op::Binary(Mul) { Guard::product } else { Guard::sum };
                let range = rule(&mut self.guard, &mut self.code, a, b);
                Vector {
                    of_two: a.range.fits.filter(|_| a.range.fits == b.range.fits),
                    ..self.hardware(op, operands, range)
                }
            }
            (Operation(op @ Op::Unary(Floor | Ceil | Trunc | Round), F32), &[a]) if special_values => {
                let range = self.guard.whole(&mut self.code, a);
                self.hardware(op, operands, range)
            }
            (Operation(Op::Binary(Div), F32), &[a, b]) if fma => self.quotient(a, b),
            (Convert(F16, F32), &[a]) if f16_conversion => {
                Vector { exact: self.each(function, &[&a.exact]), ..self.widen(a) }
            }
            (Convert(F32, F16), &[a]) if f16_conversion => self.narrow(a),
            (Nearest(F16), &[a]) if f16_conversion => {
                let narrow = self.narrow(a);
                self.widen(&narrow)
            }
            (Nearest(BF16), &[a]) if a.is_fused && self.expects_numbers && a.origin == Origin::Normalised => {
                let (operand, range) = (self.operand(a), a.range.after(&mut self.code, function));
                let rounded = self.each(Named("ieee_finite_nearest_bf16"), &[&operand]);
                self.guard.numbers.extend(&rounded);
                self.step_result(&rounded, range)
            }
            (Nearest(BF16), &[a]) if a.is_fused => {
                let (operand, range) = (self.operand(a), a.range.after(&mut self.code, function));
                let rounded = self.each(
                    Named(if a.of_two == Some(BF16) { "ieee_nearest_bf16_of_two" } else { "ieee_nearest_bf16" }),
                    &[&operand],
                );
                self.result(F32, rounded, &operand, range)
            }
            (Convert(F32, BF16), &[a]) if !a.is_uniform() && a.exact.len().is_multiple_of(2) => {
                let pairs = Vec::from_iter(
                    self.as_stored(a).chunks(2).map(|both| self.code.call(Named("bf16_pair_from_rounded"), both)),
                );
                let halves =
                    pairs.into_iter().flat_map(|pair| [0, 1].map(|number| Instruction::Element(pair, BF16, number)));
                Vector::of(halves.map(|half| self.code.add(half)).collect())
            }
            (Operation(Op::Unary(Exp), F32), &[a]) if self.expects_numbers => {
                self.guard.require_no_overflow_of_exp(&mut self.code, a);
                let (operand, powers) = (self.operand(a), self.each(Function::Fast(Exp), &[&a.any_nan]));
                Vector::of(self.each(NOT_NAN, &[&powers, &operand]))
            }
            (Operation(Op::Binary(Pow), F32), &[a, b]) => {
                self.guard.require_normal(&mut self.code, a);
                Vector::of(self.each(Named("f32_pow_fast"), &[&a.any_nan, &b.any_nan]))
            }
            (Operation(op @ Op::Unary(Sqrt), F32), &[a]) => {
                let range = self.guard.root(&mut self.code, a);
                Vector {
                    range,
                    ..Vector::of(self.each(if fma { Ieee(op) } else { Function::Fast(Sqrt) }, &[&a.any_nan]))
                }
            }
            (Operation(Op::Unary(op @ (Sin | Cos | Tan | Gelu | GeluTanh)), F32), &[a]) => self.partial(op, a),
            (Operation(Op::Binary(op @ (Maximum | Minimum)), F32), &[a, b]) if a.is_uniform() != b.is_uniform() => {
                let [varying, bound] = if b.is_uniform() { [a, b] } else { [b, a] };
                self.bounded(op, varying, bound.any_nan[0])
            }
            (Operation(Op::Random, _), &[counts, key]) if key.is_uniform_in_fours() => {
                self.random_words(&counts.exact, &key.exact)
            }
            _ => self.unchanged(function, operands),
        }
    }

    /// Calls a function for each element.
    fn each(&mut self, function: Function, operands: &[&[Id]]) -> Vec<Id> {
        let of_element = |element: usize| Vec::from_iter(operands.iter().map(|operand| operand[element]));
        (0..operands[0].len()).map(|element| self.code.call(function, &of_element(element))).collect()
    }

    /// A portable function, with what is known of its result.
    fn unchanged(&mut self, function: Function, operands: &[&Vector]) -> Vector {
        let exact: Vec<_> = operands.iter().map(|operand| &operand.exact[..]).collect();
        let any_nan: Vec<_> = operands.iter().map(|operand| &operand.any_nan[..]).collect();
        let (first, elements) =
            (operands[0], self.each(function, if function.takes_any_nan() { &any_nan } else { &exact }));
        let mut result = Vector { range: first.range.after(&mut self.code, function), ..Vector::of(elements) };
        match function {
            Canonical(F32) => return Vector { exact: result.exact, ..first.clone() },
            // A NaN stays some NaN through these.
            Operation(Op::Unary(UnaryOp::Neg | UnaryOp::Abs), F32 | F16) | Operation(Op::Select, _) => {
                result.any_nan = self.each(function, &any_nan);
            }
            Nearest(BF16) => result.is_opaque = true,
            Convert(BF16, F32) => result.is_opaque = first.is_opaque,
            _ => {}
        }
        result
    }

    /// Takes the elements four at a time, as neighbours with one key share a block of Philox.
    fn random_words(&mut self, counts: &[Id], keys: &[Id]) -> Vector {
        let of_four = |(counts, keys): (&[Id], &[Id])| {
            let words = self.code.call(Named("random_words"), &[counts, &keys[..1]].concat());
            [0, 1, 2, 3].map(|number| {
                let number = self.code.add(Instruction::Constant(number));
                self.code.call(Named("word_of"), &[words, number])
            })
        };
        Vector::of(counts.chunks(4).zip(keys.chunks(4)).flat_map(of_four).collect())
    }

    /// A function whose fast form is right only for some operands.
    fn partial(&mut self, op: UnaryOp, a: &Vector) -> Vector {
        let (Self { guard, code, .. }, function) = (&mut *self, Function::Fast(op));
        match op {
            UnaryOp::Gelu | UnaryOp::GeluTanh => guard.require_least(code, a, -100),
            // The limit is strict as the guard measures it, and no type has that bound.
            _ => guard.require_most(code, a, 17),
        }
        Vector::of(self.each(function, &[&a.any_nan]))
    }

    /// The maximum or the minimum with a bound that all elements share. The two of a `clamp` have one test for NaN.
    fn bounded(&mut self, op: BinaryOp, a: &Vector, bound: Id) -> Vector {
        const AT_LEAST: Function = Named("f32_at_least");
        let bound = |&element: &Id| match &self.code[element] {
            _ if op == BinaryOp::Maximum => self.code.call(AT_LEAST, &[element, bound]),
            Instruction::Call(AT_LEAST, raised) => self.code.call(Named("f32_between"), &[raised[0], raised[1], bound]),
            _ => self.code.call(Named("f32_at_most"), &[element, bound]),
        };
        Vector::of(a.any_nan.iter().map(bound).collect())
    }

    /// A vector as an operand of a step. One fused step needs no seal after another. Integer code does, or a compiler
    /// could take its test for NaN to be false.
    fn operand(&mut self, vector: &Vector) -> Vec<Id> {
        let unsealed = |element: Id| self.code.operand_of(Seal, element).filter(|_| vector.is_fused);
        vector
            .any_nan
            .iter()
            .map(|&element| unsealed(element))
            .collect::<Option<_>>()
            .unwrap_or_else(|| self.sealed(vector))
    }

    /// The bits of a vector that is only moved from here on. A fused step's result then needs no seal, if no NaN is to
    /// be mended.
    fn as_stored(&mut self, vector: &Vector) -> Vec<Id> {
        if !(self.expects_numbers
            && vector.is_fused
            && vector.exact.iter().all(|&it| self.code.operand_of(NOT_NAN, it).is_some()))
        {
            return vector.exact.clone();
        }
        let unsealed = self.operand(vector);
        self.each(NOT_NAN, &[&unsealed, &unsealed])
    }

    /// A vector that no compiler can know anything of.
    fn sealed(&mut self, vector: &Vector) -> Vec<Id> {
        let seal = |&element: &Id| match self.code.operand_of(Seal, element) {
            // A widening is sealed only for the sake of integer code. GPUs widen for free within the next step.
            Some(wide) if vector.is_opaque && matches!(self.code.source(wide), Some((Widen { .. }, _))) => wide,
            None if !vector.is_opaque => self.code.call(Seal, &[element]),
            _ => element,
        };
        vector.any_nan.iter().map(seal).collect()
    }

    /// The vector for sealed results of the GPU's own floats. Each is NaN just where the `f32` in `sources` is.
    fn result(&mut self, dtype: DType, any_nan: Vec<Id>, sources: &[Id], range: Range) -> Vector {
        let exact = match self.expects_numbers {
            true => self.each(NOT_NAN, &[&any_nan, sources]),
            false => self.each(Canonical(dtype), &[&any_nan]),
        };
        Vector { exact, any_nan, is_opaque: true, range, ..Vector::default() }
    }

    fn hardware(&mut self, op: Op, operands: &[&Vector], range: Range) -> Vector {
        let operands: Vec<_> = operands.iter().map(|operand| self.operand(operand)).collect();
        let results = self.each(Ieee(op), &Vec::from_iter(operands.iter().map(Vec::as_slice)));
        self.step_result(&results, range)
    }

    fn step_result(&mut self, unsealed: &[Id], range: Range) -> Vector {
        let sealed = self.each(Seal, &[unsealed]);
        Vector { is_fused: self.features.fma_steps, ..self.result(F32, sealed, unsealed, range) }
    }

    /// Elements with one divisor share its reciprocal, as they share any instruction.
    fn quotient(&mut self, a: &Vector, b: &Vector) -> Vector {
        let range = self.guard.quotient(&mut self.code, a, b);
        let reciprocal = Named(if b.range.is_short() { "ieee_rough_reciprocal" } else { "ieee_reciprocal" });
        let quotient = match a.range.is_at_least(&self.code, LEAST_DIVIDEND) {
            _ if self.expects_numbers => "ieee_finite_quotient",
            true => "ieee_quotient",
            false => "ieee_scaled_quotient",
        };
        // Integer code tests the divisor, so a widening keeps its seal.
        let (a, b) = (self.operand(a), self.sealed(&Vector { is_opaque: false, ..b.clone() }));
        let reciprocals = self.each(reciprocal, &[&b]);
        let reciprocals = self.each(Named("ieee_negated"), &[&reciprocals]);
        let quotients = self.each(Named(quotient), &[&a, &b, &reciprocals]);
        if self.expects_numbers {
            self.guard.numbers.extend(&quotients);
        }
        self.step_result(&quotients, range)
    }

    fn widen(&mut self, a: &Vector) -> Vector {
        let widen = |&element: &Id| match self.code[element] {
            Instruction::Element(pair, _, number) => self.code.call(Widen { is_high: number == 1 }, &[pair]),
            _ => self.code.call(Widen { is_high: false }, &[element]),
        };
        let wide: Vec<_> = a.any_nan.iter().map(widen).collect();
        let (sealed, range) = (self.each(Seal, &[&wide]), a.range.after(&mut self.code, Convert(F16, F32)));
        Vector { is_opaque: a.is_opaque, ..self.result(F32, sealed, &wide, range) }
    }

    /// Narrows the elements two at a time.
    fn narrow(&mut self, a: &Vector) -> Vector {
        let (mut wide, mut halves) = (self.sealed(a), Vec::new());
        // Without the seal, a compiler may round only once. For two `f16`, that gives the same.
        if a.of_two == Some(F16) {
            wide.iter_mut().for_each(|element| *element = self.code.operand_of(Seal, *element).unwrap_or(*element));
        }
        for both in wide.chunks(2) {
            // The last of an odd number is its own partner.
            let pair = self.code.call(Named("ieee_narrow"), &[both[0], both[both.len() - 1]]);
            // Elements that are one value stay one.
            let numbers = both.iter().map(|&element| usize::from(element != both[0]));
            halves.extend(numbers.map(|number| self.code.add(Instruction::Element(pair, F16, number))));
        }
        let sources = if self.expects_numbers { self.operand(a) } else { Vec::new() };
        self.result(F16, halves, &sources, Range::default())
    }
}
