//! A tensor's bytes: a list of buffers, all but the last of one size.

use std::ops::Range;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};
use wgpu::BufferUsages;

use super::arena::Arena;
use super::claims::Claims;
use super::conflicts::Uses;
use super::health::Health;
use super::pool::{Allocation, Usage, size_class};
use super::{Runtime, recorder};
use crate::types::{Error, Result};

/// The buffers that the caller has too, each with its storage and its first byte there. One buffer thus has one
/// storage however often it is wrapped, and aliasing is a comparison of pointers.
pub(super) type SharedBuffers = FxHashMap<wgpu::Buffer, (Weak<Storage>, u64)>;

pub(crate) struct Storage {
    pub runtime: Arc<Runtime>,
    pub(super) allocations: SmallVec<[Arc<Allocation>; 1]>,
    buffer_bytes: u64,
    /// The bytes that views may reach. Buffers may be longer.
    pub bytes: u64,
    /// Whether it was the caller's from the start.
    pub is_wrapped: bool,
    usage: Usage,
    /// Of the recording that made it.
    arena: Weak<Arena>,
    pub(super) health: Mutex<Health>,
    pub(super) claims: Mutex<Claims>,
    pub(super) uses: Mutex<Uses>,
}

/// The part of a range of bytes that lies in one buffer.
pub(super) struct Segment<'a> {
    pub allocation: &'a Arc<Allocation>,
    pub offset: u64,
    pub len: u64,
    /// Bytes of the range before this part.
    pub skipped: u64,
}

impl Storage {
    /// Storage with no buffers, for planning work that will not run.
    pub fn placeholder(runtime: &Arc<Runtime>, bytes: u64) -> Self {
        let buffer_bytes = runtime.limits.buffer_bytes;
        Self {
            runtime: Arc::clone(runtime),
            allocations: smallvec![],
            buffer_bytes,
            bytes,
            is_wrapped: false,
            usage: Usage::Tensor,
            arena: Weak::new(),
            health: Mutex::default(),
            claims: Mutex::default(),
            uses: Mutex::default(),
        }
    }

    /// Storage with unknown contents, which the caller must write in full.
    pub fn allocate(runtime: &Arc<Runtime>, bytes: u64, usage: Usage) -> Result<Self> {
        runtime.check_alive()?;
        let mut storage = Self::placeholder(runtime, bytes);
        storage.usage = usage;
        if usage == Usage::Grids {
            let abilities = BufferUsages::STORAGE | BufferUsages::INDIRECT;
            let buffer = runtime.create_buffer_or_trim("stridewise grids", bytes, abilities)?;
            storage.allocations.push(Allocation::new(buffer));
            return Ok(storage);
        }
        let recorder = runtime.recorder()?.filter(|_| bytes > 0);
        if let Some(recorder) = &recorder {
            (storage.usage, storage.arena) = (Usage::Recorded, Arc::downgrade(&recorder.arena));
            storage.health = Mutex::new(Health::until_run());
        } else if bytes > 0 {
            storage.uses = Mutex::new(runtime.new_uses());
        }
        if bytes > storage.buffer_bytes && usage == Usage::Tensor {
            let counted = recorder.as_ref().map_or(0, |recorder| recorder.arena.idle_bytes());
            runtime.pool.lock().check_budget(bytes.saturating_sub(counted))?;
        }
        let mut left = bytes;
        while left > 0 {
            let size = size_class(left).min(storage.buffer_bytes);
            match recorder.as_ref().map_or_else(|| runtime.allocate_buffer(size, usage), |it| it.allocate(size)) {
                Ok(allocation) => storage.allocations.push(allocation),
                Err(error) => return Err(storage.abandon(error)),
            }
            left = left.saturating_sub(storage.buffer_bytes);
        }
        Ok(storage)
    }

    /// Gives a half-made storage back to the device, and makes the error name the whole request.
    fn abandon(self, mut error: Error) -> Error {
        let (runtime, bytes) = (Arc::clone(&self.runtime), self.bytes);
        drop(self);
        runtime.trim_pool();
        if let Error::OutOfMemory { requested, live } | Error::OverBudget { requested, live, .. } = &mut error {
            (*requested, *live) = (bytes, runtime.pool.lock().live());
        }
        error
    }

    /// The storage that holds a caller's buffer, and the buffer's first byte in it.
    pub fn wrap(runtime: &Arc<Runtime>, buffer: &wgpu::Buffer) -> (Arc<Self>, u64) {
        let mut shared = runtime.shared.lock();
        if let Some(known) = shared.get(buffer).and_then(|(storage, start)| Some((storage.upgrade()?, *start))) {
            return known;
        }
        let mut storage = Self::placeholder(runtime, buffer.size() / 4 * 4);
        let allocation = Allocation::new(runtime.device.gate.around(buffer.clone()));
        allocation.share();
        storage.allocations.push(allocation);
        (storage.buffer_bytes, storage.is_wrapped) = (u64::MAX, true);
        let storage = Arc::new(storage);
        shared.insert(buffer.clone(), (Arc::downgrade(&storage), 0));
        (storage, 0)
    }

