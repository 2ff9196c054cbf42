//! The table of operations: their names, the types that they take and give, and what they cost.

use crate::types::{DType, Error, Kind, Result, named_enum};

named_enum! {
    /// An element-wise operation on two operands, for choosing at run time. See [`Expr::binary`](crate::Expr::binary).
    pub enum BinaryOp: "binary operation" {
        /// `a + b`; on bools, or.
        Add = "add",
        /// `a - b`
        Sub = "sub",
        /// `a * b`; on bools, and.
        Mul = "mul",
        /// `a / b`, always as floats.
        Div = "div",
        /// Python's `a // b`.
        FloorDiv = "floor_div",
        /// The quotient rounded toward zero.
        TruncDiv = "trunc_div",
        /// Python's `a % b`, with the sign of `b`.
        Remainder = "remainder",
        /// Rust's `a % b`, with the sign of `a`.
        Fmod = "fmod",
        /// `a` to the power `b`.
        Pow = "pow",
        /// The angle of the point `(b, a)`.
        Atan2 = "atan2",
        /// `log(exp(a) + exp(b))`
        LogAddExp = "logaddexp",
        /// The larger; keeps a NaN.
        Maximum = "maximum",
        /// The smaller; keeps a NaN.
        Minimum = "minimum",
        /// The larger; drops a NaN.
        Fmax = "fmax",
        /// The smaller; drops a NaN.
        Fmin = "fmin",
        /// `(a - b) * (a - b)`
        SquaredDifference = "squared_difference",
        /// The size of `a` with the sign of `b`.
        CopySign = "copysign",
        /// `sqrt(a * a + b * b)`, with no early overflow.
        Hypot = "hypot",
        /// The next float after `a` toward `b`.
        NextAfter = "nextafter",
        /// `a == b`
        Eq = "eq",
        /// `a != b`
        Ne = "ne",
        /// `a < b`
        Lt = "lt",
        /// `a <= b`
        Le = "le",
        /// `a > b`
        Gt = "gt",
        /// `a >= b`
        Ge = "ge",
        /// Whether both are non-zero.
        LogicalAnd = "logical_and",
        /// Whether either is non-zero.
        LogicalOr = "logical_or",
        /// Whether just one is non-zero.
        LogicalXor = "logical_xor",
        /// `a & b`
        BitwiseAnd = "bitwise_and",
        /// `a | b`
        BitwiseOr = "bitwise_or",
        /// `a ^ b`
        BitwiseXor = "bitwise_xor",
        /// `a << b`; a count that is negative or past the width gives 0.
        Shl = "shl",
        /// `a >> b`; a count that is negative or past the width gives 0, or the sign.
        Shr = "shr",
    }
}

named_enum! {
    /// An element-wise operation on one operand, for choosing at run time. See [`Expr::unary`](crate::Expr::unary).
    pub enum UnaryOp: "unary operation" {
        /// `-a`
        Neg = "neg",
        /// The size of `a`.
        Abs = "abs",
        /// `maximum(a, 0)`
        Relu = "relu",
        /// The square root, correctly rounded.
        Sqrt = "sqrt",
        /// e to the power `a`.
        Exp = "exp",
        /// The natural logarithm.
        Log = "log",
        /// `1 / (1 + exp(-a))`
        Sigmoid = "sigmoid",
        /// The hyperbolic tangent.
        Tanh = "tanh",
        /// Rounds down.
        Floor = "floor",
        /// Rounds up.
        Ceil = "ceil",
        /// Rounds to nearest, ties to even.
        Round = "round",
        /// Whether `a` is NaN.
        IsNan = "is_nan",
        /// Whether `a` is zero.
        LogicalNot = "logical_not",
        /// `!a`; on bools, logical.
        BitwiseNot = "bitwise_not",
        /// The number of set bits, in the type of `a`.
        CountOnes = "count_ones",
    }
}

/// What one step of a kernel does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Op {
    Unary(UnaryOp),
    Binary(BinaryOp),
    Select,
    Cast,
}

/// How an operation's types follow from its operands' common type.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Rule {
    Same,
    /// Integers and bools become `f32` first.
    FloatValued,
    /// Gives `bool`.
    Test,
    /// Takes each operand as a `bool`.
    Logical,
}

/// A row of the table.
pub(crate) struct Traits {
    pub rule: Rule,
    lowest: Kind,
    highest: Kind,
    /// Roughly the instructions in its code, as an integer and as an `f32`.
    cost: (u32, u32),
}

