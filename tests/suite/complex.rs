//! Every operation on `c64` against plain Rust.

use std::f32::consts::{FRAC_PI_2, PI, TAU};

use fastrand::Rng;
use oracles::answer::Value;
use stridewise::UnaryOp::{Abs, Exp, Log, Sqrt};
use stridewise::{BinaryOp, Complex32, Expr};

use crate::floats::hard_pair;
use crate::operation::{Operands, Operation};
use crate::{values, vector};

const PAIRS: usize = 40_000;

/// Every number that has these parts.
fn all_numbers_of(parts: &[f32]) -> impl Iterator<Item = Complex32> {
    parts.iter().flat_map(|&re| parts.iter().map(move |&im| Complex32::new(re, im)))
}

fn all_pairs_of(parts: &[f32]) -> Vec<[Complex32; 2]> {
    all_numbers_of(parts).flat_map(|a| all_numbers_of(parts).map(move |b| [a, b])).collect()
}

#[test]
fn exact_operations_on_special_and_hard_parts() {
    let mut random = Rng::with_seed(11);
    let hard = (0..PAIRS).map(|_| {
        let [re, im] = [(); 2].map(|()| hard_pair::<f32>(&mut random));
        [0, 1].map(|side| Complex32::new(re[side], im[side]))
    });
    let special = all_pairs_of(&[0.0, -0.0, 1.0, -1.0, 1e-40, 3e38, f32::INFINITY, f32::NEG_INFINITY, -f32::NAN]);
    let operands = Operands::new(special.into_iter().chain(hard));
    for op in Operation::exact_and_inexact_for::<Complex32>().0 {
        operands.check(op);
    }
}

/// Operands whose result neither overflows nor underflows, since there no bound on the norm can hold.
fn pair_in_range(op: Operation, random: &mut Rng) -> [Complex32; 2] {
    let exponents = match op {
        Operation::Binary(BinaryOp::Pow) => [random.i32(-10..=10), random.i32(-8..=1)],
        // The square of such a divisor's norm is often out of range.
        Operation::Binary(BinaryOp::Div) => {
            let divisor = random.i32(-120..=120);
            [(divisor + random.i32(-60..=60)).clamp(-120, 120), divisor]
        }
        _ => [random.i32(-50..=50), random.i32(-50..=50)],
    };
    exponents.map(|exponent| Complex32::from_polar((1.0 + random.f32()) * 2f32.powi(exponent), random.f32() * TAU))
}

#[test]
fn inexact_operations_are_close_in_norm() {
    let mut random = Rng::with_seed(12);
    for op in Operation::exact_and_inexact_for::<Complex32>().1 {
        let on_the_axes = all_pairs_of(&[0.0, -0.0, 1.0, -1.0, 0.5, -3.0]);
        Operands::new(on_the_axes.into_iter().chain((0..PAIRS).map(|_| pair_in_range(op, &mut random)))).check(op);
    }
}

#[test]
fn each_part_of_a_function_is_accurate_for_any_operand() {
    let random = &mut Rng::with_seed(13);
    let sizes = [0.0, 1e-45, 1e-40, 0.6, 0.8, 1.0, FRAC_PI_2, 89.0, 104.0, 190.0, f32::MAX, f32::INFINITY, f32::NAN];
    let special = sizes.map(|size| [size, -size]);
    let telling = (0..PAIRS / 2).map(|_| {
        let [re, im] = hard_pair::<f32>(random);
        match random.u8(..4) {
            0 => Complex32::new(re, im),
            // Where the logarithm's real part cancels.
            1 => Complex32::cis(random.f32() * TAU * 0.5f32.powi(random.i32(0..20))),
            // Where one part of the exponential overflows or vanishes before the other.
            2 => Complex32::new(random.f32() * 240.0 - 120.0, f32::from(random.i16(..)) * FRAC_PI_2),
            _ => Complex32::new(random.f32() * 240.0 - 120.0, im),
        }
    });
    let operands = Operands::single(all_numbers_of(special.as_flattened()).chain(telling));
    for op in [Abs, Exp, Log, Sqrt] {
        operands.check(Operation::Unary(op));
    }
}

