//! Casts between any two types, by the rules of `Expr::cast`.

use stridewise::{Complex32, DType, Kind, bf16, f16};

use crate::answer::Value;
use crate::floats::Float;

impl Value {
    /// The value of an integer or a bool.
    pub fn integer(self) -> i128 {
        let spare_bits = 64 - 8 * self.dtype.size();
        if is_signed(self.dtype) { ((self.bits << spare_bits) as i64 >> spare_bits).into() } else { self.bits.into() }
    }

    /// An integer, wrapped into an integer type.
    pub fn wrapped(integer: i128, dtype: DType) -> Self {
        Self::from_bytes(dtype, &integer.to_le_bytes()[..dtype.size()])
    }

    pub fn is_nan(self) -> bool {
        self.dtype.kind() == Kind::Float && self.real().is_nan()
    }

    pub fn is_nonzero(self) -> bool {
        match self.dtype.kind() {
            Kind::Complex => self.parts().into_iter().any(Self::is_nonzero),
            Kind::Float => self.real() != 0.0,
            _ => self.bits != 0,
        }
    }

    /// Panics for a cast from a complex number to a real type other than `bool`.
    pub fn cast(self, dtype: DType) -> Self {
        match (self.dtype.kind(), dtype.kind()) {
            _ if self.dtype == dtype => self,
            (_, Kind::Bool) => Self::of(self.is_nonzero()),
            (_, Kind::Complex) => Self::of(Complex32::new(f32::from_bits(self.cast(DType::F32).bits as u32), 0.0)),
            (Kind::Bool | Kind::Integer, Kind::Integer) => Self::wrapped(self.integer(), dtype),
            (Kind::Bool | Kind::Integer, _) if dtype == DType::F64 => Self::of(self.integer() as f64),
            // An integer that an `f32` would round is past the range of `f16` anyway.
            (Kind::Bool | Kind::Integer, _) => Self::of(self.integer() as f32).cast(dtype),
            (_, Kind::Integer) => {
                let count = 1i128 << (8 * dtype.size());
                let lowest = if is_signed(dtype) { -count / 2 } else { 0 };
                Self::wrapped((self.real() as i128).clamp(lowest, lowest + count - 1), dtype)
            }
            _ => match dtype {
                DType::F16 => Self::of(f16::rounded(rounded_to_odd(self.real()))),
                DType::BF16 => Self::of(bf16::rounded(self.real())),
                DType::F32 => Self::of(f32::rounded(self.real())),
                _ => Self::of(f64::rounded(self.real())),
            },
        }
    }
}

pub(crate) fn is_signed(dtype: DType) -> bool {
    matches!(dtype, DType::I8 | DType::I16 | DType::I32 | DType::I64)
}

/// Cuts a number to the digits of an `f32`, and sets the last if any were lost. Rounding that again is rounding once.
fn rounded_to_odd(x: f64) -> f64 {
    let lost = x.to_bits() % (1 << 29);
    f64::from_bits((x.to_bits() - lost) | u64::from(lost != 0) << 29)
}
