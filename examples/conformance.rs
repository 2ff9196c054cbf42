//! Checks a GPU against the case files: `cargo run --release --example conformance`.

use std::process::ExitCode;

use anstream::println;
use clap::Parser;
use conformance::{Report, Selection};
use programs::cli::{self, Result};

/// Runs conformance cases on the default adapter, and prints a digest that is the same on every GPU.
#[derive(Parser)]
struct Options {
    #[command(flatten)]
    selection: Selection,
}

fn main() -> ExitCode {
    cli::finish(run(&Options::parse().selection))
}

fn run(selection: &Selection) -> Result<()> {
    let suites = selection.suites()?;
    let gpu = selection.builder().build()?;
    println!("{}, {:?}, {:?}", gpu.adapter(), gpu.limits(), gpu.float_features());

    let mut total = Report::default();
    for suite in suites {
        println!("{}", total.add_suite(&suite.name, selection.run(&gpu, &suite)));
    }
    println!("{total}");
    total.check()
}
