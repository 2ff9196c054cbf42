//! Float operations against Rust's, on operands biased to cancellation, ties, subnormals and overflow.

use fastrand::Rng;
use stridewise::BinaryOp::*;
use stridewise::{DType, Expr, Tensor, UnaryOp, bf16, f16};

use crate::{values, vector};

const PAIRS: usize = 1_000_000;

/// The bits of two floats with this many bits of exponent and of fraction.
fn hard_pair(random: &mut Rng, exponent_bits: u32, fraction_bits: u32) -> [u64; 2] {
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
    [a, b].map(|bits| bits | random.u64(..2) << (exponent_bits + fraction_bits))
}

macro_rules! exact_operations {
    ($name:ident, $float:ty, $exponent_bits:expr) => {
        #[test]
        fn $name() {
            type F = $float;
            /// The steps that NumPy takes.
            fn divmod(a: F, b: F) -> (F, F) {
                let rest = a % b;
                if b == 0.0 {
                    return (a / b, rest);
                }
                let adjust = rest != 0.0 && (b < 0.0) != (rest < 0.0);
                let rough = (a - rest) / b - F::from(u8::from(adjust));
                let whole = rough.floor() + F::from(u8::from(rough - rough.floor() > 0.5));
                let rest = if adjust {
                    rest + b
                } else if rest == 0.0 {
                    rest.copysign(b)
                } else {
                    rest
                };
                (if rough == 0.0 { rough.copysign(a / b) } else { whole }, rest)
            }
            fn ordered(a: F, b: F) -> [F; 2] {
                if a.is_nan() || b.is_nan() {
                    [F::NAN; 2]
                } else if a.total_cmp(&b).is_le() {
                    [a, b]
                } else {
                    [b, a]
                }
            }
            fn step(a: F, b: F) -> F {
                if a < b {
                    a.next_up()
                } else if a > b {
                    a.next_down()
                } else if a == b {
                    b
                } else {
                    F::NAN
                }
            }

            let mut random = Rng::with_seed(3);
            let draw =
                |_| hard_pair(&mut random, $exponent_bits, F::MANTISSA_DIGITS - 1).map(|bits| F::from_bits(bits as _));
            let (left, right): (Vec<F>, Vec<F>) = (0..PAIRS).map(draw).map(|[a, b]| (a, b)).unzip();
            let (a, b) = (vector(&left), vector(&right));
            let check = |name: &str, expr: Expr, twin: &dyn Fn(F, F) -> F| {
                for ((&a, &b), got) in left.iter().zip(&right).zip(values::<F>(expr)) {
                    let want = Some(twin(a, b)).filter(|want| !want.is_nan()).unwrap_or(F::NAN);
                    assert!(got.to_bits() == want.to_bits(), "{name}({a:e}, {b:e}) gave {got:e}, not {want:e}");
                }
            };
            let binary: [(_, fn(F, F) -> F); 14] = [
                (Add, |a, b| a + b),
                (Sub, |a, b| a - b),
                (Mul, |a, b| a * b),
                (Div, |a, b| a / b),
                (Fmod, |a, b| a % b),
                (TruncDiv, |a, b| (a / b).trunc()),
                (FloorDiv, |a, b| divmod(a, b).0),
                (Remainder, |a, b| divmod(a, b).1),
                (SquaredDifference, |a, b| (a - b) * (a - b)),
                (Minimum, |a, b| ordered(a, b)[0]),
                (Maximum, |a, b| ordered(a, b)[1]),
                (Fmin, |a, b| if a == b { ordered(a, b)[0] } else { [a, b][usize::from(b < a || a.is_nan())] }),
                (Fmax, |a, b| if a == b { ordered(a, b)[1] } else { [a, b][usize::from(b > a || a.is_nan())] }),
                (NextAfter, step),
            ];
            binary.into_iter().for_each(|(op, twin)| check(op.name(), Expr::binary(op, &a, &b), &twin));
            let tests: [(_, fn(&F, &F) -> bool); 6] =
                [(Eq, F::eq), (Ne, F::ne), (Lt, F::lt), (Le, F::le), (Gt, F::gt), (Ge, F::ge)];
            for (op, twin) in tests {
                let as_float = Expr::binary(op, &a, &b).cast(a.dtype());
                check(op.name(), as_float, &|a, b| u8::from(twin(&a, &b)).into());
            }
            let unary: [(_, fn(F) -> F); 4] = [
                (UnaryOp::Sqrt, F::sqrt),
                (UnaryOp::Floor, F::floor),
                (UnaryOp::Ceil, F::ceil),
                (UnaryOp::Round, F::round_ties_even),
            ];
            unary.into_iter().for_each(|(op, twin)| check(op.name(), Expr::unary(op, &a), &|a, _| twin(a)));
            let signed = left.iter().zip(&right).map(|(a, b)| a.copysign(*b).to_bits());
            assert!(values::<F>(a.copysign(&b)).into_iter().map(F::to_bits).eq(signed));
        }
    };
}

exact_operations!(a_million_pairs_of_f32, f32, 8);
exact_operations!(a_million_pairs_of_f64, f64, 11);

