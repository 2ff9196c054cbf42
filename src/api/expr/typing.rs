//! Checks types and shapes as an expression is built, and rewrites operations that others can stand for.

use smallvec::SmallVec;

use crate::api::expr::node::Node;
use crate::types::{BinaryOp, DType, Error, Kind, Op, Result, Rule, Scalar, Shape, UnaryOp, layout};

pub(super) fn binary(op: BinaryOp, left: Node, right: Node) -> Result<Node> {
    use BinaryOp::*;
    let shape = layout::broadcast(op.name(), left.shape(), right.shape())?;
    let rule = Op::Binary(op).traits().rule;
    let (left, right) = if rule == Rule::Logical { (truth(left), truth(right)) } else { (left, right) };
    let common = if rule == Rule::Logical { DType::Bool } else { common_type(&[&left, &right])? };
    // Like a scalar, a variable may lie outside the type that it is compared with.
    let has_variable = [&left, &right].iter().any(|node| matches!(node, Node::Variable(_, None)));
    let widens = rule == Rule::Test && has_variable && common.kind() == Kind::Integer && common.size() < 8;
    let dtype = Op::Binary(op).operand_type(if widens { DType::I64 } else { common })?;
    if rule == Rule::Test && [&left, &right].iter().any(|node| beyond_range(node, dtype).is_some()) {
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
    instruction(Op::Binary(op), dtype, operands, shape)
}

/// The scalar powers that other operations give correctly rounded, and faster.
fn exact_power(base: Node, exponent: &Node) -> Result<Node> {
    let number = |value: f64| Node::Scalar(Scalar::Float(value));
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

fn scalar_value(node: &Node) -> Option<f64> {
    match *node {
        Node::Scalar(Scalar::Int(value)) => Some(value as f64),
        Node::Scalar(Scalar::Float(value)) => Some(value),
        _ => None,
    }
}

pub(super) fn clamp(operand: Node, low: Node, high: Node) -> Result<Node> {
    // A bound that is past the outer end of an integer type's range holds nothing back.
    let apply = |op: BinaryOp, operand: Node, bound: Node| {
        let range = || operand.dtype().range();
        let bound = match (op, beyond_range(&bound, operand.dtype())) {
            (BinaryOp::Maximum, Some(..0)) => Node::Scalar(Scalar::Int(*range().start())),
            (BinaryOp::Minimum, Some(0..)) => Node::Scalar(Scalar::Int(*range().end())),
            _ => bound,
        };
        binary(op, operand, bound).map_err(|error| error.during("clamp"))
    };
    apply(BinaryOp::Minimum, apply(BinaryOp::Maximum, operand, low)?, high)
}

pub(super) fn divmod(dividend: Node, divisor: Node) -> Result<[Node; 2]> {
    let apply = |op| binary(op, dividend.clone(), divisor.clone()).map_err(|error| error.during("divmod"));
    Ok([apply(BinaryOp::FloorDiv)?, apply(BinaryOp::Remainder)?])
}

pub(super) fn unary(op: UnaryOp, operand: Node) -> Result<Node> {
    use UnaryOp::*;
    let operand = if op == LogicalNot { truth(operand) } else { operand };
    let dtype = Op::Unary(op).operand_type(operand.dtype())?;
    let shape = Shape::from_slice(operand.shape());
    let infinity = Node::Scalar(Scalar::Float(f64::INFINITY));
    match op {
        Relu => binary(BinaryOp::Maximum, operand, Node::Scalar(Scalar::Int(0))),
        IsNan => binary(BinaryOp::Ne, operand.clone(), operand),
        Square => binary(BinaryOp::Mul, operand.clone(), operand),
        Reciprocal => binary(BinaryOp::Div, Node::Scalar(Scalar::Int(1)), cast(operand, dtype)?),
        IsInf if dtype.kind() < Kind::Float => binary(BinaryOp::Ne, operand.clone(), operand),
        IsFinite if dtype.kind() < Kind::Float => binary(BinaryOp::Eq, operand.clone(), operand),
        IsInf if dtype.kind() == Kind::Float => binary(BinaryOp::Eq, unary(Abs, operand)?, infinity),
        IsFinite if dtype.kind() == Kind::Float => binary(BinaryOp::Lt, unary(Abs, operand)?, infinity),
        SignBit if dtype.kind() == Kind::Integer => binary(BinaryOp::Lt, operand, Node::Scalar(Scalar::Int(0))),
        Floor | Ceil | Round | Trunc if dtype.kind() == Kind::Integer => operand.typed_as(dtype),
        Conj if dtype.kind() != Kind::Complex => operand.typed_as(dtype),
        BitwiseNot if dtype == DType::Bool => unary(LogicalNot, operand),
        // A signed value is held sign-extended, which would add ones.
        CountOnes if dtype.is_signed_integer() => cast(unary(op, cast(operand, dtype.as_unsigned())?)?, dtype),
        _ => instruction(Op::Unary(op), dtype, [operand], shape),
    }
}

pub(super) fn select(mask: Node, yes: Node, no: Node) -> Result<Node> {
    let shape = layout::broadcast("select", &layout::broadcast("select", mask.shape(), yes.shape())?, no.shape())?;
    let dtype = common_type(&[&yes, &no])?;
    instruction(Op::Select, dtype, [truth(mask).typed_as(DType::Bool)?, yes, no], shape)
}

pub(super) fn cast(operand: Node, dtype: DType) -> Result<Node> {
    // A scalar starts from a type that holds all of it, so that it is rounded only once.
    let from = match (&operand, operand.dtype().kind()) {
        _ if !operand.is_untyped() => operand.dtype(),
        (_, Kind::Float) if dtype != DType::F32 => DType::F64,
        (_, Kind::Integer) if matches!(dtype, DType::F32 | DType::F64) => dtype,
        (&Node::Scalar(Scalar::Int(value)), _) if value > i64::MAX.into() => DType::U64,
        _ => operand.dtype(),
    };
    if from == DType::C64 && !matches!(dtype, DType::C64 | DType::Bool) {
        return Err(Error::unsupported("a cast to a real type", from));
    }
    let operand = operand.typed_as(from)?;
    let shape = Shape::from_slice(operand.shape());
    if from == dtype { Ok(operand) } else { instruction(Op::Cast, dtype, [operand], shape) }
}

pub(super) fn bitcast(operand: Node, dtype: DType) -> Result<Node> {
    let (from, shape) = (operand.dtype(), Shape::from_slice(operand.shape()));
    if from.size() != dtype.size() {
        return Err(Error::BitCastSize { from, to: dtype, location: None });
    }
    let operand = operand.typed_as(from)?;
    if from == dtype { Ok(operand) } else { instruction(Op::BitCast, dtype, [operand], shape) }
}

/// One part of a complex number. Part 0 is the real one.
pub(super) fn complex_part(op: &'static str, operand: Node, part: u8) -> Result<Node> {
    if operand.dtype() != DType::C64 {
        return Err(Error::unsupported(op, operand.dtype()));
    }
    let lowered = binary(BinaryOp::Shr, bitcast(operand, DType::U64)?, Node::Scalar((32 * part).into()))?;
    bitcast(cast(lowered, DType::U32)?, DType::F32)
}

/// The complex numbers whose parts an operation gives, from the same part of each operand.
pub(super) fn by_parts<const N: usize>(
    op: &'static str,
    operands: [Node; N],
    operation: impl Fn([Node; N]) -> Result<Node>,
) -> Result<Node> {
    let placed = |part: u8| {
        let mut parts = operands.clone();
        for operand in &mut parts {
            *operand = complex_part(op, operand.clone(), part)?;
        }
        let bits = cast(bitcast(operation(parts)?, DType::U32)?, DType::U64)?;
        binary(BinaryOp::Shl, bits, Node::Scalar((32 * part).into()))
    };
    bitcast(binary(BinaryOp::BitwiseOr, placed(0)?, placed(1)?)?, DType::C64)
}

fn instruction<const N: usize>(op: Op, dtype: DType, operands: [Node; N], shape: Shape) -> Result<Node> {
    layout::check_size(&shape, op.result_type(dtype))?;
    let scalar_type = if dtype.is_half() && !op.rounds_scalars() { DType::F32 } else { dtype };
    let mut typed = SmallVec::new();
    for node in operands {
        typed.push(node.typed_as(scalar_type)?);
    }
    Ok(Node::instruction(op, dtype, typed, shape))
}

/// Tensors promote each other; a scalar counts only if it is of a higher kind.
pub(super) fn common_type(nodes: &[&Node]) -> Result<DType> {
    let is_scalar = |node: &&&Node| node.is_untyped();
    let common = nodes
        .iter()
        .filter(|node| !is_scalar(node))
        .try_fold(DType::Bool, |common, node| common.promote(node.dtype()))?;
    nodes.iter().filter(is_scalar).try_fold(common, |common, scalar| {
        if scalar.dtype().kind() > common.kind() { common.promote(scalar.dtype()) } else { Ok(common) }
    })
}

/// A scalar becomes its truth value here; anything else does in the kernel.
fn truth(node: Node) -> Node {
    match node {
        Node::Scalar(scalar) => Node::Scalar(Scalar::Bool(scalar.is_nonzero())),
        Node::Variable(variable, None) => Node::Variable(variable, Some(DType::Bool)),
        _ => node,
    }
}

/// The value of an integer scalar that an integer type cannot hold.
fn beyond_range(node: &Node, dtype: DType) -> Option<i128> {
    match node {
        &Node::Scalar(Scalar::Int(value)) if dtype.kind() == Kind::Integer && !dtype.range().contains(&value) => {
            Some(value)
        }
        _ => None,
    }
}

/// A comparison with a scalar that is beyond the type's range, which compares with every value as it does with zero.
fn foregone_comparison(op: BinaryOp, dtype: DType, left: Node, right: Node) -> Result<Node> {
    let [a, b] = [&left, &right].map(|node| beyond_range(node, dtype).unwrap_or(0));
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
    binary(if holds { BinaryOp::LogicalOr } else { BinaryOp::LogicalAnd }, other, Node::Scalar(holds.into()))
}
