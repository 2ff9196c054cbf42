//! Random work on eight threads, checked against the CPU, with an eye on memory:
//! `cargo run --release --example soak -- --seconds 600`.

use std::process::ExitCode;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use anstream::println;
use clap::Parser;
use fastrand::Rng;
use oracles::mirror::{self, Mirror};
use programs::cli::{self, Result};
use stridewise::interop::{self, wgpu};
use stridewise::{BinaryOp, Element, Expr, Gpu, Tensor};

const THREADS: u64 = 8;
const REPORTS: u32 = 10;
const MIB: u64 = 1 << 20;
/// What the process may gain in the second half of the run: the allocator's slack, and each newly cached kernel.
const SLACK: u64 = 64 * MIB;
const BYTES_PER_PIPELINE: u64 = 2 * MIB;

/// Runs random operations, shapes, views and recordings on eight threads. Fails on a wrong result, or if memory grows.
#[derive(Parser)]
struct Options {
    /// How long to run.
    #[arg(long, default_value_t = 30, value_parser = clap::value_parser!(u32).range(1..))]
    seconds: u32,
    /// The first thread's seed.
    #[arg(long, default_value_t = 0)]
    seed: u32,
}

/// A result that one thread leaves for another to read, with the bytes that it should have.
type Handed = Mutex<Option<(Tensor, Vec<u8>)>>;
type Twin<T> = (BinaryOp, fn(T, T) -> T);
type Twins<T> = [Twin<T>; 3];

const BYTES: Twins<u8> =
    [(BinaryOp::Add, u8::wrapping_add), (BinaryOp::BitwiseXor, |a, b| a ^ b), (BinaryOp::Minimum, u8::min)];
const FLOATS: Twins<f32> =
    [(BinaryOp::Sub, |a, b| a - b), (BinaryOp::Mul, |a, b| a * b), (BinaryOp::Div, |a, b| a / b)];
const LONGS: Twins<i64> =
    [(BinaryOp::Add, i64::wrapping_add), (BinaryOp::Mul, i64::wrapping_mul), (BinaryOp::Maximum, i64::max)];

fn main() -> ExitCode {
    cli::finish(run(&Options::parse()))
}

fn run(options: &Options) -> Result<()> {
    let gpu = Gpu::new()?;
    println!("{}", gpu.adapter());
    let (handed, stop, done) = (Handed::default(), AtomicBool::new(false), AtomicU64::new(0));
    let work = |thread: u64| {
        let mut random = Rng::with_seed(u64::from(options.seed) + thread);
        while !stop.load(Relaxed) {
            let checked = match random.u8(..3) {
                0 => step(&gpu, &mut random, &handed, BYTES, |random| random.u8(..)),
                1 => step(&gpu, &mut random, &handed, FLOATS, |random| 0.5 + 100.0 * random.f32()),
                _ => step(&gpu, &mut random, &handed, LONGS, |random| random.i64(..)),
            };
            checked.inspect_err(|_| stop.store(true, Relaxed))?;
            done.fetch_add(1, Relaxed);
        }
        Result::Ok(())
    };
    std::thread::scope(|scope| {
        let workers: Vec<_> = (0..THREADS).map(|thread| scope.spawn(move || work(thread))).collect();
        let watched = watch(&gpu, Duration::from_secs(options.seconds.into()), &stop, &done);
        stop.store(true, Relaxed);
        workers.into_iter().try_for_each(|worker| worker.join().map_err(|_| "a thread panicked")?).and(watched)
    })?;
    drop(handed);
    match gpu.counters().bytes_live {
        0 => println!("{} operations were right, and memory grew only with the cache of kernels", done.into_inner()),
        bytes => return Err(format!("{bytes} bytes are still live with no tensor left").into()),
    }
    Ok(())
}

