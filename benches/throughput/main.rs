//! Times operations through the public API on random data, checks their results, and prints each as a share of the
//! copy rate: `cargo bench --bench throughput -- [--sweep] [NAME]...`.

mod bare;
mod boxes;
mod cases;
mod custom;
mod data;
mod detection;
mod elementwise;
mod functions;
mod held_out;
mod images;
mod indexing;
mod named;
mod reductions;
mod report;
mod rows;
mod runtime;
mod scans;
mod sums;
mod workloads;

use std::path::PathBuf;
use std::process::ExitCode;

use anstream::println;
use clap::Parser;
use programs::cli::{self, Result};
use report::Report;
use stridewise::{DType, ErrorKind, Gpu, interop};

#[derive(Parser)]
struct Options {
    /// Runs only the rows whose names contain one of these.
    names: Vec<String>,
    /// Also runs the sweep over sizes, layouts and data.
    #[arg(long)]
    sweep: bool,
    /// Also runs the formulas that no kernel is tuned on.
    #[arg(long)]
    held_out: bool,
    /// The side of the large f32 operands: 1024, 4096 or 16384 [default: 16384, or 1024 on a software adapter].
    #[arg(long, value_parser = ["1024", "4096", "16384"])]
    side: Option<String>,
    /// Milliseconds of untimed work before each row [default: 400, but 200 in the sweep, and 0 on a software adapter].
    #[arg(long)]
    warm_up: Option<u16>,
    /// Also writes the results here.
    #[arg(long)]
    json: Option<PathBuf>,
    /// Keeps the rows that the JSON file has from an interrupted run.
    #[arg(long, requires = "json")]
    resume: bool,
    /// Cargo passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> ExitCode {
    cli::finish(run(Options::parse()))
}

fn run(options: Options) -> Result<()> {
    let gpu = Gpu::new()?;
    let is_software = gpu.adapter().is_software;
    let side = options.side.map_or(Ok(if is_software { 1024 } else { 16_384 }), |side| side.parse())?;
    let adapter = format!("{}, {}", gpu.adapter(), gpu.adapter().driver);
    println!("{adapter}{}", if is_software { "; a software adapter's times say nothing about a GPU" } else { "" });
    let warm_up_or = |default_ms| options.warm_up.unwrap_or(if is_software { 0 } else { default_ms });
    let earlier = match &options.json {
        Some(path) if options.resume => cli::about(path, || Ok(serde_json::from_slice(&std::fs::read(path)?)?))?,
        _ => Report::default(),
    };
    let (filters, warm_up_ms, path) = (options.names, warm_up_or(400), options.json);
    let mut report = Report { adapter, filters, warm_up_ms, path, ..earlier };

    runtime::first_use(&gpu, &mut report)?;
    let words = (side * side).min(gpu.limits().binding_bytes as usize / 4);
    let source = data::Operand::dense(DType::F32, &[words]).upload(&gpu, 0)?.tensor.to_contiguous()?;
    report.copy_bytes_per_ms = bare::Bare::new(&gpu).copy_rate(&interop::buffers(&source)?[0])?;
    drop(source);
    println!("copy rate: {:.0} GB/s", report.copy_bytes_per_ms / 1e6);

    run_cases(&gpu, &mut report, "targets", cases::with_targets(side))?;
    run_cases(&gpu, &mut report, "workloads with targets", workloads::with_targets(side))?;
    elementwise::take_rows(&gpu, &mut report, side)?;
    run_cases(&gpu, &mut report, "workloads", workloads::from_applications(side))?;
    run_cases(&gpu, &mut report, "functions", functions::without_targets(side))?;
    indexing::run(&gpu, &mut report, side)?;
    run_cases(&gpu, &mut report, "rows", rows::softmaxes_and_norms(side))?;
    reductions::run(&gpu, &mut report, side)?;
    sums::run(&gpu, &mut report, side)?;
    scans::run(&gpu, &mut report, side)?;
    images::run(&gpu, &mut report, side)?;
    boxes::run(&gpu, &mut report, side)?;
    detection::run(&gpu, &mut report, side)?;
    runtime::small_operations(&gpu, &mut report)?;
    runtime::dependent_operations(&gpu, &mut report)?;
    custom::run(&gpu, &mut report, side)?;
    runtime::transfers(&gpu, &mut report, 4 * side * side)?;
    if options.sweep {
        // Its rows are many, and follow each other with little idle time.
        report.warm_up_ms = warm_up_or(200);
        run_cases(&gpu, &mut report, "sweep", cases::sweep(side))?;
        runtime::against_the_cpu(&gpu, &mut report, side * side / 4)?;
    }
    if options.held_out {
        run_cases(&gpu, &mut report, "held out", held_out::cases(side))?;
        run_cases(&gpu, &mut report, "held-out rows", rows::held_out(side))?;
    }
    // A run whose names match no row has saved nothing yet.
    report.save()
}

fn run_cases(gpu: &Gpu, report: &mut Report, group: &'static str, cases: Vec<cases::Case>) -> Result<()> {
    for case in cases {
        if !report.wants(&case.name) {
            continue;
        }
        match elementwise::run(gpu, report, group, &case) {
            Err(error) if error.downcast_ref().map(stridewise::Error::kind) == Some(ErrorKind::Memory) => {
                println!("{:<40} not run: {error}", case.name);
            }
            outcome => outcome?,
        }
    }
    Ok(())
}
