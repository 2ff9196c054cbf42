//! The device handle, and how to make one.

use std::fmt;
use std::sync::Arc;

use crate::api::{Expr, Tensor};
use crate::kernels::elementwise;
use crate::launch::Mode;
use crate::runtime::{AdapterInfo, Counters, KernelTime, Runtime, Settings, Wait, refuse_while_recording};
use crate::types::{DType, Element, Limits, Result, Scalar, layout};

/// A device, with its pipeline cache and buffer pool. Clones are cheap and share them; two are equal if they do.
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
    /// Opens Metal on macOS, and elsewhere the best adapter, down to a software one, with its own limits.
    /// `WGPU_BACKEND`, `WGPU_ADAPTER_NAME` and `WGPU_POWER_PREF` steer the choice.
    ///
    /// # Errors
    /// If there is no adapter; the message says what to install. In a browser, use [`GpuBuilder::build_async`].
    pub fn new() -> Result<Self> {
        Self::builder().build()
    }

    /// Options for a new `Gpu`.
    pub fn builder() -> GpuBuilder {
        GpuBuilder::default()
    }

    /// The adapter in use.
    pub fn adapter(&self) -> &AdapterInfo {
        &self.runtime.adapter
    }

    /// The limits that planning obeys.
    pub fn limits(&self) -> Limits {
        self.runtime.limits
    }

    /// Uploads row-major elements.
    ///
    /// # Errors
    /// If the shape has another number of elements, or there is no memory for them.
    pub fn tensor<T: Element>(&self, elements: &[T], shape: impl AsRef<[usize]>) -> Result<Tensor> {
        self.tensor_from_bytes(bytemuck::cast_slice(elements), shape, T::DTYPE)
    }

    /// Uploads row-major, little-endian elements whose type is chosen at run time.
    ///
    /// # Errors
    /// As [`tensor`](Self::tensor).
    pub fn tensor_from_bytes(&self, bytes: &[u8], shape: impl AsRef<[usize]>, dtype: DType) -> Result<Tensor> {
        refuse_while_recording("an upload")?;
        let shape = shape.as_ref();
        layout::check_size(shape, dtype)?;
        super::tensor::check_bytes("tensor_from_bytes", shape, dtype, bytes.len())?;
        let tensor = self.allocate(shape, dtype)?;
        self.runtime.upload(tensor.storage(), 0, bytes)?;
        Ok(tensor)
    }

    /// A tensor of zeros, written on the device.
    ///
    /// # Errors
    /// If the size overflows, or there is no memory for it.
    pub fn zeros(&self, shape: impl AsRef<[usize]>, dtype: DType) -> Result<Tensor> {
        elementwise::filled(&mut self.launcher("zeros", Mode::RUN), shape.as_ref(), dtype, 0).map(Tensor)
    }

    /// A tensor of one value, in that value's type.
    ///
    /// # Errors
    /// As [`zeros`](Self::zeros).
    pub fn full<T: Element>(&self, shape: impl AsRef<[usize]>, value: T) -> Result<Tensor> {
        self.spread(shape.as_ref(), Expr::exactly(value))
    }

    /// A tensor of one value, in a type chosen at run time.
    ///
    /// # Errors
    /// As [`zeros`](Self::zeros), and if the value does not fit the type.
    pub fn full_as(&self, shape: impl AsRef<[usize]>, value: impl Into<Scalar>, dtype: DType) -> Result<Tensor> {
        self.spread(shape.as_ref(), Expr::constant(value, dtype))
    }

    fn spread(&self, shape: &[usize], constant: Expr) -> Result<Tensor> {
        let tensor = self.allocate(shape, constant.dtype()?)?;
        constant.eval_into(&tensor)?;
        Ok(tensor)
    }

    pub(crate) fn allocate(&self, shape: &[usize], dtype: DType) -> Result<Tensor> {
        self.launcher("tensor", Mode::RUN).allocate(shape, dtype).map(Tensor)
    }

    /// Submits the queued work, without waiting for it. Reads do this themselves.
    ///
    /// # Errors
    /// If the submission fails or the device is lost.
    pub fn flush(&self) -> Result<()> {
        self.runtime.flush()
    }

    /// Submits the queued work, and tells without waiting whether all work has finished.
    ///
    /// # Errors
    /// As [`flush`](Self::flush).
    pub fn is_idle(&self) -> Result<bool> {
        self.runtime.is_idle()
    }

    /// Waits until all work so far has run.
    ///
    /// # Errors
    /// If some of it did not.
    pub fn synchronize(&self) -> Result<()> {
        Wait::block_on(self.runtime.synchronize(Wait::Block))
    }

    /// [`synchronize`](Self::synchronize) without blocking, under any executor.
    pub async fn synchronize_async(&self) -> Result<()> {
        self.runtime.synchronize(Wait::Yield).await
    }

    /// Memory in use, and work done so far.
    pub fn counters(&self) -> Counters {
        self.runtime.counters()
    }

    /// Frees the pooled buffers, and those kept for transfers, as soon as queued work is done with them.
    pub fn trim_pool(&self) {
        self.runtime.trim_pool();
    }

    /// Empties the pipeline cache.
    pub fn trim_pipelines(&self) {
        self.runtime.trim_pipelines();
    }

    /// Waits for all work, and gives each kernel's time on the device since the last call, longest first.
    ///
    /// # Errors
    /// Unless [`GpuBuilder::profile`] was set and the device has timestamp queries.
    pub fn take_profile(&self) -> Result<Vec<KernelTime>> {
        Wait::block_on(self.runtime.take_profile(Wait::Block))
    }

    /// [`take_profile`](Self::take_profile) without blocking.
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

