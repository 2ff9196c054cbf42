//! Dispatches wait here as plain data, and go to the device many to a pass.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};

use smallvec::SmallVec;
use wgpu::BufferUsages;

use super::backlog::Backlog;
use super::pipelines::Pipeline;
use super::pool::Allocation;
use super::profiler::Profiler;
use super::progress::Ledger;
use super::turn::Turn;
use super::verdict::Verdict;
use super::{Runtime, Storage, Wait};
use crate::shader::{PARAMS_BYTES, Params};
use crate::types::Result;
use crate::types::tuning::{BATCH_COMMANDS, FIRST_BATCH_WORK, WORK_PER_FRESH_BYTE};

/// How often the batch is emptied to make way for other work.
const ROUNDS_OF_CALLBACKS: usize = 8;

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

/// How far the host may run ahead of the device.
#[derive(Clone, Copy)]
pub(super) struct Pace {
    /// The work at which a batch is submitted.
    pub batch_work: u64,
    /// The bytes of staging memory at which it is.
    pub batch_staging: u64,
    /// The bytes of staging memory that unfinished submissions may hold.
    pub backlog_staging: u64,
}

/// What goes to the queue with the next submission.
#[derive(Default)]
pub(super) struct Load {
    pub commands: Vec<Command>,
    /// Buffers of uploads that wait in wgpu's queue.
    uploads: Vec<Arc<Allocation>>,
    pub written: Vec<Weak<Storage>>,
    /// On the kernel of its only command, if that may yet fail to compile.
    pub doubt: Option<Verdict>,
    /// Whether it has work that the queue may refuse: on a buffer that the caller has too, or by a kernel in doubt.
    pub is_risky: bool,
    /// Whether the copies that follow it are a staged upload, which needs a receipt.
    pub ends_with_upload: bool,
    /// Bytes of staging memory that its transfers hold.
    pub staged: u64,
    work: u64,
}

pub(super) struct Batch {
    /// Counts batches from 1, failed ones too.
    number: u64,
    pub load: Load,
    work_allowed: u64,
    pace: Pace,

    pub params: Vec<u32>,
    pub params_buffer: wgpu::Buffer,
    /// What `params_buffer` holds. A loop often needs the same again, which saves an upload.
    pub params_sent: Vec<u32>,
    params_alignment: usize,

    pub backlog: Backlog,
    pub ledger: Ledger,
    pub profiler: Option<Profiler>,
    watched: u64,
}

impl Batch {
    pub fn new(device: &wgpu::Device, pace: Pace, profiler: Option<Profiler>) -> Self {
        let params_bytes = (BATCH_COMMANDS as u64 * 512).min(device.limits().max_buffer_size / 256 * 256);
        Self {
            number: 1,
            load: Load::default(),
            work_allowed: FIRST_BATCH_WORK.min(pace.batch_work),
            pace,
            params: Vec::new(),
            params_sent: Vec::new(),
            params_buffer: device.create_buffer(&wgpu::BufferDescriptor {
                label: Some("stridewise params"),
                size: params_bytes,
                usage: BufferUsages::UNIFORM | BufferUsages::COPY_DST,
                mapped_at_creation: false,
            }),
            params_alignment: device.limits().min_uniform_buffer_offset_alignment as usize / 4,
            backlog: Backlog::new(pace.backlog_staging),
            ledger: Ledger::default(),
            profiler,
            watched: 0,
        }
    }

    /// The number of the last batch that went to the queue, and whether this is the first call since.
    pub fn watch_latest(&mut self) -> (u64, bool) {
        let latest = self.number - 1;
        (latest, std::mem::replace(&mut self.watched, latest) != latest)
    }

    pub fn uses(&self, allocation: &Allocation) -> bool {
        allocation.last_batch.load(Ordering::Relaxed) == self.number
    }

    pub fn will_write(&mut self, storage: &Arc<Storage>) {
        self.load.written.push(Arc::downgrade(storage));
    }

    pub fn note_upload(&mut self, allocation: &Arc<Allocation>, bytes: u64, work: u64) {
        self.load.uploads.push(Arc::clone(allocation));
        self.load.staged += bytes;
        self.load.work += work;
    }

    fn is_empty(&self) -> bool {
        self.load.commands.is_empty() && self.load.uploads.is_empty()
    }

    pub fn is_full(&self) -> bool {
        self.load.work >= self.work_allowed
            || self.load.staged >= self.pace.batch_staging
            || self.load.commands.len() + self.load.uploads.len() >= BATCH_COMMANDS
            || self.params.len() as u64 * 4 + PARAMS_BYTES > self.params_buffer.size()
            || self.ledger.is_full()
    }

    /// The device will be idle after a read, so the next batch should be short.
    pub fn start_over(&mut self) {
        self.work_allowed = FIRST_BATCH_WORK.min(self.pace.batch_work);
    }

