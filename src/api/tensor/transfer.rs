//! Moving elements between the host and a tensor of any layout.

use std::sync::Arc;

use crate::api::{Expr, Tensor};
use crate::kernels::elementwise;
use crate::launch::Mode;
use crate::runtime::{Steps, Usage, Wait, refuse_while_recording};
use crate::types::tuning::CHUNKS_IN_FLIGHT;
use crate::types::{DType, Element, Error, ErrorKind, Result};

/// Refuses host data of the wrong length for a shape.
pub(crate) fn check_bytes(op: &'static str, shape: &[usize], dtype: DType, bytes: usize) -> Result<()> {
    if !bytes.is_multiple_of(dtype.size()) {
        return Err(Error::shape(op, shape, format!("whole elements of {dtype}, not {bytes} bytes")));
    }
    let len = bytes / dtype.size();
    if shape.iter().product::<usize>() == len { Ok(()) } else { Err(Error::Length { shape: shape.to_vec(), len }) }
}

fn zeroed<T: Element>(len: usize) -> Result<Vec<T>> {
    bytemuck::try_zeroed_vec(len).map_err(|()| Error::OutOfHostMemory { requested: (len * size_of::<T>()) as u64 })
}

/// Transfers. Host data is row-major, and moves in bounded chunks. A read sees all work queued before it, or, if it
/// is async, before it was first polled; an async read may be dropped at any point.
///
/// A read gives one state of the tensor. If a write to its elements is queued while the read is, and either takes more
/// than one chunk or dispatch, the read fails with [`Error::WrittenDuringRead`] and can be tried again.
///
/// A chunk is 64 MiB, or a sixteenth of the memory budget if that is less, but at least 64 KiB. Chunks pass through
/// staging buffers, which do not count toward the budget, so tensors that fill it can still be read. Instead, a
/// transfer waits once the staging buffers in use add up to half the budget; even an async read then blocks. A write to
/// a view that is not contiguous also needs a temporary tensor the size of one chunk.
impl Tensor {
    /// Waits for queued work, and reads the elements into a `Vec` in row-major order. It converts nothing, so
    /// [`cast`](Self::cast) first for another type.
    ///
    /// ```
    /// # use stridewise::ErrorKind;
    /// # let gpu = stridewise::Gpu::new()?;
    /// let x = gpu.tensor(&[1, 2, 3, 4], [2, 2])?;
    /// assert_eq!(x.transpose(0, 1)?.to_vec::<i32>()?, [1, 3, 2, 4]);
    /// assert_eq!(x.to_vec::<f32>().unwrap_err().kind(), ErrorKind::DType);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    ///
    /// # Errors
    /// - [`ErrorKind::DType`] if `T` is not the tensor's type.
    /// - [`ErrorKind::Overlap`] if a write came between the parts of the read. You can try again.
    /// - [`ErrorKind::Memory`] if the host has no room for the elements.
    /// - [`ErrorKind::Argument`] inside [`Gpu::record`](crate::Gpu::record), and in a browser, where you must use
    ///   [`read`](Self::read).
    /// - One of the [common errors](crate::Error#common-errors), as when the work that was to write the tensor failed.
    pub fn to_vec<T: Element>(&self) -> Result<Vec<T>> {
        self.check_type::<T>()?;
        Wait::block_on(self.fetch_all(Wait::Block))
    }

    /// Reads the elements as [`to_vec`](Self::to_vec) does, but without blocking the thread. It works under any
    /// executor.
    ///
    /// ```
    /// # pollster::block_on(async {
    /// let gpu = stridewise::Gpu::builder().build_async().await?;
    /// let x = gpu.tensor(&[1.5f32, 2.5], [2])?;
    /// assert_eq!(x.read::<f32>().await?, [1.5, 2.5]);
    /// # Ok::<(), stridewise::Error>(())
    /// # }).unwrap();
    /// ```
    ///
    /// # Errors
    /// As [`to_vec`](Self::to_vec), except that it works in a browser.
    pub async fn read<T: Element>(&self) -> Result<Vec<T>> {
        self.check_type::<T>()?;
        self.fetch_all(Wait::Yield).await
    }

    /// Waits for queued work, and reads the only element of a tensor, whatever its rank.
    ///
    /// ```
    /// # let gpu = stridewise::Gpu::new()?;
    /// let x = gpu.tensor(&[1.5f32, 2.5], [2])?;
    /// assert_eq!(x.index_axis(0, 1)?.item::<f32>()?, 2.5);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`to_vec`](Self::to_vec), and [`ErrorKind::Shape`] unless there is just one element.
    pub fn item<T: Element>(&self) -> Result<T> {
        Wait::block_on(self.fetch_item(Wait::Block))
    }

