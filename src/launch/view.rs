//! A storage with a type and a layout: what a `Tensor` wraps, and what drivers work with.

use std::sync::Arc;

use crate::plan::Strided;
use crate::runtime::{self, Claim, ReadClaim, Runtime, Steps, Storage};
use crate::types::{DType, Error, Layout};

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

    pub fn runtime(&self) -> &Arc<Runtime> {
        &self.0.runtime
    }

    pub fn storage(&self) -> &Arc<Storage> {
        &self.0.storage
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

impl Strided for View {
    type Buffer = Arc<Storage>;

    fn buffer(&self) -> &Arc<Storage> {
        self.storage()
    }

    fn buffer_id(&self) -> usize {
        Arc::as_ptr(self.storage()).addr()
    }

    fn capacity(&self) -> u64 {
        self.storage().capacity()
    }

    fn dtype(&self) -> DType {
        self.0.dtype
    }

    fn layout(&self) -> &Layout {
        &self.0.layout
    }

    fn retyped(&self, dtype: DType, layout: Layout) -> Self {
        Self::new(self.runtime(), Arc::clone(self.storage()), dtype, layout)
    }
}
