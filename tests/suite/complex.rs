//! Every operation on `c64` against plain Rust.

use fastrand::Rng;
use stridewise::{BinaryOp, Complex32};

use crate::floats::hard_pair;
use crate::support::operation::{Operands, Operation};
use crate::{values, vector};

const PAIRS: usize = 40_000;

/// Every pair of numbers that have these parts.
fn all_pairs_of(parts: &[f32]) -> Vec<[Complex32; 2]> {
    let numbers = || parts.iter().flat_map(|&re| parts.iter().map(move |&im| Complex32::new(re, im)));
    numbers().flat_map(|a| numbers().map(move |b| [a, b])).collect()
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
    exponents.map(|exponent| {
        Complex32::from_polar((1.0 + random.f32()) * 2f32.powi(exponent), random.f32() * std::f32::consts::TAU)
    })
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
