//! What follows from the table of operations: their enums, the types that they take and give, and what they cost.

use std::ops::RangeInclusive;

#[cfg(doc)]
use crate::types::ErrorKind;
use crate::types::{
    DType, Error, Kind, Picking, Reduction, Result, Scanning, Sorting, describe, named_enum, operations,
};

macro_rules! enums {
    (BinaryOp $binary:tt UnaryOp $unary:tt) => {
        enums! {
            /// An element-wise operation on two operands, `a` and `b`, as a value that can be chosen at run time.
            ///
            /// [`Expr::binary`](crate::Expr::binary) applies one. Each is also an operator, or a method of `Tensor` and
            /// `Expr` with the same name, which has an example.
            ///
            /// ```
            /// # use stridewise::BinaryOp;
            /// assert_eq!("floor_div".parse::<BinaryOp>()?, BinaryOp::FloorDiv);
            /// assert_eq!(BinaryOp::LogAddExp.name(), "logaddexp");
            /// # Ok::<(), stridewise::Error>(())
            /// ```
            BinaryOp: "binary operation" $binary
        }
        enums! {
            /// An element-wise operation on one operand, `a`, as a value that can be chosen at run time.
            ///
            /// [`Expr::unary`](crate::Expr::unary) applies one. Each is also an operator, or a method of `Tensor` and
            /// `Expr` with the same name, which has an example.
            ///
            /// ```
            /// # use stridewise::UnaryOp;
            /// assert_eq!("is_nan".parse::<UnaryOp>()?, UnaryOp::IsNan);
            /// assert!(UnaryOp::ALL.contains(&UnaryOp::Gelu));
            /// # Ok::<(), stridewise::Error>(())
            /// ```
            UnaryOp: "unary operation" $unary
        }
    };
    ($(#[$about:meta])* $enum:ident: $what:literal {$(
        $(#[$summary:meta])* $variant:ident $name:ident $method:tt $operator:tt
        ($rule:ident, $lowest:ident..=$highest:ident, $integer_cost:literal, $f32_cost:literal, $sign:ident)
        $accuracy:tt $example:tt
    )*}) => {
        named_enum! {
            $(#[$about])*
            pub enum $enum: $what {$(
                $(#[$summary])*
                #[doc = describe!(guarantees $enum $name ($rule, $lowest..=$highest,) $accuracy)]
                $variant = stringify!($name),
            )*}
        }

        impl $enum {
            #[inline]
            fn traits(self) -> Traits {
                match self {$(
                    Self::$variant => Traits {
                        rule: Rule::$rule,
                        kinds: Kind::$lowest..=Kind::$highest,
                        integer_cost: $integer_cost,
                        f32_cost: $f32_cost,
                        sign: Sign::$sign,
                    },
                )*}
            }
        }
    };
}

operations!(enums);

/// What one step of a kernel does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Op {
    Unary(UnaryOp),
    Binary(BinaryOp),
    Select,
    Cast,
    /// The operand's bits, taken as the step's type.
    BitCast,
    /// The low bits of a count, taken as the step's type. The count is the element's offset in the first operand, which
    /// has no memory, plus the second. Any further operands move it, as they move a `Load`.
    Iota,
    /// The entry of a table, its first operand, that the bits of the second name.
    Lookup,
    /// An element of the first operand. The others are pairs of an index and a stride, which move its offset.
    Load,
    /// The element of the first operand that the second names; or the third, if there is none. In a kernel the first
    /// is that element already, and the length of the indexed axis follows.
    Take(Picking),
    /// The word of Philox's output that the first operand counts to, for the key that is the second.
    Random,
    /// A word's share of all words, cut to 24 bits; and the standard normal number that has that share below it.
    Uniform,
    Normal,
    /// A scan of the first operand. For a scatter the indices follow, and in a graph then the target. In a kernel it
    /// gives its operand as the accumulator takes it.
    Scan(Scanning),
    /// A reduction. In a kernel it gives its operand as the accumulator takes it, and later steps get its result.
    Reduce(Reduction),
    /// The `u32` indices that put its operand in order. It is never a step of a kernel.
    Sort(Sorting),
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

/// Whether signed integers need WGSL functions of their own.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Sign {
    /// Signed integers have `i32_<name>` and `i64_<name>`, unless the operation is rewritten as another.
    Signed,
    /// The unsigned function gives the same bits.
    Signless,
}

/// The end of a row of the table.
pub(crate) struct Traits {
    pub rule: Rule,
    kinds: RangeInclusive<Kind>,
    integer_cost: u32,
    f32_cost: u32,
    pub sign: Sign,
}

impl Op {
    pub fn name(self) -> &'static str {
        match self {
            Self::Unary(op) => op.name(),
            Self::Binary(op) => op.name(),
            Self::Select => "select",
            Self::Cast => "cast",
            Self::BitCast => "bitcast",
            Self::Iota => "iota",
            Self::Lookup => "lookup",
            Self::Load => "load",
            Self::Take(_) => "take",
            Self::Random => "random",
            Self::Uniform => "uniform",
            Self::Normal => "normal",
            Self::Scan(scanning) => scanning.name(),
            Self::Reduce(reduction) => reduction.op.name(),
            Self::Sort(_) => "sort",
        }
    }

    #[inline]
    pub fn traits(self) -> Traits {
        match self {
            Self::Unary(op) => op.traits(),
            Self::Binary(op) => op.traits(),
            _ => Traits {
                rule: Rule::Same,
                kinds: Kind::Bool..=Kind::Complex,
                integer_cost: 1,
                f32_cost: 1,
                sign: Sign::Signless,
            },
        }
    }

    /// The type that operands are cast to, given their common type.
    pub fn operand_type(self, common: DType) -> Result<DType> {
        let traits = self.traits();
        let dtype = match traits.rule {
            Rule::Logical => DType::Bool,
            Rule::FloatValued if common.kind() < Kind::Float => DType::F32,
            _ => common,
        };
        if traits.kinds.contains(&dtype.kind()) { Ok(dtype) } else { Err(Error::unsupported(self.name(), dtype)) }
    }

    pub fn result_type(self, operand_type: DType) -> DType {
        match (self, operand_type) {
            (Self::Unary(UnaryOp::Abs), DType::C64) => DType::F32,
            (Self::Reduce(reduction), _) => reduction.op.result_for(operand_type),
            (Self::Scan(scanning), _) => scanning.result_for(operand_type),
            (Self::Sort(sorting), _) if sorting.has_keys => DType::U64,
            (Self::Sort(_) | Self::Random, _) => DType::U32,
            (Self::Uniform | Self::Normal, _) => DType::F32,
            _ if self.traits().rule == Rule::Test => DType::Bool,
            _ => operand_type,
        }
    }

    /// Whether an operation on `f16` or `bf16` works on their bits, so that a scalar must be rounded first.
    pub fn rounds_scalars(self) -> bool {
        use BinaryOp::{CopySign, NextAfter};
        self.traits().rule == Rule::Test || matches!(self, Self::Select | Self::Binary(CopySign | NextAfter))
    }

    /// A bound on the iterations of the operation's loops for one element. None has as many as it has instructions.
    pub fn most_loops(self, operand_type: DType) -> u32 {
        use BinaryOp::{FloorDiv, Fmod, Remainder};
        let is_single = operand_type == DType::F32 || operand_type.is_half();
        // Apart from long division, these operations have only their turn in the loop of a kernel's slow path.
        let has_none = matches!(self, Self::Take(_) | Self::Load | Self::Uniform | Self::Normal | Self::Scan(_));
        if self == Self::Random {
            2
        } else if has_none || (is_single && !matches!(self, Self::Binary(Remainder | Fmod | FloorDiv))) {
            1
        } else {
            self.cost(operand_type)
        }
    }

    /// Roughly the instructions in the operation's code: an estimate of both compile time and run time.
    pub fn cost(self, operand_type: DType) -> u32 {
        use BinaryOp::{Div, Hypot, Mul, Pow};
        use UnaryOp::{Abs, Exp, Log, Sqrt};
        let Traits { integer_cost: integer, f32_cost: float, .. } = self.traits();
        match operand_type {
            _ if matches!(self, Self::Take(_) | Self::Load | Self::Uniform) => 5,
            // Four elements share one block of Philox.
            _ if self == Self::Random => 60,
            _ if self == Self::Normal => 100,
            DType::F32 | DType::F16 | DType::BF16 => float,
            // From division up, `f64` goes through long divisions and series of 128-bit products.
            DType::F64 if float > 100 => float * 12,
            DType::F64 => float * 2,
            // These complex operations go through `f64`, many times over.
            DType::C64 if matches!(self, Self::Binary(Mul | Div | Pow) | Self::Unary(Exp | Log | Sqrt)) => {
                float * float / 4 + float
            }
            DType::C64 if self == Self::Unary(Abs) => Self::Binary(Hypot).cost(DType::F32),
            DType::C64 => float * 2,
            DType::U64 | DType::I64 => integer * 5,
            _ => integer,
        }
    }
}