impl Op {
    pub fn name(self) -> &'static str {
        match self {
            Self::Unary(op) => op.name(),
            Self::Binary(op) => op.name(),
            Self::Select => "select",
            Self::Cast => "cast",
        }
    }

    #[rustfmt::skip]
    pub fn traits(self) -> Traits {
        use {BinaryOp::*, Kind::*, Op::*, Rule::*, UnaryOp::*};
        let (rule, lowest, highest, cost) = match self {
            Binary(Add | Mul)                           => (Same,        Bool,    Complex, (2, 70)),
            Binary(Sub | SquaredDifference)             => (Same,        Integer, Complex, (2, 70)),
            Binary(Div)                                 => (FloatValued, Float,   Complex, (0, 110)),
            Binary(FloorDiv)                            => (Same,        Integer, Float,   (30, 350)),
            Binary(TruncDiv | Remainder | Fmod)         => (Same,        Integer, Float,   (30, 150)),
            Binary(Pow)                                 => (Same,        Integer, Complex, (60, 250)),
            Binary(Atan2 | LogAddExp | Hypot)           => (FloatValued, Float,   Float,   (0, 250)),
            Binary(Maximum | Minimum)                   => (Same,        Bool,    Complex, (2, 10)),
            Binary(Fmax | Fmin)                         => (Same,        Bool,    Float,   (2, 15)),
            Binary(CopySign)                            => (FloatValued, Float,   Float,   (0, 2)),
            Binary(NextAfter)                           => (Same,        Float,   Float,   (0, 15)),
            Binary(Eq | Ne | Lt | Le | Gt | Ge)         => (Test,        Bool,    Complex, (2, 10)),
            Binary(LogicalAnd | LogicalOr | LogicalXor) => (Logical,     Bool,    Bool,    (2, 0)),
            Binary(BitwiseAnd | BitwiseOr | BitwiseXor) => (Same,        Bool,    Integer, (2, 0)),
            Binary(Shl | Shr) | Unary(CountOnes)        => (Same,        Integer, Integer, (4, 0)),
            Unary(Neg | Abs | Relu)                     => (Same,        Integer, Float,   (2, 2)),
            Unary(Floor | Ceil | Round)                 => (Same,        Integer, Float,   (0, 25)),
            Unary(Sqrt | Exp | Log | Sigmoid | Tanh)    => (FloatValued, Float,   Float,   (0, 150)),
            Unary(IsNan)                                => (Test,        Bool,    Complex, (2, 10)),
            Unary(LogicalNot)                           => (Logical,     Bool,    Bool,    (2, 0)),
            Unary(BitwiseNot)                           => (Same,        Bool,    Integer, (2, 0)),
            Select | Cast                               => (Same,        Bool,    Complex, (1, 1)),
        };
        Traits { rule, lowest, highest, cost }
    }

    /// The type that operands are cast to, given their common type.
    pub fn operand_type(self, common: DType) -> Result<DType> {
        let traits = self.traits();
        let dtype = match traits.rule {
            Rule::Logical => DType::Bool,
            Rule::FloatValued if common.kind() < Kind::Float => DType::F32,
            _ => common,
        };
        if (traits.lowest..=traits.highest).contains(&dtype.kind()) {
            Ok(dtype)
        } else {
            Err(Error::Unsupported { op: self.name(), dtype })
        }
    }

    pub fn result_type(self, operand_type: DType) -> DType {
        if self.traits().rule == Rule::Test { DType::Bool } else { operand_type }
    }

    /// Whether an operation on `f16` or `bf16` works on their bits, so that a scalar must be rounded first.
    pub fn rounds_scalars(self) -> bool {
        use BinaryOp::{CopySign, NextAfter};
        self.traits().rule == Rule::Test || matches!(self, Self::Select | Self::Binary(CopySign | NextAfter))
    }

    /// Roughly the instructions in its code: a guide to both compile time and run time.
    pub fn cost(self, operand_type: DType) -> u32 {
        use BinaryOp::{Div, Mul, Pow};
        let (integer, float) = self.traits().cost;
        match operand_type {
            DType::F32 | DType::F16 | DType::BF16 => float,
            DType::F64 if float > 100 => float * 12,
            DType::F64 => float * 2,
            DType::C64 if matches!(self, Self::Binary(Mul | Div | Pow)) => float * float / 4 + float,
            DType::C64 => float * 2,
            DType::U64 | DType::I64 => integer * 5,
            _ => integer,
        }
    }
}

impl BinaryOp {
    /// The type of this operation's result for two tensors. It needs no device.
    ///
    /// # Errors
    /// If the types have no common one, or the operation is not defined for it.
    ///
    /// ```
    /// # use stridewise::{BinaryOp, DType};
    /// let op: BinaryOp = "div".parse()?;
    /// assert_eq!(op.result_type(DType::U8, DType::I32)?, DType::F32);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    pub fn result_type(self, left: DType, right: DType) -> Result<DType> {
        let op = Op::Binary(self);
        let common = if op.traits().rule == Rule::Logical { DType::Bool } else { left.promote(right)? };
        Ok(op.result_type(op.operand_type(common)?))
    }
}

impl UnaryOp {
    /// The type of this operation's result. It needs no device.
    ///
    /// # Errors
    /// If the operation is not defined for the type.
    pub fn result_type(self, operand: DType) -> Result<DType> {
        let op = Op::Unary(self);
        Ok(op.result_type(op.operand_type(operand)?))
    }
}
