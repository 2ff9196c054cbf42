//! Operations on real floats.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_PI};

use stridewise::{BinaryOp, DType, UnaryOp, bf16, f16};

use super::answer::{Answer, Oracle, Value};

/// A binary floating-point format.
pub trait Float: Oracle {
    const EXPONENT_BITS: u32;
    const FRACTION_BITS: u32;
    /// The units in the last place that an inexact function may be off by.
    const MOST_UNITS: f64;

    fn with_bits(bits: u64) -> Self;

    /// The 16-bit floats are reached through `f32`. A NaN becomes the positive quiet one.
    fn rounded(value: f64) -> Self;
}

/// The C library tells signalling NaNs from quiet ones, and the GPU does not.
fn quiet<F: Float>(x: F) -> f64 {
    Some(Value::of(x).real()).filter(|x| !x.is_nan()).unwrap_or(f64::NAN)
}

/// The unit in the last place of a number of this size.
pub fn unit<F: Float>(size: f64) -> f64 {
    let smallest_normal = Value::of(F::with_bits(1 << F::FRACTION_BITS)).real();
    f64::from_bits(size.max(smallest_normal).to_bits() >> 52 << 52) / (1u64 << F::FRACTION_BITS) as f64
}

fn close<F: Float>(value: f64) -> Answer {
    let want = Value::of(F::rounded(value));
    Answer::Close { want, unit: unit::<F>(want.real().abs()), most_units: F::MOST_UNITS }
}

fn inexact_unary<F: Float>(op: UnaryOp, a: F) -> Option<Answer> {
    use UnaryOp::*;
    let a = quiet(a);
    Some(close::<F>(match op {
        Silu => return Some(silu::<F>(a)),
        Gelu => return Some(gelu::<F>(a, libm::erfc(-a * FRAC_1_SQRT_2) / 2.0)),
        GeluTanh => return Some(gelu::<F>(a, sigmoid(2.0 * FRAC_2_PI.sqrt() * (a + 0.044715 * a.powi(3))))),
        Exp => a.exp(),
        Exp2 => libm::exp2(a),
        Expm1 => a.exp_m1(),
        Log => a.ln(),
        Log2 => a.log2(),
        Log10 => a.log10(),
        Log1p => a.ln_1p(),
        Rsqrt => a.sqrt().recip(),
        Sigmoid => sigmoid(a),
        Erf => libm::erf(a),
        // Not every C library is accurate for huge angles.
        Sin => libm::sin(a),
        Cos => libm::cos(a),
        Tan => libm::tan(a),
        Asin => a.asin(),
        Acos => a.acos(),
        Atan => a.atan(),
        Sinh => a.sinh(),
        Cosh => a.cosh(),
        Tanh => a.tanh(),
        // The standard library's formulas for these overflow early, or lose digits near 1.
        Asinh => libm::asinh(a),
        // `libm` gives a number for some negative operands.
        Acosh if a < 1.0 => f64::NAN,
        Acosh => libm::acosh(a),
        Atanh => libm::atanh(a),
        _ => return None,
    }))
}

/// The operations for which an integer or a `bool` becomes `f32`.
pub fn float_valued(op: UnaryOp, a: f32) -> Option<Answer> {
    if matches!(op, UnaryOp::Sqrt | UnaryOp::Reciprocal) { f32::unary(op, a) } else { inexact_unary(op, a) }
}

/// Either form. The gate may be off by the last place of 1, in the type that it is computed in.
fn gelu<F: Float>(a: f64, gate: f64) -> Answer {
    if a.is_infinite() {
        return Answer::exact(F::rounded(if a > 0.0 { a } else { -0.0 }));
    }
    let want = Value::of(F::rounded(a * gate));
    let last_place = if F::DTYPE == DType::F64 { f64::EPSILON } else { f32::EPSILON.into() };
    let unit = unit::<F>(want.real().abs()) + last_place * a.abs() / F::MOST_UNITS;
    Answer::Close { want, unit, most_units: F::MOST_UNITS }
}

fn sigmoid(a: f64) -> f64 {
    (if a < 0.0 { a.exp() } else { 1.0 }) / (1.0 + (-a.abs()).exp())
}

