//! Views of an expression.

use std::ops::RangeBounds;

use crate::api::Expr;
#[cfg(doc)]
use crate::api::Tensor;
use crate::types::{DType, Layout, Result, layout};

/// Views. Each takes the arguments that it takes on a [`Tensor`], and gives the same elements. It changes only where
/// a kernel reads its inputs, so a chain of views and element-wise steps is one kernel, which does not compute what a
/// view leaves out. A reduction or a sort before the view is computed whole.
///
/// A value that is used through two different views is computed for each. A view of a plain number gives it its
/// [default type](crate::Scalar::dtype).
impl Expr {
    /// The axes in another order: axis `i` of the result is axis `order[i]` of this expression.
    ///
    /// ```
    /// # let gpu = stridewise::Gpu::new()?;
    /// let x = gpu.tensor(&[1, 2, 3, 4, 5, 6], [2, 3])?;
    /// assert_eq!((&x * 10).permute([1, 0]).eval()?.to_vec::<i32>()?, [10, 40, 20, 50, 30, 60]);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`eval`](Self::eval) gives those of [`Tensor::permute`].
    #[track_caller]
    pub fn permute(self, order: impl AsRef<[usize]>) -> Self {
        self.view(|layout| layout.permute(order.as_ref()))
    }

    /// The elements with two axes exchanged.
    ///
    /// ```
    /// # let gpu = stridewise::Gpu::new()?;
    /// let x = gpu.tensor(&[1, 2, 3, 4, 5, 6], [2, 3])?;
    /// assert_eq!((&x * 10).transpose(0, 1).eval()?.to_vec::<i32>()?, [10, 40, 20, 50, 30, 60]);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`eval`](Self::eval) gives those of [`Tensor::transpose`].
    #[track_caller]
    pub fn transpose(self, first: usize, second: usize) -> Self {
        self.view(|layout| layout.transpose(first, second))
    }

    /// A range of one axis, with the other axes whole.
    ///
    /// ```
    /// # let gpu = stridewise::Gpu::new()?;
    /// let x = gpu.tensor(&[1, 2, 3, 4, 5, 6], [2, 3])?;
    /// assert_eq!((&x * 10).slice(1, 1..).eval()?.to_vec::<i32>()?, [20, 30, 50, 60]);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`eval`](Self::eval) gives those of [`Tensor::slice`].
    #[track_caller]
    pub fn slice(self, axis: usize, range: impl RangeBounds<usize>) -> Self {
        self.view(|layout| layout.slice("slice", axis, range, 1))
    }

    /// Every `step`th element of a range of one axis, from the first of the range.
    ///
    /// ```
    /// # let gpu = stridewise::Gpu::new()?;
    /// let x = gpu.tensor(&[1, 2, 3, 4, 5, 6], [2, 3])?;
    /// assert_eq!((&x * 10).slice_step(1, .., 2).eval()?.to_vec::<i32>()?, [10, 30, 40, 60]);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`eval`](Self::eval) gives those of [`Tensor::slice_step`].
    #[track_caller]
    pub fn slice_step(self, axis: usize, range: impl RangeBounds<usize>, step: usize) -> Self {
        self.view(|layout| layout.slice("slice_step", axis, range, step))
    }

    /// The elements at one index of an axis, such as a row or a column. The result lacks that axis.
    ///
    /// ```
    /// # let gpu = stridewise::Gpu::new()?;
    /// let x = gpu.tensor(&[1, 2, 3, 4, 5, 6], [2, 3])?;
    /// assert_eq!((&x * 10).index_axis(1, 2).eval()?.to_vec::<i32>()?, [30, 60]);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`eval`](Self::eval) gives those of [`Tensor::index_axis`].
    #[track_caller]
    pub fn index_axis(self, axis: usize, index: usize) -> Self {
        self.view(|layout| layout.index_axis(axis, index))
    }

    /// The elements with one axis reversed.
    ///
    /// ```
    /// # let gpu = stridewise::Gpu::new()?;
    /// let x = gpu.tensor(&[1, 2, 3, 4, 5, 6], [2, 3])?;
    /// assert_eq!((&x * 10).flip(0).eval()?.to_vec::<i32>()?, [40, 50, 60, 10, 20, 30]);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`eval`](Self::eval) gives those of [`Tensor::flip`].
    #[track_caller]
    pub fn flip(self, axis: usize) -> Self {
        self.view(|layout| layout.flip(axis))
    }

    /// Repeats the elements to fill a shape, by [NumPy's rule](crate::broadcast_shapes).
    ///
    /// ```
    /// # let gpu = stridewise::Gpu::new()?;
    /// let x = gpu.tensor(&[1, 2, 3, 4, 5, 6], [2, 3])?;
    /// assert_eq!((&x * 10).max(1).broadcast_to([2, 2]).eval()?.to_vec::<i32>()?, [30, 60, 30, 60]);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`eval`](Self::eval) gives those of [`Tensor::broadcast_to`].
    #[track_caller]
    pub fn broadcast_to(self, shape: impl AsRef<[usize]>) -> Self {
        self.view(|layout| layout.broadcast_to(shape.as_ref()))
    }

    /// The same elements, in the same row-major order, with another shape.
    ///
    /// Unlike a tensor's, it works whatever the strides are. In the few cases where no kernel could follow it to the
    /// inputs, such as a slice that cuts through the rows of a flattened transpose or broadcast, the whole value before
    /// it is stored.
    ///
    /// ```
    /// # let gpu = stridewise::Gpu::new()?;
    /// let x = gpu.tensor(&[1, 2, 3, 4, 5, 6], [2, 3])?;
    /// assert_eq!((&x * 10).transpose(0, 1).reshape([6]).eval()?.to_vec::<i32>()?, [10, 40, 20, 50, 30, 60]);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`eval`](Self::eval) gives those of [`Tensor::reshape`], except that no strides stand in its way.
    #[track_caller]
    pub fn reshape(self, shape: impl AsRef<[usize]>) -> Self {
        self.view(|layout| layout::check_size(shape.as_ref(), DType::U8).and_then(|()| layout.reshape(shape.as_ref())))
    }

    /// The elements without an axis of length 1.
    ///
    /// ```
    /// # let gpu = stridewise::Gpu::new()?;
    /// let x = gpu.tensor(&[1, 2, 3, 4, 5, 6], [2, 3])?;
    /// assert_eq!((&x * 10).slice(0, ..1).squeeze(0).shape()?, [3]);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`eval`](Self::eval) gives those of [`Tensor::squeeze`].
    #[track_caller]
    pub fn squeeze(self, axis: usize) -> Self {
        self.view(|layout| layout.squeeze(axis))
    }

    /// The elements with a new axis of length 1, which has the number `axis` in the result.
    ///
    /// ```
    /// # let gpu = stridewise::Gpu::new()?;
    /// let x = gpu.tensor(&[1, 2, 3, 4, 5, 6], [2, 3])?;
    /// assert_eq!((&x * 10).unsqueeze(1).shape()?, [2, 1, 3]);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`eval`](Self::eval) gives those of [`Tensor::unsqueeze`].
    #[track_caller]
    pub fn unsqueeze(self, axis: usize) -> Self {
        self.view(|layout| layout.unsqueeze(axis))
    }

    #[track_caller]
    fn view(self, change: impl FnOnce(&Layout) -> Result<Layout>) -> Self {
        Self::build(|| self.node()?.view(change))
    }
}
