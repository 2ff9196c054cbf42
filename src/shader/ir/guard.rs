//! The one test that tells whether a vector's fast path is right.
//!
//! GPUs flush subnormal `f32` to zero, as operands and as results, and a flushed product looks like any other zero. So
//! the guard proves that nothing was that small. It keeps a bound on the exponents of each value, which holds for all
//! its elements. A bound is a constant where a type gives it. Otherwise the kernel derives it from the bounds of the
//! operands, in one instruction for the vector; or, failing that, measures it, in two for each element.
//!
//! Each step leaves a margin that must not be negative, and the guard is the bitwise or of those. Margins that are
//! constants drop out, so a chain of `f16` has no guard. Zeros, infinities and NaN pass those tests.
//!
//! A kernel that expects no NaN also has the guard look for one, in place of mending its bits.

use std::collections::BTreeSet;

use super::lower::Vector;
use super::{Code, Id, Instruction};
use crate::shader::numbers::Function;
use crate::types::BinaryOp::{self, Add, BitwiseOr, Maximum, Minimum, Shr, Sub};
use crate::types::{DType, Kind, Op, UnaryOp};

/// The exponent of the smallest normal `f32`, and the bits of its fraction.
const LEAST_NORMAL: i32 = f32::MIN_EXP - 1;
const FRACTION_BITS: i32 = f32::MANTISSA_DIGITS as i32 - 1;

/// A constant bound is for the worst case, which grows rarer with each product. Below this one, measuring leaves later
/// steps far more room.
const LEAST_USEFUL_CONSTANT: i32 = -48;

/// A bound is rounded down to a whole exponent, so a product's loses up to one for each factor. Past so many, it is
/// measured again.
const MOST_FACTORS: u32 = 8;

/// Gives its first operand, which is right unless the second is NaN. The guard tests that if the value is used.
pub(super) const NOT_NAN: Function = Function::Named("guard_not_nan");

/// What is known of a vector of `f32` without measuring it. Each id is that of an exponent.
#[derive(Clone, Copy, Default)]
pub(super) struct Range {
    /// Each element is zero, or at least 2 to this power in size.
    least: Option<Id>,
    /// How many further factors' bounds have been added into `least`.
    factors: u32,
    /// Each finite element is at most 2 to this power in size. It is a constant.
    most: Option<Id>,
    /// Each finite element is a multiple of 2 to this power. A sum has it where its terms have, however they cancel.
    quantum: Option<Id>,
    /// A narrower type that holds each element exactly.
    pub fits: Option<DType>,
}

#[derive(Default)]
pub(super) struct Guard {
    margins: BTreeSet<Id>,
    /// The `f32` that must not be NaN.
    pub numbers: BTreeSet<Id>,
    /// Those that an earlier stage has tested.
    tested: BTreeSet<Id>,
}

impl Range {
    /// The range of a function's result, where this is that of its first operand.
    pub fn after(self, code: &mut Code, function: Function) -> Self {
        use Function::{Convert, Moderate, Nearest, Operation};
        let mut constant = |exponent: i32| Some(code.add(Instruction::Constant(exponent)));
        match function {
            Convert(DType::F16, DType::F32) | Nearest(DType::F16) => Self {
                least: constant(-24),
                most: constant(16),
                quantum: constant(-24),
                fits: Some(DType::F16),
                factors: 0,
            },
            Convert(DType::BF16, DType::F32) => Self { fits: Some(DType::BF16), ..Self::default() },
            // Rounding passes no power of two, and only clears low bits.
            Nearest(DType::BF16) => Self { fits: Some(DType::BF16), ..self },
            Convert(from, DType::F32) if from.kind() == Kind::Integer => {
                let most = constant(8 * from.size() as i32).filter(|_| from.size() <= 2);
                Self {
                    least: constant(0),
                    most,
                    quantum: constant(0),
                    fits: (from.size() == 1).then_some(DType::F16),
                    factors: 0,
                }
            }
            Moderate => Self { least: constant(-60), most: constant(60), ..Self::default() },
            Operation(Op::Unary(UnaryOp::Neg | UnaryOp::Abs) | Op::Binary(BinaryOp::CopySign), DType::F32) => self,
            _ => Self::default(),
        }
    }

    /// Whether each element has at most 11 significant bits.
    pub fn is_short(self) -> bool {
        self.fits.is_some()
    }

    /// Whether each element is known to be zero, or at least 2^`limit` in size.
    pub fn is_at_least(self, code: &Code, limit: i32) -> bool {
        self.known_least().and_then(|least| constant(code, least)).is_some_and(|least| least >= limit)
    }

