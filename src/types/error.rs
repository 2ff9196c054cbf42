//! Errors as data: each names the values at fault and reads as a sentence.

use std::panic::Location;
use std::path::Path;

use crate::types::{DType, MAX_RANK, Scalar};

/// The result of any call in this crate that can fail. The error is an [`Error`] unless another is named.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Where the user's program made a call, if that is known.
pub(crate) type Caller = Option<&'static Location<'static>>;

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
/// - [`ErrorKind::Overlap`] if a read or an expression would mix two states of a tensor that another call is writing.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Two operands have shapes that do not broadcast together.
    #[error("{op}: shapes {left:?} and {right:?} do not broadcast together{}", at(.location))]
    #[non_exhaustive]
    Broadcast {
        /// The call or operation that failed.
        op: &'static str,
        /// The first operand's shape.
        left: Vec<usize>,
        /// The second operand's shape.
        right: Vec<usize>,
        /// The call that built the expression, if it was one. See [`Error::location`].
        location: Option<&'static Location<'static>>,
    },
    /// A shape does not broadcast to the one that it must fill.
    #[error("{op}: shape {shape:?} does not broadcast to {target:?}{}", at(.location))]
    #[non_exhaustive]
    BroadcastTo {
        /// The call or operation that failed.
        op: &'static str,
        /// The shape that was to be repeated.
        shape: Vec<usize>,
        /// The shape that it was to fill.
        target: Vec<usize>,
        /// The call that built the expression, if it was one. See [`Error::location`].
        location: Option<&'static Location<'static>>,
    },
    /// An argument does not have the shape that the call needs.
    #[error("{op}: expected {expected}, but the shape is {shape:?}{}", at(.location))]
    #[non_exhaustive]
    Shape {
        /// The call or operation that failed.
        op: &'static str,
        /// The shape that was given.
        shape: Vec<usize>,
        /// What was needed, in words.
        expected: String,
        /// The call that built the expression, if it was one. See [`Error::location`].
        location: Option<&'static Location<'static>>,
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
    #[error("rank {rank} is past the limit of {}{}", MAX_RANK, at(.location))]
    #[non_exhaustive]
    Rank {
        /// The shape's number of axes.
        rank: usize,
        /// The call that built the expression, if it was one. See [`Error::location`].
        location: Option<&'static Location<'static>>,
    },
    /// An expression is made of numbers alone, so nothing tells which device to run it on.
    #[error("the expression has no tensor to give it a device; evaluate it into one with `eval_into`")]
    NoTensor,

    /// Two types have no common one. [`DType::promote`] has the rule.
    #[error("{left} and {right} have no common type; cast one of them{}", at(.location))]
    #[non_exhaustive]
    Promotion {
        /// The first type.
        left: DType,
        /// The second type.
        right: DType,
        /// The call that built the expression, if it was one. See [`Error::location`].
        location: Option<&'static Location<'static>>,
    },
    /// An operation is not defined for a type.
    #[error("{op} is not defined for {dtype}{advice}{}", at(.location))]
    #[non_exhaustive]
    Unsupported {
        /// The call or operation that failed.
        op: &'static str,
        /// The type that it refused.
        dtype: DType,
        /// The end of the message, which may say what to do instead. It may be empty.
        advice: &'static str,
        /// The call that built the expression, if it was one. See [`Error::location`].
        location: Option<&'static Location<'static>>,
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
    #[error("bitcast: {from} and {to} differ in size; `Tensor::view_as` can change the size{}", at(.location))]
    #[non_exhaustive]
    BitCastSize {
        /// The operand's type.
        from: DType,
        /// The type that was asked for.
        to: DType,
        /// The call that built the expression, if it was one. See [`Error::location`].
        location: Option<&'static Location<'static>>,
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
    #[error("the scalar {value} does not fit in {dtype}{}", at(.location))]
    #[non_exhaustive]
    ScalarRange {
        /// The number.
        value: Scalar,
        /// The type that was to hold it.
        dtype: DType,
        /// The call that built the expression, if it was one. See [`Error::location`].
        location: Option<&'static Location<'static>>,
    },

    /// An axis does not exist.
    #[error("{op}: axis {axis} is out of range for shape {shape:?}{}", at(.location))]
    #[non_exhaustive]
    Axis {
        /// The call or operation that failed.
        op: &'static str,
        /// The axis that was named, counting from 0.
        axis: usize,
        /// The shape that lacks it.
        shape: Vec<usize>,
        /// The call that built the expression, if it was one. See [`Error::location`].
        location: Option<&'static Location<'static>>,
    },
    /// A view does not fit its tensor, or a reduction names an axis twice.
    #[error("{op}: {reason}{}", at(.location))]
    #[non_exhaustive]
    View {
        /// The call or operation that failed.
        op: &'static str,
        /// What does not fit, in words.
        reason: String,
        /// The call that built the expression, if it was one. See [`Error::location`].
        location: Option<&'static Location<'static>>,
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
    /// A write came between the parts of a read or of an evaluation, or was under way when one began. The write has its
    /// full effect, and the call can be tried again.
    #[error("the tensor was written to while it was being read; finish the read first, or read a copy")]
    WrittenDuringRead,
    /// A write to an input came between the parts of a very long evaluation that had begun to write its outputs. Both
    /// have had their full effect, so trying again may repeat an update.
    #[error(
        "an input was written to during the evaluation; its outputs have been written, and may mix two states of it"
    )]
    WrittenDuringUpdate,

    /// An argument has a value that the call does not allow.
    #[error("{op}: {reason}{}", at(.location))]
    #[non_exhaustive]
    Argument {
        /// The call or operation that failed.
        op: &'static str,
        /// What is wrong with it, in words.
        reason: String,
        /// The call that built the expression, if it was one. See [`Error::location`].
        location: Option<&'static Location<'static>>,
    },
    /// A call of [your own kernel](crate::Kernel) does not fit one of its bindings.
    #[error("{kernel}: `{binding}` {reason}")]
    #[non_exhaustive]
    Binding {
        /// The kernel's label.
        kernel: String,
        /// The binding's name.
        binding: String,
        /// What is wrong with it, in words.
        reason: String,
        /// The error's class, which depends on the reason.
        kind: ErrorKind,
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
    #[error("shape {shape:?} is too large: its size in bytes overflows isize{}", at(.location))]
    #[non_exhaustive]
    SizeOverflow {
        /// The shape.
        shape: Vec<usize>,
        /// The call that built the expression, if it was one. See [`Error::location`].
        location: Option<&'static Location<'static>>,
    },
    /// A call was given more of something than it can handle.
    #[error("{op}: {given} {what} are past the limit of {limit}{}", at(.location))]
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
        /// The call that built the expression, if it was one. See [`Error::location`].
        location: Option<&'static Location<'static>>,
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

fn at(location: &Caller) -> String {
    location.map(|location| format!(", at {}:{}", location.file(), location.line())).unwrap_or_default()
}

/// Matches each variant that has a `location`.
macro_rules! located {
    ($location:ident) => {
        located!($location: Broadcast BroadcastTo Shape Rank Promotion Unsupported BitCastSize ScalarRange Axis View
            Argument SizeOverflow Limit)
    };
    ($location:ident: $($variant:ident)*) => { $(Error::$variant { location: $location, .. })|* };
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
            SelfOverlap { .. } | OutputsOverlap { .. } | WrittenDuringRead | WrittenDuringUpdate => ErrorKind::Overlap,
            NoTensor | Argument { .. } | UnknownName { .. } | DifferentGpus | WouldBlock => ErrorKind::Argument,
            NotRecordable { .. } | NotRun => ErrorKind::Argument,
            SizeOverflow { .. } | Limit { .. } => ErrorKind::Size,
            OverBudget { .. } | OutOfMemory { .. } | OutOfHostMemory { .. } => ErrorKind::Memory,
            NoAdapter { .. } | UnusableDevice { .. } | UnusableBuffer { .. } | DeviceLost { .. } => ErrorKind::Device,
            Compile { .. } | Check { .. } | Submission { .. } => ErrorKind::Device,
            Binding { kind, .. } => *kind,
        }
    }

    /// The call in your program that caused an [error in building](crate::Expr#errors-in-building) an expression, or
    /// that built a sort or a reduction past its limit. The error's text ends with its file and line. Any other error
    /// comes from the call that returns it, and has none.
    ///
    /// ```
    /// # let gpu = stridewise::Gpu::new()?;
    /// let (wrong, line) = (gpu.tensor(&[1, 2], [2])?.sum(1), line!());
    /// assert_eq!(wrong.abs().eval().unwrap_err().location().map(|at| at.line()), Some(line));
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    pub fn location(&self) -> Option<&'static Location<'static>> {
        if let located!(location) = self { *location } else { None }
    }

    /// Names the call that caused the error, unless one is named already. A call from this library, or from Rust's own
    /// as in `map(Expr::abs)`, would tell the user nothing.
    pub(crate) fn at(mut self, caller: Caller) -> Self {
        let own_source = Path::new(file!()).ancestors().nth(2).unwrap_or(Path::new(""));
        let is_users = |file: &Path| !file.starts_with(own_source) && !file.starts_with("/rustc");
        if let located!(location) = &mut self {
            *location = location.or(caller.filter(|caller| is_users(Path::new(caller.file()))));
        }
        self
    }

    /// Names the call that the user made, in an error of an operation that the call stands for.
    pub(crate) fn during(mut self, call: &'static str) -> Self {
        if let Self::Broadcast { op, .. } | Self::Unsupported { op, .. } = &mut self {
            *op = call;
        }
        self
    }

    pub(crate) fn unsupported(op: &'static str, dtype: DType) -> Self {
        Self::unsupported_with(op, dtype, "")
    }

    pub(crate) fn unsupported_with(op: &'static str, dtype: DType, advice: &'static str) -> Self {
        Self::Unsupported { op, dtype, advice, location: None }
    }

    pub(crate) fn argument(op: &'static str, reason: impl Into<String>) -> Self {
        Self::Argument { op, reason: reason.into(), location: None }
    }

    pub(crate) fn view(op: &'static str, reason: impl Into<String>) -> Self {
        Self::View { op, reason: reason.into(), location: None }
    }

    pub(crate) fn limit(op: &'static str, what: &'static str, given: u64, limit: u64) -> Self {
        Self::Limit { op, what, given, limit, location: None }
    }

    /// Refuses more than `limit` of something.
    pub(crate) fn check_limit(op: &'static str, what: &'static str, given: u64, limit: u64) -> Result<()> {
        if given <= limit { Ok(()) } else { Err(Self::limit(op, what, given, limit)) }
    }

    pub(crate) fn shape(op: &'static str, shape: &[usize], expected: impl Into<String>) -> Self {
        Self::Shape { op, shape: shape.to_vec(), expected: expected.into(), location: None }
    }
}
