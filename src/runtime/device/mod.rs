//! The wgpu device: opening it, calling it safely, compiling kernels for it, and waiting for it.

mod adapter;
pub(super) mod callbacks;
mod gate;
mod layout;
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
pub(super) use layout::GroupLayout;
pub(crate) use open::{Settings, open};
pub(crate) use pipelines::Pipeline;
pub(super) use pipelines::{Compilation, create_pipeline};
use probe::Probes;
pub(super) use versions::Submission;
pub(crate) use wait::Wait;
pub(super) use wait::{Fence, Mapping};

use crate::shader::{Access, Code, Custom, KernelKey, Slot, UNIFORM_ALIGNMENT};
use crate::types::tuning::UNIFORM_BYTES;
use crate::types::{Error, Limits, Result, ShaderFeature};

pub(crate) struct Device {
    pub raw: Gated<wgpu::Device>,
    pub raw_queue: Gated<wgpu::Queue>,
    pub adapter: AdapterInfo,
    pub limits: Limits,
    /// A storage binding starts on a multiple of this many bytes.
    pub binding_alignment: u64,
    /// The most bytes of uniforms in one dispatch.
    pub(super) uniform_bytes: u64,
    pub shader_features: Vec<ShaderFeature>,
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
        let (offered, must_poll) = (raw.limits(), versions::must_poll(&adapter));
        let has = |&feature: &ShaderFeature| raw.features().contains(open::flag(feature));
        Ok(Self {
            limits: open::usable_limits(&offered, settings)?,
            binding_alignment: offered.min_storage_buffer_offset_alignment.into(),
            uniform_bytes: UNIFORM_BYTES.min(offered.max_uniform_buffer_binding_size).min(offered.max_buffer_size / 2),
            shader_features: ShaderFeature::ALL.iter().copied().filter(has).collect(),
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
        let pipeline = self.compile(key.code()?)?;
        self.pipelines.lock().insert(key.clone(), Arc::clone(&pipeline));
        Ok(pipeline)
    }

    /// Compiles a kernel of the caller's, which holds the pipeline for as long as it is needed.
    pub fn custom_pipeline(&self, custom: &Custom, mut code: Code) -> Result<Arc<Pipeline>> {
        self.check_alive()?;
        let limits = self.raw.limits();
        if let Some(moved) = custom.bindings.iter().find(|it| !it.suits_glsl && self.adapter.backend == "gl") {
            let advice = "in place of `@align`, `@size` or a uniform matrix of two rows, use padding and vectors";
            let detail = format!("GL would lay out `{}` otherwise than WGSL does; {advice}", moved.name);
            return Err(Error::Compile { kernel: code.label, detail });
        }
        let size = |slot: &Slot| if let Access::Uniform { bytes } = slot.access { Some(bytes) } else { None };
        let uniforms: Vec<_> = code.slots.iter().filter_map(size).collect();
        let places = |of: fn(&Slot) -> u32| code.slots.iter().map(|slot| u64::from(of(slot)) + 1).max().unwrap_or(0);
        let storages = (code.slots.len() - uniforms.len()) as u64;
        let needs = [
            ("bind groups", places(|slot| slot.group), limits.max_bind_groups.into()),
            // GL allows any number, but makes a table that long.
            ("binding numbers", places(|slot| slot.number), wgpu::Limits::default().max_bindings_per_bind_group.into()),
            // wgpu 30 would hand the driver any amount.
            ("bytes of workgroup memory", custom.workgroup_bytes, limits.max_compute_workgroup_storage_size.into()),
            // Mesa's software adapters silently ignore a condition past 80 levels, of which naga's checks take some.
            // Elsewhere the risk is the stack: wgpu drops a module by recursion, on any thread.
            ("levels of branches and loops", custom.nesting_depth, if self.adapter.is_software { 64 } else { 512 }),
            ("storage bindings", storages, limits.max_storage_buffers_per_shader_stage.into()),
            ("uniforms", uniforms.len() as u64, limits.max_dynamic_uniform_buffers_per_pipeline_layout.into()),
            (
                "bytes of uniforms",
                uniforms.iter().map(|bytes| bytes.next_multiple_of(UNIFORM_ALIGNMENT)).sum(),
                self.uniform_bytes,
            ),
        ];
        needs.into_iter().try_for_each(|(what, given, limit)| Error::check_limit("kernel", what, given, limit))?;
        // A browser needs the directive that naga refuses. On the first line, it changes no line's number.
        if self.adapter.backend == "webgpu" && self.shader_features.contains(&ShaderFeature::Subgroups) {
            code.wgsl.insert_str(0, "enable subgroups; ");
        }
        self.compile(code)
    }

    fn compile(&self, code: Code) -> Result<Arc<Pipeline>> {
        let pipeline = Pipeline::compile(&self.raw, code)?;
        self.pipelines.lock().compiled += 1;
        Ok(Arc::new(pipeline))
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
