//! Errors as data: each names the values at fault and reads as a sentence.

use crate::types::{DType, MAX_RANK, Scalar};

/// The result of any call in this crate that can fail. The error is an [`Error`] unless another is named.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. Bad input never panics, but gives one of these.
///
/// Each variant holds the shapes, types or limits at fault, and prints as a sentence. [`Error::kind`] sorts the
/// variants into a few classes, and each function's documentation names the classes that it gives.
///
/// ```
/// # use stridewise::Error;
/// let error = stridewise::broadcast_shapes(&[2, 3], &[2]).unwrap_err();
/// assert_eq!(error.to_string(), "broadcast_shapes: shapes [2, 3] and [2] do not broadcast together");
/// assert!(matches!(error, Error::Broadcast { left, .. } if left == [2, 3]));
/// ```
///
/// # Common errors
///
/// Any call that puts work on a device, or reads from one, can give these beside its own:
///
/// - [`ErrorKind::Memory`] if there is no room for a result or a temporary, on the device or within the
///   [memory budget](crate::GpuBuilder::memory_budget). Existing tensors stay valid.
/// - [`ErrorKind::Device`] if a kernel fails to compile, a submission fails, or the device is lost; or if earlier work
///   that was to write one of its tensors failed. Work is queued, so a fault may first show in a later call, such as a
///   read.
/// - [`ErrorKind::Argument`] if its tensors belong to different `Gpu`s, if one is the result of a recording that has
///   not run, or if this thread is recording for another `Gpu`.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Two operands have shapes that do not broadcast together.
    #[error("{op}: shapes {left:?} and {right:?} do not broadcast together")]
    #[non_exhaustive]
    Broadcast {
        /// The call or operation that failed.
        op: &'static str,
        /// The first operand's shape.
        left: Vec<usize>,
        /// The second operand's shape.
        right: Vec<usize>,
    },
    /// A shape does not broadcast to the one that it must fill.
    #[error("{op}: shape {shape:?} does not broadcast to {target:?}")]
    #[non_exhaustive]
    BroadcastTo {
        /// The call or operation that failed.
        op: &'static str,
        /// The shape that was to be repeated.
        shape: Vec<usize>,
        /// The shape that it was to fill.
        target: Vec<usize>,
    },
    /// An argument does not have the shape that the call needs.
    #[error("{op}: expected {expected}, but the shape is {shape:?}")]
    #[non_exhaustive]
    Shape {
        /// The call or operation that failed.
        op: &'static str,
        /// The shape that was given.
        shape: Vec<usize>,
        /// What was needed, in words.
        expected: String,
    },
    /// A slice of the host's has another number of elements than the tensor.
    #[error("shape {shape:?} does not have the {len} {} given", if *len == 1 { "element that was" } else { "elements that were" })]
    #[non_exhaustive]
    Length {
        /// The tensor's shape.
        shape: Vec<usize>,
        /// The number of elements in the slice.
        len: usize,
    },
    /// A shape has more than [`MAX_RANK`] axes.
    #[error("rank {rank} is past the limit of {}", MAX_RANK)]
    #[non_exhaustive]
    Rank {
        /// The shape's number of axes.
        rank: usize,
    },
    /// An expression is made of numbers alone, so nothing tells which device to run it on.
    #[error("the expression has no tensor to give it a device; evaluate it into one with `eval_into`")]
    NoTensor,

    /// Two types have no common one. [`DType::promote`] has the rule.
    #[error("{left} and {right} have no common type; cast one of them")]
    #[non_exhaustive]
    Promotion {
        /// The first type.
        left: DType,
        /// The second type.
        right: DType,
    },
    /// An operation is not defined for a type.
    #[error("{op} is not defined for {dtype}{advice}")]
    #[non_exhaustive]
    Unsupported {
        /// The call or operation that failed.
        op: &'static str,
        /// The type that it refused.
        dtype: DType,
        /// The end of the message, which may say what to do instead. It may be empty.
        advice: &'static str,
    },
    /// An output cannot take the type of a result, as integers cannot take floats.
    #[error("a result of type {result} cannot be written to an output of type {output} without a cast")]
    #[non_exhaustive]
    OutputType {
        /// The result's type.
        result: DType,
        /// The output's type.
        output: DType,
    },
    /// `bitcast` was given two types of different sizes.
    #[error("bitcast: {from} and {to} differ in size; `Tensor::view_as` can change the size")]
    #[non_exhaustive]
    BitCastSize {
        /// The operand's type.
        from: DType,
        /// The type that was asked for.
        to: DType,
    },
    /// A tensor was read or written as another type than its own.
    #[error("the tensor holds {actual}, not {requested}")]
    #[non_exhaustive]
    ElementType {
        /// The tensor's type.
        actual: DType,
        /// The type of the host's elements.
        requested: DType,
    },
    /// A number is outside an integer type's range, or of a higher kind than its type.
    #[error("the scalar {value} does not fit in {dtype}")]
    #[non_exhaustive]
    ScalarRange {
        /// The number.
        value: Scalar,
        /// The type that was to hold it.
        dtype: DType,
    },

    /// An axis does not exist.
    #[error("{op}: axis {axis} is out of range for shape {shape:?}")]
    #[non_exhaustive]
    Axis {
        /// The call or operation that failed.
        op: &'static str,
        /// The axis that was named, counting from 0.
        axis: usize,
        /// The shape that lacks it.
        shape: Vec<usize>,
    },
    /// A view does not fit its tensor, or a reduction names an axis twice.
    #[error("{op}: {reason}")]
    #[non_exhaustive]
    View {
        /// The call or operation that failed.
        op: &'static str,
        /// What does not fit, in words.
        reason: String,
    },
    /// An output may name one element twice, as a broadcast view does.
    #[error("an output with shape {shape:?} and strides {strides:?} may overlap itself")]
    #[non_exhaustive]
    SelfOverlap {
        /// The output's shape.
        shape: Vec<usize>,
        /// The output's strides, in elements.
        strides: Vec<isize>,
    },
    /// Two outputs of one call may share an element.
    #[error("eval_all_into: outputs {first} and {second}, counting from 0, may share an element")]
    #[non_exhaustive]
    OutputsOverlap {
        /// The earlier output's place in the list.
        first: usize,
        /// The later output's place in the list.
        second: usize,
    },
    /// A write came between the parts of a read. The write has its full effect, and the read can be tried again.
    #[error("the tensor was written to while it was being read; finish the read first, or read a copy")]
    WrittenDuringRead,

    /// An argument has a value that the call does not allow.
    #[error("{op}: {reason}")]
    #[non_exhaustive]
    Argument {
        /// The call or operation that failed.
        op: &'static str,
        /// What is wrong with it, in words.
        reason: String,
    },
    /// A text was parsed that is the name of no variant.
    #[error("unknown {what} {name:?}; the choices are {choices}")]
    #[non_exhaustive]
    UnknownName {
        /// What the text was to name, such as a type.
        what: &'static str,
        /// The text.
        name: String,
        /// The names that exist, with commas between them.
        choices: String,
    },
    /// The closure of [`Gpu::record`](crate::Gpu::record) did something that a recording cannot repeat.
    #[error("{what} cannot be recorded; do it before or after `Gpu::record`")]
    #[non_exhaustive]
    NotRecordable {
        /// What the closure did, such as a read.
        what: &'static str,
    },
    /// A tensor that a recording makes was used before the first run of that recording.
    #[error("the tensor is made by a recording that has not run; run it, or encode it and submit the encoder")]
    NotRun,

    /// The size of a shape in bytes overflows `isize`.
    #[error("shape {shape:?} is too large: its size in bytes overflows isize")]
    #[non_exhaustive]
    SizeOverflow {
        /// The shape.
        shape: Vec<usize>,
    },
    /// A call was given more of something than it can handle.
    #[error("{op}: {given} {what} are past the limit of {limit}")]
    #[non_exhaustive]
    Limit {
        /// The call or operation that failed.
        op: &'static str,
        /// What is counted, such as boxes.
        what: &'static str,
        /// How many there are.
        given: u64,
        /// The most that are allowed.
        limit: u64,
    },
    /// An allocation would pass the [memory budget](crate::GpuBuilder::memory_budget).
    #[error("{requested} more bytes, with {live} in use, would pass the memory budget of {budget}")]
    #[non_exhaustive]
    OverBudget {
        /// The bytes that were asked for.
        requested: u64,
        /// The bytes that were in use.
        live: u64,
        /// The budget, in bytes.
        budget: u64,
    },
    /// The device refused an allocation.
    #[error("the device has no room for {requested} more bytes, with {live} in use")]
    #[non_exhaustive]
    OutOfMemory {
        /// The bytes that were asked for.
        requested: u64,
        /// The bytes that were in use.
        live: u64,
    },
    /// The host has no room for the result of a read.
    #[error("the host has no room for {requested} bytes")]
    #[non_exhaustive]
    OutOfHostMemory {
        /// The bytes that were asked for.
        requested: u64,
    },

    /// No GPU was found, and no software adapter either.
    #[error("no GPU adapter was found ({detail}). {}", INSTALL_ADVICE)]
    #[non_exhaustive]
    NoAdapter {
        /// Which backends were searched, and for what name.
        detail: String,
    },
    /// The device could not be opened or set up, or its limits are too low.
    #[error("the device cannot be used: {detail}")]
    #[non_exhaustive]
    UnusableDevice {
        /// What wgpu reported, or which limit is too low.
        detail: String,
    },
    /// wgpu refused a buffer of a recording, as it does one that the application has destroyed.
    #[error("{op}: a buffer cannot be used: {detail}")]
    #[non_exhaustive]
    UnusableBuffer {
        /// The call or operation that failed.
        op: &'static str,
        /// What wgpu reported.
        detail: String,
    },
    /// Tensors of two different [`Gpu`](crate::Gpu)s met in one call.
    #[error("the tensors belong to different `Gpu`s")]
    DifferentGpus,
    /// A kernel failed to compile. Other kernels still work.
    #[error("the kernel `{kernel}` failed to compile: {detail}")]
    #[non_exhaustive]
    Compile {
        /// The kernel's label.
        kernel: String,
        /// What the compiler reported.
        detail: String,
    },
    /// [`Gpu::check`](crate::Gpu::check) found a wrong answer. Do not trust this device's results.
    #[error("the device fails the check of {what}: {detail}")]
    #[non_exhaustive]
    Check {
        /// What was being tried.
        what: &'static str,
        /// How the answer differs from the CPU's.
        detail: String,
    },
    /// Work failed to run, or a write stopped part of the way. Each tensor that it was to write gives this error
    /// until [`Tensor::write`](crate::Tensor::write) replaces all of its storage.
    #[error("a submission failed, and what it was to write is lost: {detail}")]
    #[non_exhaustive]
    Submission {
        /// What went wrong.
        detail: String,
    },
    /// The device is lost or destroyed, and its tensors with it. Open a new [`Gpu`](crate::Gpu).
    #[error("the device is lost, and its tensors with it: {detail}")]
    #[non_exhaustive]
    DeviceLost {
        /// How the loss showed itself.
        detail: String,
    },
    /// A call that blocks was made in a browser. Use its async form there.
    #[error("a browser cannot block; use the async form of this call")]
    WouldBlock,
}

