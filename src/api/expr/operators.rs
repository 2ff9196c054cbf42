//! Rust's operators on tensors and expressions. `/` is true division, and `%` is Rust's own.

use std::{iter, mem, ops};

use num_complex::Complex32;

use crate::api::{Expr, Tensor, Variable};
use crate::types::{BinaryOp, UnaryOp, describe, operations};
#[cfg(doc)]
use crate::types::{DType, ErrorKind};

/// The operator of one row, if it has one. This names the traits that stand for each symbol.
macro_rules! operator {
    (- $($row:tt)*) => {};
    ([+] $($row:tt)*) => { documented!([+] [Add::add AddAssign::add_assign] $($row)*); };
    ([-] BinaryOp $($row:tt)*) => { documented!([-] [Sub::sub SubAssign::sub_assign] BinaryOp $($row)*); };
    ([*] $($row:tt)*) => { documented!([*] [Mul::mul MulAssign::mul_assign] $($row)*); };
    ([/] $($row:tt)*) => { documented!([/] [Div::div DivAssign::div_assign] $($row)*); };
    ([%] $($row:tt)*) => { documented!([%] [Rem::rem RemAssign::rem_assign] $($row)*); };
    ([&] $($row:tt)*) => { documented!([&] [BitAnd::bitand BitAndAssign::bitand_assign] $($row)*); };
    ([|] $($row:tt)*) => { documented!([|] [BitOr::bitor BitOrAssign::bitor_assign] $($row)*); };
    ([^] $($row:tt)*) => { documented!([^] [BitXor::bitxor BitXorAssign::bitxor_assign] $($row)*); };
    ([<<] $($row:tt)*) => { documented!([<<] [Shl::shl ShlAssign::shl_assign] $($row)*); };
    ([>>] $($row:tt)*) => { documented!([>>] [Shr::shr ShrAssign::shr_assign] $($row)*); };
    ([-] UnaryOp $($row:tt)*) => { documented!([-] [Neg::neg] UnaryOp $($row)*); };
    ([!] $($row:tt)*) => { documented!([!] [Not::not] $($row)*); };
}

