//! Writing host bytes into storage, in order with the queued work.

use std::sync::Arc;

use wgpu::BufferUsages;

use super::download::in_parallel;
use super::wait::Mapping;
use super::{Runtime, Storage, Wait, lock, scope};
use crate::types::tuning::{BYTES_PER_COPY_THREAD, CHUNKS_IN_FLIGHT, SMALL_UPLOAD, WORK_PER_BYTE};
use crate::types::{Error, Result};

/// The bus is about this many times slower than the device's memory.
const BUS_SLOWDOWN: u64 = 50;

/// A buffer for uploads, which is mapped again once its last copy has run.
pub(super) struct Staging {
    buffer: wgpu::Buffer,
    mapping: Mapping,
    index: Option<wgpu::SubmissionIndex>,
}

impl Runtime {
    /// Writes `bytes` at `start`, which is on a word. A last partial word is filled up with zeros.
    pub fn upload(&self, storage: &Arc<Storage>, start: u64, bytes: &[u8]) -> Result<()> {
        let (words, rest) = bytes.split_at(bytes.len() / 4 * 4);
        let mut last_word = [0; 4];
        last_word[..rest.len()].copy_from_slice(rest);
        let chunks = words.chunks(self.chunk_bytes() as usize).chain((!rest.is_empty()).then_some(&last_word[..]));
        let mut next = start;
        for (done, chunk) in chunks.enumerate() {
            // A browser cannot wait for a mapping here.
            let uploaded = if chunk.len() as u64 <= SMALL_UPLOAD || cfg!(target_family = "wasm") {
                self.upload_through_queue(storage, next, chunk)
            } else {
                self.upload_through_staging(storage, next, chunk)
            };
            uploaded.inspect_err(|error| storage.note_interruption(done, error))?;
            next += chunk.len() as u64;
        }
        Ok(())
    }

    fn upload_through_queue(&self, storage: &Arc<Storage>, start: u64, bytes: &[u8]) -> Result<()> {
        self.check_alive()?;
        let segments = || storage.segments(start..start + bytes.len() as u64);
        let mut batch = lock(&self.batch);
        // The queue's writes run before the next submission, so they would overtake a batch that uses the buffer.
        if storage.is_shared() || segments().any(|segment| batch.uses(segment.allocation)) {
            self.submit_earlier_work(&mut batch)?;
        }
        let error = self.write_through_queue(&mut batch.tally, |queue| {
            for segment in segments() {
                let part = &bytes[segment.skipped as usize..][..segment.len as usize];
                queue.write_buffer(&segment.allocation.buffer, segment.offset, part);
            }
        });
        segments()
            .for_each(|segment| batch.note_upload(segment.allocation, segment.len * WORK_PER_BYTE * BUS_SLOWDOWN));
        if let Some(error) = error {
            let error = Error::Submission { detail: scope::describe(&error) };
            // Some of the segments may have been written.
            storage.note_interruption(segments().count() - 1, &error);
            return Err(error);
        }
        batch.will_write(storage);
        if storage.is_shared() || batch.is_full() {
            self.submit(&mut batch, |_| {})?;
        }
        let overdue = batch.overdue();
        drop(batch);
        self.catch_up(overdue, Wait::Block)
    }

    fn upload_through_staging(&self, storage: &Arc<Storage>, start: u64, bytes: &[u8]) -> Result<()> {
        self.check_alive()?;
        let len = bytes.len() as u64;
        let buffer = self.upload_buffer(len)?;
        let mut view = buffer.get_mapped_range_mut(..len).map_err(|error| self.lose(error))?;
        let mut unfilled = view.slice(..);
        let parts: Vec<_> = bytes
            .chunks(BYTES_PER_COPY_THREAD)
            .filter_map(|part| Some((unfilled.split_off(..part.len())?, part)))
            .collect();
        in_parallel(parts.into_iter(), |(mut target, part)| target.copy_from_slice(part));
        drop(view);
        scope::capture(&self.device, || buffer.unmap());

        let mut batch = lock(&self.batch);
        if storage.is_shared() {
            self.submit_earlier_work(&mut batch)?;
        }
        batch.will_write(storage);
        batch.ends_with_upload = true;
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
        drop(batch);
        let mapping = self.start_mapping(&buffer, wgpu::MapMode::Write, buffer.size());
        lock(&self.upload_staging).push(Staging { buffer, mapping, index: submitted.index });
        Ok(())
    }

    /// A mapped buffer: a new one while there are few, then the oldest once its copy has run.
    fn upload_buffer(&self, len: u64) -> Result<wgpu::Buffer> {
        loop {
            let mut ring = lock(&self.upload_staging);
            if ring.len() < CHUNKS_IN_FLIGHT {
                break;
            }
            let Staging { buffer, mapping, index } = ring.remove(0);
            drop(ring);
            Wait::block_on(self.finish_mapping(mapping, index, Wait::Block))?;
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
