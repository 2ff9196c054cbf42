//! A detector's output stage, NMS with labels, rotated boxes and masks. `benches/pytorch/detectors.py` has the same in
//! PyTorch.

use fastrand::Rng;
use oracles::boxes::{self as cpu_boxes, Corners, Stage};
use programs::cli::Result;
use serde_json::{Value, json};
use stridewise::boxes::{self, BoxFormat, Measure, Nms, Overlap};
use stridewise::{DType, Gpu, Tensor, masks};

use crate::boxes::{check, upload};
use crate::report::{Report, Row};

const ANCHORS: usize = 8400;
const CLASSES: usize = 80;
const ROTATED: Overlap = Overlap::iou().format(BoxFormat::CxcywhRadians);

const PREDICTION: Stage = Stage {
    threshold: 0.45,
    above: 0.25,
    multi_label: false,
    class_agnostic: false,
    max_candidates: 30_000,
    max_kept: 300,
};
const VALIDATION: Stage = Stage { threshold: 0.7, above: 0.001, multi_label: true, ..PREDICTION };

struct Bench<'a> {
    gpu: &'a Gpu,
    report: &'a mut Report,
    side: usize,
}

/// What a detector gives for each image: so many scores that pass, in clusters of boxes that are nearly equal.
#[derive(Clone, Copy)]
struct Head {
    images: usize,
    passing: usize,
    cluster: usize,
    dtype: DType,
}

pub fn run(gpu: &Gpu, report: &mut Report, side: usize) -> Result<()> {
    let mut bench = Bench { gpu, report, side };
    let one = Head { images: 1, passing: 330, cluster: 1, dtype: DType::F32 };
    let batch = Head { images: side / 512, ..one };
    bench.detector("YOLO, 1 image", Some(0.25), one, PREDICTION)?;
    bench.detector("YOLO, 1 image, clusters of 15", None, Head { cluster: 15, ..one }, PREDICTION)?;
    bench.detector("YOLO, a batch", Some(0.6), batch, PREDICTION)?;
    bench.detector("YOLO, a batch in f16", None, Head { dtype: DType::F16, ..batch }, PREDICTION)?;
    let crowded = Head { passing: 3000, ..batch };
    bench.detector("YOLO validation", None, crowded, VALIDATION)?;
    bench.detector("YOLO validation, clusters of 15", None, Head { cluster: 15, ..crowded }, VALIDATION)?;
    bench.detector("YOLO validation, no cut", None, crowded, Stage { max_candidates: usize::MAX, ..VALIDATION })?;
    bench.labelled()?;
    bench.crowded()?;
    bench.rotated()?;
    bench.masks()
}

impl Head {
    /// `[84, 8400]`, in numbers that `f16` holds exactly.
    fn image(self, above: f32, random: &mut Rng) -> Vec<f32> {
        let mut raw: Vec<f32> = (0..(4 + CLASSES) * ANCHORS).map(|_| random.f32() * above * 0.9).collect();
        raw[..2 * ANCHORS].fill_with(|| random.f32() * 640.0);
        raw[2 * ANCHORS..4 * ANCHORS].fill_with(|| 10.0 + random.f32() * 150.0);
        for _ in 0..self.passing / self.cluster {
            let (first, class) = (random.usize(..ANCHORS - self.cluster), random.usize(..CLASSES));
            for anchor in first..first + self.cluster {
                (0..4).for_each(|row| raw[row * ANCHORS + anchor] = raw[row * ANCHORS + first] + random.f32() * 2.0);
                raw[(4 + class) * ANCHORS + anchor] = above * 1.1 + random.f32() * 0.7;
            }
        }
        raw.into_iter().map(|number| stridewise::f16::from_f32(number).to_f32()).collect()
    }
}

