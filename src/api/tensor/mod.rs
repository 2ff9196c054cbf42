//! The tensor handle.

mod display;
mod transfer;
mod views;

use std::sync::Arc;

pub(super) use transfer::check_bytes;

use crate::api::Gpu;
use crate::launch::View;
use crate::plan::Strided;
use crate::runtime::{Runtime, Storage};
use crate::types::{DType, Layout};

/// An n-dimensional array on the GPU.
///
/// A tensor is a cheap handle. It has a [`DType`] that is known at run time, a shape, signed strides and an offset,
/// which say where its elements lie in a block of storage. Clones and views share that storage, so a write through one
/// shows in all. The storage is released with the last of them.
///
/// | To | Call | Cost |
/// |---|---|---|
/// | make one | [`Gpu::tensor`], [`Gpu::zeros`], [`Gpu::full`] | an upload or a kernel |
/// | view it | [`slice`](Self::slice), [`permute`](Self::permute), [`reshape`](Self::reshape) | nothing moves |
/// | compute | operators, [`exp`](Self::exp), [`sum`](Self::sum), [`sort`](Self::sort) | none until evaluated |
/// | pick or join | [`take`](Self::take), [`concat`](Self::concat), [`stack`](Self::stack) | queues kernels |
/// | overwrite it | [`assign`](Self::assign), [`write`](Self::write) | a kernel or an upload |
/// | read it | [`to_vec`](Self::to_vec), [`item`](Self::item), or print it | waits for the device |
///
/// Operators and most methods that compute run nothing. They build an [`Expr`](crate::Expr), whose page has the rules
/// of types and broadcasting. Write `&x` in one to keep the tensor. If you move a tensor in and nothing else holds its
/// storage, the result may take that over.
///
/// `{}` prints the values, and `{:?}` prints the type and layout without touching the device.
///
/// ```
/// # let gpu = stridewise::Gpu::new()?;
/// let x = gpu.tensor(&[1, 2, 3, 4, 5, 6], [2, 3])?;
/// let last_column = x.index_axis(1, 2)?;
/// (&last_column * 10).eval_into(&last_column)?;
/// assert_eq!(x.to_vec::<i32>()?, [1, 2, 30, 4, 5, 60]);
/// assert_eq!(last_column.to_string(), "[30, 60]");
/// # Ok::<(), stridewise::Error>(())
/// ```
#[derive(Clone)]
pub struct Tensor(pub(crate) View);

impl Tensor {
    /// The type of the elements.
    pub fn dtype(&self) -> DType {
        self.0.dtype()
    }

    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        self.0.shape()
    }

    /// The distance in the storage between neighbours along each axis, counted in elements. It is negative along a
    /// reversed axis, and 0 along a broadcast one. For an axis with fewer than two elements it means nothing.
    ///
    /// ```
    /// # use stridewise::DType;
    /// # let gpu = stridewise::Gpu::new()?;
    /// let x = gpu.zeros([2, 3], DType::F32)?;
    /// assert_eq!(x.strides(), [3, 1]);
    /// assert_eq!(x.flip(1)?.strides(), [3, -1]);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    pub fn strides(&self) -> &[isize] {
        &self.layout().strides
    }

    /// Where the element at index 0 of every axis lies in the storage, counted in elements.
    ///
    /// ```
    /// # use stridewise::DType;
    /// # let gpu = stridewise::Gpu::new()?;
    /// let x = gpu.zeros([2, 3], DType::F32)?;
    /// assert_eq!((x.offset(), x.index_axis(0, 1)?.offset()), (0, 3));
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    pub fn offset(&self) -> usize {
        self.layout().offset
    }

    /// The number of axes. It is 0 for a single value of shape `[]`.
    pub fn rank(&self) -> usize {
        self.shape().len()
    }

    /// The number of elements, which is the product of the shape.
    pub fn len(&self) -> usize {
        self.layout().len()
    }

    /// Whether there are no elements, because some axis has length 0.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Whether the elements lie in row-major order with no gaps, as those of a new tensor do.
    ///
    /// ```
    /// # use stridewise::DType;
    /// # let gpu = stridewise::Gpu::new()?;
    /// let x = gpu.zeros([2, 3], DType::F32)?;
    /// assert!(x.is_contiguous());
    /// assert!(!x.transpose(0, 1)?.is_contiguous());
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    pub fn is_contiguous(&self) -> bool {
        self.layout().is_contiguous()
    }

    /// Whether two tensors are views of the same storage. They need not have an element in common.
    ///
    /// ```
    /// # use stridewise::DType;
    /// # let gpu = stridewise::Gpu::new()?;
    /// let x = gpu.zeros([4], DType::F32)?;
    /// assert!(x.slice(0, ..2)?.shares_storage(&x.slice(0, 2..)?));
    /// assert!(!x.to_contiguous()?.shares_storage(&x));
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    pub fn shares_storage(&self, other: &Self) -> bool {
        self.0.shares_buffer(&other.0)
    }

    /// A handle to the [`Gpu`] that holds this tensor, for making others beside it.
    pub fn gpu(&self) -> Gpu {
        Gpu { runtime: Arc::clone(self.runtime()) }
    }

    pub(super) fn with_layout(&self, layout: Layout) -> Self {
        Self(self.0.with_layout(layout))
    }

    pub(super) fn layout(&self) -> &Layout {
        self.0.layout()
    }

    pub(super) fn storage(&self) -> &Arc<Storage> {
        self.0.storage()
    }

    pub(super) fn runtime(&self) -> &Arc<Runtime> {
        self.0.runtime()
    }
}
