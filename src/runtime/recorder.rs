//! Catches the dispatches of one thread, which would otherwise be queued, to make a [`Replay`] of them.

use std::cell::RefCell;
use std::mem::ManuallyDrop;
use std::rc::Rc;
use std::sync::{Arc, Weak};

use rustc_hash::{FxHashMap, FxHashSet};

use super::arena::Arena;
use super::command::{Command, Dispatch, ParamsList};
use super::conflicts::Unfinished;
use super::pipelines::Pipeline;
use super::pool::{Allocation, Usage};
use super::prepared::PreparedCommand;
use super::replay::{Replay, Touched};
use super::{Runtime, Storage};
use crate::types::{Error, Layout, Result};

/// Each dispatch keeps its params and may keep a bind group, and one submission takes them all.
const LONGEST_RECORDING: u64 = 1 << 16;

thread_local! {
    /// It has no destructor, and so is still there for the destructors of the application's thread-locals.
    static CURRENT: ManuallyDrop<RefCell<Option<Rc<Recorder>>>> = const { ManuallyDrop::new(RefCell::new(None)) };
}

/// Makes a call with this thread's recorder replaced, or with none.
pub(super) fn with<T>(recorder: Option<Rc<Recorder>>, call: impl FnOnce() -> T) -> T {
    /// Puts the earlier one back, also if the call panics.
    struct Earlier(Option<Rc<Recorder>>);
    impl Drop for Earlier {
        fn drop(&mut self) {
            CURRENT.with(|current| current.replace(self.0.take()));
        }
    }
    let _earlier = Earlier(CURRENT.with(|current| current.replace(recorder)));
    call()
}

pub(super) fn current() -> Option<Rc<Recorder>> {
    CURRENT.with(|current| current.borrow().clone())
}

/// Fails if this thread is recording. `what` cannot be replayed, and if it were done now it would be out of order.
pub(crate) fn refuse_while_recording(what: &'static str) -> Result<()> {
    current().map_or(Ok(()), |_| Err(Error::NotRecordable { what }))
}

pub(crate) struct Recorder {
    runtime: Arc<Runtime>,
    pub(super) arena: Arc<Arena>,
    draft: RefCell<Draft>,
    unfinished: Unfinished,
}

/// What has been caught so far. Storages are known by their addresses, which the handles here keep from being reused.
pub(super) struct Draft {
    pub commands: Vec<Caught>,
    pub params: ParamsList,
    /// Where the new commands bind each buffer: the index of a command, and that of the buffer in it.
    bindings: FxHashMap<*const Allocation, Vec<(usize, usize)>>,
    /// The storages that the recording makes. It lets go of them, so that temporaries can be dropped or taken over.
    pub made: FxHashMap<*const Storage, Weak<Storage>>,
    /// Those that it uses as it finds them.
    pub given: FxHashMap<*const Storage, Touched>,
    /// The recordings that are run inside it.
    pub included: FxHashMap<*const Replay, Arc<Replay>>,
    /// Why it is of no use: a write of several dispatches was caught only in part.
    failure: Option<Error>,
}

pub(super) enum Caught {
    New {
        command: Command,
        work: u64,
    },
    /// Of a recording that is run inside this one.
    Included(Arc<PreparedCommand>),
}

impl Runtime {
    /// Calls `work`, and gives what it would have queued from this thread.
    pub fn record<T>(self: &Arc<Self>, work: impl FnOnce() -> Result<T>) -> Result<(Arc<Replay>, T)> {
        self.check_alive()?;
        let (runtime, arena) = (Arc::clone(self), Arc::new(Arena::new(self)));
        let (draft, unfinished) = (RefCell::new(Draft::new(&self.device)), self.begin_recording());
        let recorder = Rc::new(Recorder { runtime, arena, draft, unfinished });
        let output = with(Some(Rc::clone(&recorder)), work)?;
        let mut draft = recorder.draft.replace(Draft::new(&self.device));
        draft.failure.take().map_or(Ok(()), Err)?;
        Ok((Arc::new(Replay::new(self, draft, Arc::clone(&recorder.arena))?), output))
    }

    /// The recorder that takes this thread's work, if there is one.
    pub fn recorder(&self) -> Result<Option<Rc<Recorder>>> {
        match current() {
            Some(recorder) if !std::ptr::eq(&*recorder.runtime, self) => {
                Err(Error::NotRecordable { what: "work on another `Gpu`" })
            }
            recorder => Ok(recorder),
        }
    }
}

