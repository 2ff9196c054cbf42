//! The operations that have no Rust operator, as methods of both `Tensor` and `Expr`.

use super::typing;
use crate::api::{Expr, Tensor};
use crate::types::{BinaryOp, DType, Error, Result, UnaryOp};

macro_rules! methods {
    ($receiver:ty) => {
        methods!(@binary $receiver:
            floor_div FloorDiv, trunc_div TruncDiv, remainder Remainder, fmod Fmod, pow Pow, atan2 Atan2,
            logaddexp LogAddExp, maximum Maximum, minimum Minimum, fmax Fmax, fmin Fmin,
            squared_difference SquaredDifference, copysign CopySign, hypot Hypot, nextafter NextAfter,
            eq Eq, ne Ne, lt Lt, le Le, gt Gt, ge Ge,
            logical_and LogicalAnd, logical_or LogicalOr, logical_xor LogicalXor);
        methods!(@unary $receiver:
            abs Abs, relu Relu, sqrt Sqrt, exp Exp, log Log, sigmoid Sigmoid, tanh Tanh, floor Floor, ceil Ceil,
            round Round, is_nan IsNan, logical_not LogicalNot, count_ones CountOnes);

        /// Converts as Rust's `as` does: floats saturate and NaN becomes 0, integers wrap.
        pub fn cast(self: $receiver, dtype: DType) -> Expr {
            Expr::build(|| typing::cast(Expr::from(self).term()?, dtype))
        }

        /// `yes` where this is not zero, and `no` elsewhere.
        pub fn select(self: $receiver, yes: impl Into<Expr>, no: impl Into<Expr>) -> Expr {
            Expr::build(|| typing::select(Expr::from(self).term()?, yes.into().term()?, no.into().term()?))
        }

        /// `minimum(maximum(self, low), high)`
        pub fn clamp(self: $receiver, low: impl Into<Expr>, high: impl Into<Expr>) -> Expr {
            self.maximum(low).minimum(high)
        }

        /// `x * sigmoid(x)`
        pub fn silu(self: $receiver) -> Expr {
            let x = Expr::from(self);
            &x * x.clone().sigmoid()
        }

        /// Evaluates `floor_div` and `remainder` in one dispatch.
        ///
        /// # Errors
        /// As [`Expr::eval`].
        pub fn divmod(self: $receiver, divisor: impl Into<Expr>) -> Result<(Tensor, Tensor)> {
            let (x, divisor) = (Expr::from(self), divisor.into());
            let both = [x.clone().floor_div(divisor.clone()), x.remainder(divisor)];
            let [quotient, remainder] = Expr::eval_all(both)?.try_into().map_err(|_| Error::NoTensor)?;
            Ok((quotient, remainder))
        }
    };
    (@binary $receiver:ty: $($name:ident $op:ident),*) => {$(
        #[doc = concat!("See [`BinaryOp::", stringify!($op), "`].")]
        pub fn $name(self: $receiver, other: impl Into<Expr>) -> Expr {
            Expr::binary(BinaryOp::$op, self, other)
        }
    )*};
    (@unary $receiver:ty: $($name:ident $op:ident),*) => {$(
        #[doc = concat!("See [`UnaryOp::", stringify!($op), "`].")]
        pub fn $name(self: $receiver) -> Expr {
            Expr::unary(UnaryOp::$op, self)
        }
    )*};
}

/// Element-wise operations, which build an [`Expr`].
impl Tensor {
    methods!(&Self);
}

/// Element-wise operations.
impl Expr {
    methods!(Self);
}
