//! A device that passed everything would show nothing. Each freedom that it takes must catch a kernel that relies on
//! the opposite, so these put such a fault into the WGSL, or take more freedom than the library allows.

use metal_stand_in::{Behaviour, Inexact, Mode, Side};
use stridewise::boxes::{self, Nms};
use stridewise::{DType, Error, Gpu};

use crate::{open, sabotaged};

/// What `Gpu::check` finds at fault.
fn finding(gpu: &Gpu) -> &'static str {
    match gpu.check() {
        Err(Error::Check { what, .. }) => what,
        other => panic!("the check gave {other:?}"),
    }
}

/// The compiler's message for a sum of `u32`, with `faulty` in place of the head of its function.
fn compile_error(faulty: &'static str) -> String {
    let gpu = sabotaged(Mode::Fast, "fn u32_add(a: u32, b: u32) -> u32 {", faulty);
    match (gpu.tensor(&[1u32], [1]).unwrap() + 1).eval() {
        Err(Error::Compile { detail, .. }) => detail,
        other => panic!("it gave {other:?}"),
    }
}

#[test]
fn rounding_toward_zero_fails_the_check() {
    let gpu = open(Behaviour { rounds_toward_zero: true, ..Behaviour::default() });
    assert_eq!(finding(&gpu), "rounding to nearest in addition");
}

#[test]
fn division_far_past_metals_bound_fails_the_check() {
    for side in [Side::High, Side::Low, Side::Random] {
        let gpu = open(Behaviour { inexact: Some(Inexact { ulps: 64.0, side }), ..Behaviour::default() });
        assert!(finding(&gpu).starts_with("the accuracy of"), "{side:?}");
    }
}

#[test]
fn without_the_seal_a_product_is_fused_into_a_sum() {
    let gpu = sabotaged(Mode::Fast, "seal(bitcast<u32>(value))", "bitcast<u32>(value)");
    assert_eq!(finding(&gpu), "a multiplication and an addition that must not be fused");
}

#[test]
fn a_sum_of_zeros_has_any_sign_unless_it_is_given_one() {
    let is_positive = |gpu: Gpu| {
        let ones = gpu.tensor(&[1f32; 256], [256]).unwrap();
        (&ones - &ones).eval().unwrap().to_vec::<f32>().unwrap().iter().all(|zero| zero.is_sign_positive())
    };
    assert!(is_positive(open(Mode::Zeros)));
    let given = "select(hardware_add(a, b), 0u, a == f32_neg(b))";
    assert!(!is_positive(sabotaged(Mode::Zeros, given, "hardware_add(a, b)")));
}

#[test]
fn without_its_barrier_a_tile_is_wrong_in_either_order() {
    for mode in [Mode::Fast, Mode::Reversed] {
        assert_eq!(finding(&sabotaged(mode, "workgroupBarrier();", "")), "the tiles traversal");
    }
}

#[test]
fn a_uniform_load_moves_above_its_barrier_unless_it_is_atomic() {
    // Each box suppresses only the next, so every other one stays.
    let keeps_every_other = |gpu: Gpu| {
        let chain =
            gpu.tensor(&(0..600).flat_map(|x| [x as f32, 0.0, x as f32 + 4.0, 1.0]).collect::<Vec<_>>(), [600, 4]);
        let kept = boxes::nms(&chain.unwrap(), &gpu.full([600], 1f32).unwrap(), &Nms::new(0.5));
        kept.and_then(|kept| kept.indices.to_vec::<i64>()).is_ok_and(|kept| kept.into_iter().eq((0..600).step_by(2)))
    };
    let atomic = "fn broadcast_from_first(thread: u32, value: u32) -> u32 {";
    let plain = "var<workgroup> plain: u32;
        fn broadcast_from_first(thread: u32, value: u32) -> u32 {
            if thread == 0u { plain = value; }
            return workgroupUniformLoad(&plain);
        }
        fn unused(thread: u32, value: u32) -> u32 {";
    assert!(keeps_every_other(open(Mode::Noalias)));
    assert!(keeps_every_other(sabotaged(Mode::Fast, atomic, plain)));
    assert!(!keeps_every_other(sabotaged(Mode::Noalias, atomic, plain)));
}

#[test]
fn subnormals_are_flushed() {
    let doubled = |gpu: Gpu| {
        let least = gpu.tensor(&[1u32], [1]).unwrap().view_as(DType::F32).unwrap();
        (&least + &least).eval().unwrap().to_vec::<f32>().unwrap()[0].to_bits()
    };
    assert_eq!(doubled(open(Mode::Fast)), 2);
    let unguarded = "fn f32_add(a: u32, b: u32) -> u32 {\n    if params.zero == 0u { return hardware_add(a, b); }";
    assert_eq!(doubled(sabotaged(Mode::Fast, "fn f32_add(a: u32, b: u32) -> u32 {", unguarded)), 0);
}

#[test]
fn threads_in_reverse_change_who_wins_a_race() {
    let winner = |mode| {
        let gpu = sabotaged(mode, "store_result_u64(at, picked", "store_result_u64(0u, picked");
        let numbers = gpu.tensor(&(0..1000).collect::<Vec<u32>>(), [1000]).unwrap();
        numbers.take(0, &numbers, 0).unwrap().to_vec::<u32>().unwrap()[0]
    };
    assert_eq!((winner(Mode::Fast), winner(Mode::Reversed)), (999, 0));
}

#[test]
fn the_sanitizer_finds_a_shift_past_the_width() {
    let sum = |gpu: Gpu| (gpu.tensor(&[1u32], [1]).unwrap() + 40).eval()?.to_vec::<u32>();
    assert_eq!(sum(open(Mode::Sanitized)).unwrap(), [41]);
    let error = sum(sabotaged(Mode::Sanitized, "{ return a + b; }", "{ return a << b; }")).unwrap_err();
    assert!(error.to_string().contains("shift"), "{error}");
}

#[test]
fn an_alias_of_an_array_is_not_valid_msl() {
    let with_alias = "alias Pair = array<u32, 2>;
        fn pair(a: u32) -> Pair { return array(a, a); }
        fn u32_add(a: u32, b: u32) -> u32 { _ = pair(a);";
    let detail = compile_error(with_alias);
    assert!(detail.contains("no viable conversion"), "{detail}");
}

#[test]
fn a_bitwise_or_of_bools_in_a_struct_is_not_valid_msl() {
    let with_struct = "struct Flag { is_set: bool }
        fn flag(a: u32) -> Flag { return Flag((a == 1u) | (a == 2u)); }
        fn u32_add(a: u32, b: u32) -> u32 { _ = flag(a);";
    let detail = compile_error(with_struct);
    assert!(detail.contains("cannot be narrowed"), "{detail}");
}
