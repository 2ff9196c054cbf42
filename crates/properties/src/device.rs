//! A device for the cases of one property.
//!
//! A panic inside the library can leave a `Gpu` on which everything fails. Shrinking would then blame the simplest
//! case of all, so the case after a panic gets a new one.

use std::cell::Cell;
use std::mem::ManuallyDrop;

use stridewise::{AdapterKind, Gpu, GpuBuilder, Limits};

pub struct Device {
    builder: GpuBuilder,
    /// Empty while a case runs, and so after one that panicked.
    idle: Cell<Option<Gpu>>,
}

impl Device {
    pub fn new(builder: GpuBuilder) -> Self {
        Self { builder, idle: Cell::new(None) }
    }

    /// A device with the adapter's own limits, and the kernels that a GPU gets for large tensors.
    pub fn unlimited() -> Self {
        Self::new(Gpu::builder().specialise_small(true).tune_for(AdapterKind::Discrete))
    }

    /// A device with lower limits, and the adapter's own kind of kernels for large tensors.
    pub fn limited(limits: Limits) -> Self {
        Self::new(Gpu::builder().specialise_small(true).limits(limits))
    }

    pub fn run<R>(&self, case: impl FnOnce(&Gpu) -> R) -> R {
        let open = || self.builder.clone().build().unwrap();
        // To drop a broken one while unwinding could panic again, and abort every test.
        let gpu = ManuallyDrop::new(self.idle.take().unwrap_or_else(open));
        let outcome = case(&gpu);
        self.idle.set(Some(ManuallyDrop::into_inner(gpu)));
        outcome
    }
}
