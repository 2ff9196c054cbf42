//! A vector has one test of whether the GPU's own floats are safe. Whichever way it goes, and whatever the device is
//! trusted with, each element has the CPU's bits. The Metal stand-in's tests do the same where subnormals are flushed.

use fastrand::Rng;
use properties::chains::{self, FLOATS, bits, operand, upload};
use stridewise::{AdapterKind, DType, Expr, FloatFeatures, Gpu, Limits, Tensor, UnaryOp};

use crate::gpu;

fn with_features(special_values: bool, f16_conversion: bool) -> Gpu {
    let mut features = FloatFeatures::ALL;
    (features.special_values, features.f16_conversion) = (special_values, f16_conversion);
    crate::builder().tune_for(AdapterKind::Discrete).float_features(features).build().unwrap()
}

#[test]
fn each_operation_has_the_cpus_bits_on_both_sides_of_the_guard() {
    for gpu in [with_features(true, true), with_features(false, false)] {
        chains::check_each_step(&gpu);
    }
}

#[test]
fn so_has_a_chain_whose_steps_hand_their_bounds_on() {
    for (special_values, f16_conversion, cases) in [(true, true, 48), (true, false, 12), (false, true, 12)] {
        chains::check_random(&with_features(special_values, f16_conversion), cases);
    }
}

#[test]
fn the_probes_need_no_room_and_are_not_counted() {
    let builder = || crate::builder().profile(true);
    let (roomy, tiny) =
        (builder().build().unwrap(), builder().limits(Limits::tiny()).memory_budget(0).build().unwrap());
    assert_eq!(roomy.float_features(), tiny.float_features());
    assert_eq!(roomy.counters(), stridewise::Counters::default());
    assert!(roomy.take_profile().unwrap().is_empty());
}

#[test]
fn a_kernel_has_one_guard_and_one_slow_path_however_long_it_is() {
    let x = with_features(true, true).zeros([1 << 17], DType::F32).unwrap();
    let loops = |steps: usize| {
        let chain = (0..steps).fold(x.sqrt(), |sum, _| sum * &x + 1.5);
        chain.explain().unwrap().kernels[0].wgsl.matches("params.loop_zero").count()
    };
    assert_eq!([1, 10].map(loops), [1, 1]);
}

#[test]
fn no_function_depends_on_its_neighbours() {
    let random = &mut Rng::with_seed(1);
    let host = [(); 2].map(|()| operand(random));
    // With a subnormal and a far angle after each value, no vector takes the fast path.
    let spoilt = host.each_ref().map(|values| Vec::from_iter(values.iter().flat_map(|&value| [value, 1e-40, 1e30])));
    let functions: [fn(&[Tensor; 2]) -> Expr; 10] = [
        |[a, _]| Expr::unary(UnaryOp::Silu, a),
        |[a, _]| a.sin(),
        |[a, _]| a.cos(),
        |[a, _]| a.tan(),
        |[a, _]| a.exp2(),
        |[a, _]| a.sqrt(),
        |[a, _]| a.gelu(),
        |[a, _]| a.gelu_tanh(),
        |[a, b]| a.abs().pow(b),
        |[a, b]| (a * b).tanh() * a.exp() + b.sigmoid(),
    ];
    let mut faults = Vec::new();
    for (number, function) in functions.into_iter().enumerate() {
        for dtype in FLOATS {
            let [alone, on_slow_path] = [&host, &spoilt]
                .map(|host| bits(function(&host.each_ref().map(|values| upload(gpu(), values, dtype)))));
            faults.extend((0..alone.len()).find(|&at| alone[at] != on_slow_path[3 * at]).map(|at| {
                let (operands, results) = ([host[0][at], host[1][at]], [alone[at], on_slow_path[3 * at]]);
                format!("function {number} of {operands:?} in {dtype} gives {results:08x?}")
            }));
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}
