//! Operations on `c64`. Products, quotients and powers are right only for finite operands.

use num_complex::Complex64;
use stridewise::{BinaryOp, Complex32, UnaryOp};

use super::answer::{Answer, Oracle, Value};

/// The shares of a result's norm that `tests/conformance/reference.py` allows as error.
const PRODUCT_SHARE: f64 = 1.0 / (1 << 21) as f64;
const POWER_SHARE: f64 = 1.0 / (1 << 16) as f64;

fn with_quiet_nans(z: Complex32) -> Value {
    let [re, im] = [z.re, z.im].map(|part| if part.is_nan() { f32::NAN } else { part });
    Value::of(Complex32::new(re, im))
}

fn widened(z: Complex32) -> Complex64 {
    Complex64::new(z.re.into(), z.im.into())
}

fn close(z: Complex64, share: f64) -> Answer {
    Answer::CloseInNorm { want: with_quiet_nans(Complex32::new(z.re as f32, z.im as f32)), share }
}

/// By the real part and then the imaginary. A NaN in any part leaves the two unordered.
fn less(a: Complex32, b: Complex32) -> bool {
    !a.is_nan() && !b.is_nan() && (a.re, a.im) < (b.re, b.im)
}

fn power(base: Complex64, exponent: Complex64) -> Complex64 {
    if exponent == Complex64::ZERO {
        Complex64::ONE
    } else if base != Complex64::ZERO {
        (exponent * base.ln()).exp()
    } else if exponent.re > 0.0 {
        Complex64::ZERO
    } else {
        Complex64::new(f64::NAN, f64::NAN)
    }
}

impl Oracle for Complex32 {
    fn unary(op: UnaryOp, a: Self) -> Option<Answer> {
        match op {
            UnaryOp::IsNan => Some(Answer::exact(a.is_nan())),
            UnaryOp::LogicalNot => Some(Answer::exact(a == Self::ZERO)),
            _ => None,
        }
    }

    fn binary(op: BinaryOp, a: Self, b: Self) -> Option<Answer> {
        use BinaryOp::*;
        let computed = |z| Answer::Exact(with_quiet_nans(z));
        Some(match op {
            Add => computed(a + b),
            Sub => computed(a - b),
            Mul => close(widened(a) * widened(b), PRODUCT_SHARE),
            Div if b == Self::ZERO => close(widened(a) / 0.0, PRODUCT_SHARE),
            Div => close(widened(a) / widened(b), PRODUCT_SHARE),
            Pow => close(power(widened(a), widened(b)), POWER_SHARE),
            SquaredDifference => return Self::binary(Mul, a - b, a - b),
            // As in NumPy, the first is kept in a tie, and if both have a NaN.
            Maximum => computed(if less(a, b) || (b.is_nan() && !a.is_nan()) { b } else { a }),
            Minimum => computed(if less(b, a) || (b.is_nan() && !a.is_nan()) { b } else { a }),
            Eq => Answer::exact(a == b),
            Ne => Answer::exact(a != b),
            Lt => Answer::exact(less(a, b)),
            Le => Answer::exact(less(a, b) || a == b),
            Gt => Answer::exact(less(b, a)),
            Ge => Answer::exact(less(b, a) || a == b),
            LogicalAnd | LogicalOr | LogicalXor => return bool::binary(op, a != Self::ZERO, b != Self::ZERO),
            _ => return None,
        })
    }
}
