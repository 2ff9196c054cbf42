//! Expressions: built without a device, and evaluated in as few kernels as the device allows.

mod eval;
pub(crate) mod evaluation;
mod formulas;
mod images;
mod join;
mod methods;
pub(crate) mod node;
mod operators;
mod pad;
mod random;
mod ranges;
mod reduce;
mod scan;
mod scatter;
mod sort;
mod take;
mod typing;
mod variable;
mod views;

use std::fmt;
use std::panic::Location;

use self::node::Node;
pub use self::sort::Sorted;
pub use self::variable::Variable;
use crate::api::Tensor;
#[cfg(doc)]
use crate::types::ErrorKind;
use crate::types::{BinaryOp, DType, Element, Error, Result, Scalar, UnaryOp};

/// A formula on tensors that has not run yet.
///
/// Operators and methods on a [`Tensor`] build one, and the same operators and methods on an `Expr` lengthen it.
/// [`eval`](Self::eval) runs it and gives a new tensor, and [`eval_into`](Self::eval_into) writes to an existing one.
/// The result has the bits that the operations would give one by one. But element-wise steps share a kernel, with each
/// other or with a reduction, so the values between them are not stored. [`explain`](Self::explain) shows the kernels.
///
/// Inputs are read when the expression is evaluated, not when it is built. Operations take it by value; clones are
/// cheap, and a part that is used twice is computed once.
///
/// `+=` and the other compound operators add a step, and [`Iterator::sum`] and [`product`](Iterator::product) build an
/// expression from many. None of them writes to a tensor.
///
/// ```
/// # let gpu = stridewise::Gpu::new()?;
/// let x = gpu.tensor(&[-1.0f32, 0.5, 3.0], [3])?;
/// let scaled = 2.0 * &x + 1.0;
/// let y = scaled.clone().gt(0).select(scaled, 0).eval()?;
/// assert_eq!(y.to_vec::<f32>()?, [0.0, 2.0, 7.0]);
/// # Ok::<(), stridewise::Error>(())
/// ```
///
/// # Operands
///
/// An operand may be a tensor, an expression, a reference to either, a Rust number or a [`Variable`]. On the left of an
/// operator, a number must be `i64`, `f64`, `bool` or [`Complex32`](crate::Complex32).
///
/// - Shapes broadcast by [NumPy's rule](crate::broadcast_shapes).
/// - The types of tensors [promote](DType::promote) as in PyTorch. A number takes the type of the tensor beside it, as
///   [`Scalar`] describes.
/// - Integers wrap, and floats follow IEEE 754, with subnormals, signed zeros and infinities. A computed NaN is always
///   the positive quiet one.
/// - `f16` and `bf16` compute in `f32`, and round after each operation.
///
/// Each operation states its own rule and accuracy, which apply once its operands are converted to their common type.
/// That conversion may round, as from a large `i32` to `f32`. An operation gives the same bits on every adapter, though
/// the last bits of an inexact one may change between releases.
///
/// # Errors in building
///
/// Building an expression cannot fail, so a formula needs no `?` at each step. The expression keeps its first error,
/// and gives it when it is evaluated, or when you ask for its [`shape`](Self::shape) or [`dtype`](Self::dtype). The
/// error [names the file and the line](Error::location) of the call that caused it. Each method lists the errors that
/// it can add. Any of them adds [`ErrorKind::Size`] if the size of its result in bytes overflows `isize`.
///
/// ```
/// # let gpu = stridewise::Gpu::new()?;
/// let (wrong, line) = (gpu.tensor(&[1, 2, 3], [3])? + gpu.tensor(&[1, 2], [2])?, line!());
/// let message = wrong.abs().eval().unwrap_err().to_string();
/// assert!(message.starts_with("add: shapes [3] and [2] do not broadcast together, at "));
/// assert!(message.ends_with(&format!(":{line}")));
/// # Ok::<(), stridewise::Error>(())
/// ```
#[derive(Clone)]
#[must_use = "an expression does nothing until it is evaluated"]
pub struct Expr(Result<Node, Box<Error>>);

impl Expr {
    /// Builds an operation on two operands that is chosen at run time. Each variant of [`BinaryOp`] states its rule,
    /// its types and its accuracy.
    ///
    /// ```
    /// # use stridewise::{BinaryOp, Expr};
    /// # let gpu = stridewise::Gpu::new()?;
    /// let x = gpu.tensor(&[7, -7], [2])?;
    /// let y = Expr::binary("floor_div".parse::<BinaryOp>()?, &x, 2).eval()?;
    /// assert_eq!(y.to_vec::<i32>()?, [3, -4]);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`eval`](Self::eval) gives:
    ///
    /// - [`ErrorKind::Shape`] if the shapes do not broadcast together.
    /// - [`ErrorKind::DType`] if the operands have no common type, or the operation is not defined for it.
    /// - [`ErrorKind::Scalar`] if an integer scalar does not fit that type, except in a comparison or a logical
    ///   operation.
    #[track_caller]
    pub fn binary(op: BinaryOp, left: impl Into<Self>, right: impl Into<Self>) -> Self {
        Self::build(|| typing::binary(op, left.into().node()?, right.into().node()?))
    }

