//! One call of a kernel of the caller's.
//!
//! Each binding holds exactly its view, so `arrayLength` and wgpu's bounds checks know where that ends. A view that
//! cannot be bound so goes through a temporary, which also keeps the kernel from the bytes beside it.

use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;

use super::elementwise;
use crate::launch::{Launcher, View};
use crate::plan::Strided;
use crate::runtime::{Bound, Job, Wait};
use crate::types::{DType, Layout, Result};

/// A contiguous view for a storage binding.
pub struct Argument<'a> {
    pub view: &'a View,
    pub is_written: bool,
    /// The size of the binding. It is more than the view's if that is empty, or ends within a word.
    pub bound_bytes: u64,
}

impl Argument<'_> {
    fn bytes(&self) -> Range<u64> {
        let size = self.view.dtype().size() as u64;
        let start = if self.view.len() == 0 { 0 } else { self.view.layout().offset as u64 * size };
        start..start + self.view.len() as u64 * size
    }

    fn can_be_bound(&self, launcher: &Launcher) -> bool {
        let (Range { start, end }, buffer_bytes) = (self.bytes(), launcher.target.limits.buffer_bytes);
        end - start == self.bound_bytes
            && start.is_multiple_of(launcher.binding_alignment())
            && start / buffer_bytes == (end - 1) / buffer_bytes
    }

    /// The view as a row of unsigned integers, so that all types of one size share the kernel that copies them.
    fn as_row(&self) -> View {
        let layout = Layout { offset: self.view.layout().offset, ..Layout::contiguous(&[self.view.len()]) };
        self.view.retyped(self.view.dtype().as_unsigned(), layout)
    }
}

/// Runs a job that has no storage bindings yet. No written argument may overlap another argument.
pub fn run(launcher: &mut Launcher, mut job: Job, arguments: &[Argument<'_>]) -> Result<()> {
    let views: SmallVec<[_; 4]> = arguments.iter().map(|argument| (argument.view, argument.is_written)).collect();
    launcher.together(&views, |launcher| {
        let mut copies_back = Vec::new();
        for argument in arguments {
            let &Argument { view, is_written, bound_bytes } = argument;
            // wgpu lets no buffer be both `read` and `read_write` in a dispatch, however far apart the two parts lie.
            let is_read_too = |other: &Argument<'_>| {
                !other.is_written && other.view.shares_buffer(view) && other.can_be_bound(launcher)
            };
            let (storage, start) =
                if argument.can_be_bound(launcher) && !(is_written && arguments.iter().any(is_read_too)) {
                    (Arc::clone(view.storage()), argument.bytes().start)
                } else {
                    let row = argument.as_row();
                    let copy = padded_copy(launcher, &row, bound_bytes)?;
                    copies_back.extend(is_written.then(|| (copy.clone(), row)));
                    (Arc::clone(copy.storage()), 0)
                };
            job.bindings.push(Bound { storage, start, most_bytes: bound_bytes, is_written });
        }
        launcher.run(job, Wait::Block)?;
        copies_back.iter().try_for_each(|(copy, row)| elementwise::copy_into(launcher, copy, row))
    })
}

/// A copy at the start of a new storage, with zeros after it up to the size of the binding. A written view is copied
/// too, as the kernel may read it, or write only a part.
fn padded_copy(launcher: &mut Launcher, row: &View, bound_bytes: u64) -> Result<View> {
    let words = launcher.allocate(&[bound_bytes as usize / 4], DType::U32)?;
    let whole_words = row.len() * row.dtype().size() / 4;
    let rest = Layout { offset: whole_words, ..Layout::contiguous(&[words.len() - whole_words]) };
    elementwise::fill(launcher, &words.with_layout(rest), 0)?;
    let copy = words.retyped(row.dtype(), Layout::contiguous(row.shape()));
    elementwise::copy_into(launcher, row, &copy).map(|()| copy)
}
