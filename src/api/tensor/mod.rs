//! The tensor handle.

mod display;
mod take;
mod transfer;
mod views;

use std::sync::Arc;

pub(crate) use transfer::check_bytes;

use crate::api::Gpu;
use crate::plan::Footprint;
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
pub struct Tensor(Arc<View>);

struct View {
    storage: Arc<Storage>,
    dtype: DType,
    layout: Layout,
}

impl Tensor {
    /// The type of the elements.
    pub fn dtype(&self) -> DType {
        self.0.dtype
    }

    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.0.layout.shape
    }

    /// The distance in the storage, in elements, between neighbours along each axis.
    pub fn strides(&self) -> &[isize] {
        &self.0.layout.strides
    }

    /// Where the first element lies in the storage, in elements.
    pub fn offset(&self) -> usize {
        self.0.layout.offset
    }

    /// The number of axes.
    pub fn rank(&self) -> usize {
        self.shape().len()
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.0.layout.len()
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Whether the elements lie in row-major order with no gaps.
    pub fn is_contiguous(&self) -> bool {
        self.0.layout.is_contiguous()
    }

    /// Whether two tensors are views of the same storage.
    pub fn shares_storage(&self, other: &Self) -> bool {
        Arc::ptr_eq(self.storage(), other.storage())
    }

    /// The device that holds it.
    pub fn gpu(&self) -> Gpu {
        Gpu { runtime: Arc::clone(self.runtime()) }
    }

    pub(crate) fn new(storage: Arc<Storage>, dtype: DType, layout: Layout) -> Self {
        Self(Arc::new(View { storage, dtype, layout }))
    }

    pub(crate) fn with_layout(&self, layout: Layout) -> Self {
        Self::new(Arc::clone(self.storage()), self.dtype(), layout)
    }

    pub(crate) fn layout(&self) -> &Layout {
        &self.0.layout
    }

    pub(crate) fn storage(&self) -> &Arc<Storage> {
        &self.0.storage
    }

    pub(crate) fn runtime(&self) -> &Arc<Runtime> {
        &self.0.storage.runtime
    }

    /// Its part as an input in a space of `rank` axes.
    pub(crate) fn footprint(&self, rank: usize) -> Footprint {
        let storage = self.storage();
        Footprint::new(self.layout(), rank, self.dtype().size(), Arc::as_ptr(storage).addr(), storage.capacity())
    }

    /// Whether writing `output` element by element could change an element of this before it is read.
    pub(crate) fn is_clobbered_by(&self, output: &Self) -> bool {
        let is_in_place = self.shares_storage(output)
            && self.dtype().size() == output.dtype().size()
            && self.layout().coincides_with(output.layout());
        !is_in_place && self.overlaps(output)
    }

    /// Whether the two may share a byte.
    pub(crate) fn overlaps(&self, other: &Self) -> bool {
        self.shares_storage(other)
            && self.layout().may_overlap(self.dtype().size(), other.layout(), other.dtype().size())
    }

    pub(crate) fn lies_in_one_page(&self) -> bool {
        let (span, page) =
            (self.layout().span(), i128::from(self.runtime().limits.binding_bytes) / self.dtype().size() as i128);
        self.is_empty() || span.start / page == (span.end - 1) / page
    }

    /// Whether it is all of a storage, in row-major order.
    pub(crate) fn is_whole_storage(&self) -> bool {
        self.is_contiguous() && self.offset() == 0 && (self.len() * self.dtype().size()) as u64 == self.storage().bytes
    }

    /// Whether `handles` clones of this are all that can reach its storage.
    pub(crate) fn is_held_only_by(&self, handles: usize) -> bool {
        Arc::strong_count(&self.0) == handles && Arc::strong_count(self.storage()) == 1 && !self.storage().is_shared()
    }
}
