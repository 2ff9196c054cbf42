//! Inside an application that has its own device, buffers and shaders: `cargo run --release --example embed`.
//!
//! In each frame the application draws into its buffer, the library computes on that, and the application's next
//! shader reads the result. Nothing is copied, and nothing waits until the last frame is queued.

#[path = "support/cli.rs"]
mod cli;

use std::process::ExitCode;

use anstream::println;
use cli::Result;
use stridewise::interop::{self, wgpu};
use stridewise::{DType, Gpu};

const WIDTH: usize = 200;
const HEIGHT: usize = 120;
/// Rows are padded, as copies from textures need.
const PITCH: usize = 256;
const FRAMES: usize = 120;
const WARM_UP: usize = 3;

const SHADER: &str = "
@group(0) @binding(0) var<uniform> frame: u32;
@group(0) @binding(1) var<storage, read_write> pixels: array<u32>;
@group(0) @binding(2) var<storage, read_write> totals: array<atomic<u32>>;

@compute @workgroup_size(8, 8) fn draw(@builtin(global_invocation_id) id: vec3u) {
    pixels[id.y * PITCH + id.x] = (id.x * id.y + 5u * frame) % 256u;
}

@compute @workgroup_size(8, 8) fn add_up(@builtin(global_invocation_id) id: vec3u) {
    atomicAdd(&totals[frame], pixels[(HEIGHT + id.y) * PITCH + id.x]);
}";

/// The part that knows nothing of the library.
struct Application {
    device: wgpu::Device,
    queue: wgpu::Queue,
    module: wgpu::ShaderModule,
    frame: wgpu::Buffer,
    /// Two images: the one that it draws, then the one that it reads.
    arena: wgpu::Buffer,
    totals: wgpu::Buffer,
}

impl Application {
    async fn new() -> Result<Self> {
        let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
        let adapter = instance.request_adapter(&Default::default()).await?;
        let (device, queue) = adapter.request_device(&Default::default()).await?;
        let source = format!("const PITCH = {PITCH}u; const HEIGHT = {HEIGHT}u; {SHADER}");
        let source = wgpu::ShaderSource::Wgsl(source.into());
        let buffer = |words: usize, usage| {
            let size = 4 * words as u64;
            device.create_buffer(&wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false })
        };
        Ok(Self {
            module: device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source }),
            frame: buffer(4, wgpu::BufferUsages::UNIFORM | wgpu::BufferUsages::COPY_DST),
            arena: buffer(2 * HEIGHT * PITCH, wgpu::BufferUsages::STORAGE),
            totals: buffer(FRAMES, wgpu::BufferUsages::STORAGE),
            device,
            queue,
        })
    }

    /// Gives a function that submits one pass of a shader over the image.
    fn shader(&self, entry_point: &str, buffers: &[&wgpu::Buffer]) -> impl Fn() {
        let pipeline = self.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: None,
            module: &self.module,
            entry_point: Some(entry_point),
            compilation_options: Default::default(),
            cache: None,
        });
        let entries: Vec<_> = (buffers.iter().zip(0..))
            .map(|(buffer, binding)| wgpu::BindGroupEntry { binding, resource: buffer.as_entire_binding() })
            .collect();
        let layout = &pipeline.get_bind_group_layout(0);
        let group =
            self.device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries: &entries });
        move || {
            let mut encoder = self.device.create_command_encoder(&Default::default());
            let mut pass = encoder.begin_compute_pass(&Default::default());
            pass.set_pipeline(&pipeline);
            pass.set_bind_group(0, &group, &[]);
            pass.dispatch_workgroups(WIDTH as u32 / 8, HEIGHT as u32 / 8, 1);
            drop(pass);
            self.queue.submit([encoder.finish()]);
        }
    }
}

fn main() -> ExitCode {
    cli::finish(run())
}

fn run() -> Result<()> {
    let app = pollster::block_on(Application::new())?;
    let (for_drawing, for_adding) = ([&app.frame, &app.arena], [&app.frame, &app.arena, &app.totals]);
    let (draw, add_up) = (app.shader("draw", &for_drawing), app.shader("add_up", &for_adding));

    let gpu = interop::adopt(Gpu::builder(), &app.device, &app.queue)?;
    let image = |offset| interop::wrap(&gpu, &app.arena, DType::U32, [HEIGHT, WIDTH], [PITCH as isize, 1], offset);
    let (drawn, motion) = (image(0)?, image(HEIGHT * PITCH)?);
    let mut background = gpu.zeros([HEIGHT, WIDTH], DType::F32)?;
    let mut buffers_after_warm_up = 0;
    for frame in 0..FRAMES {
        app.queue.write_buffer(&app.frame, 0, &(frame as u32).to_le_bytes());
        draw();
        background = (&background * 0.75 + &drawn * 0.25).eval()?;
        (&drawn - &background).abs().cast(DType::U32).eval_into(&motion)?;
        add_up();
        if frame + 1 == WARM_UP {
            buffers_after_warm_up = gpu.counters().buffers_created;
        }
    }
    let created_later = gpu.counters().buffers_created - buffers_after_warm_up;

    if interop::wrap(&gpu, &app.totals, DType::U32, [FRAMES], [1], 0)?.to_vec::<u32>()? != totals_on_cpu() {
        return Err("the totals differ from the CPU's".into());
    }
    println!("{FRAMES} frames on {} have the CPU's totals", gpu.adapter());
    println!("storage buffers created: {buffers_after_warm_up} in the first {WARM_UP} frames, {created_later} after");
    if created_later == 0 { Ok(()) } else { Err("buffers were still being created".into()) }
}

fn totals_on_cpu() -> Vec<u32> {
    let mut totals = vec![0; FRAMES];
    for pixel in 0..WIDTH * HEIGHT {
        let mut background = 0.0;
        for (frame, total) in totals.iter_mut().enumerate() {
            let drawn = ((pixel % WIDTH * (pixel / WIDTH) + 5 * frame) % 256) as f32;
            background = background * 0.75 + drawn * 0.25;
            *total += (drawn - background).abs() as u32;
        }
    }
    totals
}
