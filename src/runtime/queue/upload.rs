//! Writing host bytes into storage, in order with the queued work.

use std::borrow::Cow;
use std::sync::Arc;

use wgpu::BufferUsages;

use super::Queue;
use super::download::in_parallel;
use crate::runtime::device::{Gated, Mapping, Wait, scope};
use crate::runtime::memory::{Allocation, Storage, UploadStaging};
use crate::types::Result;
use crate::types::tuning::{BYTES_PER_COPY_THREAD, CHUNKS_IN_FLIGHT, SMALL_UPLOAD, WORK_PER_BYTE};

/// The bus is about this many times slower than the device's memory.
const BUS_SLOWDOWN: u64 = 50;

impl Queue {
    /// Writes `bytes` at `start`, which is on a word, in a step for each chunk. A last partial word is filled up with
    /// zeros.
    pub fn upload(&self, storage: &Arc<Storage>, start: u64, bytes: &[u8]) -> Result<()> {
        for (done, chunk) in bytes.chunks(self.chunk_bytes as usize).enumerate() {
            let start = start + done as u64 * self.chunk_bytes;
            // A browser cannot wait for a mapping here.
            let uploaded = if chunk.len() as u64 <= SMALL_UPLOAD || cfg!(target_family = "wasm") {
                self.upload_through_queue(storage, start, &whole_words(chunk))
            } else {
                self.upload_through_staging(storage, start, chunk)
            };
            uploaded.inspect_err(|error| storage.health.note_interruption(done, error))?;
        }
        Ok(())
    }

    /// Fills a recording's new buffer of params. Whichever submission comes next takes the write along.
    pub(in crate::runtime) fn upload_params(&self, buffer: &Arc<Allocation>, bytes: &[u8]) -> Result<()> {
        let mut batch = self.lock()?;
        let written =
            self.write_through_queue(&mut batch.expected, |queue| queue.write_buffer(&buffer.buffer, 0, bytes));
        batch.note_upload(buffer, bytes.len() as u64, 0);
        if batch.is_full() {
            self.submit_earlier_work(&mut batch)?;
        }
        written
    }

    fn upload_through_queue(&self, storage: &Arc<Storage>, start: u64, bytes: &[u8]) -> Result<()> {
        let segments = || storage.segments(start..start + bytes.len() as u64);
        let mut batch = self.lock()?;
        // The queue's writes run before the next submission, so they would overtake a batch that uses the buffer.
        if segments().any(|segment| batch.uses(segment.allocation)) {
            self.submit_earlier_work(&mut batch)?;
        }
        self.prepare_transfer(&mut batch, storage)?;
        let written = self.write_through_queue(&mut batch.expected, |queue| {
            for segment in segments() {
                let part = &bytes[segment.skipped as usize..][..segment.len as usize];
                queue.write_buffer(&segment.allocation.buffer, segment.offset, part);
            }
        });
        for segment in segments() {
            batch.note_upload(segment.allocation, segment.len, segment.len * WORK_PER_BYTE * BUS_SLOWDOWN);
        }
        // Some of the segments may have been written.
        written.inspect_err(|error| storage.health.note_interruption(segments().count() - 1, error))?;
        batch.will_write(storage);
        if batch.contents.is_risky || batch.is_full() {
            self.submit(&mut batch, |_| {})?;
        }
        self.unlock(batch, Wait::Block)
    }

    fn upload_through_staging(&self, storage: &Arc<Storage>, start: u64, bytes: &[u8]) -> Result<()> {
        self.device.check_alive()?;
        let len = bytes.len().next_multiple_of(4) as u64;
        let buffer = self.upload_buffer(len)?;
        // Each thread has a view of its own, as wgpu 30 cannot send a part of one.
        let view_for = |(part, start): (_, usize)| {
            let end = len.min((start + BYTES_PER_COPY_THREAD) as u64);
            Ok((buffer.get_mapped_range_mut(start as u64..end).map_err(|error| self.device.lose(error))?, part))
        };
        let parts = bytes.chunks(BYTES_PER_COPY_THREAD).zip((0..).step_by(BYTES_PER_COPY_THREAD)).map(view_for);
        in_parallel(parts.collect::<Result<Vec<(_, &[u8])>>>()?.into_iter(), |(mut view, part)| {
            view.slice(..part.len()).copy_from_slice(part);
            view.slice(part.len()..).fill(0);
        });
        scope::capture(&self.device.raw, || buffer.unmap());

        let mut batch = self.lock()?;
        self.prepare_transfer(&mut batch, storage)?;
        batch.will_write(storage);
        batch.contents.ends_with_upload = true;
        batch.contents.staged += len;
        let submitted = self.submit(&mut batch, |encoder| {
            for segment in storage.segments(start..start + len) {
                encoder.copy_buffer_to_buffer(
                    &buffer,
                    segment.skipped,
                    &segment.allocation.buffer,
                    segment.offset,
                    segment.len,
                );
            }
        })?;
        self.unlock(batch, Wait::Block)?;
        let mapping = Mapping::start(&self.device.raw, &buffer, wgpu::MapMode::Write, buffer.size());
        self.memory.upload_staging.lock().push(UploadStaging { buffer, mapping, fence: submitted.fence });
        Ok(())
    }

    /// A mapped buffer: a new one while there are few, then the oldest once its copy has run.
    fn upload_buffer(&self, len: u64) -> Result<Gated<wgpu::Buffer>> {
        loop {
            let mut ring = self.memory.upload_staging.lock();
            if ring.len() < CHUNKS_IN_FLIGHT {
                break;
            }
            let UploadStaging { buffer, mapping, fence } = ring.remove(0);
            drop(ring);
            Wait::block_on(self.device.finish_mapping(mapping, fence, Wait::Block))?;
            if buffer.size() >= len {
                return Ok(buffer);
            }
        }
        self.create_buffer_or_trim(
            "stridewise upload",
            len.next_power_of_two(),
            BufferUsages::MAP_WRITE | BufferUsages::COPY_SRC,
        )
    }
}

fn whole_words(bytes: &[u8]) -> Cow<'_, [u8]> {
    match bytes.len() % 4 {
        0 => bytes.into(),
        partial => [bytes, &[0; 4][partial..]].concat().into(),
    }
}
