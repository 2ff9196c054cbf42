//! Each family of kernels on any device, checked against the CPU.

use std::time::Instant;

use anstream::println;
use oracles::boxes::{self as cpu_boxes, Stage};
use oracles::images::Plane;
use stridewise::boxes::{self, BoxFormat, Measure, Nms, Overlap};
use stridewise::{Element, Explanation, Expr, Gpu, Order, Tensor, masks};

use crate::cli::Result;
use crate::picture;

const SIDE: usize = 512;

pub fn run(gpu: &Gpu) -> Result<()> {
    println!("adapter: {}", gpu.adapter());
    let start = Instant::now();
    gpu.check()?;
    println!("its traversals and arithmetic passed `Gpu::check` in {:.2} s", start.elapsed().as_secs_f64());

    let mut random = fastrand::Rng::with_seed(1);
    let cells = || (0..SIDE).flat_map(|row| (0..SIDE).map(move |column| (row, column)));

    let [x, y]: [Vec<f32>; 2] = [(); 2].map(|()| cells().map(|_| random.f32() * 200.0 - 100.0).collect());
    let (a, b) = (gpu.tensor(&x, [SIDE, SIDE])?, gpu.tensor(&y, [SIDE, SIDE])?);
    let pairs = || x.iter().zip(&y);
    show("binary: a / b", &a / &b, pairs().map(|(x, y)| x / y))?;
    show("binary: a < b", a.lt(&b), pairs().map(|(x, y)| x < y))?;
    let transposed = cells().map(|(row, column)| x[row * SIDE + column] + y[column * SIDE + row]);
    show("binary: a + b.T", &a + b.transpose(0, 1)?, transposed)?;

    let bytes: Vec<u8> = cells().map(|_| random.u8(..)).collect();
    let bits = gpu.tensor(&bytes, [SIDE, SIDE])?;
    show("bitwise: (bits >> 1) ^ bits", (&bits >> 1) ^ &bits, bytes.iter().map(|bits| (bits >> 1) ^ bits))?;

    let scaled = cells().map(|(row, column)| x[row * SIDE + column] * y[column]);
    show("multiply-broadcast: a * row", &a * b.index_axis(0, 0)?, scaled)?;
    let fused = cells().map(|(row, column)| (f32::from(bytes[row * SIDE + column]) / 255.0 * y[row * SIDE]).max(1.0));
    show("fused: maximum(bits / 255 * column, 1)", (&bits / 255 * b.slice(1, ..1)?).maximum(1), fused)?;

    let totals = bytes.chunks(SIDE).map(|row| row.iter().map(|&byte| u64::from(byte.count_ones())).sum::<u64>());
    show("reduction: the ones in each row of bits", bits.count_ones().sum(1), totals)?;
    let running =
        bytes[..SIDE].iter().scan(0, |total, &byte| Some(*total + u64::from(byte)).inspect(|it| *total = *it));
    show("scan: the running sum of a row of bits", bits.index_axis(0, 0)?.cumsum(0), running)?;
    let mut sorted = x[..SIDE].to_vec();
    sorted.sort_by(f32::total_cmp);
    show("sort: a row", a.index_axis(0, 0)?.sort(0, Order::Ascending).values, sorted.into_iter())?;

    let corners = cpu_boxes::random(SIDE, 300.0, 0.0, 2);
    let found = gpu.tensor(corners.as_flattened(), [SIDE, 4])?;
    let (iou, plan) = (Overlap::iou(), boxes::explain_overlaps(&found, &found, Overlap::iou())?);
    let overlaps = cells().map(|(row, column)| cpu_boxes::iou(&corners[row], &corners[column]));
    check("box overlaps: IoU of all pairs", Some(plan), &boxes::overlaps(&found, &found, iou)?, overlaps)?;
    let kept = boxes::nms(&found, &a.index_axis(0, 0)?, &Nms::new(0.5))?;
    check("boxes: NMS", None, &kept.indices, cpu_boxes::nms(&corners, &x[..SIDE], |_| 0, 0.5))?;
    batch_of_detections(gpu, &corners, &x)?;
    rotated_boxes(gpu, &corners)?;
    images(gpu)?;

    let pictures = bits.gt(127).eval()?.reshape([16, SIDE / 4, SIDE / 4])?;
    let each = || bytes.chunks(SIDE * SIDE / 16);
    let count =
        |a: &[u8], b: &[u8], both: fn(&u8, &u8) -> u8| a.iter().zip(b).filter(|(a, b)| both(a, b) > 127).count() as f32;
    let ratios = each().flat_map(|a| each().map(move |b| count(a, b, |a, b| a & b) / count(a, b, |a, b| a | b)));
    check("masks: IoU of all pairs", None, &masks::overlaps(&pictures, &pictures, Measure::Iou)?, ratios)
}

