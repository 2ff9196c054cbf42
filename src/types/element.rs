//! The Rust types that tensors hold.

use half::{bf16, f16};
use num_complex::Complex32;

use crate::types::{DType, Scalar};

/// A Rust type that a tensor can hold: `bool`, the integers of 8 to 64 bits, [`f16`](struct@f16), [`bf16`], `f32`,
/// `f64` and [`Complex32`]. The trait is sealed, so no other type can implement it.
///
/// ```
/// # use stridewise::DType;
/// # use stridewise::Element;
/// assert_eq!(u16::DTYPE, DType::U16);
/// ```
pub trait Element: Sealed + Into<Scalar> + std::fmt::Debug + std::fmt::Display + Send + Sync {
    /// The [`DType`] of a tensor that holds this type.
    const DTYPE: DType;
}

pub trait Sealed: bytemuck::NoUninit + bytemuck::Zeroable {
    fn copy_from_bytes(elements: &mut [Self], bytes: &[u8]);
}

impl Element for bool {
    const DTYPE: DType = DType::Bool;
}

impl Sealed for bool {
    fn copy_from_bytes(elements: &mut [Self], bytes: &[u8]) {
        elements.iter_mut().zip(bytes).for_each(|(element, &byte)| *element = byte != 0);
    }
}

macro_rules! plain_elements {
    ($($type:ty => $dtype:ident),*) => {$(
        impl Element for $type {
            const DTYPE: DType = DType::$dtype;
        }

        impl Sealed for $type {
            fn copy_from_bytes(elements: &mut [Self], bytes: &[u8]) {
                bytemuck::cast_slice_mut(elements).copy_from_slice(bytes);
            }
        }
    )*};
}

plain_elements!(u8 => U8, i8 => I8, u16 => U16, i16 => I16, u32 => U32, i32 => I32, u64 => U64, i64 => I64);
plain_elements!(f16 => F16, bf16 => BF16, f32 => F32, f64 => F64, Complex32 => C64);
