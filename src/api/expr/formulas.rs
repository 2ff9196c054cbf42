//! Softmax, variances, norms and normalisations: formulas over the reductions, with no kernels of their own.

use super::typing;
use crate::api::{Axes, Expr, Tensor};
#[cfg(doc)]
use crate::types::ErrorKind;
use crate::types::{DType, Error, Kind, ReduceOp, Result, Shape};

macro_rules! formulas {
    ($receiver:ty) => {
        /// `exp(x)` over the sum of `exp(x)` along an axis, or along any [`Axes`]. It never overflows. Minus infinity
        /// masks an element, and a row that is wholly masked gives zeros. A NaN or a plus infinity makes its row NaN.
        ///
        /// **Types:** Real floats keep their type, and integers and bools become `f32`.
        ///
        /// **Accuracy:** Each step rounds in `f32`, or in `f64` for `f64`. A result of 16 bits is rounded once, at the
        /// end.
        ///
        /// ```
        /// # use stridewise::Axes;
        /// # let gpu = stridewise::Gpu::new()?;
        /// let masked = f32::NEG_INFINITY;
        /// let logits = gpu.tensor(&[900.0, 900.0, masked, masked, masked, masked], [2, 3])?;
        /// assert_eq!(logits.softmax(Axes::LAST).eval()?.to_vec::<f32>()?, [0.5, 0.5, 0.0, 0.0, 0.0, 0.0]);
        /// # Ok::<(), stridewise::Error>(())
        /// ```
        ///
        /// # Errors
        /// As [`sum`](Self::sum). [`Expr::eval`] also gives [`ErrorKind::DType`] for `c64`.
        #[track_caller]
        pub fn softmax(self: $receiver, axis: impl Into<Axes>) -> Expr {
            along("softmax", self.into(), axis.into(), WideRows::softmax)
        }

        /// The logarithm of the [`softmax`](Self::softmax), which stays accurate where that vanishes. A row that is
        /// wholly masked gives minus infinity. It has the same types and rounding.
        ///
        /// ```
        /// # let gpu = stridewise::Gpu::new()?;
        /// let logits = gpu.tensor(&[1000.0f32, 0.0], [2])?;
        /// assert_eq!(logits.log_softmax(0).eval()?.to_vec::<f32>()?, [0.0, -1000.0]);
        /// # Ok::<(), stridewise::Error>(())
        /// ```
        ///
        /// # Errors
        /// As [`softmax`](Self::softmax).
        #[track_caller]
        pub fn log_softmax(self: $receiver, axis: impl Into<Axes>) -> Expr {
            along("log_softmax", self.into(), axis.into(), WideRows::log_softmax)
        }

        /// The logarithm of the sum of `exp(x)` along some [`Axes`], without overflow. A plus infinity gives infinity.
        /// No terms, or only minus infinities, give minus infinity. It has the types and the rounding of
        /// [`softmax`](Self::softmax).
        ///
        /// ```
        /// # let gpu = stridewise::Gpu::new()?;
        /// let x = gpu.tensor(&[1000.0f32, 0.0, 0.0, 0.0], [2, 2])?;
        /// assert_eq!(x.logsumexp(1).eval()?.to_vec::<f32>()?, [1000.0, 2f32.ln()]);
        /// # Ok::<(), stridewise::Error>(())
        /// ```
        ///
        /// # Errors
        /// As [`softmax`](Self::softmax).
        #[track_caller]
        pub fn logsumexp(self: $receiver, axes: impl Into<Axes>) -> Expr {
            along("logsumexp", self.into(), axes.into(), WideRows::logsumexp)
        }

        /// The variance along some [`Axes`]: the sum of the squared distances from the mean, over the number of terms
        /// less `correction`. That is 0 for a whole population, as NumPy assumes, or 1 for a sample, as PyTorch does.
        /// The result is NaN unless there are more terms than `correction`.
        ///
        /// **Types:** Real floats keep their type. Integers, bools and `c64` give `f32`.
        ///
        /// **Accuracy:** It rounds as [`softmax`](Self::softmax) does. The mean comes off before anything is squared,
        /// so only its rounding adds to the spread. The squares have the range of those of [`norm`](Self::norm).
        ///
        /// ```
        /// # let gpu = stridewise::Gpu::new()?;
        /// let x = gpu.tensor(&[10_001.0f32, 10_003.0], [2])?;
        /// assert_eq!(x.var(0, 0).eval()?.item::<f32>()?, 1.0);
        /// assert_eq!(x.var(0, 1).eval()?.item::<f32>()?, 2.0);
        /// # Ok::<(), stridewise::Error>(())
        /// ```
        ///
        /// # Errors
        /// As [`sum`](Self::sum).
        #[track_caller]
        pub fn var(self: $receiver, axes: impl Into<Axes>, correction: usize) -> Expr {
            along("var", self.into(), axes.into(), |rows| Ok(rows.variance(correction)))
        }

        /// The standard deviation along some [`Axes`]: the square root of the variance, taken before that is rounded to
        /// 16 bits. It has the `correction`, the types and the accuracy of [`var`](Self::var).
        ///
        /// ```
        /// # let gpu = stridewise::Gpu::new()?;
        /// let pixels = gpu.tensor(&[0u8, 250, 7, 7], [2, 2])?;
        /// assert_eq!(pixels.std(1, 0).eval()?.to_vec::<f32>()?, [125.0, 0.0]);
        /// # Ok::<(), stridewise::Error>(())
        /// ```
        ///
        /// # Errors
        /// As [`sum`](Self::sum).
        #[track_caller]
        pub fn std(self: $receiver, axes: impl Into<Axes>, correction: usize) -> Expr {
            along("std", self.into(), axes.into(), |rows| Ok(rows.variance(correction).sqrt()))
        }

        /// The Euclidean norm along some [`Axes`]: the square root of the sum of the squares. No terms give 0.
        ///
        /// **Types:** Real floats keep their type. Integers, bools and `c64` give `f32`.
        ///
        /// **Accuracy:** It rounds as [`softmax`](Self::softmax) does. So the squares have the range of `f32` or `f64`,
        /// as in NumPy and PyTorch, and the result is infinite if their sum overflows. In `f32`, elements below 1e-19
        /// lose digits.
        ///
        /// ```
        /// # use stridewise::f16;
        /// # let gpu = stridewise::Gpu::new()?;
        /// let x = gpu.tensor(&[3000.0, 4000.0].map(f16::from_f32), [2])?;
        /// assert_eq!(x.norm(..).eval()?.item::<f16>()?.to_f32(), 5000.0);
        /// # Ok::<(), stridewise::Error>(())
        /// ```
        ///
        /// # Errors
        /// As [`sum`](Self::sum).
        #[track_caller]
        pub fn norm(self: $receiver, axes: impl Into<Axes>) -> Expr {
            along("norm", self.into(), axes.into(), |rows| Ok(squared_size(rows.wide).sum(rows.axes).sqrt()))
        }

        /// The dot product with `other` along some [`Axes`] of the shape that the two broadcast to. A complex `self` is
        /// conjugated first, as in NumPy.
        ///
        /// **Types:** The operands [promote](DType::promote) to one type. Floats and `c64` keep it, and integers and
        /// bools become `f32`.
        ///
        /// **Accuracy:** Each product is rounded to `f32`, or to `f64` for `f64`, and they are added as in
        /// [`sum`](Self::sum). A result of 16 bits is rounded from that total.
        ///
        /// ```
        /// # let gpu = stridewise::Gpu::new()?;
        /// let (rows, query) = (gpu.tensor(&[1.0f32, 2.0, 3.0, 4.0], [2, 2])?, gpu.tensor(&[10.0f32, 1.0], [2])?);
        /// assert_eq!(rows.vecdot(&query, 1).eval()?.to_vec::<f32>()?, [12.0, 34.0]);
        /// # Ok::<(), stridewise::Error>(())
        /// ```
        ///
        /// # Errors
        /// As [`sum`](Self::sum). [`Expr::eval`] also gives [`ErrorKind::Shape`] if the shapes do not broadcast
        /// together, and [`ErrorKind::DType`] for `f64` with `c64`.
        #[track_caller]
        pub fn vecdot(self: $receiver, other: impl Into<Expr>, axes: impl Into<Axes>) -> Expr {
            Expr::build(|| {
                vecdot([self.into(), other.into()], axes.into()).map_err(|error| error.during("vecdot"))?.node()
            })
        }

        /// Layer normalisation along some [`Axes`]: `(x - mean) / sqrt(variance + epsilon)`, with no correction of the
        /// variance. It has no weights or bias; multiply and add afterwards. If a square overflows, its row is NaN. It
        /// has the types and the rounding of [`softmax`](Self::softmax).
        ///
        /// ```
        /// # let gpu = stridewise::Gpu::new()?;
        /// let x = gpu.tensor(&[1.0f32, 5.0, 7.0, 7.0], [2, 2])?;
        /// assert_eq!(x.layer_norm(1, 1e-12).eval()?.to_vec::<f32>()?, [-1.0, 1.0, 0.0, 0.0]);
        /// # Ok::<(), stridewise::Error>(())
        /// ```
        ///
        /// # Errors
        /// As [`softmax`](Self::softmax). [`Expr::eval`] also gives [`ErrorKind::Argument`] if `epsilon` is negative or
        /// not finite.
        #[track_caller]
        pub fn layer_norm(self: $receiver, axes: impl Into<Axes>, epsilon: f64) -> Expr {
            along("layer_norm", self.into(), axes.into(), |rows| rows.normalised(rows.centred(), epsilon))
        }

        /// RMS normalisation along some [`Axes`]: `x / sqrt(mean(x * x) + epsilon)`. It is
        /// [`layer_norm`](Self::layer_norm) in all but taking the mean off.
        ///
        /// ```
        /// # let gpu = stridewise::Gpu::new()?;
        /// let (x, weight) = (gpu.tensor(&[8.0f32, 0.0, 0.0, 0.0], [4])?, gpu.full([4], 1.5f32)?);
        /// assert_eq!((x.rms_norm(0, 1e-12) * &weight).eval()?.to_vec::<f32>()?, [3.0, 0.0, 0.0, 0.0]);
        /// # Ok::<(), stridewise::Error>(())
        /// ```
        ///
        /// # Errors
        /// As [`layer_norm`](Self::layer_norm).
        #[track_caller]
        pub fn rms_norm(self: $receiver, axes: impl Into<Axes>, epsilon: f64) -> Expr {
            along("rms_norm", self.into(), axes.into(), |rows| rows.normalised(rows.wide.clone(), epsilon))
        }
    };
}

