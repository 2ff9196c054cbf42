//! The command-line options that say which cases to run, and reading their files.

use std::fmt::Display;
use std::fs;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{Args, ValueEnum};
use stridewise::{Gpu, GpuBuilder, Limits};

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
        match self.limits {
            LimitSet::Adapter => Gpu::builder(),
            LimitSet::Webgpu => Gpu::builder().limits(Limits::webgpu()),
            LimitSet::Metal => Gpu::builder().limits(Limits::metal()),
            LimitSet::Tiny => Gpu::builder().limits(Limits::tiny()),
        }
    }

    /// Reads the chosen suites. `project` is the folder that holds `tests`.
    pub fn suites(&self, project: &Path) -> Result<Vec<Suite>, String> {
        let folder = self.folder.clone().unwrap_or_else(|| project.join("tests/conformance/cases"));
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

    /// In alphabetical order, so that the digest does not depend on the order of the flags.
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

/// Success only if the cases ran and passed.
pub fn exit_code(passed: Result<bool, impl Display>) -> ExitCode {
    match passed {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}
