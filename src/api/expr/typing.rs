//! Checks types and shapes as an expression is built, and rewrites operations that others can stand for.

use smallvec::SmallVec;

use crate::kernels::fusion::Term;
use crate::types::{BinaryOp, DType, Error, Kind, Op, Result, Rule, Scalar, Shape, UnaryOp, layout};

pub(super) fn binary(op: BinaryOp, left: Term, right: Term) -> Result<Term> {
    use BinaryOp::*;
    let shape = layout::broadcast(op.name(), left.shape(), right.shape())?;
    let rule = Op::Binary(op).traits().rule;
    let (left, right) = if rule == Rule::Logical { (truth(left), truth(right)) } else { (left, right) };
    let common = if rule == Rule::Logical { DType::Bool } else { common_type(&[&left, &right])? };
    let dtype = Op::Binary(op).operand_type(common)?;
    if rule == Rule::Test && [&left, &right].iter().any(|term| beyond_range(term, dtype).is_some()) {
        return foregone_comparison(op, dtype, left, right);
    }
    let (op, operands) = match op {
        SquaredDifference => {
            let difference = binary(Sub, left, right)?;
            return binary(Mul, difference.clone(), difference);
        }
        Pow if dtype.kind() == Kind::Float && scalar_value(&right).is_some_and(|it| [2.0, -1.0, 0.5].contains(&it)) => {
            return exact_power(cast(left, dtype)?, &right);
        }
        Gt => (Lt, [right, left]),
        Ge => (Le, [right, left]),
        LogicalAnd => (BitwiseAnd, [left, right]),
        LogicalOr => (BitwiseOr, [left, right]),
        LogicalXor => (BitwiseXor, [left, right]),
        Add if dtype == DType::Bool => (BitwiseOr, [left, right]),
        Fmax if dtype.kind() < Kind::Float => (Maximum, [left, right]),
        Fmin if dtype.kind() < Kind::Float => (Minimum, [left, right]),
        _ => (op, [left, right]),
    };
    node(Op::Binary(op), dtype, operands, shape)
}

/// The scalar powers that other operations give correctly rounded, and faster.
fn exact_power(base: Term, exponent: &Term) -> Result<Term> {
    let number = |value: f64| Term::Scalar(Scalar::Float(value));
    match scalar_value(exponent) {
        Some(2.0) => unary(UnaryOp::Square, base),
        Some(-1.0) => unary(UnaryOp::Reciprocal, base),
        // C's `pow` takes minus infinity to infinity and -0 to +0, where `sqrt` gives NaN and -0.
        _ => {
            let is_lowest = binary(BinaryOp::Eq, base.clone(), number(f64::NEG_INFINITY))?;
            unary(UnaryOp::Abs, unary(UnaryOp::Sqrt, select(is_lowest, number(f64::INFINITY), base)?)?)
        }
    }
}

fn scalar_value(term: &Term) -> Option<f64> {
    match *term {
        Term::Scalar(Scalar::Int(value)) => Some(value as f64),
        Term::Scalar(Scalar::Float(value)) => Some(value),
        _ => None,
    }
}

pub(super) fn clamp(operand: Term, low: Term, high: Term) -> Result<Term> {
    // A bound that is past the outer end of an integer type's range holds nothing back.
    let apply = |op: BinaryOp, operand: Term, bound: Term| {
        let range = || operand.dtype().range();
        let bound = match (op, beyond_range(&bound, operand.dtype())) {
            (BinaryOp::Maximum, Some(..0)) => Term::Scalar(Scalar::Int(*range().start())),
            (BinaryOp::Minimum, Some(0..)) => Term::Scalar(Scalar::Int(*range().end())),
            _ => bound,
        };
        binary(op, operand, bound).map_err(|error| error.during("clamp"))
    };
    apply(BinaryOp::Minimum, apply(BinaryOp::Maximum, operand, low)?, high)
}

pub(super) fn divmod(dividend: Term, divisor: Term) -> Result<[Term; 2]> {
    let apply = |op| binary(op, dividend.clone(), divisor.clone()).map_err(|error| error.during("divmod"));
    Ok([apply(BinaryOp::FloorDiv)?, apply(BinaryOp::Remainder)?])
}

pub(super) fn unary(op: UnaryOp, operand: Term) -> Result<Term> {
    use UnaryOp::*;
    let operand = if op == LogicalNot { truth(operand) } else { operand };
    let dtype = Op::Unary(op).operand_type(operand.dtype())?;
    let shape = Shape::from_slice(operand.shape());
    let infinity = Term::Scalar(Scalar::Float(f64::INFINITY));
    match op {
        Relu => binary(BinaryOp::Maximum, operand, Term::Scalar(Scalar::Int(0))),
        IsNan => binary(BinaryOp::Ne, operand.clone(), operand),
        Square => binary(BinaryOp::Mul, operand.clone(), operand),
        Reciprocal => binary(BinaryOp::Div, Term::Scalar(Scalar::Int(1)), cast(operand, dtype)?),
        IsInf if dtype.kind() < Kind::Float => binary(BinaryOp::Ne, operand.clone(), operand),
        IsFinite if dtype.kind() < Kind::Float => binary(BinaryOp::Eq, operand.clone(), operand),
        IsInf if dtype.kind() == Kind::Float => binary(BinaryOp::Eq, unary(Abs, operand)?, infinity),
        IsFinite if dtype.kind() == Kind::Float => binary(BinaryOp::Lt, unary(Abs, operand)?, infinity),
        SignBit if dtype.kind() == Kind::Integer => binary(BinaryOp::Lt, operand, Term::Scalar(Scalar::Int(0))),
        Floor | Ceil | Round | Trunc if dtype.kind() == Kind::Integer => operand.typed_as(dtype),
        Conj if dtype.kind() != Kind::Complex => operand.typed_as(dtype),
        BitwiseNot if dtype == DType::Bool => unary(LogicalNot, operand),
        // A signed value is held sign-extended, which would add ones.
        CountOnes if dtype.is_signed_integer() => cast(unary(op, cast(operand, dtype.as_unsigned())?)?, dtype),
        _ => node(Op::Unary(op), dtype, [operand], shape),
    }
}

