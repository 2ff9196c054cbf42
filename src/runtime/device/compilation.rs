//! Whether a kernel compiled, which a browser tells only after the call that used it has returned.
//!
//! Until then the compilation is *pending*. The kernel's dispatches are submitted alone, because a browser drops the
//! whole submission of a kernel that failed. What they write, and all that is computed from that, depends on the
//! compilation, and a read waits for it. Native backends answer at once, so there nothing is ever pending.

use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use futures_util::future::{FutureExt, Shared};

use crate::types::Result;

pub(crate) trait Outcome: Future<Output = Result<()>> + wgpu::WasmNotSend {}
impl<F: Future<Output = Result<()>> + wgpu::WasmNotSend> Outcome for F {}

/// The future outcome of compiling a kernel. Clones share one outcome, and are equal.
#[derive(Clone)]
pub(crate) struct Compilation {
    outcome: Shared<Pin<Box<dyn Outcome>>>,
    /// Whether the caller has been given the failure.
    reported: Arc<AtomicBool>,
}

impl Compilation {
    pub fn new(outcome: impl Outcome + 'static) -> Self {
        Self { outcome: (Box::pin(outcome) as Pin<Box<dyn Outcome>>).shared(), reported: Arc::default() }
    }

    /// A compilation that fails if any of these does, or `None` if there are none.
    pub fn all(compilations: impl Iterator<Item = Self>) -> Option<Self> {
        let outcomes: Vec<_> = compilations.map(|compilation| compilation.outcome).collect();
        let is_needed = !outcomes.is_empty();
        is_needed.then(|| Self::new(futures_util::future::try_join_all(outcomes).map(|all| all.map(drop))))
    }

    /// The outcome, if it has arrived.
    pub fn now(&self) -> Option<Result<()>> {
        self.outcome.peek().cloned().or_else(|| self.outcome.clone().now_or_never())
    }

    pub async fn has_failed(&self) -> bool {
        self.outcome.clone().await.is_err()
    }

    /// Fails if the kernel is known to have failed, which counts as telling the caller.
    pub fn check(&self) -> Result<()> {
        self.now().unwrap_or(Ok(())).inspect_err(|_| self.reported.store(true, Ordering::Relaxed))
    }

    pub fn is_reported(&self) -> bool {
        self.reported.load(Ordering::Relaxed)
    }

    /// Whether it is known that the kernel compiled.
    pub fn has_succeeded(&self) -> bool {
        matches!(self.now(), Some(Ok(())))
    }
}

impl PartialEq for Compilation {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.reported, &other.reported)
    }
}
