//! The same device through bare wgpu: the copy rate, and the least that a small operation can cost.

use programs::cli::Result;
use stridewise::Gpu;
use stridewise::interop::{self, wgpu};
use wgpu::BufferUsages;

use crate::report::time_batches;

const SHADER: &str = "
@group(0) @binding(0) var<storage, read_write> result: array<vec4f>;
@group(0) @binding(1) var<storage, read> a: array<vec4f>;
@group(0) @binding(2) var<storage, read> b: array<vec4f>;
@compute @workgroup_size(256) fn add(@builtin(global_invocation_id) id: vec3u) { result[id.x] = a[id.x] + b[id.x]; }
@compute @workgroup_size(256) fn copy(@builtin(global_invocation_id) id: vec3u) {
    let index = id.y * 65536u + id.x;
    result[index] = a[index];
}";

/// Dispatches in one pass, as in the library's own batches.
const PASS: usize = 256;

/// How long a submission of copies may run. Metal's watchdog has been seen to end one after a few hundred.
const SUBMISSION_MS: f64 = 25.0;
const MOST_COPIES: usize = 32;
/// The bytes at the end of a copy that are compared.
const TAIL_BYTES: u64 = 256;

fn repeat(encoder: &mut wgpu::CommandEncoder, count: usize, dispatch: impl Fn(&mut wgpu::ComputePass<'_>)) {
    let mut pass = encoder.begin_compute_pass(&Default::default());
    (0..count).for_each(|_| dispatch(&mut pass));
}

pub struct Bare<'a> {
    device: &'a wgpu::Device,
    queue: &'a wgpu::Queue,
}

impl<'a> Bare<'a> {
    pub fn new(gpu: &'a Gpu) -> Self {
        Self { device: interop::device(gpu), queue: interop::queue(gpu) }
    }

