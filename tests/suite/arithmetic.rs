//! Integer operations and casts against plain Rust.

use fastrand::Rng;
use stridewise::BinaryOp::{self, *};
use stridewise::{Complex32, DType, Element, Expr, bf16, f16};

use crate::{values, vector};

/// In a type wide enough that only the final wrap matters.
fn reference(op: BinaryOp, a: i128, b: i128, bits: i128) -> Option<i128> {
    let floor = || a.checked_div(b).map_or(0, |quotient| quotient - i128::from(a % b != 0 && (a < 0) != (b < 0)));
    let count = if (0..bits).contains(&b) { b } else { bits };
    let power = || (0..64).rev().fold(1i128, |x, bit| x.wrapping_mul(x).wrapping_mul([1, a][(b >> bit & 1) as usize]));
    Some(match op {
        Add => a + b,
        Sub => a - b,
        Mul => a.wrapping_mul(b),
        FloorDiv => floor(),
        TruncDiv => a.checked_div(b).unwrap_or(0),
        Remainder => i128::from(b != 0) * (a - b * floor()),
        Fmod => a.checked_rem(b).unwrap_or(0),
        Pow => i128::from(b >= 0 || a.abs() == 1) * power(),
        Maximum | Fmax => a.max(b),
        Minimum | Fmin => a.min(b),
        SquaredDifference => (a - b).wrapping_mul(a - b),
        Eq => (a == b).into(),
        Ne => (a != b).into(),
        Lt => (a < b).into(),
        Le => (a <= b).into(),
        Gt => (a > b).into(),
        Ge => (a >= b).into(),
        LogicalAnd => (a != 0 && b != 0).into(),
        LogicalOr => (a != 0 || b != 0).into(),
        LogicalXor => ((a != 0) != (b != 0)).into(),
        BitwiseAnd => a & b,
        BitwiseOr => a | b,
        BitwiseXor => a ^ b,
        Shl => a << count,
        Shr => a >> count,
        _ => return None,
    })
}

fn check_integers<T: Element + Into<i128>>(pairs: impl Iterator<Item = (T, T)>) {
    let (left, right): (Vec<T>, Vec<T>) = pairs.unzip();
    let (a, b, bits) = (vector(&left), vector(&right), 8 * size_of::<T>() as i128);
    for &op in BinaryOp::ALL.iter().filter(|&&op| reference(op, 1, 1, bits).is_some()) {
        let result = Expr::binary(op, &a, &b).eval().unwrap();
        let (bytes, size) = (result.to_bytes().unwrap(), result.dtype().size());
        for ((&a, &b), got) in left.iter().zip(&right).zip(bytes.chunks(size)) {
            let want = reference(op, a.into(), b.into(), bits).unwrap().to_le_bytes();
            assert_eq!(got, &want[..size], "{op}({a}, {b}) in {}", T::DTYPE);
        }
    }
}

#[test]
fn all_pairs_of_8_bit_operands() {
    let pairs = || (0..=255u8).flat_map(|a| (0..=255u8).map(move |b| (a, b)));
    check_integers(pairs());
    check_integers(pairs().map(|(a, b)| (a as i8, b as i8)));

    let (left, right): (Vec<_>, Vec<_>) = pairs().unzip();
    let quotients = pairs().map(|(a, b)| if a | b == 0 { f32::NAN } else { f32::from(a) / f32::from(b) });
    let got = values::<f32>(vector(&left) / vector(&right));
    assert!(got.into_iter().map(f32::to_bits).eq(quotients.map(f32::to_bits)));
}

/// Of every length in bits, and often next to a power of two.
fn any_integer(random: &mut Rng) -> u64 {
    let size = if random.bool() { random.u64(..) } else { 1 << 63 } >> random.u32(..64);
    let near = size.wrapping_add_signed(random.i64(-1..=1));
    if random.bool() { near } else { near.wrapping_neg() }
}

#[test]
fn random_pairs_of_wider_integers() {
    let mut random = Rng::with_seed(1);
    let pairs: Vec<_> = (0..40_000).map(|_| (any_integer(&mut random), any_integer(&mut random))).collect();
    macro_rules! check {
        ($($type:ty),*) => { $(check_integers(pairs.iter().map(|&(a, b)| (a as $type, b as $type)));)* };
    }
    check!(u16, i16, u32, i32, u64, i64);
}

#[test]
fn casts_are_rusts() {
    let mut random = Rng::with_seed(2);
    let integers: Vec<u64> = (0..20_000).map(|_| any_integer(&mut random)).collect();
    let mut float = |&integer: &u64| integer as i64 as f64 * [1.0, 0.5, 2.0, 1e-50, 1e-42, 1e25][random.usize(..6)];
    let floats: Vec<f64> = integers.iter().map(&mut float).chain([f64::INFINITY, f64::NAN, -0.0]).collect();
    macro_rules! check {
        ($source:ident as $($from:ty),*) => {$(
            let from: Vec<$from> = $source.iter().map(|&x| x as $from).collect();
            check!(@to from: u8, i8, u16, i16, u32, i32, u64, i64, f32, f64);
        )*};
        (@to $from:ident: $($to:ty),*) => {$(
            #[allow(clippy::cast_lossless, reason = "`as` is what is tested")]
            let want = $from.iter().map(|&x| x as $to);
            for ((got, want), x) in values::<$to>(vector(&$from).cast(<$to>::DTYPE)).into_iter().zip(want).zip(&$from) {
                assert_eq!(got.to_le_bytes(), want.to_le_bytes(), "{x:?} as {}", stringify!($to));
            }
        )*};
    }
    check!(integers as i8, u32, i32, u64, i64);
    check!(floats as f32, f64);
}

#[test]
fn every_16_bit_float_widens_and_each_tie_rounds_to_even() {
    macro_rules! check {
        ($type:ty) => {
            let all: Vec<$type> = (0..=u16::MAX).map(<$type>::from_bits).filter(|x| !x.is_nan()).collect();
            let widened = values::<f32>(vector(&all).cast(DType::F32));
            assert!(all.iter().zip(&widened).all(|(x, wide)| x.to_f32().to_bits() == wide.to_bits()));

            let middles = widened.windows(2).map(|pair| (pair[0] / 2.0 + pair[1] / 2.0).to_bits());
            let near = middles.flat_map(|bits| [bits.wrapping_sub(1), bits, bits + 1].map(f32::from_bits));
            let near: Vec<f32> = near.chain([65_519.996, 65_520.0]).filter(|x| !x.is_nan()).collect();
            for (x, got) in near.iter().zip(values::<$type>(vector(&near).cast(<$type>::DTYPE))) {
                assert_eq!(got.to_bits(), <$type>::from_f32(*x).to_bits(), "{x:e}");
            }
        };
    }
    check!(f16);
    check!(bf16);
}

#[test]
fn operators_take_scalars_on_either_side() {
    let x = vector(&[1i32, -6]);
    assert_eq!(values::<i32>(10 - &x), [9, 16]);
    assert_eq!(values::<f32>(1.5 * &x + 1u8), [2.5, -8.0]);
    assert_eq!(values::<i32>(&x % 4), [1, -2]);
    assert_eq!(values::<i32>((!&x ^ 1) << 1 | 1), [-1, 9]);
    assert_eq!(values::<i32>(-&x >> 1 & 7), [7, 3]);
    assert_eq!(values::<bool>(true & x.gt(0)), [true, false]);
    assert_eq!(values::<f64>(&x * Expr::constant(0.1, DType::F64)), [0.1, -6.0 * 0.1]);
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
