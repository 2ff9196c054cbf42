//! Rust's operators on tensors and expressions. `/` is true division, and `%` is Rust's own.

use std::ops;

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
