//! Working inside an application that uses wgpu itself. This is the only module whose API has wgpu's types, and it
//! re-exports the `wgpu` that the library was built with.
//!
//! - [`adopt`] runs the library on your device. [`device`] and [`queue`] reach one that the library opened.
//! - [`wrap`] makes a tensor of your buffer, and [`buffers`] hands out a tensor's own. Neither copies.
//! - [`encode`] puts [recorded](Gpu::record) work between the passes of your own encoder.
//!
//! Work on a buffer that is wrapped or handed out is submitted before `eval` returns, so it is in order with the
//! application's own submissions. It therefore runs before any encoder that you have yet to submit. Such a buffer is
//! never pooled, and never given to another result.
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
//!
//! # Your writes during a large read
//! A large read is done in chunks, and the library cannot see a write that you submit between them.
//!
//! - An async read of a wrapped or handed-out buffer copies it on the GPU first, or blocks if there is no room. A
//!   blocking one reads it directly, so keep your other threads from writing to it meanwhile.
//! - A read of a tensor of an encoded recording copies it first. If there is no room, or the tensor is larger than a
//!   binding, keep your other threads from submitting that recording meanwhile.

use std::sync::Arc;

pub use wgpu;

use crate::api::{Expr, Gpu, GpuBuilder, Recording, Tensor};
use crate::launch::View;
use crate::plan::Strided;
use crate::runtime::{Runtime, Storage, refuse_while_recording};
#[cfg(doc)]
use crate::types::ErrorKind;
use crate::types::{DType, Error, Layout, Result};

/// Makes a [`Gpu`] that runs on the application's device, with the limits and features that it has and the options of
/// `builder`. The device's error and device-lost handlers stay in place.
///
/// It submits the probes for [`FloatFeatures`](crate::FloatFeatures), and outside a browser waits for the queue. So it
/// may run your wgpu callbacks, as any submission or poll does.
///
/// ```
/// # use stridewise::Gpu;
/// # use stridewise::interop::{self};
/// # let host = Gpu::new()?;
/// # let (device, queue) = (interop::device(&host).clone(), interop::queue(&host).clone());
/// // `device` and `queue` are those of your renderer.
/// let gpu = interop::adopt(Gpu::builder().memory_budget(1 << 20), &device, &queue)?;
/// assert_eq!(gpu.full([2], 7u8)?.to_vec::<u8>()?, [7, 7]);
/// # Ok::<(), stridewise::Error>(())
/// ```
///
/// # Errors
/// - [`ErrorKind::Device`] if the device allows less than [`wgpu::Limits::downlevel_defaults`] does of something that
///   kernels need, or the builder's limits are too low.
/// - [`ErrorKind::Argument`] if the queue is another device's.
pub fn adopt(builder: GpuBuilder, device: &wgpu::Device, queue: &wgpu::Queue) -> Result<Gpu> {
    Ok(Gpu { runtime: Arc::new(Runtime::new((device.clone(), queue.clone()), &builder.settings)?) })
}

/// The wgpu device that a `Gpu` runs on, for making buffers and encoders that go with its tensors.
pub fn device(gpu: &Gpu) -> &wgpu::Device {
    &gpu.runtime.device.raw
}

/// The wgpu queue that a `Gpu` submits to. Submit your own encoders to it, as the example of [`encode`] does.
pub fn queue(gpu: &Gpu) -> &wgpu::Queue {
    &gpu.runtime.device.raw_queue
}

/// Makes a tensor that views one of the application's buffers, with no copy.
///
/// The strides and the offset count elements, not bytes. The buffer must be of the `Gpu`'s device. You may wrap it many
/// times, and the library knows that those views may overlap.
///
/// ```
/// # use stridewise::DType;
/// # use stridewise::interop::{self, wgpu};
/// # let gpu = stridewise::Gpu::new()?;
/// let buffer = interop::device(&gpu).create_buffer(&wgpu::BufferDescriptor {
///     label: None,
///     size: 8,
///     usage: wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::COPY_DST,
///     mapped_at_creation: false,
/// });
/// interop::queue(&gpu).write_buffer(&buffer, 0, &[10, 20, 30, 255, 11, 21, 31, 255]);
/// // The green of two RGBA pixels.
/// let green = interop::wrap(&gpu, &buffer, DType::U8, [2], [4], 1)?;
/// assert_eq!(green.to_vec::<u8>()?, [20, 21]);
/// # Ok::<(), stridewise::Error>(())
/// ```
///
/// # Errors
/// - [`ErrorKind::Argument`] if the buffer lacks `STORAGE` usage.
/// - [`ErrorKind::View`] if there is not one stride for each axis, or the view reaches before the buffer's start or
///   past its last whole 4-byte word.
/// - [`ErrorKind::Shape`] if the shape has more than 16 axes, and [`ErrorKind::Size`] if its size in bytes overflows
///   `isize`.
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
        return Err(Error::argument("wrap", reason));
    }
    let mut layout = Layout::checked("wrap", dtype, (shape.as_ref(), strides.as_ref(), offset), buffer.size() / 4 * 4)?;
    let (storage, start) = Storage::wrap(&gpu.runtime.memory, buffer);
    layout.offset = layout.offset.wrapping_add(start as usize / dtype.size());
    Ok(Tensor(View::new(&gpu.runtime, storage, dtype, layout)))
}

