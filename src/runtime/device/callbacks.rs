//! The two calls of wgpu's that run the application's callbacks: `Queue::submit` and `Device::poll`.

use std::any::Any;
use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// How wgpu begins the panic by which it reports that a poll found the device lost.
const LOSS: &str = "Error in Device::poll";

thread_local! {
    static DEPTH: Cell<u32> = const { Cell::new(0) };
    /// The guard that [`lend`] was given. This variable has no destructor, and so is still there for the destructors of
    /// the application's thread-locals.
    static LENT: Cell<Option<ManuallyDrop<Box<dyn Any>>>> = const { Cell::new(None) };
}

/// How many such calls this thread is inside. If there are any, the code that asks is running in a callback.
pub fn depth() -> u32 {
    DEPTH.get()
}

/// Makes such a call. Fails if it finds the device lost, and gives `None` if a callback panics.
///
/// Callbacks run last, so the call has then done its work. The panic hook has reported the panic, and it ends here:
/// further up, it would leave an operation of several dispatches half done.
pub fn contain<T>(call: impl FnOnce() -> T) -> Result<Option<T>, String> {
    DEPTH.set(depth() + 1);
    let outcome = catch_unwind(AssertUnwindSafe(call));
    DEPTH.set(depth() - 1);
    match outcome.map_err(Box::<dyn Any + Send>::downcast::<String>) {
        Ok(value) => Ok(Some(value)),
        Err(Ok(message)) if message.starts_with(LOSS) => Err(*message),
        Err(_) => {
            log::error!("a wgpu callback of the application's panicked");
            Ok(None)
        }
    }
}

/// Holds a lock's guard during such a call, in a way that lets a callback unlock it with [`release_lent`]. Gives the
/// guard back unless one did. The call must not unwind.
pub fn lend<Guard: 'static, T>(guard: Guard, call: impl FnOnce() -> T) -> (Option<Guard>, T) {
    LENT.set(Some(ManuallyDrop::new(Box::new(guard))));
    let outcome = call();
    (take_lent().and_then(|guard| guard.downcast().ok()).map(|guard| *guard), outcome)
}

/// Unlocks what this thread has lent. This must come before any wait for a lock that a callback may hold.
pub fn release_lent() {
    drop(take_lent());
}

fn take_lent() -> Option<Box<dyn Any>> {
    LENT.take().map(ManuallyDrop::into_inner)
}
