//! Rust's operators on tensors and expressions. `/` is true division, and `%` is Rust's own.

use std::ops;

use num_complex::Complex32;

use crate::api::{Expr, Tensor};
use crate::types::{BinaryOp, UnaryOp};

macro_rules! binary_operators {
    ($($trait:ident $method:ident $op:ident),*) => {$(
        binary_operators!(@any_right $trait $method $op: Tensor, &Tensor, Expr, &Expr);
        // One left-hand type for each kind of literal: with more, `(1.0 - &x).eval()` would not infer.
        binary_operators!(@scalar_left $trait $method $op: bool, i64, f64, Complex32);
    )*};
    (@any_right $trait:ident $method:ident $op:ident: $($left:ty),*) => {$(
        impl<Right: Into<Expr>> ops::$trait<Right> for $left {
            type Output = Expr;

            fn $method(self, right: Right) -> Expr {
                Expr::binary(BinaryOp::$op, self, right)
            }
        }
    )*};
    (@scalar_left $trait:ident $method:ident $op:ident: $($left:ty),*) => {$(
        binary_operators!(@pairs $trait $method $op $left: Tensor, &Tensor, Expr, &Expr);
    )*};
    (@pairs $trait:ident $method:ident $op:ident $left:ty: $($right:ty),*) => {$(
        impl ops::$trait<$right> for $left {
            type Output = Expr;

            fn $method(self, right: $right) -> Expr {
                Expr::binary(BinaryOp::$op, self, right)
            }
        }
    )*};
}

binary_operators!(
    Add add Add, Sub sub Sub, Mul mul Mul, Div div Div, Rem rem Fmod,
    BitAnd bitand BitwiseAnd, BitOr bitor BitwiseOr, BitXor bitxor BitwiseXor, Shl shl Shl, Shr shr Shr
);

macro_rules! unary_operator {
    ($trait:ident $method:ident $op:ident: $($operand:ty),*) => {$(
        impl ops::$trait for $operand {
            type Output = Expr;

            fn $method(self) -> Expr {
                Expr::unary(UnaryOp::$op, self)
            }
        }
    )*};
}

unary_operator!(Neg neg Neg: Tensor, &Tensor, Expr, &Expr);
unary_operator!(Not not BitwiseNot: Tensor, &Tensor, Expr, &Expr);
