//! Whether a storage holds what was meant to be written to it.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::runtime::device::Compilation;
use crate::types::{Error, Result};

#[derive(Default)]
pub(crate) struct Health(Mutex<Faults>);

/// All that stands against the contents of a storage.
#[derive(Default)]
pub(crate) struct Faults {
    /// Why the contents are unknown, after a write that failed.
    error: Option<Box<Error>>,
    /// The pending compilations that the contents depend on.
    pending: Vec<Compilation>,
    /// Set until a run of the recording that is to fill the storage has been queued, or submitted in an encoder. Each
    /// encoder that holds such a run until then holds a clone.
    first_run: Option<Arc<()>>,
}

impl Faults {
    fn until_run() -> Self {
        Self { first_run: Some(Arc::default()), ..Self::default() }
    }

    fn check_writes(&mut self) -> Result<()> {
        self.pending.retain(|compilation| !compilation.has_succeeded());
        self.pending.iter().try_for_each(Compilation::check)?;
        self.error.as_deref().map_or(Ok(()), |error| Err(error.clone()))
    }
}

impl Health {
    /// The health of a storage that holds nothing until its recording has run.
    pub(super) fn until_run() -> Self {
        Self(Mutex::new(Faults::until_run()))
    }

    /// Fails if an earlier write did, or the recording that is to fill the storage has not run.
    pub(in crate::runtime) fn check(&self) -> Result<()> {
        let mut faults = self.0.lock();
        faults.check_writes()?;
        faults.first_run.as_ref().map_or(Ok(()), |_| Err(Error::NotRun))
    }

    /// As [`check`](Self::check), for work that goes into an encoder, and so may follow a first run that is in one.
    pub(in crate::runtime) fn check_for_encoder(&self) -> Result<()> {
        let mut faults = self.0.lock();
        faults.check_writes()?;
        faults.first_run.as_ref().filter(|run| Arc::strong_count(run) == 1).map_or(Ok(()), |_| Err(Error::NotRun))
    }

    /// Marks the contents as unknown.
    pub(in crate::runtime) fn set_fault(&self, error: &Error) {
        self.0.lock().error = Some(Box::new(error.clone()));
    }

    /// Marks the contents as unknown if a write failed after some of its parts were done.
    pub(in crate::runtime) fn note_interruption(&self, parts_done: usize, cause: &Error) {
        if parts_done > 0 {
            self.set_fault(&Error::Submission { detail: format!("a write stopped part of the way: {cause}") });
        }
    }

    /// Notes that an encoder is to fill the storage. If the contents are not good already, this gives what the encoder
    /// must hold.
    pub(in crate::runtime) fn expect_encoded_run(&self) -> Option<Arc<()>> {
        let mut faults = self.0.lock();
        if faults.error.is_some() || !faults.pending.iter().all(Compilation::has_succeeded) {
            *faults = Faults::until_run();
        }
        faults.first_run.clone()
    }

    /// Lets the storage be used although its recording may not have run. It then holds zeros.
    pub fn waive_first_run(&self) {
        self.0.lock().first_run = None;
    }

    /// Marks the contents as known again, and gives what stood against them.
    pub fn clear(&self) -> Faults {
        std::mem::take(&mut self.0.lock())
    }

    /// Undoes [`clear`](Self::clear), after the write that was to replace the contents has failed.
    pub fn restore(&self, earlier: Faults) {
        if let Some(error) = earlier.error {
            self.set_fault(&error);
        }
        self.add_pending(&earlier.pending);
        self.0.lock().first_run = earlier.first_run;
    }

    pub(in crate::runtime) fn pending(&self) -> Vec<Compilation> {
        self.0.lock().pending.clone()
    }

    pub(in crate::runtime) fn add_pending(&self, compilations: &[Compilation]) {
        let mut faults = self.0.lock();
        for compilation in compilations {
            if !faults.pending.contains(compilation) {
                faults.pending.push(compilation.clone());
            }
        }
    }
}
