//! The only layer that talks to wgpu: the device, memory, pipelines, batches, recordings and transfers.

mod arena;
mod backing;
mod backlog;
mod batch;
mod callbacks;
mod claims;
mod command;
mod conflicts;
mod download;
mod encoders;
mod gate;
mod health;
mod open;
mod pipelines;
mod pool;
mod prepared;
mod profiler;
mod progress;
mod recorder;
mod replay;
mod scope;
mod storage;
mod submit;
mod tuning;
mod turn;
mod upload;
mod verdict;
mod versions;
mod wait;

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

pub(crate) use claims::{Claim, ReadClaim, Steps};
pub(crate) use command::{Dispatch, Page};
use gate::{Gate, Gated};
pub use open::AdapterInfo;
pub(crate) use open::Settings;
pub(crate) use pool::Usage;
pub use profiler::KernelTime;
pub(crate) use recorder::refuse_while_recording;
pub(crate) use replay::Replay;
pub(crate) use storage::Storage;
pub use tuning::AdapterKind;
use tuning::Tuning;
pub(crate) use wait::Wait;

use crate::types::tuning::{CHUNKS_IN_FLIGHT, CHUNKS_PER_BUDGET, SMALLEST_CHUNK, TRANSFER_CHUNK};
use crate::types::{Error, Limits, Result};

/// The memory that a [`Gpu`](crate::Gpu) holds now, and the work that it has done since it was made.
/// [`Gpu::counters`](crate::Gpu::counters) gives them, and has an example.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counters {
    /// The bytes of the buffers that tensors and recordings use. Wrapped buffers are not counted.
    pub bytes_live: u64,
    /// The bytes of the idle buffers that wait in the pool for a later tensor.
    pub bytes_pooled: u64,
    /// How many storage buffers have been created. One that is reused from the pool does not count again.
    pub buffers_created: u64,
    /// How many compiled kernels are in the cache now.
    pub pipelines_cached: u64,
    /// How many times a kernel has been compiled.
    pub pipelines_compiled: u64,
    /// How many times a kernel has been dispatched, except through the application's encoder.
    pub dispatches: u64,
    /// How many command buffers have been submitted to the device.
    pub submissions: u64,
}

/// Locks nest only in this order: the gate, the batch, then the others as they stand here. None but the gate is held
/// across a compilation or a wait.
pub(crate) struct Runtime {
    pub device: Gated<wgpu::Device>,
    pub queue: Gated<wgpu::Queue>,
    pub adapter: AdapterInfo,
    pub limits: Limits,
    pub tuning: Tuning,
    /// Bytes in one chunk of a transfer.
    pub chunk_bytes: u64,
    /// Reached through [`Runtime::take_turn`].
    batch: Gated<Arc<Mutex<batch::Batch>>>,
    shared: Gated<Mutex<storage::SharedBuffers>>,
    pool: Gated<Mutex<pool::Pool>>,
    pipelines: Gated<Mutex<pipelines::Cache>>,
    download_staging: Gated<Mutex<Vec<Gated<wgpu::Buffer>>>>,
    upload_staging: Gated<Mutex<Vec<upload::Staging>>>,
    pending_reads: download::PendingReads,
    progress: Gated<Option<progress::Progress>>,
    poller: wait::Poller,
    /// See [`versions::must_poll`].
    must_poll: bool,
    encoders: encoders::Encoders,
    /// How many recordings have been begun, which serves as a clock for [`conflicts`].
    recordings_begun: AtomicU64,
    dispatches: AtomicU64,
    submissions: AtomicU64,
    /// The number of the last submission that is known to have finished.
    finished: Arc<AtomicU64>,
    /// Why the device is lost, once it is.
    lost: OnceLock<String>,
}

impl Runtime {
    /// Takes over a device, whose own handlers stay in place.
    pub fn new(device: wgpu::Device, queue: wgpu::Queue, settings: &Settings) -> Result<Self> {
        let adapter = AdapterInfo::of(&device);
        let gate = Gate { is_gl: adapter.backend == "gl" };
        let (device, queue) = (gate.around(device), gate.around(queue));
        // wgpu would report each use of another device's queue to that device, whose handler panics by default.
        if !versions::owns(&device, &queue) {
            return Err(Error::Argument { op: "adopt", reason: "the queue belongs to another device".into() });
        }
        let limits = open::usable_limits(&device.limits(), settings)?;
        let budget = settings.memory_budget.or_else(|| adapter.default_budget());
        let tuning = Tuning::new(settings.tune_for.unwrap_or(adapter.kind()), adapter.backend);
        let chunk_bytes = chunk_bytes(&device, &limits, budget);
        let pace = batch::Pace {
            batch_work: tuning.batch_work,
            batch_staging: chunk_bytes,
            // A single transfer must not have to wait for itself.
            backlog_staging: budget
                .map_or(u64::MAX, |budget| (budget / 2).max((CHUNKS_IN_FLIGHT as u64 + 1) * chunk_bytes)),
        };
        let ((batch, progress), error) = scope::capture(&device, || {
            let profiler = settings.profile.then(|| profiler::Profiler::new(&device, &queue)).flatten();
            let batch = Mutex::new(batch::Batch::new(&device, pace, profiler));
            (
                gate.around(Arc::new(batch)),
                gate.around(tuning.checks_progress.then(|| progress::Progress::new(&device))),
            )
        });
        if let Some(error) = error {
            return Err(Error::UnusableDevice { detail: scope::describe(&error) });
        }
        Ok(Self {
            limits,
            tuning,
            chunk_bytes,
            batch,
            shared: gate.around(Mutex::default()),
            pool: gate.around(Mutex::new(pool::Pool::new(budget, settings.pool_bytes))),
            pipelines: gate.around(Mutex::new(pipelines::Cache::new(settings.pipelines))),
            download_staging: gate.around(Mutex::default()),
            upload_staging: gate.around(Mutex::default()),
            pending_reads: download::PendingReads::new(pace.backlog_staging),
            progress,
            poller: wait::Poller::default(),
            must_poll: versions::must_poll(&adapter),
            encoders: encoders::Encoders::default(),
            recordings_begun: AtomicU64::new(0),
            dispatches: AtomicU64::new(0),
            submissions: AtomicU64::new(0),
            finished: Arc::default(),
            lost: OnceLock::new(),
            adapter,
            device,
            queue,
        })
    }