impl BinaryOp {
    /// The type that this operation gives for tensors of two types. It needs no device.
    ///
    /// ```
    /// # use stridewise::{BinaryOp, DType};
    /// let op: BinaryOp = "div".parse()?;
    /// assert_eq!(op.result_type(DType::U8, DType::I32)?, DType::F32);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`ErrorKind::DType`] if the types have no common one, or the operation is not defined for it.
    pub fn result_type(self, left: DType, right: DType) -> Result<DType> {
        let op = Op::Binary(self);
        let common = if op.traits().rule == Rule::Logical { DType::Bool } else { left.promote(right)? };
        Ok(op.result_type(op.operand_type(common)?))
    }
}

impl UnaryOp {
    /// The type that this operation gives for a tensor of some type. It needs no device.
    ///
    /// ```
    /// # use stridewise::{DType, UnaryOp};
    /// assert_eq!(UnaryOp::Sqrt.result_type(DType::I32)?, DType::F32);
    /// assert!(UnaryOp::CountOnes.result_type(DType::F32).is_err());
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`ErrorKind::DType`] if the operation is not defined for the type.
    pub fn result_type(self, operand: DType) -> Result<DType> {
        let op = Op::Unary(self);
        Ok(op.result_type(op.operand_type(operand)?))
    }
}
