//! The operations that have no Rust operator, as methods of both `Tensor` and `Expr`.

use super::typing;
use crate::api::{Expr, Tensor};
#[cfg(doc)]
use crate::types::ErrorKind;
use crate::types::{BinaryOp, DType, Result, UnaryOp, describe, operations};

/// The methods that are not one row of the table.
macro_rules! other_methods {
    ($receiver:ty) => {
        /// Converts each element to another type, as Rust's `as` does.
        ///
        /// A float becomes an integer by dropping its fraction; it saturates at the ends of the range, and NaN becomes
        /// 0. An integer that does not fit another integer type wraps. Anything but zero becomes `true`.
        ///
        /// **Accuracy:** A float result is the nearest one, with ties to even. `bf16` is reached through `f32`, so it
        /// may be rounded twice.
        ///
        /// A plain number is cast directly, so 0.1 as an `f64` does not pass through `f32`.
        ///
        /// ```
        /// # use stridewise::DType;
        /// # let gpu = stridewise::Gpu::new()?;
        /// let x = gpu.tensor(&[2.9f32, -1.0, 300.0, f32::NAN], [4])?;
        /// assert_eq!(x.cast(DType::U8).eval()?.to_vec::<u8>()?, [2, 0, 255, 0]);
        /// # Ok::<(), stridewise::Error>(())
        /// ```
        ///
        /// # Errors
        /// [`Expr::eval`] gives [`ErrorKind::DType`] for a cast from `c64` to any real type but `bool`. Take the `real`
        /// part or the `abs` first.
        #[track_caller]
        pub fn cast(self: $receiver, dtype: DType) -> Expr {
            Expr::build(|| typing::cast(Expr::from(self).node()?, dtype))
        }

        /// Takes the bits of each element as another type of the same size. It is exact, and keeps a NaN's bits. A byte
        /// that is not zero becomes `true`.
        ///
        /// ```
        /// # use stridewise::DType;
        /// # let gpu = stridewise::Gpu::new()?;
        /// let one = gpu.tensor(&[1.0f32], [1])?;
        /// assert_eq!(one.bitcast(DType::U32).eval()?.item::<u32>()?, 1f32.to_bits());
        /// # Ok::<(), stridewise::Error>(())
        /// ```
        ///
        /// # Errors
        /// [`Expr::eval`] gives [`ErrorKind::DType`] if the types differ in size. [`Tensor::view_as`] can change the
        /// size.
        #[track_caller]
        pub fn bitcast(self: $receiver, dtype: DType) -> Expr {
            Expr::build(|| typing::bitcast(Expr::from(self).node()?, dtype))
        }

        /// Gives `yes` where this is not zero, and `no` elsewhere. It is NumPy's `where`, and all three broadcast
        /// together.
        ///
        /// **Types:** The condition may have any type, and a NaN counts as true. `yes` and `no`
        /// [promote](DType::promote) to one type, which the result has.
        ///
        /// **Accuracy:** Exact, once they have that type.
        ///
        /// ```
        /// # let gpu = stridewise::Gpu::new()?;
        /// let x = gpu.tensor(&[3, -4, 5], [3])?;
        /// assert_eq!(x.gt(0).select(&x, 99).eval()?.to_vec::<i32>()?, [3, 99, 5]);
        /// # Ok::<(), stridewise::Error>(())
        /// ```
        ///
        /// # Errors
        /// [`Expr::eval`] gives [`ErrorKind::Shape`] if the shapes do not broadcast together, [`ErrorKind::DType`] if
        /// `yes` and `no` have no common type, and [`ErrorKind::Scalar`] if an integer scalar does not fit that type.
        #[track_caller]
        pub fn select(self: $receiver, yes: impl Into<Expr>, no: impl Into<Expr>) -> Expr {
            Expr::build(|| typing::select(Expr::from(self).node()?, yes.into().node()?, no.into().node()?))
        }

        /// Limits each element to the range from `low` to `high`: `minimum(maximum(self, low), high)`.
        ///
        /// So a NaN in any of the three gives NaN, and `high` wins if it is below `low`. For integers, a scalar `low`
        /// may lie below the type's range, and a scalar `high` above it.
        ///
        /// **Types:** Any. They [promote](DType::promote) to one type, which the result has.
        ///
        /// **Accuracy:** Exact.
        ///
        /// ```
        /// # let gpu = stridewise::Gpu::new()?;
        /// let x = gpu.tensor(&[-5, 3, 12], [3])?;
        /// assert_eq!(x.clamp(0, 10).eval()?.to_vec::<i32>()?, [0, 3, 10]);
        /// # Ok::<(), stridewise::Error>(())
        /// ```
        ///
        /// # Errors
        /// [`Expr::eval`] gives [`ErrorKind::Shape`] if the shapes do not broadcast together, [`ErrorKind::DType`] if
        /// there is no common type, and [`ErrorKind::Scalar`] if `low` is above an integer type's range or `high` is
        /// below it.
        #[track_caller]
        pub fn clamp(self: $receiver, low: impl Into<Expr>, high: impl Into<Expr>) -> Expr {
            Expr::build(|| typing::clamp(Expr::from(self).node()?, low.into().node()?, high.into().node()?))
        }

        /// Evaluates [`floor_div`](Self::floor_div) and [`remainder`](Self::remainder) together, each with its own rule
        /// and accuracy. Unlike them it queues the work at once, as one kernel, and gives two tensors.
        ///
        /// ```
        /// # let gpu = stridewise::Gpu::new()?;
        /// let (minutes, seconds) = gpu.tensor(&[135, -1], [2])?.divmod(60)?;
        /// assert_eq!(minutes.to_vec::<i32>()?, [2, -1]);
        /// assert_eq!(seconds.to_vec::<i32>()?, [15, 59]);
        /// # Ok::<(), stridewise::Error>(())
        /// ```
        ///
        /// # Errors
        /// Those that [`floor_div`](Self::floor_div) lists, and those of [`Expr::eval`].
        pub fn divmod(self: $receiver, divisor: impl Into<Expr>) -> Result<(Tensor, Tensor)> {
            let both = typing::divmod(Expr::from(self).node()?, divisor.into().node()?)?.map(Expr::of);
            Expr::eval_pair(both)
        }
    };
}

