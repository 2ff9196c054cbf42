//! What the command-line programs share.

#![allow(dead_code, reason = "each program uses a part of this")]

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
    if outputs.iter().any(|path| descriptor(path) == Some(Descriptor::Stdout)) {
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
            Some(Descriptor::Stdout) => Box::new(io::stdout()),
            Some(Descriptor::Stderr) => Box::new(io::stderr()),
            None if path.is_file() || !path.try_exists()? => return Ok(replace(path, bytes)?),
            _ => Box::new(File::options().append(true).open(path)?),
        };
        stream.write_all(bytes)?;
        Ok(stream.flush()?)
    })
}

/// Whether writing the second would replace what was written to the first.
pub fn is_same_file(first: &Path, second: &Path) -> bool {
    let [first_end, second_end] = [first, second].map(|path| links(path).last().and_then(|end| place(&end)));
    let is_replaced = descriptor(second).is_none() && (second.is_file() || !second.exists());
    is_replaced && first_end.is_some() && first_end == second_end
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

#[derive(PartialEq)]
enum Descriptor {
    Stdout,
    Stderr,
    Other,
}

/// The open descriptor that a path such as `/dev/stdout` or `/proc/42/fd/3` stands for.
fn descriptor(path: &Path) -> Option<Descriptor> {
    links(path).filter_map(|link| place(&link)).find_map(|place| {
        let folder = place.parent()?;
        let is_own = folder == Path::new("/dev/fd") || folder.starts_with(format!("/proc/{}", std::process::id()));
        (folder.ends_with("fd") && (is_own || folder.starts_with("/proc"))).then(|| match place.file_name() {
            Some(number) if is_own && number == "1" => Descriptor::Stdout,
            Some(number) if is_own && number == "2" => Descriptor::Stderr,
            _ => Descriptor::Other,
        })
    })
}

/// The path with every link resolved but the last.
fn place(path: &Path) -> Option<PathBuf> {
    Some(std::path::absolute(path).ok()?.parent()?.canonicalize().ok()?.join(path.file_name()?))
}

/// The path, then where each link leads in turn.
fn links(path: &Path) -> impl Iterator<Item = PathBuf> {
    std::iter::successors(Some(path.into()), |link: &PathBuf| Some(link.parent()?.join(link.read_link().ok()?)))
        .take(MOST_LINKS + 1)
}