/// Formulas over reductions. Each builds an [`Expr`], and runs nothing until that is evaluated.
impl Tensor {
    formulas!(&Self);
}

/// Formulas over reductions. They fuse with the steps around them as if they were written out.
impl Expr {
    formulas!(Self);
}

/// A formula's operand. A row is the terms of one result, however many axes they lie along.
struct WideRows {
    op: &'static str,
    /// The operand, in the type that the formula is computed in.
    wide: Expr,
    axes: Axes,
    reduced_shape: Shape,
    length: usize,
}

/// Computes a formula in 32 bits or more, and rounds it once.
#[track_caller]
fn along(op: &'static str, operand: Expr, axes: Axes, formula: impl FnOnce(WideRows) -> Result<Expr>) -> Expr {
    Expr::build(|| {
        let (dtype, shape) = (operand.dtype()?, operand.shape()?);
        let reduction = axes.clone().resolve(op, ReduceOp::Sum, shape)?;
        let (length, reduced_shape) = (reduction.axes.only_in(shape).iter().product(), reduction.result_shape(shape));
        let wide = operand.cast(dtype.promote(DType::F32)?);
        narrowed(formula(WideRows { op, wide, axes, reduced_shape, length })?, dtype).node()
    })
}

/// Rounds a result to the type of its operands, if that has 16 bits.
pub(super) fn narrowed(result: Expr, operands: DType) -> Expr {
    if operands.is_half() { result.cast(operands) } else { result }
}

