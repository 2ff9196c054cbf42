//! Reading storage back, in chunks, with proof that the work before it ran.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use wgpu::BufferUsages;

use super::Queue;
use super::profiler::{KernelTime, Profiler};
use super::submit::Submitted;
use crate::runtime::device::{Compilation, Gated, Mapping, Wait, scope};
use crate::runtime::memory::{ReadClaim, Storage};
use crate::types::tuning::{BYTES_PER_COPY_THREAD, CHUNKS_IN_FLIGHT};
use crate::types::{Element, Error, Result};

/// A staging buffer starts with the progress counter, padded so that the data is aligned for any copy.
const HEADER: u64 = 256;

/// The staging memory of the chunks that no read has collected yet.
///
/// Only its own read can free a chunk, and an async one may not be polled for a long time. So a read cannot wait for
/// the others. When they hold too much it blocks instead, and so adds nothing to them.
pub(crate) struct PendingReads {
    bytes: AtomicU64,
    most_bytes: u64,
}

/// One chunk's share of that memory.
struct Share<'a> {
    reads: &'a PendingReads,
    bytes: u64,
}

impl PendingReads {
    pub fn new(most_bytes: u64) -> Self {
        Self { bytes: AtomicU64::new(0), most_bytes }
    }

    fn add(&self, bytes: u64) -> Share<'_> {
        self.bytes.fetch_add(bytes, Ordering::Relaxed);
        Share { reads: self, bytes }
    }

    fn allowed_wait(&self, wanted: Wait) -> Wait {
        if self.bytes.load(Ordering::Relaxed) > self.most_bytes { Wait::Block } else { wanted }
    }
}

impl Drop for Share<'_> {
    fn drop(&mut self) {
        self.reads.bytes.fetch_sub(self.bytes, Ordering::Relaxed);
    }
}

/// A copy that is on its way to the host.
struct Chunk<'a> {
    staging: Gated<wgpu::Buffer>,
    share: Share<'a>,
    /// Where the wanted bytes lie in the staging buffer.
    wanted: Range<usize>,
    mapping: Mapping,
    submitted: Submitted,
    /// The pending compilations that the bytes depend on.
    pending: Vec<Compilation>,
}

impl Queue {
    /// Fills `elements` from the bytes at `start`. It lets go of the storage and the claim as soon as the last
    /// chunk is queued.
    pub async fn download<T: Element>(
        &self,
        storage: Arc<Storage>,
        start: u64,
        elements: &mut [T],
        mut claim: Option<ReadClaim<'_>>,
        wait: Wait,
    ) -> Result<()> {
        let mut under_way = VecDeque::new();
        let mut next = start;
        for part in elements.chunks_mut(self.chunk_bytes as usize / size_of::<T>()) {
            if under_way.len() == CHUNKS_IN_FLIGHT
                && let Some((chunk, part)) = under_way.pop_front()
            {
                self.finish_chunk(chunk, part, wait).await?;
            }
            let end = next + size_of_val(part) as u64;
            under_way.push_back((self.start_chunk(Some(&storage), next..end)?, part));
            claim.as_mut().map_or(Ok(()), |claim| claim.note_steps(1))?;
            next = end;
        }
        drop((storage, claim));
        for (chunk, part) in under_way {
            self.finish_chunk(chunk, part, wait).await?;
        }
        Ok(())
    }

    pub(in crate::runtime) async fn synchronize(&self, wait: Wait) -> Result<()> {
        let chunk = self.start_chunk(None, 0..0)?;
        let expected = chunk.submitted.expected.clone();
        self.finish_chunk::<u8>(chunk, &mut [], wait).await?;
        expected.check_unreported()
    }

    /// Reads the profiler's timestamps back. It relies on no callback, as one may be stuck behind the application's.
    pub(in crate::runtime) async fn take_profile(&self, wait: Wait) -> Result<Vec<KernelTime>> {
        self.flush()?;
        let due = self.with_profiler(Profiler::close_all)?;
        // The first wait finishes the query sets, and the second resolves and maps them.
        self.synchronize(wait).await?;
        due.mark_finished();
        self.synchronize(wait).await?;
        for mapping in self.with_profiler(|profiler| profiler.mappings(&due))? {
            // A set that cannot be mapped counts as untimed.
            mapping.has_failed().await;
        }
        self.with_profiler(|profiler| profiler.take_totals(&due))
    }

    fn with_profiler<T>(&self, call: impl FnOnce(&mut Profiler) -> T) -> Result<T> {
        self.lock()?.profiler.as_mut().map(call).ok_or_else(|| {
            Error::argument("take_profile", "profiling needs `GpuBuilder::profile` and a device with timestamp queries")
        })
    }

