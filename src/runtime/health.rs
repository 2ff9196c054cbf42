//! Whether a storage holds what was meant to be written to it.

use std::sync::Arc;

use super::verdict::Verdict;
use super::{Storage, recorder};
use crate::types::{Error, Result};

#[derive(Default)]
pub(crate) struct Health {
    /// Why the contents are unknown, after a write that failed.
    fault: Option<Box<Error>>,
    /// On the kernels in doubt that the contents depend on.
    doubts: Vec<Verdict>,
    /// Set until a run of the recording that is to fill it has been queued, or submitted in an encoder. Each encoder
    /// that holds such a run until then holds a clone.
    first_run: Option<Arc<()>>,
}

impl Health {
    /// For a storage that holds nothing until its recording has run.
    pub(super) fn until_run() -> Self {
        Self { first_run: Some(Arc::default()), ..Self::default() }
    }

    fn check_faults(&mut self) -> Result<()> {
        self.doubts.retain(|verdict| !verdict.is_cleared());
        self.doubts.iter().try_for_each(Verdict::check)?;
        self.fault.as_deref().map_or(Ok(()), |error| Err(error.clone()))
    }
}

impl Storage {
    /// Comes before any use outside a recording. Fails if the contents are unknown, or an unfinished recording writes
    /// them.
    pub fn check(&self) -> Result<()> {
        self.check_contents().and_then(|()| self.note_use())
    }

    /// Fails if an earlier write to it did, or the recording that is to fill it has not run.
    pub(super) fn check_contents(&self) -> Result<()> {
        let mut health = self.health.lock();
        health.check_faults()?;
        health.first_run.as_ref().map_or(Ok(()), |_| Err(Error::NotRun))
    }

    /// As [`check`](Self::check), for work that goes into an encoder, and so may follow a first run that is in one.
    pub(super) fn check_for_encoder(&self) -> Result<()> {
        let mut health = self.health.lock();
        health.check_faults()?;
        if health.first_run.as_ref().is_some_and(|run| Arc::strong_count(run) == 1) {
            return Err(Error::NotRun);
        }
        drop(health);
        self.note_use()
    }

    /// Marks the contents as unknown.
    pub fn set_fault(&self, error: &Error) {
        self.health.lock().fault = Some(Box::new(error.clone()));
    }

    /// Marks the contents as unknown if a write failed after some of its parts were done. If they were only recorded,
    /// the contents are sound and the recording is not.
    pub fn note_interruption(&self, parts_done: usize, cause: &Error) {
        match recorder::current() {
            _ if parts_done == 0 => {}
            Some(recorder) => recorder.spoil(cause),
            None => self.set_fault(&Error::Submission { detail: format!("a write stopped part of the way: {cause}") }),
        }
    }

    /// Notes that an encoder is to fill it. If its contents are not good already, this gives what the encoder must
    /// hold.
    pub(super) fn expect_encoded_run(&self) -> Option<Arc<()>> {
        let mut health = self.health.lock();
        if health.fault.is_some() || !health.doubts.iter().all(Verdict::is_cleared) {
            *health = Health::until_run();
        }
        health.first_run.clone()
    }

    /// Lets it be used although its recording may not have run. It then holds zeros.
    pub fn waive_first_run(&self) {
        self.health.lock().first_run = None;
    }

    /// Marks the contents as known again, and gives what stood against them.
    pub fn clear_fault(&self) -> Health {
        std::mem::take(&mut self.health.lock())
    }

    /// Undoes [`clear_fault`](Self::clear_fault), after the write that was to replace the contents has failed.
    pub fn restore_fault(&self, earlier: Health) {
        if let Some(error) = earlier.fault {
            self.set_fault(&error);
        }
        self.add_doubts(&earlier.doubts);
        self.health.lock().first_run = earlier.first_run;
    }

    pub(super) fn doubts(&self) -> Vec<Verdict> {
        self.health.lock().doubts.clone()
    }

    pub(super) fn add_doubts(&self, doubts: &[Verdict]) {
        let mut health = self.health.lock();
        for verdict in doubts {
            if !health.doubts.contains(verdict) {
                health.doubts.push(verdict.clone());
            }
        }
    }
}
