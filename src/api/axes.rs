//! The axes of a reduction, as a caller names them.

use std::ops::{Range, RangeFrom, RangeFull};

use crate::types::{AxisSet, Error, MAX_RANK, ReduceOp, Reduction, Result, layout};

/// The axes that a reduction goes along. You rarely name this type, as a reduction takes anything that converts to it.
///
/// That is one axis, an array, slice or `Vec` of them, a range, `..` for all of them, or [`Axes::LAST`]. Axes count
/// from 0. The result lacks the reduced axes, unless they are [`kept`](Self::kept).
///
/// ```
/// # use stridewise::{Axes, DType};
/// # let gpu = stridewise::Gpu::new()?;
/// let x = gpu.zeros([2, 3, 4], DType::F32)?;
/// assert_eq!(x.sum(1).shape()?, [2, 4]);
/// assert_eq!(x.sum([0, 2]).shape()?, [3]);
/// assert_eq!(x.sum(1..).shape()?, [2]);
/// assert_eq!(x.sum(..).shape()?, [0; 0]);
/// assert_eq!(x.sum(Axes::kept(Axes::LAST)).shape()?, [2, 3, 1]);
/// # Ok::<(), stridewise::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Axes {
    which: Which,
    are_kept: bool,
}

#[derive(Clone, Debug)]
enum Which {
    Listed(Vec<usize>),
    From(usize),
    Last,
}

impl Axes {
    /// The last axis, whatever the rank.
    pub const LAST: Self = Self { which: Which::Last, are_kept: false };

    /// The same axes, which the result keeps with length 1, so that it broadcasts against the operand. It is NumPy's
    /// `keepdims=True`.
    ///
    /// ```
    /// # use stridewise::Axes;
    /// # let gpu = stridewise::Gpu::new()?;
    /// let x = gpu.tensor(&[1, 5, 7, 4], [2, 2])?;
    /// let below_row_max = &x - x.max(Axes::kept(1));
    /// assert_eq!(below_row_max.eval()?.to_vec::<i32>()?, [-4, 0, 0, -3]);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    pub fn kept(axes: impl Into<Self>) -> Self {
        Self { are_kept: true, ..axes.into() }
    }

    fn dropped(which: Which) -> Self {
        Self { which, are_kept: false }
    }

    /// The reduction along these axes of an operand with this shape, for the user's `call`.
    pub(super) fn resolve(self, call: &'static str, op: ReduceOp, shape: &[usize]) -> Result<Reduction> {
        let listed = match self.which {
            Which::Listed(axes) => axes,
            // A range may be empty, but may not start past the end.
            Which::From(first) if first <= shape.len() => (first..shape.len()).collect(),
            Which::From(first) => vec![first],
            Which::Last => vec![shape.len().saturating_sub(1)],
        };
        for (number, &axis) in listed.iter().enumerate() {
            layout::extent(call, shape, axis)?;
            if listed[..number].contains(&axis) {
                return Err(Error::view(call, format!("axis {axis} is named twice")));
            }
        }
        let axes: AxisSet = listed.into_iter().collect();
        Ok(Reduction { op, axes, dropped: if self.are_kept { AxisSet::default() } else { axes } })
    }

    /// The one axis of a call that goes along exactly one.
    pub(super) fn resolve_one(self, call: &'static str, shape: &[usize]) -> Result<usize> {
        let named = self.resolve(call, ReduceOp::Sum, shape)?.axes;
        match Vec::from_iter((0..shape.len()).filter(|&axis| named.has(axis)))[..] {
            [axis] => Ok(axis),
            ref axes => Err(Error::view(call, format!("it goes along one axis, but was given {axes:?} of {shape:?}"))),
        }
    }
}

impl From<usize> for Axes {
    fn from(axis: usize) -> Self {
        [axis].into()
    }
}

impl<const N: usize> From<[usize; N]> for Axes {
    fn from(axes: [usize; N]) -> Self {
        Vec::from(axes).into()
    }
}

impl From<&[usize]> for Axes {
    fn from(axes: &[usize]) -> Self {
        Vec::from(axes).into()
    }
}

impl From<Vec<usize>> for Axes {
    fn from(axes: Vec<usize>) -> Self {
        Self::dropped(Which::Listed(axes))
    }
}

impl From<Range<usize>> for Axes {
    fn from(axes: Range<usize>) -> Self {
        // One more axis than any tensor has is enough for the error.
        Vec::from_iter(axes.take(MAX_RANK + 1)).into()
    }
}

impl From<RangeFrom<usize>> for Axes {
    fn from(axes: RangeFrom<usize>) -> Self {
        Self::dropped(Which::From(axes.start))
    }
}

impl From<RangeFull> for Axes {
    fn from(_: RangeFull) -> Self {
        (0..).into()
    }
}
