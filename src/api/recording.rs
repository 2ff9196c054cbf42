//! Work that is planned once and run many times.

use std::fmt;
use std::sync::Arc;

use crate::api::Gpu;
use crate::runtime::{Recorder, Replay};
#[cfg(doc)]
use crate::types::ErrorKind;
use crate::types::Result;

/// Work that has been planned and compiled once, so that it can be run many times at little cost to the host.
///
/// [`Gpu::record`] makes one, and has an example. You can [run](Self::run) it, or
/// [put it into your own encoder](crate::interop::encode). `T` is what the recorded closure returned.
///
/// It keeps every tensor that it uses alive, and the buffers of its temporaries to itself. Those count toward the
/// memory budget until it is dropped, which it may be at any time. Clones are cheap, and share all of that.
///
/// Temporaries that are not needed at the same time share a buffer, but only one of at most twice the size that each
/// needs. So a recording can take more memory than running its closure would.
///
/// A long recording is cut into several compute passes, so that Metal does not abort it, but it is still one
/// submission. On Windows, keep a run well under a second: Windows resets a GPU that seems stuck for two.
#[derive(Clone)]
#[must_use = "a recording does nothing until it is run"]
pub struct Recording<T = ()> {
    pub(super) replay: Arc<Replay>,
    output: T,
}

impl Gpu {
    /// Calls `work` once, and keeps the dispatches that it makes on this thread as a [`Recording`] instead of running
    /// them.
    ///
    /// Each run reads the tensors as they are then, and writes the same outputs again. Shapes, scalars and the
    /// closure's own choices are fixed, so put a value that changes from run to run into a tensor.
    ///
    /// Write state in place: after `x = (&x + 1).eval()?` in the closure, every run would read the original `x` again.
    /// [`zeros`](Self::zeros) and [`full`](Self::full) upload nothing, and so can be recorded. Work from a wgpu
    /// callback is not recorded, unless the closure triggers that callback by polling or submitting through wgpu
    /// itself.
    ///
    /// Making a recording costs far more than running it, as its buffers are new and not from the pool. One that keeps
    /// tens of thousands of results is especially slow to make, because wgpu 31 searches all live buffers whenever one
    /// is dropped.
    ///
    /// ```
    /// # let gpu = stridewise::Gpu::new()?;
    /// let (x, gain) = (gpu.tensor(&[1, 2, 3], [3])?, gpu.full([], 1)?);
    /// let recording = gpu.record(|| {
    ///     x.assign(&x * &gain)?;
    ///     x.max(0).eval()
    /// })?;
    /// for (factor, largest) in [(2, 6), (10, 60)] {
    ///     gain.write(&[factor])?;
    ///     recording.run()?;
    ///     assert_eq!(recording.output().item::<i32>()?, largest);
    /// }
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    ///
    /// # Errors
    /// After any of these, no tensor has changed.
    ///
    /// - The error that the closure returns. Inside it, a read, an upload, a wait or work on another `Gpu` gives
    ///   [`Error::NotRecordable`](crate::Error::NotRecordable), of kind [`ErrorKind::Argument`]. Another thread's
    ///   work is not recorded. So it is the same error for that thread to use a tensor that the closure writes, or for
    ///   the closure to use one that the thread makes meanwhile.
    /// - [`ErrorKind::Size`] if it makes more than 65,536 dispatches, or their uniforms do not fit in one buffer.
    /// - [`ErrorKind::Device`] if a wrapped buffer has been destroyed, or the device is lost.
    pub fn record<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<Recording<T>> {
        let (replay, output) = Recorder::record(&self.runtime.queue, work)?;
        Ok(Recording { replay: Arc::new(replay), output })
    }
}

impl<T> Recording<T> {
    /// Queues one run of the work, in order with all other work, as [`Expr::eval`](crate::Expr::eval) does. It plans
    /// and allocates nothing, and makes at most one submission. Inside [`Gpu::record`], the run becomes part of that
    /// recording.
    ///
    /// In a browser it may take two submissions, until the browser has reported that its kernels compile.
    ///
    /// ```
    /// # let gpu = stridewise::Gpu::new()?;
    /// let x = gpu.tensor(&[1, 3], [2])?;
    /// let double = gpu.record(|| x.assign(&x * 2))?;
    /// double.run()?;
    /// double.run()?;
    /// assert_eq!(x.to_vec::<i32>()?, [4, 12]);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    ///
    /// # Errors
    /// - [`ErrorKind::Device`] if work that was to write one of its tensors failed, a wrapped buffer has been
    ///   destroyed, or the device is lost.
    /// - [`ErrorKind::Argument`] if it uses the result of another recording that has not run, or if this thread is
    ///   recording for another `Gpu`.
    /// - [`ErrorKind::Size`] if it takes the recording that it becomes part of past 65,536 dispatches.
    pub fn run(&self) -> Result<()> {
        match Recorder::of(&self.replay.queue)? {
            Some(outer) => outer.include(&self.replay),
            None => self.replay.run(),
        }
    }

    /// What the recorded closure returned. Each run overwrites a tensor that was made inside the closure. Before the
    /// first run, using such a tensor gives [`Error::NotRun`](crate::Error::NotRun).
    ///
    /// ```
    /// # use stridewise::Error;
    /// # let gpu = stridewise::Gpu::new()?;
    /// let x = gpu.tensor(&[1, 3], [2])?;
    /// let negate = gpu.record(|| (-&x).eval())?;
    /// assert!(matches!(negate.output().to_vec::<i32>(), Err(Error::NotRun)));
    /// negate.run()?;
    /// assert_eq!(negate.output().to_vec::<i32>()?, [-1, -3]);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    pub fn output(&self) -> &T {
        &self.output
    }

    /// The number of times that one run starts a kernel.
    pub fn dispatches(&self) -> u64 {
        self.replay.dispatches()
    }
}

impl<T: fmt::Debug> fmt::Debug for Recording<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Recording").field("dispatches", &self.dispatches()).field("output", &self.output).finish()
    }
}
