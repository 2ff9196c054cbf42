//! The operations that have no Rust operator, as methods of both `Tensor` and `Expr`.

use super::typing;
use crate::api::{Expr, Tensor};
use crate::types::{BinaryOp, DType, Result, UnaryOp, operations};

/// The methods that are not one row of the table.
macro_rules! other_methods {
    ($receiver:ty) => {
        /// Converts as Rust's `as` does: floats saturate and NaN becomes 0, integers wrap.
        pub fn cast(self: $receiver, dtype: DType) -> Expr {
            Expr::build(|| typing::cast(Expr::from(self).term()?, dtype))
        }

        /// The same bits as another type of the same size. A byte that is not zero becomes `true`.
        pub fn bitcast(self: $receiver, dtype: DType) -> Expr {
            Expr::build(|| typing::bitcast(Expr::from(self).term()?, dtype))
        }

        /// `yes` where this is not zero, and `no` elsewhere.
        pub fn select(self: $receiver, yes: impl Into<Expr>, no: impl Into<Expr>) -> Expr {
            Expr::build(|| typing::select(Expr::from(self).term()?, yes.into().term()?, no.into().term()?))
        }

        /// `minimum(maximum(self, low), high)`. For integers, `low` may lie below the type's range and `high` above it.
        pub fn clamp(self: $receiver, low: impl Into<Expr>, high: impl Into<Expr>) -> Expr {
            Expr::build(|| typing::clamp(Expr::from(self).term()?, low.into().term()?, high.into().term()?))
        }

        /// Evaluates `floor_div` and `remainder` in one dispatch.
        ///
        /// # Errors
        /// As [`Expr::eval`].
        pub fn divmod(self: $receiver, divisor: impl Into<Expr>) -> Result<(Tensor, Tensor)> {
            let both =
                typing::divmod(Expr::from(self).term()?, divisor.into().term()?)?.map(|term| Expr::build(|| Ok(term)));
            Expr::eval_pair(both)
        }
    };
}

/// The method of one row, if it has one.
macro_rules! method {
    ($receiver:ty, - $($row:tt)*) => {};
    ($receiver:ty, method #[$summary:meta] BinaryOp::$variant:ident $name:ident) => {
        #[$summary]
        #[doc = concat!("\n\nThis is [`BinaryOp::", stringify!($variant), "`], with `self` as `a` and `other` as `b`.")]
        pub fn $name(self: $receiver, other: impl Into<Expr>) -> Expr {
            Expr::binary(BinaryOp::$variant, self, other)
        }
    };
    ($receiver:ty, method #[$summary:meta] UnaryOp::$variant:ident $name:ident) => {
        #[$summary]
        #[doc = concat!("\n\nThis is [`UnaryOp::", stringify!($variant), "`], with `self` as `a`.")]
        pub fn $name(self: $receiver) -> Expr {
            Expr::unary(UnaryOp::$variant, self)
        }
    };
}

macro_rules! methods {
    ($($enum:ident { $(#[$summary:meta] $variant:ident $name:ident $method:tt $operator:tt $traits:tt)* })*) => {
        /// Element-wise operations, which build an [`Expr`].
        impl Tensor {
            $($(method!(&Self, $method #[$summary] $enum::$variant $name);)*)*
            other_methods!(&Self);
        }

        /// Element-wise operations.
        impl Expr {
            $($(method!(Self, $method #[$summary] $enum::$variant $name);)*)*
            other_methods!(Self);
        }
    };
}

operations!(methods);

impl Expr {
    /// The real parts of a `c64` value, as `f32`. [`Tensor::real`] gives a view of a tensor's.
    pub fn real(self) -> Self {
        Self::build(|| typing::complex_part("real", self.term()?, 0))
    }

    /// The imaginary parts of a `c64` value, as `f32`. [`Tensor::imag`] gives a view of a tensor's.
    pub fn imag(self) -> Self {
        Self::build(|| typing::complex_part("imag", self.term()?, 1))
    }
}
