//! Casts against Rust's `as`, and the `half` crate's conversions.

use fastrand::Rng;
use stridewise::{DType, Element, ErrorKind, Expr, bf16, f16};

use crate::integers::any_integer;
use crate::{assert_fails, gpu, values, vector};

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
fn f64_rounds_to_f16_once() {
    // Just beside each tie, by less than an `f32` can tell.
    let finite = (0..f16::MAX.to_bits()).flat_map(|bits| [bits, bits | 0x8000]);
    let beside = |bits: u16| {
        let [inner, outer] = [bits, bits + 1].map(f16::from_bits);
        let tie = (inner.to_f64() + outer.to_f64()) / 2.0;
        [
            (tie * (1.0 - 1e-12), inner),
            (tie, if bits.is_multiple_of(2) { inner } else { outer }),
            (tie * (1.0 + 1e-12), outer),
        ]
    };
    let ends = [(65_519.999_999_9, f16::MAX), (1e300, f16::INFINITY), (-1e-300, f16::NEG_ZERO), (0.0, f16::ZERO)];
    let (wide, want): (Vec<f64>, Vec<f16>) = finite.flat_map(beside).chain(ends).unzip();
    assert!(vector(&wide).cast(DType::F16).eval().unwrap().to_bytes().unwrap() == bytemuck::cast_slice::<_, u8>(&want));
    for (&wide, &want) in wide.iter().zip(&want).step_by(4001) {
        assert_eq!(gpu().full_as([1], wide, DType::F16).unwrap().to_vec::<f16>().unwrap(), [want], "{wide}");
    }
}

#[test]
fn a_scalar_goes_straight_to_the_type_that_it_is_cast_to() {
    assert_eq!(values::<f64>(vector(&[0.0f64]) + Expr::from(0.1).cast(DType::F64)), [0.1]);
    assert_eq!(values::<i64>(vector(&[0i64]) + Expr::from(16_777_217.5).cast(DType::I64)), [16_777_217]);
    assert_eq!(values::<u64>(vector(&[0u64]) + Expr::from(u64::MAX).cast(DType::U64)), [u64::MAX]);
}

#[test]
fn a_bound_of_clamp_may_lie_past_its_own_end_of_an_integer_type() {
    let x = vector(&[0u8, 100, 255]);
    assert_eq!(values::<u8>(x.clamp(-5, 200)), [0, 100, 200]);
    assert_eq!(values::<u8>(x.clamp(5, 1000)), [5, 100, 255]);
    assert_fails(x.clamp(300, 400).eval(), ErrorKind::Scalar, "300 does not fit");
}

#[test]
fn a_bit_cast_keeps_every_bit_between_other_steps() {
    let mut random = Rng::with_seed(1);
    let words = vector(&Vec::from_iter((0..1 << 12).map(|_| random.u64(..))));
    for (&from, &to) in DType::ALL.iter().flat_map(|from| DType::ALL.iter().map(move |to| (from, to))) {
        let source = words.view_as(from).unwrap();
        if from.size() != to.size() {
            assert_fails(source.bitcast(to).eval(), ErrorKind::DType, "differ in size");
        } else if from != DType::Bool && from != to {
            // Widening shows whether the sign of a narrow integer was extended anew.
            let wide = if to == DType::C64 { to } else { DType::F64 };
            let [cast, viewed] = [source.bitcast(to), words.view_as(to).unwrap().into()]
                .map(|value| Expr::eval_all([value.clone(), value.cast(wide)]).unwrap());
            assert!(
                cast.iter().zip(&viewed).all(|(a, b)| a.to_bytes().unwrap() == b.to_bytes().unwrap()),
                "{from}, {to}"
            );
        }
    }
    let halves = vector(&[1.5f32, -3.0]).cast(DType::F16) * 2;
    assert_eq!(values::<f32>((halves.bitcast(DType::I16) + 0x400).bitcast(DType::F16).cast(DType::F32)), [6.0, -12.0]);
}

#[test]
fn a_computed_complex_number_has_parts() {
    let doubled = vector(&[stridewise::Complex32::new(1.0, -2.0)]) * 2;
    assert_eq!([doubled.clone().real(), doubled.imag()].map(values::<f32>), [[2.0], [-4.0]]);
    assert_fails(Expr::from(vector(&[1.0f32])).imag().eval(), ErrorKind::DType, "imag");
}
