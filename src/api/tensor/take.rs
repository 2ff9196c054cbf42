//! Picking elements along an axis by an index tensor.

use crate::api::Tensor;
use crate::api::launcher::launcher_for;
use crate::kernels::gather::{self, IndexedAxis};
use crate::launch::Mode;
use crate::types::{Error, Kind, Layout, Result, Scalar, layout};

impl Tensor {
    /// The slices along `axis` that `indices` name; in the result, the axes of `indices` stand in its place. An index
    /// of -1, or any other outside the axis, gives `fill`; NumPy would count a negative one from the end.
    ///
    /// Nothing is read back. It is one pass over the result, or one for each binding's worth of storage that the axis
    /// reaches across.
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
        self.layout().extent("take", axis)?;
        let mut first = self.layout().first_along(axis);
        for _ in 0..indices.rank() {
            first = first.unsqueeze(axis)?;
        }
        let spread = (axis + 1..self.rank())
            .try_fold(indices.layout().clone(), |layout, _| layout.unsqueeze(layout.shape.len()))?;
        self.gather("take", axis, first, &indices.with_layout(spread), fill.into())
    }

    /// As [`take`](Self::take), but each position has its own index: `indices` has this tensor's rank, and the two
    /// broadcast along the other axes. This picks, for example, the labels of a batch of matches.
    pub fn take_along_axis(&self, axis: usize, indices: &Self, fill: impl Into<Scalar>) -> Result<Self> {
        self.layout().extent("take_along_axis", axis)?;
        if indices.rank() != self.rank() {
            return Err(Error::shape("take_along_axis", indices.shape(), format!("indices of rank {}", self.rank())));
        }
        let mut first = self.layout().clone();
        first.shape[axis] = 1;
        self.gather("take_along_axis", axis, first, indices, fill.into())
    }

    /// `first` is the layout of this tensor at index 0 of the axis, and broadcasts with `indices`.
    fn gather(&self, op: &'static str, axis: usize, first: Layout, indices: &Self, fill: Scalar) -> Result<Self> {
        if indices.dtype().kind() != Kind::Integer {
            let advice = " as an index; cast the indices to an integer type";
            return Err(Error::Unsupported { op, dtype: indices.dtype(), advice });
        }
        let fill = fill.bits(self.dtype())?;
        let shape = layout::broadcast(op, &first.shape, indices.shape())?;
        let source =
            IndexedAxis { first: self.0.with_layout(first), length: self.shape()[axis], stride: self.strides()[axis] };
        let mut launcher = launcher_for(op, [&self.0, &indices.0], Mode::RUN)?;
        gather::take(&mut launcher, &source, &indices.0, &shape, fill).map(Self)
    }
}
