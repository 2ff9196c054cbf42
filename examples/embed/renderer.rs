//! The application of the `embed` example: a small renderer that knows nothing of the library.

use programs::cli::Result;
use stridewise::interop::wgpu::{self, BufferUsages, TextureUsages};

pub const WIDTH: usize = 200;
pub const HEIGHT: usize = 120;
/// The bytes from one row of a buffer to the next. A copy to or from a texture needs the padding.
pub const PITCH: usize = (4 * WIDTH).next_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT as usize);

const IMAGE_BYTES: usize = PITCH * HEIGHT;
const FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::Rgba8Unorm;

const SHADER: &str = "
struct Corner { @builtin(position) position: vec4f, @location(0) @interpolate(flat, either) frame: u32 }

// One triangle covers the target. Its instance is the frame's number.
@vertex fn corner(@builtin(vertex_index) index: u32, @builtin(instance_index) frame: u32) -> Corner {
    return Corner(vec4f(f32(index & 1u) * 4.0 - 1.0, f32(index >> 1u) * 4.0 - 1.0, 0.0, 1.0), frame);
}

@fragment fn scene(corner: Corner) -> @location(0) vec4f {
    let at = vec2u(corner.position.xy);
    let colour = vec3u(at.x * at.y + 5u * corner.frame, at.x + 3u * corner.frame, at.y ^ corner.frame) % 256u;
    return vec4f(vec3f(colour) / 255.0, 1.0);
}

@group(0) @binding(0) var picture: texture_2d<f32>;

@fragment fn show(corner: Corner) -> @location(0) vec4f {
    return vec4f(textureLoad(picture, vec2u(corner.position.xy), 0).rgb, 1.0);
}";

/// What the shader `scene` draws.
pub fn scene_colour(x: usize, y: usize, frame: usize) -> [u8; 3] {
    [x * y + 5 * frame, x + 3 * frame, y ^ frame].map(|level| level as u8)
}

pub struct Renderer {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    /// Where the scene is copied to, as RGBA.
    pub scene_pixels: wgpu::Buffer,
    /// What is drawn on the screen, as RGBA.
    pub shown_pixels: wgpu::Buffer,
    scene: wgpu::Texture,
    picture: wgpu::Texture,
    /// It stands for a window's surface.
    screen: wgpu::Texture,
    /// The screen after each frame.
    screenshots: wgpu::Buffer,
    draw_scene: wgpu::RenderPipeline,
    draw_picture: wgpu::RenderPipeline,
    picture_binding: wgpu::BindGroup,
}

