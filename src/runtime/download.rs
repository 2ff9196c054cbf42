//! Reading storage back, in chunks, with proof that the work before it ran.

use std::collections::VecDeque;
use std::ops::Range;

use wgpu::BufferUsages;

use super::submit::Submitted;
use super::verdict::Verdict;
use super::wait::Mapping;
use super::{Runtime, Storage, Wait, lock};
use crate::types::tuning::{BYTES_PER_COPY_THREAD, CHUNKS_IN_FLIGHT, TRANSFER_CHUNK};
use crate::types::{Element, Result};

/// A staging buffer starts with the progress counter, padded so that the data is aligned for any copy.
const HEADER: u64 = 256;

/// A copy that is on its way to the host.
struct Chunk {
    staging: wgpu::Buffer,
    /// Where the wanted bytes lie in it.
    wanted: Range<usize>,
    mapping: Mapping,
    submitted: Submitted,
    /// On the kernels in doubt that its bytes depend on.
    doubts: Vec<Verdict>,
}

impl Runtime {
    /// Bytes in one chunk of a transfer. Very small buffers would make too many copies of a full one.
    pub fn chunk_bytes(&self) -> u64 {
        TRANSFER_CHUNK.min(self.limits.buffer_bytes * 1024).min(1 << (self.largest_buffer / 2).ilog2())
    }

    /// Fills `elements` from the bytes at `start`.
    pub async fn download<T: Element>(
        &self,
        storage: &Storage,
        start: u64,
        elements: &mut [T],
        wait: Wait,
    ) -> Result<()> {
        let mut under_way = VecDeque::new();
        let mut next = start;
        for part in elements.chunks_mut(self.chunk_bytes() as usize / size_of::<T>()) {
            let end = next + size_of_val(part) as u64;
            under_way.push_back((self.start_chunk(Some(storage), next..end)?, part));
            next = end;
            if under_way.len() == CHUNKS_IN_FLIGHT
                && let Some((chunk, part)) = under_way.pop_front()
            {
                self.finish_chunk(chunk, part, wait).await?;
            }
        }
        for (chunk, part) in under_way {
            self.finish_chunk(chunk, part, wait).await?;
        }
        Ok(())
    }

    pub async fn synchronize(&self, wait: Wait) -> Result<()> {
        let chunk = self.start_chunk(None, 0..0)?;
        let tally = chunk.submitted.tally.clone();
        self.finish_chunk::<u8>(chunk, &mut [], wait).await?;
        tally.check_unreported()
    }

    fn start_chunk(&self, storage: Option<&Storage>, range: Range<u64>) -> Result<Chunk> {
        self.check_alive()?;
        let words = range.start / 4 * 4..range.end.next_multiple_of(4);
        let len = HEADER + words.end - words.start;
        let staging = self.download_buffer(len)?;
        let mut batch = lock(&self.batch);
        if storage.is_some_and(Storage::is_shared) {
            self.submit_earlier_work(&mut batch)?;
        }
        storage.map_or(Ok(()), Storage::check)?;
        let doubts = storage.map(Storage::doubts).unwrap_or_default();
        let submitted = self.submit(&mut batch, |encoder| {
            for segment in storage.into_iter().flat_map(|storage| storage.segments(words.clone())) {
                encoder.copy_buffer_to_buffer(
                    &segment.allocation.buffer,
                    segment.offset,
                    &staging,
                    HEADER + segment.skipped,
                    segment.len,
                );
            }
            match &self.progress {
                Some(progress) => encoder.copy_buffer_to_buffer(&progress.counter, 0, &staging, 0, 4),
                // The mapping waits only for a submission that uses its buffer.
                None if storage.is_none() => encoder.clear_buffer(&staging, 0, Some(4)),
                None => {}
            }
        })?;
        batch.start_over();
        drop(batch);
        let first = (HEADER + range.start - words.start) as usize;
        let mapping = self.start_mapping(&staging, wgpu::MapMode::Read, len);
        Ok(Chunk { staging, wanted: first..first + (range.end - range.start) as usize, mapping, submitted, doubts })
    }

    async fn finish_chunk<T: Element>(&self, chunk: Chunk, elements: &mut [T], wait: Wait) -> Result<()> {
        let Chunk { staging, wanted, mapping, submitted, doubts } = chunk;
        self.finish_mapping(mapping, submitted.index, wait).await?;
        let expected = submitted.tally.expected().await;
        doubts.iter().try_for_each(Verdict::check)?;
        let bytes =
            staging.get_mapped_range(..wanted.end.next_multiple_of(4) as u64).map_err(|error| self.lose(error))?;
        let progress = bytemuck::pod_read_unaligned::<u32>(&bytes[..4]);
        if self.progress.is_some() && progress != expected {
            return Err(self.lose(format!("it ran only {progress} of {expected} passes and transfers")));
        }
        let parts = elements
            .chunks_mut(BYTES_PER_COPY_THREAD / size_of::<T>())
            .zip(bytes[wanted].chunks(BYTES_PER_COPY_THREAD));
        in_parallel(parts, |(elements, bytes)| T::copy_from_bytes(elements, bytes));
        drop(bytes);
        super::scope::capture(&self.device, || staging.unmap());
        let mut idle = lock(&self.download_staging);
        if idle.len() == 2 * CHUNKS_IN_FLIGHT {
            idle.remove(0);
        }
        idle.push(staging);
        Ok(())
    }

    fn download_buffer(&self, len: u64) -> Result<wgpu::Buffer> {
        // An unaligned chunk is a word longer.
        let size = 2 * HEADER + len.saturating_sub(2 * HEADER).max(1).next_power_of_two();
        let mut idle = lock(&self.download_staging);
        if let Some(index) = idle.iter().rposition(|buffer| buffer.size() >= len) {
            return Ok(idle.remove(index));
        }
        drop(idle);
        self.create_buffer_or_trim("stridewise download", size, BufferUsages::MAP_READ | BufferUsages::COPY_DST)
    }
}

/// One core copies memory more slowly than the bus does. Parts for which no thread starts are copied here.
pub(super) fn in_parallel<Part: Send>(parts: impl ExactSizeIterator<Item = Part> + Send, copy: impl Fn(Part) + Sync) {
    let helpers = if cfg!(target_family = "wasm") { 0 } else { parts.len().saturating_sub(1) };
    let parts = std::sync::Mutex::new(parts);
    let work = || std::iter::from_fn(|| lock(&parts).next()).for_each(&copy);
    if helpers == 0 {
        return work();
    }
    std::thread::scope(|scope| {
        (0..helpers).for_each(|_| _ = std::thread::Builder::new().spawn_scoped(scope, work));
        work();
    });
}
