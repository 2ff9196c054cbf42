//! Proof that kernels ran: each pass advances a counter on the device, and each read brings the counter along.

use super::AdapterInfo;
use super::pipelines::create_pipeline;

pub(super) struct Progress {
    pub counter: wgpu::Buffer,
    pipeline: wgpu::ComputePipeline,
    bind_group: wgpu::BindGroup,
}

impl Progress {
    /// Vulkan and DX12 report aborted work as a lost device, and are spared the cost. Their software adapters are
    /// not, so that tests take the path that Metal does.
    pub fn if_needed(device: &wgpu::Device, adapter: &AdapterInfo) -> Option<Self> {
        (adapter.is_software || !["vulkan", "dx12"].contains(&adapter.backend)).then(|| Self::new(device))
    }

    pub fn new(device: &wgpu::Device) -> Self {
        let label = "stridewise progress";
        let usage = wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::COPY_SRC;
        let counter = device.create_buffer(&wgpu::BufferDescriptor {
            label: Some(label),
            size: 4,
            usage,
            mapped_at_creation: false,
        });
        let (_, pipeline) = create_pipeline(device, label, include_str!("../../wgsl/progress.wgsl"), None);
        let bind_group = device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: Some(label),
            layout: &pipeline.get_bind_group_layout(0),
            entries: &[wgpu::BindGroupEntry { binding: 0, resource: counter.as_entire_binding() }],
        });
        Self { counter, pipeline, bind_group }
    }

    /// Goes last in the pass that it vouches for.
    pub fn advance(&self, pass: &mut wgpu::ComputePass<'_>) {
        pass.set_pipeline(&self.pipeline);
        pass.set_bind_group(0, &self.bind_group, &[]);
        pass.dispatch_workgroups(1, 1, 1);
    }
}
