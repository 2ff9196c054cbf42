//! Whether layouts over one storage share bytes. A doubtful case counts as overlapping.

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
        let rank = output.shape.len();
        self.offset == output.offset && self.broadcast_strides(rank).eq(output.broadcast_strides(rank))
    }

    /// Whether two layouts, with elements of these sizes, may share a byte.
    pub fn may_overlap(&self, size: usize, other: &Self, other_size: usize) -> bool {
        let both = [(self, size as i128), (other, other_size as i128)];
        let [a, b] = both.map(|(layout, size)| layout.span().start * size..layout.span().end * size);
        if self.len() == 0 || other.len() == 0 || a.end <= b.start || b.end <= a.start {
            return false;
        }
        // Interleaved views, such as two channels of an image, fall apart modulo one of their strides.
        let apart_modulo = |period: i128| {
            let [width, other_width] = both.map(|(layout, size)| {
                let within = layout.byte_axes(size).filter(|(_, stride)| stride % period != 0);
                size + within.map(|(steps, stride)| steps * stride).sum::<i128>()
            });
            let gap = (b.start - a.start).rem_euclid(period);
            width <= gap && gap + other_width <= period
        };
        let mut periods = both.into_iter().flat_map(|(layout, size)| layout.byte_axes(size));
        !periods.any(|(_, period)| period != 0 && apart_modulo(period))
    }

    /// The number of steps along each axis, and their length in bytes.
    fn byte_axes(&self, size: i128) -> impl Iterator<Item = (i128, i128)> + '_ {
        self.moving_axes().map(move |(extent, stride)| (extent as i128 - 1, (stride as i128).abs() * size))
    }
}