    fn buffer(&self, size: u64, usage: BufferUsages) -> wgpu::Buffer {
        self.device.create_buffer(&wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false })
    }

    fn storage(&self, size: u64) -> wgpu::Buffer {
        self.buffer(size, BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST)
    }

    fn pipeline(&self, entry: &str) -> wgpu::ComputePipeline {
        let source = wgpu::ShaderSource::Wgsl(SHADER.into());
        let module = self.device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source });
        self.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: None,
            module: &module,
            entry_point: Some(entry),
            compilation_options: Default::default(),
            cache: None,
        })
    }

    fn bind_group(&self, layout: &wgpu::BindGroupLayout, buffers: &[wgpu::Buffer]) -> wgpu::BindGroup {
        let entries: Vec<_> = (buffers.iter().zip(0..))
            .map(|(buffer, binding)| wgpu::BindGroupEntry { binding, resource: buffer.as_entire_binding() })
            .collect();
        self.device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries: &entries })
    }

    /// Gives a function that records one dispatch, with a bind group of its own.
    fn kernel(
        &self,
        entry: &str,
        buffers: Vec<wgpu::Buffer>,
        rows: u32,
        groups: u32,
    ) -> impl Fn(&mut wgpu::ComputePass<'_>) {
        let pipeline = self.pipeline(entry);
        let layout = pipeline.get_bind_group_layout(0);
        move |pass| {
            pass.set_pipeline(&pipeline);
            pass.set_bind_group(0, &self.bind_group(&layout, &buffers), &[]);
            pass.dispatch_workgroups(groups, rows, 1);
        }
    }

    /// Gives what `record` does. A submission that fails is reported by a panic of wgpu's, or by the next wait.
    pub fn submit<T>(&self, record: impl FnOnce(&mut wgpu::CommandEncoder) -> T) -> Result<T> {
        let mut encoder = self.device.create_command_encoder(&Default::default());
        let outcome = record(&mut encoder);
        self.queue.submit([encoder.finish()]);
        Ok(outcome)
    }

    fn wait(&self) -> Result<()> {
        Ok(self.device.poll(wgpu::PollType::wait_indefinitely()).map(drop)?)
    }

    /// Bytes read plus written in a millisecond, by a buffer copy or a copying kernel, whichever is faster.
    pub fn copy_rate(&self, source: &wgpu::Buffer) -> Result<f64> {
        let (size, target) = (source.size(), self.storage(source.size()));
        let by_copy = self.time_copy(source, &target, |encoder, copies| {
            (0..copies).for_each(|_| encoder.copy_buffer_to_buffer(source, 0, &target, 0, size));
        })?;
        let kernel = self.kernel("copy", vec![target.clone(), source.clone()], (size >> 20) as u32, 256);
        let by_kernel = self.time_copy(source, &target, |encoder, copies| repeat(encoder, copies, &kernel))?;
        Ok(2.0 * size as f64 / by_copy.min(by_kernel))
    }

    /// Milliseconds for one of the copies that `record` makes. Several share a submission, so that the gaps between
    /// submissions do not lower the rate, but not so many that a watchdog might end it.
    fn time_copy(
        &self,
        source: &wgpu::Buffer,
        target: &wgpu::Buffer,
        record: impl Fn(&mut wgpu::CommandEncoder, usize),
    ) -> Result<f64> {
        let submit = |copies| self.submit(|encoder| record(encoder, copies));
        let alone = time_batches(|| submit(1), || self.wait())?;
        let copies = ((SUBMISSION_MS / alone) as usize).clamp(1, MOST_COPIES);
        let each = time_batches(|| submit(copies), || self.wait())? / copies as f64;

        // Metal reports an aborted submission as finished, which would pass for a very fast copy.
        self.submit(|encoder| encoder.clear_buffer(target, 0, None))?;
        submit(copies)?;
        let last_copied = (source.size() >> 20 << 20).saturating_sub(TAIL_BYTES);
        if self.read(target, last_copied)? != self.read(source, last_copied)? {
            return Err("the copies that measure the copy rate did not run to their end".into());
        }
        Ok(each)
    }

    fn read(&self, buffer: &wgpu::Buffer, start: u64) -> Result<Vec<u8>> {
        let staging = self.buffer(TAIL_BYTES, BufferUsages::MAP_READ | BufferUsages::COPY_DST);
        self.submit(|encoder| encoder.copy_buffer_to_buffer(buffer, start, &staging, 0, TAIL_BYTES))?;
        staging.map_async(wgpu::MapMode::Read, .., drop);
        self.wait()?;
        Ok(staging.get_mapped_range(..)?.to_vec())
    }

    /// Milliseconds for `steps` additions of `len` floats, each to the result of the one before. They are one
    /// submission, and their bind groups are kept.
    pub fn chain(&self, steps: usize, len: usize) -> Result<f64> {
        let (add, [even, odd, addend]) = (self.pipeline("add"), [(); 3].map(|()| self.storage(4 * len as u64)));
        let bind_groups = [[odd.clone(), even.clone(), addend.clone()], [even, odd, addend]]
            .map(|buffers| self.bind_group(&add.get_bind_group_layout(0), &buffers));
        let encode = |encoder: &mut wgpu::CommandEncoder| {
            let mut pass = encoder.begin_compute_pass(&Default::default());
            pass.set_pipeline(&add);
            for bind_group in bind_groups.iter().cycle().take(steps) {
                pass.set_bind_group(0, bind_group, &[]);
                pass.dispatch_workgroups(len as u32 / 1024, 1, 1);
            }
        };
        time_batches(|| self.submit(encode), || self.wait())
    }

    /// Milliseconds for one more addition of 1,024 floats, and for one with its read-back.
    pub fn small_operation(&self) -> Result<(f64, f64)> {
        let buffers = [(); 3].map(|()| self.storage(4096));
        let add = self.kernel("add", buffers.to_vec(), 1, 1);
        let one_more =
            time_batches(|| self.submit(|encoder| repeat(encoder, PASS, &add)), || self.wait())? / PASS as f64;

        let staging = self.buffer(4096, BufferUsages::MAP_READ | BufferUsages::COPY_DST);
        let round_trip = || {
            self.submit(|encoder| {
                repeat(encoder, 1, &add);
                encoder.copy_buffer_to_buffer(&buffers[0], 0, &staging, 0, 4096);
            })?;
            staging.map_async(wgpu::MapMode::Read, .., drop);
            self.wait()?;
            std::hint::black_box(staging.get_mapped_range(..)?.to_vec());
            staging.unmap();
            Ok(())
        };
        Ok((one_more, time_batches(round_trip, || Ok(()))?))
    }
}
