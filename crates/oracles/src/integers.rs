//! Operations on integers, in a type wide enough that only the final wrap matters.

use stridewise::{BinaryOp, DType, Element, UnaryOp};

use super::answer::{Answer, Oracle, Value};
use super::floats::float_valued;

fn unary(op: UnaryOp, a: i128, dtype: DType) -> Option<Answer> {
    use UnaryOp::*;
    let value = match op {
        Neg => -a,
        Abs => a.abs(),
        Relu => a.max(0),
        Floor | Ceil | Round | Trunc | Conj => a,
        Square => a.wrapping_mul(a),
        Sign => a.signum(),
        BitwiseNot => !a,
        CountOnes => (0..8 * dtype.size()).map(|bit| a >> bit & 1).sum(),
        IsNan | IsInf => return Some(Answer::exact(false)),
        IsFinite => return Some(Answer::exact(true)),
        SignBit => return Some(Answer::exact(a < 0)),
        LogicalNot => return Some(Answer::exact(a == 0)),
        _ => return float_valued(op, a as f32),
    };
    Some(Answer::Exact(Value::wrapped(value, dtype)))
}

fn binary(op: BinaryOp, a: i128, b: i128, dtype: DType) -> Option<Answer> {
    use BinaryOp::*;
    let bits = 8 * dtype.size() as i128;
    let floor = || a.checked_div(b).map_or(0, |quotient| quotient - i128::from(a % b != 0 && (a < 0) != (b < 0)));
    let count = if (0..bits).contains(&b) { b } else { bits };
    let power = || (0..64).rev().fold(1i128, |x, bit| x.wrapping_mul(x).wrapping_mul([1, a][(b >> bit & 1) as usize]));
    let value = match op {
        Add => a + b,
        Sub => a - b,
        Mul => a.wrapping_mul(b),
        FloorDiv => floor(),
        TruncDiv => a.checked_div(b).unwrap_or(0),
        Remainder => i128::from(b != 0) * (a - b * floor()),
        Fmod => a.checked_rem(b).unwrap_or(0),
        Pow => i128::from(b >= 0 || a.abs() == 1) * power(),
        Maximum | Fmax => a.max(b),
        Minimum | Fmin => a.min(b),
        SquaredDifference => (a - b).wrapping_mul(a - b),
        BitwiseAnd => a & b,
        BitwiseOr => a | b,
        BitwiseXor => a ^ b,
        Shl => a << count,
        Shr => a >> count,
        Eq => return Some(Answer::exact(a == b)),
        Ne => return Some(Answer::exact(a != b)),
        Lt => return Some(Answer::exact(a < b)),
        Le => return Some(Answer::exact(a <= b)),
        Gt => return Some(Answer::exact(a > b)),
        Ge => return Some(Answer::exact(a >= b)),
        LogicalAnd | LogicalOr | LogicalXor => return bool::binary(op, a != 0, b != 0),
        Div | Atan2 | LogAddExp | Hypot | CopySign => return f32::binary(op, a as f32, b as f32),
        _ => return None,
    };
    Some(Answer::Exact(Value::wrapped(value, dtype)))
}

macro_rules! integer_oracles {
    ($($type:ty),*) => {$(
        impl Oracle for $type {
            fn unary(op: UnaryOp, a: Self) -> Option<Answer> {
                unary(op, a.into(), Self::DTYPE)
            }

            fn binary(op: BinaryOp, a: Self, b: Self) -> Option<Answer> {
                binary(op, a.into(), b.into(), Self::DTYPE)
            }
        }
    )*};
}

integer_oracles!(u8, i8, u16, i16, u32, i32, u64, i64);
