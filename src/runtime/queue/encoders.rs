//! The application's encoders that hold recorded work: when they are submitted, and how many passes they have until
//! then.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use crate::runtime::device::{Device, Gated, scope};
use crate::types::{Error, Result};

/// Metal loses the device when 4,096 command buffers have been made and not submitted. wgpu makes two for a pass and
/// one for an encoder, so this leaves a quarter of them for other work.
const MOST_UNSUBMITTED_PASSES: u64 = 1024;

#[derive(Default)]
pub(crate) struct Encoders {
    /// A buffer that stays mapped for as long as it lives. See [`Encoders::on_submit`].
    mapped: OnceLock<Gated<wgpu::Buffer>>,
    unsubmitted_passes: Arc<AtomicU64>,
}

/// Passes that count as unsubmitted until this is dropped.
pub(crate) struct UnsubmittedPasses {
    count: u64,
    total: Arc<AtomicU64>,
}

impl Drop for UnsubmittedPasses {
    fn drop(&mut self) {
        self.total.fetch_sub(self.count, Ordering::Relaxed);
    }
}

impl Encoders {
    /// Counts more passes as unsubmitted. Fails if so many would put a Metal device at risk.
    pub fn count_unsubmitted(&self, device: &Device, count: u64) -> Result<UnsubmittedPasses> {
        let passes = UnsubmittedPasses { count, total: Arc::clone(&self.unsubmitted_passes) };
        let given = passes.total.fetch_add(count, Ordering::Relaxed) + count;
        if given > MOST_UNSUBMITTED_PASSES && device.adapter.backend == "metal" {
            let what = "passes in encoders that have not been submitted";
            return Err(Error::limit("encode", what, given, MOST_UNSUBMITTED_PASSES));
        }
        Ok(passes)
    }

    /// Has `callback` called inside the `Queue::submit` that takes the encoder, or dropped with an encoder that none
    /// takes.
    ///
    /// wgpu has a callback only for the end of the work, which is too late: a result may be used as soon as it is
    /// submitted. But it can be asked to map a buffer at that moment, and if the buffer is mapped already, it answers
    /// at once and raises no error.
    pub fn on_submit(
        &self,
        device: &Device,
        encoder: &wgpu::CommandEncoder,
        callback: impl FnOnce() + wgpu::WasmNotSend + 'static,
    ) {
        let mapped = self.mapped.get_or_init(|| {
            let (label, usage) = (Some("stridewise signal"), wgpu::BufferUsages::MAP_WRITE);
            let descriptor = wgpu::BufferDescriptor { label, size: 4, usage, mapped_at_creation: true };
            scope::capture(&device.raw, || device.gated(device.raw.create_buffer(&descriptor))).0
        });
        encoder.map_buffer_on_submit(mapped, wgpu::MapMode::Write, .., move |_| callback());
    }
}
