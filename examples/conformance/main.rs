//! Checks a GPU against the case files: `cargo run --release --example conformance`.

mod runner;

use std::error::Error;
use std::fs;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{Parser, ValueEnum};
use runner::Report;
use stridewise::{Gpu, Limits};

/// Runs conformance cases on the default adapter, and prints a digest that is the same on every GPU.
#[derive(Parser)]
struct Options {
    /// A folder of NAME.jsonl and NAME.bin files [default: the project's own].
    folder: Option<PathBuf>,
    /// Runs only this suite; may be repeated.
    #[arg(long = "suite", value_name = "NAME")]
    suites: Vec<String>,
    /// Lowers the device's limits.
    #[arg(long, value_enum, default_value = "adapter")]
    limits: LimitSet,
    /// Runs only every Nth case of each suite.
    #[arg(long, value_name = "N", default_value = "1")]
    every: NonZeroUsize,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum LimitSet {
    Adapter,
    Webgpu,
    Metal,
    Tiny,
}

fn main() -> ExitCode {
    match run(&Options::parse()) {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run(options: &Options) -> Result<bool, Box<dyn Error>> {
    let own = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/conformance/cases");
    let folder = options.folder.as_deref().unwrap_or(&own);
    let suites = suites(folder, options)?;
    let gpu = match options.limits {
        LimitSet::Adapter => Gpu::builder(),
        LimitSet::Webgpu => Gpu::builder().limits(Limits::webgpu()),
        LimitSet::Metal => Gpu::builder().limits(Limits::metal()),
        LimitSet::Tiny => Gpu::builder().limits(Limits::tiny()),
    };
    let gpu = gpu.build()?;
    println!("{}, {:?}", gpu.adapter(), gpu.limits());

    let mut total = Report::default();
    for suite in suites {
        let read = |extension: &str| {
            let path = folder.join(format!("{suite}.{extension}"));
            fs::read(&path).map_err(|error| format!("{}: {error}", path.display()))
        };
        let (lines, blob) = (read("jsonl")?, read("bin")?);
        let report =
            pollster::block_on(runner::run_suite(&gpu, &String::from_utf8_lossy(&lines), &blob, options.every.get()));
        println!("{}", total.add_suite(&suite, report));
    }
    println!("{total}");
    Ok(total.failures.is_empty() && total.passed > 0)
}

/// In alphabetical order, so that the digest does not depend on the order of the flags.
fn suites(folder: &Path, options: &Options) -> Result<Vec<String>, Box<dyn Error>> {
    let mut suites = options.suites.clone();
    if suites.is_empty() {
        for entry in fs::read_dir(folder).map_err(|error| format!("{}: {error}", folder.display()))? {
            suites.extend(entry?.file_name().to_string_lossy().strip_suffix(".jsonl").map(String::from));
        }
        if options.limits == LimitSet::Tiny && suites.iter().any(|suite| suite == "matching") {
            println!("leaving out `matching`: best_match and nms refuse inputs past one binding");
            suites.retain(|suite| suite != "matching");
        }
    }
    suites.sort();
    suites.dedup();
    if suites.is_empty() { Err(format!("{} has no .jsonl files", folder.display()).into()) } else { Ok(suites) }
}