impl Renderer {
    pub async fn new(frames: usize) -> Result<Self> {
        let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
        let adapter = instance.request_adapter(&Default::default()).await?;
        let (device, queue) = adapter.request_device(&Default::default()).await?;
        let buffer = |images: usize, usage| {
            let size = (images * IMAGE_BYTES) as u64;
            device.create_buffer(&wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false })
        };
        let source = wgpu::ShaderSource::Wgsl(SHADER.into());
        let module = device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source });
        let draw_picture = pipeline(&device, &module, "show");
        let picture = texture(&device, TextureUsages::TEXTURE_BINDING | TextureUsages::COPY_DST);
        let view = picture.create_view(&Default::default());
        let picture_binding = device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &draw_picture.get_bind_group_layout(0),
            entries: &[wgpu::BindGroupEntry { binding: 0, resource: wgpu::BindingResource::TextureView(&view) }],
        });
        Ok(Self {
            scene_pixels: buffer(1, BufferUsages::STORAGE | BufferUsages::COPY_DST),
            shown_pixels: buffer(1, BufferUsages::STORAGE | BufferUsages::COPY_SRC),
            screenshots: buffer(frames, BufferUsages::MAP_READ | BufferUsages::COPY_DST),
            scene: texture(&device, TextureUsages::RENDER_ATTACHMENT | TextureUsages::COPY_SRC),
            screen: texture(&device, TextureUsages::RENDER_ATTACHMENT | TextureUsages::COPY_SRC),
            draw_scene: pipeline(&device, &module, "scene"),
            picture,
            draw_picture,
            picture_binding,
            device,
            queue,
        })
    }

    pub fn draw_scene_to_buffer(&self, encoder: &mut wgpu::CommandEncoder, frame: usize) {
        begin_pass(encoder, &self.scene, &self.draw_scene).draw(0..3, frame as u32..frame as u32 + 1);
        encoder.copy_texture_to_buffer(self.scene.as_image_copy(), image_in(&self.scene_pixels, 0), self.scene.size());
    }

    pub fn draw_buffer_to_screen(&self, encoder: &mut wgpu::CommandEncoder, frame: usize) {
        let size = self.screen.size();
        encoder.copy_buffer_to_texture(image_in(&self.shown_pixels, 0), self.picture.as_image_copy(), size);
        let mut pass = begin_pass(encoder, &self.screen, &self.draw_picture);
        pass.set_bind_group(0, &self.picture_binding, &[]);
        pass.draw(0..3, 0..1);
        drop(pass);
        encoder.copy_texture_to_buffer(self.screen.as_image_copy(), image_in(&self.screenshots, frame), size);
    }

    /// Waits, and gives each frame's colours, row by row.
    pub fn screenshots(&self) -> Result<Vec<Vec<[u8; 3]>>> {
        self.screenshots.map_async(wgpu::MapMode::Read, .., drop);
        self.device.poll(wgpu::PollType::wait_indefinitely())?;
        let colours = |image: &[u8]| {
            let pixels = image.chunks(PITCH).flat_map(|row| row.chunks(4).take(WIDTH));
            pixels.map(|rgba| [rgba[0], rgba[1], rgba[2]]).collect()
        };
        Ok(self.screenshots.get_mapped_range(..)?.chunks(IMAGE_BYTES).map(colours).collect())
    }
}

fn image_in(buffer: &wgpu::Buffer, index: usize) -> wgpu::TexelCopyBufferInfo<'_> {
    let (offset, bytes_per_row) = ((index * IMAGE_BYTES) as u64, Some(PITCH as u32));
    wgpu::TexelCopyBufferInfo {
        buffer,
        layout: wgpu::TexelCopyBufferLayout { offset, bytes_per_row, rows_per_image: None },
    }
}

fn texture(device: &wgpu::Device, usage: TextureUsages) -> wgpu::Texture {
    device.create_texture(&wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d { width: WIDTH as u32, height: HEIGHT as u32, depth_or_array_layers: 1 },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format: FORMAT,
        usage,
        view_formats: &[],
        // `scripts/wgpu30` sets this, as wgpu 30 lacks the field.
        #[cfg(not(wgpu30))]
        texture_binding_view_dimension: None,
    })
}

fn pipeline(device: &wgpu::Device, module: &wgpu::ShaderModule, fragment: &str) -> wgpu::RenderPipeline {
    device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
        label: None,
        layout: None,
        vertex: wgpu::VertexState { module, entry_point: None, compilation_options: Default::default(), buffers: &[] },
        fragment: Some(wgpu::FragmentState {
            module,
            entry_point: Some(fragment),
            compilation_options: Default::default(),
            targets: &[Some(FORMAT.into())],
        }),
        primitive: Default::default(),
        depth_stencil: None,
        multisample: Default::default(),
        multiview_mask: None,
        cache: None,
    })
}

fn begin_pass<'a>(
    encoder: &'a mut wgpu::CommandEncoder,
    target: &wgpu::Texture,
    pipeline: &wgpu::RenderPipeline,
) -> wgpu::RenderPass<'a> {
    let view = &target.create_view(&Default::default());
    let attachment =
        wgpu::RenderPassColorAttachment { view, depth_slice: None, resolve_target: None, ops: Default::default() };
    let descriptor = wgpu::RenderPassDescriptor { color_attachments: &[Some(attachment)], ..Default::default() };
    let mut pass = encoder.begin_render_pass(&descriptor);
    pass.set_pipeline(pipeline);
    pass
}
