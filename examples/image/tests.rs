use std::fs;

use image::{DynamicImage, ImageFormat};

use super::*;

fn sample() -> RgbaImage {
    RgbaImage::from_raw(96, 64, picture::sample(96, 64)).unwrap()
}

#[test]
fn the_name_chooses_the_format() {
    let folder = tempfile::tempdir().unwrap();
    let (png, jpeg) = (Some(ImageFormat::Png), Some(ImageFormat::Jpeg));
    for (name, format) in
        [("a.png", png), ("a", png), ("a.jpg", jpeg), ("a.JPEG", jpeg), ("a.jpe", jpeg), ("a.gif", None)]
    {
        let path = folder.path().join(name);
        assert_eq!(
            run(Options { input: None, output: Some(path.clone()), size: None }).is_ok(),
            format.is_some(),
            "{name}"
        );
        assert_eq!(fs::read(path).ok().map(|bytes| image::guess_format(&bytes).unwrap()), format, "{name}");
    }
    let error = picture_file::write(&folder.path().join("clear.jpg"), RgbaImage::new(4, 4)).unwrap_err();
    assert!(error.to_string().contains("transparency"), "{error}");
}

#[test]
fn jpegs_as_cameras_write_them_have_the_pixels_that_image_gives() {
    let folder = tempfile::tempdir().unwrap();
    let (path, picture) = (folder.path().join("a.jpg"), DynamicImage::from(sample()));
    for picture in [picture.to_rgb8().into(), DynamicImage::from(picture.to_luma8())] {
        picture.save(&path).unwrap();
        let (clean, want) = (fs::read(&path).unwrap(), image::open(&path).unwrap().into_rgba8());
        // Stray bytes after the first header, and before the end marker.
        for at in [4 + usize::from(clean[5]), clean.len() - 2] {
            for stray in [&[][..], &[0; 9], b"padding"] {
                fs::write(&path, [&clean[..at], stray, &clean[at..]].concat()).unwrap();
                assert!(picture_file::read(&path).unwrap() == want, "{stray:?} at {at}");
            }
        }
    }
}

#[test]
fn a_picture_that_is_cut_short_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    for name in ["a.jpg", "a.png"] {
        let path = folder.path().join(name);
        picture_file::write(&path, sample()).unwrap();
        let (whole, pixels) = (fs::read(&path).unwrap(), picture_file::read(&path).unwrap());
        for len in 0..whole.len() {
            fs::write(&path, &whole[..len]).unwrap();
            // The last few bytes hold no pixels.
            assert!(picture_file::read(&path).ok().is_none_or(|read| read == pixels), "{len} bytes of {name}");
        }
        fs::write(&path, [&whole[..], b"what a phone appends"].concat()).unwrap();
        assert!(picture_file::read(&path).unwrap() == pixels);
    }
}

#[test]
fn a_size_is_exact_or_keeps_the_shape() {
    let folder = tempfile::tempdir().unwrap();
    let output = folder.path().join("a.png");
    let written = |text| {
        run(Options { input: None, output: Some(output.clone()), size: Some(parse_size(text)?) })?;
        Result::<_>::Ok(image::image_dimensions(&output)?)
    };
    for (text, want) in [("30x700", (30, 700)), ("100", (100, 63)), ("1", (1, 1))] {
        assert_eq!(written(text).unwrap(), want);
    }
    for text in ["0", "4x0", "x", "-3", "1x2x3", "1.5", "9000x9000", "4294967295"] {
        assert!(written(text).is_err(), "{text}");
    }
}

#[test]
fn a_hidden_colour_stays_hidden_when_resized() {
    let rgba = Gpu::new().unwrap().tensor(&[200u8, 0, 0, 255, 0, 255, 0, 0], [1, 2, 4]).unwrap();
    assert_eq!(resized(&rgba, [1, 1]).unwrap().to_vec::<u8>().unwrap(), [200, 0, 0, 128]);
}
