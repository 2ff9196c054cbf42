//! Waiting for the device, on this thread or without blocking it.

use std::sync::{Arc, OnceLock, Weak, mpsc};
use std::thread::JoinHandle;
use std::time::Duration;

use futures_channel::oneshot;
use futures_util::future::{FutureExt, Shared};

use super::gate::Gated;
use super::{callbacks, scope};
use crate::types::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Wait {
    /// The calling thread polls the device.
    Block,
    /// The future stays pending while another thread, or the browser, does.
    Yield,
}

impl Wait {
    /// Runs the blocking form of an operation.
    pub fn block_on<T>(operation: impl Future<Output = Result<T>>) -> Result<T> {
        if cfg!(target_family = "wasm") { Err(Error::WouldBlock) } else { pollster::block_on(operation) }
    }
}

/// Names a submission to wait for.
#[derive(Clone, Default)]
pub(crate) struct Fence {
    /// A browser gives no index, and a callback's panic loses it. The wait is then for all submissions.
    pub index: Option<wgpu::SubmissionIndex>,
    /// A reference that dangles once the queue has finished the submission. It is there only where wgpu must not be
    /// asked to wait.
    pub unfinished: Option<Weak<()>>,
}

impl Fence {
    /// A fence for the queue's latest submission.
    pub fn new(queue: &wgpu::Queue, index: Option<wgpu::SubmissionIndex>, must_poll: bool) -> Self {
        let unfinished = must_poll.then(|| {
            let held = Arc::new(());
            let unfinished = Arc::downgrade(&held);
            queue.on_submitted_work_done(move || drop(held));
            unfinished
        });
        Self { index, unfinished }
    }
}

type Request = (Fence, oneshot::Sender<Result<(), String>>);

/// A thread that polls for async reads. It starts with the first one and ends with the `Gpu`.
#[derive(Default)]
pub(crate) struct Poller(OnceLock<Option<(mpsc::Sender<Request>, JoinHandle<()>)>>);

impl Poller {
    /// Asks the thread to wait for a fence. Gives `None` if no thread can be started, or if a callback asks, which may
    /// be holding that thread up.
    pub fn request(&self, device: &Gated<wgpu::Device>, fence: Fence) -> Option<oneshot::Receiver<Result<(), String>>> {
        if callbacks::depth() > 0 {
            return None;
        }
        let (answer, answered) = oneshot::channel();
        let (requests, _) = self.0.get_or_init(|| spawn_poller(device)).as_ref()?;
        requests.send((fence, answer)).ok().map(|()| answered)
    }
}

impl Drop for Poller {
    /// Joins the thread. Left to itself, it could close the device while the process unloads the driver.
    fn drop(&mut self) {
        if let Some((requests, thread)) = self.0.take().flatten() {
            drop(requests);
            if callbacks::depth() == 0 && thread.thread().id() != std::thread::current().id() {
                _ = thread.join();
            }
        }
    }
}

#[cfg(not(target_family = "wasm"))]
fn spawn_poller(device: &Gated<wgpu::Device>) -> Option<(mpsc::Sender<Request>, JoinHandle<()>)> {
    let ((sender, requests), device) = (mpsc::channel::<Request>(), device.clone());
    let serve = move || requests.iter().for_each(|(fence, answer)| _ = answer.send(wait_for(&device, &fence)));
    Some((sender, std::thread::Builder::new().name("stridewise poll".into()).spawn(serve).ok()?))
}

#[cfg(target_family = "wasm")]
fn spawn_poller(_: &Gated<wgpu::Device>) -> Option<(mpsc::Sender<Request>, JoinHandle<()>)> {
    None
}

/// Polls the device. Gives `None` if a callback's panic took wgpu's answer with it.
pub(super) fn poll(
    device: &Gated<wgpu::Device>,
    how: wgpu::PollType,
) -> Result<Option<Result<wgpu::PollStatus, wgpu::PollError>>, String> {
    let _gate = device.gate.enter();
    callbacks::contain(|| device.poll(how))
}

/// Waits for a fence. It returns at once in a browser, where wgpu answers a wait with an error that says nothing of the
/// device.
pub(super) fn wait_for(device: &Gated<wgpu::Device>, fence: &Fence) -> Result<(), String> {
    if cfg!(target_family = "wasm") {
        return Ok(());
    }
    if let Some(unfinished) = &fence.unfinished {
        return poll_until_finished(device, unfinished);
    }
    loop {
        match poll(device, wgpu::PollType::Wait { submission_index: fence.index.clone(), timeout: None })? {
            // GL gives up after about 2 s, whatever it is asked. After a panic, it is not known whether it did.
            Some(Err(wgpu::PollError::Timeout)) | None if device.gate.is_gl => {}
            Some(Err(error)) => return Err(error.to_string()),
            Some(Ok(_)) | None => return Ok(()),
        }
    }
}

fn poll_until_finished(device: &Gated<wgpu::Device>, unfinished: &Weak<()>) -> Result<(), String> {
    loop {
        // One poll follows the end, for a mapping that was asked for after the submission.
        let had_finished = unfinished.strong_count() == 0;
        // The fence's callback may be in line behind one of the application's, so an empty queue ends the wait too.
        if matches!(poll(device, wgpu::PollType::Poll)?, Some(Ok(wgpu::PollStatus::QueueEmpty))) || had_finished {
            return Ok(());
        }
        std::thread::sleep(Duration::from_micros(20));
    }
}

/// A buffer that is being mapped.
///
/// Only a browser waits for wgpu's callback. Elsewhere a poll maps the buffer first, and the callback may come much
/// later or never: it can be in line behind one of the application's, which is itself waiting, or which panics.
#[derive(Clone)]
pub(crate) struct Mapping(Shared<oneshot::Receiver<Result<(), wgpu::BufferAsyncError>>>);

impl Mapping {
    /// Starts to map the first `len` bytes of a buffer, once the submissions that use it have run.
    pub fn start(device: &Gated<wgpu::Device>, buffer: &wgpu::Buffer, mode: wgpu::MapMode, len: u64) -> Self {
        let (sender, receiver) = oneshot::channel();
        scope::capture(device, || buffer.map_async(mode, ..len, move |result| _ = sender.send(result)));
        Self(receiver.shared())
    }

    /// Whether wgpu has said that the mapping succeeded or failed.
    pub fn is_over(&self) -> bool {
        self.0.clone().now_or_never().is_some()
    }

    /// Whether the mapping is known to have failed. Ask after the wait for the buffer's last submission.
    pub async fn has_failed(self) -> bool {
        let outcome = if cfg!(target_family = "wasm") { Some(self.0.await) } else { self.0.now_or_never() };
        matches!(outcome, Some(Ok(Err(_))))
    }
}
