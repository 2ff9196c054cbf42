//! Expressions: built without a device, and evaluated in as few kernels as the device allows.

mod eval;
mod join;
mod methods;
mod operators;
mod ranges;
mod reduce;
mod sort;
mod take;
mod typing;

use std::fmt;

pub use self::sort::Sorted;
use crate::api::Tensor;
use crate::kernels::fusion::Term;
use crate::types::{BinaryOp, DType, Element, Error, Result, Scalar, UnaryOp};

/// Work that has not run yet. Operators and methods on tensors build one; [`eval`](Self::eval) runs it with the bits
/// that its operations would give one by one. Element-wise steps share a kernel, with each other or with a reduction.
///
/// Building cannot fail: an expression keeps its first error, and gives it when evaluated. Inputs are read then, not
/// before. Clones are cheap, and a part that is used twice is computed once.
///
/// ```
/// # let gpu = stridewise::Gpu::new()?;
/// let x = gpu.tensor(&[-1.0f32, 0.5, 3.0], [3])?;
/// let scaled = 2.0 * &x + 1.0;
/// let y = scaled.clone().gt(0).select(scaled, 0).eval()?;
/// assert_eq!(y.to_vec::<f32>()?, [0.0, 2.0, 7.0]);
/// # Ok::<(), stridewise::Error>(())
/// ```
#[derive(Clone)]
#[must_use = "an expression does nothing until it is evaluated"]
pub struct Expr(Result<Term, Box<Error>>);

impl Expr {
    /// A binary operation chosen at run time.
    ///
    /// ```
    /// # use stridewise::{BinaryOp, Expr};
    /// # let gpu = stridewise::Gpu::new()?;
    /// let x = gpu.tensor(&[7, -7], [2])?;
    /// let y = Expr::binary("floor_div".parse::<BinaryOp>()?, &x, 2).eval()?;
    /// assert_eq!(y.to_vec::<i32>()?, [3, -4]);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    pub fn binary(op: BinaryOp, left: impl Into<Self>, right: impl Into<Self>) -> Self {
        Self::build(|| typing::binary(op, left.into().term()?, right.into().term()?))
    }

    /// A unary operation chosen at run time.
    pub fn unary(op: UnaryOp, operand: impl Into<Self>) -> Self {
        Self::build(|| typing::unary(op, operand.into().term()?))
    }

    /// A number with a type of its own, which promotes as a tensor of rank 0 would. It is an error if the value is of
    /// a higher kind than the type, or an integer out of its range; 0 and 1 serve as bools.
    pub fn constant(value: impl Into<Scalar>, dtype: DType) -> Self {
        Self::build(|| Term::Scalar(value.into()).typed_as(dtype))
    }

    /// The type of the result. It needs no device.
    ///
    /// # Errors
    /// The first error made in building the expression.
    pub fn dtype(&self) -> Result<DType> {
        self.as_term().map(Term::dtype)
    }

    /// The shape of the result. It needs no device.
    ///
    /// # Errors
    /// The first error made in building the expression.
    pub fn shape(&self) -> Result<&[usize]> {
        self.as_term().map(Term::shape)
    }

    /// A constant with an element's own bits, a NaN's too.
    pub(crate) fn exactly<T: Element>(value: T) -> Self {
        let mut bytes = [0; 8];
        bytes[..size_of::<T>()].copy_from_slice(bytemuck::bytes_of(&value));
        match T::DTYPE {
            dtype if dtype.is_signed_integer() => Self::constant(value, dtype),
            dtype => Self(Ok(Term::Constant { bits: u64::from_le_bytes(bytes), dtype })),
        }
    }

    pub(crate) fn failed(error: Error) -> Self {
        Self(Err(Box::new(error)))
    }

    fn build(term: impl FnOnce() -> Result<Term>) -> Self {
        Self(term().map_err(Box::new))
    }

    fn term(self) -> Result<Term> {
        self.0.map_err(|error| *error)
    }

    pub(crate) fn as_term(&self) -> Result<&Term> {
        self.0.as_ref().map_err(|error| (**error).clone())
    }
}

impl From<Tensor> for Expr {
    /// If nothing else holds the tensor's storage, a result of the same size takes it over.
    fn from(tensor: Tensor) -> Self {
        Self(Ok(Term::View(tensor.0)))
    }
}

impl From<&Tensor> for Expr {
    fn from(tensor: &Tensor) -> Self {
        tensor.clone().into()
    }
}

impl From<&Expr> for Expr {
    fn from(expr: &Self) -> Self {
        expr.clone()
    }
}

impl<T: Into<Scalar>> From<T> for Expr {
    fn from(value: T) -> Self {
        Self(Ok(Term::Scalar(value.into())))
    }
}

impl fmt::Debug for Expr {
    /// The result's type and shape, or the error.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Ok(term) => write!(f, "Expr({} {:?})", term.dtype(), term.shape()),
            Err(error) => write!(f, "Expr(error: {error})"),
        }
    }
}
