//! Working inside an application that uses wgpu itself. This is the only module whose API has wgpu's types.
//!
//! Work on a buffer that is wrapped or handed out is submitted before `eval` returns, so it is in order with the
//! application's own submissions. Such a buffer is never pooled, and never given to another result. To put work between the
//! passes of one encoder, [record](Gpu::record) it and [`encode`] it.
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

use crate::api::{Expr, Gpu, GpuBuilder, Recording, Tensor};
use crate::runtime::{Runtime, Storage, refuse_while_recording};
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
/// A tensor that a recording makes can be handed out before the first run, and holds zeros until then. A run may leave
/// anything in the rest of its last buffer.
///
/// # Errors
/// If the work that was to write the tensor failed, or inside [`Gpu::record`].
pub fn buffers(tensor: &Tensor) -> Result<Vec<wgpu::Buffer>> {
    refuse_while_recording("`interop::buffers`")?;
    let storage = tensor.storage();
    storage.waive_first_run();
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

/// Puts a recording into an encoder of the same device, as compute passes after those that it has so far. The work runs
/// when the application submits the encoder, and not at all if that is dropped. A recording can be encoded any number
/// of times, and dropped at once.
///
/// Whatever the library is asked to do with the recording's tensors before that submission comes before the encoded
/// work, even if it is asked after this call. To keep that order, such work is from now on submitted before `eval`
/// returns. This call submits nothing, unless some that was queued since [`Gpu::record`] is still waiting.
///
/// # Errors
/// If work that was to write one of its tensors failed, a wrapped buffer has been destroyed, or the device is known to
/// be lost. The encoder is then unchanged. The library does not learn of a fault in the application's submission.
///
/// ```
/// use stridewise::interop::{self, wgpu};
/// # let gpu = stridewise::Gpu::new()?;
/// let count = gpu.tensor(&[0], [1])?;
/// let step = gpu.record(|| count.assign(&count + 1))?;
///
/// let mut encoder = interop::device(&gpu).create_command_encoder(&wgpu::CommandEncoderDescriptor::default());
/// interop::encode(&step, &mut encoder)?;
/// interop::encode(&step, &mut encoder)?;
/// assert_eq!(count.item::<i32>()?, 0);
/// interop::queue(&gpu).submit([encoder.finish()]);
/// assert_eq!(count.item::<i32>()?, 2);
/// # Ok::<(), stridewise::Error>(())
/// ```
pub fn encode<T>(recording: &Recording<T>, encoder: &mut wgpu::CommandEncoder) -> Result<()> {
    recording.replay.encode(encoder)
}

/// Declares that the application has made a tensor's storage good again. After a failed write, every view of that
/// storage gives the error until this is called, or until [`Tensor::write`] replaces all of it.
pub fn clear_fault(tensor: &Tensor) {
    tensor.storage().clear_fault();
}
