//! Recorded work: what it holds on to, and how it goes into the batch or into the application's encoder.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};

use rustc_hash::{FxHashMap, FxHashSet};

use super::arena::Arena;
use super::batch::Queued;
use super::pool::Allocation;
use super::prepared::PreparedCommand;
use super::recorder::{Draft, refuse_while_recording};
use super::turn::Turn;
use super::verdict::Verdict;
use super::{Runtime, Storage, Wait};
use crate::types::{Layout, Result};

/// Metal makes two command buffers of a pass, and loses the device when 4,096 are open. So a very long recording is cut
/// into this many equal shares of work, which uneven dispatches turn into at most twice as many passes.
const MOST_SHARES: u64 = 256;

pub(crate) struct Replay {
    runtime: Arc<Runtime>,
    /// In order.
    pub(super) commands: Vec<Arc<PreparedCommand>>,
    /// Where each pass ends. To Metal's watchdog a pass is a job of its own, so none is longer than a batch.
    pass_ends: Vec<usize>,
    /// Those that can be reached from outside. Holding them keeps their buffers from being given to a result.
    pub(super) storages: Vec<Touched>,
    /// Every buffer that it uses, each with a command that binds it if there is one.
    allocations: Vec<(Arc<Allocation>, Option<Arc<PreparedCommand>>)>,
    /// Held for the buffers of its temporaries, and of those of the recordings that are run inside it.
    pub(super) arenas: Vec<Arc<Arena>>,
    /// On all its kernels, if a browser had yet to judge some of them.
    verdict: Option<Verdict>,
    work: u64,
}

/// A storage that a recording uses.
pub(super) struct Touched {
    pub storage: Arc<Storage>,
    /// Whether each run makes it anew, so that what it held before does not matter.
    pub is_made: bool,
    pub is_written: bool,
    /// The views that are written, each with the size of its elements.
    pub writes: FxHashSet<(Layout, usize)>,
}

impl Replay {
    pub(super) fn new(runtime: &Arc<Runtime>, draft: Draft, arena: Arc<Arena>) -> Result<Self> {
        let commands = PreparedCommand::all(runtime, &draft.commands, &draft.params)?;
        let made = draft.made.values().filter_map(Weak::upgrade).map(|storage| {
            let writes = FxHashSet::from_iter([(Layout::contiguous(&[storage.bytes as usize]), 1)]);
            Touched { storage, is_made: true, is_written: true, writes }
        });
        let storages: Vec<_> = draft.given.into_values().chain(made).collect();
        let work = commands.iter().map(|prepared| prepared.work).sum();
        // Holding the included recordings themselves would make a chain as long as they are nested.
        let included = draft.included.values().flat_map(|replay| replay.arenas.iter().cloned());
        let arenas = included.chain([arena].into_iter().filter(|arena| arena.idle_bytes() > 0));
        let arenas: FxHashMap<_, _> = arenas.map(|arena| (Arc::as_ptr(&arena), arena)).collect();

        let mut turn = runtime.take_turn()?;
        let replay = Self {
            runtime: Arc::clone(runtime),
            pass_ends: pass_ends(&commands, turn.pace.batch_work.max(work / MOST_SHARES)),
            allocations: allocations(&commands, &storages),
            arenas: arenas.into_values().collect(),
            verdict: Verdict::on_all(commands.iter().filter_map(|prepared| prepared.command.pipeline.doubt())),
            commands,
            storages,
            work,
        };
        // Done now, this is not left for `encode`, which should have nothing to submit.
        replay.submit_work_before(&mut turn)?;
        runtime.end_turn(turn, Wait::Block).map(|()| replay)
    }

    pub fn dispatches(&self) -> u64 {
        self.commands.len() as u64
    }

    /// Queues the work, or adds it to the recording that this thread is making.
    pub fn run(self: &Arc<Self>) -> Result<()> {
        let runtime = &self.runtime;
        if let Some(recorder) = runtime.recorder()? {
            return recorder.include(self);
        }
        let doubt = self.verdict.clone().filter(|verdict| !verdict.is_cleared());
        let mut turn = runtime.take_turn()?;
        if doubt.is_some() {
            runtime.submit_earlier_work(&mut turn)?;
        }
        self.check(Storage::check)?;
        // `Runtime::enqueue` tells why risky work goes at once. There it goes alone, but a run has only one submission.
        // So earlier work goes along, and is sent again by itself if the two are refused.
        let is_any = |test: fn(&Allocation) -> bool| self.allocations.iter().any(|(allocation, _)| test(allocation));
        let is_risky = doubt.is_some() || is_any(Allocation::is_shared);
        let earlier = (is_risky && doubt.is_none() && !turn.is_empty()).then(|| turn.checkpoint());

        self.results().for_each(|storage| _ = storage.clear_fault());
        turn.spread_doubts(doubt, self.storages.iter().map(|touched| (&touched.storage, touched.is_written)));
        for Touched { storage, writes, .. } in self.written() {
            storage.note_whole_step(writes);
            turn.will_write(storage);
        }
        self.allocations.iter().for_each(|(allocation, _)| turn.note_use(allocation));
        let starts_pass = !turn.has_room_for(self.work);
        turn.push(self.entries(starts_pass), self.work);
        runtime.dispatches.fetch_add(self.dispatches(), Ordering::Relaxed);
        turn.load.is_risky |= is_risky;

        if let Some(earlier) = earlier {
            runtime.submit_or_go_back(&mut turn, earlier)?;
        } else if is_risky || is_any(Allocation::is_exposed) || turn.is_full() {
            runtime.submit(&mut turn, |_| {})?;
        }
        runtime.end_turn(turn, Wait::Block)
    }

