//! One dispatch of a kernel of the library's, as a driver plans it.

use std::sync::Arc;

use smallvec::SmallVec;

use crate::runtime::{Bound, Job, Pipeline, Storage};
use crate::shader::{Params, Words};

/// A binding-sized part of a storage, which a schedule knows by its number.
pub(crate) struct Page<'a, Buffer = Arc<Storage>> {
    pub storage: &'a Buffer,
    pub index: u64,
    pub is_written: bool,
}

pub(crate) struct Dispatch<'a, Buffer = Arc<Storage>> {
    pub params: Params<'a>,
    /// The page of each storage binding.
    pub pages: &'a [Page<'a, Buffer>],
    /// See [`Job::grid_offset`].
    pub grid_offset: Option<u64>,
    /// See [`Job::work`].
    pub work: u64,
}

impl Dispatch<'_> {
    pub fn job(&self, pipeline: Arc<Pipeline>) -> Job {
        let &Self { params: Params { groups, page_bytes, .. }, grid_offset, work, .. } = self;
        let mut job = Job { pipeline, uniforms: Words::new(), bindings: SmallVec::new(), groups, grid_offset, work };
        self.params.encode(&mut job.uniforms);
        for &Page { storage, index, is_written } in self.pages {
            let (storage, start) = (Arc::clone(storage), index * page_bytes);
            job.bindings.push(Bound { storage, start, most_bytes: page_bytes, is_written });
        }
        job
    }
}
