//! Running sums, products and extremes along an axis; and `prod`, which is the last of a running product.

use smallvec::smallvec;

use super::node::Node;
use super::typing;
use crate::api::{Axes, Expr, Tensor};
#[cfg(doc)]
use crate::types::ErrorKind;
use crate::types::{DType, Error, Op, ReduceOp, Result, ScanOp, ScanResults, Scanning, Shape, layout};

macro_rules! scans {
    ($receiver:ty) => {
        /// The running sum along one axis, which is a number or [`Axes::LAST`]. Each element has the type and the bits
        /// of the [`sum`](Self::sum) of the elements up to it. So for floats it is the true sum so far, rounded once,
        /// and no error builds up.
        ///
        /// ```
        /// # let gpu = stridewise::Gpu::new()?;
        /// let x = gpu.tensor(&[1e30f32, 1.0, -1e30, 2.0], [4])?;
        /// assert_eq!(x.cumsum(0).eval()?.to_vec::<f32>()?, [1e30, 1e30, 1.0, 3.0]);
        /// # Ok::<(), stridewise::Error>(())
        /// ```
        ///
        /// # Errors
        /// [`Expr::eval`] gives [`ErrorKind::View`] unless `axis` names exactly one axis that exists, and
        /// [`ErrorKind::Size`] if that is longer than 2^40.
        #[track_caller]
        pub fn cumsum(self: $receiver, axis: impl Into<Axes>) -> Expr {
            Expr::build(|| prefixes(ScanOp::Sum, Expr::from(self).node()?, axis.into()))
        }

        /// The running maximum along one axis. Each element has the type and the bits of the [`max`](Self::max) of the
        /// elements up to it, so a NaN stays to the end.
        ///
        /// ```
        /// # let gpu = stridewise::Gpu::new()?;
        /// let x = gpu.tensor(&[2, 1, 5, 3], [4])?;
        /// assert_eq!(x.cummax(0).eval()?.to_vec::<i32>()?, [2, 2, 5, 5]);
        /// # Ok::<(), stridewise::Error>(())
        /// ```
        ///
        /// # Errors
        /// As [`cumsum`](Self::cumsum), and [`ErrorKind::DType`] for `c64`.
        #[track_caller]
        pub fn cummax(self: $receiver, axis: impl Into<Axes>) -> Expr {
            Expr::build(|| prefixes(ScanOp::Max, Expr::from(self).node()?, axis.into()))
        }

        /// The running minimum along one axis. Each element has the type and the bits of the [`min`](Self::min) of the
        /// elements up to it, so a NaN stays to the end.
        ///
        /// ```
        /// # let gpu = stridewise::Gpu::new()?;
        /// let x = gpu.tensor(&[2, 3, 1, 5], [4])?;
        /// assert_eq!(x.cummin(0).eval()?.to_vec::<i32>()?, [2, 2, 1, 1]);
        /// # Ok::<(), stridewise::Error>(())
        /// ```
        ///
        /// # Errors
        /// As [`cummax`](Self::cummax).
        #[track_caller]
        pub fn cummin(self: $receiver, axis: impl Into<Axes>) -> Expr {
            Expr::build(|| prefixes(ScanOp::Min, Expr::from(self).node()?, axis.into()))
        }

        /// The running product along one axis. Each element has the type and the bits of the [`prod`](Self::prod) of
        /// the elements up to it.
        ///
        /// ```
        /// # let gpu = stridewise::Gpu::new()?;
        /// let x = gpu.tensor(&[2f32.powi(100), 2f32.powi(100), 2f32.powi(-120)], [3])?;
        /// assert_eq!(x.cumprod(0).eval()?.to_vec::<f32>()?, [2f32.powi(100), f32::INFINITY, 2f32.powi(80)]);
        /// # Ok::<(), stridewise::Error>(())
        /// ```
        ///
        /// # Errors
        /// As [`cummax`](Self::cummax).
        #[track_caller]
        pub fn cumprod(self: $receiver, axis: impl Into<Axes>) -> Expr {
            Expr::build(|| prefixes(ScanOp::Product, Expr::from(self).node()?, axis.into()))
        }

        /// The product of the elements along some [`Axes`]. No factors give 1. A NaN, or a zero with an infinity, gives
        /// NaN.
        ///
        /// **Types:** Real floats keep their type. Bools and signed integers give `i64`, and unsigned ones `u64`.
        ///
        /// **Accuracy:** Exact for integers, which wrap. Floats are multiplied with 64 bits, in an order that depends
        /// only on their row-major positions, and rounded at the end. So only the result can overflow or underflow. For
        /// `n` factors it is within half a unit in the last place, and a relative error of `n * 2^-63`.
        ///
        /// ```
        /// # let gpu = stridewise::Gpu::new()?;
        /// let x = gpu.tensor(&[2, 3, 4, 5], [2, 2])?;
        /// assert_eq!(x.prod(1).eval()?.to_vec::<i64>()?, [6, 20]);
        /// # Ok::<(), stridewise::Error>(())
        /// ```
        ///
        /// # Errors
        /// As [`sum`](Self::sum). [`Expr::eval`] also gives [`ErrorKind::DType`] for `c64`.
        #[track_caller]
        pub fn prod(self: $receiver, axes: impl Into<Axes>) -> Expr {
            Expr::build(|| prod(Expr::from(self).node()?, axes.into()))
        }
    };
}