fn squared_size(x: Expr) -> Expr {
    if matches!(x.dtype(), Ok(DType::C64)) { x.clone().real().square() + x.imag().square() } else { x.square() }
}

fn vecdot([own, other]: [Expr; 2], axes: Axes) -> Result<Expr> {
    let common = typing::common_type(&[own.as_node()?, other.as_node()?])?;
    let wide = common.promote(DType::F32)?;
    let products = own.cast(wide).conj() * other.cast(wide);
    axes.clone().resolve("vecdot", ReduceOp::Sum, products.shape()?)?;
    Ok(narrowed(products.sum(axes), common))
}

impl WideRows {
    /// The axes for a reduction that is to broadcast against the rows.
    fn kept(&self) -> Axes {
        Axes::kept(self.axes.clone())
    }

    fn real_type(&self) -> Result<DType> {
        let dtype = self.wide.dtype()?;
        if dtype.kind() == Kind::Complex { Err(Error::unsupported(self.op, dtype)) } else { Ok(dtype) }
    }

    /// What comes off each row so that its powers cannot overflow: its highest element, held within the finite numbers.
    /// An infinite one would turn itself into NaN.
    fn shift(&self) -> Result<Expr> {
        let most = if self.real_type()? == DType::F64 { f64::MAX } else { f32::MAX.into() };
        Ok(if self.length == 0 { 0.into() } else { self.wide.clone().max(self.kept()).clamp(-most, most) })
    }

