//! One-to-one matching, at sizes and limits that the conformance cases do not have.

use std::cmp::Reverse;

use fastrand::Rng;
use oracles::boxes as cpu_boxes;
use stridewise::boxes::{self, Assignment, Matching, Overlap};
use stridewise::{DType, ErrorKind, Gpu, Limits};

use crate::boxes::upload;
use crate::{assert_fails, gpu, limited, vector};

const THRESHOLD: f32 = 0.125;

fn matching(in_order: bool) -> Matching {
    if in_order { Matching::in_order(THRESHOLD.into()) } else { Matching::by_overlap(THRESHOLD.into()) }
}

/// Compares with sorting every pair of each item's matrix.
fn assert_is_greedy(got: &Assignment, matrices: &[f32], [rows, columns]: [usize; 2], in_order: bool) {
    let (mut want, mut inverse) = (Vec::new(), Vec::new());
    for matrix in matrices.chunks(rows * columns) {
        let passes = |&at: &usize| matrix[at] > THRESHOLD || (in_order && matrix[at] == THRESHOLD);
        let mut pairs: Vec<_> = (0..matrix.len()).filter(passes).collect();
        if in_order {
            pairs.sort_by_key(|&at| (at / columns, Reverse((matrix[at].to_bits(), at))));
        } else {
            pairs.sort_by_key(|&at| Reverse(matrix[at].to_bits()));
        }
        let (mut of_rows, mut of_columns) = (vec![(-1, 0.0); rows], vec![-1; columns]);
        for at in pairs {
            let (row, column) = (at / columns, at % columns);
            if of_rows[row].0 < 0 && of_columns[column] < 0 {
                (of_rows[row], of_columns[column]) = ((column as i64, matrix[at]), row as i64);
            }
        }
        want.extend(of_rows);
        inverse.extend(of_columns);
    }
    let each = got.indices.to_vec::<i64>().unwrap().into_iter().zip(got.overlaps.to_vec::<f32>().unwrap());
    assert!(each.eq(want), "{rows} by {columns}, in order: {in_order}");
    assert!(got.inverse.to_vec::<i64>().unwrap() == inverse, "{rows} by {columns}, in order: {in_order}");
}

fn boxes_agree_with_the_cpu(gpu: &Gpu, items: usize, sizes @ [rows, columns]: [usize; 2]) {
    let extent = 15.0 * (rows.min(columns) as f32).sqrt();
    let first = upload(gpu, &cpu_boxes::random(items * rows, extent, 0.0, 1)).reshape([items, rows, 4]).unwrap();
    let second = upload(gpu, &cpu_boxes::random(columns, extent, 0.0, 2)).flip(0).unwrap();
    let matrix = boxes::overlaps(&first, &second, Overlap::iou()).unwrap();
    for in_order in [false, true] {
        let of_boxes = boxes::greedy_match(&first, &second, matching(in_order)).unwrap();
        for got in [of_boxes, boxes::greedy_match_from_overlaps(&matrix, matching(in_order)).unwrap()] {
            assert_is_greedy(&got, &matrix.to_vec().unwrap(), sizes, in_order);
        }
    }
}

#[test]
fn any_size_agrees_with_the_cpu() {
    for (items, sizes) in [(3, [1, 1]), (300, [6, 5]), (2, [257, 3]), (2, [20, 600]), (1, [1300, 1200])] {
        boxes_agree_with_the_cpu(gpu(), items, sizes);
    }
}

#[test]
fn low_limits_cut_the_batch_and_the_grid() {
    boxes_agree_with_the_cpu(&limited(Limits::tiny()), 14, [5, 4]);
    boxes_agree_with_the_cpu(
        &limited(Limits::tiny().with_binding_bytes(8 << 10).with_buffer_bytes(32 << 10)),
        40,
        [6, 9],
    );
}

