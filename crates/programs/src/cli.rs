//! How the command-line programs report errors.

use std::fmt::Display;
use std::path::Path;
use std::process::ExitCode;

// Unlike the standard macro, this does not panic when the reader of a pipe has gone.
use anstream::eprintln;

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// Prints an error as one line.
pub fn finish(outcome: std::result::Result<(), impl Display>) -> ExitCode {
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    eprintln!("error: {}", one_line(error));
    ExitCode::FAILURE
}

pub fn warn(warning: impl Display) {
    eprintln!("warning: {}", one_line(warning));
}

fn one_line(text: impl Display) -> String {
    text.to_string().replace(char::is_control, " ").trim_end().into()
}

/// Puts the file's name in front of any error.
pub fn about<T>(path: &Path, work: impl FnOnce() -> Result<T>) -> Result<T> {
    work().map_err(|error| format!("{}: {error}", path.display()).into())
}
