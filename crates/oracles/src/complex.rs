//! Operations on `c64`. Products, quotients and powers are right only for finite operands.

use num_complex::Complex64;
use stridewise::{BinaryOp, Complex32, UnaryOp};

use super::answer::{Answer, Oracle, Value};
use super::floats::{Float, unit};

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

fn close_in_parts([re, im]: [f64; 2]) -> Answer {
    let want = Complex32::new(re as f32, im as f32);
    let units = [want.re, want.im].map(|part| unit::<f32>(part.abs().into()));
    Answer::CloseInParts { want: with_quiet_nans(want), units, most_units: f32::MOST_UNITS }
}

/// With the special values of C99's Annex G, as are `log` and `sqrt`.
fn exp(Complex64 { re, im }: Complex64) -> [f64; 2] {
    if im == 0.0 {
        [re.exp(), im]
    } else if im.is_finite() || re.is_finite() || re.is_nan() {
        [libm::cos(im), libm::sin(im)].map(|factor| re.exp() * factor)
    } else if re < 0.0 {
        [0.0, 0f64.copysign(im)]
    } else {
        [re, f64::NAN]
    }
}

fn log(Complex64 { re, im }: Complex64) -> [f64; 2] {
    let (modulus, longer, shorter) = (re.hypot(im), re.abs().max(im.abs()), re.abs().min(im.abs()));
    // The squares of two `f32` are exact, so this keeps what is left when they nearly add up to 1.
    let excess = (longer * longer - 1.0) + shorter * shorter;
    [if (0.5..2.0).contains(&modulus) { excess.ln_1p() / 2.0 } else { modulus.ln() }, im.atan2(re)]
}

fn sqrt(Complex64 { re, im }: Complex64) -> [f64; 2] {
    if im.is_infinite() {
        return [f64::INFINITY, im];
    }
    let larger = ((re.hypot(im) + re.abs()) / 2.0).sqrt();
    let smaller = if larger == 0.0 { 0.0 } else { im.abs() / (2.0 * larger) };
    if re < 0.0 { [smaller, larger.copysign(im)] } else { [larger, smaller.copysign(im)] }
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
        use UnaryOp::*;
        Some(match op {
            Neg => Answer::exact(-a),
            Conj => Answer::exact(a.conj()),
            Abs => return f32::binary(BinaryOp::Hypot, a.re, a.im),
            Square => return Self::binary(BinaryOp::Mul, a, a),
            Reciprocal => return Self::binary(BinaryOp::Div, Self::ONE, a),
            Exp => close_in_parts(exp(widened(a))),
            Log => close_in_parts(log(widened(a))),
            Sqrt => close_in_parts(sqrt(widened(a))),
            IsNan => Answer::exact(a.is_nan()),
            IsInf => Answer::exact(a.re.is_infinite() || a.im.is_infinite()),
            IsFinite => Answer::exact(a.is_finite()),
            LogicalNot => Answer::exact(a == Self::ZERO),
            _ => return None,
        })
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
