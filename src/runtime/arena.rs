//! The buffers of one recording's temporaries, which nothing else may be given while it lives.

use std::sync::{Arc, Mutex};

use rustc_hash::FxHashMap;

use super::Runtime;
use super::gate::Gated;
use super::health::Runs;
use super::pool::{Allocation, Usage};
use crate::types::Result;

/// Stands between the pool and the storages that are made in a recording. The buffer of one that is dropped comes
/// here, for a later step of the same recording, and still counts as live. The pool gets them all at the end.
pub(super) struct Arena {
    runtime: Arc<Runtime>,
    /// By size.
    idle: Gated<Mutex<FxHashMap<u64, Vec<Arc<Allocation>>>>>,
    /// Its storages hold nothing until the recording has run.
    pub runs: Runs,
}

impl Arena {
    pub fn new(runtime: &Arc<Runtime>) -> Self {
        Self { runtime: Arc::clone(runtime), idle: runtime.device.gate.around(Mutex::default()), runs: Runs::default() }
    }

    /// It takes nothing from the pool. Such a buffer has old contents, which would show before the first run. And queued
    /// work may have yet to write it, which the application's encoder could overtake.
    pub fn allocate(&self, size: u64) -> Result<Arc<Allocation>> {
        let idle = self.idle.lock().get_mut(&size).and_then(Vec::pop);
        idle.map_or_else(|| self.runtime.allocate_buffer(size, Usage::Recorded), Ok)
    }

    pub fn idle_bytes(&self) -> u64 {
        self.idle.lock().iter().map(|(size, allocations)| size * allocations.len() as u64).sum()
    }

    pub fn give_back(&self, allocation: Arc<Allocation>) {
        self.idle.lock().entry(allocation.size).or_default().push(allocation);
    }
}

impl Drop for Arena {
    fn drop(&mut self) {
        let idle = std::mem::take(&mut *self.idle.lock());
        let mut pool = self.runtime.pool.lock();
        idle.into_values().flatten().for_each(|allocation| pool.give_back(allocation, Usage::Recorded));
    }
}
