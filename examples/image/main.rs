//! A small vision pipeline: `cargo run --release --example image -- IN OUT`.

#[cfg(test)]
mod tests;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use image::RgbaImage;
use programs::cli::{self, Result};
use programs::{output, picture, picture_file};
use stridewise::Gpu;

/// Normalises a picture by channel, masks its warm colours, and blends the rest toward grey.
#[derive(Parser)]
struct Options {
    /// A PNG or JPEG [default: a picture of its own].
    #[arg(requires = "output")]
    input: Option<PathBuf>,
    /// The picture to write: a JPEG if its name says so, or else a PNG [default: image.png].
    output: Option<PathBuf>,
}

fn main() -> ExitCode {
    cli::finish(run(Options::parse()))
}

fn run(options: Options) -> Result<()> {
    let output = options.output.unwrap_or("image.png".into());
    picture_file::format_for(&output)?;
    let mut pixels = match &options.input {
        Some(path) => picture_file::read(path)?,
        None => RgbaImage::from_raw(640, 400, picture::sample(640, 400)).ok_or("the sample has another size")?,
    };
    let (width, height) = pixels.dimensions();
    let gpu = Gpu::new()?;
    let rgba = gpu.tensor(&pixels, [height as usize, width as usize, 4])?;
    picture::keep_warm_colours(&rgba)?;
    rgba.copy_to_slice(&mut pixels)?;

    picture_file::write(&output, pixels)?;
    let (name, dispatches, adapter) = (output.display(), gpu.counters().dispatches, gpu.adapter());
    output::report(
        &[&output],
        format_args!("wrote {name}: {width} x {height}, in {dispatches} dispatches on {adapter}"),
    );
    Ok(())
}
