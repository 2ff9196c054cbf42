//! Overlaps and matching against plain Rust.

use fastrand::Rng;
use oracles::boxes::{self as cpu_boxes, Corners};
use oracles::mirror::Mirror;
use stridewise::boxes::{self, Measure, Overlap};
use stridewise::{DType, ErrorKind, Gpu, Limits, Tensor};

use crate::{assert_fails, gpu, limited};

pub fn upright_measures() -> impl Iterator<Item = Measure> {
    Measure::ALL.iter().copied().filter(|&measure| measure != Measure::ProbIou)
}

pub fn upload(gpu: &Gpu, boxes: &[Corners]) -> Tensor {
    gpu.tensor(boxes.as_flattened(), [boxes.len(), 4]).unwrap()
}

fn all_pairs<'a>(a: &'a [Corners], b: &'a [Corners]) -> impl Iterator<Item = f32> + 'a {
    a.iter().flat_map(|a| b.iter().map(|b| cpu_boxes::iou(a, b)))
}

#[test]
fn iou_has_the_cpus_bits_at_every_scale() {
    for scale in [1.0, 1e-3, 3e-11, 1e-22, 1e7, 1e15] {
        let scaled = |(count, seed)| -> Vec<Corners> {
            cpu_boxes::random(count, 200.0, 0.0, seed).iter().map(|one| one.map(|x| (x - 100.0) * scale)).collect()
        };
        let [a, b] = [(701, 1), (1003, 2)].map(scaled);
        let got = boxes::overlaps(&upload(gpu(), &a), &upload(gpu(), &b), Overlap::iou()).unwrap();
        let got = got.to_vec::<f32>().unwrap().into_iter().map(f32::to_bits);
        assert!(got.eq(all_pairs(&a, &b).map(f32::to_bits)), "scale {scale:e}");
    }
}

/// The two paths have code of their own. A left edge of 1e-30 takes the slow one, and rounds away in every step.
#[test]
fn the_fast_and_slow_paths_give_the_same_bits_in_every_measure() {
    let first = |left: f32| -> Vec<Corners> {
        cpu_boxes::random(200, 200.0, 0.0, 1)
            .iter()
            .map(|&[_, top, right, bottom]| [left, top, right, bottom])
            .collect()
    };
    let second: Vec<_> = cpu_boxes::random(300, 200.0, 0.0, 2).iter().map(|one| one.map(|x| x + 1.0)).collect();
    for (measure, offset) in upright_measures().flat_map(|measure| [(measure, 0), (measure, 1)]) {
        let [fast, slow] = [0.0, 1e-30].map(|left| {
            let (first, second) = (upload(gpu(), &first(left)), upload(gpu(), &second));
            boxes::overlaps(&first, &second, Overlap::new(measure).offset(offset)).unwrap().to_bytes().unwrap()
        });
        assert!(fast == slow, "{measure} with offset {offset}");
    }
}

#[test]
fn boxes_and_outputs_may_have_any_layout_and_size() {
    for (gpu, most) in [(&limited(Limits::metal()), 300), (&limited(Limits::tiny()), 30)] {
        for seed in 0..20 {
            let random = &mut Rng::with_seed(seed);
            let sizes = [random.usize(1..most), random.usize(1..most)];
            let mut a = Mirror::random(gpu, random, &[sizes[0], 4], false, |_| f32::NAN).unwrap();
            let mut b = Mirror::random(gpu, random, &[sizes[1], 4], false, |_| f32::NAN).unwrap();
            let [first, second] = [0, 1].map(|which| cpu_boxes::random(sizes[which], 150.0, 0.0, seed + which as u64));
            for (mirror, boxes) in [(&mut a, &first), (&mut b, &second)] {
                mirror.view.write(boxes.as_flattened()).unwrap();
            }
            let mut out = Mirror::random(gpu, random, &sizes, false, Rng::f32).unwrap();
            boxes::overlaps_into(&a.view, &b.view, Overlap::iou(), &out.view).unwrap();
            out.expect(all_pairs(&first, &second));
            assert!(out.agrees().unwrap(), "{:?} and {:?} into {:?}", a.view, b.view, out.view);
        }
    }
}

#[test]
fn overlaps_may_overwrite_their_own_boxes() {
    let host = cpu_boxes::random(4, 50.0, 0.0, 3);
    let four = upload(gpu(), &host);
    boxes::overlaps_into(&four, &four, Overlap::iou(), &four).unwrap();
    assert!(all_pairs(&host, &host).eq(four.to_vec::<f32>().unwrap()));
}

