//! Recorded work: what it holds on to, and how it goes into the batch or into the application's encoder.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};

use rustc_hash::{FxHashMap, FxHashSet};

use super::draft::{Draft, UsedStorage, try_binding};
use crate::runtime::device::{Compilation, Wait};
use crate::runtime::memory::{Allocation, Arena, Storage};
use crate::runtime::queue::{BatchGuard, BindGroups, PreparedCommand, Queue, Queued};
use crate::types::{Layout, Result};

/// Metal makes two command buffers of a pass, and loses the device when 4,096 are open. So a very long recording is cut
/// into this many equal shares of work, which uneven dispatches turn into at most twice as many passes.
const MOST_SHARES: u64 = 256;

pub(crate) struct Replay {
    pub queue: Arc<Queue>,
    pub(super) commands: Vec<Arc<PreparedCommand>>,
    /// Where each pass ends. To Metal's watchdog a pass is a job of its own, so none is longer than a batch.
    pass_ends: Vec<usize>,
    /// The storages that can be used from outside. Holding them keeps their buffers from being given to a result.
    pub(super) storages: Vec<UsedStorage>,
    /// Every buffer that the recording uses, each with a command that binds it if there is one.
    allocations: Vec<(Arc<Allocation>, Option<Arc<PreparedCommand>>)>,
    /// The arenas that hold the buffers of the temporaries, including those of nested recordings.
    pub(super) arenas: Vec<Arc<Arena>>,
    /// The compilation of all the kernels, if some of them were pending.
    compilation: Option<Compilation>,
    work: u64,
}

impl Replay {
    pub(super) fn new(queue: &Arc<Queue>, draft: Draft, arena: &Arc<Arena>) -> Result<Self> {
        let commands = draft.prepare(queue)?;
        let made = draft.made.values().filter_map(Weak::upgrade).map(|storage| {
            let writes = FxHashSet::from_iter([(Layout::contiguous(&[storage.bytes as usize]), 1)]);
            UsedStorage { storage, is_made: true, is_written: true, writes }
        });
        let storages: Vec<_> = draft.given.into_values().chain(made).collect();
        let work = commands.iter().map(|prepared| prepared.work).sum();
        let mut arenas = draft.included_arenas;
        if arena.idle_bytes() > 0 {
            arenas.insert(Arc::as_ptr(arena), Arc::clone(arena));
        }

        let mut batch = queue.lock()?;
        let replay = Self {
            queue: Arc::clone(queue),
            pass_ends: pass_ends(&commands, batch.limits.batch_work.max(work / MOST_SHARES)),
            allocations: allocations(&commands, &storages),
            arenas: arenas.into_values().collect(),
            compilation: Compilation::all(commands.iter().filter_map(|prepared| prepared.command.pipeline.pending())),
            commands,
            storages,
            work,
        };
        // Done now, this is not left for `encode`, which should have nothing to submit.
        replay.submit_work_before(&mut batch)?;
        queue.unlock(batch, Wait::Block).map(|()| replay)
    }

    pub fn dispatches(&self) -> u64 {
        self.commands.len() as u64
    }

    /// Queues the work.
    pub fn run(&self) -> Result<()> {
        let queue = &self.queue;
        let pending = self.compilation.clone().filter(|compilation| !compilation.has_succeeded());
        let mut batch = queue.lock()?;
        if pending.is_some() {
            queue.submit_earlier_work(&mut batch)?;
        }
        self.check(Storage::check)?;
        // `Sequence::push` tells why risky work goes at once. There it goes alone, but a run has only one submission.
        // So earlier work goes along, and is sent again by itself if the two are refused.
        let is_any = |test: fn(&Allocation) -> bool| self.allocations.iter().any(|(allocation, _)| test(allocation));
        let is_risky = pending.is_some() || is_any(Allocation::is_shared);
        let earlier = (is_risky && pending.is_none() && !batch.is_empty()).then(|| batch.checkpoint());

        self.results().for_each(|storage| _ = storage.health.clear());
        batch.propagate_pending(pending, self.storages.iter().map(|used| (&used.storage, used.is_written)));
        for UsedStorage { storage, writes, .. } in self.written() {
            storage.claims.note_whole_step(writes);
            batch.will_write(storage);
        }
        self.allocations.iter().for_each(|(allocation, _)| batch.note_use(allocation));
        let starts_pass = !batch.has_room_for(self.work);
        batch.push(self.entries(starts_pass), self.work);
        queue.dispatches.fetch_add(self.dispatches(), Ordering::Relaxed);
        batch.contents.is_risky |= is_risky;

        if let Some(earlier) = earlier {
            queue.submit_or_go_back(&mut batch, earlier)?;
        } else if is_risky || is_any(Allocation::is_exposed) || batch.is_full() {
            queue.submit(&mut batch, |_| {})?;
        }
        queue.unlock(batch, Wait::Block)
    }