#[test]
fn a_chain_through_every_vertex_goes_on_across_dispatches() {
    // In `f64` a dispatch has about 150 steps. Each row's best column has a better row; the other overlaps often tie.
    let (size, mut random) = (200, Rng::with_seed(3));
    let overlap = |at: usize| match (at / size, at % size) {
        (row, column) if row == column || row == column + 1 => (9 + row + column) as f32,
        _ => f32::from(random.u8(..4)) / 8.0,
    };
    let host: Vec<_> = (0..size * size).map(overlap).collect();
    let matrix = gpu().tensor(&host, [size, size]).unwrap().cast(DType::F64).eval().unwrap();
    for in_order in [false, true] {
        let got = boxes::greedy_match_from_overlaps(&matrix, matching(in_order)).unwrap();
        assert_is_greedy(&got, &host, [size; 2], in_order);
    }
}

#[test]
fn the_longest_choices_stay_within_a_threads_loops() {
    // The best are the last, which a loop that ended early would miss.
    let widths = (0..50_000).flat_map(|width| [0, 0, 100_000 + width, 100]);
    let candidates = gpu().tensor(&widths.collect::<Vec<i32>>(), [50_000, 4]).unwrap();
    let widest = vector(&[0, 0, 150_000, 100]).broadcast_to([4, 4]).unwrap();
    let got = boxes::greedy_match(&widest, &candidates, matching(true).overlap(Overlap::ciou().offset(1))).unwrap();
    assert_eq!(got.indices.to_vec::<i64>().unwrap(), [49_999, 49_998, 49_997, 49_996]);

    let ties = vector(&[1u8]).broadcast_to([5, 4_000_000]).unwrap();
    let got = boxes::greedy_match_from_overlaps(&ties, matching(true)).unwrap();
    assert!(got.indices.to_vec::<i64>().unwrap().into_iter().eq((3_999_995..4_000_000).rev()));
}

#[test]
fn a_recording_starts_afresh_in_each_run() {
    let (tracks, found) =
        (upload(gpu(), &cpu_boxes::random(30, 80.0, 0.0, 4)), gpu().zeros([40, 4], DType::F32).unwrap());
    let recording = gpu().record(|| boxes::greedy_match(&tracks, &found, matching(false))).unwrap();
    for seed in [5, 6] {
        found.assign(upload(gpu(), &cpu_boxes::random(40, 80.0, 0.0, seed))).unwrap();
        recording.run().unwrap();
        let matrix = boxes::overlaps(&tracks, &found, Overlap::iou()).unwrap().to_vec().unwrap();
        assert_is_greedy(recording.output(), &matrix, [30, 40], false);
    }
}

#[test]
fn bad_arguments_and_sizes_are_refused_before_any_work() {
    let gpu = limited(Limits::webgpu());
    let number = gpu.full([], 1.0f32).unwrap();
    let (ones, before) = (|shape: [usize; 2]| number.broadcast_to(shape).unwrap(), gpu.counters().dispatches);
    let of_boxes = |count, matching| boxes::greedy_match(&ones([count, 4]), &ones([count, 4]), matching);
    assert_fails(of_boxes(2, Matching::in_order(f64::NAN)), ErrorKind::Argument, "NaN");
    assert_fails(of_boxes(2, Matching::by_overlap(50.0)), ErrorKind::Argument, "threshold 50");
    assert_fails(of_boxes(2, matching(true).overlap(Overlap::iou().aligned(true))), ErrorKind::Argument, "aligned");
    assert_fails(of_boxes(65_537, matching(false)), ErrorKind::Size, "262148 choices");
    assert_fails(of_boxes(1 << 40, matching(true)), ErrorKind::Size, "limit of 4000000");

    let of_matrix = |shape, matching| boxes::greedy_match_from_overlaps(&ones(shape), matching);
    assert_fails(of_matrix([6000, 6000], matching(true)), ErrorKind::Size, "36000000 overlaps");
    assert_fails(of_matrix([2, 2], matching(true).overlap(Overlap::iou().dtype(DType::I32))), ErrorKind::DType, "i32");
    assert_eq!(gpu.counters().dispatches, before);
}
