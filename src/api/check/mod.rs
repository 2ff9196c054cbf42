//! A short trial of the device, for applications that run on GPUs which the library has never met.

mod arithmetic;
#[cfg(test)]
mod tests;
mod traversals;

use crate::api::Gpu;
use crate::runtime::Wait;
#[cfg(doc)]
use crate::types::ErrorKind;
use crate::types::Result;

impl Gpu {
    /// Tests whether this GPU gives the right answers, by running a few small kernels and comparing them with the CPU.
    ///
    /// Exact results rest on things that no shading language promises, such as that an addition rounds to nearest. Call
    /// this once at start-up to learn whether they hold. It tries each that every device must do, and each
    /// [`Traversal`](crate::Traversal); the optional [`FloatFeatures`](crate::FloatFeatures) were tried on opening. It
    /// waits for the device, takes under 1 MiB of its memory, and spends nearly all its time compiling eight small
    /// kernels.
    ///
    /// ```
    /// let gpu = stridewise::Gpu::new()?;
    /// gpu.check()?;
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    ///
    /// # Errors
    /// - [`ErrorKind::Device`] if an answer is wrong. [`Error::Check`](crate::Error::Check) names the first thing that
    ///   differs. Do not trust that device's results.
    /// - [`ErrorKind::Argument`] inside [`record`](Self::record), and in a browser, where you must use
    ///   [`check_async`](Self::check_async).
    /// - One of the [common errors](crate::Error#common-errors) of work on a device.
    pub fn check(&self) -> Result<()> {
        Wait::block_on(self.run_check(Wait::Block))
    }

    /// Tests the GPU as [`check`](Self::check) does, but without blocking the thread. It works under any executor.
    ///
    /// # Errors
    /// As [`check`](Self::check), except that it works in a browser.
    pub async fn check_async(&self) -> Result<()> {
        self.run_check(Wait::Yield).await
    }

    /// Traversals come first: on a device that misplaces elements, sound arithmetic would look wrong too.
    async fn run_check(&self, wait: Wait) -> Result<()> {
        traversals::check(self, wait).await?;
        arithmetic::check(self, wait).await
    }
}
