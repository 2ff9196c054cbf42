//! Writing the files that a program is asked for.
//!
//! An existing file is replaced completely or not at all. An output such as `/dev/stdout` is appended to, and the
//! program's own report then goes to standard error.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use anstream::{eprintln, println};
use atomic_write_file::AtomicWriteFile;
use file_id::get_file_id;
use soft_canonicalize::soft_canonicalize;

use crate::cli::{Result, about};

/// Writes all of a file, or leaves what was there. A link is followed, and a stream is added to.
pub fn write_whole(path: &Path, bytes: &[u8]) -> Result<()> {
    about(path, || {
        if !is_stream(path) {
            let mut file = AtomicWriteFile::open(soft_canonicalize(path)?)?;
            file.write_all(bytes)?;
            return Ok(file.commit()?);
        }
        // Opening a standard stream again fails for a socket, and would not move the shell's position in a file.
        let mut stream: Box<dyn Write> = if is_same(path, "/dev/stdout") {
            Box::new(io::stdout())
        } else if is_same(path, "/dev/stderr") {
            Box::new(io::stderr())
        } else {
            Box::new(File::options().append(true).open(path)?)
        };
        stream.write_all(bytes)?;
        Ok(stream.flush()?)
    })
}

/// Prints on standard output, or on standard error if that would spoil one of the program's `outputs`.
pub fn report(outputs: &[&Path], text: impl Display) {
    if outputs.iter().any(|path| is_same(path, "/dev/stdout")) {
        eprintln!("{text}");
    } else {
        println!("{text}");
    }
}

/// Whether writing the second would replace what was written to the first.
pub fn would_replace(first: &Path, second: &Path) -> Result<bool> {
    Ok(!is_stream(second) && soft_canonicalize(first)? == soft_canonicalize(second)?)
}

/// Whether a path names a pipe, a device or an open descriptor. The shell has emptied a descriptor's file if the user
/// asked for that, so it must never be replaced.
fn is_stream(path: &Path) -> bool {
    let is_descriptor = |path: &Path| {
        path.parent().is_some_and(|folder| {
            folder.starts_with("/dev/fd") || (folder.starts_with("/proc") && folder.ends_with("fd"))
        })
    };
    (path.exists() && !path.is_file())
        || is_same(path, "/dev/stdout")
        || is_same(path, "/dev/stderr")
        || is_descriptor(path)
        || path.read_link().is_ok_and(|target| is_descriptor(&target))
}

fn is_same(path: &Path, stream: &str) -> bool {
    matches!((get_file_id(path), get_file_id(stream)), (Ok(path), Ok(stream)) if path == stream)
}
