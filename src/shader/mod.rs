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
mod bindings;
pub(crate) mod constants;
mod custom;
mod elementwise;
mod hand_written;
mod ir;
mod library;
mod linker;
mod memory;
pub(crate) mod msl;
mod nesting;
mod numbers;
mod params;
pub(crate) mod probes;
mod program;
mod scan_accumulator;
mod signature;
mod source;
mod stack;
#[cfg(test)]
mod tests;
mod variant;

use smallvec::SmallVec;

pub(crate) use accumulator::{Accumulator, MOST_PARTIAL_BYTES, MOST_TERMS, MOST_THREAD_TERMS};
pub(crate) use bindings::{Access, Declared, Slot, UNIFORM_ALIGNMENT};
pub(crate) use constants::CheckCase;
pub(crate) use custom::Custom;
pub(crate) use elementwise::{Elementwise, Phase, Reduce};
pub(crate) use hand_written::HandWritten;
pub(crate) use params::{MOST_OPERANDS, MOST_SCALARS, PARAMS_BYTES, Params, Uniform, Words};
pub(crate) use program::{Part, Program, Step, Value};
pub(crate) use scan_accumulator::{ScanAccumulator, ScanMethod};
pub(crate) use signature::{Record, Signature};
pub(crate) use source::KernelSource;
pub(crate) use stack::with_stack_for;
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

    pub fn code(&self) -> Result<Code> {
        let writable: SmallVec<[bool; 8]> = match self {
            Self::Elementwise(kernel) => kernel.bindings().iter().map(|binding| binding.is_writable).collect(),
            Self::Reduce(kernel) => kernel.writable_bindings(),
            Self::HandWritten(kernel) => {
                kernel.source.signature()?.bindings.iter().map(|it| it.declared.is_written()).collect()
            }
        };
        Ok(Code::own(self.label(), self.wgsl()?, &writable))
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

/// All that a device needs to compile a kernel.
pub(crate) struct Code {
    pub label: String,
    pub wgsl: String,
    pub entry_point: String,
    /// In the order of their groups and numbers.
    pub slots: Vec<Slot>,
    /// The caller's kernel may read workgroup memory before it writes it, and may nest to any depth.
    pub is_custom: bool,
}

impl Code {
    /// One of the library's kernels. They bind `params`, and then storage, which is `read_write` where `writable` says.
    pub fn own(label: String, wgsl: String, writable: &[bool]) -> Self {
        let storage = writable.iter().map(|&is_writable| if is_writable { Access::ReadWrite } else { Access::Read });
        let accesses = [Access::Uniform { bytes: PARAMS_BYTES }].into_iter().chain(storage);
        let slots = accesses.zip(0..).map(|(access, number)| Slot { group: 0, number, access }).collect();
        Self { label, wgsl, entry_point: "main".into(), slots, is_custom: false }
    }
}

/// The runtime's own kernel, which has no `params` and needs nothing of the library but a constant.
pub(crate) fn progress() -> Code {
    let wgsl = constants::wgsl() + include_str!("../../wgsl/progress.wgsl");
    let slots = [0, 1].map(|number| Slot { group: 0, number, access: Access::ReadWrite }).into();
    Code { slots, ..Code::own("progress".into(), wgsl, &[]) }
}
