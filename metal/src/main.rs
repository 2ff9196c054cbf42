//! The conformance cases on the stand-in: `scripts/metal`.

use std::process::ExitCode;

use anstream::println;
use clap::{Parser, ValueEnum};
use conformance::{Report, Selection, Suite};
use metal_stand_in::{Mode, StandIn};
use programs::cli::{self, Result};

/// Runs conformance cases as MSL, compiled by clang for the CPU, and prints a digest that is the same on every GPU.
#[derive(Parser)]
#[command(name = "scripts/metal", bin_name = "scripts/metal")]
struct Options {
    #[command(flatten)]
    selection: Selection,
    /// How the device behaves; may be repeated, and all must then give one digest.
    #[arg(long = "mode", value_name = "MODE", value_enum, default_value = "fast")]
    modes: Vec<Mode>,
    /// Runs every mode.
    #[arg(long, conflicts_with = "modes")]
    all_modes: bool,
}

fn main() -> ExitCode {
    cli::finish(run(&Options::parse()))
}

fn run(options: &Options) -> Result<()> {
    let suites = options.selection.suites()?;
    let modes = if options.all_modes { Mode::value_variants() } else { &options.modes };
    let totals = modes.iter().map(|&mode| run_mode(mode, &suites, &options.selection)).collect::<Result<Vec<_>>>()?;
    if totals.iter().any(|total| total.digest != totals[0].digest) {
        return Err("the modes give different digests".into());
    }
    totals.iter().try_for_each(Report::check)
}

fn run_mode(mode: Mode, suites: &[Suite], selection: &Selection) -> Result<Report> {
    let open = || -> Result<_> { Ok(StandIn::open(mode.into())?.gpu(selection.builder())?) };
    let gpu = open()?;
    let name = format!("{mode:?}").to_lowercase();
    println!("{} in mode `{name}`, {:?}, {:?}", gpu.adapter().name, gpu.limits(), gpu.float_features());

    // Nearly all the time goes to clang, so the suites run side by side, each on a device of its own.
    let mut total = Report::default();
    std::thread::scope(|scope| -> Result<()> {
        let start = |suite| scope.spawn(move || open().map(|gpu| selection.run(&gpu, suite)));
        let running: Vec<_> = suites.iter().map(start).collect();
        for (suite, thread) in suites.iter().zip(running) {
            let report = thread.join().map_err(|_| format!("`{}` panicked", suite.name))??;
            println!("{}", total.add_suite(&suite.name, report));
        }
        Ok(())
    })?;
    println!("{total}");
    Ok(total)
}
