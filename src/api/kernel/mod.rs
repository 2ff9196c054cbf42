//! The caller's own kernels.

mod call;

use std::fmt;
use std::sync::Arc;

pub use call::KernelCall;

use crate::api::Gpu;
use crate::runtime::Pipeline;
use crate::shader::Custom;
#[cfg(doc)]
use crate::types::ErrorKind;
use crate::types::{Result, ShaderFeature};

/// A compute shader of your own, such as a matrix product, that runs on tensors among the library's operations.
///
/// [`Gpu::kernel`] compiles one. Its [calls](Self::call) are queued, ordered, counted, profiled and recorded as an
/// [`eval`](crate::Expr::eval) is, and their tensors come from the pool and go back to it. Clones are cheap, and share
/// the compiled code.
///
/// ```
/// # use stridewise::DType;
/// # let gpu = stridewise::Gpu::new()?;
/// let scale = gpu.kernel(
///     "@group(0) @binding(0) var<storage, read> x: array<f32>;
///      @group(0) @binding(1) var<storage, read_write> y: array<f32>;
///      @group(0) @binding(2) var<uniform> factor: f32;
///
///      @compute @workgroup_size(64)
///      fn main(@builtin(global_invocation_id) id: vec3u) {
///          if id.x < arrayLength(&y) { y[id.x] = x[id.x] * factor; }
///      }",
/// )?;
/// let (x, y) = (gpu.tensor(&[1.0f32, 2.0, 3.0], [3])?, gpu.empty([3], DType::F32)?);
/// scale.call().tensor("x", &x).tensor("y", &y).uniform("factor", &0.5f32).dispatch([y.len().div_ceil(64), 1, 1])?;
/// assert_eq!((y + 1).eval()?.to_vec::<f32>()?, [1.5, 2.0, 2.5]);
/// # Ok::<(), stridewise::Error>(())
/// ```
///
/// Your arithmetic is the driver's. **The library's promise of the same bits on every GPU does not cover it.**
///
/// The shader keeps wgpu's bounds checks, and its workgroup memory starts as zeros. An index past the end of a binding
/// may be clamped, as on Metal, and so overwrite the last element: have surplus threads do nothing.
#[derive(Clone)]
pub struct Kernel {
    gpu: Gpu,
    custom: Arc<Custom>,
    pipeline: Arc<Pipeline>,
}

impl Gpu {
    /// Compiles a compute shader of your own. Nothing is cached, so keep the [`Kernel`].
    ///
    /// The entry point is the only `@compute` function, or else the one called `main`. Its bindings are storage and
    /// uniform buffers, in any groups, and with any numbers below 1,000.
    ///
    /// Reading WGSL can take much stack, so it is done on a thread that has enough. In a browser it is done on the
    /// page's stack, which a very long expression or chain of branches can overflow, above all in a debug build.
    ///
    /// ```
    /// # let gpu = stridewise::Gpu::new()?;
    /// assert!(gpu.kernel("@compute @workgroup_size(64) fn main() {}").is_ok());
    /// let error = gpu.kernel("@compute @workgroup_size(64)\nfn main() { let x = ; }").unwrap_err();
    /// assert!(error.to_string().contains("line 2"));
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    ///
    /// # Errors
    /// - [`ErrorKind::Device`] if the shader does not compile. The message has the line of a mistake, the
    ///   [`ShaderFeature`] that is missing, or the limit of the device's that is passed. What only a browser's own
    ///   compiler refuses shows later, when you read a result or call the kernel again.
    /// - [`ErrorKind::Device`] also on GL, for a binding whose layout GLSL cannot follow: one with a gap from `@align`
    ///   or `@size`, or a uniform with a matrix of two rows.
    /// - [`ErrorKind::Size`] if it has more bind groups, storage bindings, uniforms or workgroup memory than the device
    ///   allows, which by WebGPU's defaults are 4, 8, 8 and 16 KiB. Also past 64 KiB of uniforms, each counted as a
    ///   multiple of 256 bytes.
    /// - [`ErrorKind::Size`] if its branches and loops nest more than 512 deep, or 64 on a software adapter. Drivers
    ///   inline calls, and add a level for each `else if`, case of a `switch`, `continue` and early `return`.
    pub fn kernel(&self, wgsl: &str) -> Result<Kernel> {
        self.compile_kernel(wgsl, None)
    }

    /// Compiles one entry point of a shader that has several. It needs only the bindings that it uses.
    ///
    /// ```
    /// # let gpu = stridewise::Gpu::new()?;
    /// let wgsl = "@group(0) @binding(0) var<storage, read_write> count: i32;
    ///             @compute @workgroup_size(1) fn up() { count += 1; }
    ///             @compute @workgroup_size(1) fn down() { count -= 1; }";
    /// let count = gpu.full([], 5)?;
    /// gpu.kernel_entry(wgsl, "down")?.call().tensor("count", &count).dispatch([1, 1, 1])?;
    /// assert_eq!(count.item::<i32>()?, 4);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`kernel`](Self::kernel).
    pub fn kernel_entry(&self, wgsl: &str, entry_point: &str) -> Result<Kernel> {
        self.compile_kernel(wgsl, Some(entry_point))
    }

    fn compile_kernel(&self, wgsl: &str, entry_point: Option<&str>) -> Result<Kernel> {
        let (custom, code) = Custom::read(wgsl, entry_point, self.shader_features())?;
        let pipeline = self.runtime.device.custom_pipeline(&custom, code)?;
        Ok(Kernel { gpu: self.clone(), custom: Arc::new(custom), pipeline })
    }

    /// The optional parts of WGSL that your kernels may use here: those of
    /// [`GpuBuilder::shader_features`](crate::GpuBuilder::shader_features), or of an adopted device.
    ///
    /// ```
    /// assert!(stridewise::Gpu::new()?.shader_features().is_empty());
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    pub fn shader_features(&self) -> &[ShaderFeature] {
        &self.runtime.device.shader_features
    }
}

impl Kernel {
    /// Starts a call. Give it each binding by name, and end with [`dispatch`](KernelCall::dispatch).
    ///
    /// ```
    /// # let gpu = stridewise::Gpu::new()?;
    /// let wgsl = "@group(0) @binding(0) var<storage, read_write> count: atomic<u32>;
    ///             @compute @workgroup_size(10) fn main() { atomicAdd(&count, 1); }";
    /// let count = gpu.full([], 0u32)?;
    /// gpu.kernel(wgsl)?.call().tensor("count", &count).dispatch([1, 1, 1])?;
    /// assert_eq!(count.item::<u32>()?, 10);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    pub fn call(&self) -> KernelCall<'_> {
        KernelCall::new(self)
    }

    /// The kernel's name in errors, profiles and GPU debuggers: its entry point, and the bindings that it uses. Kernels
    /// with one label share a row of a profile, so give their entry points names of their own.
    ///
    /// ```
    /// # let gpu = stridewise::Gpu::new()?;
    /// let wgsl = "@group(0) @binding(0) var<storage, read_write> n: u32;
    ///             @compute @workgroup_size(1) fn clear() { n = 0; }";
    /// assert_eq!(gpu.kernel(wgsl)?.label(), "clear(n)");
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    pub fn label(&self) -> &str {
        &self.pipeline.label
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Kernel").field(&self.label()).finish()
    }
}