/// Options for a [`Gpu`], whether it opens its own device or [adopts](crate::interop::adopt) one.
///
/// ```
/// # use stridewise::{DType, ErrorKind, Gpu};
/// let gpu = Gpu::builder().memory_budget(1 << 20).build()?;
/// assert_eq!(gpu.zeros([1 << 20], DType::F32).unwrap_err().kind(), ErrorKind::Memory);
/// # Ok::<(), stridewise::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct GpuBuilder {
    pub(crate) settings: Settings,
}

impl GpuBuilder {
    /// Lowers the limits. A device that the builder opens then has WebGPU's defaults for all others.
    pub fn limits(mut self, limits: Limits) -> Self {
        self.settings.limits = Some(limits);
        self
    }

    /// The most bytes that tensors and the pool may hold together. The default is two thirds of RAM on software and
    /// integrated adapters, and otherwise what the device has.
    pub fn memory_budget(mut self, bytes: u64) -> Self {
        self.settings.memory_budget = Some(bytes);
        self
    }

    /// The most bytes of idle buffers to keep. The default is a quarter of the memory budget, or 8 GiB without one.
    /// Beyond 64 MiB, the pool also holds no more than tensors once did.
    pub fn pool_capacity(mut self, bytes: u64) -> Self {
        self.settings.pool_bytes = Some(bytes);
        self
    }

    /// The most compiled kernels to keep. The default is 512.
    pub fn pipeline_capacity(mut self, count: usize) -> Self {
        self.settings.pipelines = count;
        self
    }

    /// Times each dispatch, for [`Gpu::take_profile`]. This slows small operations.
    pub fn profile(mut self, profile: bool) -> Self {
        self.settings.profile = profile;
        self
    }

    /// Opens a device as [`Gpu::new`] does.
    ///
    /// # Errors
    /// If there is no adapter, or the limits are too low to work with.
    pub fn build(self) -> Result<Gpu> {
        Wait::block_on(self.build_async())
    }

    /// [`build`](Self::build) without blocking, as a browser requires.
    pub async fn build_async(self) -> Result<Gpu> {
        Ok(Gpu { runtime: Arc::new(Runtime::open(&self.settings).await?) })
    }
}
