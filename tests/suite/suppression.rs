//! Fast-NMS and Soft-NMS, at sizes and limits that the conformance cases do not have.

use fastrand::Rng;
use oracles::boxes::{self as cpu_boxes, Corners};
use stridewise::boxes::{self, Detections, Nms, NmsMethod, Overlap};
use stridewise::{DType, ErrorKind, Gpu, Limits};

use crate::boxes::upload;
use crate::{assert_fails, gpu, limited, vector};

const THRESHOLD: f32 = 0.25;
const LEAST: f32 = 0.125;
/// The methods whose every bit the CPU knows.
const METHODS: [NmsMethod; 2] = [NmsMethod::Fast, NmsMethod::SoftLinear];

struct Image {
    found: Vec<Corners>,
    scores: Vec<f32>,
    labels: Vec<i64>,
}

impl Image {
    /// Scores often tie. With labels, one has most of the boxes, and small ones lie on both sides of it.
    fn new(count: usize, has_labels: bool, seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        let scores = (0..count).map(|_| f32::from(random.u8(..)) / 256.0).collect();
        let label = |_| i64::from(has_labels) * [random.i64(-40..40), 0, 0, 1 << 32][random.usize(..4)];
        let found = cpu_boxes::random(count, 40.0 * (count as f32).sqrt(), 0.0, seed);
        Self { found, scores, labels: (0..count).map(label).collect() }
    }

    /// The index and the score of each box that is kept.
    fn on_cpu(&self, method: NmsMethod) -> Vec<(i64, f32)> {
        let overlap = |a: usize, b: usize| {
            if self.labels[a] == self.labels[b] { cpu_boxes::iou(&self.found[a], &self.found[b]) } else { 0.0 }
        };
        let mut open: Vec<_> = self.scores.iter().copied().enumerate().filter(|&(_, score)| score >= LEAST).collect();
        let mut chosen: Vec<(usize, f32)> = Vec::new();
        while let Some(best) = (0..open.len()).rev().max_by(|&a, &b| open[a].1.total_cmp(&open[b].1)) {
            let winner = open.remove(best);
            chosen.push(winner);
            if method == NmsMethod::SoftLinear {
                open.retain_mut(|(index, score)| {
                    *score *=
                        Some(overlap(winner.0, *index)).filter(|&iou| iou >= THRESHOLD).map_or(1.0, |iou| 1.0 - iou);
                    *score >= LEAST
                });
            }
        }
        let stays = |&rank: &usize| {
            method != NmsMethod::Fast
                || chosen[..rank].iter().all(|better| overlap(better.0, chosen[rank].0) <= THRESHOLD)
        };
        (0..chosen.len()).filter(stays).map(|rank| (chosen[rank].0 as i64, chosen[rank].1)).collect()
    }
}

fn options(method: NmsMethod) -> Nms {
    Nms::new(THRESHOLD.into()).min_score(LEAST.into()).method(method)
}

/// The kept boxes of every image, one after another.
fn listed(kept: &Detections) -> Vec<(i64, f32)> {
    let places = kept.indices.to_vec::<i64>().unwrap().into_iter().zip(kept.scores.to_vec::<f32>().unwrap());
    let filled: Vec<_> = places.filter(|&(index, _)| index >= 0).collect();
    assert_eq!(kept.counts.to_vec::<i64>().unwrap().into_iter().sum::<i64>(), filled.len() as i64);
    filled
}

fn agrees_with_the_cpu(gpu: &Gpu, shape @ [images, count]: [usize; 2], has_labels: bool, most: usize) {
    let all: Vec<_> = (0..images as u64).map(|seed| Image::new(count, has_labels, seed)).collect();
    let found: Vec<_> = all.iter().flat_map(|image| image.found.clone()).collect();
    let scores: Vec<_> = all.iter().flat_map(|image| image.scores.clone()).collect();
    let labels: Vec<_> = all.iter().flat_map(|image| image.labels.clone()).collect();
    let found = upload(gpu, &found).reshape([images, count, 4]).unwrap();
    let (scores, labels) = (gpu.tensor(&scores, shape).unwrap(), gpu.tensor(&labels, shape).unwrap());
    for method in METHODS {
        let options = if has_labels { options(method).labels(&labels) } else { options(method) };
        let want: Vec<_> = all.iter().flat_map(|image| image.on_cpu(method).into_iter().take(most)).collect();
        let got = boxes::nms_batch(&found, &scores, &options.max_kept(most)).unwrap();
        assert!(listed(&got) == want, "{method:?} of {shape:?}, with labels: {has_labels}, keeping {most}");
    }
}

#[test]
fn any_size_agrees_with_the_cpu() {
    for (shape, most) in [([3, 1], 9), ([2, 257], 300), ([2, 1100], 40), ([1, 3000], usize::MAX)] {
        agrees_with_the_cpu(gpu(), shape, false, most);
        agrees_with_the_cpu(gpu(), shape, true, most);
    }
}