    /// Reads the only element as [`item`](Self::item) does, but without blocking the thread.
    ///
    /// # Errors
    /// As [`item`](Self::item), except that it works in a browser.
    pub async fn read_item<T: Element>(&self) -> Result<T> {
        self.fetch_item(Wait::Yield).await
    }

    /// Waits for queued work, and reads the elements into a slice of yours, in row-major order. That spares a loop the
    /// allocation of [`to_vec`](Self::to_vec).
    ///
    /// ```
    /// # let gpu = stridewise::Gpu::new()?;
    /// let mut host = [0u8; 3];
    /// gpu.tensor(&[1u8, 2, 3], [3])?.copy_to_slice(&mut host)?;
    /// assert_eq!(host, [1, 2, 3]);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`to_vec`](Self::to_vec), and [`ErrorKind::Shape`] if the slice has another number of elements.
    pub fn copy_to_slice<T: Element>(&self, elements: &mut [T]) -> Result<()> {
        self.check_type::<T>()?;
        Wait::block_on(self.fetch(elements, Wait::Block))
    }

    /// Fills a slice as [`copy_to_slice`](Self::copy_to_slice) does, but without blocking the thread.
    ///
    /// # Errors
    /// As [`copy_to_slice`](Self::copy_to_slice), except that it works in a browser.
    pub async fn read_into<T: Element>(&self, elements: &mut [T]) -> Result<()> {
        self.check_type::<T>()?;
        self.fetch(elements, Wait::Yield).await
    }

