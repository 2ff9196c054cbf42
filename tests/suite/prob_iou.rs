//! ProbIoU. The conformance cases check its values, and these tests that no bounds change one.

use fastrand::Rng;
use oracles::boxes as cpu_boxes;
use stridewise::boxes::{self, BoxFormat, Nms, NmsMethod, Overlap};
use stridewise::{ErrorKind, Tensor};

use crate::{assert_fails, gpu, vector};

/// Boxes from squares to needles, in clusters. The tiniest are alike however far apart, because of the epsilon.
fn scattered(count: usize, seed: u64) -> Tensor {
    let mut random = Rng::with_seed(seed);
    let draw = |_| {
        let size = [1e-4, 0.01, 0.3, 1.0, 1.0, 20.0, 20.0, 20.0, 1e12][random.usize(..9)];
        let (ratio, spread) = ([1.0, 1.0, 3.0, 100.0, 1e5][random.usize(..5)], [0.3, 3.0, 9.0][random.usize(..3)]);
        let angle = [0.0, 7.0 * random.f32()][random.usize(..2)];
        let [x, y, side] = [spread * random.f32(), spread * random.f32(), 1.0 + random.f32() / 4.0].map(|x| x * size);
        [x, y, side * ratio, side, angle]
    };
    let host: Vec<[f32; 5]> = (0..count).map(draw).collect();
    gpu().tensor(host.as_flattened(), [count, 5]).unwrap()
}

/// The aligned kernel has no bounds.
fn unpruned(first: &Tensor, second: &Tensor) -> Vec<f32> {
    let rows = first.unsqueeze(1).unwrap().broadcast_to([first.shape()[0], second.shape()[0], 5]).unwrap();
    boxes::overlaps(&rows, second, Overlap::prob_iou().aligned(true)).unwrap().to_vec().unwrap()
}

#[test]
fn bounds_change_no_overlap_and_no_best_match() {
    let (first, second) = (scattered(600, 1), scattered(40, 2));
    let want = unpruned(&first, &second);
    assert!(want.iter().all(|overlap| (0.0..1.0).contains(overlap)));
    assert!(want.iter().filter(|&&overlap| overlap > 0.0 && overlap < 1e-6).count() > 20);
    assert_eq!(boxes::overlaps(&first, &second, Overlap::prob_iou()).unwrap().to_vec::<f32>().unwrap(), want);

    let first_highest = |row: &[f32]| (0..40).rev().max_by(|&a, &b| row[a].total_cmp(&row[b])).unwrap() as i64;
    let best = boxes::best_match(&first, &second, Overlap::prob_iou()).unwrap();
    assert!(best.indices.to_vec::<i64>().unwrap().into_iter().eq(want.chunks(40).map(first_highest)));
}

#[test]
fn bounds_change_no_survivor_at_any_threshold() {
    // Each image has one pair, so that no other box hides a missed suppressor.
    let (count, mut random) = (400, Rng::with_seed(3));
    let pair = |_| {
        let [width, height, angle] = [20.0, 5.0, 0.0].map(|least: f32| least + 0.2 * random.f32());
        [[0.0, 0.0, width, height, angle], [120.0 * random.f32().powi(3), 0.0, width, height, angle]]
    };
    let host: Vec<[[f32; 5]; 2]> = (0..count).map(pair).collect();
    let pairs = gpu().tensor(host.as_flattened().as_flattened(), [count, 2, 5]).unwrap();
    let [first, second] = [0, 1].map(|place| pairs.index_axis(1, place).unwrap());
    let close = boxes::overlaps(&first, &second, Overlap::prob_iou().aligned(true)).unwrap().to_vec::<f32>().unwrap();
    let (pair_scores, found) = (gpu().full([count, 2], 1.0f32).unwrap(), scattered(500, 4));
    let (scores, matrix) = (vec![1.0f32; 500], unpruned(&found, &found));
    for threshold in [-0.1, 0.0, 1e-4, 0.002, 0.05, 0.3, 0.7, 0.95, 0.999, 1.0] {
        let options = Nms::new(threshold).overlap(Overlap::prob_iou());
        let counts = boxes::nms_batch(&pairs, &pair_scores, &options.clone().method(NmsMethod::Fast)).unwrap().counts;
        let want = close.iter().map(|&overlap| 2 - i64::from(f64::from(overlap) > threshold));
        assert!(counts.to_vec::<i64>().unwrap().into_iter().eq(want), "{threshold}");

        let want = cpu_boxes::greedy(&scores, usize::MAX, |_| 0, |a, b| f64::from(matrix[a * 500 + b]) > threshold);
        assert_eq!(boxes::nms(&found, &vector(&scores), &options).unwrap().indices.to_vec::<i64>().unwrap(), want);
    }
}

#[test]
fn it_is_only_for_rotated_boxes() {
    let upright = gpu().full([1, 4], 1.0f32).unwrap();
    assert_eq!(Overlap::new("prob_iou".parse().unwrap()), Overlap::prob_iou());
    assert_fails(boxes::overlaps(&upright, &upright, Overlap::prob_iou()), ErrorKind::Shape, "[..., N, 5]");
    let as_corners = Overlap::prob_iou().format(BoxFormat::Xyxy);
    assert_fails(boxes::overlaps(&upright, &upright, as_corners), ErrorKind::Argument, "is for rotated boxes");
}
