//! What an operation would do, told without running it.

use std::fmt;

use crate::plan::Traversal;
#[cfg(doc)]
use crate::types::ErrorKind;
use crate::types::{Error, Result};

/// The kernels that an operation would run, as [`Expr::explain`](crate::Expr::explain) tells them without running any.
///
/// `{}` prints a line for each kernel, and `{:#}` adds its WGSL.
///
/// ```
/// # let gpu = stridewise::Gpu::new()?;
/// let x = gpu.tensor(&[1.0f32, 2.0], [2])?;
/// let plan = (&x * 2.0 + 1.0).explain()?;
/// assert_eq!((plan.kernels.len(), plan.dispatches()), (1, 1));
/// println!("{plan}");
/// # Ok::<(), stridewise::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Explanation {
    /// Each distinct kernel, in the order of first use.
    pub kernels: Vec<KernelPlan>,
}

/// One kernel of an [`Explanation`]: its name, its source, and how it would be dispatched.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct KernelPlan {
    /// The kernel's name in profiles and GPU debuggers.
    pub label: String,
    /// How the kernel's threads are laid out.
    pub traversal: Traversal,
    /// The number of workgroups along each axis, in its largest dispatch.
    pub grid: [u32; 3],
    /// How many times it is dispatched. Work that passes the device's limits takes several.
    pub dispatches: u64,
    /// The kernel's whole source, in WGSL.
    pub wgsl: String,
}

impl Explanation {
    /// The number of dispatches of all the kernels together. A dispatch starts one kernel once.
    pub fn dispatches(&self) -> u64 {
        self.kernels.iter().map(|kernel| kernel.dispatches).sum()
    }
}

impl KernelPlan {
    /// Translates the kernel to Metal Shading Language, as wgpu would. This works on every platform, and needs no Metal
    /// device.
    ///
    /// ```
    /// # let gpu = stridewise::Gpu::new()?;
    /// let plan = gpu.tensor(&[1, -2], [2])?.abs().explain()?;
    /// assert!(plan.kernels[0].msl()?.contains("#include <metal_stdlib>"));
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`ErrorKind::Device`](crate::ErrorKind::Device) if naga, wgpu's translator, rejects the source. Unless you have
    /// changed [`wgsl`](Self::wgsl), that is a bug.
    pub fn msl(&self) -> Result<String> {
        crate::shader::msl::translate(&self.wgsl)
            .map_err(|detail| Error::Compile { kernel: self.label.clone(), detail })
    }
}

impl fmt::Display for Explanation {
    /// A line for each kernel; the alternate form, `{:#}`, adds the WGSL.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.kernels.is_empty() {
            return f.write_str("nothing to dispatch");
        }
        for (index, KernelPlan { label, grid: [x, y, z], dispatches, wgsl, .. }) in self.kernels.iter().enumerate() {
            f.write_str(if index > 0 { "\n" } else { "" })?;
            match dispatches {
                1 => write!(f, "{label}: 1 dispatch of {x} x {y} x {z} workgroups")?,
                _ => write!(f, "{label}: {dispatches} dispatches of up to {x} x {y} x {z} workgroups")?,
            }
            if f.alternate() {
                write!(f, "\n\n{wgsl}")?;
            }
        }
        Ok(())
    }
}
