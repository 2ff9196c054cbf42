//! Picking elements along an axis by indices: at once from a tensor, or as part of an expression.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::smallvec;

use crate::api::launcher::launcher_for;
use crate::api::{Expr, Tensor};
use crate::kernels::fusion::{Node, Term};
use crate::kernels::gather;
use crate::launch::Mode;
use crate::types::{DType, Error, Kind, Layout, Op, Picking, Result, Scalar, Shape, layout};

impl Tensor {
    /// The slices along `axis` that `indices` name; in the result, the axes of `indices` stand in its place. An index
    /// of -1, or any other outside the axis, gives `fill`; NumPy would count a negative one from the end.
    ///
    /// Nothing is read back. It is one pass over the result, or one for each binding's worth of storage that the axis
    /// reaches across. [`Expr::take`] does the same inside an expression.
    ///
    /// # Errors
    /// If the indices are not integers, or `fill` does not fit the tensor's type.
    ///
    /// ```
    /// # let gpu = stridewise::Gpu::new()?;
    /// let rows = gpu.tensor(&[1, 2, 3, 4], [2, 2])?;
    /// let picked = rows.take(0, &gpu.tensor(&[1i64, -1, 0], [3])?, 0)?;
    /// assert_eq!(picked.to_vec::<i32>()?, [3, 4, 0, 0, 1, 2]);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    pub fn take(&self, axis: usize, indices: &Self, fill: impl Into<Scalar>) -> Result<Self> {
        self.gather(Form::Slices, axis, indices, fill.into())
    }

    /// As [`take`](Self::take), but each position has its own index: `indices` has this tensor's rank, and the two
    /// broadcast along the other axes. This picks, for example, the labels of a batch of matches.
    pub fn take_along_axis(&self, axis: usize, indices: &Self, fill: impl Into<Scalar>) -> Result<Self> {
        self.gather(Form::Elements, axis, indices, fill.into())
    }

    fn gather(&self, form: Form, axis: usize, indices: &Self, fill: Scalar) -> Result<Self> {
        let LinedUp { picking, trailing_axes, shape } =
            form.line_up(self.shape(), axis, indices.shape(), indices.dtype())?;
        let (indices, fill) =
            (indices.with_layout(indices.layout().with_trailing_axes(trailing_axes)), fill.bits(self.dtype())?);
        let mut launcher = launcher_for(form.name(), [&self.0, &indices.0], Mode::RUN)?;
        gather::take(&mut launcher, (&self.0, picking), &indices.0, &shape, fill).map(Self)
    }
}

impl Expr {
    /// [`Tensor::take`] as a step of an expression. The indices may be computed, and neither they nor the picked
    /// elements are stored.
    ///
    /// If `self` is computed, it is stored first. If it reaches across several bindings, or overlaps an output, the
    /// `take` runs by itself between the other steps. Unless `axis` is the last, computed indices are worked out anew for
    /// each `take` that uses them.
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
    pub fn take(self, axis: usize, indices: impl Into<Self>, fill: impl Into<Scalar>) -> Self {
        Self::build(|| take(Form::Slices, self.term()?, axis, indices.into().term()?, fill.into()))
    }

    /// [`Tensor::take_along_axis`] as a step of an expression, as [`take`](Self::take) describes.
    pub fn take_along_axis(self, axis: usize, indices: impl Into<Self>, fill: impl Into<Scalar>) -> Self {
        Self::build(|| take(Form::Elements, self.term()?, axis, indices.into().term()?, fill.into()))
    }
}

/// What an index names.
#[derive(Clone, Copy)]
enum Form {
    Slices,
    Elements,
}

struct LinedUp {
    picking: Picking,
    /// The axes of length 1 that the indices need at their end, to broadcast to the result.
    trailing_axes: usize,
    shape: Shape,
}

impl Form {
    fn name(self) -> &'static str {
        match self {
            Self::Slices => "take",
            Self::Elements => "take_along_axis",
        }
    }

    fn line_up(self, source: &[usize], axis: usize, indices: &[usize], index_type: DType) -> Result<LinedUp> {
        let op = self.name();
        layout::extent(op, source, axis)?;
        let (index_axes, trailing_axes) = match self {
            Self::Slices => (indices.len(), source.len() - axis - 1),
            Self::Elements if indices.len() == source.len() => (1, 0),
            Self::Elements => return Err(Error::shape(op, indices, format!("indices of rank {}", source.len()))),
        };
        if index_type.kind() != Kind::Integer {
            let advice = " as an index; cast the indices to an integer type";
            return Err(Error::Unsupported { op, dtype: index_type, advice });
        }
        let picking = Picking { axis: axis as u8, index_axes: index_axes as u8 };
        let first = picking.first(&Layout::contiguous(source)).shape;
        let shape = layout::broadcast(op, &first, &lengthened(indices, trailing_axes))?;
        Ok(LinedUp { picking, trailing_axes, shape })
    }
}

fn take(form: Form, source: Term, axis: usize, indices: Term, fill: Scalar) -> Result<Term> {
    let (dtype, index_type) = (source.dtype(), indices.dtype());
    let LinedUp { picking, trailing_axes, shape } = form.line_up(source.shape(), axis, indices.shape(), index_type)?;
    layout::check_size(&shape, dtype)?;
    let indices = with_trailing_axes(indices.typed_as(index_type)?, trailing_axes);
    let operands = smallvec![source, indices, Term::Scalar(fill).typed_as(dtype)?];
    Ok(Term::Node(Arc::new(Node::new(Op::Take(picking), dtype, operands, shape))))
}

fn lengthened(shape: &[usize], trailing_axes: usize) -> Shape {
    shape.iter().copied().chain(std::iter::repeat_n(1, trailing_axes)).collect()
}

/// The same values with more axes of length 1 at the end. No step moves an axis, so it is enough to give them to each
/// tensor, and build the steps again. That is done in a loop, as recursion would overflow the stack on a long chain.
fn with_trailing_axes(term: Term, count: usize) -> Term {
    if count == 0 {
        return term;
    }
    let mut rebuilt: FxHashMap<*const Node, Term> = FxHashMap::default();
    let new_form = |term: &Term, rebuilt: &FxHashMap<*const Node, Term>| match term {
        Term::View(view) => Term::View(view.with_layout(view.layout().with_trailing_axes(count))),
        Term::Node(node) => rebuilt[&Arc::as_ptr(node)].clone(),
        number => number.clone(),
    };
    let mut pending: Vec<&Node> = term.node().into_iter().collect();
    while let Some(&node) = pending.last() {
        let mut operands = node.operands.iter().filter_map(Term::node);
        if let Some(operand) = operands.find(|&operand| !rebuilt.contains_key(&std::ptr::from_ref(operand))) {
            pending.push(operand);
            continue;
        }
        let operands = node.operands.iter().map(|operand| new_form(operand, &rebuilt)).collect();
        let new = Node::new(node.op, node.dtype, operands, lengthened(&node.shape, count));
        rebuilt.insert(node, Term::Node(Arc::new(new)));
        pending.pop();
    }
    new_form(&term, &rebuilt)
}
