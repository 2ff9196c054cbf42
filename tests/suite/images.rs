//! Resizing, sampling and RoIAlign, at sizes and limits that the conformance cases do not have.

use oracles::images::Plane;
use stridewise::boxes::{self, BoxFormat, RoiAlign};
use stridewise::{DType, ErrorKind, Expr, Filter, Gpu, Limits, Outside, Tensor};

use crate::{assert_fails, gpu, limited, values, vector};

fn noise(gpu: &Gpu, shape: &[usize]) -> (Tensor, Vec<u8>) {
    let mut random = fastrand::Rng::with_seed(1);
    let bytes: Vec<_> = (0..shape.iter().product()).map(|_| random.u8(..)).collect();
    (gpu.tensor(&bytes, shape).unwrap(), bytes)
}

fn plane(bytes: &[u8], size: [usize; 2]) -> Plane<impl Fn(usize, usize) -> f64> {
    Plane(size, move |y, x| bytes[y * size[1] + x].into())
}

#[track_caller]
fn assert_near(got: impl Into<Expr>, want: impl Fn(usize) -> f64, allowed: f64) {
    for (place, got) in values::<f64>(got.into().cast(DType::F64)).into_iter().enumerate() {
        assert!((got - want(place)).abs() <= allowed, "element {place} is {got}, not {}", want(place));
    }
}

#[test]
fn nearest_picks_its_source_exactly() {
    let picked =
        |old, new| values::<i64>(gpu().iota([1, old], 1, DType::I64).resize([0, 1], [1, new], Filter::Nearest));
    assert_eq!(picked(20, 6), [1, 5, 8, 11, 15, 18]);
    for (old, new) in [(7680, 4319), (4319, 7680), (1 << 30, 1001)] {
        assert!(picked(old, new).into_iter().eq((0..new).map(|at| ((2 * at + 1) * old / (2 * new)) as i64)));
    }
}

#[test]
fn the_far_end_of_an_8k_frame_is_as_accurate_as_the_near_one() {
    let (frame, bytes) = noise(gpu(), &[7, 7680]);
    for source in [DType::U8, DType::U16, DType::F32].map(|dtype| frame.cast(dtype)) {
        for size in [[3, 1279], [9, 8191]] {
            for filter in [Filter::Bilinear, Filter::Antialiased] {
                let want = |at| {
                    plane(&bytes, [7, 7680]).resized(size, filter != Filter::Bilinear, [at / size[1], at % size[1]])
                };
                assert_near(source.clone().resize([0, 1], size, filter), want, 255.0 / f64::from(1 << 20));
            }
        }
    }
}

#[test]
fn a_flat_picture_stays_flat() {
    for (level, dtype) in [(255.0, DType::U8), (114.0, DType::I16), (0.1f32, DType::F32)] {
        let flat = gpu().full([101, 67], level).unwrap().cast(dtype).eval().unwrap();
        for size in [[33, 29], [150, 151]] {
            assert!(values::<f32>(flat.resize([0, 1], size, Filter::Bilinear)).iter().all(|&it| it == level));
        }
    }
    let white = gpu().full([1080, 192], 255u8).unwrap();
    assert_eq!(values::<f32>(white.resize([0, 1], [223, 23], Filter::Antialiased)), [255.0; 223 * 23]);
}

#[test]
fn a_cropped_frame_becomes_letterboxed_planes_in_one_dispatch() {
    let gpu = limited(Limits::webgpu());
    let [mean, deviation] = [[0.5f32, 0.4, 0.3], [0.25; 3]].map(|each| gpu.tensor(&each, [3, 1, 1]).unwrap());
    for ([height, width], size) in [([1080, 1920], [360, 640]), ([1000, 700], [640, 448]), ([240, 320], [480, 640])] {
        let (frame, bytes) = noise(&gpu, &[height + 2, width + 3, 4]);
        let crop = Expr::from(&frame).slice(0, 1..=height).slice(1, 2..width + 2).slice(2, ..3).permute([2, 0, 1]);
        let [top, left] = size.map(|length| (640 - length) / 2);
        let padded = crop.resize([1, 2], size, Filter::Bilinear).pad([(0, 0), (top, top), (left, left)], 114);
        let before = gpu.counters().dispatches;
        let planes = ((padded / 255 - &mean) / &deviation).cast(DType::F16).eval().unwrap();
        assert_eq!(gpu.counters().dispatches - before, 1);

        let green = Plane([height, width], |y, x| bytes[((y + 1) * (width + 3) + x + 2) * 4 + 1].into());
        let want = |at: usize| {
            let at = [(at / 640).wrapping_sub(top), (at % 640).wrapping_sub(left)];
            (if at[0] < size[0] && at[1] < size[1] { green.resized(size, false, at) } else { 114.0 } / 255.0 - 0.4)
                / 0.25
        };
        assert_near(planes.index_axis(0, 1).unwrap(), want, 1e-3);
    }
}

