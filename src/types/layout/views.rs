//! New layouts over the same storage.

use std::ops::{Bound, RangeBounds};

use smallvec::smallvec;

use super::{Layout, Shape, Strides};
use crate::types::{DType, Error, Result};

impl Layout {
    pub fn extent(&self, op: &'static str, axis: usize) -> Result<usize> {
        super::extent(op, &self.shape, axis)
    }

    pub fn permute(&self, order: &[usize]) -> Result<Self> {
        let rank = self.shape.len();
        if order.len() != rank || !(0..rank).all(|axis| order.contains(&axis)) {
            let reason = format!("{order:?} is not an order of the axes of shape {:?}", self.shape);
            return Err(Error::view("permute", reason));
        }
        Ok(Self {
            shape: order.iter().map(|&axis| self.shape[axis]).collect(),
            strides: order.iter().map(|&axis| self.strides[axis]).collect(),
            offset: self.offset,
        })
    }

    pub fn transpose(&self, first: usize, second: usize) -> Result<Self> {
        self.extent("transpose", first.max(second))?;
        let mut view = self.clone();
        view.shape.swap(first, second);
        view.strides.swap(first, second);
        Ok(view)
    }

    pub fn slice(&self, op: &'static str, axis: usize, range: impl RangeBounds<usize>, step: usize) -> Result<Self> {
        let extent = self.extent(op, axis)?;
        let start = match range.start_bound() {
            Bound::Included(&start) => start,
            Bound::Excluded(&start) => start.saturating_add(1),
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(&end) => end.saturating_add(1),
            Bound::Excluded(&end) => end,
            Bound::Unbounded => extent,
        };
        if start > end || end > extent || step == 0 {
            let reason = format!("{start}..{end} by {step} does not fit axis {axis} of shape {:?}", self.shape);
            return Err(Error::view(op, reason));
        }
        let mut view = self.clone();
        view.narrow(axis, start, (end - start).div_ceil(step));
        view.strides[axis] = view.strides[axis].wrapping_mul(step as isize);
        Ok(view)
    }

    pub fn index_axis(&self, axis: usize, index: usize) -> Result<Self> {
        if index >= self.extent("index_axis", axis)? {
            let reason = format!("index {index} does not fit axis {axis} of shape {:?}", self.shape);
            return Err(Error::view("index_axis", reason));
        }
        let mut view = self.clone();
        view.narrow(axis, index, 1);
        Ok(view.first_along(axis))
    }

    pub fn flip(&self, axis: usize) -> Result<Self> {
        let extent = self.extent("flip", axis)?;
        let mut view = self.clone();
        view.narrow(axis, extent.saturating_sub(1), extent);
        view.strides[axis] = view.strides[axis].wrapping_neg();
        Ok(view)
    }

    pub fn squeeze(&self, axis: usize) -> Result<Self> {
        if self.extent("squeeze", axis)? != 1 {
            let reason = format!("axis {axis} of shape {:?} is not 1", self.shape);
            return Err(Error::view("squeeze", reason));
        }
        Ok(self.first_along(axis))
    }

    /// The elements at index 0 of an axis that the layout has, without that axis.
    pub fn first_along(&self, axis: usize) -> Self {
        let mut view = self.clone();
        view.shape.remove(axis);
        view.strides.remove(axis);
        view
    }

    /// The elements at index 0 of every axis after the first `rank`, without those axes.
    pub fn leading(&self, rank: usize) -> Self {
        let mut view = self.clone();
        view.shape.truncate(rank);
        view.strides.truncate(rank);
        view
    }

    pub fn unsqueeze(&self, axis: usize) -> Result<Self> {
        if axis != self.shape.len() {
            self.extent("unsqueeze", axis)?;
        }
        let mut view = self.clone();
        view.shape.insert(axis, 1);
        view.strides.insert(axis, 0);
        Ok(view)
    }

    /// The layout with `count` more axes of length 1 at the end.
    pub fn with_trailing_axes(&self, count: usize) -> Self {
        let mut view = self.clone();
        view.shape.resize(self.shape.len() + count, 1);
        view.strides.resize(self.shape.len() + count, 0);
        view
    }

