//! Picking elements along an axis by indices: at once from a tensor, or as part of an expression.

use smallvec::smallvec;

use crate::api::expr::node::Node;
use crate::api::launcher::launcher_for;
use crate::api::{Expr, Tensor};
use crate::kernels::gather;
use crate::launch::Mode;
#[cfg(doc)]
use crate::types::ErrorKind;
use crate::types::{DType, Error, Kind, Layout, Op, Outside, Picking, Result, Scalar, Shape, layout};

/// Picking by index. These queue their work at once, and give a tensor.
impl Tensor {
    /// Picks whole slices along one axis by their indices, such as rows of a table. In the result, the axes of
    /// `indices` stand in the place of that axis.
    ///
    /// An index outside the axis, such as -1, gives what [`Outside`] has there. That may be a plain number to fill
    /// with; `Outside::Wrap` counts a negative index from the end, as NumPy does. The indices may have any integer
    /// type. The result has this tensor's type, and each element keeps its exact bits.
    ///
    /// Nothing is read back. It is one pass over the result, or one for each binding's worth of storage that the axis
    /// reaches across. [`Expr::take`] does the same inside an expression.
    ///
    /// ```
    /// # let gpu = stridewise::Gpu::new()?;
    /// let rows = gpu.tensor(&[1, 2, 3, 4], [2, 2])?;
    /// let picked = rows.take(0, &gpu.tensor(&[1i64, -1, 0], [3])?, 0)?;
    /// assert_eq!(picked.to_vec::<i32>()?, [3, 4, 0, 0, 1, 2]);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    ///
    /// # Errors
    /// - [`ErrorKind::View`] if the axis does not exist.
    /// - [`ErrorKind::DType`] if the indices are not integers.
    /// - [`ErrorKind::Scalar`] if a number to fill with does not fit the tensor's type, by the rule of
    ///   [`Expr::constant`].
    /// - [`ErrorKind::Shape`] if the result would have more than 16 axes, or an empty axis is to be wrapped, clamped or
    ///   reflected.
    /// - [`ErrorKind::Size`] if the result's size in bytes overflows `isize`.
    /// - One of the [common errors](crate::Error#common-errors) of work on a device.
    pub fn take(&self, axis: usize, indices: &Self, outside: impl Into<Outside>) -> Result<Self> {
        self.gather(Form::Slices, axis, indices, outside.into())
    }

    /// Picks single elements along one axis, with an index of its own for each position. This picks, for example, the
    /// labels of a batch of matches.
    ///
    /// `indices` has this tensor's rank, and the two broadcast along the other axes. The types, the exact bits, the
    /// cost and the use of `outside` are those of [`take`](Self::take).
    ///
    /// ```
    /// # let gpu = stridewise::Gpu::new()?;
    /// let x = gpu.tensor(&[10, 11, 12, 20, 21, 22], [2, 3])?;
    /// let one_of_each_row = gpu.tensor(&[2, 0], [2, 1])?;
    /// assert_eq!(x.take_along_axis(1, &one_of_each_row, 0)?.to_vec::<i32>()?, [12, 20]);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`take`](Self::take), and [`ErrorKind::Shape`] if `indices` has another rank, or the other axes do not
    /// broadcast together.
    pub fn take_along_axis(&self, axis: usize, indices: &Self, outside: impl Into<Outside>) -> Result<Self> {
        self.gather(Form::Elements, axis, indices, outside.into())
    }

    fn gather(&self, form: Form, axis: usize, indices: &Self, outside: Outside) -> Result<Self> {
        let Outside::Fill(fill) = outside else {
            let node = take(form, Node::Tensor(self.0.clone()), axis, Node::Tensor(indices.0.clone()), outside)?;
            return Expr::of(node).eval();
        };
        let LinedUp { picking, trailing_axes, shape } =
            form.line_up(form.name(), self.shape(), axis, (indices.shape(), indices.dtype()))?;
        let (indices, fill) =
            (indices.with_layout(indices.layout().with_trailing_axes(trailing_axes)), fill.bits(self.dtype())?);
        let mut launcher = launcher_for(form.name(), [&self.0, &indices.0], Mode::RUN)?;
        let result = launcher.allocate(&shape, self.dtype())?;
        gather::take(&mut launcher, (&self.0, picking), &indices.0, &result, fill).map(|()| Self(result))
    }
}

/// Picking by index, as a step of an expression.
impl Expr {
    /// Picks whole slices along one axis by their indices, exactly as [`Tensor::take`] does, but as a step of an
    /// expression. The indices may be computed, and neither they nor the picked elements are stored.
    ///
    /// If `self` is computed, only its picked elements are computed. If it reaches across several bindings, the `take`
    /// runs by itself between the other steps.
    ///
    /// A computed source is stored first after all if it has a reduction or a use other than `take`s, or if a large
    /// result picks each element more than four times.
    ///
    /// ```
    /// # use stridewise::Expr;
    /// # let gpu = stridewise::Gpu::new()?;
    /// let table = gpu.tensor(&[-1.0f32, -0.5, 0.5, 1.0], [4])?;
    /// let packed = gpu.tensor(&[0x30u8, 0x12], [2, 1])?;
    /// let codes = (&packed >> gpu.tensor(&[0u8, 4], [2])?) & 15;
    /// let weights = Expr::from(&table).take(0, codes, 0) * 8.0;
    /// assert_eq!(weights.explain()?.dispatches(), 1);
    /// assert_eq!(weights.eval()?.to_vec::<f32>()?, [-8.0, 8.0, 4.0, -4.0]);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`eval`](Self::eval) gives those of [`Tensor::take`].
    #[track_caller]
    pub fn take(self, axis: usize, indices: impl Into<Self>, outside: impl Into<Outside>) -> Self {
        Self::build(|| take(Form::Slices, self.node()?, axis, indices.into().node()?, outside.into()))
    }

