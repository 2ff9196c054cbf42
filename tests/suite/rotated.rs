//! Rotated boxes against true geometry in `f64`.

use std::f64::consts::FRAC_PI_2;

use fastrand::Rng;
use oracles::boxes::{self as cpu_boxes, Rotated};
use stridewise::boxes::{self, BoxFormat, Nms, Overlap};
use stridewise::{DType, ErrorKind, Gpu, Limits, Tensor};

use crate::{assert_fails, gpu, limited, vector};

const IOU: Overlap = Overlap::iou().format(BoxFormat::CxcywhRadians);
const IOF: Overlap = Overlap::iof().format(BoxFormat::CxcywhRadians);
const PAIRS: usize = 20_000;

fn upload(gpu: &Gpu, boxes: &[Rotated], dtype: DType) -> Tensor {
    gpu.tensor(boxes.as_flattened(), [boxes.len(), 5]).unwrap().cast(dtype).eval().unwrap()
}

fn between(random: &mut Rng, low: f64, high: f64) -> f64 {
    low + (high - low) * random.f64()
}

/// Of either sign, and any size from 10^low to 10^high.
fn any_size(random: &mut Rng, low: f64, high: f64) -> f64 {
    10f64.powf(between(random, low, high)) * if random.bool() { 1.0 } else { -1.0 }
}

fn ordinary(random: &mut Rng) -> Rotated {
    [(0.0, 100.0), (0.0, 100.0), (5.0, 100.0), (5.0, 100.0), (-7.0, 7.0)].map(|(low, high)| between(random, low, high))
}

/// Moved along its own axes.
fn moved([x, y, width, height, angle]: Rotated, along: f64, across: f64) -> Rotated {
    let (sin, cos) = angle.sin_cos();
    [x + along * cos - across * sin, y + along * sin + across * cos, width, height, angle]
}

/// The same rectangle, written with its angle some right angles further on.
fn rewritten([x, y, width, height, angle]: Rotated, quarters: i32) -> Rotated {
    let sides = if quarters % 2 == 0 { [width, height] } else { [height, width] };
    [x, y, sides[0], sides[1], angle + f64::from(quarters) * FRAC_PI_2]
}

/// Checks IoU and IoF of random pairs, each way round, to the manual's bounds.
fn holds_for(name: &str, dtypes: &[DType], mut pair: impl FnMut(&mut Rng) -> [Rotated; 2]) {
    let mut random = Rng::with_seed(1);
    for &dtype in dtypes {
        let rounded =
            |one: Rotated| one.map(|number| if dtype == DType::F32 { f64::from(number as f32) } else { number });
        let mut draw = |index| {
            let [a, b] = pair(&mut random).map(rounded);
            if index % 2 == 0 { (a, b) } else { (b, a) }
        };
        let (first, second): (Vec<_>, Vec<_>) = (0..PAIRS).map(&mut draw).unzip();
        let (a, b) = (upload(gpu(), &first, dtype), upload(gpu(), &second, dtype));
        let [iou, iof] =
            [IOU, IOF].map(|it| boxes::overlaps(&a, &b, it.aligned(true)).unwrap().to_vec::<f32>().unwrap());
        let (mut worst, mut meeting) = ([0.0f64; 2], 0);
        for ((a, b), got) in first.iter().zip(&second).zip(iou.into_iter().zip(iof)) {
            let sides = [a[2], a[3], b[2], b[3]];
            let ratio = sides.into_iter().fold(0.0, f64::max) / sides.into_iter().fold(f64::MAX, f64::min);
            // On a scale near 1, as an area could be past the range of `f64`.
            let scale = 2f64.powi(-a[2].log2() as i32);
            let [p, q] = [a, b].map(|one| [one[0] * scale, one[1] * scale, one[2] * scale, one[3] * scale, one[4]]);
            let want = [cpu_boxes::rotated_iou(&p, &q), cpu_boxes::rotated_intersection(&p, &q) / (p[2] * p[3])];
            for (got, want) in <[f32; 2]>::from(got).map(f64::from).into_iter().zip(want) {
                let error = (got - want).abs();
                let is_right = (0.0..=1.0).contains(&got) && error <= (2e-6 * ratio).min(1e-4);
                assert!(is_right, "{name} in {dtype}: {a:?} and {b:?} give {got}, not {want}");
                worst = [worst[0].max(error), worst[1].max(error / ratio)];
            }
            meeting += usize::from(want[1] > 0.0);
        }
        println!("{name} in {dtype}: off by {:.1e}, and by {:.1e} times the ratio of the sides", worst[0], worst[1]);
        assert!(meeting > PAIRS / 10, "{name}: only {meeting} pairs meet");
    }
}

