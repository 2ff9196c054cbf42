//! Dispatches wait here as plain data, and go to the device many to a pass.

use std::collections::VecDeque;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};

use wgpu::BufferUsages;

use super::command::{ParamsList, Queued};
use super::profiler::Profiler;
use super::progress::ExpectedProgress;
use crate::runtime::device::{Compilation, Fence, Wait};
use crate::runtime::memory::{Allocation, Storage};
use crate::types::tuning::{BATCH_COMMANDS, FIRST_BATCH_WORK, SUBMISSIONS_IN_FLIGHT, WORK_PER_FRESH_BYTE};

/// How far the host may run ahead of the device.
#[derive(Clone, Copy)]
pub(crate) struct BatchLimits {
    /// The work at which a batch is submitted.
    pub batch_work: u64,
    /// The bytes of staging memory at which a batch is submitted.
    pub batch_staging: u64,
    /// The bytes of staging memory that unfinished submissions may hold.
    pub backlog_staging: u64,
    /// The bytes of uniforms in one dispatch. A batch that is not full has room for them.
    pub uniform_bytes: u64,
}

/// What goes to the queue with the next submission.
#[derive(Clone, Default)]
pub(crate) struct Contents {
    pub commands: Vec<Queued>,
    /// Buffers of uploads that wait in wgpu's queue.
    uploads: Vec<Arc<Allocation>>,
    pub written: Vec<Weak<Storage>>,
    /// The compilation of the kernels, if it may yet fail. The batch then has only one command or recording.
    pub pending: Option<Compilation>,
    /// Whether the queue may refuse the work, as it uses a buffer of the application's or a pending compilation.
    pub is_risky: bool,
    /// Whether the copies that follow the commands are a staged upload, which needs a marker.
    pub ends_with_upload: bool,
    /// Bytes of staging memory that the transfers hold.
    pub staged: u64,
    work: u64,
}

/// A batch as it was before risky work joined it.
pub(crate) struct Checkpoint {
    pub contents: Contents,
    pub params: ParamsList,
}

pub(crate) struct Batch {
    /// Counts batches from 1, failed ones too.
    number: u64,
    pub contents: Contents,
    work_allowed: u64,
    pub limits: BatchLimits,

    pub params: ParamsList,
    pub params_buffer: wgpu::Buffer,
    /// What `params_buffer` holds. A loop often needs the same again, which saves an upload.
    pub params_sent: Vec<u32>,

    pub backlog: Backlog,
    pub expected: ExpectedProgress,
    pub profiler: Option<Profiler>,
    watched: u64,
}

impl Batch {
    pub fn new(device: &wgpu::Device, limits: BatchLimits, profiler: Option<Profiler>) -> Self {
        let params_bytes =
            (BATCH_COMMANDS as u64 * 512 + limits.uniform_bytes).min(device.limits().max_buffer_size / 256 * 256);
        Self {
            number: 1,
            contents: Contents::default(),
            work_allowed: FIRST_BATCH_WORK.min(limits.batch_work),
            limits,
            params: ParamsList::new(device),
            params_sent: Vec::new(),
            params_buffer: device.create_buffer(&wgpu::BufferDescriptor {
                label: Some("stridewise params"),
                size: params_bytes,
                usage: BufferUsages::UNIFORM | BufferUsages::COPY_DST,
                mapped_at_creation: false,
            }),
            backlog: Backlog::new(limits.backlog_staging),
            expected: ExpectedProgress::default(),
            profiler,
            watched: 0,
        }
    }

    /// The number of the last batch that went to the queue, and whether this is the first call since.
    pub fn watch_latest(&mut self) -> (u64, bool) {
        let latest = self.number - 1;
        (latest, std::mem::replace(&mut self.watched, latest) != latest)
    }

    pub fn uses(&self, allocation: &Allocation) -> bool {
        allocation.last_batch.load(Ordering::Relaxed) == self.number
    }

    pub fn will_write(&mut self, storage: &Arc<Storage>) {
        self.contents.written.push(Arc::downgrade(storage));
    }

    pub fn note_upload(&mut self, allocation: &Arc<Allocation>, bytes: u64, work: u64) {
        self.contents.uploads.push(Arc::clone(allocation));
        self.contents.staged += bytes;
        self.contents.work += work;
    }

    pub fn is_empty(&self) -> bool {
        self.contents.commands.is_empty() && self.contents.uploads.is_empty()
    }

