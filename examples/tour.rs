//! Each family of kernels on the default adapter, checked against the CPU: `scripts/demo`.

use std::process::ExitCode;

use programs::{cli, tour};
use stridewise::Gpu;

fn main() -> ExitCode {
    cli::finish(Gpu::new().map_err(Into::into).and_then(|gpu| tour::run(&gpu)))
}