    /// Starts the next batch, which may be longer, and gives what this one held.
    pub fn unload(&mut self) -> Load {
        self.params.clear();
        self.number += 1;
        self.work_allowed = (4 * self.work_allowed).min(self.pace.batch_work);
        // The next is likely to be as long, and growing a list shows in the time of a small operation.
        let (commands, written) =
            (Vec::with_capacity(self.load.commands.len()), Vec::with_capacity(self.load.written.len()));
        std::mem::replace(&mut self.load, Load { commands, written, ..Load::default() })
    }

    /// What a dispatch writes is in doubt if its kernel is, or anything that it reads.
    fn spread_doubts(&mut self, kernel: Option<Verdict>, pages: &[Page<'_>]) {
        if kernel.is_some() || self.ledger.has_doubts() {
            let doubts: Vec<_> = pages.iter().flat_map(|page| page.storage.doubts()).chain(kernel.clone()).collect();
            pages.iter().filter(|page| page.is_written).for_each(|page| page.storage.add_doubts(&doubts));
        }
        self.load.doubt = kernel;
    }

    fn push(&mut self, pipeline: Arc<Pipeline>, dispatch: &Dispatch<'_>) {
        let params_offset = self.params.len() as u32 * 4;
        dispatch.params.encode(&mut self.params);
        self.params.resize(self.params.len().next_multiple_of(self.params_alignment), 0);
        let mut allocations = SmallVec::new();
        for page in dispatch.pages {
            let (allocation, start) = page.storage.locate(page.index * dispatch.params.page_bytes);
            if allocation.last_batch.swap(self.number, Ordering::Relaxed) == 0 && !allocation.is_shared() {
                self.load.work += allocation.size * WORK_PER_FRESH_BYTE;
            }
            allocations.push((Arc::clone(allocation), start));
            if page.is_written {
                self.will_write(page.storage);
            }
        }
        self.load.commands.push(Command { pipeline, allocations, params_offset, groups: dispatch.params.groups });
        self.load.work += dispatch.work;
    }
}

impl Runtime {
    /// Queues a dispatch, and waits if the device has fallen too far behind.
    pub fn enqueue(&self, pipeline: Arc<Pipeline>, dispatch: &Dispatch<'_>, wait: Wait) -> Result<()> {
        let doubt = pipeline.doubt();
        let mut turn = self.take_turn()?;
        // Work on a buffer that the caller has too goes alone and at once: the caller's next write cannot overtake
        // it, and a buffer that the caller destroyed takes no other work with it. Nor does a kernel that is in doubt.
        // This is asked during the turn, as handing a buffer out submits only the work of earlier turns.
        let is_risky = doubt.is_some() || dispatch.pages.iter().any(|page| page.storage.is_shared());
        if is_risky {
            self.submit_earlier_work(&mut turn)?;
        }
        dispatch.pages.iter().try_for_each(|page| page.storage.check())?;
        turn.spread_doubts(doubt, dispatch.pages);
        turn.push(pipeline, dispatch);
        self.dispatches.fetch_add(1, Ordering::Relaxed);
        turn.load.is_risky |= is_risky;
        if is_risky || turn.is_full() {
            self.submit(&mut turn, |_| {})?;
        }
        self.end_turn(turn, wait)
    }

    /// Slows a producer that is too far ahead.
    pub(super) fn end_turn(&self, mut turn: Turn<'_>, wait: Wait) -> Result<()> {
        let overdue = turn.backlog.overdue(wait);
        drop(turn);
        overdue.map_or(Ok(()), |ticket| self.wait_for(&ticket))
    }

    pub fn flush(&self) -> Result<()> {
        let mut turn = self.take_turn()?;
        if turn.is_empty() { Ok(()) } else { self.submit(&mut turn, |_| {}).map(drop) }
    }

    /// Submits the batch. If only that fails, its tensors say so, and the caller's own work goes on.
    ///
    /// Callbacks may fill the batch again meanwhile, and their work goes too, so that it does not share the fate of a
    /// risky dispatch. It is no earlier than the caller's, so it can stay if callbacks never stop adding to it.
    pub(super) fn submit_earlier_work(&self, turn: &mut Turn<'_>) -> Result<()> {
        for _ in 0..ROUNDS_OF_CALLBACKS {
            if !turn.is_empty() {
                _ = self.submit(turn, |_| {});
            }
        }
        self.check_alive()
    }

    /// Readies the batch for a transfer, which goes alone if the caller has the storage's buffers too.
    pub(super) fn prepare_transfer(&self, turn: &mut Turn<'_>, storage: &Storage) -> Result<()> {
        if storage.is_shared() {
            self.submit_earlier_work(turn)?;
            turn.load.is_risky = true;
        }
        Ok(())
    }
}