    /// Builds an operation on one operand that is chosen at run time. Each variant of [`UnaryOp`] states its rule, its
    /// types and its accuracy.
    ///
    /// ```
    /// # use stridewise::{Expr, UnaryOp};
    /// # let gpu = stridewise::Gpu::new()?;
    /// let x = gpu.tensor(&[7, -7], [2])?;
    /// let y = Expr::unary("abs".parse::<UnaryOp>()?, &x).eval()?;
    /// assert_eq!(y.to_vec::<i32>()?, [7, 7]);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`eval`](Self::eval) gives [`ErrorKind::DType`] if the operation is not defined for the operand's type.
    #[track_caller]
    pub fn unary(op: UnaryOp, operand: impl Into<Self>) -> Self {
        Self::build(|| typing::unary(op, operand.into().node()?))
    }

    /// Makes a number with a type of its own. A plain number takes the type of the tensor beside it, but this one
    /// promotes as a tensor of rank 0 would. A float type rounds the value.
    ///
    /// ```
    /// # use stridewise::{DType, Expr};
    /// # let gpu = stridewise::Gpu::new()?;
    /// let x = gpu.tensor(&[200u8], [1])?;
    /// assert_eq!((&x + 100).eval()?.item::<u8>()?, 44);
    /// assert_eq!((&x + Expr::constant(100, DType::I32)).eval()?.item::<i32>()?, 300);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`eval`](Self::eval) gives [`ErrorKind::Scalar`] if the value is an integer outside the type's range, or is of a
    /// higher [`Kind`](crate::Kind) than the type, as 0.5 is for `i32`. The integers 0 and 1 serve as bools.
    #[track_caller]
    pub fn constant(value: impl Into<Scalar>, dtype: DType) -> Self {
        Self::build(|| Node::Scalar(value.into()).typed_as(dtype))
    }

    /// The type that the result will have. It runs nothing.
    ///
    /// ```
    /// # use stridewise::DType;
    /// # let gpu = stridewise::Gpu::new()?;
    /// let x = gpu.tensor(&[1u8, 2], [2])?;
    /// assert_eq!((&x / 2).dtype()?, DType::F32);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    ///
    /// # Errors
    /// The first [error in building](Self#errors-in-building) the expression.
    pub fn dtype(&self) -> Result<DType> {
        self.as_node().map(Node::dtype)
    }

    /// The shape that the result will have. It runs nothing.
    ///
    /// ```
    /// # let gpu = stridewise::Gpu::new()?;
    /// let (column, row) = (gpu.tensor(&[1, 2], [2, 1])?, gpu.tensor(&[1, 2, 3], [3])?);
    /// assert_eq!((column * row).shape()?, [2, 3]);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    ///
    /// # Errors
    /// The first [error in building](Self#errors-in-building) the expression.
    pub fn shape(&self) -> Result<&[usize]> {
        self.as_node().map(Node::shape)
    }

    /// A constant with an element's own bits, a NaN's too.
    pub(crate) fn exactly<T: Element>(value: T) -> Self {
        let mut bytes = [0; 8];
        bytes[..size_of::<T>()].copy_from_slice(bytemuck::bytes_of(&value));
        match T::DTYPE {
            dtype if dtype.is_signed_integer() => Self::constant(value, dtype),
            dtype => Self::of(Node::Constant { bits: u64::from_le_bytes(bytes), dtype }),
        }
    }

    #[track_caller]
    pub(crate) fn failed(error: Error) -> Self {
        Self::build(|| Err(error))
    }

    /// Every method that leads here is `#[track_caller]`, so that an error can name the user's own call.
    #[track_caller]
    fn build(node: impl FnOnce() -> Result<Node>) -> Self {
        Self(node::on_behalf_of(Some(Location::caller()), node).map_err(Box::new))
    }

    pub(crate) fn of(node: Node) -> Self {
        Self(Ok(node))
    }

    fn node(self) -> Result<Node> {
        self.0.map_err(|error| *error)
    }

    pub(crate) fn as_node(&self) -> Result<&Node> {
        self.0.as_ref().map_err(|error| (**error).clone())
    }
}

impl From<Tensor> for Expr {
    /// If nothing else holds the tensor's storage, a result of the same size takes it over.
    fn from(tensor: Tensor) -> Self {
        Self::of(Node::Tensor(tensor.0))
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
        Self::of(Node::Scalar(value.into()))
    }
}

impl fmt::Debug for Expr {
    /// The result's type and shape, or the error.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Ok(node) => write!(f, "Expr({} {:?})", node.dtype(), node.shape()),
            Err(error) => write!(f, "Expr(error: {error})"),
        }
    }
}
