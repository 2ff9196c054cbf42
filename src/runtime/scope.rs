//! Catching wgpu's errors without touching the host's handlers.

use std::pin::pin;
use std::task::{Context, Poll, Waker};

use wgpu::ErrorFilter;

/// Runs `work`, and gives the first error that it raised, with out-of-memory first.
///
/// A browser reports errors too late to return them. There they go to its console, and the next read finds that a
/// submission did not run.
pub fn capture<T>(device: &wgpu::Device, work: impl FnOnce() -> T) -> (T, Option<wgpu::Error>) {
    if cfg!(target_family = "wasm") {
        return (work(), None);
    }
    // Scopes must be popped in reverse, also when these are dropped by a panic.
    let validation = device.push_error_scope(ErrorFilter::Validation);
    let internal = device.push_error_scope(ErrorFilter::Internal);
    let memory = device.push_error_scope(ErrorFilter::OutOfMemory);
    let value = work();
    let errors = [memory, internal, validation].map(|scope| now(scope.pop()).flatten());
    (value, errors.into_iter().flatten().next())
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
