//! The command-line options that say which cases to run, and reading their files.

use std::fs;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use stridewise::{AdapterKind, Gpu, GpuBuilder, Limits};

use crate::runner::{self, Report};

#[derive(Args)]
pub struct Selection {
    /// A folder of NAME.jsonl and NAME.bin files [default: the project's own].
    folder: Option<PathBuf>,
    /// Runs only this suite; may be repeated.
    #[arg(long = "suite", value_name = "NAME")]
    suites: Vec<String>,
    /// Lowers the device's limits.
    #[arg(long, value_enum, default_value = "adapter")]
    limits: LimitSet,
    /// Runs the kernels that this kind of adapter gets: software, integrated or discrete [default: its own kind].
    #[arg(long, value_name = "KIND")]
    tune_for: Option<AdapterKind>,
    /// Runs the generic kernels that small tensors get, and not those of large ones.
    #[arg(long)]
    generic: bool,
    /// Runs only every Nth case of each suite.
    #[arg(long, value_name = "N", default_value = "1")]
    every: NonZeroUsize,
}

#[derive(Clone, Copy, ValueEnum)]
enum LimitSet {
    Adapter,
    Webgpu,
    Metal,
    Tiny,
}

pub struct Suite {
    pub name: String,
    lines: String,
    blob: Vec<u8>,
}

impl Selection {
    pub fn builder(&self) -> GpuBuilder {
        let builder = match self.limits {
            LimitSet::Adapter => Gpu::builder(),
            LimitSet::Webgpu => Gpu::builder().limits(Limits::webgpu()),
            LimitSet::Metal => Gpu::builder().limits(Limits::metal()),
            LimitSet::Tiny => Gpu::builder().limits(Limits::tiny()),
        };
        self.tune_for.into_iter().fold(builder.specialise_small(!self.generic), GpuBuilder::tune_for)
    }

    /// Reads the chosen suites.
    pub fn suites(&self) -> Result<Vec<Suite>, String> {
        let own = || Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/conformance/cases");
        let folder = self.folder.clone().unwrap_or_else(own);
        let read_suite = |name: String| {
            let read = |extension: &str| {
                let path = folder.join(format!("{name}.{extension}"));
                fs::read(&path).map_err(|error| format!("{}: {error}", path.display()))
            };
            Ok(Suite { lines: String::from_utf8_lossy(&read("jsonl")?).into(), blob: read("bin")?, name })
        };
        self.names(&folder)?.into_iter().map(read_suite).collect()
    }

    pub fn run(&self, gpu: &Gpu, suite: &Suite) -> Report {
        pollster::block_on(runner::run_suite(gpu, &suite.lines, &suite.blob, self.every.get()))
    }

    /// The chosen suites in alphabetical order, so that the digest does not depend on the order of the flags.
    fn names(&self, folder: &Path) -> Result<Vec<String>, String> {
        let mut names = self.suites.clone();
        if names.is_empty() {
            let entries = fs::read_dir(folder).and_then(Iterator::collect::<Result<Vec<_>, _>>);
            for entry in entries.map_err(|error| format!("{}: {error}", folder.display()))? {
                names.extend(entry.file_name().to_string_lossy().strip_suffix(".jsonl").map(String::from));
            }
        }
        names.sort();
        names.dedup();
        if names.is_empty() { Err(format!("{} has no .jsonl files", folder.display())) } else { Ok(names) }
    }
}
