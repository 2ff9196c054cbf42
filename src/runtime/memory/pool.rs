//! Device buffers, and the pool that keeps them for reuse: a fresh one costs many times the kernel that fills it.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::Memory;
use crate::runtime::device::Gated;
use crate::types::tuning::{POOL_BUFFERS, POOL_BYTES, POOL_FLOOR};
use crate::types::{Error, Result};

/// One buffer. Queued commands hold it, so it outlives its tensor until they are submitted.
pub(crate) struct Allocation {
    pub buffer: Gated<wgpu::Buffer>,
    pub size: u64,
    /// Whether a binding has one page of it. If not, it has all the rest.
    pub is_paged: bool,
    /// The number of the last batch that used the buffer, or 0.
    pub last_batch: AtomicU64,
    /// Whether the application has the buffer too.
    shared: AtomicBool,
    /// Whether the application's submissions can use the buffer: it is shared, or part of an encoded recording.
    exposed: AtomicBool,
}

impl Allocation {
    pub fn new(buffer: Gated<wgpu::Buffer>) -> Arc<Self> {
        Self::with_paging(buffer, true)
    }

    pub fn with_paging(buffer: Gated<wgpu::Buffer>, is_paged: bool) -> Arc<Self> {
        let (last_batch, shared, exposed) = Default::default();
        Arc::new(Self { size: buffer.size(), is_paged, buffer, last_batch, shared, exposed })
    }

    /// Notes that the application has the buffer too.
    pub fn share(&self) {
        self.expose();
        self.shared.store(true, Ordering::Release);
    }

    pub fn expose(&self) {
        self.exposed.store(true, Ordering::Release);
    }

    pub fn is_exposed(&self) -> bool {
        self.exposed.load(Ordering::Acquire)
    }

    pub fn is_shared(&self) -> bool {
        self.shared.load(Ordering::Acquire)
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        // A browser would otherwise keep the memory until its garbage collector runs.
        if cfg!(target_family = "wasm") && !self.is_exposed() {
            self.buffer.destroy();
        }
    }
}

/// Sizes are rounded up by at most an eighth, so that near sizes share buffers.
pub(super) fn size_class(bytes: u64) -> u64 {
    bytes.max(1).next_multiple_of((bytes.next_power_of_two() / 16).max(256))
}

/// What a buffer is taken for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Usage {
    Tensor,
    /// One chunk of a read, or a small table. It is outside the budget, so that tensors that fill that can still be
    /// used.
    Staging,
    /// Anything in a recording. It counts as a tensor does, but the buffer is always a new one.
    Recorded,
}

/// A buffer in the pool, and the time of its return.
type Idle = (u64, Arc<Allocation>);

#[derive(Default)]
pub(crate) struct Pool {
    /// The idle buffers by size, oldest first.
    idle: FxHashMap<u64, VecDeque<Idle>>,
    idle_buffers: usize,
    pub idle_bytes: u64,
    /// Bytes of the buffers that were let go, which queued work may still hold.
    dropped: u64,
    clock: u64,
    live: u64,
    /// The part of `live` that is outside the budget.
    staging: u64,
    peak: u64,
    /// How many buffers have been created.
    pub created: u64,
    capacity: u64,
    budget: Option<u64>,
}

impl Pool {
    pub fn new(budget: Option<u64>, capacity: Option<u64>) -> Self {
        Self { budget, capacity: capacity.unwrap_or(budget.map_or(POOL_BYTES, |budget| budget / 4)), ..Self::default() }
    }

    pub fn live(&self) -> u64 {
        self.live - self.staging
    }

    pub fn check_budget(&self, requested: u64) -> Result<()> {
        match self.budget {
            Some(budget) if self.live().saturating_add(requested) > budget => {
                Err(Error::OverBudget { requested, live: self.live(), budget })
            }
            _ => Ok(()),
        }
    }

    /// Counts `size` bytes as live, and gives an idle buffer if there is one. If not, the caller creates one, or
    /// calls [`Pool::forget`].
    pub fn reserve(&mut self, size: u64, usage: Usage) -> Result<Option<Arc<Allocation>>> {
        match usage {
            Usage::Tensor | Usage::Recorded => self.check_budget(size)?,
            Usage::Staging => self.staging += size,
        }
        self.live += size;
        self.peak = self.peak.max(self.live);
        Ok(if usage == Usage::Recorded { None } else { self.take(size, VecDeque::pop_back) })
    }

    /// Drops idle buffers until they fit the budget beside the live ones. If dropped buffers might still pass it, gives
    /// their bytes, for the caller to wait until they are freed and call [`Pool::freed`].
    pub fn make_room(&mut self) -> Option<u64> {
        let room = self.budget?.saturating_sub(self.live);
        self.shrink_to(room);
        (self.dropped > room - self.idle_bytes).then_some(self.dropped)
    }

    pub fn freed(&mut self, bytes: u64) {
        self.dropped = self.dropped.saturating_sub(bytes);
    }

    pub fn forget(&mut self, size: u64, usage: Usage) {
        self.live -= size;
        if usage == Usage::Staging {
            self.staging -= size;
        }
    }

    /// Takes a buffer back. The pool never holds more than was once in use, so changing shapes cannot make it grow.
    pub fn give_back(&mut self, allocation: Arc<Allocation>, usage: Usage) {
        self.forget(allocation.size, usage);
        if allocation.is_exposed() || allocation.size > self.capacity {
            self.dropped = self.dropped.saturating_add(allocation.size);
            return;
        }
        self.clock += 1;
        self.idle_bytes += allocation.size;
        self.idle_buffers += 1;
        self.idle.entry(allocation.size).or_default().push_back((self.clock, allocation));
        self.shrink_to(self.capacity.min(self.peak.max(POOL_FLOOR)));
    }

    pub fn clear(&mut self) {
        self.shrink_to(0);
        self.peak = self.live;
    }

    fn shrink_to(&mut self, bytes: u64) {
        while self.idle_bytes > bytes || self.idle_buffers > POOL_BUFFERS {
            let fronts = self.idle.iter().filter_map(|(&size, allocations)| Some((allocations.front()?.0, size)));
            let Some((_, size)) = fronts.min() else { return };
            self.take(size, VecDeque::pop_front);
            self.dropped = self.dropped.saturating_add(size);
        }
    }

    fn take(&mut self, size: u64, pop: fn(&mut VecDeque<Idle>) -> Option<Idle>) -> Option<Arc<Allocation>> {
        let (_, allocation) = pop(self.idle.get_mut(&size)?)?;
        self.idle_bytes -= size;
        self.idle_buffers -= 1;
        Some(allocation)
    }
}

/// The buffers of one recording's temporaries, which nothing else may be given while the recording lives.
///
/// The buffer of a temporary that is dropped comes here, for a later step of the same recording, and still counts as
/// live. The pool gets them all at the end.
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
