//! Working inside an application that uses wgpu itself. This is the only module whose API has wgpu's types.
//!
//! Work on a buffer that is wrapped or handed out is submitted before `eval` returns, so it is in order with the
//! application's own submissions. Such a buffer is never pooled, and never given to another result.
//!
//! ```
//! use stridewise::interop::{self, wgpu};
//! use stridewise::{DType, Gpu};
//!
//! let gpu = Gpu::new()?;
//! let frame = interop::device(&gpu).create_buffer(&wgpu::BufferDescriptor {
//!     label: None,
//!     size: 2 * 256,
//!     usage: wgpu::BufferUsages::STORAGE,
//!     mapped_at_creation: false,
//! });
//! // Two rows of three pixels, with a row pitch of 256 bytes.
//! let pixels = interop::wrap(&gpu, &frame, DType::U8, [2, 3], [256, 1], 0)?;
//! (&pixels + 7).eval_into(&pixels)?;
//! assert_eq!(pixels.to_vec::<u8>()?, [7; 6]);
//! # Ok::<(), stridewise::Error>(())
//! ```

use std::sync::Arc;

pub use wgpu;

use crate::api::{Expr, Gpu, GpuBuilder, Tensor};
use crate::runtime::{Runtime, Storage};
use crate::types::{DType, Error, Layout, Result};

/// Makes a [`Gpu`] of the application's device, with the limits and features that it has. Its error and device-lost
/// handlers stay in place.
///
/// # Errors
/// If the device allows less than [`wgpu::Limits::downlevel_defaults`] does of something that kernels need, or
/// the queue is another device's.
pub fn adopt(builder: GpuBuilder, device: &wgpu::Device, queue: &wgpu::Queue) -> Result<Gpu> {
    Ok(Gpu { runtime: Arc::new(Runtime::new(device.clone(), queue.clone(), &builder.settings)?) })
}

/// The device that a `Gpu` runs on.
pub fn device(gpu: &Gpu) -> &wgpu::Device {
    &gpu.runtime.device
}

/// The queue that a `Gpu` submits to.
pub fn queue(gpu: &Gpu) -> &wgpu::Queue {
    &gpu.runtime.queue
}

/// A view of a buffer, with no copy. Strides and the offset count elements. Views of one buffer are known to alias.
///
/// # Errors
/// If the buffer lacks `STORAGE` usage, or the view reaches past its last whole 4-byte word.
pub fn wrap(
    gpu: &Gpu,
    buffer: &wgpu::Buffer,
    dtype: DType,
    shape: impl AsRef<[usize]>,
    strides: impl AsRef<[isize]>,
    offset: usize,
) -> Result<Tensor> {
    if !buffer.usage().contains(wgpu::BufferUsages::STORAGE) {
        let reason = format!("the buffer needs STORAGE usage, and has {:?}", buffer.usage());
        return Err(Error::Argument { op: "wrap", reason });
    }
    let mut layout = Layout::checked("wrap", dtype, (shape.as_ref(), strides.as_ref(), offset), buffer.size() / 4 * 4)?;
    let (storage, start) = Storage::wrap(&gpu.runtime, buffer);
    layout.offset = layout.offset.wrapping_add(start as usize / dtype.size());
    Ok(Tensor::new(storage, dtype, layout))
}

/// Submits queued work, and hands out the buffers that hold a tensor's storage, end to end. There is one unless the
/// storage is empty or larger than [`Limits::buffer_bytes`](crate::Limits::buffer_bytes). [`Tensor::offset`] and
/// [`Tensor::strides`] say where the elements lie. The last buffer may be longer than the storage; the rest is zero.
///
/// # Errors
/// If the work that was to write the tensor failed.
pub fn buffers(tensor: &Tensor) -> Result<Vec<wgpu::Buffer>> {
    let storage = tensor.storage();
    if !storage.is_shared() && storage.bytes > 0 {
        let slack = Layout {
            offset: storage.bytes as usize,
            ..Layout::contiguous(&[(storage.capacity() - storage.bytes) as usize])
        };
        Expr::from(0).eval_into(&Tensor::new(Arc::clone(storage), DType::U8, slack))?;
    }
    let buffers = storage.share();
    storage.runtime.flush()?;
    storage.check()?;
    Ok(buffers)
}

/// Declares that the application has made a tensor's storage good again. After a failed write, every view of that
/// storage gives the error until this is called, or until [`Tensor::write`] replaces all of it.
pub fn clear_fault(tensor: &Tensor) {
    tensor.storage().clear_fault();
}
