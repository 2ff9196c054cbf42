//! Expressions that count: `iota`, and the ranges that are made from it.

use std::sync::Arc;

use half::{bf16, f16};

use super::typing;
use crate::api::expr::node::Node;
use crate::api::{Expr, Gpu};
#[cfg(doc)]
use crate::types::ErrorKind;
use crate::types::{DType, Error, Kind, Result, Scalar, layout};

/// Counting expressions. They take no memory until they are evaluated, and none at all inside a larger expression.
/// Like any expression, one that has a bad argument gives its error when it is evaluated.
impl Gpu {
    /// An expression of the given shape, in which each element is its own index along one axis. The index is cast to
    /// `dtype` as an `i64` would be.
    ///
    /// ```
    /// # use stridewise::DType;
    /// # let gpu = stridewise::Gpu::new()?;
    /// let scores = gpu.full([2, 2], 1.0f32)?;
    /// let [row, column] = [0, 1].map(|axis| gpu.iota([2, 2], axis, DType::I32));
    /// let causal = row.ge(column).select(&scores, f32::NEG_INFINITY);
    /// assert_eq!(causal.eval()?.to_vec::<f32>()?, [1.0, f32::NEG_INFINITY, 1.0, 1.0]);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Expr::eval`] gives [`ErrorKind::View`] if the axis does not exist, [`ErrorKind::Shape`] if the shape has more
    /// than 16 axes, and [`ErrorKind::Size`] if its size in bytes overflows `isize`.
    #[track_caller]
    pub fn iota(&self, shape: impl AsRef<[usize]>, axis: usize, dtype: DType) -> Expr {
        Expr::build(|| {
            let shape = shape.as_ref();
            let length = layout::extent("iota", shape, axis)?;
            layout::check_size(shape, dtype)?;
            // Keeping a count's low bits is the cast to an integer. For any other, 32 bits are faster if they will do.
            let counted_as = match dtype.kind() {
                Kind::Integer => dtype,
                _ if u32::try_from(length).is_ok() => DType::U32,
                _ => DType::U64,
            };
            typing::cast(Node::iota(Some(Arc::clone(&self.runtime)), shape, axis, counted_as), dtype)
        })
    }

    /// An expression that counts from `start` toward `stop` by `step`, and leaves `stop` out. It has the numbers
    /// `start + i * step`: `ceil((stop - start) / step)` of them, or none.
    ///
    /// With three integers, each is exact until it is cast to `dtype`. Otherwise each is computed in `f64` and then
    /// rounded, as in PyTorch. Rounding can then bring the last number to `stop`, as from 1.0 to 1.3 by 0.1;
    /// [`linspace`](Self::linspace) is safer.
    ///
    /// ```
    /// # use stridewise::DType;
    /// # let gpu = stridewise::Gpu::new()?;
    /// assert_eq!(gpu.arange(9, 0, -3, DType::U8).eval()?.to_vec::<u8>()?, [9, 6, 3]);
    /// assert_eq!(gpu.arange(0, 1, 0.25, DType::F32).eval()?.to_vec::<f32>()?, [0.0, 0.25, 0.5, 0.75]);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Expr::eval`] gives:
    ///
    /// - [`ErrorKind::Argument`] if `step` is zero, an argument is not a finite real number, or `stop - start`
    ///   overflows `f64`.
    /// - [`ErrorKind::DType`] if `dtype` is `bool`, or is an integer type while an argument is a float.
    /// - [`ErrorKind::Scalar`] if the arguments are whole numbers, and `dtype` is an integer type or a 16-bit float
    ///   that does not hold all the numbers, or no 64-bit integer type does.
    /// - [`ErrorKind::Size`] if their size in bytes overflows `isize`.
    #[track_caller]
    pub fn arange(
        &self,
        start: impl Into<Scalar>,
        stop: impl Into<Scalar>,
        step: impl Into<Scalar>,
        dtype: DType,
    ) -> Expr {
        let arguments = [start.into(), stop.into(), step.into()];
        Expr::build(|| {
            let [start, stop, step] = arguments.map(|number| finite("arange", number));
            let (start, stop, step) = (start?, stop?, step?);
            if step == 0.0 {
                return Err(Error::argument("arange", "the step is zero"));
            }
            match arguments {
                _ if dtype == DType::Bool => Err(Error::unsupported("arange", dtype)),
                [Scalar::Int(start), Scalar::Int(stop), Scalar::Int(step)] => {
                    self.whole_range(start, stop, step, dtype)
                }
                _ if dtype.kind() == Kind::Integer => {
                    Err(Error::unsupported_with("arange", dtype, " unless its arguments are integers"))
                }
                _ if dtype.is_half() && [start, stop, step].iter().all(|number| number.fract() == 0.0) => {
                    self.whole_range(start as i128, stop as i128, step as i128, dtype)
                }
                _ => {
                    let steps = distance("arange", start, stop)? / step;
                    // A quotient that is too small for `f64` still leaves room for the start.
                    let length =
                        length_of((steps.ceil() as u128).max((start != stop && steps.is_sign_positive()).into()))?;
                    (self.iota([length], 0, DType::F64) * step + start).cast(dtype).node()
                }
            }
        })
    }

