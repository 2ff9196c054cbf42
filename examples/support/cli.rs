//! What the command-line programs share.

#![allow(dead_code, reason = "each program uses a part of this")]

use std::fmt::Display;
use std::fs;
use std::path::Path;
use std::process::ExitCode;

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// Prints an error as one line.
pub fn finish(outcome: std::result::Result<(), impl Display>) -> ExitCode {
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    eprintln!("error: {}", error.to_string().replace(char::is_control, " ").trim_end());
    ExitCode::FAILURE
}

/// Puts the file's name in front of any error.
pub fn about<T>(path: &Path, work: impl FnOnce() -> Result<T>) -> Result<T> {
    work().map_err(|error| format!("{}: {error}", path.display()).into())
}

/// Writes all of a file, or leaves what was there.
pub fn write_whole(path: &Path, bytes: &[u8]) -> Result<()> {
    about(path, || {
        // A link is followed and a pipe is written to, not replaced.
        if path.exists() && !path.is_file() {
            return Ok(fs::write(path, bytes)?);
        }
        let target = path.canonicalize().unwrap_or_else(|_| path.into());
        let partial = target.with_extension(format!("partial{}", std::process::id()));
        let written = fs::write(&partial, bytes).and_then(|()| fs::rename(&partial, &target));
        Ok(written.inspect_err(|_| _ = fs::remove_file(&partial))?)
    })
}

pub fn write_png(path: &Path, picture: impl Into<image::DynamicImage>) -> Result<()> {
    let mut png = std::io::Cursor::new(Vec::new());
    picture.into().write_to(&mut png, image::ImageFormat::Png)?;
    write_whole(path, png.get_ref())
}
