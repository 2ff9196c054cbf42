//! Where a tensor's elements lie in its storage: pure arithmetic on shapes and strides.

mod compose;
mod overlap;
mod picking;
mod views;

use std::ops::Range;

use smallvec::{SmallVec, smallvec};

pub(crate) use self::compose::Split;
pub(crate) use self::overlap::BytePattern;
pub(crate) use self::picking::Picking;
#[cfg(doc)]
use crate::types::ErrorKind;
use crate::types::{DType, Error, Result};

/// The most axes that a tensor can have.
pub const MAX_RANK: usize = 16;

pub(crate) type Shape = SmallVec<[usize; 4]>;
pub(crate) type Strides = SmallVec<[isize; 4]>;

/// Strides and the offset count elements. The stride of an axis with fewer than two elements means nothing.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Layout {
    pub shape: Shape,
    pub strides: Strides,
    pub offset: usize,
}

impl Clone for Layout {
    /// The derived clone goes element by element, which shows in the time of a small operation.
    fn clone(&self) -> Self {
        Self { shape: Shape::from_slice(&self.shape), strides: Strides::from_slice(&self.strides), offset: self.offset }
    }
}

/// The shape that two shapes broadcast to, by NumPy's rule. It needs no device.
///
/// The shapes are lined up at their last axes. An axis that is missing, or has length 1, is repeated to match the
/// other's.
///
/// ```
/// assert_eq!(stridewise::broadcast_shapes(&[8, 1, 3], &[5, 1])?, [8, 5, 3]);
/// # Ok::<(), stridewise::Error>(())
/// ```
///
/// # Errors
/// [`ErrorKind::Shape`] if two axes that line up differ in length, and neither is 1.
pub fn broadcast_shapes(left: &[usize], right: &[usize]) -> Result<Vec<usize>> {
    broadcast("broadcast_shapes", left, right).map(Shape::into_vec)
}

pub(crate) fn broadcast(op: &'static str, left: &[usize], right: &[usize]) -> Result<Shape> {
    let (long, short) = if left.len() >= right.len() { (left, right) } else { (right, left) };
    let mut shape = Shape::from_slice(long);
    for (extent, &other) in shape.iter_mut().rev().zip(short.iter().rev()) {
        if *extent == 1 {
            *extent = other;
        } else if other != 1 && other != *extent {
            return Err(Error::Broadcast { op, left: left.to_vec(), right: right.to_vec(), location: None });
        }
    }
    Ok(shape)
}

pub(crate) fn check_broadcasts_to(op: &'static str, shape: &[usize], target: &[usize]) -> Result<()> {
    let fits = |(&extent, &wanted): (&usize, &usize)| extent == 1 || extent == wanted;
    if shape.len() > target.len() || !shape.iter().rev().zip(target.iter().rev()).all(fits) {
        return Err(Error::BroadcastTo { op, shape: shape.to_vec(), target: target.to_vec(), location: None });
    }
    Ok(())
}

/// The length of an axis, if the shape has it.
pub(crate) fn extent(op: &'static str, shape: &[usize], axis: usize) -> Result<usize> {
    shape.get(axis).copied().ok_or_else(|| Error::Axis { op, axis, shape: shape.to_vec(), location: None })
}

/// Refuses a shape whose rank, strides or size in bytes would not fit, even if another axis makes it empty.
pub(crate) fn check_size(shape: &[usize], dtype: DType) -> Result<()> {
    if shape.len() > MAX_RANK {
        return Err(Error::Rank { rank: shape.len(), location: None });
    }
    match shape.iter().try_fold(dtype.size(), |bytes, &extent| bytes.checked_mul(extent.max(1))) {
        Some(bytes) if bytes <= isize::MAX as usize => Ok(()),
        _ => Err(Error::SizeOverflow { shape: shape.to_vec(), location: None }),
    }
}

impl Layout {
    /// The row-major layout of a shape that has passed [`check_size`].
    pub fn contiguous(shape: &[usize]) -> Self {
        let mut strides: Strides = smallvec![1; shape.len()];
        for axis in (1..shape.len()).rev() {
            strides[axis - 1] = strides[axis] * shape[axis].max(1) as isize;
        }
        Self { shape: Shape::from_slice(shape), strides, offset: 0 }
    }