    /// An expression of `count` evenly spaced numbers from `start` to `stop`, both included. As in NumPy, each is
    /// `i * step + start` in `f64` and then rounded, but the last is `stop` itself. A lone one is `start`.
    ///
    /// Arithmetic in `f64` is slow. If `f32` is accurate enough, scale an [`iota`](Self::iota) instead.
    ///
    /// ```
    /// # use stridewise::DType;
    /// # let gpu = stridewise::Gpu::new()?;
    /// assert_eq!(gpu.linspace(1, 0, 3, DType::F32).eval()?.to_vec::<f32>()?, [1.0, 0.5, 0.0]);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Expr::eval`] gives:
    ///
    /// - [`ErrorKind::Argument`] if an end is not a finite real number, or `stop - start` overflows `f64`.
    /// - [`ErrorKind::DType`] if `dtype` is `bool` or an integer type.
    /// - [`ErrorKind::Size`] if `count` numbers of 8 bytes overflow `isize`.
    #[track_caller]
    pub fn linspace(&self, start: impl Into<Scalar>, stop: impl Into<Scalar>, count: usize, dtype: DType) -> Expr {
        Expr::build(|| {
            let op = "linspace";
            let (start, stop) = (finite(op, start.into())?, finite(op, stop.into())?);
            if dtype.kind() < Kind::Float {
                return Err(Error::unsupported_with(op, dtype, "; ask for a float type, and round and cast that"));
            }
            let (index, last) = (self.iota([count], 0, DType::U64), count.max(2) - 1);
            let spaced = index.clone().cast(DType::F64) * (distance(op, start, stop)? / last as f64) + start;
            index.eq(last).select(stop, spaced).cast(dtype).node()
        })
    }

    fn whole_range(&self, start: i128, stop: i128, step: i128, dtype: DType) -> Result<Node> {
        let distance = if (stop > start) == (step > 0) { stop.abs_diff(start) } else { 0 };
        let length = length_of(distance.div_ceil(step.unsigned_abs()))?;
        let last = start.wrapping_add(step.wrapping_mul(length.saturating_sub(1) as i128));
        let holds = |dtype: &DType| length == 0 || [start, last].iter().all(|end| dtype.range().contains(end));
        let counted_as = match dtype.kind() {
            Kind::Integer => dtype,
            _ => [DType::I32, DType::U64].into_iter().find(holds).unwrap_or(DType::I64),
        };
        if !holds(&counted_as) {
            let outside = if counted_as.range().contains(&start) { last } else { start };
            return Err(Error::ScalarRange { value: Scalar::Int(outside), dtype: counted_as, location: None });
        }
        // The numbers all differ, so this ends within the 2^16 that such a type has.
        let mut numbers = (0..length).map(|index| start + step * index as i128);
        if dtype.is_half()
            && let Some(rounded) = numbers.find(|&number| !half_holds(dtype, number))
        {
            return Err(Error::ScalarRange { value: Scalar::Int(rounded), dtype, location: None });
        }
        // The results fit, so it does not matter that the step and the products wrap.
        let wrapped = |number: i128| Expr::constant(number as u64, DType::U64).cast(counted_as);
        (self.iota([length], 0, counted_as) * wrapped(step) + wrapped(start)).cast(dtype).node()
    }
}

fn half_holds(dtype: DType, number: i128) -> bool {
    let single = number as f32;
    let nearest = if dtype == DType::F16 { f16::from_f32(single).to_f32() } else { bf16::from_f32(single).to_f32() };
    nearest as i128 == number
}

fn finite(op: &'static str, number: Scalar) -> Result<f64> {
    match number {
        Scalar::Int(value) => Ok(value as f64),
        Scalar::Float(value) if value.is_finite() => Ok(value),
        _ => Err(Error::argument(op, format!("{number} is not a finite real number"))),
    }
}

fn distance(op: &'static str, start: f64, stop: f64) -> Result<f64> {
    let too_far = || Error::argument(op, format!("from {start:e} to {stop:e} is too far for f64"));
    Some(stop - start).filter(|distance| distance.is_finite()).ok_or_else(too_far)
}

fn length_of(count: u128) -> Result<usize> {
    let given = count.try_into().unwrap_or(u64::MAX);
    Error::check_limit("arange", "or more numbers", given, isize::MAX as u64).map(|()| given as usize)
}
