//! The view that a `Tensor` wraps, and the launcher, which queues, compiles or explains each dispatch that it is given.

mod call;
mod explanation;
#[cfg(test)]
mod tests;
mod view;

use std::collections::hash_map::Entry;
use std::sync::Arc;

use rustc_hash::FxHashMap;

pub(crate) use call::{Call, call};
pub use explanation::{Explanation, KernelPlan};
pub(crate) use view::View;

use crate::plan::{Grid, Piece, Space, Traversal};
use crate::runtime::{Dispatch, Runtime, Storage, Wait};
use crate::shader::KernelKey;
use crate::types::tuning::DISPATCH_WORK;
use crate::types::{DType, Error, Layout, Limits, Result, layout};

/// Explaining walks every piece of a result, with no allocation to refuse one that no device could hold.
const LARGEST_REHEARSAL: u64 = 1 << 44;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mode {
    Run(Wait),
    /// Only puts the kernels in the cache.
    Compile,
    /// Only describes them.
    Explain,
}

impl Mode {
    pub const RUN: Self = Self::Run(Wait::Block);
}

/// A driver's only way to the device. Drivers cannot make one, so nothing is run or allocated while one of them is
/// being compiled or explained.
pub(crate) struct Launcher {
    runtime: Arc<Runtime>,
    mode: Mode,
    /// The most work in one dispatch. Tests lower it.
    pub dispatch_work: u64,
    pub explanation: Explanation,
    explained: FxHashMap<KernelKey, usize>,
}

impl Launcher {
    pub fn new(runtime: &Arc<Runtime>, mode: Mode) -> Self {
        Self {
            runtime: Arc::clone(runtime),
            mode,
            dispatch_work: DISPATCH_WORK,
            explanation: Explanation::default(),
            explained: FxHashMap::default(),
        }
    }

    pub fn limits(&self) -> &Limits {
        &self.runtime.limits
    }

    pub fn is_software(&self) -> bool {
        self.runtime.adapter.is_software
    }

    pub fn page_bytes(&self) -> u64 {
        self.runtime.limits.binding_bytes
    }

    pub fn per_axis(&self) -> u32 {
        self.runtime.limits.workgroups_per_axis
    }

    /// A contiguous view with unknown contents.
    pub fn allocate(&self, shape: &[usize], dtype: DType) -> Result<View> {
        layout::check_size(shape, dtype)?;
        let bytes = (shape.iter().product::<usize>() * dtype.size()) as u64;
        let storage = match self.mode {
            Mode::Run(_) => Storage::allocate(&self.runtime, bytes)?,
            _ if bytes > LARGEST_REHEARSAL => {
                return Err(Error::Limit { op: "planning", what: "bytes", given: bytes, limit: LARGEST_REHEARSAL });
            }
            Mode::Compile | Mode::Explain => Storage::placeholder(&self.runtime, bytes),
        };
        Ok(View::new(Arc::new(storage), dtype, Layout::contiguous(shape)))
    }

    /// Launches each piece of a space. A failure part of the way marks the outputs, which are then half written.
    pub fn each_piece(
        &mut self,
        space: Space,
        most: u64,
        outputs: &[View],
        mut launch: impl FnMut(&mut Self, Piece) -> Result<()>,
    ) -> Result<()> {
        for (done, piece) in space.pieces(self.page_bytes(), most.max(1)).enumerate() {
            if let Err(error) = launch(self, piece) {
                if matches!(self.mode, Mode::Run(_)) {
                    outputs.iter().for_each(|output| output.storage().note_interruption(done, &error));
                }
                return Err(error);
            }
        }
        Ok(())
    }

    pub fn launch(&mut self, key: KernelKey, traversal: Traversal, dispatch: &Dispatch<'_>) -> Result<()> {
        match self.mode {
            Mode::Run(wait) => self.runtime.enqueue(self.runtime.pipeline(&key)?, dispatch, wait),
            Mode::Compile => self.runtime.pipeline(&key).map(drop),
            Mode::Explain => {
                let kernels = &mut self.explanation.kernels;
                let index = match self.explained.entry(key) {
                    Entry::Occupied(known) => *known.get(),
                    Entry::Vacant(new) => {
                        let (label, wgsl) = (new.key().label(), new.key().wgsl()?);
                        kernels.push(KernelPlan { label, traversal, grid: [0; 3], dispatches: 0, wgsl });
                        *new.insert(kernels.len() - 1)
                    }
                };
                let kernel = &mut kernels[index];
                kernel.dispatches += 1;
                kernel.grid = std::cmp::max_by_key(kernel.grid, dispatch.params.groups, |grid| {
                    grid.map(u64::from).iter().product::<u64>()
                });
                Ok(())
            }
        }
    }

    /// Refuses `count` things of `size` bytes unless one binding holds them.
    pub fn check_fits_binding(&self, op: &'static str, what: &'static str, count: usize, size: usize) -> Result<()> {
        let (given, limit) = (count as u64, self.page_bytes() / size as u64);
        if given <= limit { Ok(()) } else { Err(Error::Limit { op, what, given, limit }) }
    }

    /// The error for work that no grid can hold.
    pub fn too_many_threads(&self, op: &'static str, given: u64) -> Error {
        Error::Limit { op, what: "threads", given, limit: Grid::most_threads(self.per_axis()) }
    }
}
