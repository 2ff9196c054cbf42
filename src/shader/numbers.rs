//! Which functions of `wgsl/numbers` do an operation or a cast.

use std::fmt;

use super::accumulator::Accumulator;
use super::scan_accumulator::ScanAccumulator;
use crate::types::{BinaryOp, DType, Kind, Op, Sign, UnaryOp};

/// A WGSL function. It prints as its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Function {
    /// An operation on values of a type.
    Operation(Op, DType),
    /// A conversion from the first type to the second. That to `bf16` takes a value that is rounded already.
    Convert(DType, DType),
    /// Cuts a word down to a value of a narrow integer type or a bool, extended again.
    Wrap(DType),
    /// Turns any NaN into the positive quiet one.
    Canonical(DType),
    /// Marks an `f32` whose users take any NaN alike.
    AnyNan,
    /// Rounds an `f32` to a 16-bit float, and leaves it an `f32`.
    Nearest(DType),
    /// Bounds the exponent of a scalar that meets an `f16`.
    Moderate,
    /// A form of a function of `f32` that is right only for the operands that a guard lets through.
    Fast(UnaryOp),
    /// The GPU's own form of an operation on `f32`.
    Ieee(Op),
    /// Hides a value from the compiler.
    Seal,
    /// The GPU's own conversion of the low or the high `f16` of a word.
    Widen { is_high: bool },
    /// The load from the table of the kernel's operand with this number.
    Entry(usize),
    /// A function of a type, `<type>_<name>`, of which nothing more need be known.
    Typed(DType, &'static str),
    /// Any other such function.
    Named(&'static str),
}

impl fmt::Display for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Operation(op, dtype) => write!(f, "{dtype}_{}", op.name()),
            Self::Convert(DType::F32, DType::BF16) => f.write_str("bf16_from_rounded"),
            Self::Convert(from, to) => write!(f, "{to}_from_{from}"),
            Self::Wrap(dtype) => write!(f, "{dtype}_wrap"),
            Self::Canonical(dtype) => write!(f, "{dtype}_canonical"),
            Self::AnyNan => f.write_str("f32_any_nan"),
            Self::Nearest(dtype) => write!(f, "{dtype}_nearest"),
            Self::Moderate => f.write_str("f32_moderate"),
            Self::Fast(op) => write!(f, "f32_{op}_fast"),
            Self::Ieee(op) => write!(f, "ieee_{}", op.name()),
            Self::Seal => f.write_str("seal"),
            Self::Widen { is_high } => write!(f, "ieee_widen_{}", if is_high { "high" } else { "low" }),
            Self::Entry(operand) => write!(f, "entry{operand}"),
            Self::Typed(dtype, name) => write!(f, "{dtype}_{name}"),
            Self::Named(name) => f.write_str(name),
        }
    }
}

impl Function {
    /// Whether the result is the same whatever the bits of a NaN among the operands.
    pub fn takes_any_nan(self) -> bool {
        use DType::{F16, F32};
        match self {
            Self::Operation(op, F32) => !works_on_bits(op),
            Self::Convert(F32 | F16, to) => to == F16 || to.kind() < Kind::Float,
            Self::Canonical(_) | Self::AnyNan | Self::Nearest(F16) => true,
            _ => false,
        }
    }

    /// Whether the only NaN that it gives is the positive quiet `f32`.
    pub fn gives_canonical_nan(self) -> bool {
        match self {
            Self::Operation(op, DType::F32) => !works_on_bits(op),
            Self::Convert(from, DType::F32) => from.kind() == Kind::Integer,
            Self::Canonical(DType::F32) | Self::Nearest(_) => true,
            _ => false,
        }
    }
}

/// Whether an operation on floats reads or sets only the sign bit, and keeps the rest of a NaN.
fn works_on_bits(op: Op) -> bool {
    matches!(op, Op::Unary(UnaryOp::Neg | UnaryOp::Abs | UnaryOp::SignBit) | Op::Binary(BinaryOp::CopySign))
}

/// Whether 16-bit floats have a function of their own for an operation, and are not widened for it.
fn stays_narrow(op: Op) -> bool {
    matches!(op, Op::Unary(UnaryOp::Neg | UnaryOp::Abs) | Op::Binary(BinaryOp::CopySign | BinaryOp::NextAfter))
}

/// Whether an operation is one of the four of arithmetic.
pub fn is_arithmetic(op: Op) -> bool {
    matches!(op, Op::Binary(BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul | BinaryOp::Div))
}

/// Functions of one argument, applied in order.
pub type Chain = Vec<Function>;

pub fn wgsl_type(dtype: DType) -> &'static str {
    if dtype.size() == 8 { "vec2u" } else { "u32" }
}

pub fn apply(chain: &[Function], value: &str) -> String {
    chain.iter().fold(value.into(), |value, function| format!("{function}({value})"))
}

/// The type that a value is computed in: narrow integers and bools are held extended to 32 bits.
pub fn register(dtype: DType) -> DType {
    match dtype {
        DType::Bool | DType::U8 | DType::U16 => DType::U32,
        DType::I8 | DType::I16 => DType::I32,
        _ => dtype,
    }
}

