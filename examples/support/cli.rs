//! What the command-line programs share.

#![allow(dead_code, reason = "each program uses a part of this")]

use std::ffi::OsString;
use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

// Unlike the standard macros, these do not panic when the reader of a pipe has gone.
use anstream::{eprintln, println};

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// As many as Linux follows.
const MOST_LINKS: usize = 40;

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

/// Prints on standard output, or on standard error if that would spoil one of the program's `outputs`.
pub fn report(outputs: &[&Path], text: impl Display) {
    if outputs.iter().any(|path| descriptor(path).is_some_and(|number| number == "1")) {
        eprintln!("{text}");
    } else {
        println!("{text}");
    }
}

/// Puts the file's name in front of any error.
pub fn about<T>(path: &Path, work: impl FnOnce() -> Result<T>) -> Result<T> {
    work().map_err(|error| format!("{}: {error}", path.display()).into())
}

/// Writes all of a file, or leaves what was there. A link is followed, and a stream is added to.
pub fn write_whole(path: &Path, bytes: &[u8]) -> Result<()> {
    about(path, || {
        // The shell has emptied a stream's file if the user asked for that, so it is never emptied here.
        let mut stream: Box<dyn Write> = match descriptor(path) {
            Some(number) if number == "1" => Box::new(io::stdout()),
            Some(number) if number == "2" => Box::new(io::stderr()),
            None if path.is_file() || !path.try_exists()? => return Ok(replace(path, bytes)?),
            _ => Box::new(File::options().append(true).open(path)?),
        };
        stream.write_all(bytes)?;
        Ok(stream.flush()?)
    })
}

fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let target = links(path).last().unwrap_or_default();
    let partial = target.with_extension(format!("partial{}", std::process::id()));
    let write = || {
        let mut file = File::create(&partial)?;
        fs::metadata(&target).map_or(Ok(()), |old| file.set_permissions(old.permissions()))?;
        file.write_all(bytes)
    };
    write().and_then(|()| fs::rename(&partial, &target)).inspect_err(|_| _ = fs::remove_file(&partial))
}

/// The number of the open descriptor that a path such as `/dev/stdout` stands for.
fn descriptor(path: &Path) -> Option<OsString> {
    let descriptors = fs::canonicalize("/dev/fd").ok()?;
    let is_descriptor =
        |link: &PathBuf| link.parent().and_then(|up| up.canonicalize().ok()) == Some(descriptors.clone());
    links(path).find(is_descriptor)?.file_name().map(Into::into)
}

/// The path, then where each link leads in turn.
fn links(path: &Path) -> impl Iterator<Item = PathBuf> {
    std::iter::successors(Some(path.into()), |link: &PathBuf| Some(link.parent()?.join(link.read_link().ok()?)))
        .take(MOST_LINKS + 1)
}
