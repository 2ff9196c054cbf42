//! The device: what it says of itself, and the resources that it makes.

use std::collections::BTreeMap;
use std::future::ready;
use std::pin::Pin;
use std::sync::Arc;

use wgpu::custom::*;

use crate::encoder::Encoder;
use crate::grid::Kernel;
use crate::memory::{Buffer, Span};
use crate::queue::{Queue, Timeline};
use crate::source::Binding;
use crate::{compiler, errors, unsupported};

#[derive(Debug)]
pub struct Device(pub Arc<Timeline>, DispatchQueue);

impl Device {
    pub fn new(timeline: &Arc<Timeline>) -> Self {
        Self(Arc::clone(timeline), DispatchQueue::custom(Queue(Arc::clone(timeline))))
    }
}

#[derive(Debug)]
struct ShaderModule {
    wgsl: String,
}

impl ShaderModuleInterface for ShaderModule {
    fn get_compilation_info(&self) -> Pin<Box<dyn ShaderCompilationInfoFuture>> {
        Box::pin(ready(wgpu::CompilationInfo { messages: Vec::new() }))
    }
}

#[derive(Clone, Debug)]
pub struct Pipeline {
    pub label: String,
    /// `None` if it did not compile.
    pub kernel: Option<Arc<Kernel>>,
    pub zeroes_workgroup_memory: bool,
}

impl ComputePipelineInterface for Pipeline {
    unsupported! {
        fn get_bind_group_layout(&self, _: u32) -> DispatchBindGroupLayout;
        fn get_subgroup_size(&self) -> Option<u32>;
    }
}

/// Nothing is validated against a layout; the tests on real adapters do that.
#[derive(Clone, Debug, Default)]
struct Layout {
    dynamic_bindings: Vec<u32>,
}

impl BindGroupLayoutInterface for Layout {}
impl PipelineLayoutInterface for Layout {}

/// The memory behind each binding.
pub type Bindings = BTreeMap<Binding, Span>;

#[derive(Debug)]
pub struct BindGroup {
    spans: Vec<(u32, Span)>,
    layout: Layout,
}

impl BindGroup {
    pub fn bind(&self, group: u32, dynamic_offsets: &[u32], bindings: &mut Bindings) {
        for (number, span) in &self.spans {
            let dynamic = self.layout.dynamic_bindings.iter().position(|dynamic| dynamic == number);
            bindings.insert((group, *number), span.shifted(dynamic.map_or(0, |at| dynamic_offsets[at].into())));
        }
    }
}

impl BindGroupInterface for BindGroup {}

#[allow(unsafe_code, reason = "the trait has unsafe methods")]
impl DeviceInterface for Device {
    fn features(&self) -> wgpu::Features {
        wgpu::Features::TIMESTAMP_QUERY
    }

    fn limits(&self) -> wgpu::Limits {
        let metal = stridewise::Limits::metal();
        wgpu::Limits {
            max_storage_buffer_binding_size: metal.binding_bytes,
            max_buffer_size: metal.buffer_bytes,
            max_storage_buffers_per_shader_stage: metal.bindings,
            max_buffers_and_acceleration_structures_per_shader_stage: 31,
            ..Default::default()
        }
    }

    /// Not a software adapter, for which the library would plan smaller kernels than a Mac gets.
    fn adapter_info(&self) -> wgpu::AdapterInfo {
        let info = wgpu::AdapterInfo::new(wgpu::DeviceType::IntegratedGpu, wgpu::Backend::Metal);
        wgpu::AdapterInfo { name: "a stand-in (MSL through clang, on the CPU)".into(), ..info }
    }

    fn queue(&self) -> DispatchQueue {
        self.1.clone()
    }

    fn create_shader_module(
        &self,
        descriptor: wgpu::ShaderModuleDescriptor<'_>,
        _: wgpu::ShaderRuntimeChecks,
    ) -> DispatchShaderModule {
        let wgpu::ShaderSource::Wgsl(wgsl) = descriptor.source else { panic!("the Metal stand-in takes only WGSL") };
        let wgsl = self.0.behaviour.sabotage.map_or_else(|| wgsl.to_string(), |(old, new)| wgsl.replace(old, new));
        DispatchShaderModule::custom(ShaderModule { wgsl })
    }

    fn create_compute_pipeline(&self, descriptor: &wgpu::ComputePipelineDescriptor<'_>) -> DispatchComputePipeline {
        let module = descriptor.module.as_custom::<ShaderModule>().expect("a shader of another device");
        let kernel = compiler::compile(&module.wgsl, descriptor.entry_point.unwrap_or("main"), &self.0.behaviour);
        DispatchComputePipeline::custom(Pipeline {
            label: descriptor.label.unwrap_or_default().into(),
            kernel: kernel.map_err(errors::raise_internal).ok(),
            zeroes_workgroup_memory: descriptor.compilation_options.zero_initialize_workgroup_memory,
        })
    }

