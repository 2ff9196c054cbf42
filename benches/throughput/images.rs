//! Resizing, sampling and RoIAlign. `benches/pytorch/images.py` has each row under the same name.

use oracles::images::Plane;
use programs::cli::Result;
use stridewise::DType::{F16, F32, U8};
use stridewise::boxes::{self, RoiAlign};
use stridewise::{Filter, Gpu};

use crate::data::Operand;
use crate::named::{Bench, Measure, bytes, check_sample};
use crate::report::Report;

pub fn run(gpu: &Gpu, report: &mut Report, side: usize) -> Result<()> {
    let rows: [(&str, Measure<'_>); 9] = [
        ("image: letterbox 32 frames of 1080p", &|it| it.letterbox([1080, 1920], [360, 640])),
        ("image: letterbox 32 frames of 1000 x 1500", &|it| it.letterbox([1000, 1500], [426, 640])),
        ("image: antialias 32 frames to 224", &|it| it.antialias()),
        ("image: 300 masks from 160 to 640", &|it| it.masks()),
        ("image: enlarge [8,64,128,128] twice", &|it| it.enlarge()),
        ("image: rotate [32,3,640,640]", &|it| it.rotate()),
        ("image: RoIAlign, ratio 2", &|it| it.roi_align(2, false)),
        ("image: RoIAlign, adaptive", &|it| it.roi_align(0, false)),
        ("image: RoIAlign, channels last", &|it| it.roi_align(2, true)),
    ];
    Bench::run_all(gpu, report, ("images", side), &rows)
}

/// The index of a row-major place.
fn index<const N: usize>(mut place: usize, shape: [usize; N]) -> [usize; N] {
    let mut index = [0; N];
    for axis in (0..N).rev() {
        (index[axis], place) = (place % shape[axis], place / shape[axis]);
    }
    index
}

impl Bench<'_> {
    /// A length that is `full` at the benchmark's full size.
    fn scaled(&self, full: usize) -> usize {
        ((full * self.side * self.side) >> 28).max(1)
    }

    fn letterbox(&mut self, old: [usize; 2], new: [usize; 2]) -> Result<()> {
        let (count, top) = (self.scaled(32), (640 - new[0]) / 2);
        let frames = Operand::dense(U8, &[count, old[0], old[1], 3]).upload(self.gpu, 1)?;
        let (planes, out) = (frames.tensor.permute([0, 3, 1, 2])?, self.gpu.zeros([count, 3, 640, 640], F16)?);
        let call = || {
            let padded = planes.resize([2, 3], new, Filter::Bilinear).pad([(0, 0), (0, 0), (top, top), (0, 0)], 114);
            (padded / 255).eval_into(&out)
        };
        call()?;
        check_sample(&out, |place| {
            let [image, channel, y, x] = index(place, [count, 3, 640, 640]);
            let plane = Plane(old, |y, x| frames.at(&[image, y, x, channel]));
            let is_inside = (top..top + new[0]).contains(&y);
            (if is_inside { plane.resized(new, false, [y - top, x]) } else { 114.0 } / 255.0, 2.5e-4)
        })?;
        // No more than two old rows count for each new one, and only one if the scale is whole and odd.
        let rows = if old[0] == 3 * new[0] { new[0] } else { old[0].min(2 * new[0]) };
        self.time(count * rows * old[1] * 3 + bytes(&out), call)
    }

    fn antialias(&mut self) -> Result<()> {
        let count = self.scaled(32);
        let frames = Operand::dense(U8, &[count, 1080, 1920, 3]).upload(self.gpu, 1)?;
        let on_gpu = || frames.tensor.resize([1, 2], [224, 224], Filter::Antialiased);
        let on_cpu = |place: usize| {
            let [image, y, x, channel] = index(place, [count, 224, 224, 3]);
            Plane([1080, 1920], |y, x| frames.at(&[image, y, x, channel])).resized([224; 2], true, [y, x])
        };
        self.sampled(bytes(&frames.tensor), on_gpu, on_cpu, 2e-4)
    }

    fn masks(&mut self) -> Result<()> {
        let count = self.scaled(300);
        let logits = Operand::dense(F32, &[count, 160, 160]).upload(self.gpu, 1)?;
        let on_cpu = |place: usize| {
            let [mask, y, x] = index(place, [count, 640, 640]);
            (Plane([160; 2], |y, x| logits.at(&[mask, y, x])).resized([640; 2], false, [y, x]) > 0.0).into()
        };
        let on_gpu = || logits.tensor.resize([1, 2], [640; 2], Filter::Bilinear).gt(0);
        self.sampled(bytes(&logits.tensor), on_gpu, on_cpu, 0.0)
    }

    fn enlarge(&mut self) -> Result<()> {
        let count = self.scaled(8);
        let features = Operand::dense(F32, &[count, 64, 128, 128]).upload(self.gpu, 1)?;
        let on_cpu = |place: usize| {
            let [image, channel, y, x] = index(place, [count, 64, 256, 256]);
            Plane([128; 2], |y, x| features.at(&[image, channel, y, x])).resized([256; 2], false, [y, x])
        };
        let on_gpu = || features.tensor.resize([2, 3], [256; 2], Filter::Bilinear);
        self.sampled(bytes(&features.tensor), on_gpu, on_cpu, 3e-6)
    }

    /// Each image has a grid of its own, which turns it by 30 degrees.
    fn rotate(&mut self) -> Result<()> {
        let (count, (sine, cosine)) = (self.scaled(32), 30f32.to_radians().sin_cos());
        let images = Operand::dense(F32, &[count, 3, 640, 640]).upload(self.gpu, 1)?;
        let turned = |place: usize| {
            let [y, x] = index(place, [640; 2]).map(|at| at as f32 - 319.5);
            [sine * x + cosine * y + 319.5, cosine * x - sine * y + 319.5]
        };
        let grid: Vec<_> = (0..count * 640 * 640).flat_map(turned).collect();
        let grid = self.gpu.tensor(&grid, [count, 1, 640, 640, 2])?;
        let (y, x) = (grid.index_axis(4, 0)?, grid.index_axis(4, 1)?);
        let on_cpu = |place: usize| {
            let [image, channel, _] = index(place, [count, 3, 640 * 640]);
            Plane([640; 2], |y, x| images.at(&[image, channel, y, x])).sampled(turned(place).map(f64::from))
        };
        let on_gpu = || images.tensor.sample_along_axes([2, 3], [&y, &x], 0);
        self.sampled(bytes(&images.tensor) + bytes(&grid), on_gpu, on_cpu, 3e-6)
    }

    /// The boxes have sides from 8 to 56 pixels, as on the finest level of a feature pyramid.
    fn roi_align(&mut self, ratio: u32, is_channels_last: bool) -> Result<()> {
        let (count, channels) = (self.scaled(1000), self.scaled(256).max(4));
        let features = match is_channels_last {
            true => Operand::dense(F32, &[2, 200, 304, channels]).permuted(&[0, 3, 1, 2]),
            false => Operand::dense(F32, &[2, channels, 200, 304]),
        };
        let (features, mut random) = (features.upload(self.gpu, 1)?, fastrand::Rng::with_seed(2));
        let mut draw = || {
            let (x, y) = (248.0 * random.f32(), 144.0 * random.f32());
            [x, y, x + 8.0 + 48.0 * random.f32(), y + 8.0 + 48.0 * random.f32()]
        };
        let corners: Vec<_> = (0..2 * count).map(|_| draw()).collect();
        let found = self.gpu.tensor(corners.as_flattened(), [2, count, 4])?;
        let call = || boxes::roi_align(&features.tensor, &found, &RoiAlign::new([7, 7]).sampling_ratio(ratio));
        check_sample(&call()?, |place| {
            let [own, channel, y, x] = index(place, [2 * count, channels, 7, 7]);
            let plane = Plane([200, 304], |y, x| features.at(&[own / count, channel, y, x]));
            (plane.cropped(corners[own], [7, 7], ratio, [y, x]), 2e-4)
        })?;
        self.time(bytes(&features.tensor) + 2 * count * channels * 49 * 4, || call().map(drop))
    }
}
