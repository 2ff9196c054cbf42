//! Rust's operators on tensors and expressions. `/` is true division, and `%` is Rust's own.

use std::{iter, mem, ops};

use num_complex::Complex32;

use crate::api::{Expr, Tensor};
use crate::types::{BinaryOp, UnaryOp, operations};

/// The operator of one row, if it has one.
macro_rules! operator {
    (- $($row:tt)*) => {};
    ($operator:tt $enum:ident::$variant:ident) => {
        operator!($enum::$variant $operator for Tensor);
        operator!($enum::$variant $operator for &Tensor);
        operator!($enum::$variant $operator for Expr);
        operator!($enum::$variant $operator for &Expr);
    };
    (UnaryOp::$variant:ident [$trait:ident::$method:ident] for $operand:ty) => {
        impl ops::$trait for $operand {
            type Output = Expr;

            fn $method(self) -> Expr {
                Expr::unary(UnaryOp::$variant, self)
            }
        }
    };
    (BinaryOp::$variant:ident [$trait:ident::$method:ident] for $operand:ty) => {
        impl<Right: Into<Expr>> ops::$trait<Right> for $operand {
            type Output = Expr;

            fn $method(self, right: Right) -> Expr {
                Expr::binary(BinaryOp::$variant, self, right)
            }
        }
        // One left-hand type for each kind of literal: with more, `(1.0 - &x).eval()` would not infer.
        scalars_on_the_left!($variant [$trait::$method] $operand: bool, i64, f64, Complex32);
    };
}

macro_rules! scalars_on_the_left {
    ($variant:ident [$trait:ident::$method:ident] $right:ty: $($left:ty),*) => {$(
        impl ops::$trait<$right> for $left {
            type Output = Expr;

            fn $method(self, right: $right) -> Expr {
                Expr::binary(BinaryOp::$variant, self, right)
            }
        }
    )*};
}

macro_rules! operators {
    ($($enum:ident { $(#[$summary:meta] $variant:ident $name:ident $method:tt $operator:tt $traits:tt)* })*) => {
        $($(operator!($operator $enum::$variant);)*)*
    };
}

operations!(operators);

/// `a += b` makes `a` the expression `a + b`. It writes to no tensor; `Tensor::assign` does that.
macro_rules! assigning_operators {
    ($($trait:ident::$method:ident $variant:ident),*) => {$(
        impl<Right: Into<Expr>> ops::$trait<Right> for Expr {
            fn $method(&mut self, right: Right) {
                *self = Expr::binary(BinaryOp::$variant, mem::replace(self, false.into()), right);
            }
        }
    )*};
}

assigning_operators! {
    AddAssign::add_assign Add, SubAssign::sub_assign Sub, MulAssign::mul_assign Mul, DivAssign::div_assign Div,
    RemAssign::rem_assign Fmod, ShlAssign::shl_assign Shl, ShrAssign::shr_assign Shr,
    BitAndAssign::bitand_assign BitwiseAnd, BitOrAssign::bitor_assign BitwiseOr, BitXorAssign::bitxor_assign BitwiseXor
}

/// Adds the terms in order, from the first. With none, it is the scalar 0.
impl<T: Into<Self>> iter::Sum<T> for Expr {
    fn sum<I: Iterator<Item = T>>(terms: I) -> Self {
        terms.map(Into::into).reduce(ops::Add::add).unwrap_or_else(|| 0.into())
    }
}

/// Multiplies the factors in order, from the first. With none, it is the scalar 1.
impl<T: Into<Self>> iter::Product<T> for Expr {
    fn product<I: Iterator<Item = T>>(factors: I) -> Self {
        factors.map(Into::into).reduce(ops::Mul::mul).unwrap_or_else(|| 1.into())
    }
}
