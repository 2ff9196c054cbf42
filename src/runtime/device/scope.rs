//! Catching wgpu's errors without touching the host's handlers.

use futures_util::FutureExt;
use wgpu::{ErrorFilter, ErrorScopeGuard};

use super::gate::Gated;
use crate::types::Error;

/// Runs `work` inside the gate, and gives the first error that it raised, with out-of-memory first.
///
/// A browser reports errors too late to return them. There they go to its console, and the next read finds that a
/// submission did not run.
pub fn capture<T>(device: &Gated<wgpu::Device>, work: impl FnOnce() -> T) -> (T, Option<wgpu::Error>) {
    capture_only(device, Catch::All, work)
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Catch {
    All,
    /// Validation errors go to the application.
    DeviceFaults,
}

/// As [`capture`], for some kinds of error.
pub fn capture_only<T>(
    device: &Gated<wgpu::Device>,
    catch: Catch,
    work: impl FnOnce() -> T,
) -> (T, Option<wgpu::Error>) {
    if cfg!(target_family = "wasm") {
        return (work(), None);
    }
    let _gate = device.gate.enter();
    let scopes = Scopes::push(device, catch);
    (work(), scopes.pop().now_or_never().flatten())
}

/// Error scopes. They must be popped in the order of the fields, also when a panic drops them.
pub struct Scopes {
    memory: ErrorScopeGuard,
    internal: ErrorScopeGuard,
    validation: Option<ErrorScopeGuard>,
}

impl Scopes {
    pub fn push(device: &wgpu::Device, catch: Catch) -> Self {
        let validation = (catch == Catch::All).then(|| device.push_error_scope(ErrorFilter::Validation));
        let [internal, memory] =
            [ErrorFilter::Internal, ErrorFilter::OutOfMemory].map(|filter| device.push_error_scope(filter));
        Self { memory, internal, validation }
    }

    /// Pops the scopes at once. The first error may come later.
    pub fn pop(self) -> impl Future<Output = Option<wgpu::Error>> {
        let errors = [Some(self.memory), Some(self.internal), self.validation].map(|scope| Some(scope?.pop()));
        async {
            for error in errors.into_iter().flatten() {
                if let Some(error) = error.await {
                    return Some(error);
                }
            }
            None
        }
    }
}

/// wgpu's message on one line.
pub fn describe(error: &impl ToString) -> String {
    error.to_string().split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Our error for work that wgpu did not accept.
pub fn refusal(error: wgpu::Error) -> Error {
    Error::Submission { detail: describe(&error) }
}
