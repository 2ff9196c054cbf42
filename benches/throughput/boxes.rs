//! Overlaps, matching and NMS of upright boxes.

use oracles::boxes::{self as cpu_boxes, Corners};
use programs::cli::Result;
use serde_json::json;
use stridewise::boxes::{self, Measure, Nms, Overlap};
use stridewise::{DType, Gpu, Tensor};

use crate::report::{Report, Row};

const GROUP: &str = "boxes";

pub fn upload(gpu: &Gpu, count: usize, extent: f32, grow: f32, seed: u64) -> Result<(Vec<Corners>, Tensor)> {
    let host = cpu_boxes::random(count, extent, grow, seed);
    let tensor = gpu.tensor(host.as_flattened(), [count, 4])?;
    Ok((host, tensor))
}

pub fn check(name: &str, right: bool) -> Result<()> {
    if right { Ok(()) } else { Err(format!("{name}: the result differs from the CPU's").into()) }
}

/// GIoU or CIoU, of boxes with positive sides.
fn penalised_iou(measure: Measure, a: &Corners, b: &Corners) -> f32 {
    let iou = cpu_boxes::iou(a, b);
    let [a_sides, b_sides] = [a, b].map(|one| [one[2] - one[0], one[3] - one[1]]);
    let hull = [0, 1].map(|axis| a[axis + 2].max(b[axis + 2]) - a[axis].min(b[axis]));
    if measure == Measure::Giou {
        let union = (a_sides[0] * a_sides[1] + b_sides[0] * b_sides[1]) / (1.0 + iou);
        return iou - 1.0 + union / (hull[0] * hull[1]);
    }
    let apart = [0, 1].map(|axis| (a[axis] + a[axis + 2] - b[axis] - b[axis + 2]) / 2.0);
    let twist = a_sides[0].atan2(a_sides[1]) - b_sides[0].atan2(b_sides[1]);
    let aspect = (twist * std::f32::consts::FRAC_2_PI).powi(2);
    iou - (apart[0].hypot(apart[1]) / hull[0].hypot(hull[1])).powi(2) - aspect * aspect / (1.0 - iou + aspect)
}