    /// The lower bound that takes no measuring, if there is one. The guard has then seen to it that no element is
    /// subnormal.
    fn known_least(self) -> Option<Id> {
        self.least.or(self.quantum)
    }

    /// Whether this is a sum, which a product would have to measure.
    fn is_unmeasured_sum(self) -> bool {
        self.least.is_none() && self.quantum.is_some()
    }

    /// The range of a product or a quotient of two values.
    fn derived(code: &Code, least: Id, operands: [&Vector; 2]) -> Self {
        let factors = 1 + operands.iter().map(|operand| operand.range.factors).sum::<u32>();
        let is_useful = factors < MOST_FACTORS && constant(code, least).is_none_or(|it| it >= LEAST_USEFUL_CONSTANT);
        if is_useful { Self { least: Some(least), factors, ..Self::default() } } else { Self::default() }
    }
}

impl Guard {
    pub fn test(&self, code: &mut Code) -> Option<Id> {
        // The invariant margins come first, so that they are joined before the thread's loop.
        let mut margins = Vec::from_iter(self.margins.iter().copied());
        margins.sort_by_key(|&margin| !code.is_invariant[margin]);
        margins.into_iter().reduce(|all, margin| combine(code, BitwiseOr, all, margin))
    }

    /// Requires that no NaN makes these results wrong, in one float step for each value that could.
    pub fn require_numbers(&mut self, code: &mut Code, results: &[Id]) {
        let marked = code.needed_by(results).into_iter().filter(|&id| code.operand_of(NOT_NAN, id).is_some());
        let mut numbers = std::mem::take(&mut self.numbers);
        numbers.extend(marked.map(|id| code.operands(id)[1]).filter(|id| !self.tested.contains(id)));
        self.tested.extend(&numbers);
        if let Some(&first) = numbers.first() {
            let start = code.call(Function::Named("f32_abs"), &[first]);
            let all = numbers
                .iter()
                .skip(1)
                .fold(start, |so_far, &next| code.call(Function::Named("ieee_fma"), &[next, next, so_far]));
            self.margins.insert(code.call(Function::Named("guard_nan_margin"), &[all]));
        }
    }

    /// Requires each element to be at most 88, or a negative NaN.
    pub fn require_no_overflow_of_exp(&mut self, code: &mut Code, a: &Vector) {
        let zero = code.add(Instruction::Constant(0));
        let highest = BTreeSet::from_iter(&a.any_nan)
            .into_iter()
            .fold(zero, |so_far, &next| combine(code, Maximum, so_far, next));
        let limit = code.add(Instruction::Constant(88f32.to_bits() as i32));
        self.require(code, limit, highest);
    }

    /// Requires one exponent to be at least another.
    fn require(&mut self, code: &mut Code, higher: Id, lower: Id) {
        let margin = combine(code, Sub, higher, lower);
        if constant(code, margin).is_none_or(|margin| margin < 0) {
            self.margins.insert(margin);
        }
    }

    fn require_at_least(&mut self, code: &mut Code, exponent: Id, limit: i32) {
        let limit = code.add(Instruction::Constant(limit));
        self.require(code, exponent, limit);
    }

    /// Requires each element to be zero, or at least 2^`limit` in size.
    pub fn require_least(&mut self, code: &mut Code, a: &Vector, limit: i32) {
        let least = least(code, a);
        self.require_at_least(code, least, limit);
    }

    /// Requires each finite element to be at most 2^`limit` in size.
    pub fn require_most(&mut self, code: &mut Code, a: &Vector, limit: i32) {
        let (most, limit) = (most(code, a), code.add(Instruction::Constant(limit)));
        self.require(code, limit, most);
    }

    /// Requires that no element is subnormal.
    pub fn require_normal(&mut self, code: &mut Code, a: &Vector) {
        if a.range.known_least().is_none() {
            self.require_least(code, a, LEAST_NORMAL);
        }
    }

    pub fn product(&mut self, code: &mut Code, a: &Vector, b: &Vector) -> Range {
        let [of_a, of_b] = [a, b].map(|factor| {
            self.require_normal(code, factor);
            least(code, factor)
        });
        let least = combine(code, Add, of_a, of_b);
        self.require_at_least(code, least, LEAST_NORMAL);
        Range::derived(code, least, [a, b])
    }

    /// Guards what `ieee_quotient` asks for. Its estimates may be a little below the reciprocal and the quotient.
    pub fn quotient(&mut self, code: &mut Code, a: &Vector, b: &Vector) -> Range {
        self.require_normal(code, a);
        self.require_normal(code, b);
        self.require_most(code, b, -LEAST_NORMAL - 1);
        let (of_a, of_b) = (least(code, a), most(code, b));
        let least = combine(code, Sub, of_a, of_b);
        self.require_at_least(code, least, LEAST_NORMAL + 1);
        Range::derived(code, least, [a, b])
    }