pub(super) fn select(mask: Term, yes: Term, no: Term) -> Result<Term> {
    let shape = layout::broadcast("select", &layout::broadcast("select", mask.shape(), yes.shape())?, no.shape())?;
    let dtype = common_type(&[&yes, &no])?;
    node(Op::Select, dtype, [truth(mask).typed_as(DType::Bool)?, yes, no], shape)
}

pub(super) fn cast(operand: Term, dtype: DType) -> Result<Term> {
    // A scalar starts from a type that holds all of it, so that it is rounded only once.
    let from = match operand {
        Term::Scalar(Scalar::Float(_)) if dtype != DType::F32 => DType::F64,
        Term::Scalar(Scalar::Int(_)) if matches!(dtype, DType::F32 | DType::F64) => dtype,
        Term::Scalar(Scalar::Int(value)) if value > i64::MAX.into() => DType::U64,
        _ => operand.dtype(),
    };
    if from == DType::C64 && !matches!(dtype, DType::C64 | DType::Bool) {
        return Err(Error::unsupported("a cast to a real type", from));
    }
    let operand = operand.typed_as(from)?;
    let shape = Shape::from_slice(operand.shape());
    if from == dtype { Ok(operand) } else { node(Op::Cast, dtype, [operand], shape) }
}

pub(super) fn bitcast(operand: Term, dtype: DType) -> Result<Term> {
    let (from, shape) = (operand.dtype(), Shape::from_slice(operand.shape()));
    if from.size() != dtype.size() {
        return Err(Error::BitCastSize { from, to: dtype });
    }
    let operand = operand.typed_as(from)?;
    if from == dtype { Ok(operand) } else { node(Op::BitCast, dtype, [operand], shape) }
}

/// One part of a complex number. Part 0 is the real one.
pub(super) fn complex_part(op: &'static str, operand: Term, part: u8) -> Result<Term> {
    if operand.dtype() != DType::C64 {
        return Err(Error::unsupported(op, operand.dtype()));
    }
    let lowered = binary(BinaryOp::Shr, bitcast(operand, DType::U64)?, Term::Scalar((32 * part).into()))?;
    bitcast(cast(lowered, DType::U32)?, DType::F32)
}

fn node<const N: usize>(op: Op, dtype: DType, operands: [Term; N], shape: Shape) -> Result<Term> {
    layout::check_size(&shape, op.result_type(dtype))?;
    let scalar_type = if dtype.is_half() && !op.rounds_scalars() { DType::F32 } else { dtype };
    let mut typed = SmallVec::new();
    for term in operands {
        typed.push(term.typed_as(scalar_type)?);
    }
    Ok(Term::step(op, dtype, typed, shape))
}

/// Tensors promote each other; a scalar counts only if it is of a higher kind.
pub(super) fn common_type(terms: &[&Term]) -> Result<DType> {
    let is_scalar = |term: &&&Term| matches!(term, Term::Scalar(_));
    let common = terms
        .iter()
        .filter(|term| !is_scalar(term))
        .try_fold(DType::Bool, |common, term| common.promote(term.dtype()))?;
    terms.iter().filter(is_scalar).try_fold(common, |common, scalar| {
        if scalar.dtype().kind() > common.kind() { common.promote(scalar.dtype()) } else { Ok(common) }
    })
}

/// A scalar becomes its truth value here; anything else does in the kernel.
fn truth(term: Term) -> Term {
    if let Term::Scalar(scalar) = term { Term::Scalar(Scalar::Bool(scalar.is_nonzero())) } else { term }
}

/// The value of an integer scalar that an integer type cannot hold.
fn beyond_range(term: &Term, dtype: DType) -> Option<i128> {
    match term {
        &Term::Scalar(Scalar::Int(value)) if dtype.kind() == Kind::Integer && !dtype.range().contains(&value) => {
            Some(value)
        }
        _ => None,
    }
}

/// A comparison with a scalar that is beyond the type's range, which compares with every value as it does with zero.
fn foregone_comparison(op: BinaryOp, dtype: DType, left: Term, right: Term) -> Result<Term> {
    let [a, b] = [&left, &right].map(|term| beyond_range(term, dtype).unwrap_or(0));
    let holds = match op {
        BinaryOp::Eq => a == b,
        BinaryOp::Lt => a < b,
        BinaryOp::Le => a <= b,
        BinaryOp::Gt => a > b,
        BinaryOp::Ge => a >= b,
        _ => a != b,
    };
    // The other operand still gives the result its shape and its device.
    let other = truth(if a == 0 { left } else { right });
    binary(if holds { BinaryOp::LogicalOr } else { BinaryOp::LogicalAnd }, other, Term::Scalar(holds.into()))
}
