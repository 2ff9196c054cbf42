//! Every operation on real floats against plain Rust, with operands biased to cancellation, ties, subnormals and
//! overflow. `functions.rs` has the further functions of one operand.

use fastrand::Rng;
use oracles::answer::Value;
use oracles::floats::Float;
use stridewise::BinaryOp::{LogAddExp, Pow};
use stridewise::UnaryOp::{Log, Silu};
use stridewise::{DType, bf16, f16};

use crate::operation::Operation::{Binary, Unary};
use crate::operation::{Operands, Operation};
use crate::{values, vector};

const PAIRS: usize = 1_000_000;

pub fn hard_pair<F: Float>(random: &mut Rng) -> [F; 2] {
    let (exponent_bits, fraction_bits) = (F::EXPONENT_BITS, F::FRACTION_BITS);
    let top = (1i64 << exponent_bits) - 1;
    let fraction = |random: &mut Rng| {
        let bits = match random.u8(..6) {
            0 => 0,
            1 => u64::MAX << random.u32(..fraction_bits),
            2 => random.u64(..) << random.u32(..fraction_bits),
            3 => 1 << random.u32(..fraction_bits) | random.u64(..2),
            _ => random.u64(..),
        };
        bits & ((1 << fraction_bits) - 1)
    };
    let spread = i64::from(fraction_bits) + 3;
    let first = [0, top, top / 2, top / 2, random.i64(0..top), random.i64(0..top)][random.usize(..6)];
    let first = (first + random.i64(-spread..=spread)).clamp(0, top);
    // Level with the first, or with a product or quotient at either end of the range.
    let near = [first, first, top / 2 - first, top / 2 + top - first, first + top / 2, first - top / 2, top / 2];
    let offset = if random.bool() { random.i64(-1..=1) } else { random.i64(-spread..=spread) };
    let second = (near[random.usize(..near.len())] + offset).clamp(0, top);
    let a = (first as u64) << fraction_bits | fraction(random);
    let b = if random.u8(..8) == 0 { a ^ random.u64(..4) } else { (second as u64) << fraction_bits | fraction(random) };
    [a, b].map(|bits| F::with_bits(bits | random.u64(..2) << (exponent_bits + fraction_bits)))
}

fn check_exact_operations<F: Float>(random: &mut Rng) {
    let operands = Operands::new((0..PAIRS).map(|_| hard_pair::<F>(random)));
    for op in Operation::exact_and_inexact_for::<F>().0 {
        operands.check(op);
    }
}

#[test]
fn a_million_pairs_of_f32() {
    check_exact_operations::<f32>(&mut Rng::with_seed(3));
}

#[test]
fn a_million_pairs_of_f64() {
    check_exact_operations::<f64>(&mut Rng::with_seed(3));
}

#[test]
fn a_million_pairs_of_16_bit_floats() {
    let random = &mut Rng::with_seed(4);
    check_exact_operations::<f16>(random);
    check_exact_operations::<bf16>(random);
}

/// Operands on which a function is neither trivial nor out of range, and some hard ones.
fn telling_pair<F: Float>(op: Operation, random: &mut Rng) -> [F; 2] {
    // A little past where `exp` underflows to zero.
    let range = match F::DTYPE {
        DType::F16 => 18.0,
        DType::F64 => 750.0,
        _ => 105.0,
    };
    let digits = f64::from(F::FRACTION_BITS + 1);
    let hard = hard_pair::<F>(random);
    let size = Value::of(hard[0]).real().abs();
    let kind = random.u8(..4);
    let mut signed = || 2.0 * random.f64() - 1.0;
    let near_one = 1.0 + signed() * (-digits * signed().abs()).exp2();
    let pair = match (op, kind) {
        (_, 0) => return hard,
        (Binary(Pow) | Unary(Log), 1) => [near_one, signed() * range / near_one.ln()],
        (Binary(Pow) | Unary(Log), 2) => [size, signed() * range / size.ln()],
        (Binary(LogAddExp), 2) => [near_one - 1.0, -digits * signed().abs()],
        (_, 1) => [signed() * range, signed() * range],
        (_, 2) => [near_one - 1.0, signed()],
        _ => [signed() * 10.0, (signed() * 10.0).round() + f64::from(u8::from(signed() > 0.0)) * signed()],
    };
    pair.map(F::rounded)
}

fn check_inexact_operations<F: Float>(pairs: usize) {
    for op in Operation::exact_and_inexact_for::<F>().1.into_iter().filter(|op| op.further_place().is_none()) {
        let random = &mut Rng::with_seed(5);
        let worst = Operands::new((0..pairs).map(|_| telling_pair::<F>(op, random))).check(op);
        println!("{op}: at most {worst:.1} ULP in {}", F::DTYPE);
    }
}