fn silu<F: Float>(a: f64) -> Answer {
    let want = Value::of(F::rounded(if a == f64::NEG_INFINITY { -0.0 } else { a * sigmoid(a) }));
    // Far below zero the sigmoid is subnormal, and its last place is multiplied by `a`. 16 bits are too coarse to show
    // it.
    let tail = if F::FRACTION_BITS > 16 { (-a).clamp(0.0, 750.0) * unit::<F>(0.0) } else { 0.0 };
    Answer::Close { want, unit: unit::<F>(want.real().abs()).max(tail), most_units: F::MOST_UNITS }
}

fn inexact_binary<F: Float>(op: BinaryOp, a: F, b: F) -> Option<Answer> {
    let (a, b) = (quiet(a), quiet(b));
    Some(match op {
        BinaryOp::Pow => close::<F>(a.powf(b)),
        BinaryOp::Atan2 => close::<F>(a.atan2(b)),
        BinaryOp::Hypot => close::<F>(a.hypot(b)),
        BinaryOp::LogAddExp => {
            // Its two terms may cancel, so the larger operand sets the unit too.
            let want = Value::of(F::rounded(logaddexp(a, b)));
            let unit = unit::<F>(want.real().abs().max(a.max(b).abs()));
            Answer::Close { want, unit, most_units: 2.0 * F::MOST_UNITS }
        }
        _ => return None,
    })
}

fn logaddexp(a: f64, b: f64) -> f64 {
    let (larger, smaller, gap) = (a.max(b), a.min(b), if a == b { 0.0 } else { -(a - b).abs() });
    // What the subtraction rounded away counts when the larger term is near zero.
    let lost = if smaller.abs() > larger.abs() && gap > -1000.0 { smaller - gap - larger } else { 0.0 };
    larger + (gap.exp() + gap.exp() * lost).ln_1p()
}

/// The formats that Rust computes in.
macro_rules! native_oracle {
    ($module:ident, $float:ty, $exponent_bits:expr) => {
        mod $module {
            use super::*;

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

            fn computed(value: F) -> Answer {
                // An optimiser that sees a square root here takes one NaN for as good as another, and drops the test.
                let value = std::hint::black_box(value);
                Answer::exact(if value.is_nan() { F::NAN } else { value })
            }

            impl Float for F {
                const EXPONENT_BITS: u32 = $exponent_bits;
                const FRACTION_BITS: u32 = F::MANTISSA_DIGITS - 1;
                const MOST_UNITS: f64 = 4.0;

                fn with_bits(bits: u64) -> F {
                    F::from_bits(bits as _)
                }

                fn rounded(value: f64) -> F {
                    if value.is_nan() { F::NAN } else { value as F }
                }
            }

            impl Oracle for F {
                fn unary(op: UnaryOp, a: F) -> Option<Answer> {
                    use UnaryOp::*;
                    Some(match op {
                        Neg => Answer::exact(-a),
                        Abs => Answer::exact(a.abs()),
                        Relu => computed(ordered(a, 0.0)[1]),
                        Sqrt => computed(a.sqrt()),
                        Floor => computed(a.floor()),
                        Ceil => computed(a.ceil()),
                        Round => computed(a.round_ties_even()),
                        Trunc => computed(a.trunc()),
                        Square => computed(a * a),
                        Reciprocal => computed(a.recip()),
                        Sign => computed(if a == 0.0 { 0.0 } else { a.signum() }),
                        Conj => Answer::exact(a),
                        SignBit => Answer::exact(a.is_sign_negative()),
                        IsNan => Answer::exact(a.is_nan()),
                        IsInf => Answer::exact(a.is_infinite()),
                        IsFinite => Answer::exact(a.is_finite()),
                        LogicalNot => Answer::exact(a == 0.0),
                        _ => return inexact_unary(op, a),
                    })
                }

                fn binary(op: BinaryOp, a: F, b: F) -> Option<Answer> {
                    use BinaryOp::*;
                    Some(match op {
                        Add => computed(a + b),
                        Sub => computed(a - b),
                        Mul => computed(a * b),
                        Div => computed(a / b),
                        Fmod => computed(a % b),
                        TruncDiv => computed((a / b).trunc()),
                        FloorDiv => computed(divmod(a, b).0),
                        Remainder => computed(divmod(a, b).1),
                        SquaredDifference => computed((a - b) * (a - b)),
                        Minimum => computed(ordered(a, b)[0]),
                        Maximum => computed(ordered(a, b)[1]),
                        Fmin if a == b => computed(ordered(a, b)[0]),
                        Fmax if a == b => computed(ordered(a, b)[1]),
                        Fmin => computed(if b < a || a.is_nan() { b } else { a }),
                        Fmax => computed(if b > a || a.is_nan() { b } else { a }),
                        NextAfter => computed(step(a, b)),
                        CopySign => Answer::exact(a.copysign(b)),
                        Eq => Answer::exact(a == b),
                        Ne => Answer::exact(a != b),
                        Lt => Answer::exact(a < b),
                        Le => Answer::exact(a <= b),
                        Gt => Answer::exact(a > b),
                        Ge => Answer::exact(a >= b),
                        LogicalAnd | LogicalOr | LogicalXor => return bool::binary(op, a != 0.0, b != 0.0),
                        _ => return inexact_binary(op, a, b),
                    })
                }
            }
        }
    };
}