/// The method of one row, if it has one. Its example is there under the `cfg` condition `$shown`.
macro_rules! method {
    ($receiver:ty, $shown:meta, - $($row:tt)*) => {};
    (
        $receiver:ty, $shown:meta, method $(#[$summary:meta])* $enum:ident::$variant:ident $name:ident
        $traits:tt $accuracy:tt $example:tt
    ) => {
        signature! {
            $(#[$summary])*
            #[doc = describe!(operands $enum::$variant)]
            #[doc = describe!(guarantees $enum $name $traits $accuracy)]
            #[cfg_attr($shown, doc = describe!(example $enum $name $example))]
            #[doc = describe!(errors $enum $traits)]
            $enum::$variant $name($receiver)
        }
    };
}

macro_rules! signature {
    ($(#[$doc:meta])* BinaryOp::$variant:ident $name:ident($receiver:ty)) => {
        $(#[$doc])*
        #[track_caller]
        pub fn $name(self: $receiver, other: impl Into<Expr>) -> Expr {
            Expr::binary(BinaryOp::$variant, self, other)
        }
    };
    ($(#[$doc:meta])* UnaryOp::$variant:ident $name:ident($receiver:ty)) => {
        $(#[$doc])*
        #[track_caller]
        pub fn $name(self: $receiver) -> Expr {
            Expr::unary(UnaryOp::$variant, self)
        }
    };
}

macro_rules! methods {
    ($($enum:ident {$(
        $(#[$summary:meta])* $variant:ident $name:ident $method:tt $operator:tt $traits:tt $accuracy:tt $example:tt
    )*})*) => {
        /// Element-wise operations. Each builds an [`Expr`], and runs nothing until that is evaluated.
        impl Tensor {
            $($(method!(&Self, all(), $method $(#[$summary])* $enum::$variant $name $traits $accuracy $example);)*)*
            other_methods!(&Self);
        }

        /// Element-wise operations. Each adds a step to the expression, as the same method of a [`Tensor`] starts one.
        impl Expr {
            // These methods show the same examples, which are hidden from the doc tests so that each runs once.
            $($(method! {
                Self, not(doctest), $method $(#[$summary])* $enum::$variant $name $traits $accuracy $example
            })*)*
            other_methods!(Self);
        }
    };
}

operations!(methods);

impl Expr {
    /// The real part of each complex element, exactly, as `f32`. For a tensor, [`Tensor::real`] gives a view instead.
    ///
    /// ```
    /// # use stridewise::Complex32;
    /// # let gpu = stridewise::Gpu::new()?;
    /// let z = gpu.tensor(&[Complex32::new(1.0, 2.0)], [1])?;
    /// assert_eq!((&z + &z).real().eval()?.item::<f32>()?, 2.0);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`eval`](Self::eval) gives [`ErrorKind::DType`] if the operand is not `c64`.
    #[track_caller]
    pub fn real(self) -> Self {
        Self::build(|| typing::complex_part("real", self.node()?, 0))
    }

    /// The imaginary part of each complex element, exactly, as `f32`. For a tensor, [`Tensor::imag`] gives a view
    /// instead.
    ///
    /// ```
    /// # use stridewise::Complex32;
    /// # let gpu = stridewise::Gpu::new()?;
    /// let z = gpu.tensor(&[Complex32::new(1.0, 2.0)], [1])?;
    /// assert_eq!((&z + &z).imag().eval()?.item::<f32>()?, 4.0);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`eval`](Self::eval) gives [`ErrorKind::DType`] if the operand is not `c64`.
    #[track_caller]
    pub fn imag(self) -> Self {
        Self::build(|| typing::complex_part("imag", self.node()?, 1))
    }
}
