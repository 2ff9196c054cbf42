//! Work that is planned once and run many times.

use std::fmt;
use std::sync::Arc;

use crate::api::Gpu;
use crate::runtime::Replay;
use crate::types::Result;

/// Work that [`Gpu::record`] has planned and compiled, to be [run](Self::run) any number of times, or
/// [put into your own encoder](crate::interop::encode). `T` is what the recorded closure returned.
///
/// It keeps every tensor that it uses alive, and the buffers of its temporaries to itself. Those count toward the memory
/// budget until it is dropped, which it may be at any time. Clones are cheap, and share all of that.
#[derive(Clone)]
#[must_use = "a recording does nothing until it is run"]
pub struct Recording<T = ()> {
    pub(super) replay: Arc<Replay>,
    output: T,
}

impl Gpu {
    /// Calls `work` once, and keeps the dispatches that it makes on this thread instead of running them.
    ///
    /// Each run reads the tensors as they are then, and writes the same outputs again. Shapes, scalars and the closure's
    /// own choices are fixed, so put a value that changes from run to run into a tensor.
    ///
    /// # Errors
    /// The closure's error; or if it makes more than 65,536 dispatches. Nothing has then changed. Inside the closure, a
    /// read, an upload, a wait or work on another `Gpu` gives [`Error::NotRecordable`](crate::Error::NotRecordable).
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
    pub fn record<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<Recording<T>> {
        let (replay, output) = self.runtime.record(work)?;
        Ok(Recording { replay, output })
    }
}

impl<T> Recording<T> {
    /// Queues the work, in order with all other work, as [`Expr::eval`](crate::Expr::eval) does. It plans and allocates
    /// nothing, and makes at most one submission. Inside [`Gpu::record`], the run becomes part of that recording.
    ///
    /// # Errors
    /// If work that was to write one of its tensors failed, a wrapped buffer has been destroyed, or the device is lost.
    pub fn run(&self) -> Result<()> {
        self.replay.run()
    }

    /// What the closure returned. Each run overwrites a tensor that was made inside the closure, and before the first
    /// one it gives [`Error::NotRun`](crate::Error::NotRun).
    pub fn output(&self) -> &T {
        &self.output
    }

    /// The number of dispatches in one run.
    pub fn dispatches(&self) -> u64 {
        self.replay.dispatches()
    }
}

impl<T: fmt::Debug> fmt::Debug for Recording<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Recording").field("dispatches", &self.dispatches()).field("output", &self.output).finish()
    }
}
