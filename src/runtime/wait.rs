//! Waiting for the device, on this thread or without blocking it.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{OnceLock, mpsc};
use std::thread::JoinHandle;

use futures_channel::oneshot;

use super::Runtime;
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

type Request = (wgpu::SubmissionIndex, oneshot::Sender<Result<(), String>>);

/// A thread that polls for async reads. It starts with the first one and ends with the `Gpu`.
#[derive(Default)]
pub(super) struct Poller(OnceLock<Option<(mpsc::Sender<Request>, JoinHandle<()>)>>);

impl Poller {
    /// Gives `None` if no thread can be started.
    fn request(
        &self,
        device: &wgpu::Device,
        index: wgpu::SubmissionIndex,
    ) -> Option<oneshot::Receiver<Result<(), String>>> {
        let (answer, answered) = oneshot::channel();
        let (requests, _) = self.0.get_or_init(|| spawn_poller(device.clone())).as_ref()?;
        requests.send((index, answer)).ok().map(|()| answered)
    }
}

impl Drop for Poller {
    /// Left to itself, the thread could close the device while the process unloads the driver.
    fn drop(&mut self) {
        if let Some((requests, thread)) = self.0.take().flatten() {
            drop(requests);
            if thread.thread().id() != std::thread::current().id() {
                _ = thread.join();
            }
        }
    }
}

#[cfg(not(target_family = "wasm"))]
fn spawn_poller(device: wgpu::Device) -> Option<(mpsc::Sender<Request>, JoinHandle<()>)> {
    let (sender, requests) = mpsc::channel::<Request>();
    let serve = move || requests.iter().for_each(|(index, answer)| _ = answer.send(poll(&device, until(Some(index)))));
    Some((sender, std::thread::Builder::new().name("stridewise poll".into()).spawn(serve).ok()?))
}

#[cfg(target_family = "wasm")]
fn spawn_poller(_: wgpu::Device) -> Option<(mpsc::Sender<Request>, JoinHandle<()>)> {
    None
}

fn until(submission_index: Option<wgpu::SubmissionIndex>) -> wgpu::PollType {
    wgpu::PollType::Wait { submission_index, timeout: None }
}

/// wgpu panics when a poll finds the device lost.
fn poll(device: &wgpu::Device, how: wgpu::PollType) -> Result<(), String> {
    match catch_unwind(AssertUnwindSafe(|| device.poll(how))) {
        Ok(polled) => polled.map(drop).map_err(|error| error.to_string()),
        Err(panic) => Err(panic.downcast().map_or("wgpu panicked while polling".into(), |message| *message)),
    }
}

/// The result of mapping a buffer, on its way.
pub(super) type Mapping = oneshot::Receiver<Result<(), wgpu::BufferAsyncError>>;

impl Runtime {
    pub(super) fn poll(&self, how: wgpu::PollType) -> Result<()> {
        poll(&self.device, how).map_err(|detail| self.lose(detail))
    }

    /// Slows a producer that is too far ahead.
    pub(super) fn catch_up(&self, overdue: Option<wgpu::SubmissionIndex>, wait: Wait) -> Result<()> {
        if overdue.is_some() && wait == Wait::Block { self.poll(until(overdue)) } else { Ok(()) }
    }

    /// Dropped buffers are freed only once the work that uses them is done.
    pub(super) fn release_dropped(&self) -> Result<()> {
        self.submit_earlier_work(&mut super::lock(&self.batch))?;
        if cfg!(target_family = "wasm") { Ok(()) } else { self.poll(until(None)) }
    }

    /// Starts to map the first `len` bytes of a buffer, once the submissions that use it have run.
    pub(super) fn start_mapping(&self, buffer: &wgpu::Buffer, mode: wgpu::MapMode, len: u64) -> Mapping {
        let (sender, mapping) = oneshot::channel();
        super::scope::capture(&self.device, || buffer.map_async(mode, ..len, move |result| _ = sender.send(result)));
        mapping
    }

    /// Waits for a submission, and then for the mapping's callback, which may run on any thread that polls.
    pub(super) async fn finish_mapping(
        &self,
        mut mapping: Mapping,
        index: Option<wgpu::SubmissionIndex>,
        wait: Wait,
    ) -> Result<()> {
        let mut mapped = mapping.try_recv().transpose();
        if let (None, Some(index)) = (&mapped, index) {
            match (wait == Wait::Yield).then(|| self.poller.request(&self.device, index.clone())).flatten() {
                Some(answered) => answered.await.unwrap_or(Ok(())).map_err(|detail| self.lose(detail))?,
                None => self.poll(until(Some(index)))?,
            }
        }
        if mapped.is_none() {
            mapped = Some(mapping.await);
        }
        if matches!(mapped, Some(Ok(Ok(())))) { Ok(()) } else { Err(self.lose("a buffer could not be mapped")) }
    }
}
