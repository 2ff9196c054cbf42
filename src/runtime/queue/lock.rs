//! The lock on the batch, which an application's callback can take over.
//!
//! Batches must reach the queue in order, so a thread holds the lock across `Queue::submit`. But wgpu ends that call by
//! running the callbacks that are due, and one of them may call the library. By then the submission has its place in
//! the queue, and the lock has done its job. So for the length of the call the lock is *lent*: the next call on this
//! thread that needs any batch begins by releasing it.

use std::cell::Cell;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use parking_lot::{ArcMutexGuard, Mutex, RawMutex};

use super::batch::Batch;
use crate::runtime::device::{Device, GateGuard, callbacks};
use crate::types::{Error, Result};

thread_local! {
    /// Whether this thread holds the lock on a batch, and has not lent it.
    static IS_LOCKED: Cell<bool> = const { Cell::new(false) };
}

/// One thread's sole use of the batch.
pub(crate) struct BatchGuard<'a> {
    batch: &'a Arc<Mutex<Batch>>,
    /// `None` only while the lock is lent.
    guard: Option<ArcMutexGuard<RawMutex, Batch>>,
    /// Set when a callback has released the lock.
    pub was_released: bool,
    _gate: GateGuard,
}

impl<'a> BatchGuard<'a> {
    /// Waits for the batch, unless the device is lost.
    pub fn lock(device: &Device, batch: &'a Arc<Mutex<Batch>>) -> Result<Self> {
        // One callback can run inside any of wgpu's calls: the one that is told of the device's loss.
        if IS_LOCKED.get() {
            return Err(Error::DeviceLost { detail: "wgpu is reporting the loss".into() });
        }
        callbacks::release_lent();
        device.check_alive()?;
        let gate = device.raw.gate.enter();
        let guard = Some(batch.lock_arc());
        IS_LOCKED.set(true);
        Ok(Self { batch, guard, was_released: false, _gate: gate })
    }

    /// Makes a call that may end in callbacks, and must not unwind. The batch must be fit for others to use, and
    /// afterwards they may have.
    pub fn lend<T>(&mut self, call: impl FnOnce() -> T) -> T {
        IS_LOCKED.set(false);
        let (guard, outcome) = callbacks::lend(self.guard.take(), call);
        self.was_released |= guard.is_none();
        self.guard = guard.unwrap_or_else(|| Some(self.batch.lock_arc()));
        IS_LOCKED.set(true);
        outcome
    }
}

impl Deref for BatchGuard<'_> {
    type Target = Batch;

    fn deref(&self) -> &Batch {
        self.guard.as_ref().expect("it is not lent")
    }
}

impl DerefMut for BatchGuard<'_> {
    fn deref_mut(&mut self) -> &mut Batch {
        self.guard.as_mut().expect("it is not lent")
    }
}

impl Drop for BatchGuard<'_> {
    fn drop(&mut self) {
        IS_LOCKED.set(false);
    }
}
