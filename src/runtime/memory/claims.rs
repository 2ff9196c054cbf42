//! Notices when a read would mix two states of a tensor.
//!
//! The device does each dispatch and each chunk of a transfer whole, in the order in which they were queued. A large
//! read or write takes several such *steps*, and something else may be queued between them: by another thread, by a
//! callback, or while an async read is pending. So reads and writes claim their elements from before their first step
//! is queued until after their last. A read that meets a write fails, unless each is a single step.

use parking_lot::Mutex;
use smallvec::SmallVec;

use crate::types::{Error, Layout, Result};

/// How many steps a write takes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Steps {
    One,
    Several,
}

enum Purpose {
    Write(Steps),
    /// `met` is the longest of the writes that the read has met.
    Read {
        met: Option<Steps>,
    },
}

struct Entry {
    number: u64,
    layout: Layout,
    element_bytes: usize,
    purpose: Purpose,
}

/// The reads and writes of one storage that are being queued.
#[derive(Default)]
pub(crate) struct Claims(Mutex<Entries>);

#[derive(Default)]
struct Entries {
    entries: SmallVec<[Entry; 1]>,
    issued: u64,
}

/// A claim on some elements, which ends when it is dropped.
pub(crate) struct Claim<'a> {
    claims: &'a Claims,
    number: u64,
}

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        self.claims.0.lock().entries.retain(|entry| entry.number != self.number);
    }
}

pub(crate) struct ReadClaim<'a> {
    claim: Claim<'a>,
    steps: u64,
}

impl ReadClaim<'_> {
    /// Counts steps that were just queued. Fails if the read can no longer give one state.
    pub fn note_steps(&mut self, steps: u64) -> Result<()> {
        self.steps += steps;
        let claims = self.claim.claims.0.lock();
        match claims.entries.iter().find(|entry| entry.number == self.claim.number).map(|entry| &entry.purpose) {
            Some(&Purpose::Read { met: Some(write) }) if write == Steps::Several || self.steps > 1 => {
                Err(Error::WrittenDuringRead)
            }
            _ => Ok(()),
        }
    }
}

impl Claims {
    pub fn for_write(&self, layout: &Layout, element_bytes: usize, steps: Steps) -> Claim<'_> {
        self.claim(layout, element_bytes, Purpose::Write(steps))
    }

    pub fn for_read(&self, layout: &Layout, element_bytes: usize) -> ReadClaim<'_> {
        ReadClaim { claim: self.claim(layout, element_bytes, Purpose::Read { met: None }), steps: 0 }
    }

    /// Tells the reads under way of writes that are being queued as one step, each with the size of its elements. This
    /// must be called under the lock that queues them: a read that begins later then comes after all of them.
    pub fn note_whole_step<'a>(&self, writes: impl IntoIterator<Item = &'a (Layout, usize)>) {
        if !self.0.lock().entries.is_empty() {
            writes.into_iter().for_each(|(layout, size)| drop(self.for_write(layout, *size, Steps::One)));
        }
    }

    fn claim(&self, layout: &Layout, element_bytes: usize, mut purpose: Purpose) -> Claim<'_> {
        let mut claims = self.0.lock();
        for other in &mut claims.entries {
            if let (Purpose::Read { met }, Purpose::Write(steps)) | (Purpose::Write(steps), Purpose::Read { met }) =
                (&mut purpose, &mut other.purpose)
                && layout.may_overlap(element_bytes, &other.layout, other.element_bytes)
            {
                *met = (*met).max(Some(*steps));
            }
        }
        claims.issued += 1;
        let number = claims.issued;
        claims.entries.push(Entry { number, layout: layout.clone(), element_bytes, purpose });
        Claim { claims: self, number }
    }
}