#[test]
fn best_match_for_many_against_few_and_few_against_many() {
    let gpu = limited(Limits::webgpu().with_binding_bytes(1 << 20));
    for (count, candidates) in [(40_000, 37), (3, 100_003), (1, 1), (700, 700)] {
        let (a, mut b) = (cpu_boxes::random(count, 900.0, 0.0, 4), cpu_boxes::random(candidates, 900.0, 0.0, 5));
        // Each candidate comes twice, and the first must win.
        b.extend(b.clone());
        let best = boxes::best_match(&upload(&gpu, &a), &upload(&gpu, &b), Overlap::iou()).unwrap();
        let got = best.overlaps.to_vec::<f32>().unwrap().into_iter().zip(best.indices.to_vec::<i64>().unwrap());
        assert!(got.eq(a.iter().map(|one| cpu_boxes::best_match(one, &b))), "{count} x {candidates}");
    }
    assert!(gpu.counters().bytes_pooled < 16 << 20);
}

#[test]
fn best_match_is_the_first_maximum_of_the_matrix_for_every_measure_and_batch() {
    // On a grid of half pixels, so that many boxes touch, or meet only by the offset; and some are extreme.
    let mut random = Rng::with_seed(6);
    let mut scatter = |shape: &[usize]| {
        let draw = |_| {
            let [x, y, width, height] = [-20..20, -20..20, -2..6, -2..6].map(|range| f32::from(random.i8(range)) / 2.0);
            let scale = [f32::NAN, 1e30, 1e-40].get(random.usize(..40)).copied().unwrap_or(1.0);
            [x, y, x + width, y + height].map(|corner| corner * scale)
        };
        upload(gpu(), &(0..shape.iter().product::<usize>() / 4).map(draw).collect::<Vec<_>>()).reshape(shape).unwrap()
    };
    let (a, b) = (scatter(&[2, 1, 200, 4]), scatter(&[3, 41, 4]));
    let first_highest = |row: &[f32]| {
        let numbers = row.iter().copied().zip(0i64..).filter(|(overlap, _)| !overlap.is_nan());
        numbers.reduce(|best, next| if next.0 > best.0 { next } else { best }).unwrap_or((0.0, -1))
    };
    for overlap in upright_measures().map(Overlap::new).chain([Overlap::iou().offset(1)]) {
        let matrix = boxes::overlaps(&a, &b, overlap).unwrap().to_vec::<f32>().unwrap();
        let best = boxes::best_match(&a, &b, overlap).unwrap();
        assert_eq!(best.overlaps.shape(), [2, 3, 200]);
        let got = best.overlaps.to_vec::<f32>().unwrap().into_iter().zip(best.indices.to_vec::<i64>().unwrap());
        assert!(got.eq(matrix.chunks(41).map(first_highest)), "{overlap:?}");
    }
}

#[test]
fn best_match_takes_minus_infinity_and_more_candidates_than_a_grid_has_threads() {
    let gpu = limited(Limits::webgpu().with_workgroups_per_axis(2));
    let (vast, small) = (upload(&gpu, &[[1e38, 0.0, 0.0, 8.0]]), upload(&gpu, &[[1.0, 0.0, 2.0, 1.0]; 3000]));
    let best = boxes::best_match(&vast, &small, Overlap::giou()).unwrap();
    assert_eq!(best.overlaps.to_vec::<f32>().unwrap(), [f32::NEG_INFINITY]);
    assert_eq!(best.indices.to_vec::<i64>().unwrap(), [0]);
}

#[test]
fn bad_boxes_are_refused() {
    let zeros = |shape: &[usize]| gpu().zeros(shape, DType::F32).unwrap();
    let (two, three, iou) = (zeros(&[2, 4]), zeros(&[3, 4]), Overlap::iou());
    assert_fails(boxes::overlaps(&two, &zeros(&[2, 5]), iou), ErrorKind::Shape, "[2, 5]");
    assert_fails(boxes::overlaps(&two, &three, iou.aligned(true)), ErrorKind::Shape, "[3, 4]");
    assert_fails(boxes::overlaps(&two, &three, iou.offset(2)), ErrorKind::Argument, "not 2");
    assert_fails(boxes::best_match(&zeros(&[2, 1, 4]), &zeros(&[3, 1, 4]), iou), ErrorKind::Shape, "[2] and [3]");
    let many = limited(Limits::tiny()).zeros([100, 4], DType::F32).unwrap();
    assert_fails(boxes::best_match(&many, &many, iou), ErrorKind::Size, "100 boxes");
}
