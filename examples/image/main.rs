//! A small vision pipeline: `cargo run --release --example image -- [--size WIDTHxHEIGHT] IN OUT`.

#[cfg(test)]
mod tests;

use std::num::NonZeroU32;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use image::RgbaImage;
use programs::cli::{self, Result};
use programs::{output, picture, picture_file};
use stridewise::{DType, Filter, Gpu, Tensor};

/// Normalises a picture by channel, masks its warm colours, and blends the rest toward grey.
#[derive(Parser)]
struct Options {
    /// A PNG or JPEG [default: a picture of its own].
    #[arg(requires = "output")]
    input: Option<PathBuf>,
    /// The picture to write: a JPEG if its name says so, or else a PNG [default: image.png].
    output: Option<PathBuf>,
    /// Resizes the picture first: to a width and height such as 640x480, or so that its longer side has this length.
    #[arg(long, value_parser = parse_size)]
    size: Option<Size>,
}

/// The limit of `--size`. Resizing to so many takes about a gigabyte.
const MOST_PIXELS: u64 = 1 << 26;

#[derive(Clone, Copy)]
enum Size {
    Exactly([NonZeroU32; 2]),
    LongerSide(NonZeroU32),
}

fn parse_size(text: &str) -> Result<Size> {
    let side = |text: &str| text.trim().parse().map_err(|_| "give a size in pixels, such as 640x480 or 640");
    Ok(match text.split_once(['x', 'X', '×']) {
        Some((width, height)) => Size::Exactly([side(width)?, side(height)?]),
        None => Size::LongerSide(side(text)?),
    })
}

impl Size {
    /// The new width and height.
    fn of(self, old: [u32; 2]) -> Result<[u32; 2]> {
        let scaled = |side: u32, longer: u32| f64::from(side) * f64::from(longer) / f64::from(old[0].max(old[1]));
        let [width, height] = match self {
            Self::Exactly(sides) => sides.map(NonZeroU32::get),
            Self::LongerSide(longer) => old.map(|side| (scaled(side, longer.get()).round() as u32).max(1)),
        };
        if u64::from(width) * u64::from(height) > MOST_PIXELS {
            return Err(format!("{width} x {height} is more than the limit of {MOST_PIXELS} pixels").into());
        }
        Ok([width, height])
    }
}

/// Resizes `u8 [H, W, 4]` pixels. A colour counts by its opacity, or a hidden one would show at the edges.
fn resized(rgba: &Tensor, size: [usize; 2]) -> stridewise::Result<Tensor> {
    let opacity = rgba.slice(2, 3..)?;
    let colours = (rgba.slice(2, ..3)?.cast(DType::U16) * &opacity).resize([0, 1], size, Filter::Antialiased);
    let opacity = opacity.resize([0, 1], size, Filter::Antialiased);
    // Where nothing is opaque the quotient is NaN, which a cast makes 0.
    Tensor::concat(2, [colours / &opacity, opacity].map(|part| part.round().cast(DType::U8)))
}

fn main() -> ExitCode {
    cli::finish(run(Options::parse()))
}

fn run(options: Options) -> Result<()> {
    let output = options.output.unwrap_or("image.png".into());
    picture_file::format_for(&output)?;
    let pixels = match &options.input {
        Some(path) => picture_file::read(path)?,
        None => RgbaImage::from_raw(640, 400, picture::sample(640, 400)).ok_or("the sample has another size")?,
    };
    let old: [u32; 2] = pixels.dimensions().into();
    let [width, height] = options.size.map_or(Ok(old), |size| size.of(old))?;
    let gpu = Gpu::new()?;
    let mut rgba = gpu.tensor(&pixels, [old[1] as usize, old[0] as usize, 4])?;
    if [width, height] != old {
        rgba = resized(&rgba, [height as usize, width as usize])?;
    }
    picture::keep_warm_colours(&rgba)?;
    let pixels = RgbaImage::from_raw(width, height, rgba.to_vec()?).ok_or("the result has another size")?;

    picture_file::write(&output, pixels)?;
    let (name, dispatches, adapter) = (output.display(), gpu.counters().dispatches, gpu.adapter());
    output::report(
        &[&output],
        format_args!("wrote {name}: {width} x {height}, in {dispatches} dispatches on {adapter}"),
    );
    Ok(())
}