    /// Whether so much more work can join the batch. Closing it only once it is full would let a pass grow to nearly
    /// twice the work that is meant to keep it clear of a watchdog.
    pub fn has_room_for(&self, work: u64) -> bool {
        self.contents.commands.is_empty() || self.contents.work + work <= self.limits.batch_work
    }

    pub fn is_full(&self) -> bool {
        self.contents.work >= self.work_allowed
            || self.contents.staged >= self.limits.batch_staging
            || self.contents.commands.len() + self.contents.uploads.len() >= BATCH_COMMANDS
            || self.params.bytes() + self.limits.uniform_bytes > self.params_buffer.size()
            || self.expected.is_full()
    }

    /// Makes the next batch a short one, as the device will be idle after a read.
    pub fn start_over(&mut self) {
        self.work_allowed = FIRST_BATCH_WORK.min(self.limits.batch_work);
    }

    /// Starts the next batch, which may be longer, and gives what this one held.
    pub fn take_contents(&mut self) -> Contents {
        self.params.words.clear();
        self.number += 1;
        self.work_allowed = (4 * self.work_allowed).min(self.limits.batch_work);
        // The next is likely to be as long, and growing a list shows in the time of a small operation.
        let (commands, written) =
            (Vec::with_capacity(self.contents.commands.len()), Vec::with_capacity(self.contents.written.len()));
        std::mem::replace(&mut self.contents, Contents { commands, written, ..Contents::default() })
    }

    /// Saves the batch, to go back to if the queue refuses what joins it next. The list of written storages moves to
    /// the checkpoint, so that such a failure does not mark them.
    pub fn checkpoint(&mut self) -> Checkpoint {
        let written = std::mem::take(&mut self.contents.written);
        Checkpoint { contents: Contents { written, ..self.contents.clone() }, params: self.params.clone() }
    }

    /// Makes the written storages depend on the kernel's pending compilation, and on those that any of the storages
    /// depend on. Each storage comes with whether it is written.
    pub fn propagate_pending<'a>(
        &mut self,
        kernel: Option<Compilation>,
        storages: impl Iterator<Item = (&'a Arc<Storage>, bool)> + Clone,
    ) {
        if kernel.is_some() || self.expected.has_pending() {
            let inherited = storages.clone().flat_map(|(storage, _)| storage.health.pending());
            let pending: Vec<_> = inherited.chain(kernel.clone()).collect();
            storages
                .filter(|&(_, is_written)| is_written)
                .for_each(|(storage, _)| storage.health.add_pending(&pending));
        }
        self.contents.pending = kernel;
    }

    pub fn note_use(&mut self, allocation: &Allocation) {
        if allocation.last_batch.swap(self.number, Ordering::Relaxed) == 0 && !allocation.is_exposed() {
            self.contents.work += allocation.size * WORK_PER_FRESH_BYTE;
        }
    }

    pub fn push(&mut self, entries: impl IntoIterator<Item = Queued>, work: u64) {
        self.contents.commands.extend(entries);
        self.contents.work += work;
    }
}

/// The submissions that may be unfinished, and which of them a producer that is too far ahead must wait for.
pub(crate) struct Backlog {
    /// The submissions, oldest first, each with the bytes of staging memory that it holds.
    submissions: VecDeque<(Fence, u64)>,
    staged: u64,
    most_staged: u64,
}

impl Backlog {
    pub fn new(most_staged: u64) -> Self {
        Self { submissions: VecDeque::new(), staged: 0, most_staged }
    }

    pub fn push(&mut self, fence: Fence, staged: u64) {
        self.submissions.push_back((fence, staged));
        self.staged += staged;
        // Async calls do not shorten the list. Waiting for a submission covers those before it, so two can be one.
        if self.submissions.len() > 2 * SUBMISSIONS_IN_FLIGHT
            && let Some((_, earlier)) = self.submissions.pop_front()
        {
            self.submissions[0].1 += earlier;
        }
    }

    /// The last submission, unless it has been waited for or has no index.
    pub fn latest(&self) -> Option<Fence> {
        self.submissions.back().map(|(fence, _)| fence.clone()).filter(|fence| fence.index.is_some())
    }

    /// The submission to wait for, if there are too many or they hold too much. An async call waits only for memory.
    pub fn overdue(&mut self, wait: Wait) -> Option<Fence> {
        let mut overdue = None;
        while self.staged > self.most_staged || (wait == Wait::Block && self.submissions.len() > SUBMISSIONS_IN_FLIGHT)
        {
            let (fence, staged) = self.submissions.pop_front()?;
            self.staged -= staged;
            overdue = Some(fence);
        }
        overdue
    }
}
