//! What `wgsl/numbers/hardware.wgsl` and `divide` assume of a GPU, with operands that would show it false.

use std::ops::Range;

use fastrand::Rng;

use crate::api::{Gpu, Tensor};
use crate::kernels::check;
use crate::launch::Mode;
use crate::runtime::Wait;
use crate::shader::CheckCase;
use crate::types::{DType, Error, Result};

const PAIRS: usize = 4096;

struct Assumption {
    name: &'static str,
    operands: fn(&mut Rng) -> [u32; 2],
    answer: fn(u32, u32) -> u32,
}

/// What a case of `wgsl/check.wgsl` tries.
fn assumption(case: CheckCase) -> Assumption {
    match case {
        CheckCase::Add => Assumption {
            name: "rounding to nearest in addition",
            operands: floats,
            answer: |a, b| on_f32(a, b, |a, b| a + b),
        },
        CheckCase::Sub => Assumption {
            name: "rounding to nearest in subtraction",
            operands: floats,
            answer: |a, b| on_f32(a, b, |a, b| a - b),
        },
        CheckCase::Mul => Assumption {
            name: "rounding to nearest in multiplication",
            operands: floats,
            answer: |a, b| on_f32(a, b, |a, b| a * b),
        },
        CheckCase::Unfused => Assumption {
            name: "a multiplication and an addition that must not be fused",
            // The sum is small beside the square, whose rounding then shows.
            operands: |random| {
                let a = float(random, 0..1);
                [a, on_f32(a, a, |a, b| -(a * b)) - random.u32(1..1000)]
            },
            answer: |a, b| on_f32(a, b, |a, b| a * a + b),
        },
        CheckCase::InOrder => Assumption {
            name: "sums that must not be reordered",
            operands: |random| [float(random, 0..1), float(random, -16..-4)],
            answer: |a, b| on_f32(a, b, |a, b| (a + b) - a),
        },
        CheckCase::PositiveAdd => Assumption {
            name: "sums that must not be reordered across a size",
            operands: |random| [float(random, 0..1), float(random, -16..-4)],
            answer: |a, b| on_f32(a, b, |a, b| (a.abs() + b) - a.abs()),
        },
        CheckCase::Digits => Assumption {
            name: "the digits of a term of a sum",
            // The first digit counts whole numbers, once the term is scaled.
            operands: |random| [float(random, -48..17), 8f32.to_bits()],
            answer: |term, scale| {
                let units = f64::from(f32::from_bits(term) * f32::from_bits(scale)) * 2f64.powi(21);
                let last = ((units - units.round_ties_even()) * 2f64.powi(21)).round_ties_even();
                (1.5 * 2f32.powi(23 - 42)).to_bits().wrapping_add_signed(last as i32)
            },
        },
        CheckCase::AddProduct => Assumption {
            name: "rounding to nearest in a sum with an exact product",
            operands: sum_and_short_factor,
            answer: |a, b| on_f32(a, b, |a, b| a + b * b),
        },
        CheckCase::SubProduct => Assumption {
            name: "rounding to nearest in a difference with an exact product",
            operands: sum_and_short_factor,
            answer: |a, b| on_f32(a, b, |a, b| a - b * b),
        },
        CheckCase::Max => {
            Assumption { name: "the greater of two floats", operands: floats, answer: |a, b| on_f32(a, b, f32::max) }
        }
        CheckCase::Min => {
            Assumption { name: "the lesser of two floats", operands: floats, answer: |a, b| on_f32(a, b, f32::min) }
        }
        CheckCase::FromInteger => Assumption {
            name: "conversion of an integer to f32",
            operands: |random| [(random.i32(-1 << 24..=1 << 24) >> random.u32(..24)) as u32, 0],
            answer: |a, _| (a as i32 as f32).to_bits(),
        },
        CheckCase::ToInteger => Assumption {
            name: "conversion of f32 to an integer",
            operands: |random| [float(random, -2..31), 0],
            answer: |a, _| f32::from_bits(a) as i32 as u32,
        },
        CheckCase::ToSmallInteger => Assumption {
            name: "the whole part of a small f32",
            operands: |random| [float(random, -2..22), 0],
            answer: |a, _| f32::from_bits(a) as i32 as u32,
        },
        CheckCase::Quotient => Assumption {
            name: "the accuracy of an estimated quotient",
            operands: |random| {
                let d = random.u32(1 << 29..1 << 30);
                [random.u32(d..2 * d), d]
            },
            answer: |n, d| ((u64::from(n) << 31) / u64::from(d)) as u32,
        },
        CheckCase::Root => Assumption {
            name: "the accuracy of an estimated square root",
            operands: |random| [random.u32(1 << 30..), 0],
            answer: |n, _| (u64::from(n) << 18).isqrt() as u32,
        },
        CheckCase::Tie => Assumption {
            name: "the accuracy of float division near a tie",
            operands: near_a_tie,
            answer: |a, b| on_f32(a, b, |a, b| a / b),
        },
        CheckCase::Divide => Assumption { name: "integer division", operands: integers, answer: |a, b| a / b },
        CheckCase::DivideEach => {
            Assumption { name: "integer division of a vector", operands: integers, answer: |a, b| a / b }
        }
        // Apple's compiler has got the next two cases wrong.
        CheckCase::KnownRange => Assumption {
            name: "the remainder of an integer whose range is known",
            operands: integers,
            answer: |a, _| (a.wrapping_mul(a) >> 16) % 3,
        },
        CheckCase::KnownDividend => {
            Assumption { name: "integer division of a constant", operands: integers, answer: |_, b| 0xffff_fff1 / b }
        }
        CheckCase::Zero => Assumption {
            name: "zero as an operand",
            operands: |random| [u32::from(random.bool()) << 31, float(random, -100..100) << 1 >> 1],
            answer: |_, positive| positive,
        },
    }
}

