//! The further functions of one float against plain Rust: trigonometric, hyperbolic, logarithmic, `erf` and GELU.

use std::f64::consts::FRAC_PI_2;

use fastrand::Rng;
use oracles::answer::Value;
use oracles::floats::Float;
use stridewise::UnaryOp::{self, *};
use stridewise::{Expr, bf16, f16};

use crate::floats::hard_pair;
use crate::operation::Operation::Unary;
use crate::operation::{FURTHER_FUNCTIONS, Operands};
use crate::{values, vector};

const OPERANDS: usize = 20_000;

fn results<F: Float>(op: UnaryOp, operands: &[f64]) -> Vec<Value> {
    let operands: Vec<F> = operands.iter().map(|&a| F::rounded(a)).collect();
    values::<F>(Expr::unary(op, vector(&operands))).into_iter().map(Value::of).collect()
}

/// Each case is an operand and its result.
#[track_caller]
fn assert_exact<F: Float>(op: UnaryOp, cases: impl IntoIterator<Item = (f64, f64)>) {
    let (operands, wanted): (Vec<_>, Vec<_>) = cases.into_iter().unzip();
    for ((a, want), got) in operands.iter().zip(wanted).zip(results::<F>(op, &operands)) {
        assert_eq!(got, Value::of(F::rounded(want)), "{op} of {a:e}");
    }
}

/// The operands near which a function overflows, vanishes or levels off.
fn ends<F: Float>(op: UnaryOp) -> [f64; 2] {
    let digits = f64::from(F::FRACTION_BITS + 1);
    let highest = f64::from(1 << (F::EXPONENT_BITS - 1));
    let lowest = 2.0 - highest - digits;
    let ln_2 = 2f64.ln();
    match op {
        Exp2 => [lowest, highest],
        Expm1 => [-digits * ln_2, highest * ln_2],
        Sinh | Cosh => [-1.0, 1.0].map(|sign| sign * (highest + 1.0) * ln_2),
        Erf => [-1.0, 1.0].map(|sign| sign * (digits * ln_2).sqrt()),
        Gelu => [-(-2.0 * lowest * ln_2).sqrt(), (2.0 * digits * ln_2).sqrt()],
        GeluTanh => [(14.0 * lowest * ln_2).cbrt(), (14.0 * digits * ln_2).cbrt()],
        Asin | Acos | Atanh => [-1.0, 1.0],
        _ => [-10.0, 10.0],
    }
}

fn telling_operand<F: Float>(op: UnaryOp, random: &mut Rng) -> F {
    let [low, high] = ends::<F>(op);
    let [sign, other_sign] = [(); 2].map(|()| if random.bool() { 1.0 } else { -1.0 });
    let small = other_sign * (-f64::from(F::FRACTION_BITS + 1) * random.f64()).exp2();
    F::rounded(match random.u8(..8) {
        0 | 1 => return hard_pair(random)[0],
        2 => small,
        3 => sign * (1.0 + small),
        4 if matches!(op, Sin | Cos | Tan) => sign * (random.u64(..) >> random.u32(24..64)) as f64 * FRAC_PI_2,
        4 => (if sign < 0.0 { low } else { high }) * (1.0 + small / 16.0),
        5 => sign * 4.0 * random.f64(),
        _ => low + (high - low) * random.f64(),
    })
}

#[test]
fn each_stays_within_its_bound() {
    fn check<F: Float>() {
        // The `f32` and the `f64` that are nearest to a multiple of pi/2, and the largest of each.
        let hardest =
            [16_367_173.0 * 2f64.powi(72), 6_381_956_970_095_103.0 * 2f64.powi(797), f32::MAX.into(), f64::MAX];
        for op in FURTHER_FUNCTIONS {
            let random = &mut Rng::with_seed(7);
            let telling = (0..OPERANDS).map(|_| telling_operand::<F>(op, random));
            let worst = Operands::single(telling.chain(hardest.map(F::rounded))).check(Unary(op));
            println!("{op}: at most {worst:.1} ULP in {}", F::DTYPE);
        }
    }
    check::<f32>();
    check::<f64>();
}

#[test]
fn so_it_does_for_every_16_bit_float() {
    fn check<F: Float>() {
        let operands = Operands::single((0..1 << 16).map(F::with_bits));
        for op in FURTHER_FUNCTIONS {
            operands.check(Unary(op));
        }
    }
    check::<f16>();
    check::<bf16>();
}

