//! A device gets the features that it earns and no others, and its results are the same either way.

use metal_stand_in::{Behaviour, Mode, StandIn};
use stridewise::{DType, FloatFeatures, Gpu};

use crate::{open, sabotaged};

fn features(gpu: &Gpu) -> [bool; 4] {
    let FloatFeatures { special_values, f16_conversion, fma, fma_steps, .. } = gpu.float_features();
    [special_values, f16_conversion, fma, fma_steps]
}

/// A formula that uses each feature: its kernel's text, and its result.
fn formula(gpu: &Gpu) -> (String, Vec<u8>) {
    let x = gpu.tensor(&Vec::from_iter(0..=u16::MAX), [1 << 16]).unwrap().view_as(DType::F16).unwrap();
    let expr = (x.cast(DType::F32) / 3.3 * &x).cast(DType::F16);
    (expr.explain().unwrap().kernels.remove(0).wgsl, expr.eval().unwrap().to_bytes().unwrap())
}

#[test]
fn each_mode_fails_the_probes_of_what_it_gets_wrong() {
    let (_, right) = formula(&open(Mode::Fast));
    for (mode, earned) in [
        (Mode::Fast, [true; 4]),
        (Mode::High, [true; 4]),
        (Mode::Low, [true; 4]),
        (Mode::Random, [true; 4]),
        (Mode::Truncating, [true, false, true, false]),
        (Mode::Unfused, [true, true, false, false]),
        (Mode::Sanitized, [false; 4]),
        (Mode::Zeros, [false; 4]),
    ] {
        let gpu = open(mode);
        let (wgsl, result) = formula(&gpu);
        assert_eq!(features(&gpu), earned, "{mode:?}");
        assert_eq!(
            ["ieee_mul(fast", "ieee_narrow", "ieee_fma", "params.one"].map(|call| wgsl.contains(call)),
            earned,
            "{mode:?}"
        );
        assert!(result == right, "{mode:?}");
    }
}

#[test]
fn a_compiler_that_sees_through_the_seal_earns_no_trust() {
    let gpu = sabotaged(Mode::Unfused, "return a + params.zero;", "return a;");
    assert!(!gpu.float_features().special_values);
}

#[test]
fn a_device_whose_fused_steps_go_wrong_gets_sealed_ones() {
    let gpu = sabotaged(Mode::Fast, "bitcast<f32>(params.minus_zero)", "bitcast<f32>(params.zero)");
    assert_eq!(features(&gpu), [true, true, true, false]);
}

#[test]
fn nor_does_an_adder_that_loses_the_sign_of_a_zero() {
    let sum = "bitcast<u32>(step_sum(bitcast<f32>(a), bitcast<f32>(b))); }";
    let faulty = "select(bitcast<u32>(step_sum(bitcast<f32>(a), bitcast<f32>(b))), 0u, (a | b) == SIGN); }";
    let gpu = sabotaged(Mode::Fast, sum, faulty);
    assert!(!gpu.float_features().special_values && gpu.float_features().fma);
}

#[test]
fn probes_that_are_aborted_or_do_not_compile_leave_the_portable_form() {
    let device = StandIn::open(Behaviour::default()).unwrap();
    // Without fused steps to try first, one kernel decides on all the features.
    let mut sealed = FloatFeatures::ALL;
    sealed.fma_steps = false;
    let one_kernel = || Gpu::builder().float_features(sealed);
    device.gpu(one_kernel()).unwrap();
    let faulty = Behaviour { sabotage: Some(("fn scramble(", "fn misnamed(")), ..Behaviour::default() };
    let mut gpus = vec![open(faulty), open(Behaviour { late_errors: true, ..faulty })];
    for number in 0..device.command_buffers() {
        let device = StandIn::open(Behaviour::default()).unwrap();
        device.abort_command_buffer(number);
        gpus.push(device.gpu(one_kernel()).unwrap());
    }
    let (_, right) = formula(&open(Mode::Fast));
    assert!(gpus.len() > 3 && gpus.iter().all(|gpu| features(gpu) == [false; 4] && formula(gpu).1 == right));
}
