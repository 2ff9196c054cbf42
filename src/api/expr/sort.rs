//! Sorting along an axis, wholly or in part.

use smallvec::smallvec;

use crate::api::expr::node::Node;
use crate::api::{Expr, Tensor};
#[cfg(doc)]
use crate::types::ErrorKind;
use crate::types::tuning::KEYS_FROM;
use crate::types::{DType, Error, Kind, Op, Order, Result, Shape, Sorting, layout};

/// The values and the indices that [`sort`](Expr::sort) or [`top_k`](Expr::top_k) will give. Nothing has run yet.
///
/// Each field is an expression like any other, so you can use just one, or compute on with it. [`eval`](Self::eval)
/// evaluates both with one sort.
#[derive(Clone, Debug)]
#[must_use = "an expression does nothing until it is evaluated"]
#[non_exhaustive]
pub struct Sorted {
    /// The elements in their new order, with their own bits.
    pub values: Expr,
    /// The index along the axis that each of them came from, as `i64`.
    pub indices: Expr,
}

impl Sorted {
    /// Queues the sort, and gives the values and then the indices as tensors.
    ///
    /// ```
    /// # use stridewise::Order;
    /// # let gpu = stridewise::Gpu::new()?;
    /// let (values, indices) = gpu.tensor(&[30, 10, 20], [3])?.sort(0, Order::Ascending).eval()?;
    /// assert_eq!(values.to_vec::<i32>()?, [10, 20, 30]);
    /// assert_eq!(indices.to_vec::<i64>()?, [1, 2, 0]);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    ///
    /// # Errors
    /// Those that [`Expr::sort`] or [`Expr::top_k`] lists, and those of [`Expr::eval`].
    pub fn eval(self) -> Result<(Tensor, Tensor)> {
        Expr::eval_pair([self.values, self.indices])
    }
}

macro_rules! sorts {
    ($receiver:ty) => {
        /// Sorts along one axis, separately for each index of the others. Equal elements keep their order, a NaN is
        /// above everything, and the two zeros are equal.
        ///
        /// **Types:** Any but `c64`. The values keep their type, and the indices are `i64`.
        ///
        /// **Accuracy:** Exact: the values keep their bits.
        ///
        /// The work depends on the shape and the type, and not on the values. Working memory is 16 bytes for each
        /// element, or 24 for a 64-bit type. A batch is sorted at most 2^25 elements at a time, or a row at a time if
        /// that is longer.
        ///
        /// ```
        /// # use stridewise::Order;
        /// # let gpu = stridewise::Gpu::new()?;
        /// let (values, indices) = gpu.tensor(&[3, 1, 3, 2], [4])?.sort(0, Order::Descending).eval()?;
        /// assert_eq!(values.to_vec::<i32>()?, [3, 3, 2, 1]);
        /// assert_eq!(indices.to_vec::<i64>()?, [0, 2, 3, 1]);
        /// # Ok::<(), stridewise::Error>(())
        /// ```
        ///
        /// # Errors
        /// Evaluating the result gives:
        ///
        /// - [`ErrorKind::View`] if the axis does not exist.
        /// - [`ErrorKind::DType`] for `c64`.
        /// - [`ErrorKind::Size`] unless [one binding](crate::Limits::binding_bytes) holds 8 bytes for each element of
        ///   the axis, or 12 for a 64-bit type. With WebGPU's default limits that is 2^24 elements of `f32`.
        #[track_caller]
        pub fn sort(self: $receiver, axis: usize, order: Order) -> Sorted {
            first_along("sort", self.into(), axis, None, order)
        }

        /// The indices that would put one axis in order, as `i64`. They are exactly those of [`sort`](Self::sort), with
        /// its rules for ties and NaN.
        ///
        /// ```
        /// # use stridewise::Order;
        /// # let gpu = stridewise::Gpu::new()?;
        /// let x = gpu.tensor(&[30, 10, 20], [3])?;
        /// assert_eq!(x.argsort(0, Order::Ascending).eval()?.to_vec::<i64>()?, [1, 2, 0]);
        /// # Ok::<(), stridewise::Error>(())
        /// ```
        ///
        /// # Errors
        /// As [`sort`](Self::sort).
        #[track_caller]
        pub fn argsort(self: $receiver, axis: usize, order: Order) -> Expr {
            first_along("argsort", self.into(), axis, None, order).indices
        }

        /// The `k` highest elements along one axis, for [`Order::Descending`], or else the `k` lowest, with their
        /// indices.
        ///
        /// They are exactly the first `k` that [`sort`](Self::sort) would give, with its types and its rules for ties
        /// and NaN. For a small `k` this takes far less time.
        ///
        /// If the input has at least 2^19 elements, and `k` is at most 1/128 of the longest axis that can be sorted,
        /// only the axis's own elements must fit in a binding.
        ///
        /// ```
        /// # use stridewise::Order;
        /// # let gpu = stridewise::Gpu::new()?;
        /// let scores = gpu.tensor(&[0.1f32, 0.7, 0.2, 0.9, 0.0, 0.1], [2, 3])?;
        /// let best = scores.top_k(1, 2, Order::Descending);
        /// assert_eq!(best.indices.eval()?.to_vec::<i64>()?, [1, 2, 0, 2]);
        /// # Ok::<(), stridewise::Error>(())
        /// ```
        ///
        /// # Errors
        /// As [`sort`](Self::sort), though a small `k` allows a longer axis. Evaluating the result also gives
        /// [`ErrorKind::Shape`] if `k` is past the length of the axis.
        #[track_caller]
        pub fn top_k(self: $receiver, axis: usize, k: usize, order: Order) -> Sorted {
            first_along("top_k", self.into(), axis, Some(k), order)
        }
    };
}