/// Every image has the same boxes, and scores of its own.
fn batch_of_detections(gpu: &Gpu, corners: &[cpu_boxes::Corners], scores: &[f32]) -> Result<()> {
    let (images, classes, max_kept) = (8, 20, 50);
    let scores = &scores[..images * SIDE * classes];
    let found = gpu.tensor(corners.as_flattened(), [SIDE, 4])?.broadcast_to([images, SIDE, 4])?;
    let options = Nms::new(0.5).score_above(99.5).multi_label(true).max_kept(max_kept);
    let kept = boxes::nms_batch(&found, &gpu.tensor(scores, [images, SIDE, classes])?, &options)?;
    let stage = Stage {
        threshold: 0.5,
        above: 99.5,
        multi_label: true,
        class_agnostic: false,
        max_candidates: usize::MAX,
        max_kept,
    };
    let on_cpu = scores.chunks(SIDE * classes).flat_map(|image| {
        let kept = cpu_boxes::detect(corners, classes, |index, class| image[index * classes + class], stage);
        kept.into_iter().map(|[index, _]| index as i64).chain(std::iter::repeat(-1)).take(max_kept)
    });
    check("boxes: multi-label NMS for a batch", None, &kept.indices, on_cpu)
}

/// Their overlaps are not exact, so they are held to true geometry in `f64`.
fn rotated_boxes(gpu: &Gpu, corners: &[cpu_boxes::Corners]) -> Result<()> {
    let (turned, iou) = (cpu_boxes::turned(corners, 3), Overlap::iou().format(BoxFormat::CxcywhRadians));
    let found = gpu.tensor(turned.as_flattened(), [SIDE, 5])?;
    let (result, exact) = (boxes::overlaps(&found, &found, iou)?, || turned.iter().map(|one| one.map(f64::from)));
    let on_cpu = exact().flat_map(|a| exact().map(move |b| cpu_boxes::rotated_iou(&a, &b)));
    let errors: Vec<_> = on_cpu.zip(result.to_vec::<f32>()?).map(|(want, got)| (want - f64::from(got)).abs()).collect();
    println!("\nrotated boxes: IoU of all pairs");
    boxes::explain_overlaps(&found, &found, iou)?.to_string().lines().for_each(|line| println!("  {line}"));
    if !errors.iter().all(|&error| error <= 2e-6) {
        return Err("rotated boxes: the result differs from the CPU's".into());
    }
    let worst = errors.into_iter().fold(0.0, f64::max);
    println!("  {} {:?} is within {worst:.1e} of the CPU's geometry in f64", result.dtype(), result.shape());
    Ok(())
}

/// The picture is halved, so that each blend is exact.
fn images(gpu: &Gpu) -> Result<()> {
    let (height, width, side) = (80, 128, 64);
    let pixels = picture::sample(width, height);
    let rgba = gpu.tensor(&pixels, [height, width, 4])?;
    let level = |y: usize, x: usize, channel: usize| pixels[(y * width + x) * 4 + channel];
    let (top, new) = ((side - height / 2) / 2, [height / 2, width / 2]);
    let boxed = (0..side * side * 4).map(|place| match (place / 4 / side, place / 4 % side, place % 4) {
        (.., 3) => 255,
        (y, ..) if !(top..top + new[0]).contains(&y) => 114,
        (y, x, channel) => {
            let plane = Plane([height, width], |y, x| level(y, x, channel).into());
            plane.resized(new, false, [y - top, x]).round_ties_even() as u8
        }
    });
    show("image: a letterbox", picture::letterbox(&rgba, side), boxed)?;

    let edges = (0..height * width).flat_map(|place| {
        let at = |down: isize, across: isize| {
            let y = (place / width).saturating_add_signed(down).min(height - 1);
            let x = (place % width).saturating_add_signed(across).min(width - 1);
            (0..3).map(|channel| i32::from(level(y, x, channel))).sum::<i32>()
        };
        let across = at(-1, 1) + 2 * at(0, 1) + at(1, 1) - at(-1, -1) - 2 * at(0, -1) - at(1, -1);
        let down = at(1, -1) + 2 * at(1, 0) + at(1, 1) - at(-1, -1) - 2 * at(-1, 0) - at(-1, 1);
        let grey = 255 - (across.abs() + down.abs()).min(255) as u8;
        [grey, grey, grey, 255]
    });
    check("a kernel of our own: Sobel's edges", None, &picture::edges(&rgba)?, edges)
}

fn show<T: Element>(title: &str, expr: Expr, on_cpu: impl Iterator<Item = T>) -> Result<()> {
    check(title, Some(expr.explain()?), &expr.eval()?, on_cpu)
}

fn check<T: Element>(
    title: &str,
    plan: Option<Explanation>,
    result: &Tensor,
    on_cpu: impl IntoIterator<Item = T>,
) -> Result<()> {
    println!("\n{title}");
    plan.inspect(|plan| plan.to_string().lines().for_each(|line| println!("  {line}")));
    if result.to_bytes()? != bytemuck::cast_slice::<T, u8>(&on_cpu.into_iter().collect::<Vec<_>>()) {
        return Err(format!("{title}: the result differs from the CPU's").into());
    }
    println!("  {} {:?} has the CPU's bits", result.dtype(), result.shape());
    Ok(())
}
