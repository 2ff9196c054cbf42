//! The launcher of drivers that are called with tensors and allocate as they go, such as those of boxes.

use std::sync::Arc;

use smallvec::SmallVec;

use super::{Dispatch, Explainer, Launch, View, check_dry_run_bytes, check_dry_run_dispatches};
use crate::plan::{Space, Strided, Target, Traversal};
use crate::runtime::{Job, Recorder, Runtime, Steps, Storage, Usage, Wait};
use crate::shader::KernelKey;
use crate::types::{DType, Error, Layout, Result, layout};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mode {
    /// Queues the work, or gives it to the recording that this thread is making.
    Run(Wait),
    /// Only describes the kernels.
    Explain,
}

impl Mode {
    pub const RUN: Self = Self::Run(Wait::Block);
}

/// A driver's only way to the device. Drivers cannot make one, so nothing is run or allocated while one of them is
/// being explained.
pub(crate) struct Launcher {
    runtime: Arc<Runtime>,
    op: &'static str,
    mode: Mode,
    /// Tests lower its limits.
    pub target: Target,
    /// The workgroups from which it pays to have the device find out how many of them are needed.
    pub indirect_from: u32,
    /// The usage of the storage that the launcher allocates.
    pub usage: Usage,
    /// The number of dispatches that the launcher has been given.
    pub dispatches: u64,
    pub explainer: Explainer,
    /// The jobs that are held back, inside [`together`](Self::together).
    held: Option<Vec<Job>>,
}

impl Launcher {
    pub fn new(runtime: &Arc<Runtime>, op: &'static str, mode: Mode) -> Self {
        Self {
            runtime: Arc::clone(runtime),
            op,
            mode,
            target: runtime.target(),
            indirect_from: runtime.device.tuning.indirect_from,
            usage: Usage::Tensor,
            dispatches: 0,
            explainer: Explainer::default(),
            held: None,
        }
    }

    /// A contiguous view with unknown contents.
    pub fn allocate(&self, shape: &[usize], dtype: DType) -> Result<View> {
        self.allocate_with(shape, dtype, |runtime, bytes| runtime.allocate(bytes, self.usage))
    }

    pub(super) fn allocate_with(
        &self,
        shape: &[usize],
        dtype: DType,
        allocate: impl FnOnce(&Runtime, u64) -> Result<Storage>,
    ) -> Result<View> {
        layout::check_size(shape, dtype)?;
        let bytes = (shape.iter().product::<usize>() * dtype.size()) as u64;
        let storage = match self.mode {
            Mode::Run(_) => allocate(&self.runtime, bytes)?,
            Mode::Explain => {
                check_dry_run_bytes(self.op, bytes).map(|()| Storage::placeholder(&self.runtime.memory, bytes))?
            }
        };
        Ok(View::new(&self.runtime, Arc::new(storage), dtype, Layout::contiguous(shape)))
    }

    /// A storage binding starts on a multiple of this many bytes.
    pub fn binding_alignment(&self) -> u64 {
        self.runtime.device.binding_alignment
    }

    /// Queues the dispatches of `launch` as one step: none if it fails, and otherwise with no other thread's work
    /// between them. `views` are those that the step uses, each with whether it is written.
    pub fn together(&mut self, views: &[(&View, bool)], launch: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        self.held = Some(Vec::new());
        let launched = launch(self);
        let jobs = self.held.take().unwrap_or_default();
        launched?;
        let written = || views.iter().filter(|(_, is_written)| *is_written).map(|&(view, _)| view);
        let mut done = 0;
        let queued = if let Some(recorder) = Recorder::of(&self.runtime.queue)? {
            written().for_each(|view| recorder.note_write(view.storage(), view.layout(), view.dtype().size()));
            jobs.iter().try_for_each(|job| recorder.add(job).map(|()| done += 1))
        } else {
            let mut sequence = self.runtime.queue.begin_sequence()?;
            for (view, _) in views {
                view.storage().check().and_then(|()| view.claim_for_read().note_steps(1))?;
            }
            let _claims: SmallVec<[_; 2]> = written().map(|view| view.claim_for_write(Steps::One)).collect();
            let pushed = jobs.iter().try_for_each(|job| sequence.push(job, |_| Ok(())).map(|()| done += 1));
            pushed.and_then(|()| sequence.end(Wait::Block))
        };
        queued.inspect_err(|error| written().for_each(|view| view.note_interruption(done, error)))
    }

    /// Queues a job, gives it to the recording that this thread is making, or holds it back.
    pub fn run(&mut self, job: Job, wait: Wait) -> Result<()> {
        if let Some(held) = &mut self.held {
            held.push(job);
            return Ok(());
        }
        if let Some(recorder) = Recorder::of(&self.runtime.queue)? {
            return recorder.add(&job);
        }
        let mut sequence = self.runtime.queue.begin_sequence()?;
        sequence.push(&job, |_| Ok(()))?;
        sequence.end(wait)
    }

    /// Refuses more than `limit` of something.
    pub fn check_limit(&self, what: &'static str, given: usize, limit: u64) -> Result<()> {
        Error::check_limit(self.op, what, given as u64, limit)
    }

    /// Refuses `count` things of `size` bytes unless one binding holds them.
    pub fn check_fits_binding(&self, what: &'static str, count: usize, size: usize) -> Result<()> {
        self.check_limit(what, count, self.page_bytes() / size as u64)
    }
}

impl Launch for Launcher {
    type View = View;

    fn target(&self) -> &Target {
        &self.target
    }

    fn op(&self) -> &'static str {
        self.op
    }

    fn launch(&mut self, key: KernelKey, traversal: Traversal, dispatch: &Dispatch<'_>) -> Result<()> {
        self.dispatches += 1;
        let Mode::Run(wait) = self.mode else {
            check_dry_run_dispatches(self.op, self.dispatches)?;
            return self.explainer.note(key, traversal, dispatch.params.groups);
        };
        self.run(dispatch.job(self.runtime.device.pipeline(&key)?), wait)
    }

    /// A failure part of the way marks the outputs, which are then half written.
    fn each_piece(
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
}