const BOTH: &[DType] = &[DType::F32, DType::F64];

#[test]
fn ordinary_and_nearly_equal_boxes() {
    holds_for("ordinary", BOTH, |random| [ordinary(random), ordinary(random)]);
    holds_for("nearly equal", BOTH, |random| {
        let one = ordinary(random);
        let nudged =
            one.map(|number| if random.bool() { number } else { number * (1.0 + any_size(random, -9.0, -3.0)) });
        [one, rewritten(nudged, random.i32(-4..5))]
    });
}

#[test]
fn touching_boxes_and_shared_edges() {
    holds_for("touching", BOTH, |random| {
        let mut one = ordinary(random);
        one[4] = [one[4], 0.0, FRAC_PI_2 / 2.0, any_size(random, -30.0, -3.0)][random.usize(..4)];
        let [width, height] = [one[2], one[3]].map(|side| side * f64::from(random.u8(1..5)) / 2.0);
        let mut flush = |own: f64, other: f64| [0.0, own - other, own + other][random.usize(..3)] / 2.0;
        let mut other = moved([one[0], one[1], width, height, one[4]], flush(one[2], width), flush(one[3], height));
        other[4] += if random.bool() { 0.0 } else { any_size(random, -9.0, -2.0) };
        [one, rewritten(other, random.i32(0..4))]
    });
}

#[test]
fn thin_boxes_and_specks() {
    holds_for("thin", BOTH, |random| {
        let (length, slimness) = (between(random, 50.0, 2000.0), any_size(random, -9.0, -1.0).abs());
        let one = [0.0, 0.0, length, length * slimness, between(random, -4.0, 4.0)];
        let mut other = moved(one, any_size(random, -9.0, 0.0) * length, between(random, -1.0, 1.0) * one[3]);
        other[4] += slimness * any_size(random, -2.0, 1.0);
        [one, rewritten(other, random.i32(0..3))]
    });
    holds_for("thin and ordinary", BOTH, |random| {
        let [x, y, width, height, angle] = ordinary(random);
        [ordinary(random), [x, y, width * 10.0, height * any_size(random, -9.0, 0.0).abs(), angle]]
    });
    holds_for("a speck on an edge", BOTH, |random| {
        let (mut one, size) = (ordinary(random), any_size(random, -7.0, 1.0).abs());
        let along = [between(random, -0.5, 0.5), 0.5][random.usize(..2)] * one[2];
        one = moved([0.0, 0.0, one[2], one[3], one[4]], along, one[3] / 2.0);
        let [x, y, width, height, angle] = ordinary(random);
        [one, [x * size / 100.0, y * size / 100.0, width * size / 30.0, height * size / 30.0, angle]]
    });
}

#[test]
fn far_off_boxes_and_every_scale() {
    for (dtype, farthest, powers) in [(DType::F32, 7.0, 30.0), (DType::F64, 15.0, 300.0)] {
        holds_for("far off", &[dtype], |random| {
            let (x, y, turns) =
                (any_size(random, 3.0, farthest), any_size(random, 3.0, farthest), any_size(random, 0.0, 5.0));
            [(); 2].map(|()| ordinary(random)).map(|one| [one[0] + x, one[1] + y, one[2], one[3], one[4] + turns])
        });
        holds_for("scaled", &[dtype], |random| {
            let scale = any_size(random, -powers, powers).abs();
            [(); 2]
                .map(|()| ordinary(random))
                .map(|one| [one[0] * scale, one[1] * scale, one[2] * scale, one[3] * scale, one[4]])
        });
    }
}

