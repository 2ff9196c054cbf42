//! The picture effects of the `tour`, `image` and `web` examples.

use stridewise::{DType, Expr, Filter, Result, Tensor};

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

/// Fits `u8 [H, W, 4]` pixels into a square, as for a detector. The rest of it is opaque grey.
pub fn letterbox(rgba: &Tensor, side: usize) -> Expr {
    let old = [rgba.shape()[0], rgba.shape()[1]];
    let new = old.map(|length| (length * side / old[0].max(old[1]).max(1)).max(1));
    let [rows, columns] = new.map(|length| ((side - length) / 2, (side - length).div_ceil(2)));
    let padded = rgba.resize([0, 1], new, Filter::Bilinear).pad([rows, columns, (0, 0)], 114);
    opaque(rgba, padded.round())
}

/// The edges in `u8 [H, W, 4]` pixels, in black on white. The convolution is a kernel of our own.
pub fn edges(rgba: &Tensor) -> Result<Tensor> {
    let (gpu, [height, width]) = (rgba.gpu(), [rgba.shape()[0], rgba.shape()[1]]);
    let brightness = rgba.slice(2, ..3)?.sum(2).cast(DType::I32).eval()?;
    let (sobel, slopes) = (gpu.kernel(include_str!("edges.wgsl"))?, gpu.empty([height, width, 1], DType::I32)?);
    let call = sobel.call().tensor("brightness", &brightness).tensor("slopes", &slopes);
    call.uniform("size", &[width as i32, height as i32]).dispatch([width.div_ceil(16), height.div_ceil(16), 1])?;
    opaque(rgba, 255 - slopes.minimum(255)).eval()
}

fn opaque(rgba: &Tensor, levels: Expr) -> Expr {
    rgba.gpu().iota([4], 0, DType::U8).eq(3).select(255, levels).cast(DType::U8)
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
