//! NMS for a batch, and from a matrix of overlaps.

use fastrand::Rng;
use oracles::boxes::{self as cpu_boxes, Corners, Stage};
use properties::{Device, check_on};
use proptest::prelude::*;
use proptest::sample::select;
use stridewise::boxes::{self, BoxFormat, Detections, Nms, Overlap};
use stridewise::{DType, ErrorKind, Gpu, Limits, Tensor};

use crate::boxes::upload;
use crate::{assert_fails, gpu, limited, vector};

fn options(stage: Stage) -> Nms {
    let passing = Nms::new(stage.threshold).score_above(stage.above.into()).multi_label(stage.multi_label);
    passing.class_agnostic(stage.class_agnostic).max_candidates(stage.max_candidates).max_kept(stage.max_kept)
}

fn indices(kept: stridewise::Result<Detections>) -> Vec<i64> {
    kept.unwrap().indices.to_vec::<i64>().unwrap().into_iter().filter(|&index| index >= 0).collect()
}

/// The scores are a detector's transposed view. They have many ties, and each image has another share that passes.
fn agrees_with_the_cpu(gpu: &Gpu, [images, count, classes]: [usize; 3], stage: Stage, seed: u64) {
    let (host, mut random) = (cpu_boxes::random(images * count, 300.0, 0.0, seed), Rng::with_seed(seed));
    let draw = |place: usize| f32::from(random.u8(..)) / [255.0, 480.0, 600.0][place / (classes * count) % 3];
    let host_scores: Vec<f32> = (0..images * classes * count).map(draw).collect();
    let scores = gpu.tensor(&host_scores, [images, classes, count]).unwrap().transpose(1, 2).unwrap();
    let found = upload(gpu, &host).reshape([images, count, 4]).unwrap();
    let got = boxes::nms_batch(&found, &scores, &options(stage)).unwrap();

    let candidates = (count * if stage.multi_label { classes } else { 1 }).min(stage.max_candidates);
    let width = if stage.max_kept == usize::MAX { candidates } else { stage.max_kept };
    let (mut want, mut counts) = (Vec::new(), Vec::new());
    for image in 0..images {
        let score = |index: usize, class: usize| host_scores[(image * classes + class) * count + index];
        let kept = cpu_boxes::detect(&host[image * count..][..count], classes, score, stage);
        want.extend(kept.iter().map(|&[index, class]| ((index as i64, class as i64), score(index, class))));
        want.resize((image + 1) * width, ((-1, -1), 0.0));
        counts.push(kept.len() as i64);
    }
    assert_eq!((got.scores.shape(), got.counts.to_vec::<i64>().unwrap()), (&[images, width][..], counts));
    let ids = got.indices.to_vec::<i64>().unwrap().into_iter().zip(got.classes.to_vec::<i64>().unwrap());
    assert!(ids.zip(got.scores.to_vec::<f32>().unwrap()).eq(want));
}

fn stages() -> impl Strategy<Value = Stage> {
    let most = || select(vec![0, 1, 40, 300, 600, 1100, usize::MAX, usize::MAX, usize::MAX]);
    let bounds = (select(vec![0.0, 0.3, 0.7]), select(vec![-1.0, 0.5, 0.9]));
    (bounds, any::<bool>(), prop::bool::weighted(0.2), most(), most()).prop_map(
        |((threshold, above), multi_label, class_agnostic, max_candidates, max_kept)| Stage {
            threshold,
            above,
            multi_label,
            class_agnostic,
            max_candidates,
            max_kept,
        },
    )
}

#[test]
fn any_options_agree_with_the_cpu_however_the_batch_is_cut() {
    let low = Limits::tiny().with_binding_bytes(512 << 10).with_buffer_bytes(1 << 20);
    for device in [Device::unlimited(), Device::limited(low)] {
        let shapes = (0..5usize, select(vec![0, 1, 37, 256, 257, 700, 1025]), select(vec![1, 2, 3, 9]));
        check_on(device, 60, (shapes, stages(), any::<u64>()), |gpu, (shape, stage, seed)| {
            agrees_with_the_cpu(gpu, shape.into(), stage, seed);
            Ok(())
        });
    }
}

const EVERY_SCORE: Stage = Stage {
    threshold: 0.2,
    above: -1.0,
    multi_label: true,
    class_agnostic: false,
    max_candidates: usize::MAX,
    max_kept: usize::MAX,
};

