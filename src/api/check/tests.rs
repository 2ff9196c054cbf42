//! Tests that the check leaves nothing out. The Metal stand-in's tests show that it can fail.

use std::collections::HashSet;

use super::traversals;
use crate::api::Gpu;
use crate::shader::{HandWritten, KernelKey, KernelSource};
use crate::types::Limits;

#[test]
fn it_passes_under_any_limits_within_a_mebibyte() {
    let gpu = Gpu::builder().memory_budget(1 << 20).build().unwrap();
    gpu.check().unwrap();
    assert_eq!((gpu.counters().pipelines_compiled, gpu.counters().bytes_live), (8, 0));
    pollster::block_on(Gpu::builder().limits(Limits::tiny()).build().unwrap().check_async()).unwrap();
}

#[test]
fn it_reaches_every_function_that_trusts_the_hardware() {
    let kernel =
        KernelKey::HandWritten(HandWritten { source: KernelSource::Check, stored: Default::default(), variant: None });
    let kernel = kernel.wgsl().unwrap();
    let functions: Vec<_> =
        include_str!("../../../wgsl/numbers/hardware.wgsl").lines().filter(|line| line.starts_with("fn ")).collect();
    assert!(functions.len() > 10);
    functions.iter().for_each(|function| assert!(kernel.contains(function), "no case reaches {function}"));
}

#[test]
fn each_case_takes_the_traversal_that_it_is_named_for() {
    let gpu = Gpu::builder().specialise_small(true).build().unwrap();
    let mut reached = HashSet::new();
    for case in &traversals::CASES {
        let storages = case.upload(&gpu, &case.contents(&mut fastrand::Rng::with_seed(1))).unwrap();
        let (sum, result) = case.sum(&storages).unwrap();
        let traversal = sum.explain_into(&result).unwrap().kernels[0].traversal;
        let name = format!("the {traversal:?} traversal").to_lowercase();
        assert!(case.name.starts_with(&name), "{} takes {name}", case.name);
        reached.insert(traversal);
    }
    assert_eq!(reached.len(), 3);
}
