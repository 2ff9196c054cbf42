//! The device handle, and the tensors that it makes.

use std::fmt;
use std::sync::Arc;

use crate::api::{Expr, GpuBuilder, Tensor};
use crate::kernels::elementwise;
use crate::launch::Mode;
use crate::runtime::{AdapterInfo, Counters, KernelTime, Runtime, Wait, refuse_while_recording};
#[cfg(doc)]
use crate::types::ErrorKind;
use crate::types::{DType, Element, FloatFeatures, Limits, Result, Scalar, layout};

/// A handle to one GPU, which makes tensors and runs the work on them. Every program starts with one.
///
/// [`Gpu::new`] opens the best adapter, and [`Gpu::builder`] sets options first. To share a device that your
/// application has opened, use [`interop::adopt`](crate::interop::adopt).
///
/// | To | Call |
/// |---|---|
/// | upload elements | [`tensor`](Self::tensor), [`tensor_from_bytes`](Self::tensor_from_bytes) |
/// | fill a new tensor | [`zeros`](Self::zeros), [`full`](Self::full), [`full_as`](Self::full_as) |
/// | count | [`iota`](Self::iota), [`arange`](Self::arange), [`linspace`](Self::linspace) |
/// | submit work, or wait for it | [`flush`](Self::flush), [`synchronize`](Self::synchronize) |
/// | compile a kernel of your own, and make its outputs | [`kernel`](Self::kernel), [`empty`](Self::empty) |
/// | plan work once and run it often | [`record`](Self::record) |
/// | watch memory and time | [`counters`](Self::counters), [`take_profile`](Self::take_profile) |
///
/// Work is queued, and runs in the order in which you asked for it. Reading a tensor waits for that work, so you rarely
/// need to submit or wait yourself.
///
/// A `Gpu` keeps its compiled kernels and a pool of idle buffers. Clones are cheap and share them, and two handles are
/// equal if they do. Tensors of two different `Gpu`s cannot be used together. Outside a browser, a `Gpu` is `Send` and
/// `Sync`.
///
/// ```
/// # use stridewise::{DType, Gpu};
/// let gpu = Gpu::new()?;
/// let ones = gpu.full([2, 3], 1.0f32)?;
/// let zeros = gpu.zeros([3], DType::U8)?;
/// assert_eq!((&ones + &zeros).eval()?.to_vec::<f32>()?, [1.0; 6]);
/// # Ok::<(), stridewise::Error>(())
/// ```
#[derive(Clone)]
pub struct Gpu {
    pub(crate) runtime: Arc<Runtime>,
}

impl Gpu {
    /// Opens the best GPU of this machine, with the default options.
    ///
    /// That is Metal on macOS, and elsewhere the best adapter, down to a software one. The environment variables
    /// `WGPU_BACKEND`, `WGPU_ADAPTER_NAME` and `WGPU_POWER_PREF` steer the choice. Each call opens a new device, so
    /// call it once and clone the handle.
    ///
    /// ```
    /// # use stridewise::Gpu;
    /// let gpu = Gpu::new()?;
    /// assert_eq!(gpu, gpu.clone());
    /// println!("running on {}", gpu.adapter());
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    ///
    /// # Errors
    /// - [`ErrorKind::Device`] if there is no adapter, or its device cannot be used. The message says what to install.
    /// - [`ErrorKind::Argument`] in a browser, which cannot block. Use [`GpuBuilder::build_async`] there.
    pub fn new() -> Result<Self> {
        Self::builder().build()
    }

    /// Starts the options for a new `Gpu`, each at its default. [`GpuBuilder`] has an example.
    pub fn builder() -> GpuBuilder {
        GpuBuilder::default()
    }

    /// Tells which adapter this is: its name, its backend and its driver.
    pub fn adapter(&self) -> &AdapterInfo {
        &self.runtime.device.adapter
    }