#[test]
fn long_lists_take_several_merges_and_rounds() {
    agrees_with_the_cpu(gpu(), [2, 4500, 4], EVERY_SCORE, 1);
    agrees_with_the_cpu(gpu(), [1, 2200, 9], Stage { max_kept: 300, ..EVERY_SCORE }, 2);
    agrees_with_the_cpu(gpu(), [1, 9000, 3], Stage { max_candidates: 25_000, max_kept: 400, ..EVERY_SCORE }, 3);
}

#[test]
fn a_recording_finds_anew_which_rounds_have_work() {
    let host = cpu_boxes::random(6000, 600.0, 0.0, 7);
    let host_scores: Vec<f32> = host.iter().map(|one| one[0].fract()).collect();
    let (found, scores) = (gpu().full([6000, 4], f32::NAN).unwrap(), vector(&host_scores));
    let recording = gpu().record(|| boxes::nms_batch(&found, &scores, &Nms::new(0.3))).unwrap();
    let run = || indices(recording.run().map(|()| recording.output().clone()));
    assert_eq!(run(), [0; 0]);
    found.assign(upload(gpu(), &host)).unwrap();
    assert_eq!(run(), cpu_boxes::nms(&host, &host_scores, |_| 0, 0.3));
}

#[test]
fn labels_of_any_size_and_number_stay_apart() {
    let (host, mut random) = (cpu_boxes::random(5000, 900.0, 0.0, 4), Rng::with_seed(4));
    let scores: Vec<f32> = host.iter().map(|_| random.f32()).collect();
    // One label has most of the boxes, and small ones lie on both sides of it. The last two have the same tag.
    let label = |_| [random.i64(-150..0), 0, 0, 0, random.i64(1..150), 1 << 32, 0x9e37_79b1][random.usize(..7)];
    let labels: Vec<i64> = host.iter().map(label).collect();
    let want = cpu_boxes::nms(&host, &scores, |index| labels[index], 0.3);
    for most in [200, 520, 5000] {
        let options = Nms::new(0.3).labels(&vector(&labels)).max_kept(most);
        let got = indices(boxes::nms_batch(&upload(gpu(), &host), &vector(&scores), &options));
        assert_eq!(got, want[..most.min(want.len())]);
    }
}

#[test]
fn dispatches_are_few_and_do_not_grow_with_the_batch() {
    let gpu = limited(Limits::webgpu());
    let dispatches = |images: usize, options: &Nms| {
        let raw = gpu.zeros([images, 84, 8400], DType::F16).unwrap().transpose(1, 2).unwrap();
        let before = gpu.counters().dispatches;
        let kept = boxes::nms_batch(&raw.slice(2, ..4).unwrap(), &raw.slice(2, 4..).unwrap(), options).unwrap();
        let spent = gpu.counters().dispatches - before;
        assert_eq!(kept.counts.to_vec::<i64>().unwrap(), vec![0; images]);
        spent
    };
    let prediction = Nms::new(0.45).score_above(0.25).max_kept(300);
    let validation = prediction.clone().multi_label(true).max_candidates(30_000);
    for (options, images, most) in [(prediction, 32, 7), (validation, 8, 12)] {
        let spent = [1, images].map(|images| dispatches(images, &options));
        // GL's software adapter has far less time for a dispatch, so there the watchdog cuts the work.
        let is_cut = gpu.adapter().is_software && gpu.adapter().backend == "gl";
        assert!(if is_cut { spent[0] <= 2 * most } else { spent == [most; 2] }, "{spent:?}");
    }
}

