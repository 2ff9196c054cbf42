//! Recording commands, cut into command buffers where wgpu's Metal backend cuts them.

use std::sync::{Arc, Mutex};

use wgpu::custom::*;
use wgpu::wgt::{BufferTransition, TextureTransition};
use wgpu::{Extent3d, TexelCopyBufferInfo, TexelCopyTextureInfo};

use crate::device::{BindGroup, Bindings, Pipeline};
use crate::memory::Span;
use crate::queue::{Command, CommandBuffer, Groups};
use crate::timestamps::QuerySet;
use crate::unsupported;

/// It is its own finished form too.
#[derive(Clone, Debug, Default)]
pub struct Encoder(Arc<Mutex<Vec<CommandBuffer>>>);

impl Encoder {
    pub fn take(&self) -> Vec<CommandBuffer> {
        std::mem::take(&mut self.0.lock().unwrap())
    }

    fn start_command_buffer(&self) {
        self.0.lock().unwrap().push(Vec::new());
    }

    fn push(&self, command: Command) {
        let mut command_buffers = self.0.lock().unwrap();
        match command_buffers.last_mut() {
            Some(commands) => commands.push(command),
            None => command_buffers.push(vec![command]),
        }
    }
}

impl CommandBufferInterface for Encoder {}

impl CommandEncoderInterface for Encoder {
    fn copy_buffer_to_buffer(&self, from: &DispatchBuffer, start: u64, to: &DispatchBuffer, at: u64, len: Option<u64>) {
        let source = Span::of(from, start, len);
        self.push(Command::Copy { target: Span::of(to, at, Some(source.len() as u64)), source });
    }

    fn clear_buffer(&self, buffer: &DispatchBuffer, start: u64, len: Option<u64>) {
        let target = Span::of(buffer, start, len);
        self.push(Command::Write { bytes: vec![0; target.len()], target });
    }

    fn resolve_query_set(&self, set: &DispatchQuerySet, first: u32, count: u32, to: &DispatchBuffer, at: u64) {
        let set = set.as_custom::<QuerySet>().expect("a query set of another device").clone();
        let target = Span::of(to, at, Some(u64::from(count * wgpu::QUERY_SIZE)));
        self.push(Command::Resolve { set, range: first..first + count, target });
    }

    fn begin_compute_pass(&self, descriptor: &wgpu::ComputePassDescriptor<'_>) -> DispatchComputePass {
        let [first, last] = descriptor.timestamp_writes.as_ref().map_or([None, None], |writes| {
            let set = writes.query_set.as_custom::<QuerySet>().expect("a query set of another device");
            [writes.beginning_of_pass_write_index, writes.end_of_pass_write_index]
                .map(|index| Some(Command::Timestamp { set: set.clone(), index: index? }))
        });
        self.start_command_buffer();
        first.into_iter().for_each(|timestamp| self.push(timestamp));
        DispatchComputePass::custom(Pass { encoder: self.clone(), pipeline: None, bindings: Bindings::new(), last })
    }

    fn finish(&mut self) -> DispatchCommandBuffer {
        DispatchCommandBuffer::custom(self.clone())
    }

    unsupported! {
        fn copy_buffer_to_texture(&self, _: TexelCopyBufferInfo<'_>, _: TexelCopyTextureInfo<'_>, _: Extent3d);
        fn copy_texture_to_buffer(&self, _: TexelCopyTextureInfo<'_>, _: TexelCopyBufferInfo<'_>, _: Extent3d);
        fn copy_texture_to_texture(&self, _: TexelCopyTextureInfo<'_>, _: TexelCopyTextureInfo<'_>, _: Extent3d);
        fn begin_render_pass(&self, _: &wgpu::RenderPassDescriptor<'_>) -> DispatchRenderPass;
        fn begin_ray_tracing_pass(&self, _: &wgpu::RayTracingPassDescriptor<'_>) -> DispatchRayTracingPass;
        fn clear_texture(&self, _: &DispatchTexture, _: &wgpu::ImageSubresourceRange);
        fn insert_debug_marker(&self, _: &str);
        fn push_debug_group(&self, _: &str);
        fn pop_debug_group(&self);
        fn write_timestamp(&self, _: &DispatchQuerySet, _: u32);
        fn mark_acceleration_structures_built<'a>(
            &self, _: &mut dyn Iterator<Item = &'a wgpu::Blas>, _: &mut dyn Iterator<Item = &'a wgpu::Tlas>
        );
        fn build_acceleration_structures<'a>(
            &self,
            _: &mut dyn Iterator<Item = &'a wgpu::BlasBuildEntry<'a>>,
            _: &mut dyn Iterator<Item = &'a wgpu::Tlas>
        );
        fn transition_resources<'a>(
            &mut self,
            _: &mut dyn Iterator<Item = BufferTransition<&'a DispatchBuffer>>,
            _: &mut dyn Iterator<Item = TextureTransition<&'a DispatchTexture>>
        );
    }
}

#[derive(Debug)]
struct Pass {
    encoder: Encoder,
    pipeline: Option<Pipeline>,
    bindings: Bindings,
    /// The timestamp that ends it.
    last: Option<Command>,
}

impl Pass {
    fn dispatch(&self, groups: Groups) {
        let pipeline = self.pipeline.clone().expect("a dispatch with no pipeline");
        self.encoder.push(Command::Dispatch { pipeline, bindings: self.bindings.clone(), groups });
    }
}

impl Drop for Pass {
    fn drop(&mut self) {
        self.last.take().into_iter().for_each(|timestamp| self.encoder.push(timestamp));
        self.encoder.start_command_buffer();
    }
}

impl ComputePassInterface for Pass {
    fn set_pipeline(&mut self, pipeline: &DispatchComputePipeline) {
        self.pipeline = pipeline.as_custom().cloned();
    }

    fn set_bind_group(&mut self, index: u32, group: Option<&DispatchBindGroup>, dynamic_offsets: &[u32]) {
        let group = group.and_then(|group| group.as_custom::<BindGroup>()).expect("no bind group of this device");
        group.bind(index, dynamic_offsets, &mut self.bindings);
    }

    fn dispatch_workgroups(&mut self, x: u32, y: u32, z: u32) {
        self.dispatch(Groups::Direct([x, y, z]));
    }

    fn dispatch_workgroups_indirect(&mut self, grids: &DispatchBuffer, offset: u64) {
        self.dispatch(Groups::Indirect(Span::of(grids, offset, Some(size_of::<[u32; 3]>() as u64))));
    }

    unsupported! {
        fn set_immediates(&mut self, _: u32, _: &[u8]);
        fn insert_debug_marker(&mut self, _: &str);
        fn push_debug_group(&mut self, _: &str);
        fn pop_debug_group(&mut self);
        fn write_timestamp(&mut self, _: &DispatchQuerySet, _: u32);
        fn begin_pipeline_statistics_query(&mut self, _: &DispatchQuerySet, _: u32);
        fn end_pipeline_statistics_query(&mut self);
        fn transition_resources<'a>(
            &mut self,
            _: &mut dyn Iterator<Item = BufferTransition<&'a DispatchBuffer>>,
            _: &mut dyn Iterator<Item = TextureTransition<&'a DispatchTextureView>>
        );
    }
}