    /// The limits that work is cut to fit. They are the lower of the device's and those given to
    /// [`GpuBuilder::limits`], rounded as [`Limits`] says.
    pub fn limits(&self) -> Limits {
        self.runtime.device.limits
    }

    /// What kernels trust this GPU's own floats with: the features that it passed the probes for, and that
    /// [`GpuBuilder::float_features`] allows.
    ///
    /// After [`interop::adopt`](crate::interop::adopt) in a browser, there are none until the probes have answered.
    ///
    /// ```
    /// # let gpu = stridewise::Gpu::new()?;
    /// println!("quotients use fused multiply-adds: {}", gpu.float_features().fma);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    pub fn float_features(&self) -> FloatFeatures {
        self.runtime.device.probes.features()
    }

    /// Uploads a slice as a new tensor of the given shape, with the type of its elements.
    ///
    /// The elements are in row-major order, so the last axis changes fastest. An empty shape, `[]`, takes one element.
    ///
    /// ```
    /// # use stridewise::DType;
    /// # let gpu = stridewise::Gpu::new()?;
    /// let x = gpu.tensor(&[1u8, 2, 3, 4, 5, 6], [2, 3])?;
    /// assert_eq!((x.dtype(), x.shape()), (DType::U8, &[2, 3][..]));
    /// assert_eq!(x.index_axis(0, 1)?.to_vec::<u8>()?, [4, 5, 6]);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    ///
    /// # Errors
    /// - [`ErrorKind::Shape`] if the shape has another number of elements than the slice, or more than 16 axes.
    /// - [`ErrorKind::Size`] if the shape's size in bytes overflows `isize`.
    /// - [`ErrorKind::Argument`] inside [`record`](Self::record), as an upload cannot be recorded.
    /// - One of the [common errors](crate::Error#common-errors) of work on a device.
    pub fn tensor<T: Element>(&self, elements: &[T], shape: impl AsRef<[usize]>) -> Result<Tensor> {
        self.tensor_from_bytes(bytemuck::cast_slice(elements), shape, T::DTYPE)
    }

    /// Uploads bytes as a new tensor whose type is chosen at run time, as when it comes from a file. The elements are
    /// little-endian, and in row-major order.
    ///
    /// ```
    /// # use stridewise::DType;
    /// # let gpu = stridewise::Gpu::new()?;
    /// let x = gpu.tensor_from_bytes(&[1, 0, 0, 1], [2], DType::U16)?;
    /// assert_eq!(x.to_vec::<u16>()?, [1, 256]);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`tensor`](Self::tensor). Bytes that are not a whole number of elements give [`ErrorKind::Shape`] too.
    pub fn tensor_from_bytes(&self, bytes: &[u8], shape: impl AsRef<[usize]>, dtype: DType) -> Result<Tensor> {
        refuse_while_recording("an upload")?;
        let shape = shape.as_ref();
        layout::check_size(shape, dtype)?;
        super::tensor::check_bytes("tensor_from_bytes", shape, dtype, bytes.len())?;
        let tensor = self.empty(shape, dtype)?;
        self.runtime.queue.upload(tensor.storage(), 0, bytes)?;
        Ok(tensor)
    }

    /// Makes a tensor of zeros. A kernel writes them, so nothing is uploaded.
    ///
    /// ```
    /// # use stridewise::DType;
    /// # let gpu = stridewise::Gpu::new()?;
    /// assert_eq!(gpu.zeros([2, 2], DType::I32)?.to_vec::<i32>()?, [0; 4]);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    ///
    /// # Errors
    /// - [`ErrorKind::Shape`] if the shape has more than 16 axes.
    /// - [`ErrorKind::Size`] if its size in bytes overflows `isize`.
    /// - One of the [common errors](crate::Error#common-errors) of work on a device.
    pub fn zeros(&self, shape: impl AsRef<[usize]>, dtype: DType) -> Result<Tensor> {
        elementwise::filled(&mut self.launcher("zeros", Mode::RUN), shape.as_ref(), dtype, 0).map(Tensor)
    }

    /// Makes a tensor with one value in every element, and with that value's type. A kernel writes them, so nothing is
    /// uploaded.
    ///
    /// ```
    /// # let gpu = stridewise::Gpu::new()?;
    /// assert_eq!(gpu.full([3], 0.5f32)?.to_vec::<f32>()?, [0.5; 3]);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`zeros`](Self::zeros).
    pub fn full<T: Element>(&self, shape: impl AsRef<[usize]>, value: T) -> Result<Tensor> {
        self.spread(shape.as_ref(), Expr::exactly(value))
    }

    /// Makes a tensor with one value in every element, in a type that is chosen at run time. A float type rounds the
    /// value.
    ///
    /// ```
    /// # use stridewise::{DType, ErrorKind};
    /// # let gpu = stridewise::Gpu::new()?;
    /// assert_eq!(gpu.full_as([2], 7, DType::F32)?.to_vec::<f32>()?, [7.0; 2]);
    /// assert_eq!(gpu.full_as([2], 300, DType::U8).unwrap_err().kind(), ErrorKind::Scalar);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`zeros`](Self::zeros), and [`ErrorKind::Scalar`] if the value does not fit the type by the rule of
    /// [`Expr::constant`].
    pub fn full_as(&self, shape: impl AsRef<[usize]>, value: impl Into<Scalar>, dtype: DType) -> Result<Tensor> {
        self.spread(shape.as_ref(), Expr::constant(value, dtype))
    }

    fn spread(&self, shape: &[usize], constant: Expr) -> Result<Tensor> {
        let tensor = self.empty(shape, constant.dtype()?)?;
        constant.eval_into(&tensor)?;
        Ok(tensor)
    }

    /// Makes a tensor with unspecified contents, for a [`Kernel`](crate::Kernel) or an
    /// [`eval_into`](Expr::eval_into) to fill. It costs no dispatch, and may hold what a dropped tensor of this `Gpu`
    /// left in the pool.
    ///
    /// ```
    /// # use stridewise::DType;
    /// # let gpu = stridewise::Gpu::new()?;
    /// let y = gpu.empty([2], DType::I32)?;
    /// y.assign(7)?;
    /// assert_eq!((y.to_vec::<i32>()?, gpu.counters().dispatches), (vec![7, 7], 1));
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`zeros`](Self::zeros).
    pub fn empty(&self, shape: impl AsRef<[usize]>, dtype: DType) -> Result<Tensor> {
        self.launcher("empty", Mode::RUN).allocate(shape.as_ref(), dtype).map(Tensor)
    }

    /// Submits the queued work to the device, without waiting for it. Call it to get the device started while the host
    /// does something else. A read does this by itself.
    ///
    /// ```
    /// # let gpu = stridewise::Gpu::new()?;
    /// let y = (gpu.tensor(&[1, 2], [2])? + 1).eval()?;
    /// gpu.flush()?;
    /// // The device works while the host goes on here.
    /// assert_eq!(y.to_vec::<i32>()?, [2, 3]);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`ErrorKind::Device`] if the submission fails or the device is lost.
    pub fn flush(&self) -> Result<()> {
        self.runtime.queue.flush()
    }

    /// Submits the queued work, and tells without waiting whether all work has finished.
    ///
    /// ```
    /// # let gpu = stridewise::Gpu::new()?;
    /// let _ones = gpu.full([1000], 1.0f32)?;
    /// while !gpu.is_idle()? {
    ///     std::thread::yield_now(); // Or do something useful.
    /// }
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`flush`](Self::flush).
    pub fn is_idle(&self) -> Result<bool> {
        self.runtime.queue.is_idle()
    }

    /// Submits the queued work, and blocks until all work so far has run. A read waits by itself, so this is mostly for
    /// timing.
    ///
    /// ```
    /// # let gpu = stridewise::Gpu::new()?;
    /// let _ones = gpu.full([1000], 1.0f32)?;
    /// gpu.synchronize()?;
    /// assert!(gpu.is_idle()?);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    ///
    /// # Errors
    /// - [`ErrorKind::Device`] if some of the work did not run, or the device is lost.
    /// - [`ErrorKind::Argument`] inside [`record`](Self::record), and in a browser, where you must use
    ///   [`synchronize_async`](Self::synchronize_async).
    pub fn synchronize(&self) -> Result<()> {
        Wait::block_on(self.runtime.synchronize(Wait::Block))
    }

    /// Waits as [`synchronize`](Self::synchronize) does, but without blocking the thread. It works under any executor.
    ///
    /// # Errors
    /// As [`synchronize`](Self::synchronize), except that it works in a browser.
    pub async fn synchronize_async(&self) -> Result<()> {
        self.runtime.synchronize(Wait::Yield).await
    }

    /// Tells how much memory is in use now, and how much work has been done so far. It does not wait for the device.
    ///
    /// ```
    /// # let gpu = stridewise::Gpu::new()?;
    /// let x = gpu.tensor(&[1.0f32, 2.0], [2])?;
    /// let before = gpu.counters().dispatches;
    /// (&x * 2.0 + 1.0).sqrt().eval()?;
    /// assert_eq!(gpu.counters().dispatches - before, 1);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    pub fn counters(&self) -> Counters {
        self.runtime.counters()
    }

    /// Gives idle memory back to the device: the buffers that dropped tensors left in the pool, and those kept for
    /// transfers. Each is freed as soon as queued work is done with it. Live tensors stay as they are.
    ///
    /// ```
    /// # use stridewise::DType;
    /// # let gpu = stridewise::Gpu::new()?;
    /// drop(gpu.zeros([1000], DType::F32)?);
    /// gpu.synchronize()?;
    /// gpu.trim_pool();
    /// assert_eq!(gpu.counters().bytes_pooled, 0);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    pub fn trim_pool(&self) {
        self.runtime.memory.trim();
    }

    /// Empties the cache of compiled kernels. Each is compiled again when it is next needed.
    ///
    /// ```
    /// # use stridewise::DType;
    /// # let gpu = stridewise::Gpu::new()?;
    /// gpu.zeros([4], DType::F32)?;
    /// gpu.trim_pipelines();
    /// assert_eq!(gpu.counters().pipelines_cached, 0);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    pub fn trim_pipelines(&self) {
        self.runtime.device.trim_pipelines();
    }

    /// Waits for all work, and gives the time that each kernel has taken on the device since the last call, longest
    /// first.
    ///
    /// The profiler uses up to four query sets. Metal allows a device 32, which leaves 28 for your application.
    ///
    /// ```
    /// # use stridewise::Gpu;
    /// let gpu = Gpu::builder().profile(true).build()?;
    /// gpu.tensor(&[1.0f32, 2.0], [2])?.exp().eval()?;
    /// // Not every device has timestamp queries.
    /// if let Ok(kernels) = gpu.take_profile() {
    ///     assert!(kernels[0].label.contains("exp"));
    ///     println!("{} took {:?}", kernels[0].label, kernels[0].total);
    /// }
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`synchronize`](Self::synchronize), and [`ErrorKind::Argument`] unless [`GpuBuilder::profile`] was set and
    /// the device has timestamp queries.
    pub fn take_profile(&self) -> Result<Vec<KernelTime>> {
        Wait::block_on(self.runtime.take_profile(Wait::Block))
    }

    /// Gives the times of [`take_profile`](Self::take_profile) without blocking the thread.
    ///
    /// # Errors
    /// As [`take_profile`](Self::take_profile), except that it works in a browser.
    pub async fn take_profile_async(&self) -> Result<Vec<KernelTime>> {
        self.runtime.take_profile(Wait::Yield).await
    }
}

impl PartialEq for Gpu {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.runtime, &other.runtime)
    }
}

impl Eq for Gpu {}

impl fmt::Debug for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Gpu").field("adapter", self.adapter()).field("limits", &self.limits()).finish()
    }
}
