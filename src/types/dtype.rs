//! Element types and how they promote.

use std::ops::RangeInclusive;

#[cfg(doc)]
use crate::types::ErrorKind;
use crate::types::{Error, Result, named_enum};

named_enum! {
    /// The type of a tensor's elements, as a value that is known at run time.
    ///
    /// Each is stored at its natural size, and none needs an optional GPU feature. [`Element`](crate::Element) leads
    /// from a Rust type to its `DType`.
    ///
    /// ```
    /// # use stridewise::{DType, Kind};
    /// let dtype: DType = "bf16".parse()?;
    /// assert_eq!((dtype, dtype.size(), dtype.kind()), (DType::BF16, 2, Kind::Float));
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    pub enum DType: "type" {
        /// A [`bool`] in one byte. Any byte but zero reads as true, and 0 or 1 is written.
        Bool = "bool",
        /// An unsigned integer of 8 bits, [`u8`].
        U8 = "u8",
        /// A signed integer of 8 bits, [`i8`].
        I8 = "i8",
        /// An unsigned integer of 16 bits, [`u16`].
        U16 = "u16",
        /// A signed integer of 16 bits, [`i16`].
        I16 = "i16",
        /// An unsigned integer of 32 bits, [`u32`].
        U32 = "u32",
        /// A signed integer of 32 bits, [`i32`].
        I32 = "i32",
        /// An unsigned integer of 64 bits, [`u64`].
        U64 = "u64",
        /// A signed integer of 64 bits, [`i64`].
        I64 = "i64",
        /// An IEEE 754 float of 16 bits, [`half::f16`].
        F16 = "f16",
        /// A float of 16 bits with the range of `f32` and fewer digits than `f16`, [`half::bf16`].
        BF16 = "bf16",
        /// An IEEE 754 float of 32 bits, [`f32`].
        F32 = "f32",
        /// An IEEE 754 float of 64 bits, [`f64`].
        F64 = "f64",
        /// A complex number of two `f32`, the real part first, [`num_complex::Complex32`].
        C64 = "c64",
    }
}

/// A family of types. The kinds are ordered from `Bool` up to `Complex`, and in [promotion](DType::promote) the higher
/// one wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Kind {
    /// The type `bool` alone.
    Bool,
    /// Signed and unsigned integers.
    Integer,
    /// Real floating-point numbers.
    Float,
    /// Complex numbers.
    Complex,
}

impl DType {
    /// The number of bytes in one element.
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

    /// The type that tensors of two types are converted to when they meet in an operation.
    ///
    /// As in PyTorch, the type of the higher [`Kind`] wins. Within one kind it is the smallest type that holds both, so
    /// `f16` with `bf16` gives `f32`.
    ///
    /// ```
    /// # use stridewise::DType;
    /// assert_eq!(DType::U8.promote(DType::I8)?, DType::I16);
    /// assert_eq!(DType::I64.promote(DType::F16)?, DType::F16);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`ErrorKind::DType`] for `u64` with a signed integer, and for `f64` with `c64`, as no type holds both.
    pub fn promote(self, other: Self) -> Result<Self> {
        use DType::*;
        let order = |dtype: Self| (dtype.kind(), dtype.size(), dtype as u8);
        let (low, high) = if order(self) <= order(other) { (self, other) } else { (other, self) };
        Ok(match (low, high) {
            (I8 | I16 | I32, U64) | (U64, I64) | (F64, C64) => {
                return Err(Error::Promotion { left: self, right: other, location: None });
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