/// Sorting, which builds expressions.
impl Tensor {
    sorts!(&Self);
}

/// Sorting. An operand that is computed is stored first.
impl Expr {
    sorts!(Self);
}

#[track_caller]
fn first_along(op: &'static str, source: Expr, axis: usize, count: Option<usize>, order: Order) -> Sorted {
    let places = Expr::build(|| places(op, source.clone().node()?, axis, count, order));
    let values = match places.dtype() {
        Ok(DType::U64) => Expr::build(|| from_keys(source, axis, &places, order)),
        Ok(_) => source.take_along_axis(axis, &places, false),
        Err(error) => Expr::failed(error),
    };
    Sorted { values, indices: places.cast(DType::U32).cast(DType::I64) }
}

/// The elements that sorted keys were made from. Only a zero or a NaN has lost any bits, and must be fetched. The
/// others all fetch the first of their row, which is in the cache.
fn from_keys(source: Expr, axis: usize, entries: &Expr, order: Order) -> Result<Node> {
    let (dtype, is_float) = (source.dtype()?, source.dtype()?.kind() == Kind::Float);
    let sign = Order::Ascending.flipped_bits(dtype);
    let top = (entries >> 32).cast(DType::U32) ^ order.flipped_bits(dtype);
    let element = |top: Expr| (top >> (32 - 8 * dtype.size())).cast(dtype.as_unsigned()).bitcast(dtype);
    if !is_float {
        return element(top).node();
    }
    // A float's key is its size, negated if it is negative.
    let is_lost = top.clone().eq(0) | top.clone().eq(!sign);
    let fetched = source.take_along_axis(axis, is_lost.clone().select(entries.clone().cast(DType::U32), 0), false);
    is_lost.select(fetched, element(top.clone().ge(sign).select(Expr::from(sign) - &top, &top))).node()
}

/// The indices, with their keys if the whole of a long axis is wanted.
fn places(op: &'static str, source: Node, axis: usize, count: Option<usize>, order: Order) -> Result<Node> {
    let (dtype, mut shape) = (source.dtype(), Shape::from_slice(source.shape()));
    let length = layout::extent(op, &shape, axis)?;
    if dtype == DType::C64 {
        return Err(Error::unsupported(op, dtype));
    }
    let count = count.unwrap_or(length);
    if count > length {
        return Err(Error::shape(op, &shape, format!("at least {count} elements along axis {axis}")));
    }
    shape[axis] = count;
    layout::check_size(&shape, DType::U32)?;
    // No binding holds an axis with more than `u32::MAX` elements, so such a sort is refused when it runs.
    let (count, bits) = (u32::try_from(count).unwrap_or(u32::MAX), 8 * dtype.size() as u8);
    let sorting = Sorting {
        axis: axis as u8,
        order,
        count,
        bits,
        has_keys: dtype.size() <= 4 && count as usize == length && length >= KEYS_FROM,
    };
    Ok(Node::instruction(Op::Sort(sorting), dtype, smallvec![source], shape))
}