    /// Picks single elements along one axis, exactly as [`Tensor::take_along_axis`] does, but as a step of an
    /// expression. It has the cost that [`take`](Self::take) describes.
    ///
    /// ```
    /// # use stridewise::{Axes, Expr};
    /// # let gpu = stridewise::Gpu::new()?;
    /// let scores = gpu.tensor(&[1, 9, 7, 3], [2, 2])?;
    /// let labels = gpu.tensor(&[10, 11, 20, 21], [2, 2])?;
    /// let of_best = Expr::from(&labels).take_along_axis(1, scores.argmax(Axes::kept(1)), -1);
    /// assert_eq!(of_best.eval()?.to_vec::<i32>()?, [11, 20]);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`eval`](Self::eval) gives those of [`Tensor::take_along_axis`].
    #[track_caller]
    pub fn take_along_axis(self, axis: usize, indices: impl Into<Self>, outside: impl Into<Outside>) -> Self {
        Self::build(|| take(Form::Elements, self.node()?, axis, indices.into().node()?, outside.into()))
    }
}

/// What an index names.
#[derive(Clone, Copy)]
pub(super) enum Form {
    Slices,
    Elements,
}

pub(super) struct LinedUp {
    picking: Picking,
    /// The axes of length 1 that the indices need at their end, to broadcast to the result.
    trailing_axes: usize,
    pub shape: Shape,
}

impl Form {
    fn name(self) -> &'static str {
        match self {
            Self::Slices => "take",
            Self::Elements => "take_along_axis",
        }
    }

    pub fn line_up(
        self,
        op: &'static str,
        source: &[usize],
        axis: usize,
        (indices, index_type): (&[usize], DType),
    ) -> Result<LinedUp> {
        layout::extent(op, source, axis)?;
        let (index_axes, trailing_axes) = match self {
            Self::Slices => (indices.len(), source.len() - axis - 1),
            Self::Elements if indices.len() == source.len() => (1, 0),
            Self::Elements => return Err(Error::shape(op, indices, format!("indices of rank {}", source.len()))),
        };
        if index_type.kind() != Kind::Integer {
            let advice = " as an index; cast the indices to an integer type";
            return Err(Error::unsupported_with(op, index_type, advice));
        }
        let picking = Picking { axis: axis as u8, index_axes: index_axes as u8, fills: true };
        let first = picking.first(&Layout::contiguous(source)).shape;
        let shape = layout::broadcast(op, &first, &lengthened(indices, trailing_axes))?;
        Ok(LinedUp { picking, trailing_axes, shape })
    }
}

pub(super) fn take(form: Form, source: Node, axis: usize, indices: Node, outside: Outside) -> Result<Node> {
    if let Outside::Fill(fill) = outside {
        return pick(form, source, axis, indices, Some(fill));
    }
    let LinedUp { shape, .. } = form.line_up(form.name(), source.shape(), axis, (indices.shape(), indices.dtype()))?;
    match source.shape()[axis] {
        _ if shape.contains(&0) => take_inside(form, source, axis, indices),
        0 => Err(Error::shape(form.name(), source.shape(), format!("elements along axis {axis}, for {outside:?}"))),
        length => take_inside(form, source, axis, within_axis(Expr::of(indices), length, outside)?.node()?),
    }
}

/// A `take` that spares the test of each index. One outside the axis gives an element that must go unused.
pub(super) fn take_inside(form: Form, source: Node, axis: usize, indices: Node) -> Result<Node> {
    pick(form, source, axis, indices, None)
}

fn pick(form: Form, source: Node, axis: usize, indices: Node, fill: Option<Scalar>) -> Result<Node> {
    let LinedUp { picking, trailing_axes, shape } =
        form.line_up(form.name(), source.shape(), axis, (indices.shape(), indices.dtype()))?;
    let (dtype, picking) = (source.dtype(), Picking { fills: fill.is_some(), ..picking });
    layout::check_size(&shape, dtype)?;
    let indices = indices.view(|layout| Ok(layout.with_trailing_axes(trailing_axes)))?;
    let operands = smallvec![source, indices, Node::Scalar(fill.unwrap_or(false.into())).typed_as(dtype)?];
    Ok(Node::instruction(Op::Take(picking), dtype, operands, shape))
}

/// The indices that others come to in an axis that is not empty.
pub(super) fn within_axis(indices: Expr, length: usize, outside: Outside) -> Result<Expr> {
    let own = indices.dtype()?;
    let is_wide = own.size() == 8 || length >= 1 << 29;
    let indices = indices.cast(match own {
        _ if own.is_signed_integer() && is_wide => DType::I64,
        _ if own.is_signed_integer() => DType::I32,
        _ if is_wide => DType::U64,
        _ => DType::U32,
    });
    Ok(match period(length, outside) {
        Some(period) if outside == Outside::Reflect => {
            let place = indices.remainder(period);
            (Expr::from(period) - &place).minimum(place)
        }
        Some(period) => indices.remainder(period),
        None => indices.clamp(0, length - 1),
    })
}

/// The distance after which an axis and what lies outside it repeat, if they do. A reflected one goes there and back.
pub(super) fn period(length: usize, outside: Outside) -> Option<u64> {
    match outside {
        Outside::Wrap => Some((length as u64).max(1)),
        Outside::Reflect => Some((2 * (length as u64).saturating_sub(1)).max(1)),
        _ => None,
    }
}

fn lengthened(shape: &[usize], trailing_axes: usize) -> Shape {
    shape.iter().copied().chain(std::iter::repeat_n(1, trailing_axes)).collect()
}
