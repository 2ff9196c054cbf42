//! The tensor handle.

mod display;
mod transfer;
mod views;

use std::sync::Arc;

pub(super) use transfer::check_bytes;

use crate::api::Gpu;
use crate::launch::View;
use crate::runtime::{Runtime, Storage};
use crate::types::{DType, Layout};

/// An n-dimensional array on the GPU: a cheap handle to storage, with a type, a shape, strides and an offset.
///
/// Clones and views share the storage. Operators and methods build an [`Expr`](crate::Expr), which runs when it is
/// evaluated.
///
/// ```
/// # let gpu = stridewise::Gpu::new()?;
/// let x = gpu.tensor(&[1, 2, 3, 4, 5, 6], [2, 3])?;
/// let last_column = x.index_axis(1, 2)?;
/// (&last_column * 10).eval_into(&last_column)?;
/// assert_eq!(x.to_vec::<i32>()?, [1, 2, 30, 4, 5, 60]);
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

    /// The distance in the storage, in elements, between neighbours along each axis.
    pub fn strides(&self) -> &[isize] {
        &self.layout().strides
    }

    /// Where the first element lies in the storage, in elements.
    pub fn offset(&self) -> usize {
        self.layout().offset
    }

    /// The number of axes.
    pub fn rank(&self) -> usize {
        self.shape().len()
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.layout().len()
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Whether the elements lie in row-major order with no gaps.
    pub fn is_contiguous(&self) -> bool {
        self.layout().is_contiguous()
    }

    /// Whether two tensors are views of the same storage.
    pub fn shares_storage(&self, other: &Self) -> bool {
        self.0.shares_storage(&other.0)
    }

    /// The device that holds it.
    pub fn gpu(&self) -> Gpu {
        Gpu { runtime: Arc::clone(self.runtime()) }
    }

    pub(super) fn new(storage: Arc<Storage>, dtype: DType, layout: Layout) -> Self {
        Self(View::new(storage, dtype, layout))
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
        &self.storage().runtime
    }
}