/// Mesa ends loops in silence. Here no pair can be ruled out, and the answer depends on the last ones compared.
#[test]
fn no_round_is_too_long_when_every_pair_must_be_compared() {
    // A left edge this small takes a box out of the safe range, and its bounds then meet every other's.
    let slow = |row: usize| [1e-30, 2.0 * row as f32, 1.0, 2.0 * row as f32 + 1.0];
    let falling = |count: usize| vector(&(0..count as i32).map(|index| -index).collect::<Vec<_>>());
    let twins: Vec<Corners> = (0..9999).map(|index| slow(index.min(298))).chain([slow(299)]).collect();
    let kept = boxes::nms_batch(&upload(gpu(), &twins), &falling(10_000), &Nms::new(0.5).max_kept(300));
    assert!(indices(kept).into_iter().eq((0..299).chain([9999])));

    let pairs: Vec<Corners> = (0..2100).map(|index| slow(index - index % 64 / 63)).collect();
    let one_label = Nms::new(0.5).labels(&gpu().zeros([2100], DType::I64).unwrap());
    let kept = boxes::nms_batch(&upload(gpu(), &pairs), &falling(2100), &one_label);
    assert!(indices(kept).into_iter().eq((0..2100).filter(|index| index % 64 != 63)));

    // In `f64`, a box's bounds meet every other's if a side is this short.
    let sliver = |index: i32| [0.0, 0.0, 1e-130, 1000.0 + f64::from(index - index % 64 / 63)];
    let slivers = gpu().tensor((0..1100).map(sliver).collect::<Vec<_>>().as_flattened(), [1100, 4]).unwrap();
    let kept = boxes::nms_batch(&slivers, &falling(1100), &Nms::new(0.9999).overlap(Overlap::iou().offset(1)));
    assert!(indices(kept).into_iter().eq((0..1100).filter(|index| index % 64 != 63)));

    // Below a threshold of 0, boxes that are apart could pass it. These are far enough apart not to.
    let far = (upload(gpu(), &pairs[..600]).cast(DType::F64) * 9).eval().unwrap();
    let costliest = Nms::new(-0.01).overlap(Overlap::ciou().offset(1));
    let kept = boxes::nms_batch(&far, &falling(600), &costliest);
    assert!(indices(kept).into_iter().eq((0..600).filter(|index| index % 64 != 63)));
}

/// Pairs are ruled out by their bounds, which are shrunk as far as the threshold allows. Boxes of one height that slide
/// past each other come closest to that bound. Some here are flat, reversed or far off.
#[test]
fn ruling_pairs_out_changes_nothing() {
    let mut random = Rng::with_seed(5);
    let draw = |index: i32| {
        let [x, y, width] =
            [random.i32(0..40) + [0, 0, 16_777_000][index as usize % 3], 9 * random.i32(0..3), random.i32(-2..14)];
        [x, y, x + width, y + if index % 17 == 0 { -3 } else { 4 }, if index % 5 == 0 { index } else { 0 }]
    };
    let numbers = gpu().tensor((0..240).map(draw).collect::<Vec<_>>().as_flattened(), [240, 5]).unwrap();
    let scores = vector(&(0..240).map(|_| random.f32()).collect::<Vec<_>>());
    let upright = numbers.slice(1, ..4).unwrap();
    let turned = Tensor::concat(
        1,
        [boxes::convert(&upright, BoxFormat::Xyxy, BoxFormat::Cxcywh).unwrap(), numbers.slice(1, 4..).unwrap()],
    );
    let (single, double) = (upright.cast(DType::F32).eval().unwrap(), upright.cast(DType::F64).eval().unwrap());
    for (found, overlap) in [
        (&single, Overlap::iou()),
        (&single, Overlap::iof()),
        (&single, Overlap::giou().offset(1)),
        (&double, Overlap::ciou().offset(1)),
        (&turned.unwrap(), Overlap::iou().format(BoxFormat::CxcywhRadians)),
    ] {
        let matrix = boxes::overlaps(found, found, overlap.dtype(DType::F64)).unwrap();
        for threshold in [-0.2, 0.0, 0.003, 0.2, 0.333_333, 0.499_999, 0.5, 0.714_285, 0.999, 1.0] {
            let want = indices(boxes::nms_from_overlaps(&matrix, &scores, &Nms::new(threshold)));
            let got = indices(boxes::nms_batch(found, &scores, &Nms::new(threshold).overlap(overlap)));
            assert_eq!(got, want, "{overlap:?} above {threshold}");
        }
    }
}

#[test]
fn a_matrix_is_read_from_the_kept_row_to_the_later_column() {
    let (count, mut random) = (1100, Rng::with_seed(6));
    let host: Vec<u8> = (0..2 * count * count).map(|_| if random.u16(..400) == 0 { 8 } else { 7 }).collect();
    let host_scores: Vec<f32> = (0..2 * count).map(|_| random.f32()).collect();
    let matrix = gpu().tensor(&host, [2, count, count]).unwrap().transpose(1, 2).unwrap();
    let scores = gpu().tensor(&host_scores, [2, count]).unwrap();
    for classes in [1, 3] {
        let labels = (gpu().iota([2, count], 1, DType::I64) % classes).eval().unwrap();
        let options = if classes == 1 { Nms::new(7.0) } else { Nms::new(7.0).labels(&labels) };
        let want = host.chunks(count * count).zip(host_scores.chunks(count)).flat_map(|(matrix, scores)| {
            cpu_boxes::greedy(scores, count, |index| index as i64 % classes, |a, b| matrix[b * count + a] > 7)
        });
        assert!(want.eq(indices(boxes::nms_from_overlaps(&matrix, &scores, &options))));
    }
    // The `f32` nearest to 0.3 is above it.
    let third = gpu().tensor(&[f32::NAN, 0.3, f32::NAN, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0], [3, 3]).unwrap();
    assert_eq!(indices(boxes::nms_from_overlaps(&third, &vector(&[3, 2, 1]), &Nms::new(0.3))), [0, 2]);
}

