//! Captures the dispatches of one thread, which would otherwise be queued, to make a [`Replay`] of them.

use std::cell::RefCell;
use std::mem::ManuallyDrop;
use std::rc::Rc;
use std::sync::Arc;

use super::draft::Draft;
use super::replay::Replay;
use crate::runtime::device::callbacks;
use crate::runtime::memory::{Allocation, Arena, OpenRecording, Storage, Usage};
use crate::runtime::queue::{Job, Queue};
use crate::types::{Error, Layout, Result};

thread_local! {
    /// This variable has no destructor, and so is still there for the destructors of the application's thread-locals.
    static CURRENT: ManuallyDrop<RefCell<Option<Rc<Recorder>>>> = const { ManuallyDrop::new(RefCell::new(None)) };
}

/// Puts this thread's earlier recorder back when it is dropped, also by a panic.
struct Earlier(Option<Rc<Recorder>>);

impl Drop for Earlier {
    fn drop(&mut self) {
        CURRENT.with(|current| current.replace(self.0.take()));
    }
}

/// Fails if this thread is recording. `what` cannot be replayed, and if it were done now it would be out of order.
pub(crate) fn refuse_while_recording(what: &'static str) -> Result<()> {
    Recorder::current().map_or(Ok(()), |_| Err(Error::NotRecordable { what }))
}

pub(crate) struct Recorder {
    queue: Arc<Queue>,
    pub(in crate::runtime) arena: Arc<Arena>,
    draft: RefCell<Draft>,
    open: OpenRecording,
    /// How many of wgpu's callbacks the closure runs inside. A callback that interrupts it is deeper.
    callback_depth: u32,
}

impl Recorder {
    /// Calls `work`, and gives what it would have queued from this thread.
    pub fn record<T>(queue: &Arc<Queue>, work: impl FnOnce() -> Result<T>) -> Result<(Replay, T)> {
        queue.device.check_alive()?;
        let recorder = Rc::new(Self {
            queue: Arc::clone(queue),
            arena: Arc::new(Arena::new(&queue.memory)),
            draft: RefCell::new(Draft::new(&queue.device)),
            open: queue.memory.begin_recording(),
            callback_depth: callbacks::depth(),
        });
        let earlier = Earlier(CURRENT.with(|current| current.replace(Some(Rc::clone(&recorder)))));
        let output = work()?;
        drop(earlier);
        let mut draft = recorder.draft.replace(Draft::new(&queue.device));
        draft.failure.take().map_or(Ok(()), Err)?;
        Ok((Replay::new(queue, draft, &recorder.arena)?, output))
    }

    /// This thread's recorder. A callback's work is no part of a recording that the thread happens to be making.
    pub(in crate::runtime) fn current() -> Option<Rc<Self>> {
        let current = CURRENT.with(|current| current.borrow().clone());
        current.filter(|recorder| recorder.callback_depth == callbacks::depth())
    }

    /// The recorder that takes this thread's work for a queue. Fails if the thread is recording for another.
    pub fn of(queue: &Arc<Queue>) -> Result<Option<Rc<Self>>> {
        match Self::current() {
            Some(recorder) if !Arc::ptr_eq(&recorder.queue, queue) => {
                Err(Error::NotRecordable { what: "work on another `Gpu`" })
            }
            recorder => Ok(recorder),
        }
    }

    /// A buffer of at least `size` bytes, for a storage that the recording makes.
    ///
    /// It is never one from the pool. That has old contents, which would show before the first run. And queued work may
    /// have yet to write it, which the application's encoder could overtake.
    pub(in crate::runtime) fn allocate(&self, size: u64) -> Result<Arc<Allocation>> {
        if let Some(idle) = self.arena.take_fitting(size) {
            return Ok(idle);
        }
        let new = self.queue.allocate_buffer(size, Usage::Recorded)?;
        // Nothing has run, so the commands that used an idle buffer can as well use the start of the new one. Without
        // this, temporaries that grow would each keep a buffer.
        if let Some(outgrown) = self.arena.take_largest_below(size) {
            self.draft.borrow_mut().rebind(&outgrown, &new);
            self.queue.memory.pool.lock().give_back(outgrown, Usage::Recorded);
        }
        Ok(new)
    }

    pub fn add(&self, job: &Job) -> Result<()> {
        let draft = &mut *self.draft.borrow_mut();
        draft.check_room(1)?;
        job.storages().try_for_each(|(storage, is_written)| storage.note_recorded_use(&self.open, is_written))?;
        for (storage, is_written) in job.storages() {
            if let Some(used) = draft.note_use(storage, &self.arena) {
                used.is_written |= is_written;
            }
        }
        draft.push(job);
        Ok(())
    }

    /// Notes which elements of a storage the next dispatches write, for the reads that a run may come between.
    pub fn note_write(&self, storage: &Arc<Storage>, layout: &Layout, element_bytes: usize) {
        if let Some(used) = self.draft.borrow_mut().note_use(storage, &self.arena) {
            used.writes.insert((layout.clone(), element_bytes));
        }
    }

    /// Adds a run of another recording.
    pub fn include(&self, replay: &Replay) -> Result<()> {
        let draft = &mut *self.draft.borrow_mut();
        draft.check_room(replay.commands.len())?;
        (replay.storages.iter()).try_for_each(|inner| inner.storage.note_recorded_use(&self.open, inner.is_written))?;
        for inner in &replay.storages {
            if inner.is_made && !draft.given.contains_key(&Arc::as_ptr(&inner.storage)) {
                draft.made.insert(Arc::as_ptr(&inner.storage), Arc::downgrade(&inner.storage));
            } else if let Some(used) = draft.note_use(&inner.storage, &self.arena) {
                used.is_written |= inner.is_written;
                used.writes.extend(inner.writes.iter().cloned());
            }
        }
        draft.include(&replay.commands, &replay.arenas, &replay.storages);
        Ok(())
    }

    /// Makes the whole recording fail, even if the caller goes on from the error.
    pub(in crate::runtime) fn fail(&self, cause: &Error) {
        self.draft.borrow_mut().failure.get_or_insert_with(|| cause.clone());
    }
}
