//! What the host pays: first use, small operations and transfers.

use std::hint::black_box;
use std::time::Instant;

use programs::cli::Result;
use serde_json::json;
use stridewise::boxes::{self, Measure, Overlap};
use stridewise::{BinaryOp, DType, Expr, Gpu, Tensor, interop};

use crate::bare::Bare;
use crate::report::{Report, Row, median, time_batches};

const GROUP: &str = "runtime";

/// Call this before anything else has compiled these kernels. A driver's disk cache hides most of the cost.
pub fn first_use(gpu: &Gpu, report: &mut Report) -> Result<()> {
    use {BinaryOp::*, DType::*};
    for (op, dtype) in [(Add, F32), (Div, F32), (Pow, F32), (FloorDiv, F32), (Add, F64), (Mul, F64)] {
        let [a, b] = [1, 2].map(|byte| gpu.tensor_from_bytes(&vec![byte; 1024 * dtype.size()], [1024], dtype));
        time_first_use(gpu, report, &format!("{op} {dtype}"), || Expr::binary(op, &a?, &b?).eval().map(drop))?;
    }
    let found = gpu.tensor(&[1.0f32; 4096], [1024, 4])?;
    for &measure in Measure::ALL.iter().filter(|&&measure| measure != Measure::ProbIou) {
        time_first_use(gpu, report, measure.name(), || {
            boxes::overlaps(&found, &found, Overlap::new(measure)).map(drop)
        })?;
    }
    Ok(())
}

fn time_first_use(
    gpu: &Gpu,
    report: &mut Report,
    of: &str,
    call: impl FnOnce() -> stridewise::Result<()>,
) -> Result<()> {
    let name = format!("first use of {of}");
    if report.wants(&name) {
        gpu.synchronize()?;
        let start = Instant::now();
        call()?;
        gpu.synchronize()?;
        report.add(Row { name, group: GROUP, ms: start.elapsed().as_secs_f64() * 1e3, ..Row::default() })?;
    }
    Ok(())
}

pub fn small_operations(gpu: &Gpu, report: &mut Report) -> Result<()> {
    let names = ["one more small operation", "small operation and read-back"];
    if !names.iter().any(|name| report.wants(name)) {
        return Ok(());
    }
    let host: Vec<f32> = (0..1024u16).map(f32::from).collect();
    let (a, b) = (gpu.tensor(&host, [1024])?, gpu.tensor(&host, [1024])?);
    if !(&a + &b).eval()?.to_vec::<f32>()?.into_iter().eq(host.iter().map(|x| x + x)) {
        return Err("a small addition is wrong".into());
    }
    // The host's speed drifts, so bare wgpu and the library take turns.
    let round = |_| {
        let (bare_one_more, bare_round_trip) = Bare::new(gpu).small_operation()?;
        let one_more = report.time(gpu, || Ok((&a + &b).eval().map(drop)?))?;
        let round_trip = time_batches(|| Ok((&a + &b).eval()?.to_vec::<f32>().map(black_box).map(drop)?), || Ok(()))?;
        Ok([[one_more, bare_one_more], [round_trip, bare_round_trip]])
    };
    let rounds = (0..5).map(round).collect::<Result<Vec<_>>>()?;
    for (row, (most, peer)) in [(1.5, "small"), (1.25, "round_trip")].into_iter().enumerate() {
        let [ms, bare] = [0, 1].map(|side| median(rounds.iter().map(|round| round[row][side]).collect()));
        let (name, peer) = (names[row].into(), json!({peer: 1024}));
        report.add(Row { name, group: GROUP, ms, bare: Some((bare, most)), peer, ..Row::default() })?;
    }
    Ok(())
}

