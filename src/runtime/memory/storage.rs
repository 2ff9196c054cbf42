//! A tensor's bytes: a list of buffers, all but the last of one size.

use std::ops::Range;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};
use wgpu::BufferUsages;

use super::Memory;
use super::claims::Claims;
use super::conflicts::{OpenRecording, Uses};
use super::health::Health;
use super::pool::{Allocation, Arena, Usage, size_class};
use crate::types::{Error, Result};

/// The buffers that the application has too, each with its storage and its first byte there. One buffer thus has one
/// storage however often it is wrapped, and aliasing is a comparison of pointers.
pub(crate) type SharedBuffers = FxHashMap<wgpu::Buffer, (Weak<Storage>, u64)>;

pub(crate) struct Storage {
    memory: Arc<Memory>,
    pub(in crate::runtime) allocations: SmallVec<[Arc<Allocation>; 1]>,
    buffer_bytes: u64,
    /// The bytes that views may use. The buffers may be longer.
    pub bytes: u64,
    owner: Option<Owner>,
    pub health: Health,
    pub claims: Claims,
    uses: Mutex<Uses>,
}

/// Where the buffers of a storage go when it is dropped.
pub(crate) enum Owner {
    Pool(Usage),
    /// The arena of the recording that made the storage, or the pool once that is gone.
    Arena(Weak<Arena>),
}

/// The part of a range of bytes that lies in one buffer.
pub(crate) struct Segment<'a> {
    pub allocation: &'a Arc<Allocation>,
    pub offset: u64,
    pub len: u64,
    /// Bytes of the range before this part.
    pub skipped: u64,
}

impl Storage {
    /// Storage with no buffers, for planning work that will not run.
    pub fn placeholder(memory: &Arc<Memory>, bytes: u64) -> Self {
        Self {
            memory: Arc::clone(memory),
            allocations: smallvec![],
            buffer_bytes: memory.device.limits.buffer_bytes,
            bytes,
            owner: None,
            health: Health::default(),
            claims: Claims::default(),
            uses: Mutex::default(),
        }
    }

    /// Storage with unknown contents, which the caller must write in full. `allocate` gives a buffer of at least a
    /// size.
    pub(in crate::runtime) fn new(
        memory: &Arc<Memory>,
        bytes: u64,
        owner: Owner,
        allocate: impl Fn(u64) -> Result<Arc<Allocation>>,
    ) -> Result<Self> {
        let mut storage = Self::placeholder(memory, bytes);
        if bytes == 0 {
            return Ok(storage);
        }
        match owner {
            Owner::Pool(_) => storage.uses = Mutex::new(Uses::made_at(memory.now())),
            Owner::Arena(_) => storage.health = Health::until_run(),
        }
        storage.owner = Some(owner);
        for start in (0..bytes).step_by(storage.buffer_bytes as usize) {
            match allocate(size_class(bytes - start).min(storage.buffer_bytes)) {
                Ok(allocation) => storage.allocations.push(allocation),
                Err(error) => return Err(storage.abandon(error)),
            }
        }
        Ok(storage)
    }

    /// Storage of one buffer of any size, which is not the pool's.
    pub(in crate::runtime) fn unpooled(memory: &Arc<Memory>, allocation: Arc<Allocation>) -> Self {
        let mut storage = Self::placeholder(memory, allocation.size / 4 * 4);
        (storage.allocations, storage.buffer_bytes) = (smallvec![allocation], u64::MAX);
        storage
    }

    /// Gives a half-made storage back to the device, and makes the error name the whole request.
    fn abandon(self, mut error: Error) -> Error {
        let (memory, bytes) = (Arc::clone(&self.memory), self.bytes);
        drop(self);
        memory.trim();
        if let Error::OutOfMemory { requested, live } | Error::OverBudget { requested, live, .. } = &mut error {
            (*requested, *live) = (bytes, memory.pool.lock().live());
        }
        error
    }

    /// The storage that holds a buffer of the application's, and the buffer's first byte in it.
    pub fn wrap(memory: &Arc<Memory>, buffer: &wgpu::Buffer) -> (Arc<Self>, u64) {
        let mut shared = memory.shared.lock();
        if let Some(known) = shared.get(buffer).and_then(|(storage, start)| Some((storage.upgrade()?, *start))) {
            return known;
        }
        let allocation = Allocation::new(memory.device.gated(buffer.clone()));
        allocation.share();
        let storage = Arc::new(Self::unpooled(memory, allocation));
        shared.insert(buffer.clone(), (Arc::downgrade(&storage), 0));
        (storage, 0)
    }

    /// Hands the buffers out. They are never pooled or given to a result after this.
    pub fn share(self: &Arc<Self>) -> Vec<wgpu::Buffer> {
        let mut shared = self.memory.shared.lock();
        for (index, allocation) in self.allocations.iter().enumerate() {
            allocation.share();
            shared.insert((*allocation.buffer).clone(), (Arc::downgrade(self), index as u64 * self.buffer_bytes));
        }
        self.allocations.iter().map(|allocation| (*allocation.buffer).clone()).collect()
    }

    pub fn is_shared(&self) -> bool {
        self.allocations.first().is_some_and(|allocation| allocation.is_shared())
    }

    /// Whether the application's own submissions can use the storage.
    pub fn is_exposed(&self) -> bool {
        self.allocations.first().is_some_and(|allocation| allocation.is_exposed())
    }

    pub(in crate::runtime) fn is_from(&self, arena: &Arc<Arena>) -> bool {
        matches!(&self.owner, Some(Owner::Arena(own)) if own.as_ptr() == Arc::as_ptr(arena))
    }

    /// Comes before any use outside a recording. Fails if the contents are unknown, or an open recording writes them.
    pub fn check(&self) -> Result<()> {
        self.health.check().and_then(|()| self.note_use())
    }

    /// Notes a use outside any recording. Fails if an open recording writes this storage.
    pub(in crate::runtime) fn note_use(&self) -> Result<()> {
        self.uses.lock().note(self.memory.now())
    }

    /// Notes a use by a recording. Fails if another thread has a part in the recorded work.
    pub(in crate::runtime) fn note_recorded_use(&self, recording: &OpenRecording, is_written: bool) -> Result<()> {
        self.uses.lock().note_recorded(recording, is_written)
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
    pub(in crate::runtime) fn locate(&self, byte: u64) -> (&Arc<Allocation>, u64) {
        (&self.allocations[(byte / self.buffer_bytes) as usize], byte % self.buffer_bytes)
    }

    pub(in crate::runtime) fn segments(&self, range: Range<u64>) -> impl Iterator<Item = Segment<'_>> {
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
            let mut shared = self.memory.shared.lock();
            for allocation in &self.allocations {
                // Another thread may have wrapped the buffer again already.
                if shared.get(&*allocation.buffer).is_some_and(|(storage, _)| storage.strong_count() == 0) {
                    shared.remove(&*allocation.buffer);
                }
            }
        }
        let (arena, usage) = match &self.owner {
            None => return,
            Some(Owner::Pool(usage)) => (None, *usage),
            Some(Owner::Arena(arena)) => (arena.upgrade().filter(|_| !self.is_exposed()), Usage::Recorded),
        };
        for allocation in self.allocations.drain(..) {
            match &arena {
                Some(arena) => arena.give_back(allocation),
                None => self.memory.pool.lock().give_back(allocation, usage),
            }
        }
    }
}