    fn start_chunk(&self, storage: Option<&Storage>, range: Range<u64>) -> Result<Chunk<'_>> {
        self.device.check_alive()?;
        let words = range.start / 4 * 4..range.end.next_multiple_of(4);
        let len = HEADER + words.end - words.start;
        let staging = self.download_buffer(len)?;
        let mut batch = self.lock()?;
        if let Some(storage) = storage {
            self.prepare_transfer(&mut batch, storage)?;
            storage.check()?;
        }
        batch.contents.staged += len - HEADER;
        let pending = storage.map(|storage| storage.health.pending()).unwrap_or_default();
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
            match &*self.progress {
                Some(progress) => encoder.copy_buffer_to_buffer(&progress.counter, 0, &staging, 0, 4),
                // The mapping waits only for a submission that uses its buffer.
                None if storage.is_none() => encoder.clear_buffer(&staging, 0, Some(4)),
                None => {}
            }
        })?;
        batch.start_over();
        // The read is about to wait in its own way, so only a shortage of memory is worth blocking for.
        self.unlock(batch, Wait::Yield)?;
        let first = (HEADER + range.start - words.start) as usize;
        let mapping = Mapping::start(&self.device.raw, &staging, wgpu::MapMode::Read, len);
        let wanted = first..first + (range.end - range.start) as usize;
        Ok(Chunk { share: self.pending_reads.add(staging.size()), staging, wanted, mapping, submitted, pending })
    }

    async fn finish_chunk<T: Element>(&self, chunk: Chunk<'_>, elements: &mut [T], wait: Wait) -> Result<()> {
        let Chunk { staging, share: _share, wanted, mapping, submitted, pending } = chunk;
        self.device.finish_mapping(mapping, submitted.fence, self.pending_reads.allowed_wait(wait)).await?;
        let expected = submitted.expected.count().await;
        pending.iter().try_for_each(Compilation::check)?;
        let bytes = staging
            .get_mapped_range(..wanted.end.next_multiple_of(4) as u64)
            .map_err(|error| self.device.lose(error))?;
        let progress = bytemuck::pod_read_unaligned::<u32>(&bytes[..4]);
        if self.progress.is_some() && progress != expected {
            return Err(self.device.lose(format!("it ran only {progress} of {expected} passes and transfers")));
        }
        let parts = elements
            .chunks_mut(BYTES_PER_COPY_THREAD / size_of::<T>())
            .zip(bytes[wanted].chunks(BYTES_PER_COPY_THREAD));
        in_parallel(parts, |(elements, bytes)| T::copy_from_bytes(elements, bytes));
        drop(bytes);
        scope::capture(&self.device.raw, || staging.unmap());
        let mut idle = self.memory.download_staging.lock();
        if idle.len() == 2 * CHUNKS_IN_FLIGHT {
            idle.remove(0);
        }
        idle.push(staging);
        Ok(())
    }

    fn download_buffer(&self, len: u64) -> Result<Gated<wgpu::Buffer>> {
        // An unaligned chunk is a word longer.
        let size = 2 * HEADER + len.saturating_sub(2 * HEADER).max(1).next_power_of_two();
        let mut idle = self.memory.download_staging.lock();
        if let Some(index) = idle.iter().rposition(|buffer| buffer.size() >= len) {
            return Ok(idle.remove(index));
        }
        drop(idle);
        self.create_buffer_or_trim("stridewise download", size, BufferUsages::MAP_READ | BufferUsages::COPY_DST)
    }
}

/// Copies each part on a thread of its own, as one core is slower than the bus. Parts for which no thread starts are
/// copied on this one.
#[cfg(not(target_family = "wasm"))]
pub(super) fn in_parallel<Part: Send>(parts: impl ExactSizeIterator<Item = Part> + Send, copy: impl Fn(Part) + Sync) {
    let helpers = parts.len().saturating_sub(1);
    let parts = parking_lot::Mutex::new(parts);
    let work = || std::iter::from_fn(|| parts.lock().next()).for_each(&copy);
    if helpers == 0 {
        return work();
    }
    std::thread::scope(|scope| {
        (0..helpers).for_each(|_| _ = std::thread::Builder::new().spawn_scoped(scope, work));
        work();
    });
}

#[cfg(target_family = "wasm")]
pub(super) fn in_parallel<Part>(parts: impl Iterator<Item = Part>, copy: impl Fn(Part)) {
    parts.for_each(copy);
}
