//! What an index past an edge gives, what lies between two indices, and what becomes of values that a scatter sends
//! to one place.

use crate::types::{Scalar, named_enum};

/// What lies past the edges of an axis, for [`take`](crate::Expr::take), [`pad`](crate::Expr::pad) and
/// [`sample`](crate::Expr::sample). Any number converts to a [`Fill`](Self::Fill). The others reach any distance past
/// an edge, but need an axis that is not empty.
///
/// ```
/// # use stridewise::Outside;
/// # let gpu = stridewise::Gpu::new()?;
/// let x = gpu.tensor(&[1, 2, 3], [3])?;
/// let padded = |outside: Outside| x.pad([(2, 1)], outside).eval()?.to_vec::<i32>();
/// assert_eq!(padded(Outside::Wrap)?, [2, 3, 1, 2, 3, 1]);
/// assert_eq!(padded(Outside::Clamp)?, [1, 1, 1, 2, 3, 3]);
/// assert_eq!(padded(Outside::Reflect)?, [3, 2, 1, 2, 3, 2]);
/// assert_eq!(padded(9.into())?, [9, 9, 1, 2, 3, 9]);
/// # Ok::<(), stridewise::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Outside {
    /// The axis again, so that -1 is the last element.
    Wrap,
    /// The element at the nearer edge.
    Clamp,
    /// The axis mirrored at its edge, which is not repeated.
    Reflect,
    /// This number, which must fit the elements' type by the rule of [`Expr::constant`](crate::Expr::constant).
    Fill(Scalar),
}

impl<T: Into<Scalar>> From<T> for Outside {
    fn from(fill: T) -> Self {
        Self::Fill(fill.into())
    }
}

named_enum! {
    /// How [`resize`](crate::Expr::resize) finds a new pixel from the old ones.
    ///
    /// ```
    /// # use stridewise::Filter;
    /// # let gpu = stridewise::Gpu::new()?;
    /// let row = gpu.tensor(&[0.0f32, 0.0, 0.0, 14.0], [1, 4])?;
    /// let halved = |filter| row.resize([0, 1], [1, 2], filter).eval()?.to_vec::<f32>();
    /// assert_eq!(halved(Filter::Nearest)?, [0.0, 14.0]);
    /// assert_eq!(halved(Filter::Bilinear)?, [0.0, 7.0]);
    /// assert_eq!(halved("antialiased".parse()?)?, [0.0, 6.0]);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    pub enum Filter: "filter" {
        /// The old pixel in which the new one's centre lies, or the later of two. It is PyTorch's `nearest-exact`.
        Nearest = "nearest",
        /// A blend of the two old pixels around that centre, along each axis. It skips pixels when it shrinks an axis
        /// to less than half.
        Bilinear = "bilinear",
        /// The same triangle of weights, but widened along an axis that shrinks, so that every old pixel counts. It is
        /// Pillow's `BILINEAR`, and PyTorch's with `antialias`.
        Antialiased = "antialiased",
    }
}

/// What a [`scatter`](crate::Tensor::scatter) does with an element of its target and the values that meet there. Each
/// has one answer, in whatever order the device comes to them.
///
/// ```
/// # use stridewise::{Combine, Expr};
/// # let gpu = stridewise::Gpu::new()?;
/// let (target, values) = (gpu.tensor(&[5, 5], [2])?, gpu.tensor(&[7, 1], [2])?);
/// let indices = gpu.tensor(&[0, 0], [2])?;
/// let after = |combine| Expr::from(&target).scatter(0, &indices, &values, combine).eval()?.to_vec::<i32>();
/// assert_eq!(after(Combine::Replace)?, [1, 5]);
/// assert_eq!(after(Combine::Add)?, [13, 5]);
/// assert_eq!(after(Combine::Max)?, [7, 5]);
/// # Ok::<(), stridewise::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Combine {
    /// The last of the values, in the row-major order of the indices, with its own bits.
    Replace,
    /// The [`sum`](crate::Expr::sum) of the element and the values: for floats the true one, rounded once. Integers
    /// wrap in the target's type, and bools are true if any is.
    Add,
    /// The [`max`](crate::Expr::max) of the element and the values. A NaN wins.
    Max,
    /// The [`min`](crate::Expr::min) of the element and the values. A NaN wins.
    Min,
}