#[test]
fn inexact_functions_stay_within_their_bounds() {
    check_inexact_operations::<f32>(PAIRS);
    check_inexact_operations::<f64>(PAIRS / 8);
    check_inexact_operations::<f16>(PAIRS / 8);
    check_inexact_operations::<bf16>(PAIRS / 8);
}

#[test]
fn whole_powers_are_exact_when_they_can_be() {
    let mut cases = Vec::new();
    for base in (1..4096u32).chain((4096..1 << 24).step_by(97)) {
        let powers = (1..24).map_while(|n| Some((n, base.checked_pow(n).filter(|&power| power < 1 << 24)?)));
        for ((n, power), scale) in powers.flat_map(|pair| [(pair, 1.0f32), (pair, -0.03125), (pair, 16.0)]) {
            cases.push([base as f32 * scale, n as f32, power as f32 * scale.powi(n as i32)]);
        }
    }
    cases.extend((-127..=149).map(|n| [0.5, n as f32, 0.5f64.powi(n) as f32]));
    let [bases, exponents, powers] = [0, 1, 2].map(|column| cases.iter().map(|case| case[column]).collect::<Vec<_>>());
    assert!(values::<f32>(vector(&bases).pow(vector(&exponents))) == powers);
    let wide = values::<f64>(vector(&bases).cast(DType::F64).pow(vector(&exponents)));
    assert!(wide.into_iter().eq(powers.into_iter().map(f64::from)));
}

#[test]
fn so_are_the_powers_of_one_and_of_subnormal_bases() {
    let exponents = [f32::MAX, f32::MIN, 1e10, -1e20, 1e-45, -1e-30, 0.3, 0.0];
    assert_eq!(values::<f32>(vector(&[1f32; 8]).pow(vector(&exponents))), [1.0; 8]);
    let bases = Vec::from_iter((1..1 << 23).step_by(4099).map(f32::from_bits));
    assert!(values::<f32>(vector(&bases).pow(vector(&vec![1f32; bases.len()]))) == bases);
    let squares = [-148, -140, -130, -128].map(|power| 2f64.powi(power) as f32);
    assert_eq!(values::<f32>(vector(&squares).pow(vector(&[-0.5f32; 4]))), squares.map(|x| x.sqrt().recip()));
}

#[test]
fn silu_of_every_16_bit_float_is_the_f32_result_rounded_once() {
    fn check<F: Float>() {
        let all: Vec<F> = (0..1 << 16).map(F::with_bits).collect();
        Operands::single(all.iter().copied()).check(Unary(Silu));
        let [direct, through_f32] = [vector(&all).silu(), vector(&all).cast(DType::F32).silu().cast(F::DTYPE)];
        assert!(direct.eval().unwrap().to_bytes().unwrap() == through_f32.eval().unwrap().to_bytes().unwrap());
    }
    check::<f16>();
    check::<bf16>();
}

#[test]
fn a_square_a_reciprocal_and_a_root_by_a_scalar_power_are_correctly_rounded() {
    fn check<F: Float>() {
        let random = &mut Rng::with_seed(6);
        let special = [0.0, -0.0, f64::INFINITY, f64::NEG_INFINITY, f64::NAN].map(F::rounded);
        let bases: Vec<F> = (0..20_000).flat_map(|_| hard_pair(random)).chain(special).collect();
        let root = |x: f64| if x == 0.0 || x.is_infinite() { x.abs() } else { std::hint::black_box(x.sqrt()) };
        for (exponent, power) in [(2.0, (|x| x * x) as fn(f64) -> f64), (-1.0, f64::recip), (0.5, root)] {
            for (&base, got) in bases.iter().zip(values::<F>(vector(&bases).pow(exponent))) {
                let base = Value::of(base);
                assert_eq!(Value::of(got), Value::of(F::rounded(power(base.real()))), "{base:?} to the {exponent}");
            }
        }
    }
    check::<f16>();
    check::<f32>();
    check::<f64>();
}

#[test]
fn atan2_is_correctly_rounded_on_the_axes_and_diagonals() {
    fn check<F: Float>() {
        let sizes = [1.0, 0.3, 6e-8, 60_000.0, f64::INFINITY];
        let directions = [-1.0, -0.0, 0.0, 1.0].map(|y| [-1.0, -0.0, 0.0, 1.0].map(|x: f64| [y, x]));
        let scaled = |size: f64| move |&point: &[f64; 2]| point.map(|it| if it == 0.0 { it } else { it * size });
        let points: Vec<_> =
            sizes.iter().flat_map(|&size| directions.as_flattened().iter().map(scaled(size))).collect();
        let [y, x] = [0, 1].map(|axis| vector(&points.iter().map(|point| F::rounded(point[axis])).collect::<Vec<_>>()));
        for ([y, x], got) in points.iter().zip(values::<F>(y.atan2(x))) {
            assert_eq!(Value::of(got), Value::of(F::rounded(y.atan2(*x))), "{y}, {x}");
        }
    }
    check::<f16>();
    check::<bf16>();
    check::<f32>();
    check::<f64>();
}
