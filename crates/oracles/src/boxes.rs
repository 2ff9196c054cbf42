//! Box operations in plain Rust, to check the GPU against.

use std::collections::HashMap;

pub type Corners = [f32; 4];

pub fn iou(a: &Corners, b: &Corners) -> f32 {
    let area = |c: &Corners| (c[2] - c[0]) * (c[3] - c[1]);
    let shared = (a[2].min(b[2]) - a[0].max(b[0])).max(0.0) * (a[3].min(b[3]) - a[1].max(b[1])).max(0.0);
    if shared == 0.0 { 0.0 } else { shared / (area(a) + area(b) - shared) }
}

/// The highest IoU and the first index that has it.
pub fn best_match(one: &Corners, candidates: &[Corners]) -> (f32, i64) {
    let better = |best: (f32, i64), next: (f32, i64)| if next.0 > best.0 { next } else { best };
    candidates.iter().map(|other| iou(one, other)).zip(0..).reduce(better).unwrap_or((0.0, -1))
}

/// `label` gives each box's class.
pub fn nms(boxes: &[Corners], scores: &[f32], label: impl Fn(usize) -> i64, threshold: f64) -> Vec<i64> {
    greedy(scores, usize::MAX, label, |kept, other| f64::from(iou(&boxes[kept], &boxes[other])) > threshold)
}

/// At most `most` candidates, best first, of which none `suppresses` a later one with its label.
pub fn greedy(
    scores: &[f32],
    most: usize,
    label: impl Fn(usize) -> i64,
    suppresses: impl Fn(usize, usize) -> bool,
) -> Vec<i64> {
    let mut order: Vec<usize> = (0..scores.len()).collect();
    order.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
    let mut kept = HashMap::<i64, Vec<usize>>::new();
    let survives = |&index: &usize| {
        let rivals = kept.entry(label(index)).or_default();
        let is_kept = !rivals.iter().any(|&rival| suppresses(rival, index));
        rivals.extend(is_kept.then_some(index));
        is_kept
    };
    order.into_iter().filter(survives).take(most).map(|index| index as i64).collect()
}

/// The options of a detector's output stage.
#[derive(Clone, Copy, Debug)]
pub struct Stage {
    pub threshold: f64,
    pub above: f32,
    pub multi_label: bool,
    pub class_agnostic: bool,
    pub max_candidates: usize,
    pub max_kept: usize,
}

/// One image's kept boxes and their classes. `score` takes a box and a class.
pub fn detect(boxes: &[Corners], classes: usize, score: impl Fn(usize, usize) -> f32, stage: Stage) -> Vec<[usize; 2]> {
    let mut pool = Vec::new();
    for index in 0..boxes.len() {
        let best = (0..classes).rev().max_by(|&a, &b| score(index, a).total_cmp(&score(index, b)));
        let passes = |&class: &usize| (stage.multi_label || Some(class) == best) && score(index, class) > stage.above;
        pool.extend((0..classes).filter(passes).map(|class| [index, class]));
    }
    pool.sort_by(|a, b| score(b[0], b[1]).total_cmp(&score(a[0], a[1])));
    pool.truncate(stage.max_candidates);
    let label = |rank: usize| if stage.class_agnostic { 0 } else { pool[rank][1] as i64 };
    let suppresses = |a: usize, b: usize| f64::from(iou(&boxes[pool[a][0]], &boxes[pool[b][0]])) > stage.threshold;
    greedy(&vec![0.0; pool.len()], stage.max_kept, label, suppresses)
        .into_iter()
        .map(|rank| pool[rank as usize])
        .collect()
}

/// The centre, the width, the height and the angle.
pub type Rotated = [f64; 5];

/// The area that two boxes with positive sides share. It clips the first by each edge of the second, in the first's
/// frame and scaled to its sides, so that the first may be very thin or very small.
pub fn rotated_intersection(a: &Rotated, b: &Rotated) -> f64 {
    let (sin, cos) = b[4].sin_cos();
    let (turn_sin, turn_cos) = (b[4] - a[4]).sin_cos();
    let (dx, dy) = (b[0] - a[0], b[1] - a[1]);
    let slabs = [([turn_cos, turn_sin], dx * cos + dy * sin, b[2]), ([-turn_sin, turn_cos], dy * cos - dx * sin, b[3])];
    let mut polygon = vec![[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]];
    let edges =
        |polygon: &[[f64; 2]]| polygon.iter().copied().zip(polygon.iter().copied().cycle().skip(1)).collect::<Vec<_>>();
    for ((normal, middle, side), sign) in slabs.into_iter().flat_map(|slab| [(slab, 1.0), (slab, -1.0)]) {
        let depth = |p: [f64; 2]| side / 2.0 - sign * (normal[0] * a[2] * p[0] + normal[1] * a[3] * p[1] - middle);
        let mut clipped = Vec::new();
        for (p, q) in edges(&polygon) {
            clipped.extend((depth(p) >= 0.0).then_some(p));
            if (depth(p) >= 0.0) != (depth(q) >= 0.0) {
                clipped.push([0, 1].map(|axis| p[axis] + (q[axis] - p[axis]) * depth(p) / (depth(p) - depth(q))));
            }
        }
        polygon = clipped;
    }
    edges(&polygon).into_iter().map(|(p, q)| p[0] * q[1] - p[1] * q[0]).sum::<f64>() / 2.0 * a[2] * a[3]
}

pub fn rotated_iou(a: &Rotated, b: &Rotated) -> f64 {
    let shared = rotated_intersection(a, b);
    shared / (a[2] * a[3] + b[2] * b[3] - shared)
}

/// The same boxes, each turned by a random angle.
pub fn turned(boxes: &[Corners], seed: u64) -> Vec<[f32; 5]> {
    let mut random = fastrand::Rng::with_seed(seed);
    let turn =
        |&[x1, y1, x2, y2]: &Corners| [(x1 + x2) / 2.0, (y1 + y2) / 2.0, x2 - x1, y2 - y1, random.f32() * 6.4 - 3.2];
    boxes.iter().map(turn).collect()
}

/// Boxes that start uniformly within `extent` and have sides from 10 to 160, plus `grow`.
pub fn random(count: usize, extent: f32, grow: f32, seed: u64) -> Vec<Corners> {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut draw = || {
        let [x, y] = [(); 2].map(|()| random.f32() * extent);
        [x, y, x + grow + 10.0 + random.f32() * 150.0, y + grow + 10.0 + random.f32() * 150.0]
    };
    (0..count).map(|_| draw()).collect()
}
