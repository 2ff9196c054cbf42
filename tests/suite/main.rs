//! Tests through the public API. They are one program, so that they link once and share a device and its kernels.

#[cfg(feature = "ndarray")]
mod arrays;
mod assignment;
mod batches;
mod bools;
mod boxes;
mod callbacks;
mod casts;
mod channels;
mod complex;
mod conformance_cases;
mod custom;
mod custom_errors;
mod detection;
mod double_boxes;
mod encoders;
mod epilogues;
mod errors;
mod expr_views;
mod faults;
mod floats;
mod formulas;
mod functions;
mod fusion;
mod generic;
mod graphs;
mod guard;
mod hoisting;
mod images;
mod integers;
mod interop;
mod iterations;
mod layouts;
mod masks;
mod operation;
mod operators;
mod outputs;
mod outside;
mod padding;
mod patterns;
mod prob_iou;
mod races;
mod random;
mod ranges;
mod recordings;
mod reductions;
mod rotated;
mod rows;
mod runtime;
mod scans;
mod scatters;
mod schedules;
mod sizes;
mod sorting;
mod splitting;
mod sums;
mod suppression;
mod take;
mod variables;
mod views;

use std::sync::LazyLock;

use stridewise::{Element, ErrorKind, Expr, Gpu, GpuBuilder, Limits, Result, Tensor};

/// Most tests have small tensors, and are meant for the kernels that large ones get. `generic.rs` has the others.
fn builder() -> GpuBuilder {
    Gpu::builder().specialise_small(true)
}

/// With no adapter this panics, so tests fail and never skip.
fn gpu() -> &'static Gpu {
    static GPU: LazyLock<Gpu> = LazyLock::new(|| builder().build().unwrap());
    &GPU
}

fn limited(limits: Limits) -> Gpu {
    builder().limits(limits).build().unwrap()
}

fn vector<T: Element>(elements: &[T]) -> Tensor {
    gpu().tensor(elements, [elements.len()]).unwrap()
}

fn values<T: Element>(expr: impl Into<Expr>) -> Vec<T> {
    expr.into().eval().unwrap().to_vec().unwrap()
}

#[track_caller]
fn assert_fails<T>(result: Result<T>, kind: ErrorKind, mentions: &str) {
    let Err(error) = result else { panic!("it succeeded, but an error about {mentions:?} was wanted") };
    assert!(error.kind() == kind && error.to_string().contains(mentions), "{:?}: {error}", error.kind());
}
