//! Dispatches that are captured once, and then run again and again.

mod draft;
mod recorder;
mod replay;

pub(crate) use recorder::{Recorder, refuse_while_recording};
pub(crate) use replay::Replay;