/// Gives every form of an operator the row's documentation. Only the form that the example uses has the example.
macro_rules! documented {
    (
        $symbol:tt $names:tt $enum:ident::$variant:ident $name:ident $traits:tt $accuracy:tt $example:tt
        $(#[$summary:meta])*
    ) => {
        forms! {
            $enum::$variant $names
            { $(#[$summary])* #[doc = describe!(guarantees $enum $name $traits $accuracy)] }
            { #[doc = describe!(example $enum $symbol $example)] }
            { #[doc = describe!(errors $enum $traits)] }
        }
    };
}

macro_rules! forms {
    (
        $enum:ident::$variant:ident [$trait:ident::$method:ident $($assign_trait:ident::$assign:ident)?]
        { $($rule:tt)* } { $($example:tt)* } { $($errors:tt)* }
    ) => {
        form!($enum::$variant [$trait::$method] for Tensor, $($rule)* $($errors)*);
        form!($enum::$variant [$trait::$method] for &Tensor, $($rule)* $($example)* $($errors)*);
        form!($enum::$variant [$trait::$method] for Expr, $($rule)* $($errors)*);
        form!($enum::$variant [$trait::$method] for &Expr, $($rule)* $($errors)*);
        form!($enum::$variant [$trait::$method] for &Variable, $($rule)* $($errors)*);
        // One left-hand type for each kind of literal: with more, `(1.0 - &x).eval()` would not infer.
        scalars_on_the_left!($enum::$variant [$trait::$method] [bool, i64, f64, Complex32] { $($rule)* $($errors)* });
        assigning_form!($variant [$($assign_trait::$assign)?] $($rule)* $($errors)*);
    };
}

macro_rules! form {
    (UnaryOp::$variant:ident [$trait:ident::$method:ident] for $operand:ty, $($doc:tt)*) => {
        impl ops::$trait for $operand {
            type Output = Expr;

            $($doc)*
            #[track_caller]
            fn $method(self) -> Expr {
                Expr::unary(UnaryOp::$variant, self)
            }
        }
    };
    (BinaryOp::$variant:ident [$trait:ident::$method:ident] for $operand:ty, $($doc:tt)*) => {
        impl<Right: Into<Expr>> ops::$trait<Right> for $operand {
            type Output = Expr;

            $($doc)*
            #[track_caller]
            fn $method(self, right: Right) -> Expr {
                Expr::binary(BinaryOp::$variant, self, right)
            }
        }
    };
}

macro_rules! scalars_on_the_left {
    (UnaryOp $($rest:tt)*) => {};
    (BinaryOp::$variant:ident $names:tt [$($left:ty),*] $doc:tt) => {$(
        scalars_on_the_left!($variant $names $left, Tensor, $doc);
        scalars_on_the_left!($variant $names $left, &Tensor, $doc);
        scalars_on_the_left!($variant $names $left, Expr, $doc);
        scalars_on_the_left!($variant $names $left, &Expr, $doc);
        scalars_on_the_left!($variant $names $left, &Variable, $doc);
    )*};
    ($variant:ident [$trait:ident::$method:ident] $left:ty, $right:ty, { $($doc:tt)* }) => {
        impl ops::$trait<$right> for $left {
            type Output = Expr;

            $($doc)*
            #[track_caller]
            fn $method(self, right: $right) -> Expr {
                Expr::binary(BinaryOp::$variant, self, right)
            }
        }
    };
}

macro_rules! assigning_form {
    ($variant:ident [] $($doc:tt)*) => {};
    ($variant:ident [$trait:ident::$method:ident] $($doc:tt)*) => {
        /// Adds a step to the expression on the left. It writes to no tensor; [`Tensor::assign`] does that.
        impl<Right: Into<Expr>> ops::$trait<Right> for Expr {
            $($doc)*
            #[track_caller]
            fn $method(&mut self, right: Right) {
                *self = Expr::binary(BinaryOp::$variant, mem::replace(self, false.into()), right);
            }
        }
    };
}

macro_rules! operators {
    ($($enum:ident {$(
        $(#[$summary:meta])* $variant:ident $name:ident $method:tt $operator:tt $traits:tt $accuracy:tt $example:tt
    )*})*) => {
        $($(operator!($operator $enum::$variant $name $traits $accuracy $example $(#[$summary])*);)*)*
    };
}

operations!(operators);

/// Adds the terms element by element, in order from the first, with the rule and accuracy of [`BinaryOp::Add`] at each
/// step. With no terms, it is the scalar 0.
///
/// ```
/// # use stridewise::Expr;
/// # let gpu = stridewise::Gpu::new()?;
/// let terms = [gpu.tensor(&[1, 2], [2])?, gpu.tensor(&[10, 20], [2])?];
/// assert_eq!(terms.iter().sum::<Expr>().eval()?.to_vec::<i32>()?, [11, 22]);
/// # Ok::<(), stridewise::Error>(())
/// ```
impl<T: Into<Self>> iter::Sum<T> for Expr {
    fn sum<I: Iterator<Item = T>>(terms: I) -> Self {
        terms.map(Into::into).reduce(|sum, term| sum + term).unwrap_or_else(|| 0.into())
    }
}

/// Multiplies the factors element by element, in order from the first, with the rule and accuracy of [`BinaryOp::Mul`]
/// at each step. With no factors, it is the scalar 1.
///
/// ```
/// # use stridewise::Expr;
/// # let gpu = stridewise::Gpu::new()?;
/// let factors = [gpu.tensor(&[1, 2], [2])?, gpu.tensor(&[10, 20], [2])?];
/// assert_eq!(factors.iter().product::<Expr>().eval()?.to_vec::<i32>()?, [10, 40]);
/// # Ok::<(), stridewise::Error>(())
/// ```
impl<T: Into<Self>> iter::Product<T> for Expr {
    fn product<I: Iterator<Item = T>>(factors: I) -> Self {
        factors.map(Into::into).reduce(|product, factor| product * factor).unwrap_or_else(|| 1.into())
    }
}
