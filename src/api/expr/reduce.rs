//! Reductions, and the comparisons that are built on them.

use smallvec::smallvec;

use super::typing;
use crate::api::expr::node::Node;
use crate::api::{Axes, Expr, Tensor};
#[cfg(doc)]
use crate::types::ErrorKind;
use crate::types::{AxisSet, DType, Error, Kind, Op, ReduceOp, Reduction, Result, layout};

macro_rules! reductions {
    ($receiver:ty) => {
        /// The sum of the elements along some [`Axes`]. No terms give 0. A NaN, or infinities of both signs, give NaN.
        ///
        /// **Types:** Floats and `c64` keep their type. Bools and signed integers give `i64`, and unsigned ones `u64`.
        ///
        /// **Accuracy:** Exact for integers, which wrap. For floats, and for each part of `c64`, it is the exact sum,
        /// rounded once. So it has the same bits in whatever order its terms lie. A zero is +0.
        ///
        /// A float sum goes through its terms a second time if some are smaller than the largest by 2^35 or more, in
        /// `f32`, and the sum cancels or lies beside a tie. That takes several times as long.
        ///
        /// ```
        /// # let gpu = stridewise::Gpu::new()?;
        /// let x = gpu.tensor(&[1e30f32, 1.0, -1e30, 2.0, 3.0, 4.0], [2, 3])?;
        /// assert_eq!(x.sum(1).eval()?.to_vec::<f32>()?, [1.0, 9.0]);
        /// # Ok::<(), stridewise::Error>(())
        /// ```
        ///
        /// # Errors
        /// [`Expr::eval`] gives [`ErrorKind::View`] if an axis does not exist or is named twice, and
        /// [`ErrorKind::Size`] if one result has more than 2^40 terms.
        #[track_caller]
        pub fn sum(self: $receiver, axes: impl Into<Axes>) -> Expr {
            Expr::reduce(ReduceOp::Sum, self, axes)
        }

        /// The average of the elements along some [`Axes`]. No terms give NaN.
        ///
        /// **Types:** Floats and `c64` keep their type. Integers and bools give `f32`.
        ///
        /// **Accuracy:** For integers it is the true mean, rounded once; their total never wraps. For floats it is
        /// within 1 unit in the last place (ULP) of the true mean, and exact if the terms are equal.
        ///
        /// ```
        /// # let gpu = stridewise::Gpu::new()?;
        /// let x = gpu.tensor(&[1, 2, 3, 5], [2, 2])?;
        /// assert_eq!(x.mean(1).eval()?.to_vec::<f32>()?, [1.5, 4.0]);
        /// # Ok::<(), stridewise::Error>(())
        /// ```
        ///
        /// # Errors
        /// As [`sum`](Self::sum).
        #[track_caller]
        pub fn mean(self: $receiver, axes: impl Into<Axes>) -> Expr {
            Expr::reduce(ReduceOp::Mean, self, axes)
        }

        /// The highest element along some [`Axes`]. As in [`maximum`](Self::maximum), which compares two operands
        /// instead, a NaN wins and +0 is above -0.
        ///
        /// **Types:** Any but `c64`. The result has the same type.
        ///
        /// **Accuracy:** Exact.
        ///
        /// ```
        /// # let gpu = stridewise::Gpu::new()?;
        /// let x = gpu.tensor(&[1, 9, 7, 3], [2, 2])?;
        /// assert_eq!(x.max(0).eval()?.to_vec::<i32>()?, [7, 9]);
        /// # Ok::<(), stridewise::Error>(())
        /// ```
        ///
        /// # Errors
        /// As [`sum`](Self::sum). [`Expr::eval`] also gives [`ErrorKind::Shape`] if one of the axes is empty, and
        /// [`ErrorKind::DType`] for `c64`.
        #[track_caller]
        pub fn max(self: $receiver, axes: impl Into<Axes>) -> Expr {
            Expr::reduce(ReduceOp::Max, self, axes)
        }

        /// The lowest element along some [`Axes`]. As in [`minimum`](Self::minimum), which compares two operands
        /// instead, a NaN wins and -0 is below +0.
        ///
        /// **Types:** Any but `c64`. The result has the same type.
        ///
        /// **Accuracy:** Exact.
        ///
        /// ```
        /// # let gpu = stridewise::Gpu::new()?;
        /// let x = gpu.tensor(&[1, 9, 7, 3], [2, 2])?;
        /// assert_eq!(x.min(0).eval()?.to_vec::<i32>()?, [1, 3]);
        /// # Ok::<(), stridewise::Error>(())
        /// ```
        ///
        /// # Errors
        /// As [`max`](Self::max).
        #[track_caller]
        pub fn min(self: $receiver, axes: impl Into<Axes>) -> Expr {
            Expr::reduce(ReduceOp::Min, self, axes)
        }

        /// The index of the highest element along some [`Axes`], or of the first if several are equal. Over several
        /// axes it counts in row-major order. A NaN wins, and the two zeros are equal.
        ///
        /// **Types:** Any but `c64`. The result is `i64`.
        ///
        /// **Accuracy:** Exact.
        ///
        /// ```
        /// # let gpu = stridewise::Gpu::new()?;
        /// let x = gpu.tensor(&[1, 5, 5, 8, 2, 3], [2, 3])?;
        /// assert_eq!(x.argmax(1).eval()?.to_vec::<i64>()?, [1, 0]);
        /// assert_eq!(x.argmax(..).eval()?.item::<i64>()?, 3);
        /// # Ok::<(), stridewise::Error>(())
        /// ```
        ///
        /// # Errors
        /// As [`max`](Self::max).
        #[track_caller]
        pub fn argmax(self: $receiver, axes: impl Into<Axes>) -> Expr {
            Expr::reduce(ReduceOp::ArgMax, self, axes)
        }

        /// The index of the lowest element along some [`Axes`], or of the first if several are equal. Over several axes
        /// it counts in row-major order. A NaN wins here too, and the two zeros are equal.
        ///
        /// **Types:** Any but `c64`. The result is `i64`.
        ///
        /// **Accuracy:** Exact.
        ///
        /// ```
        /// # let gpu = stridewise::Gpu::new()?;
        /// let x = gpu.tensor(&[1, 5, 1, 8, 2, 3], [2, 3])?;
        /// assert_eq!(x.argmin(1).eval()?.to_vec::<i64>()?, [0, 1]);
        /// # Ok::<(), stridewise::Error>(())
        /// ```
        ///
        /// # Errors
        /// As [`max`](Self::max).
        #[track_caller]
        pub fn argmin(self: $receiver, axes: impl Into<Axes>) -> Expr {
            Expr::reduce(ReduceOp::ArgMin, self, axes)
        }

        /// Whether any element along some [`Axes`] is true. No elements give `false`.
        ///
        /// **Types:** Any. Zero is false, and all else is true, NaN too. The result is `bool`.
        ///
        /// **Accuracy:** Exact.
        ///
        /// ```
        /// # let gpu = stridewise::Gpu::new()?;
        /// let x = gpu.tensor(&[0, 3, 0, 0], [2, 2])?;
        /// assert_eq!(x.any(1).eval()?.to_vec::<bool>()?, [true, false]);
        /// # Ok::<(), stridewise::Error>(())
        /// ```
        ///
        /// # Errors
        /// As [`sum`](Self::sum).
        #[track_caller]
        pub fn any(self: $receiver, axes: impl Into<Axes>) -> Expr {
            Expr::reduce(ReduceOp::Any, self, axes)
        }

        /// Whether every element along some [`Axes`] is true. No elements give `true`.
        ///
        /// **Types:** Any. Zero is false, and all else is true, NaN too. The result is `bool`.
        ///
        /// **Accuracy:** Exact.
        ///
        /// ```
        /// # let gpu = stridewise::Gpu::new()?;
        /// let x = gpu.tensor(&[1, 3, 0, 2], [2, 2])?;
        /// assert_eq!(x.all(1).eval()?.to_vec::<bool>()?, [true, false]);
        /// # Ok::<(), stridewise::Error>(())
        /// ```
        ///
        /// # Errors
        /// As [`sum`](Self::sum).
        #[track_caller]
        pub fn all(self: $receiver, axes: impl Into<Axes>) -> Expr {
            Expr::reduce(ReduceOp::All, self, axes)
        }

        /// Sums down to a smaller shape: along each axis that broadcasting `shape` to this one's would add or stretch.
        /// That is the gradient of the broadcast. It has the types and the accuracy of [`sum`](Self::sum).
        ///
        /// ```
        /// # let gpu = stridewise::Gpu::new()?;
        /// let (x, gradient) = (gpu.tensor(&[1.0f32, 2.0, 3.0, 4.0], [2, 2])?, gpu.full([2, 2], 0.5f32)?);
        /// let weights = gpu.tensor(&[1.0f32, 1.0], [2])?;
        /// let of_weights = (&gradient * &x).sum_to(weights.shape());
        /// assert_eq!(of_weights.eval()?.to_vec::<f32>()?, [2.0, 3.0]);
        /// # Ok::<(), stridewise::Error>(())
        /// ```
        ///
        /// # Errors
        /// [`Expr::eval`] gives [`ErrorKind::Shape`] if `shape` does not broadcast to this one's, and
        /// [`ErrorKind::Size`] if one result has more than 2^40 terms.
        #[track_caller]
        pub fn sum_to(self: $receiver, shape: impl AsRef<[usize]>) -> Expr {
            Expr::build(|| sum_to(Expr::from(self).node()?, shape.as_ref()))
        }

        /// For each element, whether `|self - other| <= absolute + relative * |other|`, as in NumPy. An infinity is
        /// close only to itself, and a NaN to nothing.
        ///
        /// **Types:** Any. The result is `bool`.
        ///
        /// **Accuracy:** Each step of the formula rounds in the operands' common type. That is `f32` for 16-bit floats,
        /// and `f64` if both are integers or bools.
        ///
        /// ```
        /// # let gpu = stridewise::Gpu::new()?;
        /// let x = gpu.tensor(&[100.5f32, 102.0, f32::NAN], [3])?;
        /// assert_eq!(x.is_close(100.0, 0.01, 0.0).eval()?.to_vec::<bool>()?, [true, false, false]);
        /// # Ok::<(), stridewise::Error>(())
        /// ```
        ///
        /// # Errors
        /// [`Expr::eval`] gives [`ErrorKind::Argument`] if a tolerance is negative or not finite, [`ErrorKind::Shape`]
        /// if the shapes do not broadcast together, and [`ErrorKind::DType`] for `f64` with `c64`.
        #[track_caller]
        pub fn is_close(self: $receiver, other: impl Into<Expr>, relative: f64, absolute: f64) -> Expr {
            Expr::build(|| is_close("is_close", [self.into(), other.into()], relative, absolute))
        }

        /// Whether every element is close to its counterpart, as one `bool`. It has the rule and the accuracy of
        /// [`is_close`](Self::is_close). NumPy's usual tolerances are 1e-5 and 1e-8.
        ///
        /// ```
        /// # let gpu = stridewise::Gpu::new()?;
        /// let x = gpu.tensor(&[0.1f32, 2.0, 300.0], [3])?;
        /// assert!(x.log().exp().allclose(&x, 1e-5, 1e-8).eval()?.item::<bool>()?);
        /// # Ok::<(), stridewise::Error>(())
        /// ```
        ///
        /// # Errors
        /// As [`is_close`](Self::is_close), and [`ErrorKind::Size`] for more than 2^40 elements.
        #[track_caller]
        pub fn allclose(self: $receiver, other: impl Into<Expr>, relative: f64, absolute: f64) -> Expr {
            Expr::build(|| is_close("allclose", [self.into(), other.into()], relative, absolute)).all(..)
        }
    };
}

