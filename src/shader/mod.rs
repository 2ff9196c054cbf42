//! Turns a small hashable key into WGSL, with no device. The arithmetic is in `wgsl/`; this layer generates the code
//! around it and links the two.

/// Appends a formatted line to a `String`.
macro_rules! emit {
    ($text:expr, $($format:tt)*) => {{
        $text.push_str(&format!($($format)*));
        $text.push('\n');
    }};
}

mod accumulator;
pub(crate) mod constants;
mod elementwise;
mod hand_written;
mod ir;
mod library;
mod linker;
mod memory;
pub(crate) mod msl;
mod numbers;
mod params;
pub(crate) mod probes;
mod program;
mod scan_accumulator;
mod signature;
mod source;
#[cfg(test)]
mod tests;
mod variant;

use smallvec::SmallVec;

pub(crate) use accumulator::{Accumulator, MOST_PARTIAL_BYTES, MOST_TERMS, MOST_THREAD_TERMS};
pub(crate) use constants::CheckCase;
pub(crate) use elementwise::{Elementwise, Phase, Reduce};
pub(crate) use hand_written::HandWritten;
pub(crate) use params::{MOST_OPERANDS, MOST_SCALARS, PARAMS_BYTES, Params, Uniform};
pub(crate) use program::{Part, Program, Step, Value};
pub(crate) use scan_accumulator::{ScanAccumulator, ScanMethod};
pub(crate) use signature::{Record, Signature};
pub(crate) use source::KernelSource;
pub(crate) use variant::{SortEntry, Variant};

use crate::types::{Error, Result};

/// The most workgroup memory that any kernel has.
pub(crate) const WORKGROUP_BYTES: u64 = 14 << 10;

/// Everything that decides a kernel's code. Shapes, strides and scalar values are not part of it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[allow(clippy::large_enum_variant, reason = "a box would cost an allocation for each dispatch")]
pub(crate) enum KernelKey {
    Elementwise(Elementwise),
    Reduce(Reduce),
    HandWritten(HandWritten),
}

impl KernelKey {
    /// A name for profilers and errors.
    pub fn label(&self) -> String {
        match self {
            Self::Elementwise(kernel) => kernel.label(),
            Self::Reduce(kernel) => kernel.label(),
            Self::HandWritten(kernel) => kernel.label(),
        }
    }

    /// For each storage binding, whether it is `read_write`. They are numbered from 1, after `params`.
    pub fn writable_bindings(&self) -> Result<SmallVec<[bool; 8]>> {
        Ok(match self {
            Self::Elementwise(kernel) => kernel.bindings().iter().map(|binding| binding.is_writable).collect(),
            Self::Reduce(kernel) => kernel.writable_bindings(),
            Self::HandWritten(kernel) => kernel.source.signature()?.bindings.iter().map(|it| it.is_written).collect(),
        })
    }

    /// The whole shader. It fails only for a fault in the library's own WGSL.
    pub fn wgsl(&self) -> Result<String> {
        let linked = match self {
            Self::Elementwise(kernel) => kernel.wgsl(),
            Self::Reduce(kernel) => kernel.wgsl(),
            Self::HandWritten(kernel) => kernel.wgsl(kernel.source.signature()?),
        };
        linked.map_err(|detail| Error::Compile { kernel: self.label(), detail })
    }
}

/// The runtime's own kernel, which has no `params` and needs nothing of the library but a constant.
pub(crate) fn progress_wgsl() -> String {
    constants::wgsl() + include_str!("../../wgsl/progress.wgsl")
}
