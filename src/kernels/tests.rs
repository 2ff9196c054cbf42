//! What the public API cannot ask of a driver.

use super::boxes::nms::{Images, Rules, Shapes};
use super::boxes::{matching, nms, overlaps};
use super::{check, gather, masks};
use crate::api::expr::evaluation::Evaluation;
use crate::api::{Expr, Gpu, Tensor};
use crate::launch::{Mode, View};
use crate::plan::Target;
use crate::runtime::Counters;
use crate::shader::CheckCase;
use crate::types::tuning::{DISPATCH_WORK, UNROLL_BUDGET};
use crate::types::{Comparison, DType, NmsMethod, Order, Picking, Precision};

const IOU: Comparison = Comparison::any_in(Precision::F32);
const RULES: Rules = Rules {
    comparison: IOU,
    method: NmsMethod::Greedy,
    threshold: 0.5,
    least_score: None,
    score_above: None,
    multi_label: false,
    class_agnostic: false,
    most_candidates: usize::MAX,
    most_kept: None,
};

fn image(boxes: &View, scores: &View) -> Images {
    Images { shapes: Shapes::Boxes(boxes.clone()), scores: scores.clone(), labels: None }
}

fn eval_for(target: Target, expr: &Expr) -> Tensor {
    let mut evaluation = Evaluation::new("test");
    let result = evaluation.flattener().result(expr.as_node().unwrap()).unwrap();
    Tensor(evaluation.run_for(&target, [result]).unwrap().remove(0))
}

#[test]
fn explaining_a_driver_neither_dispatches_nor_allocates() {
    let gpu = Gpu::new().unwrap();
    let view = |shape: &[usize], dtype| gpu.zeros(shape, dtype).unwrap().0;
    // With nothing to take from or to match against, the result is only a fill.
    for count in [0, 300] {
        let (boxes, others, scores) =
            (view(&[5, 4], DType::F32), view(&[count, 4], DType::F32), view(&[count, 1], DType::F32));
        let (indices, matrix) = (view(&[5], DType::U64), view(&[5, count], DType::F32));
        let (source, pixels) = (view(&[count.min(1)], DType::F32), view(&[2, count, 3], DType::U8));
        let (before, launcher) = (gpu.counters(), &mut gpu.launcher("test", Mode::Explain));
        let taken = launcher.allocate(&[5], DType::F32).unwrap();
        gather::take(launcher, (&source, Picking { axis: 0, index_axes: 1, fills: true }), &indices, &taken, 7)
            .unwrap();
        matching::best_match(launcher, &boxes, &others, IOU, &[5], DType::F32).unwrap();
        nms::suppress(launcher, &image(&others, &scores), &RULES).unwrap();
        masks::counts(launcher, &pixels, &pixels).unwrap();
        overlaps::pairwise(launcher, &boxes, &others, IOU, &matrix).unwrap();
        check::answers(launcher, CheckCase::Add, &indices).unwrap();
        let after = gpu.counters();
        let spent = |counters: Counters| [counters.dispatches, counters.buffers_created, counters.bytes_pooled];
        assert_eq!(spent(after), spent(before));
        assert!(launcher.explainer.explanation.dispatches() > 0);
        assert_eq!(after.pipelines_compiled, before.pipelines_compiled);
    }
}

#[test]
fn the_sort_is_stable_for_any_keys_in_short_dispatches() {
    let (gpu, mut random) = (Gpu::new().unwrap(), fastrand::Rng::with_seed(1));
    for count in [1, 255, 256, 257, 512, 1000, 5000] {
        let key = |_| [0, u32::MAX, random.u32(..8), random.u32(..)][random.usize(..4)];
        let keys: Vec<u32> = (0..count).map(key).collect();
        let mut want: Vec<_> = (0..count as i64).collect();
        want.sort_by_key(|&index| keys[index as usize]);
        let sorted = gpu.tensor(&keys, [count]).unwrap().argsort(0, Order::Ascending);
        let target = Target { dispatch_work: 1 << 20, ..gpu.runtime.target() };
        assert_eq!(eval_for(target, &sorted).to_vec::<i64>().unwrap(), want);
    }
}