/// Reductions. Each builds an [`Expr`], and runs nothing until that is evaluated.
impl Tensor {
    reductions!(&Self);
}

/// Reductions. The steps that lead to one run in its kernel, so what it reduces is not stored.
///
/// The steps after a reduction run in its kernel too, as long as they keep one element for each result, and up to four
/// reductions of one input along the same axes share a pass. Terms that are too many for one workgroup take a second
/// dispatch. A float sum of over 100,000 terms, or one that spans several bindings, may take two more, which usually
/// end at once.
///
/// An expression that reduces each row and then uses the result on that row, as a softmax does, is one kernel as well.
/// It may have up to four reductions, and several outputs from one [`eval_all`](Self::eval_all). It reads a row once if
/// a workgroup's registers can hold that: up to 4,096 elements of `f32` or 16 bits, or 16,384 on a discrete GPU, and
/// fewer for a long formula. Each reduction is a kernel of its own in these cases:
///
/// - The rows have more than 32,768 elements and are too few to keep a GPU busy, or have more than 262,144, or lie
///   across bindings. The limits are lower for several float sums, in `f64`, and along an axis that is not the fastest
///   in memory.
/// - An output is transposed against its input, or has narrow elements that the kernel cannot store in whole words.
///
/// The terms are stored after all if their formula has more inputs than a kernel can bind, if many reductions of a long
/// expression share them, or if the formula is too long. That limit is about 25 functions such as `exp` in `f32`, or
/// two in `f64`. It is eight times as high if broadcasting makes the terms far more numerous than the inputs. No kernel
/// has more than 96 steps of any kind.
///
/// Working memory is at most 1 MiB or an eighth of the inputs, whichever is more, and never above 12 MiB. So reducing a
/// short axis is slow if its elements lie in different bindings, as the first axis of a huge `[4, N]` tensor does.
impl Expr {
    reductions!(Self);

