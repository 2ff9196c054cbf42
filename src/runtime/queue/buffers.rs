//! Creating buffers. To make room for one, or to learn whether it has memory behind it, takes a submission and a wait.

use std::sync::Arc;

use wgpu::BufferUsages;

use super::Queue;
use crate::runtime::device::{Gated, Mapping, Wait, scope};
use crate::runtime::memory::{Allocation, Usage};
use crate::types::{Error, Result};

/// The smallest buffer that is worth a wait to find out whether it has memory.
const SMALLEST_PROBED: u64 = 1 << 20;
const MARK: [u8; 4] = *b"here";

impl Queue {
    /// A storage buffer from the pool, or else a new one.
    pub(in crate::runtime) fn allocate_buffer(&self, size: u64, usage: Usage) -> Result<Arc<Allocation>> {
        let dropped = {
            let mut pool = self.memory.pool.lock();
            if let Some(allocation) = pool.reserve(size, usage)? {
                return Ok(allocation);
            }
            pool.make_room()
        };
        let abilities = BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
        let released = if dropped.is_some() { self.release_dropped() } else { Ok(()) };
        let created = released.and_then(|()| self.create_buffer_or_trim("stridewise tensor", size, abilities));
        let mut pool = self.memory.pool.lock();
        pool.freed(dropped.unwrap_or(0));
        match created {
            Ok(_) => pool.created += 1,
            Err(_) => pool.forget(size, usage),
        }
        Ok(Allocation::new(created?))
    }

    /// Creates a buffer, and tries again with the pool emptied if the device has no room.
    pub(in crate::runtime) fn create_buffer_or_trim(
        &self,
        label: &str,
        size: u64,
        usage: BufferUsages,
    ) -> Result<Gated<wgpu::Buffer>> {
        if let Some(buffer) = self.create_buffer(label, size, usage)? {
            return Ok(buffer);
        }
        self.memory.trim();
        self.release_dropped()?;
        let no_room = || Error::OutOfMemory { requested: size, live: self.memory.pool.lock().live() };
        self.create_buffer(label, size, usage)?.ok_or_else(no_room)
    }

    /// Creates a buffer, or gives `None` if the device has no room.
    fn create_buffer(&self, label: &str, size: u64, usage: BufferUsages) -> Result<Option<Gated<wgpu::Buffer>>> {
        let mapped_at_creation = usage.contains(BufferUsages::MAP_WRITE);
        let descriptor = wgpu::BufferDescriptor { label: Some(label), size, usage, mapped_at_creation };
        match scope::capture(&self.device.raw, || self.device.gated(self.device.raw.create_buffer(&descriptor))) {
            (buffer, None) => Ok(self.has_memory(&buffer)?.then_some(buffer)),
            (_, Some(wgpu::Error::OutOfMemory { .. })) => Ok(None),
            (_, Some(error)) => Err(Error::UnusableDevice { detail: scope::describe(&error) }),
        }
    }

    /// Waits until the buffers that were dropped are freed, which they are once the work that uses them is done.
    fn release_dropped(&self) -> Result<()> {
        let mut batch = self.lock()?;
        self.submit_earlier_work(&mut batch)?;
        let all = self.fence(&batch, None);
        drop(batch);
        self.device.wait_for(&all)
    }

    /// Whether a new buffer has memory behind it. wgpu's GL backend does not report that, so there this writes a word
    /// to a large storage buffer and waits to read it back.
    fn has_memory(&self, buffer: &wgpu::Buffer) -> Result<bool> {
        let is_storage = buffer.usage().contains(BufferUsages::STORAGE);
        if !self.device.raw.gate.is_gl || !is_storage || buffer.size() < SMALLEST_PROBED {
            return Ok(true);
        }
        let usage = BufferUsages::MAP_READ | BufferUsages::COPY_DST;
        let Some(echo) = self.create_buffer("stridewise probe", 4, usage)? else { return Ok(false) };
        let mut batch = self.lock()?;
        self.submit_earlier_work(&mut batch)?;
        scope::capture(&self.device.raw, || self.device.raw_queue.write_buffer(buffer, 0, &MARK));
        let submitted = self.submit(&mut batch, |encoder| {
            encoder.copy_buffer_to_buffer(buffer, 0, &echo, 0, 4);
            // A recording counts on a new buffer to hold zeros.
            encoder.clear_buffer(buffer, 0, Some(4));
        })?;
        drop(batch);
        let mapping = Mapping::start(&self.device.raw, &echo, wgpu::MapMode::Read, 4);
        Wait::block_on(self.device.finish_mapping(mapping, submitted.fence, Wait::Block))?;
        Ok(echo.get_mapped_range(..).is_ok_and(|bytes| *bytes == MARK))
    }
}
