//! Sums and products of floats in exact arithmetic.

use num_bigint::{BigInt, Sign};
use stridewise::DType;

/// Every float is a whole number of 2^-PLACES.
const PLACES: i32 = 1074 + 52;

fn exact(value: f64) -> BigInt {
    let (fraction, exponent) = libm::frexp(value);
    BigInt::from(libm::ldexp(fraction, 53) as i64) << (PLACES + exponent - 53)
}

/// The bits of a float's significand, and the exponents of its smallest subnormal and of its infinity.
fn format(dtype: DType) -> (u64, i32, i32) {
    match dtype {
        DType::F16 => (11, -24, 16),
        DType::BF16 => (8, -133, 128),
        DType::F32 => (24, -149, 128),
        _ => (53, -1074, 1024),
    }
}

/// The last place of a float of this size.
fn unit(size: &BigInt, dtype: DType) -> BigInt {
    let (precision, lowest, _) = format(dtype);
    BigInt::from(1) << size.bits().saturating_sub(precision).max((PLACES + lowest) as u64)
}

/// The power of two that an infinity stands for, when a result is rounded to one.
fn overflow(dtype: DType) -> BigInt {
    BigInt::from(1) << (PLACES + format(dtype).2)
}

/// The float nearest to total / count, with ties to even. It is an `f64` that the type holds, or an infinity.
fn rounded(total: &BigInt, count: usize, dtype: DType) -> f64 {
    let size = BigInt::from(total.magnitude().clone());
    let step = unit(&(&size / count), dtype);
    let (divisor, places) = (&step * count, step.bits() as i32 - 1 - PLACES);
    let (steps, twice_rest) = (&size / &divisor, &size % &divisor * 2);
    let steps = &steps + u8::from(twice_rest > divisor || (twice_rest == divisor && steps.bit(0)));
    let nearest = match &steps * step < overflow(dtype) {
        true => libm::ldexp(u64::try_from(steps).unwrap() as f64, places),
        false => f64::INFINITY,
    };
    if total.sign() == Sign::Minus { -nearest } else { nearest }
}

/// The true sum of any floats over a count, rounded once.
pub fn true_sum(terms: &[f64], count: usize, dtype: DType) -> f64 {
    match terms.iter().filter(|term| !term.is_finite()).copied().reduce(|a, b| a + b) {
        Some(special) if special.is_nan() => f64::NAN,
        Some(infinity) => infinity,
        None => rounded(&terms.iter().copied().map(exact).sum(), count, dtype),
    }
}

/// The true sum of the terms up to each, rounded once.
pub fn running_sums(terms: impl Iterator<Item = f64>, dtype: DType) -> impl Iterator<Item = f64> {
    let (mut total, mut special) = (BigInt::ZERO, 0.0);
    terms.map(move |term| {
        match term.is_finite() {
            true => total += exact(term),
            false => special += term,
        }
        if special == 0.0 { rounded(&total, 1, dtype) } else { true_sum(&[special], 1, dtype) }
    })
}

/// The product of the factors up to each, rounded from far more digits than any type has.
pub fn running_products(factors: impl Iterator<Item = f64>, dtype: DType) -> impl Iterator<Item = f64> {
    const DIGITS: u64 = 192;
    // `special` has the product's sign, and is 1 in size until a factor is zero or is not finite.
    let (mut digits, mut exponent, mut special) = (BigInt::from(1), 0i64, 1.0f64);
    factors.map(move |factor| {
        if factor.is_finite() && factor != 0.0 {
            let (fraction, power) = libm::frexp(factor.abs());
            digits *= libm::ldexp(fraction, 53) as u64;
            let cut = digits.bits().saturating_sub(DIGITS);
            digits >>= cut;
            exponent += i64::from(power) - 53 + cut as i64;
            special *= factor.signum();
        } else {
            special *= factor;
        }
        if special.abs() != 1.0 {
            return if special.is_nan() { f64::NAN } else { special };
        }
        // Past these exponents, every type has overflowed or underflowed.
        let shift = i64::from(PLACES) + exponent.clamp(-1400, 1100);
        special * rounded(&if shift < 0 { &digits >> -shift } else { &digits << shift }, 1, dtype)
    })
}