    pub fn counters(&self) -> Counters {
        let [dispatches, submissions] =
            [&self.dispatches, &self.submissions].map(|count| count.load(Ordering::Relaxed));
        let mut counters = Counters { dispatches, submissions, ..Counters::default() };
        self.pool.lock().count(&mut counters);
        self.pipelines.lock().count(&mut counters);
        counters
    }

    pub fn trim_pool(&self) {
        self.pool.lock().clear();
        self.download_staging.lock().clear();
        self.upload_staging.lock().clear();
    }

    pub fn trim_pipelines(&self) {
        self.pipelines.lock().clear();
    }

    /// Submits what is queued, and tells without waiting whether all of it has finished.
    pub fn is_idle(&self) -> Result<bool> {
        self.flush()?;
        // Watching flushes the queue's writes, which must not come between a write and its receipt.
        let mut turn = self.take_turn()?;
        let (latest, unwatched) = turn.watch_latest();
        if unwatched {
            let finished = Arc::clone(&self.finished);
            self.queue.on_submitted_work_done(move || _ = finished.fetch_max(latest, Ordering::Relaxed));
        }
        let ticket = turn.backlog.latest();
        drop(turn);
        let is_empty = self.is_queue_empty()?;
        // wgpu 30 drops a submission to a lost device in silence. A wait shows that, and here returns at once.
        ticket.filter(|_| is_empty).map_or(Ok(()), |ticket| self.wait_for(&ticket))?;
        // The queue may hold the application's work too, and that callback may be stuck behind one of its own.
        Ok(is_empty || self.finished.load(Ordering::Relaxed) >= latest)
    }

    fn check_alive(&self) -> Result<()> {
        self.lost.get().map_or(Ok(()), |detail| Err(Error::DeviceLost { detail: detail.clone() }))
    }

    /// Makes this and every later call fail.
    fn lose(&self, detail: impl ToString) -> Error {
        Error::DeviceLost { detail: self.lost.get_or_init(|| detail.to_string()).clone() }
    }

    /// Creates a buffer, or gives `None` if the device has no room.
    fn create_buffer(&self, label: &str, size: u64, usage: wgpu::BufferUsages) -> Result<Option<Gated<wgpu::Buffer>>> {
        let mapped_at_creation = usage.contains(wgpu::BufferUsages::MAP_WRITE);
        let descriptor = wgpu::BufferDescriptor { label: Some(label), size, usage, mapped_at_creation };
        match scope::capture(&self.device, || self.device.gate.around(self.device.create_buffer(&descriptor))) {
            (buffer, None) => Ok(self.has_memory(&buffer)?.then_some(buffer)),
            (_, Some(wgpu::Error::OutOfMemory { .. })) => Ok(None),
            (_, Some(error)) => Err(Error::UnusableDevice { detail: scope::describe(&error) }),
        }
    }

    /// Tries again, with the pool emptied, if the device has no room.
    fn create_buffer_or_trim(&self, label: &str, size: u64, usage: wgpu::BufferUsages) -> Result<Gated<wgpu::Buffer>> {
        if let Some(buffer) = self.create_buffer(label, size, usage)? {
            return Ok(buffer);
        }
        self.trim_pool();
        self.release_dropped()?;
        let no_room = || Error::OutOfMemory { requested: size, live: self.pool.lock().live() };
        self.create_buffer(label, size, usage)?.ok_or_else(no_room)
    }
}

/// A power of two. With very small buffers, a full chunk would take too many copies.
fn chunk_bytes(device: &wgpu::Device, limits: &Limits, budget: Option<u64>) -> u64 {
    let share_of_budget = budget.map_or(u64::MAX, |budget| (budget / CHUNKS_PER_BUDGET).max(SMALLEST_CHUNK));
    let caps = [limits.buffer_bytes.saturating_mul(1024), device.limits().max_buffer_size / 2, share_of_budget];
    1 << caps.into_iter().fold(TRANSFER_CHUNK, u64::min).ilog2()
}

#[cfg(test)]
mod tests;
