//! Errors as data: each names the values at fault and reads as a sentence.

use crate::types::{DType, MAX_RANK, Scalar};

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong. [`Error::kind`] sorts the variants into a few classes.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant and fields")]
pub enum Error {
    #[error("{op}: shapes {left:?} and {right:?} do not broadcast together")]
    #[non_exhaustive]
    Broadcast { op: &'static str, left: Vec<usize>, right: Vec<usize> },
    #[error("{op}: shape {shape:?} does not broadcast to {target:?}")]
    #[non_exhaustive]
    BroadcastTo { op: &'static str, shape: Vec<usize>, target: Vec<usize> },
    #[error("{op}: expected {expected}, but the shape is {shape:?}")]
    #[non_exhaustive]
    Shape { op: &'static str, shape: Vec<usize>, expected: String },
    #[error("shape {shape:?} does not have the {len} elements that were given")]
    #[non_exhaustive]
    Length { shape: Vec<usize>, len: usize },
    #[error("rank {rank} is past the limit of {}", MAX_RANK)]
    #[non_exhaustive]
    Rank { rank: usize },
    #[error("the expression has no tensor to give it a device; evaluate it into one with `eval_into`")]
    NoTensor,

    #[error("{left} and {right} have no common type; cast one of them")]
    #[non_exhaustive]
    Promotion { left: DType, right: DType },
    #[error("{op} is not defined for {dtype}{advice}")]
    #[non_exhaustive]
    Unsupported { op: &'static str, dtype: DType, advice: &'static str },
    #[error("a result of type {result} cannot be written to an output of type {output} without a cast")]
    #[non_exhaustive]
    OutputType { result: DType, output: DType },
    #[error("bitcast: {from} and {to} differ in size; `Tensor::view_as` can change the size")]
    #[non_exhaustive]
    BitCastSize { from: DType, to: DType },
    #[error("the tensor holds {actual}, not {requested}")]
    #[non_exhaustive]
    ElementType { actual: DType, requested: DType },
    #[error("the scalar {value} does not fit in {dtype}")]
    #[non_exhaustive]
    ScalarRange { value: Scalar, dtype: DType },

    #[error("{op}: axis {axis} is out of range for shape {shape:?}")]
    #[non_exhaustive]
    Axis { op: &'static str, axis: usize, shape: Vec<usize> },
    #[error("{op}: {reason}")]
    #[non_exhaustive]
    View { op: &'static str, reason: String },
    #[error("an output with shape {shape:?} and strides {strides:?} may overlap itself")]
    #[non_exhaustive]
    SelfOverlap { shape: Vec<usize>, strides: Vec<isize> },
    #[error("eval_all_into: outputs {first} and {second}, counting from 0, may share an element")]
    #[non_exhaustive]
    OutputsOverlap { first: usize, second: usize },
    #[error("the tensor was written to while it was being read; finish the read first, or read a copy")]
    WrittenDuringRead,

    #[error("{op}: {reason}")]
    #[non_exhaustive]
    Argument { op: &'static str, reason: String },
    #[error("unknown {what} {name:?}; the choices are {choices}")]
    #[non_exhaustive]
    UnknownName { what: &'static str, name: String, choices: String },
    #[error("{what} cannot be recorded; do it before or after `Gpu::record`")]
    #[non_exhaustive]
    NotRecordable { what: &'static str },
    #[error("the tensor is made by a recording that has not run; run it, or encode it and submit the encoder")]
    NotRun,

    #[error("shape {shape:?} is too large: its size in bytes overflows isize")]
    #[non_exhaustive]
    SizeOverflow { shape: Vec<usize> },
    #[error("{op}: {given} {what} are past the limit of {limit}")]
    #[non_exhaustive]
    Limit { op: &'static str, what: &'static str, given: u64, limit: u64 },
    #[error("{requested} more bytes, with {live} in use, would pass the memory budget of {budget}")]
    #[non_exhaustive]
    OverBudget { requested: u64, live: u64, budget: u64 },
    #[error("the device has no room for {requested} more bytes, with {live} in use")]
    #[non_exhaustive]
    OutOfMemory { requested: u64, live: u64 },
    #[error("the host has no room for {requested} bytes")]
    #[non_exhaustive]
    OutOfHostMemory { requested: u64 },

    #[error("no GPU adapter was found ({detail}). {}", INSTALL_ADVICE)]
    #[non_exhaustive]
    NoAdapter { detail: String },
    #[error("the device cannot be used: {detail}")]
    #[non_exhaustive]
    UnusableDevice { detail: String },
    #[error("{op}: a buffer cannot be used: {detail}")]
    #[non_exhaustive]
    UnusableBuffer { op: &'static str, detail: String },
    #[error("the tensors belong to different `Gpu`s")]
    DifferentGpus,
    #[error("the kernel `{kernel}` failed to compile: {detail}")]
    #[non_exhaustive]
    Compile { kernel: String, detail: String },
    #[error("the device fails the check of {what}: {detail}")]
    #[non_exhaustive]
    Check { what: &'static str, detail: String },
    #[error("a submission failed, and what it was to write is lost: {detail}")]
    #[non_exhaustive]
    Submission { detail: String },
    #[error("the device is lost, and its tensors with it: {detail}")]
    #[non_exhaustive]
    DeviceLost { detail: String },
    #[error("a browser cannot block; use the async form of this call")]
    WouldBlock,
}

const INSTALL_ADVICE: &str = "Install your GPU's driver, or a software one: on Debian or Ubuntu, \
    `apt-get install mesa-vulkan-drivers libvulkan1`. Check WGPU_BACKEND and WGPU_ADAPTER_NAME if they are set; \
    a browser needs WebGPU";

/// The class of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// Shapes that do not fit the operation or each other.
    Shape,
    /// Types that do not fit the operation or each other.
    DType,
    /// An integer scalar out of its type's range.
    Scalar,
    /// A view that the tensor cannot give.
    View,
    /// An output that may overlap itself or another, or a write that overlaps a read in time.
    Overlap,
    /// Any other bad argument.
    Argument,
    /// A size that overflows, or passes a stated limit.
    Size,
    /// Not enough memory. Existing tensors stay valid.
    Memory,
    /// The adapter, the device or the driver failed.
    Device,
}

impl Error {
    /// The class of this error.
    pub fn kind(&self) -> ErrorKind {
        use Error::*;
        match self {
            Broadcast { .. } | BroadcastTo { .. } | Shape { .. } | Length { .. } | Rank { .. } => ErrorKind::Shape,
            Promotion { .. } | Unsupported { .. } | OutputType { .. } | ElementType { .. } => ErrorKind::DType,
            BitCastSize { .. } => ErrorKind::DType,
            ScalarRange { .. } => ErrorKind::Scalar,
            Axis { .. } | View { .. } => ErrorKind::View,
            SelfOverlap { .. } | OutputsOverlap { .. } | WrittenDuringRead => ErrorKind::Overlap,
            NoTensor | Argument { .. } | UnknownName { .. } | DifferentGpus | WouldBlock => ErrorKind::Argument,
            NotRecordable { .. } | NotRun => ErrorKind::Argument,
            SizeOverflow { .. } | Limit { .. } => ErrorKind::Size,
            OverBudget { .. } | OutOfMemory { .. } | OutOfHostMemory { .. } => ErrorKind::Memory,
            NoAdapter { .. } | UnusableDevice { .. } | UnusableBuffer { .. } | DeviceLost { .. } => ErrorKind::Device,
            Compile { .. } | Check { .. } | Submission { .. } => ErrorKind::Device,
        }
    }

    /// Names the call that the user made, in an error of an operation that the call stands for.
    pub(crate) fn during(mut self, call: &'static str) -> Self {
        if let Self::Broadcast { op, .. } | Self::Unsupported { op, .. } = &mut self {
            *op = call;
        }
        self
    }

    pub(crate) fn unsupported(op: &'static str, dtype: DType) -> Self {
        Self::Unsupported { op, dtype, advice: "" }
    }

    pub(crate) fn shape(op: &'static str, shape: &[usize], expected: impl Into<String>) -> Self {
        Self::Shape { op, shape: shape.to_vec(), expected: expected.into() }
    }
}
