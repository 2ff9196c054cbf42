//! Whether a storage holds what was meant to be written to it.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::verdict::Verdict;
use super::{Storage, recorder};
use crate::types::{Error, Result};

#[derive(Default)]
pub(crate) struct Health {
    /// Why the contents are unknown, after a write that failed.
    fault: Option<Box<Error>>,
    /// On the kernels in doubt that the contents depend on.
    doubts: Vec<Verdict>,
    /// Set until a run of the recording that is to fill it has been queued. It counts the encoders that hold such a
    /// run and have not been thrown away, any of which may have been submitted.
    encoded_runs: Option<Arc<AtomicU64>>,
}

impl Health {
    /// For a storage that holds nothing until its recording has run.
    pub(super) fn until_run() -> Self {
        Self { encoded_runs: Some(Arc::default()), ..Self::default() }
    }
}

/// One of a storage's `encoded_runs`, which is taken back if this is dropped.
pub(super) struct Promise(Option<Arc<AtomicU64>>);

impl Promise {
    pub fn keep(mut self) {
        self.0 = None;
    }
}

impl Drop for Promise {
    fn drop(&mut self) {
        // wgpu also drops the callbacks that are in line behind one that panics, although their work has run.
        if let Some(runs) = self.0.take().filter(|_| !std::thread::panicking()) {
            runs.fetch_sub(1, Ordering::Relaxed);
        }
    }
}

impl Storage {
    /// Fails if an earlier write to it did, or the recording that is to fill it has not run.
    pub fn check(&self) -> Result<()> {
        let mut health = self.health.lock();
        health.doubts.retain(|verdict| !verdict.is_cleared());
        health.doubts.iter().try_for_each(Verdict::check)?;
        if health.encoded_runs.as_ref().is_some_and(|runs| runs.load(Ordering::Relaxed) == 0) {
            return Err(Error::NotRun);
        }
        health.fault.as_deref().map_or(Ok(()), |error| Err(error.clone()))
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

    /// Notes that an encoder is to fill it. If its contents are not good already, they count as good while the promise
    /// stands.
    pub(super) fn expect_encoded_run(&self) -> Option<Promise> {
        let mut health = self.health.lock();
        if health.fault.is_some() || !health.doubts.iter().all(Verdict::is_cleared) {
            *health = Health::until_run();
        }
        let runs = health.encoded_runs.clone()?;
        runs.fetch_add(1, Ordering::Relaxed);
        Some(Promise(Some(runs)))
    }

    /// Lets it be used although its recording may not have run. It then holds zeros.
    pub fn waive_first_run(&self) {
        self.health.lock().encoded_runs = None;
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
        self.health.lock().encoded_runs = earlier.encoded_runs;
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
