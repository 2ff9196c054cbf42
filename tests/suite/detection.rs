//! NMS, alone and with `take` as a detector's output stage.

use fastrand::Rng;
use oracles::boxes::{self as cpu_boxes, Corners};
use stridewise::boxes::{self, BoxFormat, Nms, Overlap};
use stridewise::{DType, ErrorKind, Expr, Gpu, Limits};

use crate::boxes::upload;
use crate::{assert_fails, gpu, vector};

fn kept(boxes: &[Corners], scores: &[f32], options: &Nms) -> Vec<i64> {
    boxes::nms(&upload(gpu(), boxes), &vector(scores), options).unwrap().indices.to_vec().unwrap()
}

#[test]
fn nms_agrees_with_the_cpu_around_every_block_size() {
    let mut random = Rng::with_seed(8);
    for count in [0, 1, 2, 255, 257, 1024, 1025, 3000] {
        let host = cpu_boxes::random(count, 400.0, 0.0, count as u64);
        let scores: Vec<f32> = (0..count).map(|_| f32::from(random.u8(..)) / 256.0).collect();
        let labels: Vec<i64> = (0..count).map(|_| random.i64(0..3) << 32).collect();
        let all = cpu_boxes::nms(&host, &scores, |_| 0, 0.4);
        assert_eq!(kept(&host, &scores, &Nms::new(0.4)), all);
        assert_eq!(kept(&host, &scores, &Nms::new(0.4).max_kept(7)), all[..all.len().min(7)]);
        let good: Vec<_> = all.iter().copied().filter(|&index| scores[index as usize] >= 0.5).collect();
        assert_eq!(kept(&host, &scores, &Nms::new(0.4).min_score(0.5)), good);

        let labelled = Nms::new(0.4).labels(&vector(&labels));
        assert_eq!(kept(&host, &scores, &labelled), cpu_boxes::nms(&host, &scores, |index| labels[index], 0.4));
        assert_eq!(kept(&host, &scores, &labelled.class_agnostic(true)), all);
    }
}

#[test]
fn a_chain_in_which_each_box_suppresses_only_the_next() {
    let chain: Vec<Corners> = (0..5_000u16).map(f32::from).map(|x| [x, 0.0, x + 4.0, 1.0]).collect();
    let scores: Vec<f32> = chain.iter().map(|one| -one[0]).collect();
    assert!(kept(&chain, &scores, &Nms::new(0.5)).into_iter().eq((0..5_000).step_by(2)));
}

#[test]
fn two_hundred_thousand_boxes_fit_in_32_mib() {
    let gpu = Gpu::builder().limits(Limits::webgpu()).memory_budget(32 << 20).build().unwrap();
    let (host, mut random) = (cpu_boxes::random(200_000, 100.0, 50.0, 9), Rng::with_seed(9));
    let scores: Vec<f32> = host.iter().map(|_| random.f32()).collect();
    let got = boxes::nms(&upload(&gpu, &host), &gpu.tensor(&scores, [scores.len()]).unwrap(), &Nms::new(0.5)).unwrap();
    assert_eq!(got.indices.to_vec::<i64>().unwrap(), cpu_boxes::nms(&host, &scores, |_| 0, 0.5));
}