#[test]
fn what_is_plain_is_exact() {
    let (one, nan, max) = ([1.0, 2.0, 30.0, 20.0, 0.7], f64::NAN, f64::MAX);
    let cases = [
        (one, one, 1.0),
        ([2.0, 3.0, 5.0, 1e-9, 2.0], one, 1.0),
        (one, moved(one, 30.001, 0.0), 0.0),
        ([0.0, 0.0, 2.0, 2.0, 0.0], [2.0, 0.0, 2.0, 2.0, 0.0], 0.0),
        ([-max, max, 1.0, 1.0, max], [max, -max, 1e-320, 1.0, 0.0], 0.0),
        (one, [1.0, 2.0, -30.0, -20.0, 0.7], 0.0),
        ([0.0; 5], [0.0; 5], 0.0),
        ([0.0; 5], [1e9, 0.0, 1.0, 1.0, nan], nan),
        ([0.0, f64::INFINITY, 1.0, 1.0, 0.0], one, nan),
    ];
    let [a, b] = [cases.map(|case| case.0), cases.map(|case| case.1)].map(|set| upload(gpu(), &set, DType::F64));
    let all_pairs = boxes::overlaps(&a, &b, IOF).unwrap().as_strided([cases.len()], [cases.len() as isize + 1], 0);
    for got in [all_pairs, boxes::overlaps(&a, &b, IOF.aligned(true))] {
        let got = got.unwrap().to_vec::<f32>().unwrap();
        assert!(got.iter().map(|it| it.to_bits()).eq(cases.map(|case| (case.2 as f32).to_bits())), "{got:?}");
    }
}

#[test]
fn every_call_gives_the_same_bits_under_any_limits() {
    let turned = |count, seed| cpu_boxes::turned(&cpu_boxes::random(count, 500.0, 0.0, seed), seed);
    let small = limited(Limits::tiny().with_binding_bytes(1 << 10).with_workgroups_per_axis(40));
    // The first is large enough for a thread to take more than a word's worth of rows.
    for (gpu, rows, columns) in [(gpu(), 2050, 2400), (&small, 30, 70)] {
        let a = gpu.tensor(turned(2 * rows, 1).as_flattened(), [2, rows, 5]).unwrap();
        let b = gpu.tensor(turned(columns, 2).as_flattened(), [columns, 5]).unwrap().flip(0).unwrap();
        let all_pairs = boxes::overlaps(&a, &b, IOU).unwrap();
        let some = |tensor: &Tensor| tensor.slice_step(1, .., rows / 30).unwrap();
        let each = some(&a).unsqueeze(2).unwrap();
        let each = each.broadcast_to([2, each.shape()[1], columns, 5]).unwrap();
        let aligned = boxes::overlaps(&each, &b, IOU.aligned(true)).unwrap();
        assert!(aligned.to_bytes().unwrap() == some(&all_pairs).to_bytes().unwrap());

        let few = |tensor: &Tensor| tensor.slice(1, ..20).unwrap();
        let best = boxes::best_match(&few(&a), &b, IOU).unwrap();
        assert_eq!(best.overlaps.to_bytes().unwrap(), few(&all_pairs).max(2).eval().unwrap().to_bytes().unwrap());
        assert_eq!(best.indices.to_bytes().unwrap(), few(&all_pairs).argmax(2).eval().unwrap().to_bytes().unwrap());
    }
}

#[test]
fn other_measures_and_offsets_are_refused() {
    let (five, four) = (gpu().zeros([1, 5], DType::F32).unwrap(), gpu().zeros([1, 4], DType::F32).unwrap());
    let giou = Overlap::giou().format(BoxFormat::CxcywhRadians);
    assert_fails(boxes::overlaps(&five, &five, giou), ErrorKind::Argument, "not giou");
    assert_fails(boxes::best_match(&five, &five, IOU.offset(1)), ErrorKind::Argument, "offset");
    assert_fails(boxes::nms(&five, &vector(&[1]), &Nms::new(0.5).overlap(giou)), ErrorKind::Argument, "not giou");
    assert_fails(boxes::overlaps(&five, &four, IOU), ErrorKind::Shape, "[..., N, 5]");
    assert_fails(boxes::overlaps(&five, &five, Overlap::iou()), ErrorKind::Shape, "cxcywh_radians");
}

#[test]
fn degrees_turn_the_other_way_and_the_ambiguous_name_is_refused() {
    // A bar that rises to the right on a screen, and a speck near its upper end.
    let pair = gpu().tensor(&[70, 30, 2, 2, 0, 50, 50, 80, 10, 45], [2, 5]).unwrap();
    let iof = boxes::overlaps(&pair, &pair, Overlap::iof().format("cxcywh_degrees".parse().unwrap())).unwrap();
    assert_eq!(iof.to_vec::<f32>().unwrap()[1], 1.0);
    assert_fails("cxcywhr".parse::<BoxFormat>(), ErrorKind::Argument, "cxcywh_radians, cxcywh_degrees");
}