    /// The shifted rows, their powers, and each row's total of those. The highest element's power is 1, so only a row
    /// that is wholly masked has less. It gets 1 too, and so stays as it is.
    fn powers(&self) -> Result<[Expr; 3]> {
        let shifted = &self.wide - self.shift()?;
        let powers = shifted.clone().exp();
        let total = powers.clone().sum(self.kept()).maximum(1);
        Ok([shifted, powers, nan_if_infinite(total)])
    }

    fn softmax(self) -> Result<Expr> {
        self.powers().map(|[_, powers, total]| powers / total)
    }

    fn log_softmax(self) -> Result<Expr> {
        self.powers().map(|[shifted, _, total]| shifted - total.log())
    }

    fn logsumexp(self) -> Result<Expr> {
        let shift = self.shift()?;
        let each = (&self.wide - &shift).exp().sum(self.kept()).log() + shift;
        Ok(each.reshape(self.reduced_shape))
    }

    fn centred(&self) -> Expr {
        &self.wide - self.wide.clone().mean(self.kept())
    }

    fn variance(&self, correction: usize) -> Expr {
        let freedom = if self.length > correction { (self.length - correction) as f64 } else { f64::NAN };
        squared_size(self.centred()).sum(self.axes.clone()) / freedom
    }

    /// Divides by each row's root mean square.
    fn normalised(&self, rows: Expr, epsilon: f64) -> Result<Expr> {
        self.real_type()?;
        if !(0.0..f64::INFINITY).contains(&epsilon) {
            let reason = format!("epsilon must be finite and 0 or more, not {epsilon}");
            return Err(Error::argument(self.op, reason));
        }
        let mean_square = rows.clone().square().mean(self.kept()) + epsilon;
        Ok(rows * nan_if_infinite(mean_square).rsqrt())
    }
}

/// Makes an infinite divisor NaN. It would otherwise give a row of zeros, which looks like an answer.
fn nan_if_infinite(divisor: Expr) -> Expr {
    divisor.clone().eq(f64::INFINITY).select(f64::NAN, divisor)
}
