//! Each family of kernels on the default adapter, checked against the CPU: `scripts/demo`.

#[path = "../support/cli.rs"]
mod cli;
mod stops;

use std::process::ExitCode;

use stridewise::Gpu;

fn main() -> ExitCode {
    cli::finish(Gpu::new().map_err(Into::into).and_then(|gpu| stops::run(&gpu)))
}