    /// Builds a reduction that is chosen at run time. It has the rule, the types and the accuracy of the method that
    /// the [`ReduceOp`] names.
    ///
    /// ```
    /// # use stridewise::Expr;
    /// # let gpu = stridewise::Gpu::new()?;
    /// let x = gpu.tensor(&[3, 9, 4], [3])?;
    /// assert_eq!(Expr::reduce("argmax".parse()?, &x, 0).eval()?.item::<i64>()?, 1);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    ///
    /// # Errors
    /// As that method: see [`sum`](Self::sum) and [`max`](Self::max).
    #[track_caller]
    pub fn reduce(op: ReduceOp, operand: impl Into<Self>, axes: impl Into<Axes>) -> Self {
        Self::build(|| {
            let operand = operand.into().node()?;
            reduce(axes.into().resolve(op.name(), op, operand.shape())?, operand)
        })
    }
}

fn reduce(reduction @ Reduction { op, axes, .. }: Reduction, operand: Node) -> Result<Node> {
    let (own_type, dtype) = (operand.dtype(), op.term_type(operand.dtype())?);
    if op.picks_a_term() && axes.only_in(operand.shape()).contains(&0) {
        return Err(Error::shape(op.name(), operand.shape(), "at least one element along each axis that it reduces"));
    }
    let operand = operand.typed_as(own_type)?;
    // A gradient often needs no summing. Adding zero does to one term what a sum would, and stays in its kernel.
    if axes.is_empty() && op.adds() && op.result_for(dtype).kind() >= Kind::Float {
        return (Expr::of(operand).cast(op.result_for(dtype)) + 0).node();
    }
    if dtype == DType::C64 {
        return typing::by_parts(op.name(), [operand], |[part]| reduce(reduction, part));
    }
    let shape = reduction.result_shape(operand.shape());
    layout::check_size(&shape, op.result_for(dtype))?;
    Ok(Node::instruction(Op::Reduce(reduction), dtype, smallvec![operand], shape))
}

