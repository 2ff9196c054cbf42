//! Dispatches wait here as plain data, and go to the device many to a pass.

use std::collections::VecDeque;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};

use smallvec::SmallVec;
use wgpu::BufferUsages;

use super::pipelines::Pipeline;
use super::pool::Allocation;
use super::progress::Tally;
use super::verdict::Verdict;
use super::{AdapterInfo, Counters, Runtime, Storage, Wait, lock};
use crate::shader::{PARAMS_BYTES, Params};
use crate::types::Result;
use crate::types::tuning::{
    BATCH_COMMANDS, BATCH_WORK, DISPATCH_WORK, FIRST_BATCH_WORK, SUBMISSIONS_IN_FLIGHT, WORK_PER_FRESH_BYTE,
};

/// A binding-sized part of a storage.
#[derive(Clone, Copy)]
pub(crate) struct Page<'a> {
    pub storage: &'a Arc<Storage>,
    pub index: u64,
    pub is_written: bool,
}

pub(crate) struct Dispatch<'a> {
    pub params: Params<'a>,
    /// One for each storage binding.
    pub pages: &'a [Page<'a>],
    /// Roughly its instructions; see [`WORK_PER_BYTE`](crate::types::tuning::WORK_PER_BYTE).
    pub work: u64,
}

pub(super) struct Command {
    pub pipeline: Arc<Pipeline>,
    /// Each with the first byte that is bound.
    pub allocations: SmallVec<[(Arc<Allocation>, u64); 4]>,
    pub params_offset: u32,
    pub groups: [u32; 3],
}

pub(super) struct Batch {
    /// Counts batches from 1, failed ones too.
    number: u64,
    pub commands: Vec<Command>,
    pub params: Vec<u32>,
    /// Buffers of uploads that wait in wgpu's queue for the next submission.
    uploads: Vec<Arc<Allocation>>,
    pub written: Vec<Weak<Storage>>,
    /// On the kernel of its only command, if that may yet fail to compile.
    doubt: Option<Verdict>,
    /// Whether the copies that follow it are a staged upload, which needs a receipt.
    pub ends_with_upload: bool,
    work: u64,
    work_allowed: u64,
    most_work: u64,

    pub params_buffer: wgpu::Buffer,
    /// What `params_buffer` holds. A loop often needs the same again, which saves an upload.
    pub params_sent: Vec<u32>,
    params_alignment: usize,
    in_flight: VecDeque<wgpu::SubmissionIndex>,
    submissions: u64,
    pub tally: Tally,
    watched: u64,
    dispatches: u64,
}

impl Batch {
    pub fn new(device: &wgpu::Device, adapter: &AdapterInfo) -> Self {
        let params_bytes = (BATCH_COMMANDS as u64 * 512).min(device.limits().max_buffer_size / 256 * 256);
        Self {
            number: 1,
            commands: Vec::new(),
            params: Vec::new(),
            uploads: Vec::new(),
            written: Vec::new(),
            doubt: None,
            ends_with_upload: false,
            work: 0,
            work_allowed: FIRST_BATCH_WORK,
            most_work: if adapter.shares_host_memory { DISPATCH_WORK } else { BATCH_WORK },
            params_sent: Vec::new(),
            params_buffer: device.create_buffer(&wgpu::BufferDescriptor {
                label: Some("stridewise params"),
                size: params_bytes,
                usage: BufferUsages::UNIFORM | BufferUsages::COPY_DST,
                mapped_at_creation: false,
            }),
            params_alignment: device.limits().min_uniform_buffer_offset_alignment as usize / 4,
            in_flight: VecDeque::new(),
            submissions: 0,
            tally: Tally::default(),
            watched: 0,
            dispatches: 0,
        }
    }

    pub fn count(&self, counters: &mut Counters) {
        (counters.dispatches, counters.submissions) = (self.dispatches, self.submissions);
    }

    /// The number of the latest submission, and whether this is the first call since it.
    pub fn watch_latest(&mut self) -> (u64, bool) {
        (self.submissions, std::mem::replace(&mut self.watched, self.submissions) != self.submissions)
    }

    pub fn uses(&self, allocation: &Allocation) -> bool {
        allocation.last_batch.load(Ordering::Relaxed) == self.number
    }

    pub fn will_write(&mut self, storage: &Arc<Storage>) {
        self.written.push(Arc::downgrade(storage));
    }

    pub fn note_upload(&mut self, allocation: &Arc<Allocation>, work: u64) {
        self.uploads.push(Arc::clone(allocation));
        self.work += work;
    }

    fn is_empty(&self) -> bool {
        self.commands.is_empty() && self.uploads.is_empty()
    }