/// Many small operations, each of which needs the one before: as they come, and in each way that a recording can run.
pub fn dependent_operations(gpu: &Gpu, report: &mut Report) -> Result<()> {
    const STEPS: usize = 100;
    const LEN: usize = 4096;
    let names =
        ["", ", recorded", ", recorded, shared", ", encoded"].map(|how| format!("{STEPS} dependent operations{how}"));
    if !names.iter().any(|name| report.wants(name)) {
        return Ok(());
    }
    let [own, shared] = [gpu.full([LEN], 0.5f32)?, gpu.full([LEN], 0.5f32)?];
    interop::buffers(&shared)?;
    let chain = |addend: &Tensor| (0..STEPS).try_fold(addend.clone(), |sum, _| (&sum + addend).eval());
    let [on_own, on_shared] = [gpu.record(|| chain(&own))?, gpu.record(|| chain(&shared))?];
    let (bare, to_encode) = (Bare::new(gpu), gpu.record(|| chain(&shared))?);
    // The host's speed drifts, so bare wgpu and the library take turns.
    let round = |_| {
        Ok([
            report.time(gpu, || Ok(chain(&own).map(drop)?))?,
            report.time(gpu, || Ok(on_own.run()?))?,
            report.time(gpu, || Ok(on_shared.run()?))?,
            report.time(gpu, || Ok(bare.submit(|encoder| interop::encode(&to_encode, encoder))??))?,
            bare.chain(STEPS, LEN)?,
        ])
    };
    let rounds = (0..5).map(round).collect::<Result<Vec<_>>>()?;
    for result in [&chain(&own)?, on_own.output(), on_shared.output(), to_encode.output()] {
        if result.to_vec::<f32>()? != [0.5 * (STEPS + 1) as f32; LEN] {
            return Err("a chain of additions is wrong".into());
        }
    }
    let time = |way: usize| median(rounds.iter().map(|round| round[way]).collect());
    for (way, name) in names.into_iter().enumerate() {
        let (bare, peer) =
            if way == 0 { (None, json!({"chain": [STEPS, LEN]})) } else { (Some((time(4), 1.1)), json!(null)) };
        report.add(Row { name, group: GROUP, ms: time(way), bare, peer, ..Row::default() })?;
    }
    Ok(())
}

/// An addition on one CPU thread, beside the same on the GPU: with the data there already, and with its transfers.
pub fn against_the_cpu(gpu: &Gpu, report: &mut Report, largest: usize) -> Result<()> {
    for bits in (10..=largest.ilog2()).step_by(2) {
        let names = ["CPU", "GPU", "GPU and transfers"].map(|place| format!("add 2^{bits}, {place}"));
        if !names.iter().any(|name| report.wants(name)) {
            continue;
        }
        let host: Vec<f32> = (0..1u32 << bits).map(|index| index as f32).collect();
        let (other, upload) = (host.clone(), |host: &[f32]| gpu.tensor(host, [host.len()]));
        let (a, b, mut sums, mut fetched) = (upload(&host)?, upload(&other)?, host.clone(), host.clone());
        let on_the_cpu = || {
            black_box(&mut sums).iter_mut().zip(host.iter().zip(&other)).for_each(|(sum, (a, b))| *sum = a + b);
            Ok(())
        };
        let times = [
            time_batches(on_the_cpu, || Ok(()))?,
            report.time(gpu, || Ok((&a + &b).eval().map(drop)?))?,
            report.time(gpu, || Ok((upload(&host)? + upload(&other)?).eval()?.copy_to_slice(&mut fetched)?))?,
        ];
        if sums != fetched {
            return Err("an addition differs from the CPU's".into());
        }
        for (name, ms) in names.into_iter().zip(times) {
            report.add(Row { name, group: GROUP, ms, ..Row::default() })?;
        }
    }
    Ok(())
}

pub fn transfers(gpu: &Gpu, report: &mut Report, bytes: usize) -> Result<()> {
    let names = ["upload", "download", "download to a new Vec"].map(|way| format!("{way}, {} MiB", bytes >> 20));
    if !names.iter().any(|name| report.wants(name)) {
        return Ok(());
    }
    let host: Vec<u64> = (0..bytes as u64 / 8).map(|index| index.wrapping_mul(0x9e37_79b9_7f4a_7c15)).collect();
    let (tensor, mut back) = (gpu.tensor(&host, [host.len()])?, vec![0; host.len()]);
    let times = [
        report.time(gpu, || Ok(gpu.tensor(&host, [host.len()]).map(drop)?))?,
        report.time(gpu, || Ok(tensor.copy_to_slice(&mut back)?))?,
        report.time(gpu, || Ok(tensor.to_vec::<u64>().map(drop)?))?,
    ];
    if back != host {
        return Err("a transfer changed the data".into());
    }
    for ((name, ms), peer) in names.into_iter().zip(times).zip(["upload", "download", "download_new"]) {
        report.add(Row { name, group: GROUP, ms, peer: json!({peer: bytes}), ..Row::default() })?;
    }
    Ok(())
}
