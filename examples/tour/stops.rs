//! The tour itself, on any device.

#[path = "../../tests/oracles/boxes.rs"]
mod cpu_boxes;

use std::time::Instant;

use anstream::println;
use stridewise::boxes::{self, Nms, Overlap};
use stridewise::{Element, Explanation, Expr, Gpu, Order, Tensor};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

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
    let mut sorted = x[..SIDE].to_vec();
    sorted.sort_by(f32::total_cmp);
    show("sort: a row", a.index_axis(0, 0)?.sort(0, Order::Ascending).values, sorted.into_iter())?;

    let corners = cpu_boxes::random(SIDE, 300.0, 0.0, 2);
    let found = gpu.tensor(corners.as_flattened(), [SIDE, 4])?;
    let (iou, plan) = (Overlap::iou(), boxes::explain_overlaps(&found, &found, Overlap::iou())?);
    let overlaps = cells().map(|(row, column)| cpu_boxes::iou(&corners[row], &corners[column]));
    check("box overlaps: IoU of all pairs", Some(plan), &boxes::overlaps(&found, &found, iou)?, overlaps)?;
    let kept = boxes::nms(&found, &a.index_axis(0, 0)?, &Nms::new(0.5))?;
    check("boxes: NMS", None, &kept.indices, cpu_boxes::nms(&corners, &x[..SIDE], |_| 0, 0.5))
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
    plan.inspect(|plan| println!("  {plan}"));
    if result.to_bytes()? != bytemuck::cast_slice::<T, u8>(&on_cpu.into_iter().collect::<Vec<_>>()) {
        return Err(format!("{title}: the result differs from the CPU's").into());
    }
    println!("  {} {:?} has the CPU's bits", result.dtype(), result.shape());
    Ok(())
}
