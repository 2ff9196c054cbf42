//! Element types and how they promote.

use std::ops::RangeInclusive;

use crate::types::{Error, Result, named_enum};

named_enum! {
    /// The type of a tensor's elements. None needs an optional GPU feature.
    pub enum DType: "type" {
        /// One byte: any non-zero one reads as true, and 0 or 1 is written.
        Bool = "bool",
        /// [`u8`]
        U8 = "u8",
        /// [`i8`]
        I8 = "i8",
        /// [`u16`]
        U16 = "u16",
        /// [`i16`]
        I16 = "i16",
        /// [`u32`]
        U32 = "u32",
        /// [`i32`]
        I32 = "i32",
        /// [`u64`]
        U64 = "u64",
        /// [`i64`]
        I64 = "i64",
        /// [`half::f16`]
        F16 = "f16",
        /// [`half::bf16`]
        BF16 = "bf16",
        /// [`f32`]
        F32 = "f32",
        /// [`f64`]
        F64 = "f64",
        /// [`num_complex::Complex32`]
        C64 = "c64",
    }
}

/// A family of types. In promotion the higher kind wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Kind {
    /// `bool`
    Bool,
    /// Signed and unsigned integers.
    Integer,
    /// Real floating-point numbers.
    Float,
    /// Complex numbers.
    Complex,
}

impl DType {
    /// Bytes in one element.
    pub const fn size(self) -> usize {
        match self {
            Self::Bool | Self::U8 | Self::I8 => 1,
            Self::U16 | Self::I16 | Self::F16 | Self::BF16 => 2,
            Self::U32 | Self::I32 | Self::F32 => 4,
            Self::U64 | Self::I64 | Self::F64 | Self::C64 => 8,
        }
    }

    /// The family that this type belongs to.
    pub const fn kind(self) -> Kind {
        match self {
            Self::Bool => Kind::Bool,
            Self::F16 | Self::BF16 | Self::F32 | Self::F64 => Kind::Float,
            Self::C64 => Kind::Complex,
            _ => Kind::Integer,
        }
    }

    /// The common type of two tensors: the higher kind, then the smallest type that holds both.
    ///
    /// # Errors
    /// `u64` with a signed integer, and `f64` with `c64`, have none.
    ///
    /// ```
    /// # use stridewise::DType;
    /// assert_eq!(DType::U8.promote(DType::I8)?, DType::I16);
    /// assert_eq!(DType::I64.promote(DType::F16)?, DType::F16);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    pub fn promote(self, other: Self) -> Result<Self> {
        use DType::*;
        let order = |dtype: Self| (dtype.kind(), dtype.size(), dtype as u8);
        let (low, high) = if order(self) <= order(other) { (self, other) } else { (other, self) };
        Ok(match (low, high) {
            (I8 | I16 | I32, U64) | (U64, I64) | (F64, C64) => {
                return Err(Error::Promotion { left: self, right: other });
            }
            (U8, I8) => I16,
            (I8, U16) | (U16, I16) => I32,
            (I8 | I16, U32) | (U32, I32) => I64,
            (F16, BF16) => F32,
            _ => high,
        })
    }

    pub(crate) const fn is_signed_integer(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64)
    }

    pub(crate) const fn is_half(self) -> bool {
        matches!(self, Self::F16 | Self::BF16)
    }

    /// The unsigned integer with as many bits.
    pub(crate) const fn as_unsigned(self) -> Self {
        match self.size() {
            1 => Self::U8,
            2 => Self::U16,
            4 => Self::U32,
            _ => Self::U64,
        }
    }

    /// The values of an integer type.
    pub(crate) fn range(self) -> RangeInclusive<i128> {
        let count = 1i128 << (8 * self.size());
        if self.is_signed_integer() { -count / 2..=count / 2 - 1 } else { 0..=count - 1 }
    }
}
