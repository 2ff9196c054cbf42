//! Sorting along an axis, wholly or in part.

use std::sync::Arc;

use smallvec::smallvec;

use crate::api::{Expr, Tensor};
use crate::kernels::fusion::{Node, Term};
use crate::types::{DType, Error, Op, Order, Result, Shape, Sorting, layout};

/// The results of [`sort`](Expr::sort) and [`top_k`](Expr::top_k), which have not run yet. Each is an expression like
/// any other. Evaluated together, they share one sort.
#[derive(Clone, Debug)]
#[must_use = "an expression does nothing until it is evaluated"]
#[non_exhaustive]
pub struct Sorted {
    /// The elements in their new order, with their own bits.
    pub values: Expr,
    /// Where along the axis each came from, as `i64`.
    pub indices: Expr,
}

impl Sorted {
    /// Evaluates the values and the indices.
    ///
    /// # Errors
    /// As [`Expr::eval`]; and if the axis is too long for the device.
    pub fn eval(self) -> Result<(Tensor, Tensor)> {
        Expr::eval_pair([self.values, self.indices])
    }
}

macro_rules! sorts {
    ($receiver:ty) => {
        /// Sorts along an axis, for each index of the others. Equal elements keep their order, a NaN is above
        /// everything, and the two zeros are equal. Complex numbers are an error.
        ///
        /// One binding must hold 8 bytes for each element of the axis, or 12 for a 64-bit type. With WebGPU's default
        /// limits that is 2^24 elements of `f32`.
        ///
        /// ```
        /// # use stridewise::Order;
        /// # let gpu = stridewise::Gpu::new()?;
        /// let (values, indices) = gpu.tensor(&[3, 1, 3, 2], [4])?.sort(0, Order::Descending).eval()?;
        /// assert_eq!(values.to_vec::<i32>()?, [3, 3, 2, 1]);
        /// assert_eq!(indices.to_vec::<i64>()?, [0, 2, 3, 1]);
        /// # Ok::<(), stridewise::Error>(())
        /// ```
        pub fn sort(self: $receiver, axis: usize, order: Order) -> Sorted {
            first_along("sort", self.into(), axis, None, order)
        }

        /// The indices of [`sort`](Self::sort).
        pub fn argsort(self: $receiver, axis: usize, order: Order) -> Expr {
            first_along("argsort", self.into(), axis, None, order).indices
        }

        /// The first `k` elements that [`sort`](Self::sort) would give, which for a small `k` takes far less time.
        /// [`Order::Descending`] gives the highest. A `k` past the length of the axis is an error.
        ///
        /// ```
        /// # use stridewise::Order;
        /// # let gpu = stridewise::Gpu::new()?;
        /// let scores = gpu.tensor(&[0.1f32, 0.7, 0.2, 0.9, 0.0, 0.1], [2, 3])?;
        /// let best = scores.top_k(1, 2, Order::Descending);
        /// assert_eq!(best.indices.eval()?.to_vec::<i64>()?, [1, 2, 0, 2]);
        /// # Ok::<(), stridewise::Error>(())
        /// ```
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

fn first_along(op: &'static str, source: Expr, axis: usize, count: Option<usize>, order: Order) -> Sorted {
    let places = Expr::build(|| places(op, source.clone().term()?, axis, count, order));
    let values = match places.as_term() {
        Ok(_) => source.take_along_axis(axis, &places, false),
        Err(error) => Expr::failed(error),
    };
    Sorted { values, indices: places.cast(DType::I64) }
}

/// The indices, as `u32`.
fn places(op: &'static str, source: Term, axis: usize, count: Option<usize>, order: Order) -> Result<Term> {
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
    // No binding holds an axis with more, so it is refused when it runs.
    let sorting = Sorting { axis: axis as u8, order, count: u32::try_from(count).unwrap_or(u32::MAX) };
    Ok(Term::Node(Arc::new(Node::new(Op::Sort(sorting), dtype, smallvec![source], shape))))
}