    fn create_bind_group_layout(&self, descriptor: &wgpu::BindGroupLayoutDescriptor<'_>) -> DispatchBindGroupLayout {
        let dynamic = descriptor.entries.iter().filter(|entry| entry.ty.has_dynamic_offset());
        let dynamic_bindings = dynamic.map(|entry| entry.binding).collect();
        DispatchBindGroupLayout::custom(Layout { dynamic_bindings })
    }

    fn create_pipeline_layout(&self, _: &wgpu::PipelineLayoutDescriptor<'_>) -> DispatchPipelineLayout {
        DispatchPipelineLayout::custom(Layout::default())
    }

    fn create_bind_group(&self, descriptor: &wgpu::BindGroupDescriptor<'_>) -> DispatchBindGroup {
        let spans = descriptor.entries.iter().map(|entry| match &entry.resource {
            wgpu::BindingResource::Buffer(bound) => {
                let buffer = bound.buffer.as_custom::<Buffer>().expect("a buffer of another device");
                (entry.binding, buffer.part(bound.offset, bound.size.map(u64::from)))
            }
            _ => panic!("the Metal stand-in binds only buffers"),
        });
        let layout = descriptor.layout.as_custom::<Layout>().expect("a layout of another device").clone();
        DispatchBindGroup::custom(BindGroup { spans: spans.collect(), layout })
    }

    fn create_buffer(&self, descriptor: &wgpu::BufferDescriptor<'_>) -> DispatchBuffer {
        DispatchBuffer::custom(Buffer::new(descriptor.size, descriptor.usage, Arc::clone(&self.0)))
    }

    fn create_query_set(&self, descriptor: &wgpu::QuerySetDescriptor<'_>) -> DispatchQuerySet {
        DispatchQuerySet::custom(self.0.create_query_set(descriptor.count))
    }

    fn create_command_encoder(&self, _: &wgpu::CommandEncoderDescriptor<'_>) -> DispatchCommandEncoder {
        DispatchCommandEncoder::custom(Encoder::default())
    }

    fn push_error_scope(&self, filter: wgpu::ErrorFilter) -> u32 {
        errors::push_scope(filter)
    }

    fn pop_error_scope(&self, _: u32) -> Pin<Box<dyn PopErrorScopeFuture>> {
        let error = errors::pop_scope();
        if !self.0.behaviour.late_errors {
            return Box::pin(ready(error));
        }
        let (sender, receiver) = futures_channel::oneshot::channel();
        self.0.at_next_poll(move || _ = sender.send(error));
        Box::pin(async { receiver.await.ok().flatten() })
    }

    fn poll(&self, _: wgpu::wgt::PollType<u64>) -> Result<wgpu::PollStatus, wgpu::PollError> {
        self.0.poll();
        Ok(wgpu::PollStatus::QueueEmpty)
    }

    // There is no debugger to tell.
    unsafe fn start_graphics_debugger_capture(&self) {}
    unsafe fn stop_graphics_debugger_capture(&self) {}

    unsafe fn create_shader_module_passthrough(
        &self,
        _: &wgpu::ShaderModuleDescriptorPassthrough<'_>,
    ) -> DispatchShaderModule {
        panic!("the Metal stand-in takes only WGSL")
    }

    unsafe fn create_pipeline_cache(&self, _: &wgpu::PipelineCacheDescriptor<'_>) -> DispatchPipelineCache {
        panic!("Metal has no pipeline caches in wgpu")
    }

    unsupported! {
        fn is_surface_supported(&self, _: &DispatchSurface) -> bool;
        fn create_render_pipeline(&self, _: &wgpu::RenderPipelineDescriptor<'_>) -> DispatchRenderPipeline;
        fn create_mesh_pipeline(&self, _: &wgpu::MeshPipelineDescriptor<'_>) -> DispatchRenderPipeline;
        fn create_ray_tracing_pipeline(&self, _: &wgpu::RayTracingPipelineDescriptor<'_>) -> DispatchRayTracingPipeline;
        fn create_texture(&self, _: &wgpu::TextureDescriptor<'_>) -> DispatchTexture;
        fn create_external_texture(
            &self, _: &wgpu::ExternalTextureDescriptor<'_>, _: &[&wgpu::TextureView]
        ) -> DispatchExternalTexture;
        fn create_blas(
            &self, _: &wgpu::CreateBlasDescriptor<'_>, _: wgpu::BlasGeometrySizeDescriptors
        ) -> (Option<u64>, DispatchBlas);
        fn create_tlas(&self, _: &wgpu::CreateTlasDescriptor<'_>) -> DispatchTlas;
        fn create_sampler(&self, _: &wgpu::SamplerDescriptor<'_>) -> DispatchSampler;
        fn create_render_bundle_encoder(&self, _: &wgpu::RenderBundleEncoderDescriptor<'_>) -> DispatchRenderBundleEncoder;
        fn set_device_lost_callback(&self, _: BoxDeviceLostCallback);
        fn on_uncaptured_error(&self, _: Arc<dyn wgpu::UncapturedErrorHandler>);
        fn get_internal_counters(&self) -> wgpu::InternalCounters;
        fn generate_allocator_report(&self) -> Option<wgpu::AllocatorReport>;
        fn destroy(&self);
    }
}
