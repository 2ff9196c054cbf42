//! A device for the cases of one property.
//!
//! A panic inside the library can leave a `Gpu` on which everything fails. Shrinking would then blame the simplest
//! case of all, so the case after a panic gets a new one.

use std::cell::Cell;
use std::mem::ManuallyDrop;

use stridewise::{Gpu, Limits};

use crate::limited;

pub struct Device {
    limits: Option<Limits>,
    /// Empty while a case runs, and so after one that panicked.
    idle: Cell<Option<Gpu>>,
}

impl Device {
    pub fn unlimited() -> Self {
        Self { limits: None, idle: Cell::new(None) }
    }

    pub fn limited(limits: Limits) -> Self {
        Self { limits: Some(limits), idle: Cell::new(None) }
    }

    pub fn run<R>(&self, case: impl FnOnce(&Gpu) -> R) -> R {
        let open = || self.limits.map_or_else(|| Gpu::new().unwrap(), limited);
        // To drop a broken one while unwinding could panic again, and abort every test.
        let gpu = ManuallyDrop::new(self.idle.take().unwrap_or_else(open));
        let outcome = case(&gpu);
        self.idle.set(Some(ManuallyDrop::into_inner(gpu)));
        outcome
    }
}
