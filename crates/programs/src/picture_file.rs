//! Reading and writing PNG and JPEG files.
//!
//! A picture that is cut short is refused, and so is a JPEG whose scans break the standard. A name that ends in `.jpg`
//! or `.jpeg` gets a JPEG, the extension of another image format is refused, and any other name gets a PNG.

use std::io::Cursor;
use std::path::Path;

use image::codecs::jpeg::JpegEncoder;
use image::{DynamicImage, GenericImageView, ImageDecoder, ImageFormat, ImageReader, RgbImage, RgbaImage};
use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::options::DecoderOptions;

use crate::cli::{self, Result};
use crate::output;

const JPEG_QUALITY: u8 = 92;

/// Reads a picture by its contents, not its name, and turns a camera's picture upright.
pub fn read(path: &Path) -> Result<RgbaImage> {
    cli::about(path, || {
        let bytes = std::fs::read(path)?;
        let format = image::guess_format(&bytes).map_err(|_| "it is not a PNG or a JPEG")?;
        let mut decoder = ImageReader::with_format(Cursor::new(&bytes), format).into_decoder()?;
        let orientation = decoder.orientation()?;
        image::Limits::default().reserve(decoder.total_bytes())?;
        let mut picture = match format {
            ImageFormat::Jpeg => decode_jpeg(&bytes, decoder.dimensions())?.into(),
            _ => DynamicImage::from_decoder(decoder)?,
        };
        picture.apply_orientation(orientation);
        Ok(picture.into_rgba8())
    })
}

/// Decodes a JPEG with the decoder of `image`, which itself would fill in what the file lacks, and not say so.
fn decode_jpeg(bytes: &[u8], (width, height): (u32, u32)) -> Result<RgbImage> {
    let options = DecoderOptions::default().set_max_width(usize::MAX).set_max_height(usize::MAX);
    // Some cameras leave stray bytes between the headers, so only the pixels are read strictly.
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(bytes), options.set_strict_mode(false));
    decoder.decode_headers()?;
    decoder.set_options(options.set_strict_mode(true));
    let pixels = decoder.decode().map_err(|error| format!("the JPEG is cut short or damaged: {error}"))?;
    Ok(RgbImage::from_raw(width, height, pixels).ok_or("the JPEG's colours are not supported")?)
}

/// The format that a name asks for. A name that asks for none gets PNG.
pub fn format_for(path: &Path) -> Result<ImageFormat> {
    cli::about(path, || match named_format(path).unwrap_or(ImageFormat::Png) {
        format @ (ImageFormat::Png | ImageFormat::Jpeg) => Ok(format),
        _ => Err("only PNG and JPEG can be written; end the name in .png or .jpg".into()),
    })
}

fn named_format(path: &Path) -> Option<ImageFormat> {
    let is_jpeg = ["jpe", "jif"].iter().any(|rare| path.extension().is_some_and(|own| own.eq_ignore_ascii_case(rare)));
    if is_jpeg { Some(ImageFormat::Jpeg) } else { ImageFormat::from_path(path).ok() }
}

pub fn write(path: &Path, picture: impl Into<DynamicImage>) -> Result<()> {
    let (format, picture, mut bytes) = (format_for(path)?, picture.into(), Cursor::new(Vec::new()));
    cli::about(path, || match format {
        ImageFormat::Jpeg if picture.pixels().any(|(_, _, pixel)| pixel[3] < u8::MAX) => {
            Err("the picture has transparency, which a JPEG cannot hold; end the name in .png".into())
        }
        ImageFormat::Jpeg => Ok(picture.write_with_encoder(JpegEncoder::new_with_quality(&mut bytes, JPEG_QUALITY))?),
        _ => Ok(picture.write_to(&mut bytes, format)?),
    })?;
    if path.extension().is_some() && named_format(path).is_none() {
        cli::warn(format_args!("{}: it is written as a PNG, which its name does not say", path.display()));
    }
    output::write_whole(path, bytes.get_ref())
}
