//! Notices when a recording's closure shares its work with another thread.
//!
//! Only the closure's own thread is recorded. A step on another would run once, at once, and never with the recording.
//! So while the closure runs, a storage that it writes is used by nothing else, and it uses none that is made
//! elsewhere. Any thread may still read or write the inputs that were there before.

use std::sync::{Arc, Weak};

use smallvec::SmallVec;

use crate::types::{Error, Result};

const CONFLICT: Error = Error::NotRecordable { what: "another thread's work on a tensor that the closure uses" };

/// A recording whose closure is running. It holds the time at which it began, counting itself.
pub(crate) struct OpenRecording(pub(super) Arc<u64>);

/// What has happened to a storage outside recordings. A time is the number of recordings that had been begun.
#[derive(Default)]
pub(super) struct Uses {
    made_at: u64,
    last_used_at: u64,
    /// The recordings that write the storage. Those that are no longer open dangle.
    writers: SmallVec<[Weak<u64>; 1]>,
}

impl Uses {
    pub fn made_at(now: u64) -> Self {
        Self { made_at: now, ..Self::default() }
    }

    /// Notes a use outside any recording. Fails if an open recording writes the storage.
    pub fn note(&mut self, now: u64) -> Result<()> {
        if self.writers.iter().any(|writer| writer.strong_count() > 0) {
            return Err(CONFLICT);
        }
        self.last_used_at = now;
        Ok(())
    }

    /// Notes a use by a recording. Fails if the storage has been made since that began, or is to be written and has
    /// been used since.
    pub fn note_recorded(&mut self, OpenRecording(began_at): &OpenRecording, is_written: bool) -> Result<()> {
        if self.made_at >= **began_at || (is_written && self.last_used_at >= **began_at) {
            return Err(CONFLICT);
        }
        if is_written {
            let own = Arc::downgrade(began_at);
            self.writers.retain(|writer| writer.strong_count() > 0 && !writer.ptr_eq(&own));
            self.writers.push(own);
        }
        Ok(())
    }
}
