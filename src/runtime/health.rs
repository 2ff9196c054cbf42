//! Whether a storage holds what was meant to be written to it.

use super::verdict::Verdict;
use super::{Storage, lock};
use crate::types::{Error, Result};

#[derive(Default)]
pub(crate) struct Health {
    /// Why the contents are unknown, after a write that failed.
    fault: Option<Box<Error>>,
    /// On the kernels in doubt that the contents depend on.
    doubts: Vec<Verdict>,
}

impl Storage {
    /// Fails if an earlier write to it did.
    pub fn check(&self) -> Result<()> {
        let mut health = lock(&self.health);
        health.doubts.retain(|verdict| !verdict.is_cleared());
        health.doubts.iter().try_for_each(Verdict::check)?;
        health.fault.as_deref().map_or(Ok(()), |error| Err(error.clone()))
    }

    /// Marks the contents as unknown.
    pub fn set_fault(&self, error: &Error) {
        lock(&self.health).fault = Some(Box::new(error.clone()));
    }

    /// Marks the contents as unknown if a write failed after some of its parts were done.
    pub fn note_interruption(&self, parts_done: usize, cause: &Error) {
        if parts_done > 0 {
            self.set_fault(&Error::Submission { detail: format!("a write stopped part of the way: {cause}") });
        }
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
