//! The picture effect of the `image` and `web` examples.

use stridewise::{DType, Expr, Result, Tensor};

/// `ImageNet`'s, as most vision models expect.
const MEAN: [f32; 3] = [0.485, 0.456, 0.406];
const DEVIATION: [f32; 3] = [0.229, 0.224, 0.225];

fn channels(pixels: &Tensor) -> Result<[Tensor; 3]> {
    Ok([pixels.slice(2, 0..1)?, pixels.slice(2, 1..2)?, pixels.slice(2, 2..3)?])
}

/// Which of `u8 [H, W, 4]` pixels are red, orange or yellow, as `bool [H, W, 1]`.
pub fn is_warm(rgba: &Tensor) -> Result<Expr> {
    let gpu = rgba.gpu();
    let normalised = ((rgba.slice(2, ..3)? / 255 - gpu.tensor(&MEAN, [3])?) / gpu.tensor(&DEVIATION, [3])?).eval()?;
    let [red, green, blue] = channels(&normalised)?;
    Ok(((&red - &blue).gt(1.0) | (&red - &green).gt(1.0)) & !red.lt(-0.5))
}

/// Keeps the warm colours of `u8 [H, W, 4]` pixels and fades the rest to grey, in place.
pub fn keep_warm_colours(rgba: &Tensor) -> Result<()> {
    let rgb = rgba.slice(2, ..3)?;
    let [red, green, blue] = channels(&rgb)?;
    let grey = 0.299 * red + 0.587 * green + 0.114 * blue;
    let weight = is_warm(rgba)?.select(1.0, 0.05);
    (&weight * &rgb + (1.0 - &weight) * 0.6 * grey).round().cast(DType::U8).eval_into(&rgb)
}

/// Balls of six colours under a sky, as RGBA.
pub fn sample(width: usize, height: usize) -> Vec<u8> {
    const COLOURS: [[f32; 3]; 6] =
        [[235., 50., 40.], [50., 190., 80.], [250., 150., 20.], [60., 90., 240.], [250., 220., 40.], [40., 200., 210.]];
    let pixel = |x: f32, y: f32| {
        let ball = COLOURS.iter().zip(0u8..).find_map(|(colour, index)| {
            let (centre_x, centre_y) = (0.13 + 0.148 * f32::from(index), 0.22 + 0.2 * f32::from(index % 2));
            let distance = (x - centre_x).hypot(y - centre_y) / 0.1;
            (distance < 1.0).then(|| colour.map(|level| level * (1.0 - 0.35 * distance * distance)))
        });
        let [red, green, blue] = ball.unwrap_or([90.0 + 140.0 * y, 150.0 + 110.0 * y, 240.0]);
        [red as u8, green as u8, blue as u8, 255]
    };
    let scale = width as f32;
    (0..width * height)
        .flat_map(|index| pixel((index % width) as f32 / scale, (index / width) as f32 / scale))
        .collect()
}
