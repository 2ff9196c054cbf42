//! Work on its way to the device: dispatches in batches, and transfers in order with them.

mod batch;
mod buffers;
mod command;
mod download;
mod encoders;
mod lock;
mod profiler;
mod progress;
mod submit;
mod upload;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;

use batch::{Batch, BatchLimits};
pub(super) use command::{BindGroups, Command, ParamsList, PreparedCommand, Queued};
pub(crate) use command::{Bound, Job};
pub(super) use lock::BatchGuard;
pub use profiler::KernelTime;
use profiler::Profiler;
use progress::Progress;

use super::device::{Device, Gated, Settings, Wait, scope};
use super::memory::{Memory, Storage};
use crate::types::tuning::{CHUNKS_IN_FLIGHT, CHUNKS_PER_BUDGET, SMALLEST_CHUNK, TRANSFER_CHUNK};
use crate::types::{Error, Result};

/// Locks nest only in this order: the gate, the batch, then those of [`Memory`] in the order of its fields, and the
/// pipeline cache. None but the gate is held across a compilation or a wait.
pub(crate) struct Queue {
    /// Bytes in one chunk of a transfer.
    pub chunk_bytes: u64,
    batch: Gated<Arc<Mutex<Batch>>>,
    pending_reads: download::PendingReads,
    progress: Gated<Option<Progress>>,
    pub(super) encoders: encoders::Encoders,
    pub(super) dispatches: AtomicU64,
    pub(super) submissions: AtomicU64,
    /// The number of the last submission that is known to have finished.
    finished: Arc<AtomicU64>,
    pub(super) memory: Arc<Memory>,
    pub(super) device: Arc<Device>,
}

impl Queue {
    pub(super) fn new(device: &Arc<Device>, memory: &Arc<Memory>, settings: &Settings) -> Result<Self> {
        let chunk_bytes = chunk_bytes(device, memory.budget);
        let limits = BatchLimits {
            batch_work: device.tuning.batch_work,
            batch_staging: chunk_bytes,
            // A single transfer must not have to wait for itself.
            backlog_staging: (memory.budget)
                .map_or(u64::MAX, |budget| (budget / 2).max((CHUNKS_IN_FLIGHT as u64 + 1) * chunk_bytes)),
            uniform_bytes: device.uniform_bytes,
        };
        let ((batch, progress), error) = scope::capture(&device.raw, || {
            let profiler = settings.profile.then(|| Profiler::new(&device.raw, &device.raw_queue)).flatten();
            let batch = Arc::new(Mutex::new(Batch::new(&device.raw, limits, profiler)));
            (device.gated(batch), device.gated(device.tuning.checks_progress.then(|| Progress::new(&device.raw))))
        });
        if let Some(error) = error {
            return Err(Error::UnusableDevice { detail: scope::describe(&error) });
        }
        Ok(Self {
            chunk_bytes,
            batch,
            pending_reads: download::PendingReads::new(limits.backlog_staging),
            progress,
            encoders: encoders::Encoders::default(),
            dispatches: AtomicU64::new(0),
            submissions: AtomicU64::new(0),
            finished: Arc::default(),
            memory: Arc::clone(memory),
            device: Arc::clone(device),
        })
    }