/// Scans. Each builds an [`Expr`], and runs nothing until that is evaluated.
impl Tensor {
    scans!(&Self);
}

/// Scans. The steps that lead to one run in its kernels, so what it scans is not stored.
///
/// A long axis is read twice, so those steps run twice too, and the result is stored before later steps use it. Working
/// memory is about 1 byte for each element, or 2 for `f64`. A float sum is much slower where terms are under about
/// 2^-49 of the sum so far.
impl Expr {
    scans!(Self);
}

fn prefixes(op: ScanOp, terms: Node, axis: Axes) -> Result<Node> {
    let mut scanning = Scanning { op, axis: 0, results: ScanResults::Prefixes };
    scanning.axis = axis.resolve_one(scanning.name(), terms.shape())? as u8;
    if op == ScanOp::Sum && terms.dtype() == DType::C64 {
        return typing::by_parts("cumsum", [terms], |[part]| scan(scanning, part));
    }
    scan(scanning, terms)
}

fn scan(scanning: Scanning, terms: Node) -> Result<Node> {
    let (dtype, mut shape) = (terms.dtype(), Shape::from_slice(terms.shape()));
    if dtype == DType::C64 {
        return Err(Error::unsupported(scanning.name(), dtype));
    }
    if scanning.results == ScanResults::Last {
        shape[usize::from(scanning.axis)] = 1;
    }
    layout::check_size(&shape, scanning.result_for(dtype))?;
    Ok(Node::instruction(Op::Scan(scanning), dtype, smallvec![terms], shape))
}

/// The reduced axes become one last axis.
fn prod(factors: Node, axes: Axes) -> Result<Node> {
    let shape = Shape::from_slice(factors.shape());
    let reduction = axes.resolve("prod", ReduceOp::Sum, &shape)?;
    let (reduced, kept): (Shape, Shape) = (0..shape.len()).partition(|&axis| reduction.axes.has(axis));
    let mut lines: Shape = kept.iter().map(|&axis| shape[axis]).filter(|&extent| extent != 1).collect();
    let axis = lines.len() as u8;
    lines.push(reduced.iter().map(|&axis| shape[axis]).product());
    let factors = Expr::of(factors).permute([kept, reduced].concat()).reshape(lines).node()?;
    let last = scan(Scanning { op: ScanOp::Product, axis, results: ScanResults::Last }, factors)?;
    Expr::of(last).reshape(reduction.result_shape(&shape)).node()
}
