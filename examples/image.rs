//! A small vision pipeline: `cargo run --release --example image -- IN OUT`.

#[path = "support/cli.rs"]
mod cli;
#[path = "support/picture.rs"]
mod picture;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Parser;
use cli::Result;
use image::{DynamicImage, ImageDecoder, ImageReader, RgbaImage};
use stridewise::Gpu;

/// Normalises a picture by channel, masks its warm colours, and blends the rest toward grey.
#[derive(Parser)]
struct Options {
    /// A PNG or JPEG [default: a picture of its own].
    #[arg(requires = "output")]
    input: Option<PathBuf>,
    /// The PNG to write [default: image.png].
    output: Option<PathBuf>,
}

fn main() -> ExitCode {
    cli::finish(run(Options::parse()))
}

fn run(options: Options) -> Result<()> {
    let mut pixels = match &options.input {
        Some(path) => cli::about(path, || read(path))?,
        None => RgbaImage::from_raw(640, 400, picture::sample(640, 400)).ok_or("the sample has another size")?,
    };
    let (width, height) = pixels.dimensions();
    let gpu = Gpu::new()?;
    let rgba = gpu.tensor(&pixels, [height as usize, width as usize, 4])?;
    picture::keep_warm_colours(&rgba)?;
    rgba.copy_to_slice(&mut pixels)?;

    let output = options.output.unwrap_or("image.png".into());
    cli::write_png(&output, pixels)?;
    let dispatches = gpu.counters().dispatches;
    println!("wrote {}: {width} x {height}, in {dispatches} dispatches on {}", output.display(), gpu.adapter());
    Ok(())
}

/// Goes by the contents, not the name, and turns a camera's picture upright.
fn read(path: &Path) -> Result<RgbaImage> {
    let mut decoder = ImageReader::open(path)?.with_guessed_format()?.into_decoder()?;
    let orientation = decoder.orientation()?;
    image::Limits::default().reserve(decoder.total_bytes())?;
    let mut picture = DynamicImage::from_decoder(decoder)?;
    picture.apply_orientation(orientation);
    Ok(picture.into_rgba8())
}
