//! Operations on `bool`.

use stridewise::{BinaryOp, UnaryOp};

use super::answer::{Answer, Oracle};
use super::floats::float_valued;

impl Oracle for bool {
    fn unary(op: UnaryOp, a: Self) -> Option<Answer> {
        use UnaryOp::*;
        Some(Answer::exact(match op {
            LogicalNot | BitwiseNot => !a,
            Square => a,
            IsNan | IsInf => false,
            IsFinite => true,
            _ => return float_valued(op, a.into()),
        }))
    }

    fn binary(op: BinaryOp, a: Self, b: Self) -> Option<Answer> {
        use BinaryOp::*;
        Some(Answer::exact(match op {
            Add | Maximum | Fmax | LogicalOr | BitwiseOr => a | b,
            Mul | Minimum | Fmin | LogicalAnd | BitwiseAnd => a & b,
            Ne | LogicalXor | BitwiseXor => a != b,
            Eq => a == b,
            Lt => !a & b,
            Le => a <= b,
            Gt => a & !b,
            Ge => a >= b,
            Div | Atan2 | LogAddExp | Hypot | CopySign => return f32::binary(op, a.into(), b.into()),
            _ => return None,
        }))
    }
}
