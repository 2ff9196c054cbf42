//! Work that one workgroup must do in order, as a series of searches for the best of some boxes.
//!
//! Workgroups never wait for each other, so a long series takes several dispatches, and its state stays in memory.

use super::{FEWEST_WORKGROUPS, pair_work, pairs_per_thread};
use crate::launch::Launcher;
use crate::types::tuning::WORKGROUP_SIZE;
use crate::types::{Comparison, Precision, Result};

/// The barriers that end a search take about as long as this many comparisons, and fewer loop iterations.
const PAIRS_TO_AGREE: u32 = 4;

/// A series of searches, each through at most `length` boxes.
#[derive(Clone, Copy)]
pub struct Searches {
    pub count: u32,
    pub length: u32,
    pub comparison: Comparison,
}

/// The searches of one dispatch.
pub struct Round {
    /// The searches of earlier rounds, and of this one.
    pub done: u32,
    pub steps: u32,
    comparison: Comparison,
}

impl Searches {
    /// Refuses a search that passes a thread's loop iterations, and a series that could take minutes. Each number
    /// comes with what an error calls it.
    pub fn new(
        launcher: &Launcher,
        comparison: Comparison,
        (searches, count): (&'static str, usize),
        (boxes, length): (&'static str, usize),
    ) -> Result<Self> {
        let (longest, most_pairs) = match comparison.precision {
            Precision::F32 => (4_000_000, 1 << 34),
            Precision::F64 => (50_000, 1 << 30),
        };
        launcher.check_limit(boxes, length, longest)?;
        launcher.check_limit(searches, count, most_pairs / length.max(1024) as u64)?;
        Ok(Self { count: count as u32, length: length as u32, comparison })
    }

    pub fn rounds(self, launcher: &Launcher) -> impl Iterator<Item = Round> + use<> {
        let Self { count, length, comparison } = self;
        let most = (pairs_per_thread(launcher, comparison) / pairs_in_search(length)).max(1);
        (0..count).step_by(most as usize).map(move |done| Round { done, steps: most.min(count - done), comparison })
    }
}

impl Round {
    /// A thread's work, if each of so many workgroups searches `length` boxes. The rest of the device idles meanwhile,
    /// which counts too, or round after round could outlast a watchdog.
    pub fn work_each(&self, workgroups: u32, length: u32) -> u64 {
        let pairs = self.steps * pairs_in_search(length);
        pair_work(self.comparison) * u64::from(pairs) * u64::from(FEWEST_WORKGROUPS.div_ceil(workgroups))
    }
}

fn pairs_in_search(length: u32) -> u32 {
    length.div_ceil(WORKGROUP_SIZE) + PAIRS_TO_AGREE
}
