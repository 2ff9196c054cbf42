//! What the example programs share.

#![allow(missing_docs, reason = "only this workspace uses the crate")]

pub mod cli;
#[cfg(feature = "files")]
pub mod output;
pub mod picture;
#[cfg(feature = "files")]
pub mod picture_file;
pub mod tour;
