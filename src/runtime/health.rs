//! Whether a storage holds what was meant to be written to it.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::verdict::Verdict;
use super::{Storage, lock, recorder};
use crate::types::{Error, Result};

#[derive(Default)]
pub(crate) struct Health {
    /// Why the contents are unknown, after a write that failed.
    fault: Option<Box<Error>>,
    /// On the kernels in doubt that the contents depend on.
    doubts: Vec<Verdict>,
    /// Of the recording that is to fill it.
    runs: Option<Runs>,
}

impl Health {
    /// For a storage that holds nothing until a recording has run.
    pub(super) fn until_first_of(runs: &Runs) -> Self {
        Self { runs: Some(runs.clone()), ..Self::default() }
    }
}

/// How often a recording has been queued, or put into an encoder that has not been thrown away. Clones share the count.
#[derive(Clone, Default)]
pub(super) struct Runs(Arc<AtomicU64>);

/// A run in the application's encoder, which counts unless this is dropped.
pub(super) struct Promise(Option<Runs>);

impl Runs {
    pub fn add(&self) {
        self.0.fetch_add(1, Ordering::Relaxed);
    }

    pub fn promise(&self) -> Promise {
        self.add();
        Promise(Some(self.clone()))
    }

    fn check(&self) -> Result<()> {
        if self.0.load(Ordering::Relaxed) > 0 { Ok(()) } else { Err(Error::NotRun) }
    }
}

impl Promise {
    pub fn keep(mut self) {
        self.0 = None;
    }
}

impl Drop for Promise {
    fn drop(&mut self) {
        // wgpu also drops the callbacks that are in line behind one that panics, although their work has run.
        if let Some(runs) = self.0.take().filter(|_| !std::thread::panicking()) {
            runs.0.fetch_sub(1, Ordering::Relaxed);
        }
    }
}

impl Storage {
    /// Fails if an earlier write to it did, or the recording that is to fill it has not run.
    pub fn check(&self) -> Result<()> {
        let mut health = lock(&self.health);
        health.doubts.retain(|verdict| !verdict.is_cleared());
        health.doubts.iter().try_for_each(Verdict::check)?;
        health.runs.as_ref().map_or(Ok(()), Runs::check)?;
        health.fault.as_deref().map_or(Ok(()), |error| Err(error.clone()))
    }

    /// Marks the contents as unknown.
    pub fn set_fault(&self, error: &Error) {
        lock(&self.health).fault = Some(Box::new(error.clone()));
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

    /// Forgets failed writes, as its recording is about to write all of it again.
    pub(super) fn renew(&self) {
        let mut health = lock(&self.health);
        *health = Health { runs: health.runs.take(), ..Health::default() };
    }

    /// Lets it be used although its recording may not have run. It then holds zeros.
    pub fn waive_first_run(&self) {
        lock(&self.health).runs = None;
    }

    /// Marks the contents as known again, and gives what stood against them.
    pub fn clear_fault(&self) -> Health {
        std::mem::take(&mut lock(&self.health))
    }

    /// Undoes [`clear_fault`](Self::clear_fault), after the write that was to replace the contents has failed.
    pub fn restore_fault(&self, earlier: Health) {
        if let Some(error) = earlier.fault {
            self.set_fault(&error);
        }
        self.add_doubts(&earlier.doubts);
        lock(&self.health).runs = earlier.runs;
    }

    pub(super) fn doubts(&self) -> Vec<Verdict> {
        lock(&self.health).doubts.clone()
    }

    pub(super) fn add_doubts(&self, doubts: &[Verdict]) {
        let mut health = lock(&self.health);
        for verdict in doubts {
            if !health.doubts.contains(verdict) {
                health.doubts.push(verdict.clone());
            }
        }
    }
}