fn on_f32(a: u32, b: u32, operation: fn(f32, f32) -> f32) -> u32 {
    operation(f32::from_bits(a), f32::from_bits(b)).to_bits()
}

/// A random float of either sign. Many have short significands, whose sums and products are often ties.
fn float(random: &mut Rng, exponents: Range<i32>) -> u32 {
    let fraction = random.u32(..1 << 23) & (u32::MAX << random.u32(..14));
    u32::from(random.bool()) << 31 | ((f32::MAX_EXP - 1 + random.i32(exponents)) as u32) << 23 | fraction
}

/// Two floats near enough in size for their sum to round, and never so alike that it is zero, whose sign is not relied
/// on.
fn floats(random: &mut Rng) -> [u32; 2] {
    let centre = random.i32(-35..35);
    let [a, b] = [float(random, centre..centre + 1), float(random, centre - 26..centre + 26)];
    [a, b + u32::from(a << 1 == b << 1)]
}

/// The factor has 12 bits, so its square is exact. That is below the sum, so the two never cancel.
fn sum_and_short_factor(random: &mut Rng) -> [u32; 2] {
    [float(random, 0..1), float(random, -12..0) & !0xfff]
}

fn integers(random: &mut Rng) -> [u32; 2] {
    [random.u32(..), (random.u32(..) >> random.u32(..32)).max(1)]
}

/// Whole numbers n and d whose quotient is all but halfway between two f32, which random ones almost never are.
///
/// Such a halfway point is t / 2^25, for an odd t of 25 bits. Given an odd d and a small odd `miss`, the t with
/// t d = `miss` (mod 2^25) makes n = (t d - `miss`) / 2^25 whole, and n / d is then `miss` / d half-steps from the tie.
fn near_a_tie(random: &mut Rng) -> [u32; 2] {
    const MODULUS: u32 = 1 << 25;
    let (d, miss) = (random.u32(1 << 23..1 << 24) | 1, (random.u32(..1 << 12) >> random.u32(..12)) | 1);
    // d is its own inverse in the low three bits, and each of Newton's steps doubles their number.
    let inverse = (0..4).fold(d, |inverse, _| inverse.wrapping_mul(2u32.wrapping_sub(d.wrapping_mul(inverse))));
    let t = miss.wrapping_mul(inverse) % MODULUS;
    // If t is too short, its complement misses on the other side.
    let n = (u64::from(t.max(MODULUS - t)) * u64::from(d) + u64::from(MODULUS / 2)) / u64::from(MODULUS);
    [n as f32, d as f32].map(f32::to_bits)
}

pub(super) async fn check(gpu: &Gpu, wait: Wait) -> Result<()> {
    let mut random = Rng::with_seed(1);
    for &case in CheckCase::ALL {
        let assumption = assumption(case);
        let pairs: Vec<_> = (0..PAIRS).map(|_| (assumption.operands)(&mut random)).collect();
        let uploaded = gpu.tensor_from_bytes(bytemuck::cast_slice(&pairs), [PAIRS], DType::U64)?;
        let answers = Tensor(check::answers(&mut gpu.launcher("check", Mode::Run(wait)), case, &uploaded.0)?);
        for ([a, b], given) in pairs.into_iter().zip(answers.fetch_all::<u32>(wait).await?) {
            let right = (assumption.answer)(a, b);
            if given != right {
                let detail = format!("the bits {a:#010x} and {b:#010x} give {given:#010x}, not {right:#010x}");
                return Err(Error::Check { what: assumption.name, detail });
            }
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotients_lie_near_ties_on_both_sides() {
        let mut random = Rng::with_seed(2);
        let distances: Vec<_> = (0..1000)
            .map(|_| {
                let [n, d] = near_a_tie(&mut random).map(|bits| f64::from(f32::from_bits(bits)));
                // The distance from a tie, in units in the last place of a quotient between a half and one.
                (n / d * f64::from(1 << 24)).fract() - 0.5
            })
            .collect();
        assert!(distances.iter().all(|distance| distance.abs() < 1e-3));
        assert!(distances.iter().any(|distance| (0.0..1e-7).contains(distance)));
        assert!(distances.iter().any(|distance| (-1e-7..0.0).contains(distance)));
    }
}