#[test]
fn a_detectors_output_stage_needs_one_read_back() {
    const ANCHORS: usize = 8400;
    const MOST: usize = 300;
    let mut random = Rng::with_seed(10);
    let mut raw: Vec<f32> = (0..84 * ANCHORS).map(|_| random.f32() * 0.2).collect();
    raw[..4 * ANCHORS].iter_mut().for_each(|number| *number = 40.0 + *number * 400.0);
    for _ in 0..400 {
        raw[random.usize(4..8) * ANCHORS + random.usize(..ANCHORS)] = 0.25 + 0.7 * random.f32();
    }

    let gpu = Gpu::new().unwrap();
    let output = gpu.tensor(&raw, [84, ANCHORS]).unwrap().transpose(0, 1).unwrap();
    let (centres, sides) = (output.slice(1, ..2).unwrap(), output.slice(1, 2..4).unwrap());
    let signs = gpu.tensor(&[-0.5f32, 0.5], [2, 1]).unwrap();
    let corners = (centres.unsqueeze(1).unwrap() + sides.unsqueeze(1).unwrap() * signs).eval().unwrap();
    let corners = corners.reshape([ANCHORS, 4]).unwrap();
    let (indices, count) = (gpu.zeros([MOST], DType::I32).unwrap(), gpu.zeros([], DType::I64).unwrap());
    let (scores, rule) = (output.slice(1, 4..).unwrap(), Nms::new(0.45).min_score(0.25));
    let scored = boxes::nms_into(&corners, &scores, &rule, &indices, &count).unwrap();
    let table = gpu.zeros([MOST, 7], DType::F32).unwrap();
    let parts =
        [(&corners, 0..4), (&scored.scores.unsqueeze(1).unwrap(), 4..5), (&scored.classes.unsqueeze(1).unwrap(), 5..6)];
    for (source, columns) in parts {
        Expr::from(source.take(0, &indices, -1).unwrap()).eval_into(&table.slice(1, columns).unwrap()).unwrap();
    }
    Expr::from(count).eval_into(&table.slice(1, 6..).unwrap()).unwrap();
    let got = table.to_vec::<f32>().unwrap();

    let at = |row: usize, anchor: usize| raw[row * ANCHORS + anchor];
    let corner = |anchor, axis: usize, sign: f32| at(axis, anchor) + at(axis + 2, anchor) * sign;
    let host: Vec<Corners> =
        (0..ANCHORS).map(|i| [corner(i, 0, -0.5), corner(i, 1, -0.5), corner(i, 0, 0.5), corner(i, 1, 0.5)]).collect();
    let best = |anchor| (0..80).rev().max_by(|&a, &b| at(4 + a, anchor).total_cmp(&at(4 + b, anchor))).unwrap();
    let classes: Vec<usize> = (0..ANCHORS).map(best).collect();
    let highest: Vec<f32> = (0..ANCHORS).map(|anchor| at(4 + classes[anchor], anchor)).collect();
    let mut survivors = cpu_boxes::nms(&host, &highest, |anchor| classes[anchor] as i64, 0.45);
    survivors.retain(|&anchor| highest[anchor as usize] >= 0.25);
    assert!((20..MOST).contains(&survivors.len()));
    for (row, got) in got.chunks(7).enumerate() {
        let detection = |anchor: usize| [&host[anchor][..], &[highest[anchor], classes[anchor] as f32]].concat();
        assert_eq!(got[..6], survivors.get(row).map_or(vec![-1.0; 6], |&anchor| detection(anchor as usize)));
        assert_eq!(got[6], survivors.len() as f32);
    }

    let undecoded = rule.overlap(Overlap::iou().format(BoxFormat::Cxcywh));
    let direct = boxes::nms(&output.slice(1, ..4).unwrap(), &scores, &undecoded).unwrap();
    assert_eq!(direct.indices.to_vec::<i64>().unwrap(), survivors);
}

#[test]
fn bad_arguments_are_refused() {
    let (two, scores, rule) = (upload(gpu(), &[[0.0; 4]; 2]), vector(&[1.0f32, 2.0]), Nms::new(0.5));
    assert_fails(boxes::nms(&two, &vector(&[1.0f32]), &rule), ErrorKind::Shape, "[2, classes]");
    assert_fails(boxes::nms(&two, &scores, &Nms::new(f64::NAN)), ErrorKind::Argument, "NaN");
    assert_fails(boxes::nms(&two, &scores, &rule.clone().labels(&scores)), ErrorKind::DType, "f32");
    assert_fails(boxes::nms_into(&two, &scores, &rule, &scores, &vector(&[0])), ErrorKind::DType, "f32");
}

#[test]
fn a_score_that_equals_the_least_is_kept() {
    let found = gpu().tensor(&[0, 0, 1, 1, 5, 5, 6, 6], [2, 4]).unwrap();
    for scores in [vector(&[0.7f32, 0.699_999_9]), vector(&[0.7f64, 0.1])] {
        let kept = boxes::nms(&found, &scores, &Nms::new(0.5).min_score(0.7)).unwrap();
        assert_eq!(kept.indices.to_vec::<i64>().unwrap(), [0]);
    }
}

#[test]
fn the_count_may_lie_beside_the_indices_but_not_among_them() {
    let (found, scores) = (gpu().tensor(&[0, 0, 1, 1], [1, 4]).unwrap(), vector(&[1.0f32]));
    let both = gpu().full([3], 9).unwrap();
    let into =
        |place| boxes::nms_into(&found, &scores, &Nms::new(0.5), &both.slice(0, ..2)?, &both.index_axis(0, place)?);
    assert_fails(into(1), ErrorKind::Argument, "overlap");
    into(2).unwrap();
    assert_eq!(both.to_vec::<i32>().unwrap(), [0, -1, 1]);
}

#[test]
fn scores_are_limited_by_their_count_and_not_by_their_storage() {
    let everywhere = |shape: [usize; 2]| vector(&[0.5f32]).broadcast_to(shape).unwrap();
    let refused = boxes::nms(&everywhere([2_000_000, 4]), &everywhere([2_000_000, 32_000]), &Nms::new(0.5));
    assert_fails(refused, ErrorKind::Size, "nms: 64000000000 scores");
}

#[test]
fn each_box_finds_its_best_among_the_most_classes() {
    // Enough scores for several dispatches on GL's software adapter. Each row starts one place before the last.
    let (count, classes) = (600, 32_000);
    let mut line = vec![0u8; count + classes];
    line[classes - 1] = 1;
    let scores = vector(&line).as_strided([count, classes], [-1, 1], count).unwrap();
    let found = vector(&[0, 0, 1, 1]).broadcast_to([count, 4]).unwrap();
    let best = boxes::nms(&found, &scores, &Nms::new(0.5)).unwrap().scored.classes.to_vec::<i64>().unwrap();
    assert!(best.into_iter().eq((classes - 1 - count..classes - 1).map(|class| class as i64)));
}