#[test]
fn a_million_pairs_of_16_bit_floats() {
    type Twin = fn(f32, f32) -> f32;
    let ops: [(_, Twin); 4] = [(Add, |a, b| a + b), (Sub, |a, b| a - b), (Mul, |a, b| a * b), (Div, |a, b| a / b)];
    let mut random = Rng::with_seed(4);
    macro_rules! check {
        ($type:ty, $exponent_bits:expr) => {
            let draw = |_| hard_pair(&mut random, $exponent_bits, 15 - $exponent_bits).map(|bits| bits as u16);
            let (left, right): (Vec<_>, Vec<_>) =
                (0..PAIRS).map(draw).map(|[a, b]| (<$type>::from_bits(a), <$type>::from_bits(b))).unzip();
            for (op, twin) in ops {
                let results = values::<$type>(Expr::binary(op, vector(&left), vector(&right)));
                for ((a, b), got) in left.iter().zip(&right).zip(results) {
                    let want = Some(twin(a.to_f32(), b.to_f32())).filter(|want| !want.is_nan()).unwrap_or(f32::NAN);
                    assert_eq!(got.to_bits(), <$type>::from_f32(want).to_bits(), "{op}({a:e}, {b:e})");
                }
            }
        };
    }
    check!(f16, 5);
    check!(bf16, 8);
}

/// Operands on which a function is neither trivial nor out of range, and some hard ones.
fn operands(name: &str, dtype: DType, random: &mut Rng) -> (f64, f64) {
    let (range, digits) = if dtype == DType::F32 { (105.0, 24.0) } else { (750.0, 53.0) };
    let [a, b] = match dtype {
        DType::F32 => hard_pair(random, 8, 23).map(|bits| f32::from_bits(bits as u32).into()),
        _ => hard_pair(random, 11, 52).map(f64::from_bits),
    };
    let kind = random.u8(..4);
    let mut signed = || 2.0 * random.f64() - 1.0;
    let near_one = 1.0 + signed() * (-digits * signed().abs()).exp2();
    match (name, kind) {
        (_, 0) => (a, b),
        ("pow" | "log", 1) => (near_one, signed() * range / near_one.ln()),
        ("pow" | "log", 2) => (a.abs(), signed() * range / a.abs().ln()),
        ("logaddexp", 2) => (near_one - 1.0, -digits * signed().abs()),
        (_, 1) => (signed() * range, signed() * range),
        (_, 2) => (near_one - 1.0, signed()),
        _ => (signed() * 10.0, (signed() * 10.0).round() + f64::from(u8::from(signed() > 0.0)) * signed()),
    }
}

/// The largest error, in units in the last place.
fn worst_error(name: &str, dtype: DType, formula: fn(&Tensor, &Tensor) -> Expr, twin: fn(f64, f64) -> f64) -> f64 {
    let mut random = Rng::with_seed(5);
    let (count, stored, epsilon, smallest): (_, fn(f64) -> f64, _, _) = match dtype {
        DType::F32 => (PAIRS, |x| (x as f32).into(), f32::EPSILON.into(), f32::MIN_POSITIVE.into()),
        _ => (PAIRS / 8, |x| x, f64::EPSILON, f64::MIN_POSITIVE),
    };
    let draw = |_| operands(name, dtype, &mut random);
    let (left, right): (Vec<_>, Vec<_>) = (0..count).map(draw).map(|(a, b)| (stored(a), stored(b))).unzip();
    let [a, b] = [&left, &right].map(|host| vector(host).cast(dtype).eval().unwrap());
    let results = values::<f64>(formula(&a, &b).eval().unwrap().cast(DType::F64));
    let error = |((&a, &b), got): ((&f64, &f64), f64)| {
        // The C library tells signalling NaNs from quiet ones.
        let [a, b] = [a, b].map(|x| if x.is_nan() { f64::NAN } else { x });
        let want = stored(twin(a, b));
        if got.to_bits() == want.to_bits() || (got.is_nan() && want.is_nan()) {
            return 0.0;
        }
        let (scale, most) = if name == "logaddexp" { (want.abs().max(a.max(b).abs()), 8.0) } else { (want.abs(), 4.0) };
        let unit = f64::from_bits(scale.max(smallest).to_bits() >> 52 << 52) * epsilon;
        let error = (got - want).abs() / unit;
        assert!(error <= most && got != want, "{name}({a:e}, {b:e}) in {dtype} gave {got:e}, not {want:e}");
        error
    };
    left.iter().zip(&right).zip(results).map(error).fold(0.0, f64::max)
}

fn logaddexp(a: f64, b: f64) -> f64 {
    let (larger, smaller, gap) = (a.max(b), a.min(b), if a == b { 0.0 } else { -(a - b).abs() });
    // What the subtraction rounded away counts when the larger term is near zero.
    let lost = if smaller.abs() > larger.abs() && gap > -1000.0 { smaller - gap - larger } else { 0.0 };
    larger + (gap.exp() + gap.exp() * lost).ln_1p()
}

#[test]
fn inexact_functions_stay_within_their_bounds() {
    type Row = (&'static str, fn(&Tensor, &Tensor) -> Expr, fn(f64, f64) -> f64);
    let functions: [Row; 8] = [
        ("pow", |a, b| a.pow(b), f64::powf),
        ("atan2", |a, b| a.atan2(b), f64::atan2),
        ("hypot", |a, b| a.hypot(b), f64::hypot),
        ("logaddexp", |a, b| a.logaddexp(b), logaddexp),
        ("exp", |a, _| a.exp(), |a, _| a.exp()),
        ("log", |a, _| a.log(), |a, _| a.ln()),
        ("sigmoid", |a, _| a.sigmoid(), |a, _| if a < 0.0 { a.exp() } else { 1.0 } / (1.0 + (-a.abs()).exp())),
        ("tanh", |a, _| a.tanh(), |a, _| a.tanh()),
    ];
    for (name, formula, twin) in functions {
        let [single, double] = [DType::F32, DType::F64].map(|dtype| worst_error(name, dtype, formula, twin));
        println!("{name}: at most {single:.1} ULP in f32 and {double:.1} in f64");
    }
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
