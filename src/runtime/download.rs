//! Reading storage back, in chunks, with proof that the work before it ran.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use wgpu::BufferUsages;

use super::gate::Gated;
use super::submit::Submitted;
use super::verdict::Verdict;
use super::wait::Mapping;
use super::{ReadClaim, Runtime, Storage, Wait, refuse_while_recording};
use crate::types::tuning::{BYTES_PER_COPY_THREAD, CHUNKS_IN_FLIGHT};
use crate::types::{Element, Result};

/// A staging buffer starts with the progress counter, padded so that the data is aligned for any copy.
const HEADER: u64 = 256;

/// The staging memory of the chunks that no read has collected yet.
///
/// Only its own read can free a chunk, and an async one may not be polled for a long time. So a read cannot wait for
/// the others. When they hold too much it blocks instead, and so adds nothing to them.
pub(super) struct PendingReads {
    bytes: AtomicU64,
    most_bytes: u64,
}

/// A chunk's part of them.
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
    /// Where the wanted bytes lie in it.
    wanted: Range<usize>,
    mapping: Mapping,
    submitted: Submitted,
    /// On the kernels in doubt that its bytes depend on.
    doubts: Vec<Verdict>,
}

impl Runtime {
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

    pub async fn synchronize(&self, wait: Wait) -> Result<()> {
        let chunk = self.start_chunk(None, 0..0)?;
        let ledger = chunk.submitted.ledger.clone();
        self.finish_chunk::<u8>(chunk, &mut [], wait).await?;
        ledger.check_unreported()
    }

    fn start_chunk(&self, storage: Option<&Storage>, range: Range<u64>) -> Result<Chunk<'_>> {
        refuse_while_recording(if storage.is_some() { "a read" } else { "a wait for the device" })?;
        self.check_alive()?;
        let words = range.start / 4 * 4..range.end.next_multiple_of(4);
        let len = HEADER + words.end - words.start;
        let staging = self.download_buffer(len)?;
        let mut turn = self.take_turn()?;
        if let Some(storage) = storage {
            self.prepare_transfer(&mut turn, storage)?;
            storage.check()?;
        }
        turn.load.staged += len - HEADER;
        let doubts = storage.map(Storage::doubts).unwrap_or_default();
        let submitted = self.submit(&mut turn, |encoder| {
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
        turn.start_over();
        // The read is about to wait in its own way, so only a shortage of memory is worth blocking for.
        self.end_turn(turn, Wait::Yield)?;
        let first = (HEADER + range.start - words.start) as usize;
        let mapping = Mapping::start(&self.device, &staging, wgpu::MapMode::Read, len);
        let wanted = first..first + (range.end - range.start) as usize;
        Ok(Chunk { share: self.pending_reads.add(staging.size()), staging, wanted, mapping, submitted, doubts })
    }

    async fn finish_chunk<T: Element>(&self, chunk: Chunk<'_>, elements: &mut [T], wait: Wait) -> Result<()> {
        let Chunk { staging, share: _share, wanted, mapping, submitted, doubts } = chunk;
        self.finish_mapping(mapping, submitted.ticket, self.pending_reads.allowed_wait(wait)).await?;
        let expected = submitted.ledger.expected().await;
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
        let mut idle = self.download_staging.lock();
        if idle.len() == 2 * CHUNKS_IN_FLIGHT {
            idle.remove(0);
        }
        idle.push(staging);
        Ok(())
    }

    fn download_buffer(&self, len: u64) -> Result<Gated<wgpu::Buffer>> {
        // An unaligned chunk is a word longer.
        let size = 2 * HEADER + len.saturating_sub(2 * HEADER).max(1).next_power_of_two();
        let mut idle = self.download_staging.lock();
        if let Some(index) = idle.iter().rposition(|buffer| buffer.size() >= len) {
            return Ok(idle.remove(index));
        }
        drop(idle);
        self.create_buffer_or_trim("stridewise download", size, BufferUsages::MAP_READ | BufferUsages::COPY_DST)
    }
}

/// One core copies memory more slowly than the bus does. Parts for which no thread starts are copied here.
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
