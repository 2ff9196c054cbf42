//! Buffers, in the host's memory.

#![allow(unsafe_code, reason = "kernels and mappings share a buffer's bytes")]

use std::ops::Range;
use std::sync::Arc;

use wgpu::custom::{
    BufferInterface, BufferMapCallback, BufferMappedRangeInterface, DispatchBuffer, DispatchBufferMappedRange,
};

use crate::queue::Timeline;
use crate::unsupported;

/// Zeroed bytes, aligned for a `uint4`.
#[derive(Debug)]
struct Allocation(*mut [u128]);

// SAFETY: commands run under the timeline's lock, and wgpu's rules keep a mapped buffer out of them.
unsafe impl Send for Allocation {}
// SAFETY: as above.
unsafe impl Sync for Allocation {}

impl Drop for Allocation {
    fn drop(&mut self) {
        // SAFETY: it came from `Box::into_raw`, and no span is left.
        drop(unsafe { Box::from_raw(self.0) });
    }
}

/// Some of a buffer's bytes.
#[derive(Clone, Debug)]
pub struct Span {
    allocation: Arc<Allocation>,
    range: Range<u64>,
    buffer_size: u64,
}

impl Span {
    /// `len` bytes of a buffer, or all the rest.
    pub fn of(buffer: &DispatchBuffer, start: u64, len: Option<u64>) -> Self {
        buffer.as_custom::<Buffer>().expect("a buffer of another device").part(start, len)
    }

    /// As many bytes, further on in the buffer.
    pub fn shifted(&self, by: u64) -> Self {
        self.elsewhere(self.range.start + by..self.range.end + by)
    }

    fn elsewhere(&self, range: Range<u64>) -> Self {
        assert!(range.start <= range.end && range.end <= self.buffer_size, "{range:?} lies outside its buffer");
        Self { range, ..self.clone() }
    }

    pub fn len(&self) -> usize {
        (self.range.end - self.range.start) as usize
    }

    pub fn address(&self) -> *mut u8 {
        self.allocation.0.cast::<u8>().wrapping_add(self.range.start as usize)
    }

    pub fn write(&self, bytes: &[u8]) {
        assert_eq!(bytes.len(), self.len());
        // SAFETY: the span lies within its allocation.
        unsafe { self.address().copy_from(bytes.as_ptr(), bytes.len()) }
    }

    pub fn to_vec(&self) -> Vec<u8> {
        // SAFETY: nothing writes to it meanwhile.
        unsafe { self.read_slice() }.to_vec()
    }

    pub fn copy_from(&self, source: &Self) {
        // SAFETY: nothing writes to the source meanwhile.
        self.write(unsafe { source.read_slice() });
    }
}

impl BufferMappedRangeInterface for Span {
    unsafe fn read_slice(&self) -> &[u8] {
        // SAFETY: the span lies within its allocation.
        unsafe { std::slice::from_raw_parts(self.address(), self.len()) }
    }

    unsafe fn write_slice(&mut self) -> wgpu::WriteOnly<'_, [u8]> {
        // SAFETY: as above, and wgpu hands out no two views that overlap.
        wgpu::WriteOnly::from_mut(unsafe { std::slice::from_raw_parts_mut(self.address(), self.len()) })
    }
}

#[derive(Debug)]
pub struct Buffer {
    whole: Span,
    usage: wgpu::BufferUsages,
    timeline: Arc<Timeline>,
}

impl Buffer {
    pub fn new(size: u64, usage: wgpu::BufferUsages, timeline: Arc<Timeline>) -> Self {
        let vectors = vec![0u128; (size as usize).div_ceil(size_of::<u128>())];
        let allocation = Arc::new(Allocation(Box::into_raw(vectors.into_boxed_slice())));
        Self { whole: Span { allocation, range: 0..size, buffer_size: size }, usage, timeline }
    }

    pub fn part(&self, start: u64, len: Option<u64>) -> Span {
        self.whole.elsewhere(start..len.map_or(self.size(), |len| start + len))
    }
}

impl BufferInterface for Buffer {
    fn map_async(&self, _: wgpu::MapMode, _: Range<u64>, callback: BufferMapCallback) {
        let timeline = Arc::downgrade(&self.timeline);
        self.timeline.at_next_poll(move || {
            let is_alive = timeline.upgrade().is_some_and(|timeline| !timeline.is_lost());
            callback(if is_alive { Ok(()) } else { Err(wgpu::BufferAsyncError) });
        });
    }

    fn get_mapped_range(&self, range: Range<u64>) -> Result<DispatchBufferMappedRange, wgpu::MapRangeError> {
        Ok(DispatchBufferMappedRange::custom(self.whole.elsewhere(range)))
    }

    fn unmap(&self) {}

    fn size(&self) -> u64 {
        self.whole.buffer_size
    }

    fn usage(&self) -> wgpu::BufferUsages {
        self.usage
    }

    unsupported! {
        fn destroy(&self);
    }
}
