//! Notices when a read would mix two states of a tensor.
//!
//! The device does each dispatch and each chunk of a transfer whole, in the order in which they were queued. A large
//! read or write takes several such *steps*, and something else may be queued between them: by another thread, by a
//! callback, or while an async read is pending. So reads and writes claim their elements from before their first step
//! is queued until after their last. A read that meets a write fails, unless each is a single step.

use parking_lot::Mutex;
use smallvec::{SmallVec, smallvec};

use crate::types::{Error, Layout, Result};

/// How many steps a read or a write takes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Steps {
    One,
    Several,
}

/// Some views of one storage, each as its layout and the size of its elements.
pub(crate) type Regions = SmallVec<[(Layout, usize); 1]>;

/// What one call reads and writes. Its own writes do not count against its reads.
struct Entry {
    number: u64,
    reads: Regions,
    writes: Regions,
    steps: Steps,
    /// The longest of the writes that the reads have met.
    met: Option<Steps>,
}

impl Entry {
    fn note_writes_of(&mut self, other: &Self) {
        let is_written = |(read, size): &(Layout, usize)| {
            other.writes.iter().any(|(written, written_size)| read.may_overlap(*size, written, *written_size))
        };
        if self.reads.iter().any(is_written) {
            self.met = self.met.max(Some(other.steps));
        }
    }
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

impl Claim<'_> {
    /// Fails if the reads, which have taken so many steps, may have seen more than one state.
    pub fn check(&self, reads: Steps) -> Result<()> {
        let claims = self.claims.0.lock();
        match claims.entries.iter().find(|entry| entry.number == self.number).and_then(|entry| entry.met) {
            Some(write) if write.max(reads) == Steps::Several => Err(Error::WrittenDuringRead),
            _ => Ok(()),
        }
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
        self.claim.check(if self.steps > 1 { Steps::Several } else { Steps::One })
    }
}

impl Claims {
    pub fn is_empty(&self) -> bool {
        self.0.lock().entries.is_empty()
    }

    pub fn for_write(&self, layout: &Layout, element_bytes: usize, steps: Steps) -> Claim<'_> {
        self.claim(Regions::new(), smallvec![(layout.clone(), element_bytes)], steps)
    }

    pub fn for_read(&self, layout: &Layout, element_bytes: usize) -> ReadClaim<'_> {
        ReadClaim {
            claim: self.claim(smallvec![(layout.clone(), element_bytes)], Regions::new(), Steps::One),
            steps: 0,
        }
    }

    /// Tells the reads under way of writes that are being queued as one step, each with the size of its elements. This
    /// must be called under the lock that queues them: a read that begins later then comes after all of them.
    pub fn note_whole_step<'a>(&self, writes: impl IntoIterator<Item = &'a (Layout, usize)>) {
        if !self.is_empty() {
            writes.into_iter().for_each(|(layout, size)| drop(self.for_write(layout, *size, Steps::One)));
        }
    }

    /// Claims what one call reads, and what it writes in so many steps.
    pub fn claim(&self, reads: Regions, writes: Regions, steps: Steps) -> Claim<'_> {
        let mut claims = self.0.lock();
        claims.issued += 1;
        let (number, entries) = (claims.issued, &mut claims.entries);
        let mut entry = Entry { number, reads, writes, steps, met: None };
        for other in entries.iter_mut() {
            entry.note_writes_of(other);
            other.note_writes_of(&entry);
        }
        entries.push(entry);
        Claim { claims: self, number }
    }
}