    pub fn is_full(&self) -> bool {
        self.work >= self.work_allowed
            || self.commands.len() + self.uploads.len() >= BATCH_COMMANDS
            || self.params.len() as u64 * 4 + PARAMS_BYTES > self.params_buffer.size()
            || self.tally.is_full()
    }

    /// The device will be idle after a read, so the next batch should be short.
    pub fn start_over(&mut self) {
        self.work_allowed = FIRST_BATCH_WORK;
    }

    /// The submission to wait for if too many are unfinished.
    pub fn overdue(&mut self) -> Option<wgpu::SubmissionIndex> {
        let excess = self.in_flight.len().saturating_sub(SUBMISSIONS_IN_FLIGHT);
        self.in_flight.drain(..excess).next_back()
    }

    /// Counts the batch as submitted, in that many passes.
    pub fn note_submission(&mut self, index: Option<wgpu::SubmissionIndex>, passes: u32) {
        self.submissions += 1;
        self.tally.expect_passes(passes, self.doubt.take());
        self.in_flight.extend(index);
        self.in_flight.drain(..self.in_flight.len().saturating_sub(2 * SUBMISSIONS_IN_FLIGHT));
    }

    /// Starts the next batch, which may be longer.
    pub fn clear(&mut self) {
        self.commands.clear();
        self.params.clear();
        self.uploads.clear();
        self.written.clear();
        (self.doubt, self.ends_with_upload) = (None, false);
        (self.number, self.work) = (self.number + 1, 0);
        self.work_allowed = (4 * self.work_allowed).min(self.most_work);
    }

    /// What a dispatch writes is in doubt if its kernel is, or anything that it reads.
    fn spread_doubts(&mut self, kernel: Option<Verdict>, pages: &[Page<'_>]) {
        if kernel.is_some() || self.tally.has_doubts() {
            let doubts: Vec<_> = pages.iter().flat_map(|page| page.storage.doubts()).chain(kernel.clone()).collect();
            pages.iter().filter(|page| page.is_written).for_each(|page| page.storage.add_doubts(&doubts));
        }
        self.doubt = kernel;
    }

    fn push(&mut self, pipeline: Arc<Pipeline>, dispatch: &Dispatch<'_>) {
        let params_offset = self.params.len() as u32 * 4;
        dispatch.params.encode(&mut self.params);
        self.params.resize(self.params.len().next_multiple_of(self.params_alignment), 0);
        let mut allocations = SmallVec::new();
        for page in dispatch.pages {
            let (allocation, start) = page.storage.locate(page.index * dispatch.params.page_bytes);
            if allocation.last_batch.swap(self.number, Ordering::Relaxed) == 0 && !allocation.is_shared() {
                self.work += allocation.size * WORK_PER_FRESH_BYTE;
            }
            allocations.push((Arc::clone(allocation), start));
            if page.is_written {
                self.will_write(page.storage);
            }
        }
        self.commands.push(Command { pipeline, allocations, params_offset, groups: dispatch.params.groups });
        self.work += dispatch.work;
        self.dispatches += 1;
    }
}

impl Runtime {
    /// Queues a dispatch. With [`Wait::Block`], waits if the device has fallen too far behind.
    pub fn enqueue(&self, pipeline: Arc<Pipeline>, dispatch: &Dispatch<'_>, wait: Wait) -> Result<()> {
        self.check_alive()?;
        let doubt = pipeline.doubt();
        // Work on a buffer that the caller has too goes alone and at once: the caller's next write cannot overtake
        // it, and a buffer that the caller destroyed takes no other work with it. Nor does a kernel that is in doubt.
        let goes_alone = doubt.is_some() || dispatch.pages.iter().any(|page| page.storage.is_shared());
        let mut batch = lock(&self.batch);
        if goes_alone {
            self.submit_earlier_work(&mut batch)?;
        }
        dispatch.pages.iter().try_for_each(|page| page.storage.check())?;
        batch.spread_doubts(doubt, dispatch.pages);
        batch.push(pipeline, dispatch);
        if goes_alone || batch.is_full() {
            self.submit(&mut batch, |_| {})?;
        }
        let overdue = batch.overdue();
        drop(batch);
        self.catch_up(overdue, wait)
    }

    pub fn flush(&self) -> Result<()> {
        self.check_alive()?;
        let mut batch = lock(&self.batch);
        if batch.is_empty() { Ok(()) } else { self.submit(&mut batch, |_| {}).map(drop) }
    }

    /// Submits the batch. If only that fails, its tensors say so, and the caller's own work goes on.
    pub(super) fn submit_earlier_work(&self, batch: &mut Batch) -> Result<()> {
        if !batch.is_empty() {
            _ = self.submit(batch, |_| {});
        }
        self.check_alive()
    }
}
