//! Checks a GPU against the case files: `cargo run --release --example conformance`.

mod runner;
mod selection;

use std::error::Error;
use std::path::Path;
use std::process::ExitCode;

use anstream::println;
use clap::Parser;
use runner::Report;
use selection::Selection;

/// Runs conformance cases on the default adapter, and prints a digest that is the same on every GPU.
#[derive(Parser)]
struct Options {
    #[command(flatten)]
    selection: Selection,
}

fn main() -> ExitCode {
    selection::exit_code(run(&Options::parse().selection))
}

fn run(selection: &Selection) -> Result<bool, Box<dyn Error>> {
    let suites = selection.suites(Path::new(env!("CARGO_MANIFEST_DIR")))?;
    let gpu = selection.builder().build()?;
    println!("{}, {:?}", gpu.adapter(), gpu.limits());

    let mut total = Report::default();
    for suite in suites {
        println!("{}", total.add_suite(&suite.name, selection.run(&gpu, &suite)));
    }
    println!("{total}");
    Ok(total.is_success())
}