    /// Waits for queued work, and reads the elements of any type as little-endian bytes, in row-major order.
    ///
    /// ```
    /// # let gpu = stridewise::Gpu::new()?;
    /// assert_eq!(gpu.tensor(&[1u16, 256], [2])?.to_bytes()?, [1, 0, 0, 1]);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`to_vec`](Self::to_vec), except that no type is wrong.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        Wait::block_on(self.fetch_all(Wait::Block))
    }

    /// Reads the bytes as [`to_bytes`](Self::to_bytes) does, but without blocking the thread.
    ///
    /// # Errors
    /// As [`to_bytes`](Self::to_bytes), except that it works in a browser.
    pub async fn read_bytes(&self) -> Result<Vec<u8>> {
        self.fetch_all(Wait::Yield).await
    }

    /// Overwrites the elements with those of a slice, in row-major order. The view may have any layout.
    ///
    /// The write comes after all queued work, so that work still sees the old values. Writing all of a storage makes it
    /// valid again after a failure.
    ///
    /// ```
    /// # let gpu = stridewise::Gpu::new()?;
    /// let x = gpu.full([2, 2], 0u8)?;
    /// x.index_axis(1, 1)?.write(&[7u8, 9])?;
    /// assert_eq!(x.to_vec::<u8>()?, [0, 7, 0, 9]);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    ///
    /// # Errors
    /// - [`ErrorKind::DType`] if `T` is not the tensor's type.
    /// - [`ErrorKind::Shape`] if the slice has another number of elements.
    /// - [`ErrorKind::Overlap`] if the view may name an element twice, as a broadcast one does.
    /// - [`ErrorKind::Argument`] inside [`Gpu::record`](crate::Gpu::record), as an upload cannot be recorded.
    /// - One of the [common errors](crate::Error#common-errors) of work on a device.
    pub fn write<T: Element>(&self, elements: &[T]) -> Result<()> {
        self.check_type::<T>()?;
        self.write_bytes(bytemuck::cast_slice(elements))
    }

    /// Overwrites the elements as [`write`](Self::write) does, from little-endian bytes.
    ///
    /// ```
    /// # use stridewise::DType;
    /// # let gpu = stridewise::Gpu::new()?;
    /// let x = gpu.zeros([2], DType::U16)?;
    /// x.write_bytes(&[1, 0, 0, 1])?;
    /// assert_eq!(x.to_vec::<u16>()?, [1, 256]);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`write`](Self::write), except that no type is wrong. Bytes that are not a whole number of elements give
    /// [`ErrorKind::Shape`] too.
    pub fn write_bytes(&self, bytes: &[u8]) -> Result<()> {
        refuse_while_recording("an upload")?;
        check_bytes("write_bytes", self.shape(), self.dtype(), bytes.len())?;
        self.layout().check_writable()?;
        if bytes.is_empty() {
            return Ok(());
        }
        let storage = self.storage();
        let earlier = self.0.is_whole_storage().then(|| storage.health.clear());
        // Copies move whole words, so they must not end beside live bytes.
        let start = self.first_byte();
        let ends_freely =
            bytes.len().is_multiple_of(4) || (start + bytes.len() as u64 == storage.bytes && !storage.is_shared());
        let steps = if bytes.len() as u64 <= self.runtime().queue.chunk_bytes { Steps::One } else { Steps::Several };
        let _claim = self.0.claim_for_write(steps);
        let is_one_copy = self.is_contiguous() && start.is_multiple_of(4) && ends_freely && storage.is_copy_target();
        let written = storage.check().and_then(|()| {
            if is_one_copy {
                self.runtime().queue.upload(storage, start, bytes)
            } else {
                self.write_through_kernel(bytes)
            }
        });
        if let Some(earlier) = earlier.filter(|_| written.is_err()) {
            storage.health.restore(earlier);
        }
        written
    }

    fn write_through_kernel(&self, mut bytes: &[u8]) -> Result<()> {
        self.chunks().enumerate().try_for_each(|(done, chunk)| {
            let part;
            (part, bytes) = bytes.split_at(chunk.len() * self.dtype().size());
            let uploaded = self.gpu().tensor_from_bytes(part, chunk.shape(), self.dtype());
            let written = uploaded.and_then(|uploaded| Expr::from(uploaded).eval_into(&chunk));
            written.inspect_err(|error| self.0.note_interruption(done, error))
        })
    }

    fn check_type<T: Element>(&self) -> Result<()> {
        if T::DTYPE == self.dtype() {
            Ok(())
        } else {
            Err(Error::ElementType { actual: self.dtype(), requested: T::DTYPE })
        }
    }

    fn first_byte(&self) -> u64 {
        self.offset() as u64 * self.dtype().size() as u64
    }

    /// Consecutive views that each fit one chunk of a transfer.
    pub(crate) fn chunks(&self) -> impl Iterator<Item = Self> {
        self.layout()
            .chunks(self.runtime().queue.chunk_bytes as usize / self.dtype().size())
            .map(|layout| self.with_layout(layout))
    }

    async fn fetch_item<T: Element>(&self, wait: Wait) -> Result<T> {
        self.check_type::<T>()?;
        if self.len() != 1 {
            return Err(Error::shape("item", self.shape(), "one element"));
        }
        Ok(self.fetch_all(wait).await?[0])
    }

    /// Reads all the elements. `T` is the tensor's type, or `u8` for its bytes.
    pub(crate) async fn fetch_all<T: Element>(&self, wait: Wait) -> Result<Vec<T>> {
        let mut elements = zeroed(self.len() * self.dtype().size() / size_of::<T>())?;
        self.fetch(&mut elements, wait).await?;
        Ok(elements)
    }

    pub(crate) async fn fetch<T: Element>(&self, elements: &mut [T], mut wait: Wait) -> Result<()> {
        refuse_while_recording("a read")?;
        let bytes = size_of_val(elements);
        check_bytes("read", self.shape(), self.dtype(), bytes)?;
        if self.is_empty() {
            return Ok(());
        }
        let (runtime, storage) = (self.runtime(), self.storage());
        let is_direct = self.is_contiguous() && storage.is_copy_source();
        let queued_at_once = runtime.queue.chunk_bytes * if is_direct { CHUNKS_IN_FLIGHT as u64 } else { 1 };
        // The application makes no claim for its own writes, and could make one while an async read is pending. So
        // the read takes a copy first. With no room for one, it is never pending, unless it is in a browser.
        // Nor is there a claim when a thread submits an encoder with a recording in it, even during a blocking read.
        let may_tear = if storage.is_shared() {
            wait == Wait::Yield && bytes as u64 > queued_at_once
        } else {
            storage.is_exposed() && bytes as u64 > runtime.queue.chunk_bytes
        };
        if may_tear {
            match self.fetch_copies(std::iter::once(self.clone()), Usage::Tensor, elements, wait).await {
                Err(error) if error.kind() == ErrorKind::Memory && !cfg!(target_family = "wasm") => wait = Wait::Block,
                outcome => return outcome,
            }
        }
        if is_direct {
            let claim = self.0.claim_for_read();
            runtime.queue.download(Arc::clone(storage), self.first_byte(), elements, Some(claim), wait).await
        } else {
            self.fetch_copies(self.chunks(), Usage::Staging, elements, wait).await
        }
    }

    /// Reads a row-major copy of each of this tensor's consecutive parts.
    async fn fetch_copies<T: Element>(
        &self,
        parts: impl Iterator<Item = Self>,
        usage: Usage,
        mut elements: &mut [T],
        wait: Wait,
    ) -> Result<()> {
        let mut claim = Some(self.0.claim_for_read());
        for part in parts {
            let mut launcher = self.gpu().launcher("read", Mode::Run(wait));
            launcher.usage = usage;
            let copy = Arc::clone(elementwise::copy(&mut launcher, &part.0)?.storage());
            claim.as_mut().map_or(Ok(()), |claim| claim.note_steps(launcher.dispatches))?;
            let filled;
            (filled, elements) = elements.split_at_mut(part.len() * self.dtype().size() / size_of::<T>());
            // Once the last copy is queued, a write can do no harm.
            claim.take_if(|_| elements.is_empty());
            self.runtime().queue.download(copy, 0, filled, None, wait).await?;
        }
        Ok(())
    }
}
