//! Box operations in plain Rust, to check the GPU against.

#![allow(dead_code, reason = "each program uses a part of this")]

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
    let mut order: Vec<usize> = (0..boxes.len()).collect();
    order.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
    let mut kept: Vec<usize> = Vec::new();
    for index in order {
        let suppresses =
            |&other: &usize| label(other) == label(index) && f64::from(iou(&boxes[other], &boxes[index])) > threshold;
        if !kept.iter().any(suppresses) {
            kept.push(index);
        }
    }
    kept.into_iter().map(|index| index as i64).collect()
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