    /// Puts the work into the application's encoder.
    ///
    /// There is no telling when that will be submitted, if ever. So from now on the buffers are *exposed*: other work
    /// on them never waits in the batch, where the encoder could overtake it, and they never go back to the pool.
    pub fn encode(&self, encoder: &mut wgpu::CommandEncoder) -> Result<()> {
        refuse_while_recording("`interop::encode`")?;
        self.check_buffers()?;
        let passes = self.runtime.count_unsubmitted(self.pass_ends.len() as u64)?;
        let mut turn = self.runtime.take_turn()?;
        self.allocations.iter().for_each(|(allocation, _)| allocation.expose());
        self.submit_work_before(&mut turn)?;
        self.check(Storage::check_for_encoder)?;
        self.written().for_each(|touched| touched.storage.note_whole_step(&touched.writes));
        drop(turn);

        let first_runs: Vec<_> = self.results().filter_map(Storage::expect_encoded_run).collect();
        let storages: Vec<_> = (self.storages.iter())
            .map(|touched| (Arc::downgrade(&touched.storage), touched.is_made, touched.is_written))
            .collect();
        self.runtime.on_submit(encoder, move || {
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

    /// `starts_pass` says whether the first is kept out of the pass of earlier work.
    fn entries(&self, starts_pass: bool) -> impl Iterator<Item = Queued> {
        self.passes().enumerate().flat_map(move |(pass, commands)| {
            let entry = move |(index, prepared)| Queued::Recorded {
                prepared: Arc::clone(prepared),
                starts_pass: (starts_pass || pass > 0) && index == 0,
            };
            commands.iter().enumerate().map(entry)
        })
    }

    /// Fails if a kernel did not compile, a tensor that it starts from fails `check_input`, or an unfinished recording
    /// writes one of its results.
    fn check(&self, check_input: fn(&Storage) -> Result<()>) -> Result<()> {
        self.verdict.as_ref().map_or(Ok(()), Verdict::check)?;
        (self.storages.iter()).try_for_each(
            |Touched { storage, is_made, .. }| if *is_made { storage.note_use() } else { check_input(storage) },
        )
    }

    /// Fails if the application has destroyed a buffer. wgpu would tell only when the encoder is finished, by a
    /// panic unless there is a handler, and the application's own passes would be lost too.
    fn check_buffers(&self) -> Result<()> {
        let shared = self.allocations.iter().filter(|(allocation, _)| allocation.is_shared());
        shared
            .filter_map(|(_, prepared)| prepared.as_ref())
            .try_for_each(|prepared| prepared.check_buffers(&self.runtime))
    }

    fn written(&self) -> impl Iterator<Item = &Touched> {
        self.storages.iter().filter(|touched| touched.is_written)
    }

    /// The storages that each run fills, and so makes good after a failure.
    fn results(&self) -> impl Iterator<Item = &Storage> {
        self.storages.iter().filter(|touched| touched.is_made).map(|touched| &*touched.storage)
    }

    /// Submits the batch if it has a dispatch on any of these buffers.
    fn submit_work_before(&self, turn: &mut Turn<'_>) -> Result<()> {
        let is_due = self.allocations.iter().any(|(allocation, _)| turn.uses(allocation));
        if is_due { self.runtime.submit_earlier_work(turn) } else { Ok(()) }
    }
}

/// For a recording whose encoder has just been submitted. Each storage comes with whether it is made, and written.
///
/// An input may have been left to an encoder that was not submitted before this one. What is written from it is
/// spoiled.
fn note_submission(storages: &[(Weak<Storage>, bool, bool)]) {
    let living = || storages.iter().filter_map(|(storage, made, written)| Some((storage.upgrade()?, *made, *written)));
    match living().filter(|(_, is_made, _)| !is_made).try_for_each(|(input, ..)| input.check_contents()) {
        Ok(()) => living().filter(|(_, is_made, _)| *is_made).for_each(|(result, ..)| _ = result.clear_fault()),
        Err(error) => living().filter(|(.., is_written)| *is_written).for_each(|(output, ..)| output.set_fault(&error)),
    }
}

/// Ends a pass before the dispatch that would take it past `most` work.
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

/// All buffers of a storage are listed, bound or not, as they must be exposed together.
fn allocations(
    commands: &[Arc<PreparedCommand>],
    storages: &[Touched],
) -> Vec<(Arc<Allocation>, Option<Arc<PreparedCommand>>)> {
    let bound =
        commands.iter().flat_map(|prepared| prepared.allocations().map(move |allocation| (allocation, Some(prepared))));
    let held = storages.iter().flat_map(|touched| &touched.storage.allocations).map(|allocation| (allocation, None));
    let distinct: FxHashMap<_, _> = held.chain(bound).map(|listed| (Arc::as_ptr(listed.0), listed)).collect();
    distinct.into_values().map(|(allocation, prepared)| (Arc::clone(allocation), prepared.cloned())).collect()
}
