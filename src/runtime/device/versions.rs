//! What differs between the devices and queues of wgpu 30 and 31.
//!
//! Cargo does not tell a crate which version of a dependency it was given. So each difference is a trait with an
//! implementation for either version, and the type that wgpu returns picks one.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use super::adapter::AdapterInfo;
use super::gate::Gated;
use super::wait::{Fence, wait_for};

/// The index of a submission if the queue accepted it, and the error that was raised meanwhile.
pub(crate) type Reply = (Option<wgpu::SubmissionIndex>, Option<wgpu::Error>);

/// What `Queue::submit` returns.
pub(crate) trait Submission {
    const IS_OF_WGPU_30: bool;

    /// Finds out whether the queue accepted the submission. This may run callbacks, as a submission does.
    fn reply(self, device: &wgpu::Device, error: Option<wgpu::Error>) -> Reply;
}

/// wgpu 31.
impl Submission for Option<wgpu::SubmissionIndex> {
    const IS_OF_WGPU_30: bool = false;

    fn reply(self, _: &wgpu::Device, error: Option<wgpu::Error>) -> Reply {
        (self, error)
    }
}

/// wgpu 30 gives an index even when it refuses. If the reason is a lost device there is no error either, and the next
/// wait finds that out.
impl Submission for wgpu::SubmissionIndex {
    const IS_OF_WGPU_30: bool = true;

    fn reply(self, device: &wgpu::Device, error: Option<wgpu::Error>) -> Reply {
        let Some(error) = error else { return (Some(self), None) };
        // The error may be a callback's. wgpu will not wait for an index past the last that it accepted. A timeout
        // would spare the wait, but can fail an assertion of wgpu's if another thread polls.
        match device.poll(wgpu::PollType::Wait { submission_index: Some(self.clone()), timeout: None }) {
            Err(wgpu::PollError::WrongSubmissionIndex(..)) => (None, Some(error)),
            // Either ours was refused and another thread's accepted since, or a callback's was refused. With no way to
            // know what ran, the device counts as lost.
            _ if error.to_string().contains("Queue::submit") => (None, None),
            _ => (Some(self), Some(error)),
        }
    }
}

/// Whether waiting must be done by polling.
///
/// wgpu 30's Metal backend reports a lost device if a wait begins while another thread's submission has cleared the
/// list of pending command buffers and has yet to add its own. That thread may be the application's, so no lock would
/// help.
pub(super) fn must_poll(adapter: &AdapterInfo) -> bool {
    fn is_of_wgpu_30<S: Submission>(_: fn(&wgpu::Queue) -> S) -> bool {
        S::IS_OF_WGPU_30
    }
    adapter.backend == "metal" && is_of_wgpu_30(|queue| queue.submit([]))
}

/// Whether a queue is the device's own.
pub(super) fn owns(device: &Gated<wgpu::Device>, queue: &wgpu::Queue) -> bool {
    // In wgpu 31, asking panics if the device's own queue has been dropped.
    catch_unwind(AssertUnwindSafe(|| device.queue())).is_ok_and(|own| own.is(queue, device))
}

/// wgpu 30 has no `Device::queue`. Where there is one, it hides this.
#[allow(dead_code, reason = "it is hidden in wgpu 31")]
trait WithoutQueue {
    fn queue(&self) -> UnknownQueue {
        UnknownQueue
    }
}

impl WithoutQueue for wgpu::Device {}

#[allow(dead_code, reason = "only wgpu 30 gives it")]
struct UnknownQueue;

/// What `Device::queue` returns.
trait OwnQueue {
    fn is(&self, queue: &wgpu::Queue, device: &Gated<wgpu::Device>) -> bool;
}

/// wgpu 31.
impl OwnQueue for wgpu::Queue {
    fn is(&self, queue: &wgpu::Queue, _: &Gated<wgpu::Device>) -> bool {
        self == queue
    }
}

/// In wgpu 30, a wait for the device runs the callbacks of its own queue and of no other. Another queue passes too if
/// its own device is polled meanwhile, and in a browser, which cannot wait.
impl OwnQueue for UnknownQueue {
    fn is(&self, queue: &wgpu::Queue, device: &Gated<wgpu::Device>) -> bool {
        /// How long to wait if another thread's poll has taken the callback, and has yet to run it.
        const PATIENCE: Duration = Duration::from_secs(1);
        if cfg!(target_family = "wasm") {
            return true;
        }
        let (call, called) = std::sync::mpsc::channel();
        queue.on_submitted_work_done(move || _ = call.send(()));
        let all = Fence::new(queue, None, must_poll(&AdapterInfo::of(device)));
        // A lost device is reported at its first use.
        wait_for(device, &all).is_err() || called.recv_timeout(PATIENCE).is_ok()
    }
}