#[test]
fn low_limits_cut_the_batch_and_the_grid() {
    agrees_with_the_cpu(&limited(Limits::tiny()), [13, 5], true, 5);
    let low = limited(Limits::tiny().with_binding_bytes(256 << 10).with_buffer_bytes(1 << 20));
    agrees_with_the_cpu(&low, [3, 2600], true, 200);
}

#[test]
fn the_slowest_comparisons_stay_within_a_threads_loops() {
    // Every pair is close and is measured in full, but none passes the threshold. Only the last box is a twin.
    let slow = Nms::new(0.999_999_9).overlap(Overlap::ciou().offset(1));
    for (method, count, most) in [(NmsMethod::Fast, 900, 900), (NmsMethod::SoftLinear, 50_000, 4)] {
        let corners = (0..count - 1).chain([count - 2]).flat_map(|width| [0, 0, 100_000 + width, 100]);
        let found = gpu().tensor(&corners.collect::<Vec<i32>>(), [count as usize, 4]).unwrap();
        let scores: Vec<_> = (0..count).map(|index| index as f32).collect();
        let kept = boxes::nms(&found, &vector(&scores), &slow.clone().method(method).max_kept(most)).unwrap();
        let want = (0..i64::from(count)).rev().filter(|&index| index != i64::from(count) - 2).take(most);
        assert!(kept.indices.to_vec::<i64>().unwrap().into_iter().eq(want), "{method:?}");
    }
}

#[test]
fn a_recording_of_one_image_gives_the_decayed_scores() {
    let image = Image::new(600, false, 5);
    for method in METHODS {
        let (found, scores) = (gpu().full([600, 4], f32::NAN).unwrap(), vector(&image.scores));
        let (indices, count) = (gpu().zeros([600], DType::I32).unwrap(), gpu().zeros([], DType::I32).unwrap());
        let recording = gpu().record(|| boxes::nms_into(&found, &scores, &options(method), &indices, &count)).unwrap();
        recording.run().unwrap();
        assert_eq!(count.item::<i32>().unwrap(), 0);

        found.assign(upload(gpu(), &image.found)).unwrap();
        recording.run().unwrap();
        let each = recording.output().scores.to_vec::<f32>().unwrap();
        let kept = indices.to_vec::<i32>().unwrap().into_iter().take(count.item::<i32>().unwrap() as usize);
        assert!(kept.map(|index| (index.into(), each[index as usize])).eq(image.on_cpu(method)), "{method:?}");
        assert_eq!(scores.to_vec::<f32>().unwrap(), image.scores);
    }
}

#[test]
fn soft_nms_refuses_what_would_take_too_long_before_any_work() {
    let gpu = limited(Limits::webgpu());
    let (number, wide) = (gpu.full([], 1.0f32).unwrap(), gpu.full([], 1.0f64).unwrap());
    let (soft, before) = (options(NmsMethod::SoftLinear), gpu.counters().dispatches);
    for (coordinate, count, mentions) in [(&number, 131_073, "`max_kept`"), (&wide, 50_001, "limit of 50000")] {
        let (found, scores) = (coordinate.broadcast_to([count, 4]).unwrap(), number.broadcast_to([count]).unwrap());
        assert_fails(boxes::nms_batch(&found, &scores, &soft), ErrorKind::Size, mentions);
    }
    let (matrix, scores) = (number.broadcast_to([6000, 6000]).unwrap(), number.broadcast_to([6000]).unwrap());
    assert_fails(boxes::nms_from_overlaps(&matrix, &scores, &soft), ErrorKind::Size, "6000 rows");
    let no_sigma = options(NmsMethod::SoftGaussian { sigma: f64::NAN });
    assert_fails(boxes::nms_from_overlaps(&matrix, &scores, &no_sigma), ErrorKind::Argument, "sigma");
    assert_eq!(gpu.counters().dispatches, before);
}

#[test]
fn every_method_chooses_the_same_candidates() {
    let found = gpu().tensor(&[0f32, 0.0, 1.0, 1.0, 5.0, 5.0, 6.0, 6.0], [2, 4]).unwrap();
    for method in [NmsMethod::Greedy, NmsMethod::Fast, NmsMethod::SoftLinear] {
        let options = Nms::new(0.5).method(method).max_kept(2);
        let kept =
            |scores: &_, options| boxes::nms_batch(&found, scores, &options).unwrap().indices.to_vec::<i64>().unwrap();
        assert_eq!(kept(&vector(&[1, 1]), options.clone().max_candidates(0)), [-1, -1]);
        // These bounds round down.
        for (least, dtype) in [(0.1, DType::F16), (0.7, DType::BF16), (0.7, DType::F32)] {
            let scores = vector(&[0.9, least]).cast(dtype).eval().unwrap();
            assert_eq!(kept(&scores, options.clone().min_score(least)), [0, 1], "{method:?}, {dtype}");
        }
    }
}
