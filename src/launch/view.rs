//! A storage with a type and a layout: what a `Tensor` wraps, and what drivers work with.

use std::sync::Arc;

use crate::plan::Footprint;
use crate::runtime::{self, Claim, ReadClaim, Runtime, Steps, Storage};
use crate::types::{DType, Error, Layout};

/// A view's shape has passed `layout::check_size`. Every element of a view that a kernel loads lies within its storage.
///
/// Clones share one allocation, so that [`is_held_only_by`](Self::is_held_only_by) can count them.
#[derive(Clone)]
pub(crate) struct View(Arc<Inner>);

struct Inner {
    storage: Arc<Storage>,
    dtype: DType,
    layout: Layout,
    runtime: Arc<Runtime>,
}

impl View {
    pub fn new(runtime: &Arc<Runtime>, storage: Arc<Storage>, dtype: DType, layout: Layout) -> Self {
        Self(Arc::new(Inner { storage, dtype, layout, runtime: Arc::clone(runtime) }))
    }

    /// The operand of an `iota`. It has no memory, and its offsets count along an axis that has `axes_after` more after
    /// it.
    pub fn counting(runtime: &Arc<Runtime>, length: usize, axes_after: usize) -> Self {
        let layout = Layout::contiguous(&[length]).with_trailing_axes(axes_after);
        Self::new(runtime, Arc::new(Storage::placeholder(&runtime.memory, 0)), DType::U32, layout)
    }

    pub fn with_layout(&self, layout: Layout) -> Self {
        self.retyped(self.dtype(), layout)
    }

    /// Another view of the same storage.
    pub fn retyped(&self, dtype: DType, layout: Layout) -> Self {
        Self::new(self.runtime(), Arc::clone(self.storage()), dtype, layout)
    }

    /// The view as unsigned integers, so that all types of one size share a kernel that only moves or ranks their bits.
    /// Bools stay bools, as any byte that is not zero must count as 1.
    pub fn as_bits(&self) -> Self {
        let dtype = if self.dtype() == DType::Bool { DType::Bool } else { self.dtype().as_unsigned() };
        self.retyped(dtype, self.layout().clone())
    }

    pub fn runtime(&self) -> &Arc<Runtime> {
        &self.0.runtime
    }

    pub fn storage(&self) -> &Arc<Storage> {
        &self.0.storage
    }

    pub fn dtype(&self) -> DType {
        self.0.dtype
    }

    pub fn layout(&self) -> &Layout {
        &self.0.layout
    }

    pub fn shape(&self) -> &[usize] {
        &self.0.layout.shape
    }

    pub fn rank(&self) -> usize {
        self.shape().len()
    }

    pub fn len(&self) -> usize {
        self.0.layout.len()
    }

    pub fn shares_storage(&self, other: &Self) -> bool {
        Arc::ptr_eq(self.storage(), other.storage())
    }

    /// A claim to hold while a write to the view is being queued, so that a read can tell whether it saw part of that.
    pub fn claim_for_write(&self, steps: Steps) -> Claim<'_> {
        self.storage().claims.for_write(self.layout(), self.dtype().size(), steps)
    }

    /// Notes that a write to this view failed after some of its parts were done.
    pub fn note_interruption(&self, parts_done: usize, cause: &Error) {
        runtime::note_interruption(self.storage(), parts_done, cause);
    }

    pub fn claim_for_read(&self) -> ReadClaim<'_> {
        self.storage().claims.for_read(self.layout(), self.dtype().size())
    }

    /// The view's footprint as an input in a space of `rank` axes.
    pub fn footprint(&self, rank: usize) -> Footprint {
        let storage = self.storage();
        Footprint::new(self.layout(), rank, self.dtype().size(), Arc::as_ptr(storage).addr(), storage.capacity())
    }

    /// Whether writing `output` element by element could change an element of this view before it is read.
    pub fn is_clobbered_by(&self, output: &Self) -> bool {
        let is_in_place = self.shares_storage(output)
            && self.dtype().size() == output.dtype().size()
            && self.layout().coincides_with(output.layout());
        !is_in_place && self.overlaps(output)
    }

    /// Whether the two views may share a byte.
    pub fn overlaps(&self, other: &Self) -> bool {
        self.shares_storage(other)
            && self.layout().may_overlap(self.dtype().size(), other.layout(), other.dtype().size())
    }

    pub fn lies_in_one_page(&self) -> bool {
        let (span, page) = (
            self.layout().span(),
            i128::from(self.runtime().device.limits.binding_bytes) / self.dtype().size() as i128,
        );
        self.len() == 0 || span.start / page == (span.end - 1) / page
    }

    /// Whether the view is all of a storage, in row-major order.
    pub fn is_whole_storage(&self) -> bool {
        let bytes = (self.len() as u64).checked_mul(self.dtype().size() as u64);
        self.layout().is_contiguous() && self.layout().offset == 0 && bytes == Some(self.storage().bytes)
    }

    /// Whether `handles` clones of this view are all that can access its storage, or will need it again.
    pub fn is_held_only_by(&self, handles: usize) -> bool {
        Arc::strong_count(&self.0) == handles
            && Arc::strong_count(self.storage()) == 1
            && runtime::can_take_over(self.storage())
    }
}
