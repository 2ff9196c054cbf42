//! Turns a small hashable key into WGSL. The arithmetic is in `wgsl/`; this module writes the glue and links it.

/// Appends a formatted line to a `String`.
macro_rules! emit {
    ($text:expr, $($format:tt)*) => {{
        $text.push_str(&format!($($format)*));
        $text.push('\n');
    }};
}

mod elementwise;
mod library;
mod memory;
pub(crate) mod msl;
mod numbers;
mod params;
mod program;
mod routine;
#[cfg(test)]
mod tests;

use smallvec::SmallVec;

pub(crate) use elementwise::{Elementwise, Placement};
pub(crate) use params::{MOST_SCALARS, PARAMS_BYTES, Params};
pub(crate) use program::{Program, Step, Value};
pub(crate) use routine::{Routine, Script, Slot};

/// The most workgroup memory that any kernel has.
pub(crate) const WORKGROUP_BYTES: u64 = 14 << 10;

/// Everything that decides a kernel's code. Shapes, strides and scalar values are not part of it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[allow(clippy::large_enum_variant, reason = "a box would cost an allocation for each dispatch")]
pub(crate) enum KernelKey {
    Elementwise(Elementwise),
    Routine(Routine),
}

impl KernelKey {
    /// A name for profilers and errors.
    pub fn label(&self) -> String {
        match self {
            Self::Elementwise(kernel) => kernel.label(),
            Self::Routine(routine) => routine.label(),
        }
    }

    /// For each storage binding, whether it is `read_write`. They are numbered from 1, after `params`.
    pub fn writable_bindings(&self) -> SmallVec<[bool; 8]> {
        match self {
            Self::Elementwise(kernel) => kernel.bindings().iter().map(|binding| binding.writable).collect(),
            Self::Routine(routine) => routine.slots.iter().map(Slot::is_written).collect(),
        }
    }

    /// The whole shader. Only the shape of `params` matters, and that follows from the key.
    pub fn wgsl(&self, params: &Params<'_>) -> String {
        let mut glue = params.declaration();
        let mut settings: &[_] = &[];
        match self {
            Self::Elementwise(kernel) => kernel.write(&mut glue),
            Self::Routine(routine) => {
                routine.write(&mut glue);
                settings = &routine.settings;
            }
        }
        emit!(glue, "@compute @workgroup_size(WORKGROUP_SIZE)");
        emit!(glue, "fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {{");
        emit!(glue, "    kernel(group, thread);\n}}");
        library::link(&glue, settings)
    }
}