    /// Hands the buffers out. They are never pooled or given to a result after this.
    pub fn share(self: &Arc<Self>) -> Vec<wgpu::Buffer> {
        let mut shared = self.runtime.shared.lock();
        for (index, allocation) in self.allocations.iter().enumerate() {
            allocation.share();
            shared.insert((*allocation.buffer).clone(), (Arc::downgrade(self), index as u64 * self.buffer_bytes));
        }
        self.allocations.iter().map(|allocation| (*allocation.buffer).clone()).collect()
    }

    pub fn is_shared(&self) -> bool {
        self.allocations.first().is_some_and(|allocation| allocation.is_shared())
    }

    /// Whether the caller's own submissions can reach it.
    pub fn is_exposed(&self) -> bool {
        self.allocations.first().is_some_and(|allocation| allocation.is_exposed())
    }

    /// Whether a result may take it over once nothing else holds it. A recording may not overwrite what it is given,
    /// as its next run reads that again.
    pub fn can_be_taken_over(&self) -> bool {
        !self.is_exposed() && (recorder::current().is_none() || self.is_of_current_recording())
    }

    /// Whether it was made in the recording that this thread is making.
    pub(super) fn is_of_current_recording(&self) -> bool {
        recorder::current().is_some_and(|recorder| self.arena.as_ptr() == Arc::as_ptr(&recorder.arena))
    }

    /// The bytes that can be bound.
    pub fn capacity(&self) -> u64 {
        match self.allocations.split_last() {
            Some((last, full)) => full.len() as u64 * self.buffer_bytes + last.size / 4 * 4,
            None => size_class(self.bytes),
        }
    }

    pub fn is_copy_source(&self) -> bool {
        self.allocations.iter().all(|allocation| allocation.buffer.usage().contains(BufferUsages::COPY_SRC))
    }

    pub fn is_copy_target(&self) -> bool {
        self.allocations.iter().all(|allocation| allocation.buffer.usage().contains(BufferUsages::COPY_DST))
    }

    /// The buffer that holds a byte, and the byte's place in it.
    pub(super) fn locate(&self, byte: u64) -> (&Arc<Allocation>, u64) {
        (&self.allocations[(byte / self.buffer_bytes) as usize], byte % self.buffer_bytes)
    }

    pub(super) fn segments(&self, range: Range<u64>) -> impl Iterator<Item = Segment<'_>> {
        let mut next = range.start;
        std::iter::from_fn(move || {
            (next < range.end).then(|| {
                let (allocation, offset) = self.locate(next);
                let len = (range.end - next).min(self.buffer_bytes - offset);
                let skipped = next - range.start;
                next += len;
                Segment { allocation, offset, len, skipped }
            })
        })
    }
}

impl Drop for Storage {
    fn drop(&mut self) {
        if self.is_shared() {
            let mut shared = self.runtime.shared.lock();
            for allocation in &self.allocations {
                // Another thread may have wrapped the buffer again already.
                if shared.get(&*allocation.buffer).is_some_and(|(storage, _)| storage.strong_count() == 0) {
                    shared.remove(&*allocation.buffer);
                }
            }
        }
        if let Some(arena) = self.arena.upgrade().filter(|_| !self.is_exposed()) {
            self.allocations.drain(..).for_each(|allocation| arena.give_back(allocation));
        } else if !self.is_wrapped && self.usage != Usage::Grids {
            let mut pool = self.runtime.pool.lock();
            self.allocations.drain(..).for_each(|allocation| pool.give_back(allocation, self.usage));
        }
    }
}

impl Runtime {
    pub(super) fn allocate_buffer(&self, size: u64, usage: Usage) -> Result<Arc<Allocation>> {
        let dropped = {
            let mut pool = self.pool.lock();
            if let Some(allocation) = pool.reserve(size, usage)? {
                return Ok(allocation);
            }
            pool.make_room()
        };
        let abilities = BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
        let released = if dropped.is_some() { self.release_dropped() } else { Ok(()) };
        let created = released.and_then(|()| self.create_buffer_or_trim("stridewise tensor", size, abilities));
        let mut pool = self.pool.lock();
        pool.freed(dropped.unwrap_or(0));
        match created {
            Ok(_) => pool.created(),
            Err(_) => pool.forget(size, usage),
        }
        Ok(Allocation::new(created?))
    }
}
