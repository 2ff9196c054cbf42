//! Lets one thread at a time into wgpu's GL backend.
//!
//! That backend has one context. Nearly every call locks it, and so does the drop of a buffer or a pipeline; a thread
//! that has waited 6 s for that lock panics. So threads wait here instead, for as long as it takes. On other backends
//! the gate stands open.

use std::ops::{Deref, DerefMut};

use parking_lot::{Mutex, MutexGuard, ReentrantMutex, ReentrantMutexGuard};

use super::callbacks;

/// One lock serves the whole process, as wgpu does not tell which devices share a context.
static GL: ReentrantMutex<()> = ReentrantMutex::new(());

/// Keeps other threads out while it lives. Its own thread may enter again.
pub(crate) type GateGuard = Option<ReentrantMutexGuard<'static, ()>>;

#[derive(Clone, Copy)]
pub(crate) struct Gate {
    pub is_gl: bool,
}

impl Gate {
    pub fn enter(self) -> GateGuard {
        let wait = || {
            // The thread that is inside may be running a callback that needs the batch of another `Gpu`.
            callbacks::release_lent();
            GL.lock()
        };
        self.is_gl.then(|| GL.try_lock().unwrap_or_else(wait))
    }

    pub fn around<T>(self, value: T) -> Gated<T> {
        Gated { value: Some(value), gate: self }
    }
}

/// A value that is or holds objects of wgpu's, and so is dropped inside the gate.
#[derive(Clone)]
pub(crate) struct Gated<T> {
    /// `None` only once the value is dropped.
    value: Option<T>,
    pub(in crate::runtime) gate: Gate,
}

impl<T> Deref for Gated<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.value.as_ref().expect("it has not been dropped")
    }
}

impl<T> Drop for Gated<T> {
    fn drop(&mut self) {
        let _gate = self.gate.enter();
        self.value = None;
    }
}

impl<T> Gated<Mutex<T>> {
    /// Enters the gate, then locks. The contents can then be dropped under the lock, with no wait in the opposite
    /// order.
    pub fn lock(&self) -> Locked<'_, T> {
        let gate = self.gate.enter();
        Locked { contents: Mutex::lock(self), _gate: gate }
    }
}

pub(crate) struct Locked<'a, T> {
    contents: MutexGuard<'a, T>,
    _gate: GateGuard,
}

impl<T> Deref for Locked<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.contents
    }
}

impl<T> DerefMut for Locked<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.contents
    }
}
