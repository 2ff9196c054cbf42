//! Sending values to the places that indices name: the inverse of a `take`.
//!
//! The indices are sorted, so that equal ones are neighbours, and a scan then combines each run of them. Sums of
//! integers are the same in any order, so many of those need no sort.

use smallvec::{SmallVec, smallvec};

use super::node::Node;
use super::take::{self, Form, LinedUp};
use super::typing;
use crate::api::{Axes, Expr, Tensor};
#[cfg(doc)]
use crate::types::ErrorKind;
use crate::types::tuning::BINS_FROM;
use crate::types::{
    Combine, DType, Error, Kind, Op, Order, Result, ScanOp, ScanResults, Scanning, Shape, Sorting, layout,
};

/// Scatters. These write in place, and only queue work.
impl Tensor {
    /// Sends whole slices to the places along one axis that `indices` name, and [combines](Combine) them with what is
    /// there. It is the inverse of [`take`](Self::take), so `values` broadcasts to the shape that a `take` would give.
    /// The axis is a number or [`Axes::LAST`].
    ///
    /// An index outside the axis, such as -1, is skipped. The values are cast to this tensor's type. They and the
    /// indices may be expressions, and may read this tensor, of which they see the old elements. The work follows the
    /// number of values, however large this tensor is and however many indices are equal.
    ///
    /// It needs the working memory of a sort of the indices. A target that lies in several bindings has the values read
    /// once for each binding that the axis crosses, and adding `c64` copies the target.
    ///
    /// ```
    /// # use stridewise::{Combine, DType};
    /// # let gpu = stridewise::Gpu::new()?;
    /// let (histogram, pixels) = (gpu.zeros([4], DType::I32)?, gpu.tensor(&[3u8, 1, 3, 9], [2, 2])?);
    /// histogram.scatter(0, &pixels, 1, Combine::Add)?;
    /// assert_eq!(histogram.to_vec::<i32>()?, [0, 1, 0, 2]);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    ///
    /// # Errors
    /// Those of [`Expr::eval_into`], and these, which leave the tensor unchanged:
    ///
    /// - [`ErrorKind::View`] unless `axis` names exactly one axis that exists.
    /// - [`ErrorKind::Shape`] if the values do not broadcast to the shape of the `take`.
    /// - [`ErrorKind::DType`] if the indices are not integers, if the values are of a higher [`Kind`] than this tensor,
    ///   or for the `Max` or `Min` of `c64`.
    /// - [`ErrorKind::Size`] if there are more indices than a [`sort`](Self::sort) of `u32` allows, or than two thirds
    ///   of that if the axis has 2^30 elements or more. Adding 32- or 64-bit integers along the last axis needs no
    ///   sort, and has no such limit.
    #[track_caller]
    pub fn scatter(
        &self,
        axis: impl Into<Axes>,
        indices: impl Into<Expr>,
        values: impl Into<Expr>,
        combine: Combine,
    ) -> Result<()> {
        self.write_scattered("scatter", Expr::from(self).scatter(axis, indices, values, combine))
    }

    /// Sends single elements to the places along one axis that `indices` name, with an index of its own for each. It is
    /// the inverse of [`take_along_axis`](Self::take_along_axis), and otherwise as [`scatter`](Self::scatter).
    ///
    /// `indices` has this tensor's rank. It and `values` broadcast to this tensor's shape, but for `axis`, along which
    /// the indices set the length.
    ///
    /// ```
    /// # use stridewise::{Combine, DType};
    /// # let gpu = stridewise::Gpu::new()?;
    /// let (one_hot, labels) = (gpu.zeros([2, 3], DType::F32)?, gpu.tensor(&[2, 0], [2, 1])?);
    /// one_hot.scatter_along_axis(1, &labels, 1.0, Combine::Replace)?;
    /// assert_eq!(one_hot.to_vec::<f32>()?, [0.0, 0.0, 1.0, 1.0, 0.0, 0.0]);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`scatter`](Self::scatter), and [`ErrorKind::Shape`] if `indices` has another rank or does not broadcast.
    #[track_caller]
    pub fn scatter_along_axis(
        &self,
        axis: impl Into<Axes>,
        indices: impl Into<Expr>,
        values: impl Into<Expr>,
        combine: Combine,
    ) -> Result<()> {
        self.write_scattered("scatter_along_axis", Expr::from(self).scatter_along_axis(axis, indices, values, combine))
    }

    fn write_scattered(&self, op: &'static str, scattered: Expr) -> Result<()> {
        // With no values, it is still the tensor itself.
        if scattered.as_node()?.operation().is_none() {
            self.layout().check_writable()
        } else {
            scattered.write(op, self)
        }
    }
}

/// Scatters, as steps of an expression.
impl Expr {
    /// A copy of this expression after a [`Tensor::scatter`], with the same arguments and rules.
    ///
    /// Evaluating `Expr::from(&target).scatter(..)` [into](Self::eval_into) `target` is that very call, with no copy.
    /// So [`explain_into`](Self::explain_into) and [`compile_into`](Self::compile_into) serve for it.
    ///
    /// ```
    /// # use stridewise::{Combine, Expr};
    /// # let gpu = stridewise::Gpu::new()?;
    /// let (segments, x) = (gpu.tensor(&[1, 0, 1], [3])?, gpu.tensor(&[4.0f32, 5.0, 6.0], [3])?);
    /// let highest = Expr::from(f32::NEG_INFINITY).broadcast_to([2]).scatter(0, &segments, &x, Combine::Max);
    /// assert_eq!(highest.eval()?.to_vec::<f32>()?, [5.0, 6.0]);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`eval`](Self::eval) gives those of [`Tensor::scatter`].
    #[track_caller]
    pub fn scatter(
        self,
        axis: impl Into<Axes>,
        indices: impl Into<Self>,
        values: impl Into<Self>,
        combine: Combine,
    ) -> Self {
        Self::build(|| scatter(Form::Slices, [self, indices.into(), values.into()], axis.into(), combine))
    }

