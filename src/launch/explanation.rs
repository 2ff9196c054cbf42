//! What an operation would do, told without running it.

use std::fmt;

use crate::plan::Traversal;
use crate::types::{Error, Result};

/// The kernels that an operation would run. See [`Expr::explain`](crate::Expr::explain).
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Explanation {
    /// Each distinct kernel, in the order of first use.
    pub kernels: Vec<KernelPlan>,
}

/// One kernel of an [`Explanation`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct KernelPlan {
    /// Its name in profiles and GPU debuggers.
    pub label: String,
    /// How its threads are laid out.
    pub traversal: Traversal,
    /// The workgroups along each axis, in its largest dispatch.
    pub grid: [u32; 3],
    /// How often it is dispatched.
    pub dispatches: u64,
    /// Its whole source.
    pub wgsl: String,
}

impl Explanation {
    /// The number of dispatches of all kernels.
    pub fn dispatches(&self) -> u64 {
        self.kernels.iter().map(|kernel| kernel.dispatches).sum()
    }
}

impl KernelPlan {
    /// The kernel in Metal Shading Language, as wgpu translates it. This works on every platform.
    ///
    /// # Errors
    /// If naga rejects the kernel, which is a bug.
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