    /// A sum of normal numbers is subnormal only if they cancel, and then they are of like size. So one term that is
    /// not tiny rules it out, however small the other is.
    ///
    /// A term that is a sum itself is not measured for this, and so seems smaller than it is. Two such also pass if
    /// both are multiples of the smallest normal number.
    pub fn sum(&mut self, code: &mut Code, a: &Vector, b: &Vector) -> Range {
        const NOT_TINY: i32 = LEAST_NORMAL + FRACTION_BITS + 1;
        let [of_a, of_b] = [a, b].map(|term| quantum(code, term));
        let quantum = combine(code, Minimum, of_a, of_b);
        let bounds = [a, b].map(|term| {
            self.require_normal(code, term);
            term.range.known_least().unwrap_or_else(|| least(code, term))
        });
        // A constant that passes spares the kernel the other term's bound.
        if bounds.iter().all(|&bound| constant(code, bound).is_none_or(|least| least < NOT_TINY)) {
            let mut best = combine(code, Maximum, bounds[0], bounds[1]);
            if a.range.is_unmeasured_sum() && b.range.is_unmeasured_sum() {
                let gap = code.add(Instruction::Constant(NOT_TINY - LEAST_NORMAL));
                let as_multiples = combine(code, Add, quantum, gap);
                best = combine(code, Maximum, best, as_multiples);
            }
            self.require_at_least(code, best, NOT_TINY);
        }
        let least = constant(code, quantum).is_some_and(|it| it >= LEAST_USEFUL_CONSTANT).then_some(quantum);
        Range { least, quantum: Some(quantum), ..Range::default() }
    }

    /// A root has half the exponent. Nothing is measured for a bound that the operand does not have already.
    pub fn root(&mut self, code: &mut Code, a: &Vector) -> Range {
        self.require_normal(code, a);
        if a.range.is_unmeasured_sum() {
            return Range::default();
        }
        let (least, one) = (least(code, a), code.add(Instruction::Constant(1)));
        Range { least: Some(combine(code, Shr, least, one)), factors: a.range.factors, ..Range::default() }
    }

    /// Guards rounding to a whole number.
    pub fn whole(&mut self, code: &mut Code, a: &Vector) -> Range {
        self.require_normal(code, a);
        let zero = Some(code.add(Instruction::Constant(0)));
        Range { least: zero, quantum: zero, factors: 0, ..a.range }
    }
}

fn constant(code: &Code, id: Id) -> Option<i32> {
    if let Instruction::Constant(value) = code[id] { Some(value) } else { None }
}

/// An operation on two exponents, done here if both are constants.
fn combine(code: &mut Code, op: BinaryOp, a: Id, b: Id) -> Id {
    let Some((a, b)) = constant(code, a).zip(constant(code, b)) else {
        let dtype = if matches!(op, Minimum | Maximum | Shr) { DType::I32 } else { DType::U32 };
        return code.call(Function::Operation(Op::Binary(op), dtype), &[a, b]);
    };
    code.add(Instruction::Constant(match op {
        Add => a + b,
        Sub => a - b,
        Shr => a >> b,
        Minimum => a.min(b),
        Maximum => a.max(b),
        _ => a | b,
    }))
}

/// Goes through the distinct elements with a pair of functions from `guard.wgsl`.
fn measure(code: &mut Code, vector: &Vector, start: i32, [take, exponent]: [&'static str; 2]) -> Id {
    let (elements, start) = (BTreeSet::from_iter(&vector.any_nan), code.add(Instruction::Constant(start)));
    let extreme = elements.into_iter().fold(start, |so_far, &next| code.call(Function::Named(take), &[so_far, next]));
    code.call(Function::Named(exponent), &[extreme])
}

fn least(code: &mut Code, vector: &Vector) -> Id {
    vector.range.least.unwrap_or_else(|| measure(code, vector, !1, ["guard_smallest", "guard_least"]))
}

fn most(code: &mut Code, vector: &Vector) -> Id {
    vector.range.most.unwrap_or_else(|| measure(code, vector, 0, ["guard_largest", "guard_most"]))
}

fn quantum(code: &mut Code, vector: &Vector) -> Id {
    vector.range.quantum.unwrap_or_else(|| {
        let (least, fraction_bits) = (least(code, vector), code.add(Instruction::Constant(FRACTION_BITS)));
        combine(code, Sub, least, fraction_bits)
    })
}