    /// A copy of this expression after a [`Tensor::scatter_along_axis`], as [`scatter`](Self::scatter) describes.
    ///
    /// ```
    /// # use stridewise::{Combine, Expr, Order};
    /// # let gpu = stridewise::Gpu::new()?;
    /// let x = gpu.tensor(&[3, 9, 5], [1, 3])?;
    /// let best = x.top_k(1, 2, Order::Descending).indices;
    /// let others = Expr::from(&x).scatter_along_axis(1, best, 0, Combine::Replace);
    /// assert_eq!(others.eval()?.to_vec::<i32>()?, [3, 0, 0]);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`eval`](Self::eval) gives those of [`Tensor::scatter_along_axis`].
    #[track_caller]
    pub fn scatter_along_axis(
        self,
        axis: impl Into<Axes>,
        indices: impl Into<Self>,
        values: impl Into<Self>,
        combine: Combine,
    ) -> Self {
        Self::build(|| scatter(Form::Elements, [self, indices.into(), values.into()], axis.into(), combine))
    }
}

/// Checks the operands, and gives the indices and the values the target's rank.
fn scatter(form: Form, [target, indices, values]: [Expr; 3], axis: Axes, combine: Combine) -> Result<Node> {
    let op = if matches!(form, Form::Slices) { "scatter" } else { "scatter_along_axis" };
    let (target, indices, values) = (target.node()?, indices.node()?, values.node()?);
    let (dtype, axis) = (target.dtype(), axis.resolve_one(op, target.shape())?);
    let LinedUp { shape: taken, .. } = form.line_up(op, target.shape(), axis, (indices.shape(), indices.dtype()))?;
    let (mut shape, mut index_shape) = (Shape::from_slice(target.shape()), Shape::from_slice(indices.shape()));
    if matches!(form, Form::Slices) {
        index_shape = smallvec![1; shape.len()];
        index_shape[axis] = indices.shape().iter().product();
    }
    shape[axis] = index_shape[axis];
    layout::check_broadcasts_to(op, &index_shape, &shape)?;
    layout::check_broadcasts_to(op, values.shape(), &taken)?;
    if values.dtype().kind() > dtype.kind() {
        return Err(Error::OutputType { result: values.dtype(), output: dtype });
    }
    let scan_op = match combine {
        Combine::Max | Combine::Min if dtype == DType::C64 => return Err(Error::unsupported(op, dtype)),
        Combine::Replace => ScanOp::Latest,
        Combine::Add if dtype != DType::Bool => ScanOp::Sum,
        Combine::Add | Combine::Max => ScanOp::Max,
        Combine::Min => ScanOp::Min,
    };
    let values = Expr::of(typing::cast(values.typed_as(dtype)?, dtype)?).broadcast_to(taken).reshape(&shape).node()?;
    if shape.contains(&0) || target.shape().contains(&0) {
        return Ok(target);
    }
    let indices = Expr::of(indices).reshape(index_shape);
    if dtype == DType::C64 && scan_op == ScanOp::Sum {
        return typing::by_parts(op, [target, values], |[target, values]| {
            lined_up(scan_op, target, axis, &indices, values)
        });
    }
    lined_up(scan_op, target, axis, &indices, values)
}

/// The scatter of values that have the target's shape but for `axis`, and to whose shape the indices broadcast.
fn lined_up(op: ScanOp, target: Node, axis: usize, indices: &Expr, mut values: Node) -> Result<Node> {
    let (dtype, length, shape) = (target.dtype(), target.shape()[axis], Shape::from_slice(values.shape()));
    // Each index outside the axis becomes its length. Unsigned, a negative one lies past that.
    let key_type = if length < 1 << 30 { DType::U32 } else { DType::U64 };
    let unsigned = if indices.dtype()?.size() == 8 { DType::U64 } else { key_type };
    let mut keys = indices.clone().cast(unsigned).minimum(length).cast(key_type).node()?;
    let adds_words = op == ScanOp::Sum && dtype.kind() == Kind::Integer && dtype.size() >= 4;
    let is_last = shape[axis + 1..].iter().all(|&extent| extent == 1);
    let has_bins = adds_words && is_last && shape[axis] >= BINS_FROM && key_type == DType::U32;
    if !has_bins && shape[axis] > 1 {
        let (count, bits) = (u32::try_from(shape[axis]).unwrap_or(u32::MAX), length.ilog2() as u8 + 1);
        let has_keys = key_type == DType::U32;
        let sorting = Sorting { axis: axis as u8, order: Order::Ascending, count, bits, has_keys };
        let entries =
            Expr::of(Node::instruction(Op::Sort(sorting), key_type, smallvec![keys.clone()], keys.shape().into()));
        let order = entries.clone().cast(DType::U32).node()?;
        let sorted = |source: Node| take::take_inside(Form::Elements, source, axis, order.clone());
        // Ascending, an unsigned word is its own key.
        (keys, values) =
            (if has_keys { (entries >> 32).cast(key_type).node() } else { sorted(keys) }?, sorted(values)?);
    }
    let results = if has_bins { ScanResults::Bins } else { ScanResults::Runs };
    let (result_shape, keys) = (Shape::from_slice(target.shape()), Expr::of(keys).broadcast_to(shape).node()?);
    let operands = SmallVec::from_iter([values, keys, target]);
    Ok(Node::instruction(Op::Scan(Scanning { op, axis: axis as u8, results }), dtype, operands, result_shape))
}
