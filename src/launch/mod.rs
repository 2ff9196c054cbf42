//! The view that a `Tensor` wraps, and the launcher, which queues, records, compiles or explains each dispatch.

mod call;
mod explanation;
mod overlaps;
#[cfg(test)]
mod tests;
mod view;

use std::collections::hash_map::Entry;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub(crate) use call::{Call, call, shared_arguments};
pub use explanation::{Explanation, KernelPlan};
pub(crate) use overlaps::overlapping_pairs;
pub(crate) use view::View;

use crate::plan::{Grid, Space, Traversal};
use crate::runtime::{Dispatch, Recorder, Runtime, Steps, Storage, Usage, Wait};
use crate::shader::KernelKey;
use crate::types::{DType, Error, Layout, Limits, Result, layout};

/// The most bytes of a result in a dry run, which compiles or explains. A dry run allocates nothing, so this refuses a
/// result that no device could hold.
const LARGEST_DRY_RUN: u64 = 1 << 44;
/// The most dispatches in a dry run. It plans each one, and this many take under a second. Low limits can ask for any
/// number, at any size.
const LONGEST_DRY_RUN: u64 = 1 << 19;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mode {
    /// Queues the work, or gives it to the recording that this thread is making.
    Run(Wait),
    /// Does all that could fail for want of memory or for a faulty input, but queues nothing.
    Trial,
    /// Only puts the kernels in the cache.
    Compile,
    /// Only describes the kernels.
    Explain,
}

impl Mode {
    pub const RUN: Self = Self::Run(Wait::Block);
}

/// A driver's only way to the device. Drivers cannot make one, so nothing is run or allocated while one of them is
/// being compiled or explained.
pub(crate) struct Launcher {
    runtime: Arc<Runtime>,
    /// The call that the user made, for errors.
    pub op: &'static str,
    mode: Mode,
    /// The most work in one dispatch. Tests lower it.
    pub dispatch_work: u64,
    /// How long a kernel may grow by having wider vectors.
    pub unroll_budget: u32,
    /// The workgroups from which it pays to have the device find out how many of them are needed.
    pub indirect_from: u32,
    /// The usage of the storage that the launcher allocates.
    pub usage: Usage,
    /// The number of dispatches that the launcher has been given.
    pub dispatches: u64,
    pub explanation: Explanation,
    explained: FxHashMap<KernelKey, usize>,
}

impl Launcher {
    pub fn new(runtime: &Arc<Runtime>, op: &'static str, mode: Mode) -> Self {
        Self {
            runtime: Arc::clone(runtime),
            op,
            mode,
            dispatch_work: runtime.device.tuning.dispatch_work,
            unroll_budget: runtime.device.tuning.unroll_budget,
            indirect_from: runtime.device.tuning.indirect_from,
            usage: Usage::Tensor,
            dispatches: 0,
            explanation: Explanation::default(),
            explained: FxHashMap::default(),
        }
    }

    pub fn limits(&self) -> &Limits {
        &self.runtime.device.limits
    }

    pub fn page_bytes(&self) -> u64 {
        self.runtime.device.limits.binding_bytes
    }

    pub fn per_axis(&self) -> u32 {
        self.runtime.device.limits.workgroups_per_axis
    }

    /// A contiguous view with unknown contents.
    pub fn allocate(&self, shape: &[usize], dtype: DType) -> Result<View> {
        self.allocate_with(shape, dtype, |runtime, bytes| runtime.allocate(bytes, self.usage))
    }

    fn allocate_with(
        &self,
        shape: &[usize],
        dtype: DType,
        allocate: impl FnOnce(&Runtime, u64) -> Result<Storage>,
    ) -> Result<View> {
        layout::check_size(shape, dtype)?;
        let bytes = (shape.iter().product::<usize>() * dtype.size()) as u64;
        let storage = match self.mode {
            Mode::Run(_) | Mode::Trial => allocate(&self.runtime, bytes)?,
            _ if bytes > LARGEST_DRY_RUN => return Err(self.past_limit("bytes", bytes, LARGEST_DRY_RUN)),
            Mode::Compile | Mode::Explain => Storage::placeholder(&self.runtime.memory, bytes),
        };
        Ok(View::new(&self.runtime, Arc::new(storage), dtype, Layout::contiguous(shape)))
    }

    /// The operand of an `iota`. See [`View::counting`].
    pub fn counting(&self, length: usize) -> View {
        View::counting(&self.runtime, length, 0)
    }

    /// Launches each piece of a space. A failure part of the way marks the outputs, which are then half written.
    pub fn each_piece(
        &mut self,
        space: Space,
        most: u64,
        outputs: &[View],
        mut launch: impl FnMut(&mut Self, Space) -> Result<()>,
    ) -> Result<()> {
        let outputs = if matches!(self.mode, Mode::Run(_)) { outputs } else { &[] };
        let pieces = space.pieces(self.page_bytes(), most.max(1));
        let steps = if pieces.is_single() { Steps::One } else { Steps::Several };
        let mut claims = SmallVec::<[_; 2]>::new();
        for output in outputs {
            match Recorder::of(&self.runtime.queue)? {
                Some(recorder) => recorder.note_write(output.storage(), output.layout(), output.dtype().size()),
                None => claims.push(output.claim_for_write(steps)),
            }
        }
        for (done, piece) in pieces.enumerate() {
            if let Err(error) = launch(self, piece) {
                outputs.iter().for_each(|output| output.note_interruption(done, &error));
                return Err(error);
            }
        }
        Ok(())
    }

    pub fn launch(&mut self, key: KernelKey, traversal: Traversal, dispatch: &Dispatch<'_>) -> Result<()> {
        self.dispatches += 1;
        match self.mode {
            Mode::Run(wait) => match (Recorder::of(&self.runtime.queue)?, self.runtime.device.pipeline(&key)?) {
                (Some(recorder), pipeline) => recorder.add(pipeline, dispatch),
                (None, pipeline) => self.runtime.queue.enqueue(pipeline, dispatch, wait),
            },
            // A recording's inputs are checked when it is run.
            Mode::Trial if Recorder::of(&self.runtime.queue)?.is_some() => Ok(()),
            Mode::Trial => dispatch.pages.iter().try_for_each(|page| page.storage.check()),
            _ if self.dispatches > LONGEST_DRY_RUN => {
                Err(self.past_limit("or more dispatches", self.dispatches, LONGEST_DRY_RUN))
            }
            Mode::Compile => self.runtime.device.pipeline(&key).map(drop),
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

    /// Refuses more than `limit` of something.
    pub fn check_limit(&self, what: &'static str, given: usize, limit: u64) -> Result<()> {
        if given as u64 <= limit { Ok(()) } else { Err(self.past_limit(what, given as u64, limit)) }
    }

    /// Refuses `count` things of `size` bytes unless one binding holds them.
    pub fn check_fits_binding(&self, what: &'static str, count: usize, size: usize) -> Result<()> {
        self.check_limit(what, count, self.page_bytes() / size as u64)
    }

    /// The error for work that no grid can hold.
    pub fn too_many_threads(&self, given: u64) -> Error {
        self.past_limit("threads", given, Grid::most_threads(self.per_axis()))
    }

    fn past_limit(&self, what: &'static str, given: u64, limit: u64) -> Error {
        Error::Limit { op: self.op, what, given, limit }
    }
}