#[test]
fn nms_meets_the_kept_boxes_in_several_dispatches_when_one_would_run_too_long() {
    let gpu = Gpu::new().unwrap();
    // Boxes 2,100 and up are twins of earlier ones, spread over all that were kept.
    let place = |index: i32| if index < 2100 { index } else { (index - 2100) * 7 };
    let corners: Vec<_> = (0..2400).map(place).flat_map(|x| [10 * x, 0, 10 * x + 5, 5]).collect();
    let (boxes, scores) = (gpu.tensor(&corners, [2400, 4]).unwrap(), gpu.full([2400, 1], 1.0f32).unwrap());
    let dispatches = |dispatch_work| {
        let (mut launcher, before) = (gpu.launcher("test", Mode::RUN), gpu.counters().dispatches);
        launcher.target.dispatch_work = dispatch_work;
        let indices = Tensor(nms::suppress(&mut launcher, &image(&boxes.0, &scores.0), &RULES).unwrap().indices);
        assert!(indices.to_vec::<i64>().unwrap().into_iter().eq((0..2100).chain([-1; 300])));
        gpu.counters().dispatches - before
    };
    // The ten tiles take three rounds and two suppression passes. With time for 1,536 pairs a thread they take four
    // rounds, whose passes have 7, 4 and 1 tiles, two to a dispatch.
    assert_eq!(dispatches(1536 << 14) - dispatches(DISPATCH_WORK), (4 + 4 + 2 + 1) - (3 + 2));
}

#[test]
fn fast_and_soft_nms_take_up_each_label_where_the_last_dispatch_left_it() {
    let (gpu, mut random) = (Gpu::new().unwrap(), fastrand::Rng::with_seed(2));
    let found = gpu.tensor(oracles::boxes::random(3000, 900.0, 0.0, 2).as_flattened(), [2, 1500, 4]).unwrap();
    let scores: Vec<_> = (0..3000).map(|_| random.f32()).collect();
    // Two labels have several tiles each, and start within one.
    let labels: Vec<_> = (0..3000).map(|_| [random.i32(0..30), 10, 20, 20][random.usize(..4)]).collect();
    let labels = Some(gpu.tensor(&labels, [2, 1500]).unwrap().0);
    let images = Images { labels, ..image(&found.0, &gpu.tensor(&scores, [2, 1500, 1]).unwrap().0) };
    for method in [NmsMethod::Fast, NmsMethod::SoftGaussian { sigma: 0.5 }] {
        let [whole, cut] = [DISPATCH_WORK, 300 << 14].map(|dispatch_work| {
            let mut launcher = gpu.launcher("test", Mode::RUN);
            launcher.target.dispatch_work = dispatch_work;
            let kept = nms::suppress(&mut launcher, &images, &Rules { method, threshold: 0.2, ..RULES }).unwrap();
            (launcher.dispatches, [kept.indices, kept.scores].map(|view| Tensor(view).to_bytes().unwrap()))
        });
        assert!(cut.0 > whole.0 + 20 && cut.1 == whole.1, "{method:?}");
    }
}

#[test]
fn a_reduction_has_the_same_bits_in_a_gpus_longer_kernels_and_in_short_dispatches() {
    let (gpu, mut random) = (Gpu::new().unwrap(), fastrand::Rng::with_seed(1));
    let elements: Vec<_> = (0..6 * 90 * 132).map(|_| random.f32() - 0.5).collect();
    let x = gpu.tensor(&elements, [6, 90, 132]).unwrap();
    let bytes = (&x * 200).cast(DType::I8).eval().unwrap();
    for axes in [&[0, 1][..], &[0, 2], &[2]] {
        for expr in [x.sum(axes), bytes.argmax(axes)] {
            let before = gpu.counters().dispatches;
            let got = eval_for(
                Target { unroll_budget: UNROLL_BUDGET, dispatch_work: 1 << 18, ..gpu.runtime.target() },
                &expr,
            );
            assert!(gpu.counters().dispatches - before > 8);
            assert_eq!(got.to_bytes().unwrap(), expr.eval().unwrap().to_bytes().unwrap());
        }
    }
}
