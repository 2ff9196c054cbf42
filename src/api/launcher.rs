//! The one place where a launcher is made. A driver can only use the one that it is given, in the mode that it has.

use std::sync::Arc;

use crate::api::Gpu;
use crate::launch::{Launcher, Mode, View};
use crate::types::{Error, Result};

impl Gpu {
    pub(crate) fn launcher(&self, op: &'static str, mode: Mode) -> Launcher {
        Launcher::new(&self.runtime, op, mode)
    }
}

/// A launcher for the device of these views, which must all be on one.
pub(super) fn launcher_for<'a>(
    op: &'static str,
    views: impl IntoIterator<Item = &'a View>,
    mode: Mode,
) -> Result<Launcher> {
    let mut runtimes = views.into_iter().map(View::runtime);
    let first = runtimes.next().ok_or(Error::NoTensor)?;
    if runtimes.all(|other| Arc::ptr_eq(first, other)) {
        Ok(Launcher::new(first, op, mode))
    } else {
        Err(Error::DifferentGpus)
    }
}
