//! What an oracle says of one element, and when a result agrees with it.

use std::fmt;

use approx::abs_diff_eq;
use num_complex::Complex64;
use stridewise::{BinaryOp, Complex32, DType, Element, UnaryOp, bf16, f16};

/// The operations of one type. `None` means that the type does not have the operation, whatever the operands.
pub trait Oracle: Element {
    fn unary(op: UnaryOp, a: Self) -> Option<Answer>;
    fn binary(op: BinaryOp, a: Self, b: Self) -> Option<Answer>;
}

/// An element of any type. Two are equal if their types and bits are.
#[derive(Clone, Copy, PartialEq)]
pub struct Value {
    pub dtype: DType,
    pub bits: u64,
}

impl Value {
    pub fn of<T: Element>(element: T) -> Self {
        Self::from_bytes(T::DTYPE, bytemuck::bytes_of(&element))
    }

    pub fn from_bytes(dtype: DType, bytes: &[u8]) -> Self {
        Self { dtype, bits: bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte)) }
    }

    /// Only for real floats.
    pub fn real(self) -> f64 {
        match self.dtype {
            DType::F16 => f16::from_bits(self.bits as u16).to_f64(),
            DType::BF16 => bf16::from_bits(self.bits as u16).to_f64(),
            DType::F32 => f32::from_bits(self.bits as u32).into(),
            DType::F64 => f64::from_bits(self.bits),
            other => panic!("{other} is not a real float"),
        }
    }

    pub fn parts(self) -> [Self; 2] {
        bytemuck::cast::<_, [f32; 2]>(self.bits).map(Self::of)
    }

    fn complex(self) -> Complex64 {
        let Complex32 { re, im } = bytemuck::cast(self.bits);
        Complex64::new(re.into(), im.into())
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.dtype {
            DType::F16 | DType::BF16 | DType::F32 | DType::F64 => write!(f, "{:e}", self.real()),
            DType::C64 => write!(f, "{:e}", self.complex()),
            _ => write!(f, "{}", self.integer()),
        }?;
        write!(f, " ({} {:#x})", self.dtype, self.bits)
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Answer {
    Exact(Value),
    /// A real float, give or take `most_units` times `unit`. An infinity, a NaN and the sign of a zero must be met.
    Close {
        want: Value,
        unit: f64,
        most_units: f64,
    },
    /// A complex number, give or take this share of its norm. One that is not finite must be met.
    CloseInNorm {
        want: Value,
        share: f64,
    },
    /// A complex number, each part of which is `Close` in its own one of `units`.
    CloseInParts {
        want: Value,
        units: [f64; 2],
        most_units: f64,
    },
}

impl Answer {
    pub fn exact(element: impl Element) -> Self {
        Self::Exact(Value::of(element))
    }

    pub fn is_exact(self) -> bool {
        matches!(self, Self::Exact(_))
    }

    /// The result with no error.
    pub fn best(self) -> Value {
        use Answer::*;
        let (Exact(want) | Close { want, .. } | CloseInNorm { want, .. } | CloseInParts { want, .. }) = self;
        want
    }

    pub fn admits(self, got: Value) -> bool {
        let want = self.best();
        if got == want || got.dtype != want.dtype {
            return got == want;
        }
        match self {
            Self::Exact(_) => false,
            Self::Close { unit, most_units, .. } => {
                let (got, want) = (got.real(), want.real());
                // With other bits, equal numbers are zeros of opposite signs.
                want.is_finite() && got != want && abs_diff_eq!(got, want, epsilon = most_units * unit)
            }
            Self::CloseInNorm { share, .. } => {
                let (got, want) = (got.complex(), want.complex());
                want.is_finite() && abs_diff_eq!((got - want).norm(), 0.0, epsilon = share * want.norm())
            }
            Self::CloseInParts { units, most_units, .. } => (0..2).all(|side| {
                Self::Close { want: want.parts()[side], unit: units[side], most_units }.admits(got.parts()[side])
            }),
        }
    }

    /// The error of an admitted real result, in units in the last place.
    pub fn units_off(self, got: Value) -> f64 {
        match self {
            Self::Close { want, unit, .. } if got != want => (got.real() - want.real()).abs() / unit,
            _ => 0.0,
        }
    }
}
