//! A picture of one image's boxes.

use image::{Rgb, RgbImage};

const LONGER_SIDE: f64 = 900.0;
const MARGIN: u32 = 12;
const KEPT: Rgb<u8> = Rgb([0, 130, 90]);
const DROPPED: Rgb<u8> = Rgb([230, 90, 60]);

/// Kept boxes thick and green, over dropped ones thin and red. Each is x, y, width and height.
pub fn draw(boxes: &[([f64; 4], bool)]) -> RgbImage {
    let edges = |bbox: [f64; 4], axis: usize| {
        let (start, end) = (bbox[axis], bbox[axis] + bbox[axis + 2]);
        [start.min(end), start.max(end)]
    };
    let all = |axis| boxes.iter().flat_map(move |&(bbox, _)| edges(bbox, axis));
    let low = [0, 1].map(|axis| all(axis).fold(0.0, f64::min));
    let size = [0, 1].map(|axis| all(axis).fold(1.0, f64::max) - low[axis]);
    let scale = LONGER_SIDE / size[0].max(size[1]);
    let [width, height] = size.map(|size| (size * scale) as u32 + 2 * MARGIN);

    let mut picture = RgbImage::from_pixel(width, height, Rgb([255; 3]));
    for (kept, colour, thickness) in [(false, DROPPED, 1), (true, KEPT, 3)] {
        for &(bbox, _) in boxes.iter().filter(|(_, is_kept)| *is_kept == kept) {
            let [[left, right], [top, bottom]] =
                [0, 1].map(|axis| edges(bbox, axis).map(|edge| ((edge - low[axis]) * scale) as u32 + MARGIN));
            for out in 0..thickness {
                let across = (left - out..=right + out).flat_map(|x| [(x, top - out), (x, bottom + out)]);
                let down = (top - out..=bottom + out).flat_map(|y| [(left - out, y), (right + out, y)]);
                across.chain(down).for_each(|(x, y)| picture.put_pixel(x, y, colour));
            }
        }
    }
    picture
}