    /// Any layout that stays within `storage_bytes`.
    pub fn checked(
        op: &'static str,
        dtype: DType,
        (shape, strides, offset): (&[usize], &[isize], usize),
        storage_bytes: u64,
    ) -> Result<Self> {
        check_size(shape, dtype)?;
        if strides.len() != shape.len() {
            return Err(Error::view(op, format!("shape {shape:?} and strides {strides:?} differ in rank")));
        }
        let layout = Self { shape: Shape::from_slice(shape), strides: Strides::from_slice(strides), offset };
        let capacity = storage_bytes.min(isize::MAX as u64) / dtype.size() as u64;
        let Range { start, end } = layout.span();
        if layout.len() > 0 && (start < 0 || end > i128::from(capacity)) {
            let reason = format!(
                "shape {shape:?}, strides {strides:?} and offset {offset} reach elements {start}..{end} \
                 of a storage that has {capacity}"
            );
            return Err(Error::view(op, reason));
        }
        Ok(layout)
    }

    /// It saturates, as a kernel's map has an axis for each index beside all those of its result.
    pub fn len(&self) -> usize {
        self.shape.iter().fold(1, |len, &extent| len.saturating_mul(extent))
    }

    /// The extent and stride of each axis that has more than one element.
    pub fn moving_axes(&self) -> impl DoubleEndedIterator<Item = (usize, isize)> + '_ {
        self.shape.iter().copied().zip(self.strides.iter().copied()).filter(|&(extent, _)| extent > 1)
    }

    /// The layout's offsets, from the lowest to one past the highest.
    pub fn span(&self) -> Range<i128> {
        let offset = self.offset as i128;
        self.moving_axes().fold(offset..offset + 1, |span, (extent, stride)| {
            let distance = (extent as i128 - 1) * stride as i128;
            span.start + distance.min(0)..span.end + distance.max(0)
        })
    }

    pub fn is_contiguous(&self) -> bool {
        let dense = |expected, (extent, stride): (usize, isize)| (stride == expected).then(|| stride * extent as isize);
        self.len() == 0 || self.moving_axes().rev().try_fold(1, dense).is_some()
    }

    /// Consecutive parts in row-major order, each of at most `most` elements.
    pub fn chunks(&self, most: usize) -> impl Iterator<Item = Self> + Send + use<> {
        let whole = self.clone();
        self.blocks(most).map(move |(origin, shape)| whole.block(&origin, &shape))
    }

    /// The first index and the shape of each part that [`chunks`](Self::chunks) gives.
    pub fn blocks(&self, most: usize) -> impl Iterator<Item = (Shape, Shape)> + Send + use<> {
        let (whole, len) = (self.shape.clone(), self.len());
        let mut done = 0;
        std::iter::from_fn(move || {
            if done == len {
                return None;
            }
            let (mut origin, mut shape, mut inner): (Shape, _, _) = (smallvec![0; whole.len()], whole.clone(), len);
            for axis in 0..whole.len() {
                inner /= whole[axis];
                origin[axis] = done / inner % whole[axis];
                shape[axis] = (most / inner).clamp(1, whole[axis] - origin[axis]);
                if inner <= most {
                    break;
                }
            }
            done += shape.iter().product::<usize>();
            Some((origin, shape))
        })
    }

    /// A part of the leading axes, which the caller has checked. Any further axes stay whole.
    pub fn block(&self, origin: &[usize], shape: &[usize]) -> Self {
        let mut block = self.clone();
        (0..).zip(origin.iter().zip(shape)).for_each(|(axis, (&start, &len))| block.narrow(axis, start, len));
        block
    }

    /// Keeps `len` elements of an axis from `start` on, which the caller has checked.
    fn narrow(&mut self, axis: usize, start: usize, len: usize) {
        self.shape[axis] = len;
        if self.len() > 0 {
            self.offset = self.offset.wrapping_add_signed(start as isize * self.strides[axis]);
        }
    }
}

#[cfg(test)]
mod tests;
