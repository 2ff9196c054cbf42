//! Catching wgpu's errors without touching the host's handlers.

use std::pin::pin;
use std::task::{Context, Poll, Waker};

use wgpu::{ErrorFilter, ErrorScopeGuard};

use super::gate::Gated;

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
    let _pass = device.gate.enter();
    let scopes = Scopes::push(device, catch);
    (work(), now(scopes.pop()).flatten())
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

    /// Pops them at once. The first error may come later.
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

/// A future's value if it is ready. Unlike a blocking executor, this is safe inside another executor.
pub fn now<T>(future: impl Future<Output = T>) -> Option<T> {
    match pin!(future).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(value) => Some(value),
        Poll::Pending => None,
    }
}

/// wgpu's message on one line.
pub fn describe(error: &impl ToString) -> String {
    error.to_string().split_whitespace().collect::<Vec<_>>().join(" ")
}
