//! Waiting for the device, on this thread or without blocking it.

use std::sync::{OnceLock, Weak, mpsc};
use std::thread::JoinHandle;
use std::time::Duration;

use futures_channel::oneshot;
use futures_util::future::{FutureExt, Shared};

use super::backlog::Ticket;
use super::gate::Gated;
use super::turn::Turn;
use super::{Runtime, callbacks, scope};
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

type Request = (Ticket, oneshot::Sender<Result<(), String>>);

/// A thread that polls for async reads. It starts with the first one and ends with the `Gpu`.
#[derive(Default)]
pub(super) struct Poller(OnceLock<Option<(mpsc::Sender<Request>, JoinHandle<()>)>>);

impl Poller {
    /// Gives `None` if no thread can be started, or if a callback asks, which may be holding that thread up.
    fn request(&self, device: &Gated<wgpu::Device>, ticket: Ticket) -> Option<oneshot::Receiver<Result<(), String>>> {
        if callbacks::is_inside() {
            return None;
        }
        let (answer, answered) = oneshot::channel();
        let (requests, _) = self.0.get_or_init(|| spawn_poller(device)).as_ref()?;
        requests.send((ticket, answer)).ok().map(|()| answered)
    }
}

impl Drop for Poller {
    /// Left to itself, the thread could close the device while the process unloads the driver.
    fn drop(&mut self) {
        if let Some((requests, thread)) = self.0.take().flatten() {
            drop(requests);
            if !callbacks::is_inside() && thread.thread().id() != std::thread::current().id() {
                _ = thread.join();
            }
        }
    }
}

#[cfg(not(target_family = "wasm"))]
fn spawn_poller(device: &Gated<wgpu::Device>) -> Option<(mpsc::Sender<Request>, JoinHandle<()>)> {
    let ((sender, requests), device) = (mpsc::channel::<Request>(), device.clone());
    let serve = move || requests.iter().for_each(|(ticket, answer)| _ = answer.send(wait_for(&device, &ticket)));
    Some((sender, std::thread::Builder::new().name("stridewise poll".into()).spawn(serve).ok()?))
}

#[cfg(target_family = "wasm")]
fn spawn_poller(_: &Gated<wgpu::Device>) -> Option<(mpsc::Sender<Request>, JoinHandle<()>)> {
    None
}

/// Gives `None` if a callback's panic took wgpu's answer with it.
fn poll(
    device: &Gated<wgpu::Device>,
    how: wgpu::PollType,
) -> Result<Option<Result<wgpu::PollStatus, wgpu::PollError>>, String> {
    let _pass = device.gate.enter();
    callbacks::contain(|| device.poll(how))
}

/// Returns at once in a browser, where wgpu answers a wait with an error that says nothing of the device.
pub(super) fn wait_for(device: &Gated<wgpu::Device>, ticket: &Ticket) -> Result<(), String> {
    if cfg!(target_family = "wasm") {
        return Ok(());
    }
    if let Some(unfinished) = &ticket.unfinished {
        return poll_until_finished(device, unfinished);
    }
    loop {
        match poll(device, wgpu::PollType::Wait { submission_index: ticket.index.clone(), timeout: None })? {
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
        // The ticket's callback may be in line behind one of the application's, so an empty queue ends the wait too.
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
pub(super) struct Mapping(Shared<oneshot::Receiver<Result<(), wgpu::BufferAsyncError>>>);

impl Mapping {
    /// Starts to map the first `len` bytes of a buffer, once the submissions that use it have run.
    pub fn start(device: &Gated<wgpu::Device>, buffer: &wgpu::Buffer, mode: wgpu::MapMode, len: u64) -> Self {
        let (sender, receiver) = oneshot::channel();
        scope::capture(device, || buffer.map_async(mode, ..len, move |result| _ = sender.send(result)));
        Self(receiver.shared())
    }

    /// Whether wgpu has said that it is done, for better or worse.
    pub fn is_over(&self) -> bool {
        self.0.clone().now_or_never().is_some()
    }

    /// For after the wait for the buffer's last submission. Tells whether the mapping is known to have failed.
    pub async fn has_failed(self) -> bool {
        let outcome = if cfg!(target_family = "wasm") { Some(self.0.await) } else { self.0.now_or_never() };
        matches!(outcome, Some(Ok(Err(_))))
    }
}

impl Runtime {
    /// Lets wgpu catch up without waiting, and tells whether it found the queue empty. A browser cannot tell.
    pub(super) fn is_queue_empty(&self) -> Result<bool> {
        let status = poll(&self.device, wgpu::PollType::Poll).map_err(|detail| self.lose(detail))?;
        Ok(matches!(status, Some(Ok(wgpu::PollStatus::QueueEmpty))) && !cfg!(target_family = "wasm"))
    }

    pub(super) fn wait_for(&self, ticket: &Ticket) -> Result<()> {
        wait_for(&self.device, ticket).map_err(|detail| self.lose(detail))
    }

    /// Dropped buffers are freed only once the work that uses them is done.
    pub(super) fn release_dropped(&self) -> Result<()> {
        let mut turn = self.take_turn()?;
        self.submit_earlier_work(&mut turn)?;
        let all = self.ticket(&turn, None);
        drop(turn);
        self.wait_for(&all)
    }

    /// For the latest submission. It takes the turn, as watching the queue flushes the writes that wait there.
    pub(super) fn ticket(&self, _: &Turn<'_>, index: Option<wgpu::SubmissionIndex>) -> Ticket {
        if self.must_poll { Ticket::polled(&self.queue, index) } else { Ticket { index, unfinished: None } }
    }

    /// Waits until a buffer is mapped. The ticket is that of its last submission.
    pub(super) async fn finish_mapping(&self, mapping: Mapping, ticket: Ticket, wait: Wait) -> Result<()> {
        if !mapping.is_over() {
            match (wait == Wait::Yield).then(|| self.poller.request(&self.device, ticket.clone())).flatten() {
                Some(answered) => answered.await.unwrap_or(Ok(())).map_err(|detail| self.lose(detail))?,
                None => self.wait_for(&ticket)?,
            }
        }
        if mapping.has_failed().await { Err(self.lose("a buffer could not be mapped")) } else { Ok(()) }
    }
}