#[test]
fn scores_come_back_as_they_were_given() {
    let odd = [-0.0, f32::NAN, 0.0, f32::NEG_INFINITY, f32::INFINITY, -1e-45, 0.25];
    let apart: Vec<Corners> = (0..7u8).map(f32::from).map(|x| [x, 0.0, x + 1.0, 1.0]).collect();
    let kept = |options: Nms| boxes::nms_batch(&upload(gpu(), &apart), &vector(&odd), &options);
    let all = kept(Nms::new(0.5)).unwrap().scores.to_vec::<f32>().unwrap();
    let want = [4, 6, 0, 2, 5, 3].map(|index| odd[index]).into_iter().chain([0.0]);
    assert!(all.into_iter().map(f32::to_bits).eq(want.map(f32::to_bits)));
    assert_eq!(indices(kept(Nms::new(0.5).score_above(-0.0))), [4, 6]);
    assert_eq!(indices(kept(Nms::new(0.5).score_above(f64::NEG_INFINITY))), [4, 6, 0, 2, 5]);
    assert_eq!(indices(kept(Nms::new(0.5).score_above(0.25).min_score(0.0))), [4]);
    let one_image =
        boxes::nms(&upload(gpu(), &apart), &vector(&odd), &Nms::new(0.5).score_above(-1.0).max_candidates(3));
    assert_eq!(one_image.unwrap().indices.to_vec::<i64>().unwrap(), [4, 6, 0]);
}

#[test]
fn bad_arguments_are_refused() {
    let everywhere = |shape: &[usize]| vector(&[0.5f32]).broadcast_to(shape).unwrap();
    let (found, scores, rule) = (everywhere(&[2, 3, 4]), everywhere(&[2, 3]), Nms::new(0.5));
    let (labels, multi_label) = (gpu().zeros([2, 3], DType::U8).unwrap(), rule.clone().multi_label(true));
    assert_fails(boxes::nms_batch(&found, &everywhere(&[3, 2]), &rule), ErrorKind::Shape, "[2, 3, classes]");
    assert_fails(boxes::nms_batch(&found, &everywhere(&[2, 3, 0]), &rule), ErrorKind::Shape, "[2, 3, classes]");
    assert_fails(boxes::nms_batch(&found, &scores, &rule.clone().labels(&vector(&[0; 3]))), ErrorKind::Shape, "labels");
    assert_fails(
        boxes::nms_batch(&found, &scores, &multi_label.clone().labels(&labels)),
        ErrorKind::Argument,
        "labels",
    );
    assert_fails(boxes::nms_batch(&found, &scores, &rule.clone().score_above(f64::NAN)), ErrorKind::Argument, "NaN");
    assert_fails(boxes::nms_batch(&found, &scores, &rule.clone().max_kept(1 << 40)), ErrorKind::Size, "kept");
    assert_fails(boxes::nms_batch(&found, &everywhere(&[2, 3, 16_001]), &multi_label), ErrorKind::Size, "classes");
    assert_fails(boxes::nms(&found, &scores, &rule), ErrorKind::Shape, "nms_batch");
    assert_fails(boxes::nms(&everywhere(&[2, 4]), &scores, &multi_label), ErrorKind::Argument, "nms_batch");
    assert_fails(boxes::nms_from_overlaps(&found, &scores, &rule), ErrorKind::Shape, "[..., N, N]");
    let vast = boxes::nms_from_overlaps(&everywhere(&[1 << 20; 2]), &everywhere(&[1 << 20]), &rule);
    assert_fails(vast, ErrorKind::Size, "rows of overlaps");
    assert_fails(boxes::convert(&scores, BoxFormat::Xyxy, BoxFormat::Xywh), ErrorKind::Shape, "[..., 4]");
    assert_fails(boxes::convert(&found, BoxFormat::Xyxy, BoxFormat::CxcywhRadians), ErrorKind::Argument, "upright");
}
