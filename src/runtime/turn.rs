//! The lock on the batch, which an application's callback can take over.
//!
//! Batches must reach the queue in order, so a thread holds the lock across `Queue::submit`. But wgpu ends that call by
//! running the callbacks that are due, and one of them may call the library. By then the submission has its place in
//! the queue, and the lock has done its job. So for the length of the call the lock is *lent*: it lies in a slot of
//! the thread's own, and the next call on this thread that needs any batch begins by releasing it.

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use parking_lot::{ArcMutexGuard, Mutex, RawMutex};

use super::Runtime;
use super::batch::Batch;
use super::gate::Pass;
use crate::types::{Error, Result};

type Guard = ArcMutexGuard<RawMutex, Batch>;

thread_local! {
    /// It has no destructor, and so is still there for the destructors of the application's thread-locals.
    static LENT: Cell<Option<ManuallyDrop<Guard>>> = const { Cell::new(None) };
    /// Whether this thread has a turn that is not lent.
    static HAS_TURN: Cell<bool> = const { Cell::new(false) };
}

fn take_lent() -> Option<Guard> {
    LENT.take().map(ManuallyDrop::into_inner)
}

/// Must come before any wait for a lock that a callback may hold.
pub(super) fn release_lent() {
    drop(take_lent());
}

/// One thread's sole use of the batch.
pub(super) struct Turn<'a> {
    batch: &'a Arc<Mutex<Batch>>,
    /// `None` only while it is lent.
    guard: Option<Guard>,
    _pass: Pass,
}

impl Runtime {
    /// Waits for the batch, unless the device is lost.
    pub(super) fn take_turn(&self) -> Result<Turn<'_>> {
        // One callback can run inside any of wgpu's calls: the one that is told of the device's loss.
        if HAS_TURN.get() {
            return Err(Error::DeviceLost { detail: "wgpu is reporting the loss".into() });
        }
        release_lent();
        self.check_alive()?;
        let pass = self.device.gate.enter();
        let guard = Some(self.batch.lock_arc());
        HAS_TURN.set(true);
        Ok(Turn { batch: &self.batch, guard, _pass: pass })
    }
}

impl Turn<'_> {
    /// Makes a call that may end in callbacks, and must not unwind. The batch must be fit for others to use, and
    /// afterwards they may have.
    pub fn lend<T>(&mut self, call: impl FnOnce() -> T) -> T {
        LENT.set(self.guard.take().map(ManuallyDrop::new));
        HAS_TURN.set(false);
        let outcome = call();
        self.guard = Some(take_lent().unwrap_or_else(|| self.batch.lock_arc()));
        HAS_TURN.set(true);
        outcome
    }
}

impl Deref for Turn<'_> {
    type Target = Batch;

    fn deref(&self) -> &Batch {
        self.guard.as_ref().expect("it is not lent")
    }
}

impl DerefMut for Turn<'_> {
    fn deref_mut(&mut self) -> &mut Batch {
        self.guard.as_mut().expect("it is not lent")
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        HAS_TURN.set(false);
    }
}
