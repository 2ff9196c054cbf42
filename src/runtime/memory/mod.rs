//! Buffers, who owns them, and what is known of their contents.

mod claims;
mod conflicts;
mod health;
mod pool;
mod storage;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;

pub(crate) use claims::{Claim, ReadClaim, Regions, Steps};
pub(super) use conflicts::OpenRecording;
pub(crate) use pool::Usage;
pub(super) use pool::{Allocation, Arena};
pub(super) use storage::Owner;
pub(crate) use storage::Storage;

use super::device::{Device, Fence, Gated, Mapping, Settings};

/// The buffers of one device. Creating one is the queue's job, as that may have to submit work and wait for it.
pub(crate) struct Memory {
    device: Arc<Device>,
    shared: Gated<Mutex<storage::SharedBuffers>>,
    pub pool: Gated<Mutex<pool::Pool>>,
    /// The idle staging buffers of reads.
    pub download_staging: Gated<Mutex<Vec<Gated<wgpu::Buffer>>>>,
    /// The staging buffers of uploads, oldest first.
    pub upload_staging: Gated<Mutex<Vec<UploadStaging>>>,
    /// The most bytes that tensors and the pool may hold.
    pub budget: Option<u64>,
    /// How many recordings have been begun, which serves as a clock for [`conflicts`].
    recordings_begun: AtomicU64,
}

/// A staging buffer for uploads, which is mapped again once its last copy has run.
pub(crate) struct UploadStaging {
    pub buffer: Gated<wgpu::Buffer>,
    pub mapping: Mapping,
    pub fence: Fence,
}

impl Memory {
    pub fn new(device: &Arc<Device>, settings: &Settings) -> Self {
        let budget = settings.memory_budget.or_else(|| device.adapter.default_budget());
        Self {
            device: Arc::clone(device),
            shared: device.gated(Mutex::default()),
            pool: device.gated(Mutex::new(pool::Pool::new(budget, settings.pool_bytes))),
            download_staging: device.gated(Mutex::default()),
            upload_staging: device.gated(Mutex::default()),
            budget,
            recordings_begun: AtomicU64::new(0),
        }
    }

    pub fn begin_recording(&self) -> OpenRecording {
        OpenRecording(Arc::new(self.recordings_begun.fetch_add(1, Ordering::Relaxed) + 1))
    }

    /// The time, as [`conflicts`] counts it.
    fn now(&self) -> u64 {
        self.recordings_begun.load(Ordering::Relaxed)
    }

    /// Drops every idle buffer.
    pub fn trim(&self) {
        self.pool.lock().clear();
        self.download_staging.lock().clear();
        self.upload_staging.lock().clear();
    }
}