impl Bench<'_> {
    fn add(&mut self, name: &str, target_ms: Option<f64>, peer: Value, call: impl Fn() -> Result<()>) -> Result<()> {
        let ms = self.report.time(self.gpu, call)?;
        self.report.add(Row { name: name.into(), group: "detection", ms, target_ms, peer, ..Row::default() })
    }

    /// From the raw output to a table of boxes, scores and classes on the host.
    fn detector(&mut self, name: &str, target_ms: Option<f64>, head: Head, stage: Stage) -> Result<()> {
        if !self.report.wants(name) {
            return Ok(());
        }
        let mut random = Rng::with_seed(1);
        let host: Vec<_> = (0..head.images).map(|_| head.image(stage.above, &mut random)).collect();
        let raw = self.gpu.tensor(&host.concat(), [head.images, 4 + CLASSES, ANCHORS])?.cast(head.dtype).eval()?;
        let options = (Nms::new(stage.threshold).overlap(Overlap::iou().format(BoxFormat::Cxcywh)))
            .score_above(stage.above.into())
            .multi_label(stage.multi_label)
            .max_candidates(stage.max_candidates)
            .max_kept(stage.max_kept);
        let table = || {
            let rows = raw.transpose(1, 2)?;
            let (found, scores) = (rows.slice(2, ..4)?, rows.slice(2, 4..)?);
            let kept = boxes::nms_batch(&found, &scores, &options)?;
            let chosen = stridewise::Expr::from(found).take_along_axis(1, kept.indices.unsqueeze(2)?, 0);
            let columns = [chosen, kept.scores.unsqueeze(2)?.into(), kept.classes.unsqueeze(2)?.into()];
            Tensor::concat(2, columns.map(|column| column.cast(DType::F32)))?.to_vec::<f32>()
        };
        for (raw, got) in host.iter().zip(table()?.chunks(6 * stage.max_kept)) {
            let at = |row: usize, anchor: usize| raw[row * ANCHORS + anchor];
            let corners = |anchor| {
                [(0, -0.5), (1, -0.5), (0, 0.5), (1, 0.5)].map(|(i, half)| at(i, anchor) + at(i + 2, anchor) * half)
            };
            let found: Vec<Corners> = (0..ANCHORS).map(corners).collect();
            let kept = cpu_boxes::detect(&found, CLASSES, |anchor, class| at(4 + class, anchor), stage);
            let row =
                |&[i, class]: &[usize; 2]| [at(0, i), at(1, i), at(2, i), at(3, i), at(4 + class, i), class as f32];
            let want = kept.iter().map(row).chain(std::iter::repeat([0.0, 0.0, 0.0, 0.0, 0.0, -1.0]));
            check(name, got.chunks(6).zip(want).all(|(got, want)| got == want))?;
        }
        let peer = json!({"images": head.images, "passing": head.passing, "cluster": head.cluster,
            "half": head.dtype == DType::F16, "above": stage.above, "threshold": stage.threshold,
            "multi_label": stage.multi_label});
        self.add(name, target_ms, peer, || Ok(table().map(drop)?))
    }

    fn labelled(&mut self) -> Result<()> {
        let count = 100_000 * self.side / 16_384;
        for (name, labels, target_ms) in [("NMS, 80 labels", 80, Some(4.0)), ("NMS, 2 labels", 2, None)] {
            let name = &format!("{name}, {count} boxes");
            if self.report.wants(name) {
                let ((host, found), mut random) = (upload(self.gpu, count, 1000.0, 0.0, 1)?, Rng::with_seed(3));
                let (host_scores, host_labels): (Vec<_>, Vec<_>) =
                    host.iter().map(|_| (random.f32(), random.i64(0..labels))).unzip();
                let scores = self.gpu.tensor(&host_scores, [count])?;
                let options = Nms::new(0.5).labels(&self.gpu.tensor(&host_labels, [count])?);
                let suppress = || boxes::nms(&found, &scores, &options);
                let want = cpu_boxes::nms(&host, &host_scores, |index| host_labels[index], 0.5);
                check(name, suppress()?.indices.to_vec::<i64>()? == want)?;
                self.add(name, target_ms, json!({"boxes": count, "labels": labels}), || Ok(suppress().map(drop)?))?;
            }
        }
        Ok(())
    }

    /// Region proposals: large boxes, most of which meet.
    fn crowded(&mut self) -> Result<()> {
        let count = 12_000 * self.side / 16_384;
        let name = &format!("NMS, {count} crowded boxes");
        if !self.report.wants(name) {
            return Ok(());
        }
        let ((host, found), mut random) = (upload(self.gpu, count, 300.0, 100.0, 1)?, Rng::with_seed(3));
        let host_scores: Vec<f32> = host.iter().map(|_| random.f32()).collect();
        let scores = self.gpu.tensor(&host_scores, [count])?;
        let suppress = || boxes::nms(&found, &scores, &Nms::new(0.7));
        check(name, suppress()?.indices.to_vec::<i64>()? == cpu_boxes::nms(&host, &host_scores, |_| 0, 0.7))?;
        self.add(name, None, Value::Null, || Ok(suppress().map(drop)?))
    }

    fn rotated(&mut self) -> Result<()> {
        let (gpu, side) = (self.gpu, self.side);
        let turned = |extent, grow, seed| {
            let (upright, tensor) = upload(gpu, side, extent, grow, seed)?;
            let host = cpu_boxes::turned(&upright, seed + 2);
            let exact: Vec<_> = host.iter().map(|one| one.map(f64::from)).collect();
            Result::Ok((exact, gpu.tensor(host.as_flattened(), [side, 5])?, tensor))
        };
        for (name, extent, grow, times_upright) in [
            ("rotated IoU, few pairs overlap", 1000.0, 0.0, Some(5.0)),
            ("rotated IoU, all pairs overlap", 100.0, 100.0, None),
        ] {
            if self.report.wants(name) {
                let ((rows, a, upright_a), (columns, b, upright_b)) =
                    (turned(extent, grow, 1)?, turned(extent, grow, 2)?);
                let got = boxes::overlaps(&a, &b, ROTATED)?.slice_step(0, .., 509)?.to_vec::<f32>()?;
                let want = rows.iter().step_by(509).flat_map(|a| columns.iter().map(|b| cpu_boxes::rotated_iou(a, b)));
                check(name, want.zip(got).all(|(want, got)| (want - f64::from(got)).abs() < 2e-6))?;
                let upright =
                    self.report.time(gpu, || Ok(boxes::overlaps(&upright_a, &upright_b, Overlap::iou()).map(drop)?))?;
                let target_ms = times_upright.map(|times: f64| (times * upright * 100.0).floor() / 100.0);
                self.add(name, target_ms, Value::Null, || Ok(boxes::overlaps(&a, &b, ROTATED).map(drop)?))?;
            }
        }

        let name = &format!("rotated NMS, {side} boxes");
        if self.report.wants(name) {
            let ((_, found, _), mut random) = (turned(1000.0, 0.0, 1)?, Rng::with_seed(3));
            let scores = gpu.tensor(&(0..side).map(|_| random.f32()).collect::<Vec<_>>(), [side])?;
            let suppress = || boxes::nms(&found, &scores, &Nms::new(0.5).overlap(ROTATED));
            // The CPU's overlaps could fall on the other side of the threshold.
            let overlaps = boxes::overlaps(&found, &found, ROTATED)?.gt(0.5).eval()?.to_vec::<bool>()?;
            let want = cpu_boxes::greedy(&scores.to_vec::<f32>()?, side, |_| 0, |a, b| overlaps[a * side + b]);
            check(name, suppress()?.indices.to_vec::<i64>()? == want)?;
            self.add(name, None, Value::Null, || Ok(suppress().map(drop)?))?;
        }
        Ok(())
    }

    fn masks(&mut self) -> Result<()> {
        let (gpu, count, side) = (self.gpu, 200, self.side / 32);
        for dtype in [DType::Bool, DType::F32] {
            let name = &format!("mask IoU, {dtype}");
            if self.report.wants(name) {
                let mut random = Rng::with_seed(4);
                let host = [(); 2].map(|()| (0..count * side * side).map(|_| random.u8(..) < 80).collect::<Vec<_>>());
                let [a, b] = host.each_ref().map(|pixels| gpu.tensor(pixels, [count, side, side])?.cast(dtype).eval());
                let (a, b) = (a?, b?);
                let iou = |a: &[bool], b: &[bool]| {
                    let total = |keeps: fn(bool, bool) -> bool| a.iter().zip(b).filter(|&(&a, &b)| keeps(a, b)).count();
                    total(|a, b| a & b) as f32 / total(|a, b| a | b) as f32
                };
                let rows = host[0].chunks(side * side).step_by(67);
                let want = rows.flat_map(|a| host[1].chunks(side * side).map(move |b| iou(a, b)));
                let inside = |set: &Tensor| if dtype == DType::F32 { set.gt(0) } else { set.into() };
                let overlaps = || masks::overlaps(inside(&a), inside(&b), Measure::Iou);
                check(name, want.eq(overlaps()?.slice_step(0, .., 67)?.to_vec::<f32>()?))?;
                let peer = json!({"masks": [count, side, side], "float": dtype == DType::F32});
                self.add(name, None, peer, || Ok(overlaps().map(drop)?))?;
            }
        }

        let name = "NMS from overlaps, 1000 boxes";
        if self.report.wants(name) {
            let (host, found) = upload(gpu, 1000, 1000.0, 0.0, 1)?;
            let host_scores: Vec<f32> = host.iter().map(|one| one[0].fract()).collect();
            let (overlaps, scores) =
                (boxes::overlaps(&found, &found, Overlap::iou())?, gpu.tensor(&host_scores, [1000])?);
            let suppress = || boxes::nms_from_overlaps(&overlaps, &scores, &Nms::new(0.5))?.indices.to_vec::<i64>();
            check(
                name,
                suppress()?.into_iter().filter(|&index| index >= 0).eq(cpu_boxes::nms(&host, &host_scores, |_| 0, 0.5)),
            )?;
            self.add(name, None, Value::Null, || Ok(suppress().map(drop)?))?;
        }
        Ok(())
    }
}
