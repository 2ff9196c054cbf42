//! Random numbers from Philox4x32-10, which Salmon, Moraes, Dror and Shaw published with Random123.

use std::f64::consts::{SQRT_2, TAU};

use stridewise::{DType, bf16, f16};

use crate::answer::{Answer, Value};

/// How far a normal `f32` may lie from the true quantile.
pub const NORMAL_ERROR: f64 = 4e-6;

pub fn philox(mut counter: [u32; 4], mut key: [u32; 2]) -> [u32; 4] {
    for _ in 0..10 {
        let (first, second) = (u64::from(counter[0]) * 0xd251_1f53, u64::from(counter[2]) * 0xcd9e_8d57);
        let mixed = |product: u64, word: u32, key: u32| (product >> 32) as u32 ^ word ^ key;
        counter = [mixed(second, counter[1], key[0]), second as u32, mixed(first, counter[3], key[1]), first as u32];
        key = [key[0].wrapping_add(0x9e37_79b9), key[1].wrapping_add(0xbb67_ae85)];
    }
    counter
}

/// The element of `random_bits` at a row-major place.
pub fn word(seed: u64, place: usize) -> u32 {
    let counter = place as u64 / 4;
    philox([counter as u32, (counter >> 32) as u32, 0, 0], [seed as u32, (seed >> 32) as u32])[place % 4]
}

/// Gives `None` unless the type is a real float.
pub fn uniform(seed: u64, place: usize, dtype: DType) -> Option<Value> {
    let single = libm::ldexpf((word(seed, place) >> 8) as f32, -24);
    Some(match dtype {
        // With only the digits that the type has, the conversion is exact. An `f16` holds multiples of 2^-24.
        DType::F16 => Value::of(f16::from_f32(f32::from_bits(single.to_bits() >> 13 << 13))),
        DType::BF16 => Value::of(bf16::from_bits((single.to_bits() >> 16) as u16)),
        DType::F32 => Value::of(single),
        DType::F64 => {
            let bits = u64::from(word(seed, 2 * place + 1)) << 32 | u64::from(word(seed, 2 * place));
            Value::of(libm::ldexp((bits >> 11) as f64, -53))
        }
        _ => return None,
    })
}

/// The true quantile that an element of `normal` stands for.
pub fn quantile(seed: u64, place: usize) -> f64 {
    let share = libm::ldexp(f64::from(word(seed, place)) + 0.5, -32);
    let tail = share.min(1.0 - share);
    // The tail's logarithm is concave, so Newton's method closes in from a start that is too far out.
    let size = (0..6).fold((-2.0 * tail.ln()).sqrt(), |x, _| {
        let beyond = libm::erfc(x / SQRT_2) / 2.0;
        x + (beyond / tail).ln() * beyond * TAU.sqrt() * (x * x / 2.0).exp()
    });
    size.copysign(share - 0.5)
}

/// Gives `None` unless the type is a real float.
pub fn normal(seed: u64, place: usize, dtype: DType) -> Option<Answer> {
    let true_value = quantile(seed, place);
    matches!(dtype, DType::F16 | DType::BF16 | DType::F32 | DType::F64).then(|| {
        let [low, want, high] = [-NORMAL_ERROR, 0.0, NORMAL_ERROR].map(|off| Value::of(true_value + off).cast(dtype));
        let unit = (high.real() - want.real()).max(want.real() - low.real());
        Answer::Close { want, unit, most_units: 1.0 }
    })
}