    /// Puts the work into the application's encoder.
    ///
    /// There is no telling when that will be submitted, if ever. So from now on the buffers are *exposed*: other work
    /// on them never waits in the batch, where the encoder could overtake it, and they never go back to the pool.
    pub fn encode(&self, encoder: &mut wgpu::CommandEncoder) -> Result<()> {
        self.check_buffers()?;
        let passes = self.queue.encoders.count_unsubmitted(&self.queue.device, self.pass_ends.len() as u64)?;
        let mut batch = self.queue.lock()?;
        self.allocations.iter().for_each(|(allocation, _)| allocation.expose());
        self.submit_work_before(&mut batch)?;
        self.check(|input| input.health.check_for_encoder().and_then(|()| input.note_use()))?;
        self.written().for_each(|used| used.storage.claims.note_whole_step(&used.writes));
        drop(batch);

        let first_runs: Vec<_> = self.results().filter_map(|result| result.health.expect_encoded_run()).collect();
        let storages: Vec<_> =
            (self.storages.iter()).map(|used| (Arc::downgrade(&used.storage), used.is_made, used.is_written)).collect();
        self.queue.encoders.on_submit(&self.queue.device, encoder, move || {
            note_submission(&storages);
            drop((passes, first_runs));
        });
        let descriptor = wgpu::ComputePassDescriptor { label: Some("stridewise recording"), timestamp_writes: None };
        for commands in self.passes() {
            let mut pass = encoder.begin_compute_pass(&descriptor);
            commands.iter().for_each(|prepared| prepared.encode(&mut pass));
        }
        Ok(())
    }

    fn passes(&self) -> impl Iterator<Item = &[Arc<PreparedCommand>]> {
        self.pass_ends.iter().scan(0, |start, &end| Some(&self.commands[std::mem::replace(start, end)..end]))
    }

    /// The entries for a batch. `starts_pass` says whether the first is kept out of the pass of earlier work.
    fn entries(&self, starts_pass: bool) -> impl Iterator<Item = Queued> {
        self.passes().enumerate().flat_map(move |(pass, commands)| {
            let entry = move |(index, prepared)| Queued::Recorded {
                prepared: Arc::clone(prepared),
                starts_pass: (starts_pass || pass > 0) && index == 0,
            };
            commands.iter().enumerate().map(entry)
        })
    }

    /// Fails if a kernel did not compile, a tensor that it starts from fails `check_input`, or an open recording
    /// writes one of its results.
    fn check(&self, check_input: fn(&Storage) -> Result<()>) -> Result<()> {
        self.compilation.as_ref().map_or(Ok(()), Compilation::check)?;
        (self.storages.iter()).try_for_each(
            |UsedStorage { storage, is_made, .. }| if *is_made { storage.note_use() } else { check_input(storage) },
        )
    }

    /// Fails if the application has destroyed a buffer. wgpu would tell only when the encoder is finished, by a
    /// panic unless there is a handler, and the application's own passes would be lost too.
    fn check_buffers(&self) -> Result<()> {
        let shared = self.allocations.iter().filter(|(allocation, _)| allocation.is_shared());
        shared.filter_map(|(_, prepared)| prepared.as_ref()).try_for_each(|prepared| {
            // wgpu has no way to ask, but it refuses to bind such a buffer.
            let device = &self.queue.device;
            try_binding(device, "encode", || _ = BindGroups::new(device, &prepared.params.buffer).of(&prepared.command))
        })
    }

    fn written(&self) -> impl Iterator<Item = &UsedStorage> {
        self.storages.iter().filter(|used| used.is_written)
    }

    /// The storages that each run fills, and so makes good after a failure.
    fn results(&self) -> impl Iterator<Item = &Storage> {
        self.storages.iter().filter(|used| used.is_made).map(|used| &*used.storage)
    }

    /// Submits the batch if it has a dispatch on any of these buffers.
    fn submit_work_before(&self, batch: &mut BatchGuard<'_>) -> Result<()> {
        let is_due = self.allocations.iter().any(|(allocation, _)| batch.uses(allocation));
        if is_due { self.queue.submit_earlier_work(batch) } else { Ok(()) }
    }
}

/// Updates the health of a recording's storages when its encoder is submitted. Each comes with whether it is made, and
/// whether it is written.
///
/// An input may have been left to an encoder that was not submitted before this one. What is written from it is
/// then unknown.
fn note_submission(storages: &[(Weak<Storage>, bool, bool)]) {
    let living = || storages.iter().filter_map(|(storage, made, written)| Some((storage.upgrade()?, *made, *written)));
    match living().filter(|(_, is_made, _)| !is_made).try_for_each(|(input, ..)| input.health.check()) {
        Ok(()) => living().filter(|(_, is_made, _)| *is_made).for_each(|(result, ..)| _ = result.health.clear()),
        Err(error) => {
            living().filter(|(.., is_written)| *is_written).for_each(|(output, ..)| output.health.set_fault(&error));
        }
    }
}

/// Where each pass ends: before the dispatch that would take it past `most` work.
fn pass_ends(commands: &[Arc<PreparedCommand>], most: u64) -> Vec<usize> {
    let (mut ends, mut work) = (Vec::new(), 0);
    for (index, prepared) in commands.iter().enumerate() {
        if index > 0 && work + prepared.work > most {
            ends.push(index);
            work = 0;
        }
        work += prepared.work;
    }
    ends.extend((!commands.is_empty()).then_some(commands.len()));
    ends
}

/// The buffers of a recording. All those of a storage are listed, bound or not, as they must be exposed together.
fn allocations(
    commands: &[Arc<PreparedCommand>],
    storages: &[UsedStorage],
) -> Vec<(Arc<Allocation>, Option<Arc<PreparedCommand>>)> {
    let bound =
        commands.iter().flat_map(|prepared| prepared.allocations().map(move |allocation| (allocation, Some(prepared))));
    let held = storages.iter().flat_map(|used| &used.storage.allocations).map(|allocation| (allocation, None));
    let distinct: FxHashMap<_, _> = held.chain(bound).map(|listed| (Arc::as_ptr(listed.0), listed)).collect();
    distinct.into_values().map(|(allocation, prepared)| (Arc::clone(allocation), prepared.cloned())).collect()
}