#[test]
fn special_values_and_branch_cuts_are_those_of_c() {
    let (inf, nan) = (f32::INFINITY, f32::NAN);
    // Above the real axis. The conjugate of each operand must give the conjugate of its result.
    let cases = [
        (Sqrt, [-4.0, 0.0], [0.0, 2.0]),
        (Sqrt, [4.0, 0.0], [2.0, 0.0]),
        (Sqrt, [-0.0, 0.0], [0.0, 0.0]),
        (Sqrt, [-3.0, 4.0], [1.0, 2.0]),
        (Sqrt, [-inf, 1.0], [0.0, inf]),
        (Sqrt, [inf, 1.0], [inf, 0.0]),
        (Sqrt, [inf, nan], [inf, nan]),
        (Sqrt, [nan, inf], [inf, inf]),
        (Sqrt, [nan, 0.0], [nan, nan]),
        (Log, [-1.0, 0.0], [0.0, PI]),
        (Log, [1.0, 0.0], [0.0, 0.0]),
        (Log, [0.0, 1.0], [0.0, FRAC_PI_2]),
        (Log, [-0.0, 0.0], [-inf, PI]),
        (Log, [0.0, 0.0], [-inf, 0.0]),
        (Log, [-inf, 1.0], [inf, PI]),
        (Log, [nan, inf], [inf, nan]),
        (Log, [1.0, nan], [nan, nan]),
        (Exp, [-0.0, 0.0], [1.0, 0.0]),
        (Exp, [inf, 0.0], [inf, 0.0]),
        (Exp, [inf, 2.0], [-inf, inf]),
        (Exp, [-inf, 2.0], [-0.0, 0.0]),
        (Exp, [-inf, inf], [0.0, 0.0]),
        (Exp, [inf, inf], [inf, nan]),
        (Exp, [1.0, inf], [nan, nan]),
        (Exp, [nan, 0.0], [nan, 0.0]),
    ];
    for (op, [re, im], [want_re, want_im]) in cases {
        let got = values::<Complex32>(Expr::unary(op, vector(&[im, -im].map(|im| Complex32::new(re, im)))));
        let want = [want_im, if want_im.is_nan() { nan } else { -want_im }].map(|im| Complex32::new(want_re, im));
        assert_eq!([got[0], got[1]].map(Value::of), want.map(Value::of), "{op} of {re}, {im}");
    }
}

#[test]
fn complex_numbers_have_scalars_and_views_of_their_parts() {
    let z = vector(&[Complex32::new(1.0, 2.0), Complex32::new(-3.0, 0.5)]);
    assert_eq!(values::<Complex32>(Complex32::I * &z + 1), [Complex32::new(-1.0, 1.0), Complex32::new(0.5, -3.0)]);
    let reversed = z.flip(0).unwrap();
    assert_eq!(reversed.real().unwrap().to_vec::<f32>().unwrap(), [-3.0, 1.0]);
    (-z.imag().unwrap()).eval_into(&reversed.imag().unwrap()).unwrap();
    assert_eq!(z.to_vec::<Complex32>().unwrap(), [Complex32::new(1.0, -0.5), Complex32::new(-3.0, -2.0)]);
}

#[test]
fn the_first_power_is_the_number_itself() {
    let numbers =
        [(0.1, -3.7), (-2.0, 0.0), (1e-40, 3e38), (f32::INFINITY, 1.0)].map(|(re, im)| Complex32::new(re, im));
    assert_eq!(values::<Complex32>(vector(&numbers).pow(1)), numbers);
    assert_eq!(values::<Complex32>(vector(&numbers).pow(vector(&[Complex32::ONE]))), numbers);
}