#[test]
fn special_values_are_those_of_c() {
    fn check<F: Float>() {
        let (inf, nan) = (f64::INFINITY, f64::NAN);
        for op in FURTHER_FUNCTIONS {
            // The results at -infinity, -0, +0 and +infinity, and then any poles, zeros and ends of the domain.
            let (at_limits, others): (_, &[_]) = match op {
                Sin | Tan => ([nan, -0.0, 0.0, nan], &[]),
                Cos => ([nan, 1.0, 1.0, nan], &[]),
                Asin => ([nan, -0.0, 0.0, nan], &[(1.001, nan), (-1.001, nan)]),
                Acos => ([nan, FRAC_PI_2, FRAC_PI_2, nan], &[(1.0, 0.0), (1.001, nan), (-1.001, nan)]),
                Atan => ([-FRAC_PI_2, -0.0, 0.0, FRAC_PI_2], &[]),
                Sinh | Asinh => ([-inf, -0.0, 0.0, inf], &[]),
                Cosh => ([inf, 1.0, 1.0, inf], &[]),
                Acosh => ([nan, nan, nan, inf], &[(1.0, 0.0), (0.999, nan), (-2.0, nan)]),
                Atanh => ([nan, -0.0, 0.0, nan], &[(1.0, inf), (-1.0, -inf), (1.001, nan)]),
                Exp2 => ([0.0, 1.0, 1.0, inf], &[]),
                Expm1 => ([-1.0, -0.0, 0.0, inf], &[]),
                Log2 | Log10 => ([nan, -inf, -inf, inf], &[(1.0, 0.0), (-1.0, nan)]),
                Log1p => ([nan, -0.0, 0.0, inf], &[(-1.0, -inf), (-1.001, nan)]),
                Rsqrt => ([nan, -inf, inf, 0.0], &[(-1.0, nan)]),
                Erf => ([-1.0, -0.0, 0.0, 1.0], &[]),
                Gelu | GeluTanh => ([-0.0, -0.0, 0.0, inf], &[(-1e30, -0.0), (1e30, 1e30)]),
                _ => panic!("{op} has no special values here"),
            };
            let limits = [-inf, -0.0, 0.0, inf].into_iter().zip(at_limits);
            assert_exact::<F>(op, limits.chain([(nan, nan)]).chain(others.iter().copied()));
        }
    }
    check::<f32>();
    check::<f64>();
}

#[test]
fn whole_powers_and_their_logarithms_are_exact() {
    fn check<F: Float>() {
        let highest = (1 << (F::EXPONENT_BITS - 1)) - 1;
        let twos = (1 - highest - F::FRACTION_BITS as i32..=highest).map(|n| (f64::from(n), libm::ldexp(1.0, n)));
        assert_exact::<F>(Exp2, twos.clone());
        let fours = twos.clone().filter(|(n, _)| n % 2.0 == 0.0);
        assert_exact::<F>(Rsqrt, fours.map(|(_, power)| (power, power.sqrt().recip())));
        assert_exact::<F>(Log2, twos.map(|(n, power)| (power, n)));
        let tens = (0..=22).map(|n| (10u128.pow(n) as f64, f64::from(n)));
        assert_exact::<F>(Log10, tens.filter(|&(power, _)| Value::of(F::rounded(power)).real() == power));
    }
    check::<f16>();
    check::<bf16>();
    check::<f32>();
    check::<f64>();
}

/// The bound on their error would allow either sign far below zero.
#[test]
fn both_forms_of_gelu_keep_the_sign_of_their_operand() {
    fn check<F: Float>(op: UnaryOp) {
        let random = &mut Rng::with_seed(8);
        let operands = (0..OPERANDS).map(|_| Value::of(telling_operand::<F>(op, random)).real());
        let operands: Vec<_> = operands.filter(|a| !a.is_nan()).collect();
        for (a, got) in operands.iter().zip(results::<F>(op, &operands)) {
            assert_eq!(got.real().is_sign_negative(), a.is_sign_negative(), "{op} of {a:e} gave {got:?}");
        }
    }
    for op in [Gelu, GeluTanh] {
        check::<f32>(op);
        check::<f64>(op);
    }
}

/// A formula in `f64` is hundreds of units off there, so these results are from mpmath.
#[test]
fn in_f64_they_are_accurate_far_below_zero_too() {
    let cases: [(_, _, f64); 6] = [
        (Gelu, -6.3, -9.37583779710257e-10),
        (Gelu, -20.1, -7.416258536079994e-89),
        (Gelu, -37.4, -7.306769040567231e-305),
        (GeluTanh, -6.3, -4.8363849896578086e-12),
        (GeluTanh, -13.7, -9.088512526099066e-89),
        (GeluTanh, -21.1, -3.9148513340576206e-305),
    ];
    for (op, a, want) in cases {
        let got = results::<f64>(op, &[a])[0];
        assert!(got.bits.abs_diff(want.to_bits()) <= 1, "{op} of {a} gave {got:?}");
    }
}
