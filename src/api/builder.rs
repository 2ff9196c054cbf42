//! Opening a device with options.

use std::sync::Arc;

use crate::api::Gpu;
use crate::runtime::{self, AdapterKind, Runtime, Settings, Wait};
#[cfg(doc)]
use crate::types::ErrorKind;
use crate::types::tuning::GENERIC_LEN;
use crate::types::{FloatFeatures, Limits, Result, ShaderFeature};

/// The options for a new [`Gpu`]. Start with [`Gpu::builder`], and end with [`build`](Self::build), or with
/// [`interop::adopt`](crate::interop::adopt) for a device of your own.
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
    /// Lowers the limits that work is cut to fit, for example to try on a desktop what a browser allows. A limit above
    /// the device's own has no effect. A device that the builder opens then has WebGPU's defaults for all its other
    /// limits.
    ///
    /// ```
    /// # use stridewise::{Gpu, Limits};
    /// let gpu = Gpu::builder().limits(Limits::tiny()).build()?;
    /// // This tensor now spans several buffers, and the answer is the same.
    /// assert_eq!(gpu.full([500], 2i32)?.sum(0).eval()?.item::<i64>()?, 1000);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    pub fn limits(mut self, limits: Limits) -> Self {
        self.settings.limits = Some(limits);
        self
    }

    /// Lets kernels use only these of the features that the device is found to have. That changes speed and never a
    /// result. The default is all of them.
    ///
    /// ```
    /// # use stridewise::{FloatFeatures, Gpu};
    /// let gpu = Gpu::builder().float_features(FloatFeatures::NONE).build()?;
    /// assert_eq!(gpu.float_features(), FloatFeatures::NONE);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    pub fn float_features(mut self, features: FloatFeatures) -> Self {
        self.settings.features = features;
        self
    }

    /// Requests optional parts of WGSL for [your own kernels](crate::Kernel). The `Gpu` gets those that its adapter has,
    /// and [`Gpu::shader_features`] tells which. An adopted device keeps the features that it was opened with.
    ///
    /// ```
    /// # use stridewise::{Gpu, ShaderFeature};
    /// let gpu = Gpu::builder().shader_features([ShaderFeature::F16]).build()?;
    /// let kernel = gpu.kernel("enable f16; @compute @workgroup_size(1) fn main() { var x = 1.0h; }");
    /// assert_eq!(kernel.is_ok(), gpu.shader_features().contains(&ShaderFeature::F16));
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    pub fn shader_features(mut self, features: impl AsRef<[ShaderFeature]>) -> Self {
        self.settings.shader_features = features.as_ref().into();
        self
    }

    /// Chooses kernels and submits work as for this kind of adapter, in place of the adapter's own kind. That changes
    /// speed and never a result. It lets tests on a software adapter run the very kernels that a GPU gets.
    ///
    /// ```
    /// # use stridewise::{AdapterKind, Gpu};
    /// let gpu = Gpu::builder().tune_for(AdapterKind::Discrete).build()?;
    /// assert_eq!((gpu.full([2], 3)? * 2).eval()?.to_vec::<i32>()?, [6, 6]);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    pub fn tune_for(mut self, kind: AdapterKind) -> Self {
        self.settings.tune_for = Some(kind);
        self
    }

    /// Sets whether small tensors get kernels that are specialised for their shapes and layouts, as large ones do. That
    /// changes speed and never a result.
    ///
    /// By default, up to 65,536 elements, an expression has generic kernels that serve every shape, so that a loop over
    /// changing sizes does not stop to compile. Turn this on to test with small tensors what large ones run.
    ///
    /// ```
    /// # use stridewise::{DType, Gpu, Traversal};
    /// let gpu = Gpu::builder().specialise_small(true).build()?;
    /// let x = gpu.zeros([64, 64], DType::F32)?;
    /// assert_eq!((&x + x.transpose(0, 1)?).explain()?.kernels[0].traversal, Traversal::Tiles);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    pub fn specialise_small(mut self, specialise: bool) -> Self {
        self.settings.generic_len = if specialise { 0 } else { GENERIC_LEN };
        self
    }

    /// Sets the most bytes that tensors and the pool may hold together. An allocation that cannot be made to fit gives
    /// [`ErrorKind::Memory`], as in the example of [`GpuBuilder`].
    ///
    /// The default is two thirds of RAM on software and integrated adapters outside a browser. Elsewhere there is no
    /// budget, and only the device's own memory counts.
    pub fn memory_budget(mut self, bytes: u64) -> Self {
        self.settings.memory_budget = Some(bytes);
        self
    }

    /// Sets the most bytes of idle buffers to keep for later tensors. The default is a quarter of the memory budget, or
    /// 8 GiB without one. Beyond 64 MiB, the pool also holds no more than tensors once did.
    ///
    /// ```
    /// # use stridewise::{DType, Gpu};
    /// let gpu = Gpu::builder().pool_capacity(0).build()?;
    /// drop(gpu.zeros([1000], DType::F32)?);
    /// gpu.synchronize()?;
    /// assert_eq!(gpu.counters().bytes_pooled, 0);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    pub fn pool_capacity(mut self, bytes: u64) -> Self {
        self.settings.pool_bytes = Some(bytes);
        self
    }

    /// Sets the most compiled kernels to keep. Those that were used most recently stay. The default is 512.
    ///
    /// ```
    /// # use stridewise::Gpu;
    /// let gpu = Gpu::builder().pipeline_capacity(1).build()?;
    /// (gpu.full([4], 1)? + 1).eval()?;
    /// assert_eq!(gpu.counters().pipelines_cached, 1);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    pub fn pipeline_capacity(mut self, count: usize) -> Self {
        self.settings.pipelines = count;
        self
    }

    /// Sets whether each dispatch is timed for [`Gpu::take_profile`], which has an example. Timing slows small
    /// operations, and is off by default.
    pub fn profile(mut self, profile: bool) -> Self {
        self.settings.profile = profile;
        self
    }

    /// Opens a device with these options. It chooses the adapter as [`Gpu::new`] does.
    ///
    /// ```
    /// # use stridewise::{Gpu, Limits};
    /// let gpu = Gpu::builder().limits(Limits::webgpu()).build()?;
    /// assert!(gpu.limits().binding_bytes <= 128 << 20);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`Gpu::new`], and [`ErrorKind::Device`] if the limits are below the least that [`Limits`] allows.
    pub fn build(self) -> Result<Gpu> {
        Wait::block_on(self.build_async())
    }

    /// Opens a device as [`build`](Self::build) does, but as a future, which is how to open one in a browser.
    /// Elsewhere the driver does its work, and runs the probes for [`FloatFeatures`], within the first poll.
    ///
    /// ```
    /// # use stridewise::Gpu;
    /// # pollster::block_on(async {
    /// let gpu = Gpu::builder().build_async().await?;
    /// assert_eq!(gpu.full([2], 7u8)?.read::<u8>().await?, [7, 7]);
    /// # Ok::<(), stridewise::Error>(())
    /// # }).unwrap();
    /// ```
    ///
    /// # Errors
    /// As [`build`](Self::build), except that it works in a browser.
    pub async fn build_async(self) -> Result<Gpu> {
        let runtime = Runtime::new(runtime::open(&self.settings).await?, &self.settings)?;
        runtime.device.probes.finish().await;
        Ok(Gpu { runtime: Arc::new(runtime) })
    }
}
