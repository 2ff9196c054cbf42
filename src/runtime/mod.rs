//! The only stage that talks to wgpu: the device, memory, pipelines, batches and transfers.

mod backing;
mod batch;
mod download;
mod health;
mod open;
mod pipelines;
mod pool;
mod profiler;
mod progress;
mod scope;
mod storage;
mod submit;
mod upload;
mod verdict;
mod wait;

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

pub(crate) use batch::{Dispatch, Page};
pub use open::AdapterInfo;
pub(crate) use open::Settings;
pub use profiler::KernelTime;
pub(crate) use storage::Storage;
pub(crate) use wait::Wait;

use crate::types::{Error, Limits, Result};

/// What a [`Gpu`](crate::Gpu) holds now, and what it has done since it was made.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counters {
    /// Bytes of the buffers that tensors use. Wrapped buffers are not counted.
    pub bytes_live: u64,
    /// Bytes of the buffers that wait in the pool.
    pub bytes_pooled: u64,
    /// Storage buffers created.
    pub buffers_created: u64,
    /// Pipelines in the cache.
    pub pipelines_cached: u64,
    /// Pipelines compiled.
    pub pipelines_compiled: u64,
    /// Kernels dispatched.
    pub dispatches: u64,
    /// Command buffers submitted.
    pub submissions: u64,
}

/// Locks nest only in the order of the fields, and none is held across a compilation or a wait.
pub(crate) struct Runtime {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    pub adapter: AdapterInfo,
    pub limits: Limits,
    /// The device's own limit, which binds the library's staging buffers.
    largest_buffer: u64,
    batch: Mutex<batch::Batch>,
    shared: Mutex<storage::SharedBuffers>,
    pool: Mutex<pool::Pool>,
    pipelines: Mutex<pipelines::Cache>,
    download_staging: Mutex<Vec<wgpu::Buffer>>,
    upload_staging: Mutex<Vec<upload::Staging>>,
    profiler: Option<Mutex<profiler::Profiler>>,
    progress: Option<progress::Progress>,
    poller: wait::Poller,
    /// The number of the last submission that is known to have finished.
    finished: Arc<AtomicU64>,
    /// Why the device is lost, once it is.
    lost: OnceLock<String>,
}

/// A panic elsewhere cannot leave these structures half changed, so poisoning is ignored.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Runtime {
    /// Takes over a device, whose own handlers stay in place.
    pub fn new(device: wgpu::Device, queue: wgpu::Queue, settings: &Settings) -> Result<Self> {
        let adapter = AdapterInfo::of(&device);
        let limits = open::usable_limits(&device.limits(), settings)?;
        let budget = settings.memory_budget.or_else(|| adapter.default_budget());
        let ((batch, progress), error) = scope::capture(&device, || {
            (batch::Batch::new(&device, &adapter), progress::Progress::if_needed(&device, &adapter))
        });
        if let Some(error) = error {
            return Err(Error::UnusableDevice { detail: scope::describe(&error) });
        }
        Ok(Self {
            limits,
            largest_buffer: device.limits().max_buffer_size,
            batch: Mutex::new(batch),
            shared: Mutex::default(),
            pool: Mutex::new(pool::Pool::new(budget, settings.pool_bytes)),
            pipelines: Mutex::new(pipelines::Cache::new(settings.pipelines)),
            download_staging: Mutex::default(),
            upload_staging: Mutex::default(),
            profiler: settings.profile.then(|| profiler::Profiler::new(&device, &queue)).flatten().map(Mutex::new),
            progress,
            poller: wait::Poller::default(),
            finished: Arc::default(),
            lost: OnceLock::new(),
            adapter,
            device,
            queue,
        })
    }

    pub fn counters(&self) -> Counters {
        let mut counters = Counters::default();
        lock(&self.batch).count(&mut counters);
        lock(&self.pool).count(&mut counters);
        lock(&self.pipelines).count(&mut counters);
        counters
    }

    pub fn trim_pool(&self) {
        lock(&self.pool).clear();
        lock(&self.download_staging).clear();
        lock(&self.upload_staging).clear();
    }

    pub fn trim_pipelines(&self) {
        lock(&self.pipelines).clear();
    }

    /// Submits what is queued, and tells without waiting whether all of it has finished.
    pub fn is_idle(&self) -> Result<bool> {
        self.flush()?;
        // Watching flushes the queue's writes, which must not come between a write and its receipt.
        let mut batch = lock(&self.batch);
        let (latest, unwatched) = batch.watch_latest();
        if unwatched {
            let finished = Arc::clone(&self.finished);
            self.queue.on_submitted_work_done(move || _ = finished.fetch_max(latest, Ordering::Relaxed));
        }
        drop(batch);
        self.poll(wgpu::PollType::Poll)?;
        Ok(self.finished.load(Ordering::Relaxed) >= latest)
    }

    fn check_alive(&self) -> Result<()> {
        self.lost.get().map_or(Ok(()), |detail| Err(Error::DeviceLost { detail: detail.clone() }))
    }

    /// Makes this and every later call fail.
    fn lose(&self, detail: impl ToString) -> Error {
        Error::DeviceLost { detail: self.lost.get_or_init(|| detail.to_string()).clone() }
    }

    /// Creates a buffer, or gives `None` if the device has no room.
    fn create_buffer(&self, label: &str, size: u64, usage: wgpu::BufferUsages) -> Result<Option<wgpu::Buffer>> {
        let mapped_at_creation = usage.contains(wgpu::BufferUsages::MAP_WRITE);
        let descriptor = wgpu::BufferDescriptor { label: Some(label), size, usage, mapped_at_creation };
        match scope::capture(&self.device, || self.device.create_buffer(&descriptor)) {
            (buffer, None) => Ok(self.has_memory(&buffer)?.then_some(buffer)),
            (_, Some(wgpu::Error::OutOfMemory { .. })) => Ok(None),
            (_, Some(error)) => Err(Error::UnusableDevice { detail: scope::describe(&error) }),
        }
    }

    /// Tries again, with the pool emptied, if the device has no room.
    fn create_buffer_or_trim(&self, label: &str, size: u64, usage: wgpu::BufferUsages) -> Result<wgpu::Buffer> {
        if let Some(buffer) = self.create_buffer(label, size, usage)? {
            return Ok(buffer);
        }
        self.trim_pool();
        self.release_dropped()?;
        let no_room = || Error::OutOfMemory { requested: size, live: lock(&self.pool).live() };
        self.create_buffer(label, size, usage)?.ok_or_else(no_room)
    }
}

#[cfg(test)]
mod tests;