#[test]
fn only_the_pixels_that_are_wanted_take_memory() {
    let gpu = limited(Limits::webgpu());
    let zeros = |shape: &[usize], dtype| gpu.zeros(shape, dtype).unwrap();
    let zoomed = zeros(&[1080, 1920], DType::U8).resize([0, 1], [8640, 15_360], Filter::Bilinear);
    let labels = zeros(&[150, 128, 256], DType::F32).resize([1, 2], [1024, 2048], Filter::Bilinear).argmax(0);
    for job in [zoomed.slice(0, 100..324).slice(1, 100..324), labels] {
        assert!(job.explain().unwrap().temporary_bytes < 1 << 20);
    }
    let large = zeros(&[3, 1000, 1500], DType::U8).resize([1, 2], [853, 1280], Filter::Bilinear);
    assert_eq!((large.pad([(0, 0), (213, 214), (0, 0)], 114) / 255).explain().unwrap().dispatches(), 1);
}

#[test]
fn the_lengths_of_indexed_axes_may_multiply_to_any_number() {
    let vast = gpu().tensor(&[5u8, 9], [2, 1, 1]).unwrap().broadcast_to([2, 1 << 30, 1 << 30]).unwrap();
    for filter in [Filter::Nearest, Filter::Bilinear] {
        assert_near(vast.resize([1, 2], [16, 16], filter), |at| [5.0, 9.0][at / 256], 0.0);
    }
}

#[test]
fn an_f64_image_has_f64_weights() {
    let image = gpu().tensor(&[1000.0, 1001.0], [1, 2]).unwrap();
    assert_near(
        image.sample([0, 1], [0.into(), Expr::from(vector(&[0.1f32]))], 0),
        |_| 1000.0 + f64::from(0.1f32),
        1e-12,
    );
    assert_near(image.sample([0, 1], [0.0, 0.1], 0), |_| 1000.1, 1e-12);
}

/// One result of each kind, for images `[3, 5, 7, 9]`.
fn each_kind(images: &Tensor, found: &Tensor) -> stridewise::Result<Vec<Tensor>> {
    let (y, x) = (found.index_axis(2, 0)?, found.index_axis(2, 1)?);
    let mut results: Vec<_> = Filter::ALL.iter().map(|&filter| images.resize([2, 3], [3, 20], filter)).collect();
    results.extend([images.sample([2, 3], [&y, &x], 7), images.sample([3, 0], [&y, &x], Outside::Reflect)]);
    let crops = [[2, 3], [9, 11]].map(|size| boxes::roi_align(images, found, &RoiAlign::new(size)));
    results.into_iter().map(Expr::eval).chain(crops).collect()
}

fn regions(gpu: &Gpu, seed: u64) -> Tensor {
    (gpu.uniform([3, 6, 4], seed, DType::F32) * 6 + gpu.tensor(&[-1f32, -1.0, 4.0, 3.0], [4]).unwrap()).eval().unwrap()
}

fn bytes_of(results: &[Tensor]) -> Vec<Vec<u8>> {
    results.iter().map(|result| result.to_bytes().unwrap()).collect()
}

#[test]
fn tiny_limits_change_no_bit() {
    let [whole, cut] = [gpu(), &limited(Limits::tiny())].map(|gpu| {
        let images = noise(gpu, &[3, 7, 9, 5]).0.cast(DType::F32).eval().unwrap().permute([0, 3, 1, 2]).unwrap();
        [images.contiguous().unwrap(), images].map(|images| bytes_of(&each_kind(&images, &regions(gpu, 1)).unwrap()))
    });
    assert!(whole[0] == whole[1] && whole == cut);
}

