//! Results past 2^32 elements and 4 GiB: `cargo run --release --example huge`. It needs 5 GiB on the device.
//!
//! Every element is checked, and with that both sides of 2^31, of 2^32 and of each cut.

use std::fmt::Display;
use std::process::ExitCode;
use std::time::Instant;

use anstream::println;
use indicatif::ProgressBar;
use oracles::boxes as cpu_boxes;
use programs::cli::{self, Result};
use stridewise::boxes::{self, Overlap};
use stridewise::{DType, Element, Expr, Gpu, Tensor};

const BYTES_PER_READ: usize = 256 << 20;

fn main() -> ExitCode {
    cli::finish(run())
}

fn run() -> Result<()> {
    let (gpu, start) = (Gpu::new()?, Instant::now());
    println!("{}, {:?}", gpu.adapter(), gpu.limits());
    add_bytes(&gpu)?;
    gpu.trim_pool();
    overlap_boxes(&gpu)?;
    println!("\nall results have the CPU's bits; {:.0?}", start.elapsed());
    Ok(())
}

fn add_bytes(gpu: &Gpu) -> Result<()> {
    let mut random = fastrand::Rng::with_seed(1);
    let [column, row]: [Vec<u8>; 2] = [65_537, 65_536].map(|len| (0..len).map(|_| random.u8(..)).collect());
    let (a, b) = (gpu.tensor(&column, [column.len(), 1])?, gpu.tensor(&row, [1, row.len()])?);
    // A row depends only on one byte of the column.
    let rows_by_byte = |formula: fn(u8, u8) -> u8| -> Vec<Vec<u8>> {
        (0..=255).map(|a| row.iter().map(|&b| formula(a, b)).collect()).collect()
    };

    println!("\nsum = u8 [65537, 1] + [1, 65536]\n{}", (&a + &b).explain()?);
    let sum = (&a + &b).eval()?;
    let want = rows_by_byte(u8::wrapping_add);
    check_rows(&sum, |index| &want[usize::from(column[index])])?;

    let update = (&sum * 3) ^ &b;
    println!("\nsum = (sum * 3) ^ [1, 65536], in place\n{}", update.explain_into(&sum)?);
    update.eval_into(&sum)?;
    let want = rows_by_byte(|a, b| a.wrapping_add(b).wrapping_mul(3) ^ b);
    check_rows(&sum, |index| &want[usize::from(column[index])])?;

    let totals: Vec<u64> = want.iter().map(|row| row.iter().copied().map(u64::from).sum()).collect();
    check_one("their sum", sum.sum(..), column.iter().map(|&byte| totals[usize::from(byte)]).sum::<u64>())?;

    // The last row starts at 2^32, so its bytes show both words of the count.
    let count = gpu.iota([sum.len()], 0, DType::U64);
    let (marks, flat) = ((&count >> 25).cast(DType::U8) + count.cast(DType::U8), sum.reshape([sum.len()])?);
    println!("\nsum = (iota >> 25) + iota, as u8\n{}", marks.explain_into(&flat)?);
    marks.eval_into(&flat)?;
    let want: Vec<Vec<u8>> = (0..=128).map(|high| (high..high + row.len()).map(|mark| mark as u8).collect()).collect();
    check_rows(&sum, |index| &want[index >> 9])?;

    // Only the last row's places need a second word.
    sum.slice(0, ..65_536)?.assign(0)?;
    let place = want[128].iter().position(|&mark| mark == u8::MAX).ok_or("no mark is 255")?;
    check_one("with all rows but the last cleared, argmax", sum.argmax(..), (1 << 32) + place as i64)
}

fn check_one<T: Element + PartialEq + Display>(title: &str, reduction: Expr, want: T) -> Result<()> {
    println!("\n{title}\n{}", reduction.explain()?);
    let got = reduction.eval()?.item::<T>()?;
    if got != want {
        return Err(format!("it is {got}, not {want}").into());
    }
    println!("  {got} is right");
    Ok(())
}

fn overlap_boxes(gpu: &Gpu) -> Result<()> {
    let (rows, columns) = (cpu_boxes::random(40_000, 500.0, 0.0, 2), cpu_boxes::random(30_000, 500.0, 0.0, 3));
    let a = gpu.tensor(rows.as_flattened(), [rows.len(), 4])?;
    let b = gpu.tensor(columns.as_flattened(), [columns.len(), 4])?;
    println!("\nIoU of 40,000 x 30,000 boxes\n{}", boxes::explain_overlaps(&a, &b, Overlap::iou())?);
    let iou = boxes::overlaps(&a, &b, Overlap::iou())?;
    check_rows(&iou, |index| columns.iter().map(|column| cpu_boxes::iou(&rows[index], column)).collect::<Vec<_>>())
}

fn check_rows<T: Element + PartialEq + Default, Row: AsRef<[T]>>(
    result: &Tensor,
    on_cpu: impl Fn(usize) -> Row,
) -> Result<()> {
    let (height, width) = (result.shape()[0], result.shape()[1]);
    let rows_per_read = BYTES_PER_READ / size_of::<T>() / width;
    let mut buffer = vec![T::default(); rows_per_read * width];
    let progress = ProgressBar::new(height as u64);
    for first in (0..height).step_by(rows_per_read) {
        let end = height.min(first + rows_per_read);
        let got = &mut buffer[..(end - first) * width];
        result.slice(0, first..end)?.copy_to_slice(got)?;
        for (row, got) in (first..).zip(got.chunks(width)) {
            let want = on_cpu(row);
            if got != want.as_ref() {
                let wrong = got.iter().zip(want.as_ref()).enumerate().find(|(_, (got, want))| got != want);
                return Err(format!("row {row} differs; its first wrong (column, (got, want)) is {wrong:?}").into());
            }
        }
        progress.set_position(end as u64);
        if progress.is_hidden() && (4 * end / height > 4 * first / height) {
            println!("  checked {end} of {height} rows");
        }
    }
    progress.finish_and_clear();
    println!("  {} elements are right", result.len());
    Ok(())
}
