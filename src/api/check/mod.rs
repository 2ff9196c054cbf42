//! A short trial of the device, for applications that run on GPUs which the library has never met.

mod arithmetic;
#[cfg(test)]
mod tests;
mod traversals;

use crate::api::Gpu;
use crate::runtime::Wait;
use crate::types::Result;

impl Gpu {
    /// Tries each traversal, and each assumption that the kernels make about the GPU's own arithmetic, against the CPU.
    ///
    /// Exact results rest on things that no shading language promises, such as that an addition rounds to nearest. Call
    /// this once at start-up to learn whether they hold. It takes under 1 MiB of the device's memory, and nearly all its
    /// time goes to compiling eight small kernels.
    ///
    /// # Errors
    /// [`Error::Check`](crate::Error::Check) names the first thing that differs. Do not trust that device's results.
    ///
    /// ```
    /// let gpu = stridewise::Gpu::new()?;
    /// gpu.check()?;
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    pub fn check(&self) -> Result<()> {
        Wait::block_on(self.run_check(Wait::Block))
    }

    /// [`check`](Self::check) without blocking, under any executor.
    pub async fn check_async(&self) -> Result<()> {
        self.run_check(Wait::Yield).await
    }

    /// Traversals come first: on a device that misplaces elements, sound arithmetic would look wrong too.
    async fn run_check(&self, wait: Wait) -> Result<()> {
        traversals::check(self, wait).await?;
        arithmetic::check(self, wait).await
    }
}
