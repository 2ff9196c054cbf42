//! The buffers of one recording's temporaries, which nothing else may be given while it lives.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;

use super::Memory;
use super::pool::{Allocation, Usage};
use crate::runtime::device::Gated;

/// Stands between the pool and the storages that are made in a recording. The buffer of one that is dropped comes
/// here, for a later step of the same recording, and still counts as live. The pool gets them all at the end.
pub(crate) struct Arena {
    memory: Arc<Memory>,
    /// The idle buffers, by size.
    idle: Gated<Mutex<BTreeMap<u64, Vec<Arc<Allocation>>>>>,
}

impl Arena {
    pub fn new(memory: &Arc<Memory>) -> Self {
        Self { memory: Arc::clone(memory), idle: memory.device.gated(Mutex::default()) }
    }

    /// The smallest idle buffer that is large enough, unless it is over twice that: a small result that lives on must
    /// not keep a large buffer from the next temporary.
    pub fn take_fitting(&self, size: u64) -> Option<Arc<Allocation>> {
        self.idle.lock().range_mut(size..=2 * size).find_map(|(_, allocations)| allocations.pop())
    }

    pub fn take_largest_below(&self, size: u64) -> Option<Arc<Allocation>> {
        self.idle.lock().range_mut(..size).rev().find_map(|(_, allocations)| allocations.pop())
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
        let mut pool = self.memory.pool.lock();
        idle.into_values().flatten().for_each(|allocation| pool.give_back(allocation, Usage::Recorded));
    }
}
