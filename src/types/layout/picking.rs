//! How the source of a `take` lines up with its result.

use super::Layout;

/// The indexed axis of the source, and how many axes of the indices stand in its place in the result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Picking {
    pub axis: u8,
    pub index_axes: u8,
    /// Whether an index outside the axis must give the fill. If not, there is none, or its element goes unused.
    pub fills: bool,
}

impl Picking {
    /// The source at index 0 of the axis, in a shape that broadcasts to the result's. If the axis is empty there is no
    /// such index, and only the shape means anything.
    pub fn first(self, source: &Layout) -> Layout {
        let (axis, ones) = (usize::from(self.axis), usize::from(self.index_axes));
        let mut first = source.first_along(axis);
        first.shape.insert_many(axis, std::iter::repeat_n(1, ones));
        first.strides.insert_many(axis, std::iter::repeat_n(0, ones));
        first
    }

    /// The length and the stride of the indexed axis.
    pub fn along(self, source: &Layout) -> (usize, isize) {
        (source.shape[usize::from(self.axis)], source.strides[usize::from(self.axis)])
    }
}
