//! What NMS leaves out and what it reports, through each of its calls.

use stridewise::boxes::{self, Nms};
use stridewise::{DType, ErrorKind, Tensor};

use crate::{assert_fails, gpu, vector};

const NAN: f32 = f32::NAN;

fn longs(tensor: &Tensor) -> Vec<i64> {
    tensor.to_vec().unwrap()
}

#[test]
fn padding_is_never_kept_drops_nothing_and_takes_no_place() {
    let unit = [0.0, 0.0, 1.0, 1.0];
    let found = [unit, [0.0, 0.0, f32::INFINITY, 1.0], [NAN; 4], unit, [5.0, 5.0, 6.0, 6.0]];
    let (found, scores) = (gpu().tensor(found.as_flattened(), [5, 4]).unwrap(), vector(&[NAN, 0.9, 0.8, 0.7, 0.6]));
    let options = Nms::new(0.5).max_candidates(2);
    assert_eq!(longs(&boxes::nms(&found, &scores, &options).unwrap().indices), [3, 4]);
    assert_eq!(longs(&boxes::nms_batch(&found, &scores, &options).unwrap().indices), [3, 4]);
    let [indices, count] = [3, 1].map(|len| gpu().zeros([len], DType::I64).unwrap());
    boxes::nms_into(&found, &scores, &options, &indices, &count).unwrap();
    assert_eq!((longs(&indices), longs(&count)), (vec![3, 4, -1], vec![2]));
    let all_clash = gpu().full([5, 5], 1.0f32).unwrap();
    assert_eq!(
        longs(&boxes::nms_from_overlaps(&all_clash, &scores, &Nms::new(0.5).max_kept(2)).unwrap().indices),
        [1, -1]
    );
}

#[test]
fn labels_are_the_classes_in_every_result() {
    let found = gpu().tensor(&[0f32, 0.0, 1.0, 1.0, 5.0, 5.0, 6.0, 6.0], [2, 4]).unwrap();
    let scores = gpu().tensor(&[0.1f32, 0.8, 0.9, 0.2], [2, 2]).unwrap();
    let options = Nms::new(0.5).labels(&vector(&[200u8, 3])).max_kept(3);
    assert_eq!(longs(&boxes::nms(&found, &scores, &options).unwrap().scored.classes), [200, 3]);
    assert_eq!(longs(&boxes::nms_batch(&found, &scores, &options).unwrap().classes), [3, 200, -1]);
    let apart = gpu().zeros([2, 2], DType::F32).unwrap();
    assert_eq!(longs(&boxes::nms_from_overlaps(&apart, &scores, &options).unwrap().classes), [3, 200, -1]);

    let [none, no_scores, no_labels] = [&[2, 0, 4][..], &[2, 0], &[2, 0]].map(|it| gpu().zeros(it, DType::U8).unwrap());
    assert_eq!(longs(&boxes::nms_batch(&none, &no_scores, &options.labels(&no_labels)).unwrap().classes), [-1; 6]);
}

#[test]
fn the_best_class_is_found_in_the_scores_own_type() {
    let found = gpu().zeros([2, 4], DType::F32).unwrap();
    let big = 1 << 24;
    for (dtype, [low, high]) in
        [(DType::I8, [-3, -2]), (DType::F16, [-3, -2]), (DType::U32, [big, big + 1]), (DType::F64, [big, big + 1])]
    {
        let scores = gpu().tensor(&[low, high, high, low, low, low], [2, 3]).unwrap().cast(dtype).eval().unwrap();
        let scored = boxes::nms(&found, &scores, &Nms::new(0.5)).unwrap().scored;
        assert_eq!(
            (longs(&scored.classes), scored.scores.to_vec().unwrap()),
            (vec![1, 0], vec![high as f32, low as f32])
        );
    }
}

#[test]
fn only_a_matrix_may_have_a_threshold_above_1() {
    let (found, scores) = (gpu().full([4, 4], 50).unwrap(), vector(&[4, 3, 2, 1]));
    assert_fails(boxes::nms(&found, &scores, &Nms::new(45.0)), ErrorKind::Argument, "threshold 45");
    assert_fails(boxes::nms_batch(&found, &scores, &Nms::new(1.001)), ErrorKind::Argument, "threshold 1.001");
    assert_eq!(longs(&boxes::nms_from_overlaps(&found, &scores, &Nms::new(45.0)).unwrap().counts), [1]);
}