/// Submits queued work, and hands out the wgpu buffers that hold a tensor's storage, end to end.
///
/// There is one unless the storage is empty or larger than [`Limits::buffer_bytes`](crate::Limits::buffer_bytes).
/// [`Tensor::offset`] and [`Tensor::strides`] say where the elements lie. The last buffer may be longer than the
/// storage; the rest is zero.
///
/// A tensor that a recording makes can be handed out before the first run, and holds zeros until then. A run may leave
/// anything in the rest of its last buffer.
///
/// ```
/// # use stridewise::interop::{self};
/// # let gpu = stridewise::Gpu::new()?;
/// let x = gpu.tensor(&[1u8, 2, 3, 4], [4])?;
/// let buffers = interop::buffers(&x)?;
/// interop::queue(&gpu).write_buffer(&buffers[0], 0, &[5, 6, 7, 8]);
/// assert_eq!(x.to_vec::<u8>()?, [5, 6, 7, 8]);
/// # Ok::<(), stridewise::Error>(())
/// ```
///
/// # Errors
/// - [`ErrorKind::Device`] if the work that was to write the tensor failed, the submission fails, or the device is
///   lost.
/// - [`ErrorKind::Argument`] inside [`Gpu::record`].
pub fn buffers(tensor: &Tensor) -> Result<Vec<wgpu::Buffer>> {
    refuse_while_recording("`interop::buffers`")?;
    let storage = tensor.storage();
    storage.health.waive_first_run();
    if !storage.is_shared() && storage.bytes > 0 {
        let slack = Layout {
            offset: storage.bytes as usize,
            ..Layout::contiguous(&[(storage.capacity() - storage.bytes) as usize])
        };
        Expr::from(0).eval_into(&Tensor(tensor.0.retyped(DType::U8, slack)))?;
    }
    let buffers = storage.share();
    tensor.runtime().queue.flush()?;
    storage.check()?;
    Ok(buffers)
}

/// Puts a recording into an encoder of the same device, as compute passes after the commands that it has so far.
///
/// The work runs when the application submits the encoder, and not at all if that is dropped. A recording can be
/// encoded any number of times, and dropped at once.
///
/// Whatever the library is asked to do with the recording's tensors before that submission comes before the encoded
/// work, even if it is asked after this call. To keep that order, such work is from now on submitted before `eval`
/// returns. A result that has never been computed gives [`Error::NotRun`] until then. This call submits nothing, unless
/// some that was queued since [`Gpu::record`] is still waiting.
///
/// From then on, the buffers of its tensors never go back to the pool. Encoded work appears in no counter or profile,
/// and a dropped recording no longer counts toward the memory budget, even if an encoder still holds its buffers. The
/// library cannot check that the encoder is of the same device.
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
///
/// # Errors
/// After these the encoder is unchanged. The library does not learn of a fault in the application's submission.
///
/// - [`ErrorKind::Device`] if work that was to write one of its tensors failed, a wrapped buffer has been destroyed, or
///   the device is known to be lost.
/// - [`ErrorKind::Argument`] if it uses the result of another recording that has not run, or inside [`Gpu::record`].
/// - [`ErrorKind::Size`] on Metal, if encoders that have not been submitted would hold more than 1,024 of the library's
///   passes.
///
/// # Faults that this call cannot report
/// - If a buffer is destroyed after this call, or is still mapped, wgpu tells your error handler, and the outputs keep
///   their old contents.
/// - A pass that Metal aborts is not noticed.
/// - If an input comes from an encoder that is submitted later, or never, the outputs give [`Error::Submission`].
/// - A browser reports errors late. There this call cannot detect a destroyed buffer or a recent compile error, and the
///   browser then refuses your whole submission.
pub fn encode<T>(recording: &Recording<T>, encoder: &mut wgpu::CommandEncoder) -> Result<()> {
    refuse_while_recording("`interop::encode`")?;
    recording.replay.encode(encoder)
}

/// Declares that a tensor's storage holds good values again, because the application has rewritten it through wgpu.
///
/// After a failed write, every view of that storage gives the error until this is called, or until [`Tensor::write`]
/// replaces all of it. This call changes no element.
pub fn clear_fault(tensor: &Tensor) {
    tensor.storage().health.clear();
}

/// Translates a compute shader to Metal Shading Language, with the options that wgpu's Metal backend uses. It needs no
/// device, so you can look at what a Mac would compile from any machine.
///
/// ```
/// let msl = stridewise::interop::msl("@compute @workgroup_size(1) fn main() {}")?;
/// assert!(msl.contains("kernel void main_"));
/// # Ok::<(), stridewise::Error>(())
/// ```
///
/// # Errors
/// [`ErrorKind::Device`] if naga, wgpu's translator, rejects the source. It accepts no extension of WGSL.
pub fn msl(wgsl: &str) -> Result<String> {
    crate::shader::msl::translate(wgsl).map_err(|detail| Error::Compile { kernel: "main".into(), detail })
}
