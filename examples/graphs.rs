//! Many more random graphs than the tests have time for: `cargo run --release --example graphs`.

use std::process::ExitCode;
use std::time::Instant;

use anstream::println;
use clap::Parser;
use programs::cli::{self, Result};
use properties::Device;
use properties::graphs::{Setting, Size, check_graphs};
use stridewise::Gpu;

/// Checks random graphs of operations against the CPU, under several limits and tunings side by side.
#[derive(Parser)]
struct Options {
    /// The graphs for each setting. The setting with large tensors gets a quarter as many.
    #[arg(long, value_name = "N", default_value_t = 500)]
    cases: u32,
    /// Another seed gives other graphs.
    #[arg(long, default_value_t = 2)]
    seed: u64,
}

fn main() -> ExitCode {
    cli::finish(run(&Options::parse()))
}

fn run(options: &Options) -> Result<()> {
    println!("{}", Gpu::new()?.adapter());
    let check = |(setting, offset): (Setting, u64)| {
        let cases = if setting.size == Size::Large { options.cases.div_ceil(4) } else { options.cases };
        let (start, seed) = (Instant::now(), options.seed.wrapping_add(offset << 32));
        let nodes = check_graphs(&Device::new(setting.builder()), setting.size, cases, seed).nodes;
        println!("{cases} graphs with {nodes} nodes passed in {:.0?}: {setting:?}", start.elapsed());
    };
    let failures = std::thread::scope(|scope| {
        let threads = Vec::from_iter(Setting::ALL.into_iter().zip(0..).map(|each| scope.spawn(move || check(each))));
        threads.into_iter().filter_map(|thread| thread.join().err()).count()
    });
    if failures == 0 { Ok(()) } else { Err(format!("{failures} of the settings failed").into()) }
}
