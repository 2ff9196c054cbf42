//! The operations that have no Rust operator, as methods of both `Tensor` and `Expr`.

use super::typing;
use crate::api::{Expr, Tensor};
#[cfg(doc)]
use crate::types::ErrorKind;
use crate::types::{BinaryOp, DType, Result, UnaryOp, describe, operations};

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

/// The method of one row, if it has one. Both receivers show its example, which is tested where `$shown` is `all()`.
macro_rules! method {
    ($receiver:ty, $shown:meta, - $($row:tt)*) => {};
    (
        $receiver:ty, $shown:meta, method $(#[$summary:meta])* $enum:ident::$variant:ident $name:ident
        $traits:tt $accuracy:tt $example:tt
    ) => {
        signature! {
            $(#[$summary])*
            #[doc = describe!(operands $enum::$variant)]
            #[doc = describe!(promises $enum $name $traits $accuracy)]
            #[cfg_attr($shown, doc = describe!(example $enum $name $example))]
            #[doc = describe!(errors $enum $traits)]
            $enum::$variant $name($receiver)
        }
    };
}

macro_rules! signature {
    ($(#[$doc:meta])* BinaryOp::$variant:ident $name:ident($receiver:ty)) => {
        $(#[$doc])*
        pub fn $name(self: $receiver, other: impl Into<Expr>) -> Expr {
            Expr::binary(BinaryOp::$variant, self, other)
        }
    };
    ($(#[$doc:meta])* UnaryOp::$variant:ident $name:ident($receiver:ty)) => {
        $(#[$doc])*
        pub fn $name(self: $receiver) -> Expr {
            Expr::unary(UnaryOp::$variant, self)
        }
    };
}

macro_rules! methods {
    ($($enum:ident {$(
        $(#[$summary:meta])* $variant:ident $name:ident $method:tt $operator:tt $traits:tt $accuracy:tt $example:tt
    )*})*) => {
        /// Element-wise operations. Each builds an [`Expr`], and runs nothing until that is evaluated.
        impl Tensor {
            $($(method!(&Self, all(), $method $(#[$summary])* $enum::$variant $name $traits $accuracy $example);)*)*
            other_methods!(&Self);
        }

        /// Element-wise operations. Each adds a step to the expression, as the same method of a [`Tensor`] starts one.
        impl Expr {
            $($(method! {
                Self, not(doctest), $method $(#[$summary])* $enum::$variant $name $traits $accuracy $example
            })*)*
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
