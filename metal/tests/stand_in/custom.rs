//! The caller's own kernels.

#[allow(dead_code, reason = "the example's `main` opens a real adapter")]
#[path = "../../../examples/transformer/main.rs"]
mod transformer;

use metal_stand_in::{Behaviour, Mode};
use stridewise::{DType, Error};

use crate::{open, sabotaged};

const WGSL: &str = "
    @group(2) @binding(5) var<uniform> step: u32;
    @group(0) @binding(3) var<storage, read_write> words: array<u32>;
    @group(1) @binding(0) var<storage> idle: array<u32>;
    var<workgroup> zero: u32;

    @compute @workgroup_size(1) fn other() { _ = idle[0]; }
    @compute @workgroup_size(2, 2) fn add2(@builtin(local_invocation_id) id: vec3u) {
        words[id.y * 2 + id.x] = step * (id.y * 2 + id.x + 1) + zero;
    }";

#[test]
fn the_transformer_has_the_cpus_logits() {
    let gpu = metal_stand_in::StandIn::open(Mode::Fast.into()).unwrap().gpu(stridewise::Gpu::builder()).unwrap();
    transformer::generate(&gpu, 3).unwrap();
}

/// Metal clamps an index, so the surplus threads all write the binding's last element.
#[test]
fn a_write_past_the_end_stays_within_the_view() {
    let gpu = open(Mode::Fast);
    let (kernel, all) = (gpu.kernel_entry(WGSL, "add2").unwrap(), gpu.zeros([8], DType::U32).unwrap());
    for view in [all.slice(0, ..2), all.slice(0, 3..6)] {
        kernel.call().tensor("words", &view.unwrap()).uniform("step", &10).dispatch([1, 1, 1]).unwrap();
    }
    assert_eq!(all.to_vec::<u32>().unwrap(), [10, 40, 0, 10, 20, 40, 0, 0]);
}

#[test]
fn what_only_the_device_refuses_is_an_error_too() {
    let sabotage = ("+ zero", "+ nonsense");
    assert!(matches!(
        sabotaged(Mode::Fast, sabotage.0, sabotage.1).kernel_entry(WGSL, "add2"),
        Err(Error::Compile { .. })
    ));

    let gpu = open(Behaviour { sabotage: Some(sabotage), late_errors: true, ..Mode::Fast.into() });
    let kernel = gpu.kernel_entry(WGSL, "add2").unwrap();
    let [words, other] = [1u32, 2].map(|value| gpu.tensor(&[value; 5], [5]).unwrap());
    let call = || kernel.call().tensor("words", &words.slice(0, 1..)?).uniform("step", &10).dispatch([1, 1, 1]);
    assert!(matches!(call().and_then(|()| words.to_vec::<u32>()), Err(Error::Compile { .. })));
    assert!(matches!(call(), Err(Error::Compile { .. })));
    assert_eq!((other + 1).eval().unwrap().to_vec::<u32>().unwrap(), [3; 5]);
}
