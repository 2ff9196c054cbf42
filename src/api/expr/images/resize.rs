//! Resizing, along one axis and then the other.
//!
//! Where a new pixel lies among the old ones is a ratio of integers, and stays one until it is a weight. So no
//! coordinate is ever rounded, however large the image is.

use super::{blend, blending_type, lengths};
use crate::api::expr::formulas::narrowed;
use crate::api::expr::node::Node;
use crate::api::expr::take::{self, Form};
use crate::api::{Expr, Tensor};
#[cfg(doc)]
use crate::types::ErrorKind;
use crate::types::{DType, Error, Filter, Result, Shape, layout};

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
        /// the end. Before that, it is within 2^-21 of the true value, relative to the largest pixel in it; or 2^-50. A
        /// pixel whose weight is zero has no effect, even if it is NaN.
        ///
        /// ```
        /// # use stridewise::{DType, Filter};
        /// # let gpu = stridewise::Gpu::new()?;
        /// let grey = gpu.tensor(&[0u8, 100], [1, 2])?;
        /// let wider = grey.resize([0, 1], [1, 4], Filter::Bilinear);
        /// assert_eq!(wider.eval()?.to_vec::<f32>()?, [0.0, 25.0, 75.0, 100.0]);
        /// assert_eq!((wider / 255).cast(DType::F16).explain()?.dispatches(), 1);
        /// # Ok::<(), stridewise::Error>(())
        /// ```
        ///
        /// # Errors
        /// [`Expr::eval`] gives:
        ///
        /// - [`ErrorKind::View`] if an axis does not exist, or the two are the same.
        /// - [`ErrorKind::Shape`] if an axis is empty and the result is not.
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
    let along = |image: Expr, which: usize| {
        let axis = Axis { number: axes[which], old: old[which] as u64, new: size[which] as u64 };
        match filter {
            _ if axis.old == axis.new => Ok(image),
            _ if shape.contains(&0) => axis.pick(&image, Expr::constant(0, DType::U32).broadcast_to([size[which]])),
            Filter::Nearest => axis.nearest(&image),
            Filter::Antialiased if axis.new < axis.old => axis.antialiased(image, wide),
            _ => axis.linear(&image, wide),
        }
    };
    Ok(narrowed(order.into_iter().try_fold(image, along)?.cast(wide), dtype))
}

/// One axis of an image, with its old and its new length.
struct Axis {
    number: usize,
    old: u64,
    new: u64,
}

/// Places along an axis, as integers. They count in a unit that makes half of an old pixel and half of a new one whole.
struct Places {
    half_old: u64,
    half_new: u64,
    /// The centre of each new pixel, from the start of the axis.
    centres: Expr,
    dtype: DType,
}

impl Axis {
    fn places(&self) -> Places {
        let common = num_integer::gcd(self.old, self.new);
        let (half_old, half_new) = (self.new / common, self.old / common);
        // No place lies more than the axis's own length past its end.
        let dtype = if 4 * half_old * self.old < 1 << 31 { DType::U32 } else { DType::U64 };
        let centres = Expr::of(Node::iota(None, &[self.new as usize], 0, dtype)) * (2 * half_new) + half_new;
        Places { half_old, half_new, centres, dtype }
    }

    fn pick(&self, image: &Expr, indices: Expr) -> Result<Expr> {
        take::take_inside(Form::Slices, image.clone().node()?, self.number, indices.node()?).map(Expr::of)
    }

    /// Gives what has a row for each new pixel the axes that make it broadcast with an image.
    fn lined_up(&self, image: &Expr, weights: Expr) -> Result<Expr> {
        let later_axes = image.shape()?.len() - self.number - 1;
        weights.node()?.view(|layout| Ok(layout.with_trailing_axes(later_axes))).map(Expr::of)
    }

    fn nearest(&self, image: &Expr) -> Result<Expr> {
        let Places { half_old, centres, .. } = self.places();
        self.pick(image, centres.floor_div(2 * half_old))
    }

    fn linear(&self, image: &Expr, wide: DType) -> Result<Expr> {
        let Places { half_old, centres, dtype, .. } = self.places();
        // From the first old centre. A place that is nearer to an edge than that gets the edge's pixel.
        let (places, pixel) = (centres.clamp(half_old, (2 * self.old - 1) * half_old) - half_old, 2 * half_old);
        let low = places.clone().floor_div(pixel);
        let rest = places - &low * pixel;
        let high = &low + rest.clone().gt(0).cast(dtype);
        let weight = self.lined_up(image, rest.cast(wide) * (1.0 / pixel as f64))?;
        let pixels = [self.pick(image, low)?.cast(wide), self.pick(image, high)?.cast(wide)];
        blend(pixels, &[1.0 - &weight, weight])
    }

    /// Each new pixel is a weighted mean of the old ones whose centres lie within a new pixel's width of its own.
    fn antialiased(&self, image: Expr, wide: DType) -> Result<Expr> {
        let Places { half_old, half_new, centres, dtype } = self.places();
        let (centres, reach, taps) =
            (centres.unsqueeze(1), 2 * half_new, (2 * self.old).div_ceil(self.new).min(self.old));
        let first = ((&centres + half_old).maximum(reach) - reach).floor_div(2 * half_old);
        let indices = first + Expr::of(Node::iota(None, &[taps as usize], 0, dtype));
        let places = &indices * (2 * half_old) + half_old;
        let distances = places.clone().maximum(&centres) - places.minimum(centres);
        let counts = distances.clone().lt(reach).logical_and(indices.clone().lt(self.old));
        // Whole weights times a power of two make products with bytes exact, and keep a sum from overflowing.
        let scale = 1.0 / (reach as f64 * taps as f64).log2().ceil().exp2();
        let weights = counts.clone().select((Expr::from(reach) - distances).cast(wide) * scale, 0);
        let indices = counts.select(indices, self.old).node()?;
        let pixels = Expr::of(take::take(Form::Slices, image.clone().node()?, self.number, indices, false.into())?);
        let total = self.lined_up(&image, weights.clone().sum(1))?;
        Ok((pixels.cast(wide) * self.lined_up(&image, weights)?).sum(self.number + 1) / total)
    }
}