fn sum_to(operand: Node, shape: &[usize]) -> Result<Node> {
    layout::check_broadcasts_to("sum_to", shape, operand.shape())?;
    let added = operand.shape().len() - shape.len();
    let is_summed = |&axis: &usize| axis < added || shape[axis - added] != operand.shape()[axis];
    let axes: AxisSet = (0..operand.shape().len()).filter(is_summed).collect();
    reduce(Reduction { op: ReduceOp::Sum, axes, dropped: (0..added).collect() }, operand)
}

fn is_close(op: &'static str, [own, other]: [Expr; 2], relative: f64, absolute: f64) -> Result<Node> {
    if let Some(wrong) = [relative, absolute].into_iter().find(|tolerance| !(0.0..f64::INFINITY).contains(tolerance)) {
        return Err(Error::argument(op, format!("a tolerance must be finite and 0 or more, not {wrong}")));
    }
    layout::broadcast(op, own.shape()?, other.shape()?)?;
    let has_floats = own.dtype()?.kind().max(other.dtype()?.kind()) >= Kind::Float;
    let common = if has_floats { typing::common_type(&[own.as_node()?, other.as_node()?])? } else { DType::F64 };
    let dtype = if common.is_half() { DType::F32 } else { common };
    let (own, other) = (own.cast(dtype), other.cast(dtype));
    let distance = (&own - &other).abs();
    let is_near = distance.clone().le(other.clone().abs() * relative + absolute) & distance.is_finite();
    (own.eq(other) | is_near).node()
}
