//! The two calls of wgpu's that run the application's callbacks: `Queue::submit` and `Device::poll`.

use std::any::Any;
use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};

use super::recorder;

/// How wgpu begins the panic by which it reports that a poll found the device lost.
const LOSS: &str = "Error in Device::poll";

thread_local! {
    static IS_INSIDE: Cell<bool> = const { Cell::new(false) };
}

/// Whether this thread is inside such a call. If it asks, it is running a callback.
pub(super) fn is_inside() -> bool {
    IS_INSIDE.get()
}

/// Makes such a call. Fails if it finds the device lost, and gives `None` if a callback panics.
///
/// Callbacks run last, so the call has then done its work. The panic hook has reported the panic, and it ends here:
/// further up, it would leave an operation of several dispatches half done.
pub(super) fn contain<T>(call: impl FnOnce() -> T) -> Result<Option<T>, String> {
    let was_inside = IS_INSIDE.replace(true);
    // A callback's work is no part of a recording that this thread happens to be making.
    let outcome = catch_unwind(AssertUnwindSafe(|| recorder::with(None, call)));
    IS_INSIDE.set(was_inside);
    match outcome.map_err(Box::<dyn Any + Send>::downcast::<String>) {
        Ok(value) => Ok(Some(value)),
        Err(Ok(message)) if message.starts_with(LOSS) => Err(*message),
        Err(_) => {
            log::error!("a wgpu callback of the application's panicked");
            Ok(None)
        }
    }
}
