//! The wgpu device: opening it, calling it safely, compiling kernels for it, and waiting for it.

mod adapter;
pub(super) mod callbacks;
mod gate;
mod open;
mod pipelines;
mod probe;
pub(super) mod scope;
mod versions;
mod wait;

use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use adapter::Tuning;
pub use adapter::{AdapterInfo, AdapterKind};
use gate::Gate;
pub(super) use gate::{GateGuard, Gated};
pub(crate) use open::{Settings, open};
pub(super) use pipelines::{Compilation, Pipeline, create_pipeline};
use probe::Probes;
pub(super) use versions::Submission;
pub(crate) use wait::Wait;
pub(super) use wait::{Fence, Mapping};

use crate::shader::KernelKey;
use crate::types::{Error, Limits, Result};

pub(crate) struct Device {
    pub raw: Gated<wgpu::Device>,
    pub raw_queue: Gated<wgpu::Queue>,
    pub adapter: AdapterInfo,
    pub limits: Limits,
    pub tuning: Tuning,
    pub generic_len: u64,
    pub probes: Probes,
    pub(super) pipelines: Gated<Mutex<pipelines::Cache>>,
    poller: wait::Poller,
    /// See [`versions::must_poll`].
    pub(super) must_poll: bool,
    /// Why the device is lost, once it is.
    lost: OnceLock<String>,
}

impl Device {
    /// Takes over a device, whose own handlers stay in place.
    pub(super) fn new(raw: wgpu::Device, raw_queue: wgpu::Queue, settings: &Settings) -> Result<Self> {
        let adapter = AdapterInfo::of(&raw);
        let gate = Gate { is_gl: adapter.backend == "gl" };
        let (raw, raw_queue) = (gate.around(raw), gate.around(raw_queue));
        // wgpu would report each use of another device's queue to that device, whose handler panics by default.
        if !versions::owns(&raw, &raw_queue) {
            return Err(Error::argument("adopt", "the queue belongs to another device"));
        }
        let (limits, must_poll) = (open::usable_limits(&raw.limits(), settings)?, versions::must_poll(&adapter));
        Ok(Self {
            limits,
            generic_len: settings.generic_len,
            probes: Probes::start(&raw, &raw_queue, &adapter, settings.features),
            tuning: Tuning::new(&adapter, settings.tune_for),
            pipelines: gate.around(Mutex::new(pipelines::Cache::new(settings.pipelines))),
            poller: wait::Poller::default(),
            must_poll,
            lost: OnceLock::new(),
            adapter,
            raw,
            raw_queue,
        })
    }

    /// Wraps a value that holds objects of this device, so that it is dropped inside the gate.
    pub(super) fn gated<T>(&self, value: T) -> Gated<T> {
        self.raw.gate.around(value)
    }

    /// The cached pipeline of a kernel. Two threads that miss at once both compile, which is better than a lock across
    /// the compiler.
    pub fn pipeline(&self, key: &KernelKey) -> Result<Arc<Pipeline>> {
        if let Some(pipeline) = self.pipelines.lock().get(key) {
            return pipeline.check().map(|()| pipeline);
        }
        let pipeline = Arc::new(Pipeline::compile(&self.raw, key.label(), &key.wgsl()?, &key.writable_bindings()?)?);
        self.pipelines.lock().insert(key.clone(), Arc::clone(&pipeline));
        Ok(pipeline)
    }

    pub fn trim_pipelines(&self) {
        self.pipelines.lock().clear();
    }

    pub(super) fn check_alive(&self) -> Result<()> {
        self.lost.get().map_or(Ok(()), |detail| Err(Error::DeviceLost { detail: detail.clone() }))
    }

    /// Marks the device as lost, which makes this and every later call fail.
    pub(super) fn lose(&self, detail: impl ToString) -> Error {
        Error::DeviceLost { detail: self.lost.get_or_init(|| detail.to_string()).clone() }
    }

    /// Lets wgpu catch up without waiting, and tells whether it found the queue empty. A browser cannot tell.
    pub(super) fn is_queue_empty(&self) -> Result<bool> {
        let status = wait::poll(&self.raw, wgpu::PollType::Poll).map_err(|detail| self.lose(detail))?;
        Ok(matches!(status, Some(Ok(wgpu::PollStatus::QueueEmpty))) && !cfg!(target_family = "wasm"))
    }

    pub(super) fn wait_for(&self, fence: &Fence) -> Result<()> {
        wait::wait_for(&self.raw, fence).map_err(|detail| self.lose(detail))
    }

    /// Waits until a buffer is mapped. The fence is that of the last submission that uses the buffer.
    pub(super) async fn finish_mapping(&self, mapping: Mapping, fence: Fence, wait: Wait) -> Result<()> {
        if !mapping.is_over() {
            match (wait == Wait::Yield).then(|| self.poller.request(&self.raw, fence.clone())).flatten() {
                Some(answered) => answered.await.unwrap_or(Ok(())).map_err(|detail| self.lose(detail))?,
                None => self.wait_for(&fence)?,
            }
        }
        if mapping.has_failed().await { Err(self.lose("a buffer could not be mapped")) } else { Ok(()) }
    }
}