/// Cuts a word down to a value of `dtype`, extended again.
pub fn wrap(dtype: DType) -> Chain {
    let name = if dtype.is_half() { DType::U16 } else { dtype };
    (dtype.size() < 4).then_some(Function::Wrap(name)).into_iter().collect()
}

/// The functions that do Rust's `as`. A NaN that changes type becomes the positive quiet one.
pub fn cast(from: DType, to: DType) -> Chain {
    let mut chain = convert(from, to);
    if from != to && from.kind() == Kind::Float && matches!(to, DType::F32 | DType::F64 | DType::C64) {
        chain.push(Function::Canonical(to));
    }
    chain
}

/// As [`cast`], but a widened NaN keeps its bits, as promotion needs for `copysign` and `select`.
pub fn convert(from: DType, to: DType) -> Chain {
    use DType::*;
    let through = |middle: DType| [convert(from, middle), convert(middle, to)].concat();
    let call = |from: DType, to: DType| vec![Function::Convert(from, to)];
    match (register(from), to) {
        _ if from == to => Chain::new(),
        // Only the test for zero matters, which is the same for both.
        (BF16, Bool) => vec![Function::Named("bool_from_f16")],
        (I32 | I64, Bool) => call(register(from).as_unsigned(), Bool),
        (source, Bool) | (source @ (F16 | BF16), F32) | (source @ F32, F16 | C64) => call(source, to),
        (F32, BF16) => vec![Function::Canonical(F32), Function::Nearest(BF16), Function::Convert(F32, BF16)],
        (U32 | I32, F32) if from.size() < 4 => call(if from == Bool { U8 } else { from }, F32),
        (F64, F16) => call(F64, F16),
        (F16 | BF16, _) | (_, F16 | BF16 | C64) => through(F32),
        (U64 | I64, U64 | I64) => Chain::new(),
        (source @ (U32 | I32), U64 | I64) => call(source, U64),
        (U64 | I64, _) if to.kind() == Kind::Integer => [call(U64, U32), wrap(to)].concat(),
        (U32 | I32, _) if to.kind() == Kind::Integer => wrap(to),
        (U32 | I32, F64) => through(I64),
        (F32, U64 | I64) => through(F64),
        (F64, _) if to.size() < 4 => vec![Function::Convert(F64, register(to)), Function::Typed(to, "saturate")],
        (source, _) => call(source, to),
    }
}

/// The function that chooses between two values of a type.
pub fn select(dtype: DType) -> Function {
    Function::Operation(Op::Select, if dtype.size() == 8 { DType::U64 } else { DType::U32 })
}

/// How to do one operation: convert each operand, call a function, convert its result.
pub struct Recipe {
    pub before: Vec<Chain>,
    /// The function to call. A cast has none, as it is only its conversion.
    pub function: Option<Function>,
    pub after: Chain,
}

/// The recipe for `op` on operands of any types, which are cast to `dtype`. Beside `f16` or `bf16`, an operand that is
/// `f32` already is a scalar that keeps its precision.
pub fn recipe(op: Op, dtype: DType, operands: &[DType]) -> Recipe {
    let only = |chain: Chain| Recipe { before: vec![chain], function: None, after: Chain::new() };
    let mut before: Vec<_> = operands.iter().map(|&own| convert(own, dtype)).collect();
    let (function, after) = match op {
        Op::Cast => return only(cast(operands[0], dtype)),
        Op::BitCast => return only(wrap(dtype)),
        Op::Reduce(reduction) => return only(Accumulator { op: reduction.op, dtype }.entering(operands[0])),
        Op::Scan(scanning) => return only(ScanAccumulator::new(scanning, dtype).entering()),
        Op::Random | Op::Uniform | Op::Normal => (Function::Operation(op, dtype), Chain::new()),
        Op::Select => {
            before[0] = convert(operands[0], DType::Bool);
            (select(dtype), Chain::new())
        }
        // The operation runs in `f32`, and rounds once.
        _ if dtype.is_half() && !stays_narrow(op) => {
            let can_moderate = dtype == DType::F16 && is_arithmetic(op) && operands != [DType::F32; 2];
            for (chain, &own) in before.iter_mut().zip(operands) {
                match own {
                    DType::F32 => *chain = Chain::from_iter(can_moderate.then_some(Function::Moderate)),
                    _ => chain.extend(convert(dtype, DType::F32)),
                }
            }
            (Function::Operation(op, DType::F32), convert(op.result_type(DType::F32), op.result_type(dtype)))
        }
        _ => {
            let ignores_sign = dtype.is_signed_integer() && op.traits().sign == Sign::Signless;
            let function =
                Function::Operation(op, if ignores_sign { register(dtype).as_unsigned() } else { register(dtype) });
            (function, if op.result_type(dtype).kind() == Kind::Integer { wrap(dtype) } else { Chain::new() })
        }
    };
    Recipe { before, function: Some(function), after }
}
