//! Padding, which is a `take` along each axis.

use super::node::Node;
use super::take::{self, Form};
use crate::api::{Expr, Tensor};
#[cfg(doc)]
use crate::types::ErrorKind;
use crate::types::{DType, Error, Outside, Result, Shape, layout};

macro_rules! pad {
    ($receiver:ty) => {
        /// Adds elements before and after each axis, with one `(before, after)` pair for each axis. They are what
        /// [`Outside`] has there: a number, or the axis wrapped, clamped or reflected.
        ///
        /// It shares a kernel with the steps before and after it, as a [`take`](Expr::take) does. Each element keeps
        /// its type and its bits.
        ///
        /// ```
        /// # use stridewise::Outside;
        /// # let gpu = stridewise::Gpu::new()?;
        /// let x = gpu.tensor(&[1, 2, 3, 4], [2, 2])?;
        /// assert_eq!(x.pad([(1, 0), (0, 1)], 0).eval()?.to_vec::<i32>()?, [0, 0, 0, 1, 2, 0, 3, 4, 0]);
        /// let framed = (&x * 10).pad([(1, 1), (1, 1)], Outside::Clamp) + 1;
        /// assert_eq!(framed.explain()?.dispatches(), 1);
        /// # Ok::<(), stridewise::Error>(())
        /// ```
        ///
        /// # Errors
        /// [`Expr::eval`] gives:
        ///
        /// - [`ErrorKind::Shape`] unless there is one pair for each axis, or if an empty axis is to be wrapped, clamped
        ///   or reflected.
        /// - [`ErrorKind::Scalar`] if a number to fill with does not fit the type.
        /// - [`ErrorKind::Size`] if the result's size in bytes overflows `isize`.
        #[track_caller]
        pub fn pad(self: $receiver, widths: impl AsRef<[(usize, usize)]>, outside: impl Into<Outside>) -> Expr {
            Expr::build(|| pad(Expr::from(self).node()?, widths.as_ref(), outside.into()))
        }
    };
}

impl Tensor {
    pad!(&Self);
}

impl Expr {
    pad!(Self);
}

fn pad(source: Node, widths: &[(usize, usize)], outside: Outside) -> Result<Node> {
    let (lengths, dtype) = (Shape::from_slice(source.shape()), source.dtype());
    if widths.len() != lengths.len() {
        return Err(Error::shape("pad", &lengths, format!("{} axes, one for each pair of widths", widths.len())));
    }
    let padded = |(&length, &(before, after)): (&usize, _)| length.saturating_add(before).saturating_add(after);
    let shape: Shape = lengths.iter().zip(widths).map(padded).collect();
    layout::check_size(&shape, dtype)?;
    if let Outside::Fill(fill) = outside {
        fill.bits(dtype)?;
    } else if lengths.contains(&0) && !shape.contains(&0) {
        return Err(Error::shape("pad", &lengths, format!("no empty axis, to pad with {outside:?}")));
    }
    let along = |source: Node, axis: usize| {
        let ((before, after), length) = (widths[axis], lengths[axis]);
        // Twice the length must fit too.
        let index_type = if shape[axis] < 1 << 30 { DType::I32 } else { DType::I64 };
        let (counts, last) = (Expr::of(Node::iota(None, &shape[axis..=axis], 0, index_type)), length as i128 - 1);
        let (indices, is_near) = (counts - before, before.max(after) < length);
        // Within one length of an edge, an index needs no division.
        let inside = match outside {
            Outside::Reflect if is_near => Expr::from(last) - (indices.abs() - last).abs(),
            Outside::Wrap if is_near => {
                let turns = indices.clone().lt(0).cast(index_type) - indices.clone().gt(last).cast(index_type);
                indices + turns * length
            }
            _ => return take::take(Form::Slices, source, axis, indices.node()?, outside),
        };
        take::take_inside(Form::Slices, source, axis, inside.node()?)
    };
    (0..lengths.len())
        .filter(|&axis| shape[axis] > lengths[axis])
        .try_fold(source, along)
        .map_err(|error| error.during("pad"))
}