    pub(super) fn lock(&self) -> Result<BatchGuard<'_>> {
        BatchGuard::lock(&self.device, &self.batch)
    }

    pub fn begin_sequence(&self) -> Result<Sequence<'_>> {
        Ok(Sequence { queue: self, batch: self.lock()? })
    }

    /// Unlocks the batch, and slows a producer that is too far ahead.
    pub(super) fn unlock(&self, mut batch: BatchGuard<'_>, wait: Wait) -> Result<()> {
        let overdue = batch.backlog.overdue(wait);
        drop(batch);
        overdue.map_or(Ok(()), |fence| self.device.wait_for(&fence))
    }

    pub fn flush(&self) -> Result<()> {
        let mut batch = self.lock()?;
        if batch.is_empty() { Ok(()) } else { self.submit(&mut batch, |_| {}).map(drop) }
    }

    /// Submits what is queued, and tells without waiting whether all of it has finished.
    pub fn is_idle(&self) -> Result<bool> {
        self.flush()?;
        // Watching flushes the queue's writes, which must not come between a write and its marker.
        let mut batch = self.lock()?;
        let (latest, unwatched) = batch.watch_latest();
        if unwatched {
            let finished = Arc::clone(&self.finished);
            self.device.raw_queue.on_submitted_work_done(move || _ = finished.fetch_max(latest, Ordering::Relaxed));
        }
        let fence = batch.backlog.latest();
        drop(batch);
        let is_empty = self.device.is_queue_empty()?;
        // wgpu 30 drops a submission to a lost device in silence. A wait shows that, and here returns at once.
        fence.filter(|_| is_empty).map_or(Ok(()), |fence| self.device.wait_for(&fence))?;
        // The queue may hold the application's work too, and that callback may be stuck behind one of its own.
        Ok(is_empty || self.finished.load(Ordering::Relaxed) >= latest)
    }

    /// Readies the batch for a transfer, which goes alone if the application has the storage's buffers too.
    fn prepare_transfer(&self, batch: &mut BatchGuard<'_>, storage: &Storage) -> Result<()> {
        if storage.is_shared() {
            self.submit_earlier_work(batch)?;
            batch.contents.is_risky = true;
        }
        Ok(())
    }
}

/// Dispatches that are queued under one lock, so that no other thread's work comes between them.
pub(crate) struct Sequence<'a> {
    queue: &'a Queue,
    batch: BatchGuard<'a>,
}

impl Sequence<'_> {
    /// Queues a dispatch, unless `is_ready` fails at the last moment. That is told whether other work may have come in
    /// since the last dispatch, as it can if a submission runs a callback that uses the library.
    pub fn push(&mut self, job: &Job, is_ready: impl FnOnce(bool) -> Result<()>) -> Result<()> {
        let (Self { queue, batch }, pending) = (self, job.pipeline.pending());
        // Work on a buffer that the application has too goes alone and at once: its next write cannot overtake the
        // work, and a buffer that it destroyed takes no other work with it. Nor does a kernel that may not compile.
        // This is asked under the lock, as handing a buffer out submits only the work that was queued before.
        let is_risky = pending.is_some() || job.storages().any(|(storage, _)| storage.is_shared());
        if is_risky || !batch.has_room_for(job.work) {
            queue.submit_earlier_work(batch)?;
        }
        is_ready(std::mem::take(&mut batch.was_released))?;
        job.storages().try_for_each(|(storage, _)| storage.check())?;
        batch.propagate_pending(pending, job.storages());
        job.storages().filter(|&(_, is_written)| is_written).for_each(|(storage, _)| batch.will_write(storage));
        let command = Command::new(job, &mut batch.params);
        command.allocations.iter().for_each(|(allocation, _)| batch.note_use(allocation));
        // Nor may work wait here for an encoder of the application's to overtake it.
        let is_exposed = command.allocations.iter().any(|(allocation, _)| allocation.is_exposed());
        batch.push([Queued::Once(command)], job.work);
        queue.dispatches.fetch_add(1, Ordering::Relaxed);
        batch.contents.is_risky |= is_risky;
        if is_risky || is_exposed || batch.is_full() {
            queue.submit(batch, |_| {})?;
        }
        Ok(())
    }

    /// Lets others queue work again, and waits if the device has fallen too far behind.
    pub fn end(self, wait: Wait) -> Result<()> {
        self.queue.unlock(self.batch, wait)
    }
}

/// The size of a chunk of a transfer, a power of two. With very small buffers, a full chunk would take too many copies.
fn chunk_bytes(device: &Device, budget: Option<u64>) -> u64 {
    let share_of_budget = budget.map_or(u64::MAX, |budget| (budget / CHUNKS_PER_BUDGET).max(SMALLEST_CHUNK));
    let caps =
        [device.limits.buffer_bytes.saturating_mul(1024), device.raw.limits().max_buffer_size / 2, share_of_budget];
    1 << caps.into_iter().fold(TRANSFER_CHUNK, u64::min).ilog2()
}