impl Recorder {
    /// A buffer of at least `size` bytes, for a storage that the recording makes.
    ///
    /// It is never one from the pool. That has old contents, which would show before the first run. And queued work may
    /// have yet to write it, which the application's encoder could overtake.
    pub(super) fn allocate(&self, size: u64) -> Result<Arc<Allocation>> {
        if let Some(idle) = self.arena.take_fitting(size) {
            return Ok(idle);
        }
        let new = self.runtime.allocate_buffer(size, Usage::Recorded)?;
        // Nothing has run, so the commands that used an idle buffer can as well use the start of the new one. Without
        // this, temporaries that grow would each keep a buffer.
        if let Some(outgrown) = self.arena.take_largest_below(size) {
            self.draft.borrow_mut().rebind(&outgrown, &new);
            self.runtime.pool.lock().give_back(outgrown, Usage::Recorded);
        }
        Ok(new)
    }

    pub fn add(&self, pipeline: Arc<Pipeline>, dispatch: &Dispatch<'_>) -> Result<()> {
        let draft = &mut *self.draft.borrow_mut();
        draft.check_room(1)?;
        dispatch.pages.iter().try_for_each(|page| page.storage.note_recorded_use(&self.unfinished, page.is_written))?;
        for page in dispatch.pages {
            if let Some(touched) = draft.touch(page.storage) {
                touched.is_written |= page.is_written;
            }
        }
        let command = Command::new(pipeline, dispatch, &mut draft.params);
        for (slot, (allocation, _)) in command.allocations.iter().enumerate() {
            draft.bindings.entry(Arc::as_ptr(allocation)).or_default().push((draft.commands.len(), slot));
        }
        draft.commands.push(Caught::New { command, work: dispatch.work });
        Ok(())
    }

    /// Notes which elements of a storage the next dispatches write, for the reads that a run may come between.
    pub fn note_write(&self, storage: &Arc<Storage>, layout: &Layout, element_bytes: usize) {
        if let Some(touched) = self.draft.borrow_mut().touch(storage) {
            touched.writes.insert((layout.clone(), element_bytes));
        }
    }

    /// Adds a run of another recording.
    pub(super) fn include(&self, replay: &Arc<Replay>) -> Result<()> {
        let draft = &mut *self.draft.borrow_mut();
        draft.check_room(replay.commands.len())?;
        (replay.storages.iter())
            .try_for_each(|inner| inner.storage.note_recorded_use(&self.unfinished, inner.is_written))?;
        for inner in &replay.storages {
            if inner.is_made && !draft.given.contains_key(&Arc::as_ptr(&inner.storage)) {
                draft.made.insert(Arc::as_ptr(&inner.storage), Arc::downgrade(&inner.storage));
            } else if let Some(touched) = draft.touch(&inner.storage) {
                touched.is_written |= inner.is_written;
                touched.writes.extend(inner.writes.iter().cloned());
            }
        }
        draft.commands.extend(replay.commands.iter().cloned().map(Caught::Included));
        draft.included.insert(Arc::as_ptr(replay), Arc::clone(replay));
        Ok(())
    }

    /// Makes the whole recording fail, even if the caller goes on from the error.
    pub(super) fn spoil(&self, cause: &Error) {
        self.draft.borrow_mut().failure.get_or_insert_with(|| cause.clone());
    }
}

impl Draft {
    fn new(device: &wgpu::Device) -> Self {
        let (bindings, made, given, included) = Default::default();
        Self { commands: Vec::new(), params: ParamsList::new(device), bindings, made, given, included, failure: None }
    }

    fn check_room(&self, more: usize) -> Result<()> {
        match (self.commands.len() + more) as u64 {
            ..=LONGEST_RECORDING => Ok(()),
            given => Err(Error::Limit { op: "record", what: "or more dispatches", given, limit: LONGEST_RECORDING }),
        }
    }

    /// Moves the commands that bind `old` to `new`, which none binds yet.
    fn rebind(&mut self, old: &Arc<Allocation>, new: &Arc<Allocation>) {
        let Some(bindings) = self.bindings.remove(&Arc::as_ptr(old)) else { return };
        for &(index, slot) in &bindings {
            if let Caught::New { command, .. } = &mut self.commands[index] {
                command.allocations[slot].0 = Arc::clone(new);
            }
        }
        self.bindings.insert(Arc::as_ptr(new), bindings);
    }

    /// Notes that a storage is used, and gives its entry unless the recording makes it.
    fn touch(&mut self, storage: &Arc<Storage>) -> Option<&mut Touched> {
        let address = Arc::as_ptr(storage);
        if storage.is_of_current_recording() {
            self.made.entry(address).or_insert_with(|| Arc::downgrade(storage));
        }
        let untouched = || Touched {
            storage: Arc::clone(storage),
            is_made: false,
            is_written: false,
            writes: FxHashSet::default(),
        };
        (!self.made.contains_key(&address)).then(|| self.given.entry(address).or_insert_with(untouched))
    }
}
