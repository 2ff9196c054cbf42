//! Numbers that have no tensor type yet.

use std::fmt;

use half::{bf16, f16};
use num_complex::Complex32;

use crate::types::{DType, Error, Kind, Result};

/// A Rust number in an expression, before it has a tensor's type. Every Rust number converts to one, so you rarely name
/// this type.
///
/// It takes the type of the tensor beside it, whatever its own Rust type was. If it is of a higher [`Kind`] than the
/// tensor, the result has the scalar's own [`dtype`](Self::dtype) instead. Beside `f16` or `bf16`, arithmetic keeps it
/// in `f32`, while comparisons, `select`, `copysign` and `nextafter` round it.
///
/// ```
/// # use stridewise::{DType, ErrorKind};
/// # let gpu = stridewise::Gpu::new()?;
/// let bytes = gpu.tensor(&[1u8, 2], [2])?;
/// assert_eq!((&bytes + 1i64).dtype()?, DType::U8);
/// assert_eq!((&bytes + 0.5f64).dtype()?, DType::F32);
/// assert_eq!((&bytes + 256).dtype().unwrap_err().kind(), ErrorKind::Scalar);
/// # Ok::<(), stridewise::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Scalar {
    /// A truth value.
    Bool(bool),
    /// Any integer.
    Int(i128),
    /// Any real float.
    Float(f64),
    /// A complex number.
    Complex(Complex32),
}

impl Scalar {
    /// The type that this scalar has with no tensor beside it: `bool`, `i64`, `f32` or `c64`.
    ///
    /// ```
    /// # use stridewise::{DType, Scalar};
    /// assert_eq!(Scalar::from(1u8).dtype(), DType::I64);
    /// assert_eq!(Scalar::from(0.5f64).dtype(), DType::F32);
    /// ```
    pub const fn dtype(self) -> DType {
        match self {
            Self::Bool(_) => DType::Bool,
            Self::Int(_) => DType::I64,
            Self::Float(_) => DType::F32,
            Self::Complex(_) => DType::C64,
        }
    }

    pub(crate) fn is_nonzero(self) -> bool {
        match self {
            Self::Bool(value) => value,
            Self::Int(value) => value != 0,
            Self::Float(value) => value != 0.0,
            Self::Complex(value) => value != Complex32::ZERO,
        }
    }

    /// The bits that a kernel holds for this value as `dtype`; a signed integer is sign-extended.
    pub(crate) fn bits(self, dtype: DType) -> Result<u64> {
        let does_not_fit = Error::ScalarRange { value: self, dtype, location: None };
        let (single, double) = match (self, dtype.kind()) {
            (Self::Bool(value), Kind::Bool) => return Ok(value.into()),
            (Self::Int(value @ (0 | 1)), Kind::Bool) => return Ok(value as u64),
            (Self::Bool(value), _) => return Self::Int(value.into()).bits(dtype),
            (Self::Int(value), Kind::Integer) if dtype.range().contains(&value) => return Ok(value as u64),
            (Self::Complex(value), Kind::Complex) => {
                return Ok(u64::from(value.re.to_bits()) | u64::from(value.im.to_bits()) << 32);
            }
            (Self::Int(value), Kind::Float | Kind::Complex) => (value as f32, value as f64),
            (Self::Float(value), Kind::Float | Kind::Complex) => (value as f32, value),
            _ => return Err(does_not_fit),
        };
        Ok(match dtype {
            DType::F16 => f16::from_f32(rounded_to_odd(double)).to_bits().into(),
            DType::BF16 => bf16::from_f32(single).to_bits().into(),
            DType::F64 => double.to_bits(),
            _ => single.to_bits().into(),
        })
    }
}

/// The `f32` toward zero, with its last bit set if anything was lost. A narrower type then rounds it as it would have
/// rounded the value. `half`'s own conversion from `f64` rounds twice.
fn rounded_to_odd(value: f64) -> f32 {
    let nearest = value as f32;
    if value.is_nan() || f64::from(nearest) == value {
        return nearest;
    }
    f32::from_bits((nearest.to_bits() - u32::from(f64::from(nearest).abs() > value.abs())) | 1)
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool(value) => value.fmt(f),
            Self::Int(value) => value.fmt(f),
            Self::Float(value) => fmt::Debug::fmt(value, f),
            Self::Complex(value) => value.fmt(f),
        }
    }
}

macro_rules! scalars_from {
    ($variant:ident: $($type:ty),*) => {$(
        impl From<$type> for Scalar {
            fn from(value: $type) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}

scalars_from!(Bool: bool);
scalars_from!(Int: u8, i8, u16, i16, u32, i32, u64, i64, i128);
scalars_from!(Float: f16, bf16, f32, f64);
scalars_from!(Complex: Complex32);

impl From<usize> for Scalar {
    fn from(value: usize) -> Self {
        Self::Int(value as i128)
    }
}

impl From<isize> for Scalar {
    fn from(value: isize) -> Self {
        Self::Int(value as i128)
    }
}
