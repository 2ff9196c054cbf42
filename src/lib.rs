#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]
#![cfg_attr(target_family = "wasm", allow(clippy::arc_with_non_send_sync, reason = "a browser's handles are not Send"))]

// The vocabulary.
mod dtype;
mod element;
mod error;
mod layout;
mod limits;
mod named;
mod op;
mod scalar;
mod tuning;

// The way to the device: `launch` drives `plan`, `shader` and `runtime`.
mod launch;
mod plan;
mod runtime;
mod shader;

// The public face.
#[cfg(feature = "ndarray")]
mod arrays;
pub mod boxes;
pub mod channels;
mod check;
mod explain;
mod expr;
mod gpu;
pub mod interop;
mod tensor;

pub use dtype::{DType, Kind};
pub use element::Element;
pub use error::{Error, ErrorKind, Result};
pub use explain::{Explanation, KernelPlan};
pub use expr::Expr;
pub use gpu::{Gpu, GpuBuilder};
pub use half::{bf16, f16};
pub use layout::{MAX_RANK, broadcast_shapes};
pub use limits::Limits;
pub use num_complex::Complex32;
pub use op::{BinaryOp, UnaryOp};
pub use plan::Traversal;
pub use runtime::{AdapterInfo, Counters, KernelTime};
pub use scalar::Scalar;
pub use tensor::Tensor;

/// Runs the manual's examples.
#[cfg(doctest)]
#[doc = include_str!("../docs/getting-started.md")]
#[doc = include_str!("../docs/operations.md")]
#[doc = include_str!("../docs/boxes.md")]
struct Manual;

#[cfg(not(target_family = "wasm"))]
const _: () = {
    const fn crosses_threads<T: Send + Sync>() {}
    crosses_threads::<(Gpu, Tensor, Expr, Error)>();
};
