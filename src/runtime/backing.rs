//! Finding out whether a new buffer has memory behind it, which wgpu's GL backend does not report.

use wgpu::BufferUsages;

use super::wait::Mapping;
use super::{Runtime, Wait, scope};
use crate::types::Result;

/// Smaller buffers are not worth a wait.
const SMALLEST_PROBED: u64 = 1 << 20;
const MARK: [u8; 4] = *b"here";

impl Runtime {
    /// On GL, writes a word to a large storage buffer and waits to read it back. Elsewhere, trusts the backend.
    pub(super) fn has_memory(&self, buffer: &wgpu::Buffer) -> Result<bool> {
        let is_storage = buffer.usage().contains(BufferUsages::STORAGE);
        if !self.device.gate.is_gl || !is_storage || buffer.size() < SMALLEST_PROBED {
            return Ok(true);
        }
        let usage = BufferUsages::MAP_READ | BufferUsages::COPY_DST;
        let Some(echo) = self.create_buffer("stridewise probe", 4, usage)? else { return Ok(false) };
        let mut turn = self.take_turn()?;
        self.submit_earlier_work(&mut turn)?;
        scope::capture(&self.device, || self.queue.write_buffer(buffer, 0, &MARK));
        let submitted = self.submit(&mut turn, |encoder| {
            encoder.copy_buffer_to_buffer(buffer, 0, &echo, 0, 4);
            // A recording counts on a new buffer to hold zeros.
            encoder.clear_buffer(buffer, 0, Some(4));
        })?;
        drop(turn);
        let mapping = Mapping::start(&self.device, &echo, wgpu::MapMode::Read, 4);
        Wait::block_on(self.finish_mapping(mapping, submitted.ticket, Wait::Block))?;
        Ok(echo.get_mapped_range(..).is_ok_and(|bytes| *bytes == MARK))
    }
}
