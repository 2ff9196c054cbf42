//! Compiling kernels, and the cache that keeps the most recently used.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::gate::Gated;
use super::verdict::Verdict;
use super::{Counters, Runtime, scope};
use crate::shader::{KernelKey, PARAMS_BYTES};
use crate::types::{Error, Result};

pub(crate) struct Pipeline {
    pub(super) label: String,
    pub(super) pipeline: Gated<wgpu::ComputePipeline>,
    pub(super) layout: wgpu::BindGroupLayout,
    /// `None` if the backend said at once that it compiled.
    verdict: Option<Verdict>,
}

impl Pipeline {
    /// Fails if it is known by now not to have compiled.
    fn check(&self) -> Result<()> {
        self.verdict.as_ref().map_or(Ok(()), Verdict::check)
    }

    /// The verdict, while it is awaited.
    pub(super) fn doubt(&self) -> Option<Verdict> {
        self.verdict.as_ref().filter(|verdict| !verdict.is_cleared()).cloned()
    }
}

pub(super) struct Cache {
    /// Each with the time of its last use.
    entries: FxHashMap<KernelKey, (u64, Arc<Pipeline>)>,
    capacity: usize,
    clock: u64,
    compiled: u64,
}

impl Cache {
    pub fn new(capacity: usize) -> Self {
        Self { entries: FxHashMap::default(), capacity, clock: 0, compiled: 0 }
    }

    pub fn count(&self, counters: &mut Counters) {
        (counters.pipelines_cached, counters.pipelines_compiled) = (self.entries.len() as u64, self.compiled);
    }

    pub fn clear(&mut self) {
        self.entries.clear();
    }

    fn get(&mut self, key: &KernelKey) -> Option<Arc<Pipeline>> {
        self.clock += 1;
        let (used, pipeline) = self.entries.get_mut(key)?;
        *used = self.clock;
        Some(Arc::clone(pipeline))
    }

    fn insert(&mut self, key: KernelKey, pipeline: Arc<Pipeline>) {
        self.compiled += 1;
        self.clock += 1;
        self.entries.insert(key, (self.clock, pipeline));
        if self.entries.len() > self.capacity {
            let oldest = self.entries.values().map(|&(used, _)| used).min();
            self.entries.retain(|_, (used, _)| Some(*used) != oldest);
        }
    }
}

impl Runtime {
    /// Two threads that miss at once both compile, which is better than a lock across the compiler.
    pub fn pipeline(&self, key: &KernelKey) -> Result<Arc<Pipeline>> {
        if let Some(pipeline) = self.pipelines.lock().get(key) {
            return pipeline.check().map(|()| pipeline);
        }
        let pipeline = Arc::new(self.compile(key.label(), &key.wgsl()?, &key.writable_bindings()?)?);
        self.pipelines.lock().insert(key.clone(), Arc::clone(&pipeline));
        Ok(pipeline)
    }

    pub(super) fn compile(&self, label: String, wgsl: &str, writable: &[bool]) -> Result<Pipeline> {
        log::debug!("compiling {label}");
        let gate = self.device.gate;
        let _pass = gate.enter();
        let scopes = scope::Scopes::push(&self.device, scope::Catch::All);
        let layout = bind_group_layout(&self.device, writable);
        let (module, pipeline) = create_pipeline(&self.device, &format!("stridewise {label}"), wgsl, Some(&layout));
        let error = scopes.pop();
        let kernel = label.clone();
        let verdict = Verdict::new(async move {
            let Some(error) = error.await.as_ref().map(scope::describe) else { return Ok(()) };
            // The error leaves out what the WGSL compiler said.
            let messages = module.get_compilation_info().await.messages;
            let cause = messages.iter().find(|message| message.message_type == wgpu::CompilationMessageType::Error);
            Err(Error::Compile { kernel, detail: cause.map_or(error, |cause| scope::describe(&cause.message)) })
        });
        let is_pending = verdict.now().transpose()?.is_none();
        Ok(Pipeline { label, pipeline: gate.around(pipeline), layout, verdict: is_pending.then_some(verdict) })
    }
}

fn bind_group_layout(device: &wgpu::Device, writable: &[bool]) -> wgpu::BindGroupLayout {
    let params = wgpu::BindingType::Buffer {
        ty: wgpu::BufferBindingType::Uniform,
        has_dynamic_offset: true,
        min_binding_size: wgpu::BufferSize::new(PARAMS_BYTES),
    };
    let storage = writable.iter().map(|&writable| wgpu::BindingType::Buffer {
        ty: wgpu::BufferBindingType::Storage { read_only: !writable },
        has_dynamic_offset: false,
        min_binding_size: None,
    });
    let entries: Vec<_> = (std::iter::once(params).chain(storage).zip(0..))
        .map(|(ty, binding)| wgpu::BindGroupLayoutEntry {
            binding,
            visibility: wgpu::ShaderStages::COMPUTE,
            ty,
            count: None,
        })
        .collect();
    device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: Some("stridewise"), entries: &entries })
}

pub(super) fn create_pipeline(
    device: &wgpu::Device,
    label: &str,
    wgsl: &str,
    layout: Option<&wgpu::BindGroupLayout>,
) -> (wgpu::ShaderModule, wgpu::ComputePipeline) {
    let label = Some(label);
    let module = device
        .create_shader_module(wgpu::ShaderModuleDescriptor { label, source: wgpu::ShaderSource::Wgsl(wgsl.into()) });
    let layout = layout.map(|layout| {
        device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            label,
            bind_group_layouts: &[Some(layout)],
            immediate_size: 0,
        })
    });
    let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label,
        layout: layout.as_ref(),
        module: &module,
        entry_point: Some("main"),
        compilation_options: wgpu::PipelineCompilationOptions {
            zero_initialize_workgroup_memory: false,
            ..Default::default()
        },
        cache: None,
    });
    (module, pipeline)
}
