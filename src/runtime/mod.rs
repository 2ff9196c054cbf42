//! The only layer that talks to wgpu.

// The folders, from the top. Each imports only from those below it.
mod recording;

mod queue;

mod memory;

mod device;

#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::sync::atomic::Ordering;

use wgpu::BufferUsages;

use device::Device;
pub use device::{AdapterInfo, AdapterKind};
pub(crate) use device::{Pipeline, Settings, Wait, open};
use memory::{Allocation, Memory, Owner};
pub(crate) use memory::{Claim, ReadClaim, Regions, Steps, Storage, Usage};
pub use queue::KernelTime;
use queue::Queue;
pub(crate) use queue::{Bound, Job};
pub(crate) use recording::{Recorder, Replay, refuse_while_recording};

use crate::plan::Target;
use crate::types::{Error, Result};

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

/// All that a `Gpu` holds. Its methods are those that need more than one of the parts, mostly to ask whether this
/// thread is recording.
pub(crate) struct Runtime {
    pub queue: Arc<Queue>,
    pub memory: Arc<Memory>,
    pub device: Arc<Device>,
}

impl Runtime {
    pub fn new((device, queue): (wgpu::Device, wgpu::Queue), settings: &Settings) -> Result<Self> {
        Self::on(Device::new(device, queue, settings)?, settings)
    }

    fn on(device: Device, settings: &Settings) -> Result<Self> {
        let device = Arc::new(device);
        let memory = Arc::new(Memory::new(&device, settings));
        Ok(Self { queue: Arc::new(Queue::new(&device, &memory, settings)?), memory, device })
    }

    pub fn counters(&self) -> Counters {
        let (pool, pipelines) = (self.memory.pool.lock(), self.device.pipelines.lock());
        Counters {
            bytes_live: pool.live(),
            bytes_pooled: pool.idle_bytes,
            buffers_created: pool.created,
            pipelines_cached: pipelines.cached(),
            pipelines_compiled: pipelines.compiled,
            dispatches: self.queue.dispatches.load(Ordering::Relaxed),
            submissions: self.queue.submissions.load(Ordering::Relaxed),
        }
    }

    pub fn target(&self) -> Target {
        let Device { limits, tuning, generic_len, .. } = *self.device;
        let features = self.device.probes.features();
        Target {
            limits,
            features,
            unroll_budget: tuning.unroll_budget,
            held_words: tuning.held_words,
            dispatch_work: tuning.dispatch_work,
            generic_len,
        }
    }

    /// Fails if tensors of so many bytes would pass the memory budget.
    pub fn check_budget(&self, bytes: u64) -> Result<()> {
        let counted = Recorder::of(&self.queue)?.map_or(0, |recorder| recorder.arena.idle_bytes());
        self.memory.pool.lock().check_budget(bytes.saturating_sub(counted))
    }

    /// Storage with unknown contents, which the caller must write in full.
    pub fn allocate(&self, bytes: u64, usage: Usage) -> Result<Storage> {
        self.device.check_alive()?;
        let recorder = Recorder::of(&self.queue)?;
        // A tensor of several buffers is refused before any of them is made.
        if bytes > self.device.limits.buffer_bytes && usage == Usage::Tensor {
            self.check_budget(bytes)?;
        }
        let Some(recorder) = recorder else {
            return Storage::new(&self.memory, bytes, Owner::Pool(usage), |size| {
                self.queue.allocate_buffer(size, usage)
            });
        };
        Storage::new(&self.memory, bytes, Owner::Arena(Arc::downgrade(&recorder.arena)), |size| recorder.allocate(size))
    }

    /// Storage for the grids of indirect dispatches. Few calls need such a buffer, and a few devices cannot make one,
    /// so the pool's buffers are not of this kind.
    pub fn allocate_grids(&self, bytes: u64) -> Result<Storage> {
        self.device.check_alive()?;
        let usage = BufferUsages::STORAGE | BufferUsages::INDIRECT;
        let buffer = self.queue.create_buffer_or_trim("stridewise grids", bytes, usage)?;
        Ok(Storage::unpooled(&self.memory, Allocation::new(buffer)))
    }

    /// Storage that a kernel sees all of, whatever the size of a binding.
    pub fn allocate_unpaged(&self, bytes: u64) -> Result<Storage> {
        self.device.check_alive()?;
        let buffer = self.queue.create_buffer_or_trim("stridewise partial result", bytes, BufferUsages::STORAGE)?;
        Ok(Storage::unpooled(&self.memory, Allocation::with_paging(buffer, false)))
    }

    pub async fn synchronize(&self, wait: Wait) -> Result<()> {
        refuse_while_recording("a wait for the device")?;
        self.queue.synchronize(wait).await
    }

    pub async fn take_profile(&self, wait: Wait) -> Result<Vec<KernelTime>> {
        refuse_while_recording("a wait for the device")?;
        self.queue.take_profile(wait).await
    }
}

/// Whether a result may take a storage over once nothing else holds it. A recording may not overwrite what it is given,
/// as its next run reads that again.
pub(crate) fn can_take_over(storage: &Storage) -> bool {
    !storage.is_exposed() && Recorder::current().is_none_or(|recorder| storage.is_from(&recorder.arena))
}

/// Marks a storage's contents as unknown if a write failed after some of its parts were done. If they were only
/// recorded, the contents are sound and the recording is not.
pub(crate) fn note_interruption(storage: &Storage, parts_done: usize, cause: &Error) {
    match Recorder::current() {
        Some(recorder) if parts_done > 0 => recorder.fail(cause),
        _ => storage.health.note_interruption(parts_done, cause),
    }
}