const INSTALL_ADVICE: &str = "Install your GPU's driver, or a software one: on Debian or Ubuntu, \
    `apt-get install mesa-vulkan-drivers libvulkan1`. Check WGPU_BACKEND and WGPU_ADAPTER_NAME if they are set; \
    a browser needs WebGPU";

/// The class of an [`Error`], for a caller that handles a whole family of errors alike. [`Error::kind`] gives it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// Shapes that do not fit the operation or each other.
    Shape,
    /// Types that do not fit the operation or each other.
    DType,
    /// A number that its type cannot hold, such as 256 or 0.5 as a `u8`.
    Scalar,
    /// An axis that does not exist or is named twice, or a view that the tensor cannot give.
    View,
    /// An output that may overlap itself or another, or a write that overlaps a read in time.
    Overlap,
    /// Any other bad argument, or a call that cannot be made in a recording or in a browser.
    Argument,
    /// A size that overflows, or passes a stated limit.
    Size,
    /// Not enough memory. Existing tensors stay valid.
    Memory,
    /// A failure of the adapter, the device or the driver.
    Device,
}

impl Error {
    /// The class that this error belongs to.
    ///
    /// ```
    /// # use stridewise::{DType, ErrorKind};
    /// assert_eq!(DType::U64.promote(DType::I8).unwrap_err().kind(), ErrorKind::DType);
    /// ```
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
