//! A view of a view as one layout, where strides can express it.
//!
//! The outer layout's offsets count the inner one's elements in row-major order. Such a count is a number with a digit
//! for each inner axis. If no step along an outer axis ever carries from one digit to the next, each such step moves
//! the same distance in the inner layout, and that is its stride.

use smallvec::SmallVec;

use super::{Layout, Strides};

/// An axis that could be composed if it were two, of which the faster has `inner` elements.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Split {
    pub axis: usize,
    pub inner: usize,
}

impl Layout {
    /// The layout of the elements of `inner` that this one's offsets count. If there is none, the error may tell how to
    /// come closer.
    pub fn compose(&self, inner: &Self) -> Result<Self, Option<Split>> {
        let mut composed = Self { strides: Strides::from_elem(0, self.shape.len()), offset: 0, ..self.clone() };
        if self.len() == 0 {
            return Ok(composed);
        }
        let (mut place_value, mut offset) = (1, inner.offset as isize);
        for (radix, inner_stride) in inner.merged_axes() {
            let digit = |count: usize| (count / place_value % radix) as isize;
            let first = digit(self.offset);
            let (mut lowest, mut highest, mut split) = (first, first, None);
            for (axis, &extent) in self.shape.iter().enumerate().filter(|&(_, &extent)| extent > 1) {
                let step = digit(self.offset.wrapping_add_signed(self.strides[axis])) - first;
                let distance = step.saturating_mul(extent as isize - 1);
                (lowest, highest) = (lowest.saturating_add(distance.min(0)), highest.saturating_add(distance.max(0)));
                composed.strides[axis] = composed.strides[axis].wrapping_add(step * inner_stride);
                let period = radix.checked_div(step.unsigned_abs()).filter(|&period| (2..extent).contains(&period));
                split = split.or(period.filter(|&period| extent % period == 0).map(|inner| Split { axis, inner }));
            }
            if lowest < 0 || highest >= radix as isize {
                return Err(split);
            }
            offset += first * inner_stride;
            place_value *= radix;
        }
        Ok(Self { offset: offset as usize, ..composed })
    }

    /// If this layout names each offset below its length once, the layout that names each offset's element.
    pub fn inverse(&self) -> Option<Self> {
        let counts = Self::contiguous(&self.shape);
        let mut axes: SmallVec<[_; 4]> = self.moving_axes().zip(counts.moving_axes()).collect();
        axes.sort_by_key(|((_, stride), _)| stride.unsigned_abs());
        let mut inverse = Self::contiguous(&[]);
        for ((extent, stride), (_, count_stride)) in axes {
            if stride.unsigned_abs() != inverse.len() {
                return None;
            }
            inverse.shape.insert(0, extent);
            inverse.strides.insert(0, stride.signum() * count_stride);
            inverse.offset += if stride < 0 { (extent - 1) * count_stride as usize } else { 0 };
        }
        (self.span().start == 0).then_some(inverse)
    }

    /// The extent and stride of each moving axis from the fastest up, with neighbours joined where they run on.
    pub fn merged_axes(&self) -> SmallVec<[(usize, isize); 4]> {
        let mut axes = SmallVec::<[(usize, isize); 4]>::new();
        for (extent, stride) in self.moving_axes().rev() {
            match axes.last_mut() {
                Some((below, step)) if step.checked_mul(*below as isize) == Some(stride) => *below *= extent,
                _ => axes.push((extent, stride)),
            }
        }
        axes
    }
}
