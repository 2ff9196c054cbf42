//! Boxes of `f64` are computed in `f64`: these are tiny, and so far out that `f32` would round each to a point.

use fastrand::Rng;
use stridewise::boxes::{self, BoxFormat, Measure, Nms, Overlap};
use stridewise::{DType, ErrorKind, Tensor};

use crate::boxes::upright_measures;
use crate::{assert_fails, gpu, vector};

type Corners = [f64; 4];

/// On a binary grid, so that every format holds them exactly.
fn far_boxes(count: usize, seed: u64) -> Vec<Corners> {
    let mut random = Rng::with_seed(seed);
    let mut draw = || {
        let [x, y, width, height] =
            [0..2048, 0..2048, 1..512, 1..512].map(|range| f64::from(random.u16(range)) / 4096.0);
        [5e7 + x, 9e7 + y, 5e7 + x + width, 9e7 + y + height]
    };
    (0..count).map(|_| draw()).collect()
}

fn upload(boxes: &[Corners], format: BoxFormat) -> Tensor {
    let written = |&[left, top, right, bottom]: &Corners| match format {
        BoxFormat::Xywh => [left, top, right - left, bottom - top],
        BoxFormat::Cxcywh => [(left + right) / 2.0, (top + bottom) / 2.0, right - left, bottom - top],
        _ => [left, top, right, bottom],
    };
    gpu().tensor(&boxes.iter().flat_map(written).collect::<Vec<_>>(), [boxes.len(), 4]).unwrap()
}

fn measured(measure: Measure, a: &Corners, b: &Corners) -> f64 {
    let sides = |one: &Corners| [one[2] - one[0], one[3] - one[1]];
    let area = |[width, height]: [f64; 2]| width * height;
    let shared = area([0, 1].map(|axis| (a[axis + 2].min(b[axis + 2]) - a[axis].max(b[axis])).max(0.0)));
    let hull = [0, 1].map(|axis| a[axis + 2].max(b[axis + 2]) - a[axis].min(b[axis]));
    let united = area(sides(a)) + area(sides(b)) - shared;
    let apart = [0, 1].map(|axis| (a[axis] + a[axis + 2] - b[axis] - b[axis + 2]) / 2.0);
    let (iou, distance) = (shared / united, (apart[0].hypot(apart[1]) / hull[0].hypot(hull[1])).powi(2));
    let slant = |[width, height]: [f64; 2]| width.atan2(height);
    let aspect = ((slant(sides(a)) - slant(sides(b))) / std::f64::consts::FRAC_PI_2).powi(2);
    match measure {
        Measure::Iou => iou,
        Measure::Iof => shared / area(sides(a)),
        Measure::Giou => iou - (area(hull) - united) / area(hull),
        Measure::Diou => iou - distance,
        _ => iou - distance - aspect * aspect / (1.0 - iou + aspect),
    }
}

#[test]
fn every_measure_in_every_format() {
    let (a, b) = (far_boxes(37, 1), far_boxes(70, 2));
    for (measure, &format) in
        upright_measures().zip(BoxFormat::ALL.iter().filter(|format| !format.is_rotated()).cycle())
    {
        let (first, second, overlap) = (upload(&a, format), upload(&b, format), Overlap::new(measure).format(format));
        let wide = boxes::overlaps(&first, &second, overlap.dtype(DType::F64)).unwrap().to_vec::<f64>().unwrap();
        let most_error = if matches!(measure, Measure::Iou | Measure::Iof) { 0.0 } else { 1e-14 };
        for (got, want) in wide.iter().zip(a.iter().flat_map(|a| b.iter().map(|b| measured(measure, a, b)))) {
            assert!((got - want).abs() <= most_error, "{measure}: {got}, not {want}");
        }
        let narrow = boxes::overlaps(&first, &second, overlap).unwrap().to_vec::<f32>().unwrap();
        assert!(narrow.into_iter().eq(wide.into_iter().map(|overlap| overlap as f32)), "{measure}");
    }
}

#[test]
fn one_set_of_f64_is_enough() {
    let exact = gpu().tensor(&[1i64 << 40, 0, (1 << 40) + 4, 1], [1, 4]).unwrap();
    let half = upload(&[[2f64.powi(40), 0.0, 2f64.powi(40) + 2.0, 1.0]], BoxFormat::Xyxy);
    for (a, b) in [(&exact, &half), (&half, &exact)] {
        assert_eq!(boxes::overlaps(a, b, Overlap::iou().aligned(true)).unwrap().to_vec::<f32>().unwrap(), [0.5]);
        assert_eq!(boxes::best_match(a, b, Overlap::iou()).unwrap().overlaps.to_vec::<f32>().unwrap(), [0.5]);
    }
    assert_fails(boxes::overlaps(&half, &half, Overlap::iou().dtype(DType::I32)), ErrorKind::DType, "i32");
}

#[test]
fn best_match_among_few_and_many() {
    for (count, candidates, measure) in
        [(3000, 9, Measure::Iou), (2, 70_000, Measure::Iou), (300, 3000, Measure::Iou), (2, 70_000, Measure::Ciou)]
    {
        let (a, b) = (far_boxes(count, 3), far_boxes(candidates, 4));
        let overlap = Overlap::new(measure).dtype(DType::F64);
        let best = boxes::best_match(&upload(&a, BoxFormat::Xyxy), &upload(&b, BoxFormat::Xyxy), overlap).unwrap();
        let got = best.overlaps.to_vec::<f64>().unwrap().into_iter().zip(best.indices.to_vec::<i64>().unwrap());
        for (one, (overlap, index)) in a.iter().zip(got) {
            let all = b.iter().map(|other| measured(measure, one, other)).zip(0..);
            let want = all.reduce(|best, next| if next.0 > best.0 { next } else { best }).unwrap();
            assert!(
                index == want.1 && (overlap - want.0).abs() <= 1e-14,
                "{count} x {candidates}: {index}, not {want:?}"
            );
        }
    }
}

#[test]
fn nms_drops_twins_and_compares_the_threshold_in_f64() {
    let host = [far_boxes(1300, 5), far_boxes(1300, 5)].concat();
    let kept = |host: &[Corners], threshold| {
        let falling: Vec<_> = (0..host.len() as i32).map(|index| -index).collect();
        let kept = boxes::nms(&upload(host, BoxFormat::Xyxy), &vector(&falling), &Nms::new(threshold)).unwrap();
        kept.indices.to_vec::<i64>().unwrap()
    };
    let mut want: Vec<i64> = Vec::new();
    for (one, index) in host.iter().zip(0..) {
        if want.iter().all(|&other| measured(Measure::Iou, &host[other as usize], one) <= 0.3) {
            want.push(index);
        }
    }
    assert_eq!(kept(&host, 0.3), want);

    let (pair, third) = ([[0.0, 0.0, 3.0, 1.0], [0.0, 0.0, 1.0, 1.0]], 1.0f64 / 3.0);
    assert_eq!((kept(&pair, third), kept(&pair, third.next_down())), (vec![0, 1], vec![0]));
}