native_oracle!(single, f32, 8);
native_oracle!(double, f64, 11);

/// Rounds an exact answer in `f32`. A `bool` stays as it is.
fn narrowed<F: Float>(answer: Answer) -> Answer {
    match answer {
        Answer::Exact(value) if value.dtype == DType::F32 => Answer::exact(F::rounded(value.real())),
        other => other,
    }
}

/// The formats that compute in `f32` and round once for each operation.
macro_rules! half_oracle {
    ($half:ty, $exponent_bits:expr) => {
        impl Float for $half {
            const EXPONENT_BITS: u32 = $exponent_bits;
            const FRACTION_BITS: u32 = 15 - $exponent_bits;
            const MOST_UNITS: f64 = 1.0;

            fn with_bits(bits: u64) -> Self {
                Self::from_bits(bits as u16)
            }

            fn rounded(value: f64) -> Self {
                Self::from_f32(f32::rounded(value))
            }
        }

        impl Oracle for $half {
            fn unary(op: UnaryOp, a: Self) -> Option<Answer> {
                match op {
                    UnaryOp::Neg => Some(Answer::exact(-a)),
                    UnaryOp::Conj => Some(Answer::exact(a)),
                    UnaryOp::SignBit => Some(Answer::exact(a.is_sign_negative())),
                    UnaryOp::Abs => Some(Answer::exact(a.copysign(Self::ONE))),
                    _ => inexact_unary(op, a).or_else(|| f32::unary(op, a.to_f32()).map(narrowed::<Self>)),
                }
            }

            fn binary(op: BinaryOp, a: Self, b: Self) -> Option<Answer> {
                let (wide_a, wide_b) = (a.to_f32(), b.to_f32());
                Some(Answer::exact(match op {
                    BinaryOp::CopySign => a.copysign(b),
                    BinaryOp::SquaredDifference => {
                        let difference = Self::from_f32(wide_a - wide_b).to_f32();
                        Self::rounded((difference * difference).into())
                    }
                    BinaryOp::NextAfter if a.is_nan() || b.is_nan() => Self::rounded(f64::NAN),
                    BinaryOp::NextAfter if wide_a == wide_b => b,
                    BinaryOp::NextAfter if wide_a == 0.0 => Self::from_bits(1).copysign(b),
                    BinaryOp::NextAfter if (wide_a < wide_b) == (wide_a > 0.0) => Self::from_bits(a.to_bits() + 1),
                    BinaryOp::NextAfter => Self::from_bits(a.to_bits() - 1),
                    _ => {
                        let through_f32 = || f32::binary(op, wide_a, wide_b).map(narrowed::<Self>);
                        return inexact_binary(op, a, b).or_else(through_f32);
                    }
                }))
            }
        }
    };
}

half_oracle!(f16, 5);
half_oracle!(bf16, 8);
