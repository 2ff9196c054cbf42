//! Inside a renderer that has its own device, textures and passes: `cargo run --release --example embed`.
//!
//! Each frame is one encoder and one submission. The application draws a scene to a texture and copies that to a buffer.
//! A recording finds what has moved and brightens it. The application then draws the result. Nothing waits until the last
//! frame is submitted; then the picture of every frame is checked against the CPU's.

mod renderer;

use std::process::ExitCode;

use anstream::println;
use programs::cli::{self, Result};
use renderer::{HEIGHT, PITCH, Renderer, WIDTH, scene_colour};
use stridewise::interop::{self, wgpu};
use stridewise::{Axes, DType, Gpu};

const FRAMES: usize = 120;

fn main() -> ExitCode {
    cli::finish(run())
}

fn run() -> Result<()> {
    let app = pollster::block_on(Renderer::new(FRAMES))?;
    let gpu = interop::adopt(Gpu::builder(), &app.device, &app.queue)?;
    // The colours of RGBA pixels in padded rows.
    let rgb = |buffer| interop::wrap(&gpu, buffer, DType::U8, [HEIGHT, WIDTH, 3], [PITCH as isize, 4, 1], 0);
    let (scene, shown) = (rgb(&app.scene_pixels)?, rgb(&app.shown_pixels)?);
    let background = gpu.zeros([HEIGHT, WIDTH, 3], DType::F32)?;

    let show_motion = gpu.record(|| {
        // State passes from frame to frame through a tensor that is written in place.
        background.assign(&background * 0.75 + &scene * 0.25)?;
        let motion = (&scene - &background).abs().eval()?;
        let strongest = motion.max(Axes::kept([0, 1])).maximum(1.0);
        shown.assign((&motion * 255.0 / strongest).cast(DType::U8))
    })?;

    let before = gpu.counters();
    for frame in 0..FRAMES {
        let mut encoder = app.device.create_command_encoder(&wgpu::CommandEncoderDescriptor::default());
        app.draw_scene_to_buffer(&mut encoder, frame);
        // An `eval` here would run before this encoder does, and so on the scene of the frame before.
        interop::encode(&show_motion, &mut encoder)?;
        app.draw_buffer_to_screen(&mut encoder, frame);
        app.queue.submit([encoder.finish()]);
    }
    if gpu.counters() != before {
        return Err("the library submitted or allocated something during the frames".into());
    }

    let mut background = vec![[0.0; 3]; WIDTH * HEIGHT];
    for (frame, picture) in app.screenshots()?.iter().enumerate() {
        if *picture != picture_on_cpu(frame, &mut background) {
            return Err(format!("the picture of frame {frame} differs from the CPU's").into());
        }
    }
    println!("{FRAMES} frames on {} have the CPU's picture", gpu.adapter());
    println!("each was one submission, with {} of the library's dispatches in it", show_motion.dispatches());
    Ok(())
}

fn picture_on_cpu(frame: usize, background: &mut [[f32; 3]]) -> Vec<[u8; 3]> {
    let moved = |(pixel, background): (usize, &mut [f32; 3])| {
        let scene = scene_colour(pixel % WIDTH, pixel / WIDTH, frame).map(f32::from);
        *background = [0, 1, 2].map(|channel| background[channel] * 0.75 + scene[channel] * 0.25);
        [0, 1, 2].map(|channel| (scene[channel] - background[channel]).abs())
    };
    let motion: Vec<_> = background.iter_mut().enumerate().map(moved).collect();
    let strongest = [0, 1, 2].map(|channel| motion.iter().map(|pixel| pixel[channel]).fold(1.0, f32::max));
    motion.iter().map(|pixel| [0, 1, 2].map(|channel| (pixel[channel] * 255.0 / strongest[channel]) as u8)).collect()
}