pub fn run(gpu: &Gpu, report: &mut Report, side: usize) -> Result<()> {
    for (name, measure, extent, grow, target) in [
        ("IoU, few pairs overlap", Measure::Iou, 1000.0, 0.0, 85),
        ("IoU, all pairs overlap", Measure::Iou, 100.0, 100.0, 55),
        ("GIoU", Measure::Giou, 1000.0, 0.0, 50),
        ("CIoU", Measure::Ciou, 1000.0, 0.0, 30),
    ] {
        if report.wants(name) {
            let ((rows, a), (columns, b)) = (upload(gpu, side, extent, grow, 1)?, upload(gpu, side, extent, grow, 2)?);
            let all_pairs = || boxes::overlaps(&a, &b, Overlap::new(measure));
            let got = all_pairs()?.slice_step(0, .., 127)?.to_vec::<f32>()?;
            let pairs = rows.iter().step_by(127).flat_map(|a| columns.iter().map(move |b| (a, b)));
            let is_right = |((a, b), got): (_, f32)| match measure {
                Measure::Iou => cpu_boxes::iou(a, b) == got,
                _ => (penalised_iou(measure, a, b) - got).abs() < 1e-5,
            };
            check(name, got.len() == pairs.clone().count() && pairs.zip(got).all(is_right))?;
            let (ms, limit_ms) =
                (report.time(gpu, || Ok(all_pairs().map(drop)?))?, report.limit_ms(4 * side * (side + 8)));
            let peer = json!({measure.name(): [side, side], "extent": extent, "grow": grow});
            report.add(Row {
                name: name.into(),
                group: GROUP,
                ms,
                limit_ms,
                target: Some(target),
                peer,
                ..Row::default()
            })?;
        }
    }

    let many = 400_000 * side / 16_384;
    for (count, candidates) in [(many, 512), (512, many)] {
        let name = format!("best match, {count} x {candidates}");
        if report.wants(&name) {
            let ((rows, a), (columns, b)) =
                (upload(gpu, count, 1000.0, 0.0, 1)?, upload(gpu, candidates, 1000.0, 0.0, 2)?);
            let best = boxes::best_match(&a, &b, Overlap::iou())?;
            let got = best.overlaps.to_vec::<f32>()?.into_iter().zip(best.indices.to_vec::<i64>()?).step_by(31);
            check(&name, rows.iter().step_by(31).map(|row| cpu_boxes::best_match(row, &columns)).eq(got))?;
            let ms = report.time(gpu, || Ok(boxes::best_match(&a, &b, Overlap::iou()).map(drop)?))?;
            let peer = json!({"best_match": [count, candidates], "extent": 1000, "grow": 0});
            report.add(Row { name, group: GROUP, ms, peer, ..Row::default() })?;
        }
    }

    for count in [side, 1000] {
        let name = format!("NMS, {count} boxes");
        if report.wants(&name) {
            let (host, found) = upload(gpu, count, 1000.0, 0.0, 1)?;
            let mut random = fastrand::Rng::with_seed(3);
            let host_scores: Vec<f32> = (0..count).map(|_| random.f32()).collect();
            let scores = gpu.tensor(&host_scores, [count])?;
            let suppress = || boxes::nms(&found, &scores, &Nms::new(0.5));
            check(&name, suppress()?.indices.to_vec::<i64>()? == cpu_boxes::nms(&host, &host_scores, |_| 0, 0.5))?;
            let ms = report.time(gpu, || Ok(suppress().map(drop)?))?;
            report.add(Row {
                name,
                group: GROUP,
                ms,
                peer: json!({"nms": [count], "extent": 1000, "grow": 0}),
                ..Row::default()
            })?;
        }
    }
    run_in_f64(gpu, report, side)
}

fn run_in_f64(gpu: &Gpu, report: &mut Report, side: usize) -> Result<()> {
    let (host, found) = upload(gpu, side, 1000.0, 0.0, 1)?;
    let (found, iou) = (found.cast(DType::F64).eval()?, Overlap::iou());
    let mut add = |name: &str, is_right: &dyn Fn() -> Result<bool>, call: &dyn Fn() -> stridewise::Result<()>| {
        if report.wants(name) {
            check(name, is_right()?)?;
            report.add(Row {
                name: name.into(),
                group: GROUP,
                ms: report.time(gpu, || Ok(call()?))?,
                ..Row::default()
            })?;
        }
        Result::Ok(())
    };

    // The CPU's results are in `f32`.
    let all_pairs = || boxes::overlaps(&found, &found, iou);
    let is_close = || {
        let want = host.iter().step_by(127).flat_map(|row| host.iter().map(|column| cpu_boxes::iou(row, column)));
        Ok(want.zip(all_pairs()?.slice_step(0, .., 127)?.to_vec::<f32>()?).all(|(want, got)| (want - got).abs() < 1e-5))
    };
    add("IoU of f64 boxes", &is_close, &|| all_pairs().map(drop))?;

    let best = || boxes::best_match(&found, &found, iou);
    let each_finds_itself = || Ok(best()?.indices.to_vec::<i64>()?.into_iter().eq(0..side as i64));
    add("best match of f64 boxes", &each_finds_itself, &|| best().map(drop))?;

    let scores: Vec<f32> = host.iter().map(|one| one[0].fract()).collect();
    let uploaded = gpu.tensor(&scores, [side])?;
    let suppress = || boxes::nms(&found, &uploaded, &Nms::new(0.5));
    let keeps_the_same = || Ok(suppress()?.indices.to_vec::<i64>()? == cpu_boxes::nms(&host, &scores, |_| 0, 0.5));
    add("NMS of f64 boxes", &keeps_the_same, &|| suppress().map(drop))
}
