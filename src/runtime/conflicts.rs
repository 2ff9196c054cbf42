//! Notices when a recording's closure shares its work with another thread.
//!
//! Only the closure's own thread is recorded. A step on another would run once, at once, and never with the recording.
//! So while the closure runs, a storage that it writes is used by nothing else, and it uses none that is made
//! elsewhere. Any thread may still read or write the inputs that were there before.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};

use smallvec::SmallVec;

use super::{Runtime, Storage};
use crate::types::{Error, Result};

const CONFLICT: Error = Error::NotRecordable { what: "another thread's work on a tensor that the closure uses" };

/// A recording whose closure is running. It holds its number among those that the device has begun.
pub(super) struct Unfinished(Arc<u64>);

/// What has happened to a storage outside recordings. A time is the number of recordings that had been begun.
#[derive(Default)]
pub(super) struct Uses {
    made_at: u64,
    last_used_at: u64,
    /// The recordings that write it. Those that have been finished dangle.
    writers: SmallVec<[Weak<u64>; 1]>,
}

impl Runtime {
    pub(super) fn begin_recording(&self) -> Unfinished {
        Unfinished(Arc::new(self.recordings_begun.fetch_add(1, Ordering::Relaxed) + 1))
    }

    /// For a storage that is made now, outside any recording.
    pub(super) fn new_uses(&self) -> Uses {
        Uses { made_at: self.recordings_begun.load(Ordering::Relaxed), ..Uses::default() }
    }
}

impl Storage {
    /// Notes a use outside any recording. Fails if an unfinished one writes this storage.
    pub(super) fn note_use(&self) -> Result<()> {
        let mut uses = self.uses.lock();
        if uses.writers.iter().any(|writer| writer.strong_count() > 0) {
            return Err(CONFLICT);
        }
        uses.last_used_at = self.runtime.recordings_begun.load(Ordering::Relaxed);
        Ok(())
    }

    /// Notes a use by a recording. Fails if this storage has been made since that began, or is to be written and has
    /// been used since.
    pub(super) fn note_recorded_use(&self, Unfinished(recording): &Unfinished, is_written: bool) -> Result<()> {
        let mut uses = self.uses.lock();
        if uses.made_at >= **recording || (is_written && uses.last_used_at >= **recording) {
            return Err(CONFLICT);
        }
        if is_written {
            let own = Arc::downgrade(recording);
            uses.writers.retain(|writer| writer.strong_count() > 0 && !writer.ptr_eq(&own));
            uses.writers.push(own);
        }
        Ok(())
    }
}