fn step<T: Element>(
    gpu: &Gpu,
    random: &mut Rng,
    handed: &Handed,
    ops: Twins<T>,
    draw: fn(&mut Rng) -> T,
) -> Result<()> {
    let (shape, (op, twin)) = (mirror::random_shape(random, 20_000), ops[random.usize(..ops.len())]);
    let mut a = Mirror::random(gpu, random, &shape, false, draw)?;
    let b = Mirror::random(gpu, random, &shape, true, draw)?;
    if random.u8(..4) == 0 {
        return replay(random, &mut a, &b, (op, twin));
    }
    let want: Vec<T> = a.values().into_iter().zip(b.values()).map(|(a, b)| twin(a, b)).collect();
    let expr = Expr::binary(op, &a.view, &b.view);
    if random.u8(..3) == 0 {
        expr.eval_into(&a.view)?;
        a.expect(want);
        return if a.agrees()? {
            Ok(())
        } else {
            Err(format!("{op} of {:?} into {:?} is wrong", b.view, a.view).into())
        };
    }
    let mine = (expr.eval()?, bytemuck::cast_slice(&want).to_vec());
    let Some((theirs, want)) = handed.lock().map_err(|_| "a thread panicked")?.replace(mine) else { return Ok(()) };
    let got = if random.bool() { theirs.to_bytes()? } else { pollster::block_on(theirs.read_bytes())? };
    if got == want { Ok(()) } else { Err(format!("the result {theirs:?} is wrong").into()) }
}

/// Updates `a` by way of a temporary, in a recording that is run or encoded a few times, and dropped early.
fn replay<T: Element>(random: &mut Rng, a: &mut Mirror<T>, b: &Mirror<T>, (op, twin): Twin<T>) -> Result<()> {
    let gpu = a.view.gpu();
    let recording = gpu.record(|| a.view.assign(Expr::binary(op, &a.view, &b.view).eval()?))?;
    let mut encoder = interop::device(&gpu).create_command_encoder(&wgpu::CommandEncoderDescriptor::default());
    for _ in 0..random.u8(1..5) {
        if random.u8(..3) == 0 { interop::encode(&recording, &mut encoder) } else { recording.run() }?;
        a.expect(a.values().into_iter().zip(b.values()).map(|(a, b)| twin(a, b)));
    }
    drop(recording);
    interop::queue(&gpu).submit([encoder.finish()]);
    if a.agrees()? { Ok(()) } else { Err(format!("a recorded {op} of {:?} into {:?} is wrong", b.view, a.view).into()) }
}

/// Prints memory as time goes by, and fails if the second half of the run needs more than the first.
fn watch(gpu: &Gpu, duration: Duration, stop: &AtomicBool, done: &AtomicU64) -> Result<()> {
    let (start, mut first_half) = (Instant::now(), (0, 0));
    for report in 1..=REPORTS {
        while start.elapsed() < duration * report / REPORTS {
            if stop.load(Relaxed) {
                return Ok(());
            }
            std::thread::sleep(Duration::from_millis(20));
        }
        let (counters, host) = (gpu.counters(), resident_bytes()?);
        let (device, pipelines) = (counters.bytes_live + counters.bytes_pooled, counters.pipelines_cached);
        println!(
            "{:>7.1} s {:>9} operations   host {:>5} MiB   device {:>3} MiB   {pipelines} pipelines",
            start.elapsed().as_secs_f64(),
            done.load(Relaxed),
            host / MIB,
            device / MIB,
        );
        let (most, known) = first_half;
        if report <= REPORTS / 2 {
            first_half = ((host + device).max(most), pipelines);
        } else if host + device > most + SLACK + BYTES_PER_PIPELINE * pipelines.saturating_sub(known) {
            return Err(format!("memory grew from {} to {} MiB", most / MIB, (host + device) / MIB).into());
        }
    }
    Ok(())
}

fn resident_bytes() -> Result<u64> {
    let (mut system, id) = (sysinfo::System::new(), sysinfo::get_current_pid()?);
    system.refresh_processes(sysinfo::ProcessesToUpdate::Some(&[id]), false);
    Ok(system.process(id).ok_or("this process's memory cannot be read")?.memory())
}