#[test]
fn a_recording_follows_new_frames_and_boxes() {
    let (images, found) = (gpu().zeros([3, 5, 7, 9], DType::U8).unwrap(), regions(gpu(), 1));
    let recording = gpu().record(|| each_kind(&images, &found)).unwrap();
    for seed in [2, 3] {
        images.assign(gpu().random_bits([3, 5, 7, 9], seed).cast(DType::U8)).unwrap();
        found.assign(regions(gpu(), seed)).unwrap();
        recording.run().unwrap();
        assert!(bytes_of(recording.output()) == bytes_of(&each_kind(&images, &found).unwrap()));
    }
}

#[test]
fn bins_of_any_size_have_all_their_samples() {
    let (features, bytes) = noise(gpu(), &[1, 900, 1000]);
    let corners =
        [[0.0, 0.0, 1000.0, 900.0], [3.25, 7.5, 990.0, 40.0], [700.0, 1.0, 703.0, 899.0], [5.0, 5.0, 9.0, 8.0]];
    let found = gpu().tensor(corners.as_flattened(), [4, 4]).unwrap();
    for (size, ratio) in [([1, 1], 0), ([4, 3], 0), ([2, 2], 128)] {
        let crops = boxes::roi_align(&features, &found, &RoiAlign::new(size).sampling_ratio(ratio)).unwrap();
        let bin = |at: usize| [at / size[1] % size[0], at % size[1]];
        assert_near(
            crops,
            |at| plane(&bytes, [900, 1000]).cropped(corners[at / size[0] / size[1]], size, ratio, bin(at)),
            2e-3,
        );
    }
}

#[test]
fn a_quarter_turn_turns_the_crop() {
    let features = noise(gpu(), &[2, 12, 12]).0;
    let crop = |numbers: &[f32], format| {
        let options = RoiAlign::new([4, 4]).format(format);
        boxes::roi_align(&features, &vector(numbers).unsqueeze(0).unwrap(), &options).unwrap()
    };
    // The width points down the picture, so the crop's first row is the last column.
    let want = values::<f32>(crop(&[2.0, 1.0, 8.5, 10.0], BoxFormat::Xyxy).transpose(2, 3).unwrap().flip(2).unwrap());
    for (angle, format) in [(std::f32::consts::FRAC_PI_2, BoxFormat::CxcywhRadians), (-90.0, BoxFormat::CxcywhDegrees)]
    {
        assert_near(crop(&[5.25, 5.5, 9.0, 6.5, angle], format), |at| want[at].into(), 1e-3);
    }
}

#[test]
fn what_passes_a_limit_is_refused_before_any_work() {
    let gpu = limited(Limits::webgpu());
    let one = gpu.full([], 1.0f32).unwrap();
    let (ones, before) = (|shape: &[usize]| one.broadcast_to(shape).unwrap(), gpu.counters().dispatches);
    let resized = |old: &[usize], new| ones(old).resize([0, 1], new, Filter::Bilinear).eval();
    assert_fails(resized(&[2, 2], [1, usize::MAX]), ErrorKind::Size, "pixels along one axis");
    assert_fails(resized(&[2, 2, 1 << 20], [1 << 30; 2]), ErrorKind::Size, "");
    assert_fails(resized(&[0, 2], [1, 1]), ErrorKind::Shape, "at least one pixel");

    let cropped = |shape: &[usize], options| boxes::roi_align(&ones(shape), &ones(&[1, 4]), &options);
    assert_fails(cropped(&[1, 2, 2], RoiAlign::new([1, 1 << 16])), ErrorKind::Size, "65536 bins");
    assert_fails(cropped(&[1, 2, 2], RoiAlign::new([1, 1]).sampling_ratio(u32::MAX)), ErrorKind::Size, "limit of 128");
    assert_fails(cropped(&[1, 1, 29_994], RoiAlign::new([1, 1])), ErrorKind::Size, "adaptive samples");
    assert_fails(cropped(&[1, 6000, 6000], RoiAlign::new([1, 1])), ErrorKind::Size, "pixels of one channel");
    assert_fails(cropped(&[1, 2, 2], RoiAlign::new([1, 1]).spatial_scale(f64::NAN)), ErrorKind::Argument, "scale");
    assert_eq!(gpu.counters().dispatches, before);
    assert_eq!(values::<f32>(cropped(&[1, 1, 29_993], RoiAlign::new([1, 1]).aligned(false)).unwrap()), [0.0]);
}
