//! Resizing, along one axis and then the other.

use super::axis::Axis;
use super::{antialias, blending_type, lengths};
use crate::api::expr::formulas::narrowed;
use crate::api::{Expr, Tensor};
#[cfg(doc)]
use crate::types::ErrorKind;
use crate::types::{DType, Error, Filter, Kind, Result, Shape, layout};

const OP: &str = "resize";
/// The product of two such lengths, four times over, fits an `i64`.
const LONGEST_AXIS: usize = 1 << 30;

macro_rules! resize {
    ($receiver:ty) => {
        /// Gives two axes, `[y_axis, x_axis]`, the new lengths `[height, width]`. Any others, such as channels and a
        /// batch, stay as they are.
        ///
        /// The old and the new pixels cover the same area, and their centres lie at halves, as in PyTorch without
        /// `align_corners`. [`Filter::Nearest`] and [`Filter::Bilinear`] share a kernel with the steps around them, as
        /// a [`take`](Expr::take) does. An axis that [`Filter::Antialiased`] shrinks is a [`sum`](Expr::sum).
        ///
        /// **Types:** `Nearest` keeps each element's type and bits. With the other filters, floats keep their type, and
        /// integers and bools become `f32`.
        ///
        /// **Accuracy:** Each step rounds in `f32`, or in `f64` for `f64`, and a result of 16 bits is rounded once at
        /// the end. Before that, it is within 2^-20 of the true value, relative to the largest pixel in it; or 2^-49. A
        /// pixel whose weight is zero has no effect, even if it is NaN.
        ///
        /// Use `Antialiased` to shrink a picture to less than half, unless a model was trained on `Bilinear`, as YOLO
        /// was. Where many pixels are enlarged, the result along x is stored before y is done, if one binding holds it.
        /// Images that do not lie in one binding have their pixels gathered first.
        ///
        /// ```
        /// # use stridewise::{DType, Filter};
        /// # let gpu = stridewise::Gpu::new()?;
        /// let grey = gpu.tensor(&[0u8, 100], [1, 2])?;
        /// let wider = grey.resize([0, 1], [1, 4], Filter::Bilinear);
        /// assert_eq!(wider.clone().eval()?.to_vec::<f32>()?, [0.0, 25.0, 75.0, 100.0]);
        /// assert_eq!((wider / 255).cast(DType::F16).explain()?.dispatches(), 1);
        /// # Ok::<(), stridewise::Error>(())
        /// ```
        ///
        /// # Errors
        /// [`Expr::eval`] gives:
        ///
        /// - [`ErrorKind::View`] if an axis does not exist, or the two are the same.
        /// - [`ErrorKind::Shape`] if an axis is empty and the result is not, or if `Antialiased` is to shrink an
        ///   image that has all 16 axes. It needs one more.
        /// - [`ErrorKind::DType`] for `c64`, except with `Nearest`.
        /// - [`ErrorKind::Size`] if an old or a new length is above 2^30, or the result's size in bytes overflows
        ///   `isize`.
        #[track_caller]
        pub fn resize(self: $receiver, axes: [usize; 2], size: [usize; 2], filter: Filter) -> Expr {
            Expr::build(|| resize(self.into(), axes, size, filter).and_then(Expr::node).map_err(|it| it.during(OP)))
        }
    };
}

impl Tensor {
    resize!(&Self);
}

impl Expr {
    resize!(Self);
}

fn resize(image: Expr, axes: [usize; 2], size: [usize; 2], filter: Filter) -> Result<Expr> {
    let (dtype, mut shape) = (image.dtype()?, Shape::from_slice(image.shape()?));
    let old = lengths(OP, &shape, axes)?;
    if let Some(length) = old.into_iter().chain(size).find(|&length| length > LONGEST_AXIS) {
        return Err(Error::limit(OP, "pixels along one axis", length as u64, LONGEST_AXIS as u64));
    }
    [shape[axes[0]], shape[axes[1]]] = size;
    let wide = if filter == Filter::Nearest { dtype } else { blending_type(OP, dtype)? };
    layout::check_size(&shape, wide)?;
    if old.contains(&0) && !shape.contains(&0) {
        return Err(Error::shape(OP, image.shape()?, "an image with at least one pixel"));
    }
    // The image between the two passes is then no larger than the old or the new one. And the pass with more to do is
    // the one along y, which moves whole rows.
    let order = if size[0] < old[0] { [0, 1] } else { [1, 0] };
    let axes = order.map(|which| Axis { number: axes[which], old: old[which] as u64, new: size[which] as u64 });
    let changed: Vec<_> = axes.into_iter().filter(|axis| axis.old != axis.new).collect();
    if filter == Filter::Antialiased && !shape.contains(&0) && antialias::suits_integers(dtype, &changed) {
        return antialias::in_integers(image, &changed);
    }
    let along = |image: Expr, axis: &Axis| match filter {
        _ if shape.contains(&0) => axis.pick(&image, Expr::constant(0, DType::U32).broadcast_to([axis.new as usize])),
        Filter::Nearest => axis.nearest(&image),
        Filter::Antialiased if axis.new < axis.old => antialias::in_floats(image, axis, wide),
        // Each new centre is an old one, as from 1080 to 360.
        _ if axis.old == 1 || axis.old % (2 * axis.new) == axis.new => axis.nearest(&image),
        // Small integers are finite, and their differences are exact.
        _ => axis.linear(&image, wide, dtype.kind() < Kind::Float && dtype.size() <= 2),
    };
    Ok(narrowed(changed.iter().try_fold(image, along)?.cast(wide), dtype))
}
