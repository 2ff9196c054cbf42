//! Sums of floats in exact arithmetic.

use num_bigint::BigInt;
use stridewise::DType;

/// Every float is a whole number of 2^-PLACES, with bits to spare for the bounds of errors.
const PLACES: i32 = 1200;

pub fn exact(value: f64) -> BigInt {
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
pub fn unit(size: &BigInt, dtype: DType) -> BigInt {
    let (precision, lowest, _) = format(dtype);
    BigInt::from(1) << size.bits().saturating_sub(precision).max((PLACES + lowest) as u64)
}

/// The power of two that an infinity stands for, when a result is rounded to one.
pub fn overflow(dtype: DType) -> BigInt {
    BigInt::from(1) << (PLACES + format(dtype).2)
}

/// The most that a sum of these terms may lose: the last bit that it must keep, for each term that has lower ones.
pub fn allowed_loss(terms: &[f64], dtype: DType) -> BigInt {
    let terms: Vec<_> = terms.iter().copied().map(exact).collect();
    let window = if dtype == DType::F64 { 80 } else { 40 };
    let floor = terms.iter().map(BigInt::bits).max().unwrap_or(0).saturating_sub(1 + window);
    BigInt::from(terms.iter().filter(|term| term.trailing_zeros().is_some_and(|zeros| zeros < floor)).count()) << floor
}
