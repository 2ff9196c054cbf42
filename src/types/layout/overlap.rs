//! Whether layouts over one storage share bytes. A doubtful case counts as overlapping.

use std::ops::Range;

use smallvec::SmallVec;

use super::Layout;
use crate::types::{Error, Result};

impl Layout {
    /// Refuses an output unless each stride, in order of size, exceeds the span of the smaller ones.
    pub fn check_writable(&self) -> Result<()> {
        if self.len() == 0 {
            return Ok(());
        }
        let mut axes: SmallVec<[_; 4]> =
            self.moving_axes().map(|(extent, stride)| (stride.unsigned_abs(), extent)).collect();
        axes.sort_unstable();
        let widen = |span, &(stride, extent): &(usize, usize)| (stride > span).then(|| span + stride * (extent - 1));
        match axes.iter().try_fold(0, widen) {
            Some(_) => Ok(()),
            None => Err(Error::SelfOverlap { shape: self.shape.to_vec(), strides: self.strides.to_vec() }),
        }
    }

    /// Whether this layout, once broadcast, names the same element as `output` at every index.
    pub fn coincides_with(&self, output: &Self) -> bool {
        let rank = output.shape.len().max(self.shape.len());
        self.offset == output.offset && self.broadcast_strides(rank).eq(output.broadcast_strides(rank))
    }

    /// Whether two layouts, with elements of these sizes, may share a byte.
    pub fn may_overlap(&self, size: usize, other: &Self, other_size: usize) -> bool {
        self.len() > 0 && other.len() > 0 && self.byte_pattern(size).may_meet(&other.byte_pattern(other_size))
    }

    /// The bytes of a layout that is not empty, with elements of `size` bytes.
    pub fn byte_pattern(&self, size: usize) -> BytePattern {
        let size = size as i128;
        let in_bytes = |(extent, stride): (usize, isize)| (extent as i128 - 1, (stride as i128).abs() * size);
        let axes = self.moving_axes().filter(|&(_, stride)| stride != 0).map(in_bytes).collect();
        BytePattern { start: self.span().start * size, size, axes }
    }
}

/// The bytes of a layout, with every axis turned to run upward.
pub(crate) struct BytePattern {
    start: i128,
    /// The bytes in an element.
    size: i128,
    /// The number of steps along each axis, and their length.
    axes: SmallVec<[(i128, i128); 4]>,
}

impl BytePattern {
    pub fn span(&self) -> Range<i128> {
        self.start..self.start + self.size + self.axes.iter().map(|(steps, stride)| steps * stride).sum::<i128>()
    }

    pub fn strides(&self) -> impl Iterator<Item = i128> {
        self.axes.iter().map(|&(_, stride)| stride)
    }

    /// The part that repeats every `period` bytes: it starts within the first period, and has no axis that moves by
    /// whole ones.
    pub fn modulo(&self, period: i128) -> Self {
        let axes = self.axes.iter().copied().filter(|(_, stride)| stride % period != 0).collect();
        Self { start: self.start.rem_euclid(period), size: self.size, axes }
    }

    fn may_meet(&self, other: &Self) -> bool {
        let (own, others) = (self.span(), other.span());
        if own.end <= others.start || others.end <= own.start {
            return false;
        }
        // Interleaved views, such as two channels of an image, fall apart modulo one of their strides. If the rows are
        // padded, that shows only within a row, so the longest stride also leads to a closer look.
        let longest = self.strides().chain(other.strides()).max();
        let mut periods = self.strides().chain(other.strides());
        let is_apart = |period: i128, looks_closer: bool| {
            let (own, mut others) = (self.modulo(period), other.modulo(period));
            // The first and the last of the other's repeats whose span meets this one's.
            let first = (own.start - others.span().end).div_euclid(period) + 1;
            let last = (own.span().end - 1 - others.start).div_euclid(period);
            others.start += first * period;
            first > last || (first == last && looks_closer && !own.may_meet(&others))
        };
        !(periods.any(|period| is_apart(period, false)) || longest.is_some_and(|period| is_apart(period, true)))
    }
}