    pub fn broadcast_to(&self, target: &[usize]) -> Result<Self> {
        super::check_broadcasts_to("broadcast_to", &self.shape, target)?;
        Ok(self.spread_over(target))
    }

    /// The layout in a shape that it is known to broadcast to. Each axis of length 1 has the stride 0.
    pub fn spread_over(&self, shape: &[usize]) -> Self {
        let strides = self.broadcast_strides(shape.len()).collect();
        Self { shape: Shape::from_slice(shape), strides, offset: self.offset }
    }

    /// The strides within any shape of this rank that the layout broadcasts to.
    pub fn broadcast_strides(&self, rank: usize) -> impl DoubleEndedIterator<Item = isize> {
        let own = self.shape.iter().zip(&self.strides).map(|(&extent, &stride)| if extent == 1 { 0 } else { stride });
        std::iter::repeat_n(0, rank - self.shape.len()).chain(own)
    }

    /// The same elements with each broadcast axis cut to one.
    pub fn without_broadcast(&self) -> Self {
        let distinct = |(&extent, &stride): (&usize, &isize)| if stride == 0 { extent.min(1) } else { extent };
        Self { shape: self.shape.iter().zip(&self.strides).map(distinct).collect(), ..self.clone() }
    }

    /// The same elements in the shape `target`, which must have passed `check_size`.
    pub fn reshape(&self, target: &[usize]) -> Result<Self> {
        if target.iter().product::<usize>() != self.len() {
            return Err(Error::shape("reshape", target, format!("the {} elements of {:?}", self.len(), self.shape)));
        }
        if self.is_contiguous() {
            return Ok(Self { offset: self.offset, ..Self::contiguous(target) });
        }
        // Deal the old axes out to the new ones from the fastest up, joining neighbours where they run on.
        let mut old = self.moving_axes().rev();
        let (mut available, mut stride) = (1, 0isize);
        let mut strides: Strides = smallvec![0; target.len()];
        for (new_stride, &extent) in strides.iter_mut().zip(target).rev() {
            while available % extent != 0 {
                match old.next() {
                    Some(axis) if available == 1 => (available, stride) = axis,
                    Some((more, next)) if next == stride.wrapping_mul(available as isize) => available *= more,
                    _ => {
                        let reason = format!(
                            "shape {:?} with strides {:?} cannot be seen as {target:?}; make it contiguous first",
                            self.shape, self.strides
                        );
                        return Err(Error::view("reshape", reason));
                    }
                }
            }
            *new_stride = stride;
            available /= extent;
            stride = stride.wrapping_mul(extent as isize);
        }
        Ok(Self { shape: Shape::from_slice(target), strides, offset: self.offset })
    }

    /// The same bytes as elements of another size, which changes the length of the last axis.
    pub fn reinterpret(&self, from: DType, to: DType) -> Result<Self> {
        if from.size() == to.size() {
            return Ok(self.clone());
        }
        let refusal = || {
            Error::view(
                "view_as",
                format!(
                    "{from} with shape {:?}, strides {:?} and offset {} cannot be seen as {to}: the last axis must be \
                 contiguous, and every row must start and end on a whole element",
                    self.shape, self.strides, self.offset
                ),
            )
        };
        let rescale = |count: i128| {
            let (bytes, size) = (count * from.size() as i128, to.size() as i128);
            if bytes % size == 0 { Ok(bytes / size) } else { Err(refusal()) }
        };
        let last = self.shape.len().checked_sub(1).ok_or_else(refusal)?;
        if self.shape[last] > 1 && self.strides[last] != 1 {
            return Err(refusal());
        }
        let mut view = Self { offset: rescale(self.offset as i128)? as usize, ..self.clone() };
        view.shape[last] = rescale(self.shape[last] as i128)? as usize;
        view.strides[last] = 1;
        for axis in (0..last).filter(|&axis| self.shape[axis] > 1) {
            view.strides[axis] = rescale(self.strides[axis] as i128)? as isize;
        }
        Ok(view)
    }

    /// One half of each element: 0 for the first, 1 for the second.
    pub fn half_of_each(&self, half: usize) -> Self {
        let strides = self.strides.iter().map(|stride| stride.wrapping_mul(2)).collect();
        Self { shape: self.shape.clone(), strides, offset: self.offset.wrapping_mul(2) + half }
    }
}
