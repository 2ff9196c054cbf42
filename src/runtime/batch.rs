//! Dispatches wait here as plain data, and go to the device many to a pass.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};

use wgpu::BufferUsages;

use super::backlog::Backlog;
use super::command::{Command, Dispatch, ParamsList};
use super::pipelines::Pipeline;
use super::pool::Allocation;
use super::prepared::PreparedCommand;
use super::profiler::Profiler;
use super::progress::Ledger;
use super::turn::Turn;
use super::verdict::Verdict;
use super::{Runtime, Storage, Wait};
use crate::types::Result;
use crate::types::tuning::{BATCH_COMMANDS, FIRST_BATCH_WORK, WORK_PER_FRESH_BYTE};

/// How often the batch is emptied to make way for other work.
const ROUNDS_OF_CALLBACKS: usize = 8;

/// One dispatch in a batch.
#[derive(Clone)]
pub(super) enum Queued {
    Once(Command),
    Recorded { prepared: Arc<PreparedCommand>, starts_pass: bool },
}

impl Queued {
    pub fn label(&self) -> &str {
        match self {
            Self::Once(command) => &command.pipeline.label,
            Self::Recorded { prepared, .. } => &prepared.command.pipeline.label,
        }
    }

    /// Whether it may not share a pass with the entry before it.
    pub fn starts_pass(&self) -> bool {
        matches!(self, Self::Recorded { starts_pass: true, .. })
    }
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
#[derive(Clone, Default)]
pub(super) struct Load {
    pub commands: Vec<Queued>,
    /// Buffers of uploads that wait in wgpu's queue.
    uploads: Vec<Arc<Allocation>>,
    pub written: Vec<Weak<Storage>>,
    /// On the kernels of its only command or recording, if they may yet fail to compile.
    pub doubt: Option<Verdict>,
    /// Whether it has work that the queue may refuse: on a buffer that the caller has too, or by a kernel in doubt.
    pub is_risky: bool,
    /// Whether the copies that follow it are a staged upload, which needs a receipt.
    pub ends_with_upload: bool,
    /// Bytes of staging memory that its transfers hold.
    pub staged: u64,
    work: u64,
}

/// A batch as it was before risky work joined it.
pub(super) struct Checkpoint {
    load: Load,
    params: ParamsList,
}

pub(super) struct Batch {
    /// Counts batches from 1, failed ones too.
    number: u64,
    pub load: Load,
    work_allowed: u64,
    pub pace: Pace,

    pub params: ParamsList,
    pub params_buffer: wgpu::Buffer,
    /// What `params_buffer` holds. A loop often needs the same again, which saves an upload.
    pub params_sent: Vec<u32>,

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
            params: ParamsList::new(device),
            params_sent: Vec::new(),
            params_buffer: device.create_buffer(&wgpu::BufferDescriptor {
                label: Some("stridewise params"),
                size: params_bytes,
                usage: BufferUsages::UNIFORM | BufferUsages::COPY_DST,
                mapped_at_creation: false,
            }),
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

    pub fn is_empty(&self) -> bool {
        self.load.commands.is_empty() && self.load.uploads.is_empty()
    }

    /// Whether so much more work can join it. Closing a batch only once it is full would let a pass grow to nearly
    /// twice the work that is meant to keep it clear of a watchdog.
    pub fn has_room_for(&self, work: u64) -> bool {
        self.load.commands.is_empty() || self.load.work + work <= self.pace.batch_work
    }

    pub fn is_full(&self) -> bool {
        self.load.work >= self.work_allowed
            || self.load.staged >= self.pace.batch_staging
            || self.load.commands.len() + self.load.uploads.len() >= BATCH_COMMANDS
            || self.params.buffer_bytes() > self.params_buffer.size()
            || self.ledger.is_full()
    }

    /// The device will be idle after a read, so the next batch should be short.
    pub fn start_over(&mut self) {
        self.work_allowed = FIRST_BATCH_WORK.min(self.pace.batch_work);
    }

    /// Starts the next batch, which may be longer, and gives what this one held.
    pub fn unload(&mut self) -> Load {
        self.params.words.clear();
        self.number += 1;
        self.work_allowed = (4 * self.work_allowed).min(self.pace.batch_work);
        // The next is likely to be as long, and growing a list shows in the time of a small operation.
        let (commands, written) =
            (Vec::with_capacity(self.load.commands.len()), Vec::with_capacity(self.load.written.len()));
        std::mem::replace(&mut self.load, Load { commands, written, ..Load::default() })
    }

    /// For [`Runtime::submit_or_go_back`]. What the work so far writes moves there, out of the way of a failure.
    pub fn checkpoint(&mut self) -> Checkpoint {
        let written = std::mem::take(&mut self.load.written);
        Checkpoint { load: Load { written, ..self.load.clone() }, params: self.params.clone() }
    }

    /// What work writes is in doubt if its kernel is, or anything that it reads. Each storage comes with whether it is
    /// written.
    pub fn spread_doubts<'a>(
        &mut self,
        kernel: Option<Verdict>,
        storages: impl Iterator<Item = (&'a Arc<Storage>, bool)> + Clone,
    ) {
        if kernel.is_some() || self.ledger.has_doubts() {
            let inherited = storages.clone().flat_map(|(storage, _)| storage.doubts());
            let doubts: Vec<_> = inherited.chain(kernel.clone()).collect();
            storages.filter(|&(_, is_written)| is_written).for_each(|(storage, _)| storage.add_doubts(&doubts));
        }
        self.load.doubt = kernel;
    }

    pub fn note_use(&mut self, allocation: &Allocation) {
        if allocation.last_batch.swap(self.number, Ordering::Relaxed) == 0 && !allocation.is_exposed() {
            self.load.work += allocation.size * WORK_PER_FRESH_BYTE;
        }
    }

    pub fn push(&mut self, entries: impl IntoIterator<Item = Queued>, work: u64) {
        self.load.commands.extend(entries);
        self.load.work += work;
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
        if is_risky || !turn.has_room_for(dispatch.work) {
            self.submit_earlier_work(&mut turn)?;
        }
        dispatch.pages.iter().try_for_each(|page| page.storage.check())?;
        turn.spread_doubts(doubt, dispatch.pages.iter().map(|page| (page.storage, page.is_written)));
        dispatch.pages.iter().filter(|page| page.is_written).for_each(|page| turn.will_write(page.storage));
        let command = Command::new(pipeline, dispatch, &mut turn.params);
        command.allocations.iter().for_each(|(allocation, _)| turn.note_use(allocation));
        // Nor may work wait here for an encoder of the caller's to overtake it.
        let is_exposed = command.allocations.iter().any(|(allocation, _)| allocation.is_exposed());
        turn.push([Queued::Once(command)], dispatch.work);
        self.dispatches.fetch_add(1, Ordering::Relaxed);
        turn.load.is_risky |= is_risky;
        if is_risky || is_exposed || turn.is_full() {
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

    /// Submits the batch. If the queue refuses it, only what came after the checkpoint is lost: the rest is sent again.
    pub(super) fn submit_or_go_back(&self, turn: &mut Turn<'_>, checkpoint: Checkpoint) -> Result<()> {
        // No callback runs after a refusal, so the batch is then still empty.
        self.submit_once(turn, |_| {}).map(drop).inspect_err(|_| {
            Checkpoint { load: turn.load, params: turn.params } = checkpoint;
            _ = self.submit(turn, |_| {});
        })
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
