#![doc = include_str!("../docs/rustdoc-links.txt")]
#![doc = include_str!("../README.md")]
//!
//! ## Reference
//!
//! - [`Gpu`] opens a device and makes tensors. Start there.
//! - [`Tensor`] is an array on that device, with its views, its operations, and the ways to read it.
//! - [`Expr`] is a formula that has not run yet. Its page has the rules of types, broadcasting and errors.
//! - [`boxes`] and [`masks`] are for object detection, and [`channels`] for the layouts of inference engines.
//! - [`Kernel`] is a shader of your own, such as a matrix product, that runs among these.
//! - [`Recording`] repeats work cheaply, and [`interop`] shares a device and buffers with your own wgpu code.
//! - [`Error`] tells what can go wrong.
#![forbid(unsafe_code)]
#![warn(clippy::missing_errors_doc, clippy::missing_panics_doc)]
#![cfg_attr(target_family = "wasm", allow(clippy::arc_with_non_send_sync, reason = "a browser's handles are not Send"))]

// The layers, from the top. Each imports only from those below it; docs/architecture.md describes them.
mod api;

mod exec;

mod kernels;

mod launch;

mod runtime;

mod schedule;

mod graph;

mod shader;

mod plan;

mod types;

pub use api::{
    Axes, Expr, Gpu, GpuBuilder, Kernel, KernelCall, Recording, Sorted, Tensor, Variable, boxes, channels, interop,
    masks,
};
pub use half::{bf16, f16};
pub use launch::{Explanation, KernelPlan};
pub use num_complex::Complex32;
pub use plan::Traversal;
pub use runtime::{AdapterInfo, AdapterKind, Counters, KernelTime};
pub use types::{
    BinaryOp, Combine, DType, Element, Error, ErrorKind, Filter, FloatFeatures, Kind, Limits, MAX_RANK, Order, Outside,
    ReduceOp, Result, Scalar, ShaderFeature, UnaryOp, broadcast_shapes,
};

/// The pages of the manual.
#[cfg(any(doc, doctest))]
pub mod manual {
    macro_rules! pages {
        ($($module:ident: $file:literal,)*) => {$(
            #[doc = include_str!("../docs/rustdoc-links.txt")]
            #[doc = include_str!($file)]
            pub mod $module {}
        )*};
    }

    pages! {
        getting_started: "../docs/getting-started.md",
        tensor_recipes: "../docs/tensor-recipes.md",
        detector_recipes: "../docs/detector-recipes.md",
        own_kernels: "../docs/own-kernels.md",
        embedding: "../docs/embedding.md",
        running: "../docs/running.md",
        backends: "../docs/backends.md",
        guarantees: "../docs/guarantees.md",
        other_libraries: "../docs/other-libraries.md",
        performance: "../docs/performance.md",
        architecture: "../docs/architecture.md",
        arithmetic: "../docs/arithmetic.md",
        contributing: "../docs/contributing.md",
        changelog: "../CHANGELOG.md",
    }

    /// Every row of the [comparison with PyTorch](performance).
    ///
    #[doc = concat!("```text\n", include_str!("../docs/comparison.csv"), "```")]
    pub mod comparison {}
}

#[cfg(not(target_family = "wasm"))]
const _: () = {
    const fn crosses_threads<T: Send + Sync>() {}
    crosses_threads::<(Gpu, Tensor, Expr, Kernel, Recording, Error)>();
};
